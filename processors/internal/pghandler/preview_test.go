package pghandler

import (
	"strings"
	"testing"

	"github.com/hookline/hookline/processors"
	"github.com/hookline/hookline/processors/internal/kind"
)

func TestAPreviewHidesATextThatIsTypedAsAnArgument(t *testing.T) {
	cfg := configOf("postgres://db/app", "SELECT pgp_sym_encrypt($1, $2), $3", "{{ event.id }}", "it's hunter2", "eur")
	preview, err := cfg.Preview(processors.Event{ID: "evt_123456"}, kind.Env{})
	if want := "-- $1 = 'evt_123456'\n-- $2 = '[secret]'\n-- $3 = 'eur'\n"; err != nil || !strings.HasSuffix(preview, want) {
		t.Errorf("got %q and %v", preview, err)
	}
}
