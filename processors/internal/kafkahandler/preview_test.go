package kafkahandler

import (
	"strings"
	"testing"

	"github.com/hookline/hookline/internal/harness"
	"github.com/hookline/hookline/internal/setting"
	"github.com/hookline/hookline/processors"
	"github.com/hookline/hookline/processors/internal/kind"
	"github.com/hookline/hookline/schemas"
)

func TestAPreviewHidesACredentialThatIsTypedInTheBody(t *testing.T) {
	file, err := setting.Parse("test.yaml", []byte(`{topic: out, body: {api_key: hunter2, plan: premium}}`))
	harness.Must(t, err)
	var cfg Config
	harness.Must(t, file.Decode("", &cfg))
	preview, err := cfg.Preview(processors.Event{}, kind.Env{Previewed: &schemas.Event{ID: "evt_1"}})
	if err != nil || !strings.HasSuffix(preview, `{"api_key":"[secret]","plan":"premium"}`) {
		t.Errorf("got %q and %v", preview, err)
	}
}
