package capture

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/hookline/hookline/internal/redact"
	"github.com/hookline/hookline/schemas"
)

func TestALineHoldsNoQueryAndNoSignatureFromTheBody(t *testing.T) {
	for _, c := range []Capture{{}, {KeepText: true}} {
		e := &schemas.Event{
			Headers: []schemas.Header{{Name: "Original-Query", Value: "token=hunter2"}},
			Payload: []byte(`{"additionalData":{"hmacSignature":"hunter2"},"id":"kept"}`),
		}
		line, err := json.Marshal(c.line(e, redact.Fields{}, "salt"))
		if err != nil || strings.Contains(string(line), "hunter2") || !strings.Contains(string(line), "kept") {
			t.Errorf("%+v: %s, %v", c, line, err)
		}
	}
}
