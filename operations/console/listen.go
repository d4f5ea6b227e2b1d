package console

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"reflect"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/hookline/hookline/operations/listen"
)

const (
	// streamLife ends each stream, and its client opens the next. That checks the token again, and finds new partitions.
	streamLife = time.Minute
	// maxStreams bounds the memory that listeners take, which is up to 20 MB each while they catch up.
	maxStreams = 32
)

func (c *Console) routeListen() {
	op := get(listen.Path, "listen", "Stream events, less what is private, for `hookline listen`")
	op.Description = "Each line is one JSON object. A stream ends after a minute: open the next with `position`."
	line := c.api.OpenAPI().Components.Schemas.Schema(reflect.TypeFor[listen.StreamLine](), true, "")
	op.Responses = map[string]*huma.Response{"200": {Description: "OK", Content: map[string]*huma.MediaType{listen.ContentType: {Schema: line}}}}
	streams := make(chan struct{}, maxStreams)
	register(c, streamEvents, op, func(ctx context.Context, in *listen.Selection) (*huma.StreamResponse, error) {
		server := listen.Server{
			Cluster: c.pipeline.Cluster, History: c.history, Redact: c.pipeline.Redact,
			Sources: c.pipeline.SourceConfigs, SourceNames: c.pipeline.SourceNames,
		}
		stream, err := server.Open(ctx, *in)
		if errors.Is(err, listen.ErrBadSelection) {
			return nil, huma.Error422UnprocessableEntity(err.Error())
		}
		if err != nil {
			return nil, err
		}
		return &huma.StreamResponse{Body: func(answer huma.Context) {
			request, w := humago.Unwrap(answer)
			select {
			case streams <- struct{}{}:
				defer func() { <-streams }()
				c.sendStream(request.Context(), w, stream)
			default:
				refuse(w, http.StatusTooManyRequests, fmt.Sprintf("this console has %d listeners, which is its limit", maxStreams))
			}
		}}, nil
	})
}

func (c *Console) sendStream(ctx context.Context, w http.ResponseWriter, stream *listen.Stream) {
	ctx, cancel := context.WithTimeout(ctx, streamLife)
	defer cancel()
	go func() {
		select {
		case <-c.replaced: // the next console may have other tokens and privacy rules
			cancel()
		case <-ctx.Done():
		}
	}()
	w.Header().Set("Content-Type", listen.ContentType)
	w.Header().Set("X-Accel-Buffering", "no") // nginx would hold lines back
	lines, connection := json.NewEncoder(w), http.NewResponseController(w)
	// However a stream ends, its client opens another, and is then told what is wrong.
	_ = stream.Run(ctx, func(line listen.StreamLine) error {
		// A client that stops reading, as at a breakpoint, must not keep its stream for good.
		_ = connection.SetWriteDeadline(time.Now().Add(streamLife)) // if this fails, so does the write
		if err := lines.Encode(line); err != nil {
			return err
		}
		return connection.Flush()
	})
}
