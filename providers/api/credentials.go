package api

import (
	"encoding/base64"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/hookline/hookline/internal/setting"
)

// readSecret returns a secret that is in the config, or in the file that the config names. A file is read for each
// request, so another program can replace a key that expires.
func readSecret(key string, value setting.Secret, file string) (string, error) {
	if file == "" {
		return strings.TrimSpace(value.Reveal()), nil
	}
	if value != "" {
		return "", setting.Invalid(key+"_file", "stands in for %s: keep one of the two", key)
	}
	content, err := os.ReadFile(file)
	if err != nil {
		return "", setting.Invalid(key+"_file", "%w", err)
	}
	secret := strings.TrimSpace(strings.TrimPrefix(string(content), "\uFEFF"))
	if secret == "" {
		return "", setting.Invalid(key+"_file", "%s is empty", file)
	}
	return secret, nil
}

// checkLogin finds the faults of the keys that say how to log in, and makes no request.
func (c *Client) checkLogin() error {
	for name, value := range c.api.Headers {
		if !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(value.Reveal()) {
			return setting.Invalid("api.headers", "%q is not a header that can be sent: check its name, and that its value is one line", name)
		}
	}
	if c.hasGrant() {
		return c.checkGrant()
	}
	key, err := readSecret("api.key", c.api.Key, c.api.KeyFile)
	if err != nil {
		return err
	}
	if c.api.AppID != "" { // a tenant's client is made for each call, so its check signs nothing
		_, err = parseGitHubAppKey(key)
		return err
	}
	return c.setKey(&http.Request{URL: c.base, Header: http.Header{}}, key)
}

// authorize puts the current key or token in a request, and returns it.
func (c *Client) authorize(request *http.Request) (key string, err error) {
	if c.hasGrant() {
		key, err = c.grantedToken(request.Context())
	} else {
		key, err = readSecret("api.key", c.api.Key, c.api.KeyFile)
	}
	if err != nil {
		return "", err
	}
	return key, c.setKey(request, key)
}

func (c *Client) setKey(r *http.Request, key string) error {
	if c.api.AppID != "" {
		return setGitHubAppToken(r, c.api.AppID, key)
	}
	place, name, _ := strings.Cut(c.api.Auth, ":")
	place, name = strings.ToLower(strings.TrimSpace(place)), strings.TrimSpace(name)
	switch {
	case key == "":
		return setting.Invalid("api.key", "missing or empty: give a key that can read, and nothing more")
	case !httpguts.ValidHeaderFieldValue(key):
		return setting.Invalid("api.key", "has a line break in it: paste it as one line, or add app_id if it is a GitHub App's private key")
	case place == "" || place == "bearer":
		r.Header.Set("Authorization", "Bearer "+key)
	case place == "basic":
		user, password, _ := strings.Cut(key, ":")
		r.SetBasicAuth(user, password)
	case place == "header" && httpguts.ValidHeaderFieldName(name):
		r.Header.Set(name, key)
	case place == "query" && name != "":
		r.URL = withParam(r.URL, name, key)
	default:
		return setting.Invalid("api.auth", "write bearer, basic (with the key as user:password), header:NAME or query:NAME")
	}
	return nil
}

// hideCredentials removes a key and the configured headers from a text, in each form in which an API can quote them.
func (c *Client) hideCredentials(text, key string) string {
	_, password, _ := strings.Cut(key, ":")
	secrets := []string{key, url.QueryEscape(key), base64.StdEncoding.EncodeToString([]byte(key)), password}
	for _, value := range c.api.Headers {
		secrets = append(secrets, value.Reveal())
	}
	slices.SortFunc(secrets, func(a, b string) int { return len(b) - len(a) })
	for _, secret := range secrets {
		// One as short as a header's "2" or "true" is no secret, and would blot out the message.
		if len(secret) >= 8 || secret == key && key != "" {
			text = strings.ReplaceAll(text, secret, "[secret]")
		}
	}
	return text
}
