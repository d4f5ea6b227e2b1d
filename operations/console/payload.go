package console

import (
	"context"

	"github.com/danielgtaylor/huma/v2"

	"github.com/hookline/hookline/internal/erasure"
)

const bytesType = "application/octet-stream"

// payloadFile is never of the payload's own type, so no browser shows it as a page.
type payloadFile struct {
	ContentType string `header:"Content-Type"`
	Body        []byte
}

func (c *Console) routePayload() {
	op := get("/api/event/payload", "getPayload", "An event's whole payload, less what is redacted")
	op.Responses = map[string]*huma.Response{"200": {
		Description: "The bytes as they are stored",
		Content:     map[string]*huma.MediaType{bytesType: {Schema: &huma.Schema{Type: huma.TypeString, Format: "binary"}}},
	}}
	register(c, downloadPayload, op, c.payload)
}

func (c *Console) payload(ctx context.Context, in *EventName) (*payloadFile, error) {
	page, err := c.wholeEvent(ctx, in)
	if err != nil {
		return nil, err
	}
	switch page.Content.Kept {
	case "none":
		return nil, huma.Error404NotFound("the config keeps this payload out of ClickHouse and the console")
	case erasure.Kept:
		return nil, huma.Error410Gone("this payload was erased")
	case "expired":
		return nil, huma.Error410Gone("this payload is older than clickhouse.retention.payloads")
	}
	return &payloadFile{bytesType, []byte(page.Content.Payload)}, nil
}
