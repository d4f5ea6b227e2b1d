package setting_test

import (
	"fmt"
	"log/slog"
	"strings"
	"testing"

	"github.com/hookline/hookline/internal/setting"
)

func TestSecretShowsOnlyWhenRevealed(t *testing.T) {
	secret := setting.Secret("hunter2")
	holder := struct{ Secrets []setting.Secret }{[]setting.Secret{secret}}
	var out strings.Builder
	for _, verb := range []string{"%s", "%v", "%+v", "%#v", "%q", "%d"} {
		fmt.Fprintf(&out, verb, holder)
	}
	slog.New(slog.NewJSONHandler(&out, nil)).Info("", "a", secret, "b", holder)
	slog.New(slog.NewTextHandler(&out, nil)).Info("", "a", secret, "b", holder)
	if strings.Contains(out.String(), "hunter2") || secret.Reveal() != "hunter2" {
		t.Error(out.String())
	}
}
