package httphandler

import (
	"context"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/hookline/hookline/processors"
	"github.com/hookline/hookline/processors/internal/kind"
	"github.com/hookline/hookline/processors/internal/template"
)

// Preview implements [kind.Previewer].
func (c *Config) Preview(event processors.Event, env kind.Env) (string, error) {
	h, err := c.newHandler(1, env)
	if err != nil {
		return "", err
	}
	var request *http.Request
	if h.batched {
		request, err = h.newBatchRequest([]processors.Event{event}, time.Now(), masked)
	} else {
		request, err = h.newRequest(context.Background(), event, time.Now(), masked)
	}
	if err != nil {
		return "", err
	}
	in := newInput(&event, masked)
	address, err := h.template.url.Render(in)
	if err != nil {
		return "", err
	}
	for name, value := range h.template.headers {
		if !value.Varies() {
			text, _ := value.Render(in) // it has no expression to fail
			request.Header.Set(name, strings.TrimSpace(text))
		}
	}
	if h.tokens != nil {
		request.Header.Set("Authorization", "Bearer "+template.Hidden)
	}
	var text strings.Builder
	fmt.Fprintln(&text, request.Method, withoutUser(address))
	for _, name := range slices.Sorted(maps.Keys(request.Header)) {
		for _, value := range request.Header[name] {
			fmt.Fprintf(&text, "%s: %s\n", name, shownValue(name, value))
		}
	}
	text.WriteString("\n")
	_, _ = io.Copy(&text, request.Body) // from memory to memory
	return h.credentials.Hide(text.String()), nil
}

// shownValue hides a credential in a header, unless it is already the name of a variable.
func shownValue(name, value string) string {
	if !template.CredentialName.MatchString(name) {
		return value
	}
	scheme, credential := "", value
	if name == "Authorization" && strings.Contains(value, " ") {
		credential = value[strings.Index(value, " ")+1:]
		scheme = strings.TrimSuffix(value, credential)
	}
	if strings.HasPrefix(credential, "${") && strings.Index(credential, "}") == len(credential)-1 {
		return value
	}
	return scheme + template.Hidden
}
