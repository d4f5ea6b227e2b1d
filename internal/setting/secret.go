package setting

import (
	"fmt"
	"io"
	"log/slog"
)

const hidden = "[secret]"

// Secret is a string that does not show when it is printed, logged or marshalled.
type Secret string

// Reveal returns the value.
func (s Secret) Reveal() string { return string(s) }

func (Secret) String() string { return hidden }

// Format hides the value from every verb.
func (Secret) Format(state fmt.State, _ rune) { _, _ = io.WriteString(state, hidden) }

// LogValue hides the value from slog.
func (Secret) LogValue() slog.Value { return slog.StringValue(hidden) }

// MarshalText hides the value from JSON and YAML.
func (Secret) MarshalText() ([]byte, error) { return []byte(hidden), nil }
