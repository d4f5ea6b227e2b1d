package httphandler

import (
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/hookline/hookline/processors/internal/template"
)

// plainWords matches a segment of a path that is a name, such as subscription_items or chat.postMessage.
var plainWords = regexp.MustCompile(`^([A-Z]?[a-z]{2,}|[-_.*])+$`)

// findCredentials lists what to hide in an endpoint's error, which often quotes the path or a header that it was sent.
func findCredentials(cfg *Config, target *url.URL, fixed http.Header) template.Credentials {
	var found template.Credentials
	found.AddVariables(cfg.URL)
	password, _ := target.User.Password()
	found.Add(password)
	// Many APIs take their key as the user, with no password or a dummy such as X.
	if len(password) < template.ShortestCredential {
		found.Add(target.User.Username())
	}
	for segment := range strings.SplitSeq(target.EscapedPath(), "/") {
		if len(segment) >= shortestToken && !plainWords.MatchString(segment) {
			found.Add(segment)
		}
	}
	for name, values := range target.Query() {
		// Google's APIs take a key, and Azure's functions a code.
		if template.CredentialName.MatchString(name) || name == "key" || name == "code" {
			found.Add(values...)
		}
	}
	for _, value := range cfg.Headers {
		found.AddVariables(value)
	}
	for name := range fixed {
		if template.CredentialName.MatchString(name) {
			found.Add(withoutScheme(fixed.Get(name)))
		}
	}
	found.AddFields("", cfg.Body)
	if cfg.OAuth2 != nil {
		found.Add(cfg.OAuth2.ClientSecret.Reveal())
	}
	return found
}

// withoutScheme drops the "Bearer " or "Basic " before a credential.
func withoutScheme(value string) string { return value[strings.LastIndex(value, " ")+1:] }

// withToken adds the token that a request carried.
func withToken(c template.Credentials, request *http.Request) template.Credentials {
	more := slices.Clone(c)
	more.Add(withoutScheme(request.Header.Get("Authorization")))
	return more
}
