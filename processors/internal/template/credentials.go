package template

import (
	"cmp"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/hookline/hookline/internal/setting"
)

// Hidden stands for a credential.
const Hidden = "[secret]"

// ShortestCredential keeps values such as "1" and "true" from being hidden all over a text.
const ShortestCredential = 6

// CredentialName matches the name of a header or field whose value is taken for a credential.
var CredentialName = regexp.MustCompile(`(?i)authorization|cookie|token|secret|passw|signature|hmac|credential|(api|auth|access|private|subscription|functions)[-_]?key|(^|[-_])(auth|sig)$`)

// Credentials are the texts in a handler's config that must not be shown, longest first.
type Credentials []string

// Add takes each value as it is typed, and as a query and JSON would write it.
func (c *Credentials) Add(values ...string) {
	for _, value := range values {
		if trimmed := strings.TrimSpace(value); len(trimmed) >= ShortestCredential {
			quoted := AppendJSONString(nil, trimmed)
			*c = append(*c, trimmed, url.QueryEscape(trimmed), string(quoted[1:len(quoted)-1]))
		}
	}
	slices.SortFunc(*c, func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) })
	*c = slices.Compact(*c)
}

// AddVariables takes the value of each ${NAME} in a text.
func (c *Credentials) AddVariables(text setting.Text) {
	for _, part := range text.Parts {
		if part.Variable != "" {
			c.Add(part.Value.Reveal())
		}
	}
}

// AddFields takes a tree's variables, and the value of each field that is named like a credential.
func (c *Credentials) AddFields(name string, tree setting.Tree) {
	c.AddVariables(tree.Text)
	if CredentialName.MatchString(name) {
		c.Add(tree.Text.Reveal())
	}
	for i, item := range tree.Items {
		if tree.Shape == setting.Mapping {
			name = tree.Keys[i]
		}
		c.AddFields(name, item)
	}
}

// Hide replaces each credential in a text.
func (c Credentials) Hide(text string) string {
	for _, credential := range c {
		text = strings.ReplaceAll(text, credential, Hidden)
	}
	return text
}
