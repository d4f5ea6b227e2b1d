// Package kafkahandler copies a processor's events to a clean topic: no duplicates, each object in
// order, and exactly once for consumers that read with isolation.level=read_committed.
package kafkahandler

import (
	"errors"
	"fmt"
	"strings"

	"github.com/hookline/hookline/internal/kafka"
	"github.com/hookline/hookline/internal/setting"
	"github.com/hookline/hookline/processors"
	"github.com/hookline/hookline/processors/internal/engine"
	"github.com/hookline/hookline/processors/internal/kind"
	"github.com/hookline/hookline/processors/internal/template"
)

// The values of [Config.Format].
const (
	FormatHookline    = "hookline"
	FormatCloudEvents = "cloudevents"
)

// Config is a processor's kafka section.
type Config struct {
	// Topic is made like the events topic if it does not exist.
	Topic string `yaml:"topic"`
	// Format chooses the records' headers.
	Format string `yaml:"format"`
	// Key and Body are templates, in place of the events topic's key and the payload.
	Key  *setting.Text `yaml:"key"`
	Body setting.Tree  `yaml:"body"`
}

// Defaults implements the setting package's hook.
func (c *Config) Defaults() { c.Format = FormatHookline }

// Validate implements the setting package's hook.
func (c *Config) Validate() error {
	_, badTemplate := c.compile("")
	errs := []error{badTemplate}
	if !kafka.ValidTopic(c.Topic) {
		errs = append(errs, setting.Invalid("topic", "name the topic to write to, in letters, digits, dots, dashes and underscores"))
	}
	if c.Format != FormatHookline && c.Format != FormatCloudEvents {
		errs = append(errs, setting.Invalid("format", `must be "hookline" (the events topic's headers) or "cloudevents"`))
	}
	return errors.Join(errs...)
}

func (c *Config) compile(processor string) (*encoder, error) {
	e := &encoder{processor: processor, topic: c.Topic, cloudEvents: c.Format == FormatCloudEvents}
	var badKey, badBody error
	if c.Key != nil {
		e.key, badKey = template.NewText(*c.Key, nil)
		if badKey != nil {
			badKey = setting.Invalid("key", "%w", badKey)
		}
	}
	if c.Body.Shape != setting.Null {
		e.body, badBody = template.NewBody(c.Body, "")
	}
	return e, errors.Join(badKey, badBody)
}

// Build implements [kind.Config].
func (c *Config) Build(processor *engine.Processor, _ kind.Env) error {
	e, err := c.compile(processor.Name)
	if err != nil {
		return err
	}
	processor.Output, processor.Target = engine.Output{Topic: c.Topic, Record: e.record}, "kafka" // the engine knows the topic
	return nil
}

// Transactional implements [kind.Transactional].
func (*Config) Transactional() {}

// Preview implements [kind.Previewer].
func (c *Config) Preview(_ processors.Event, env kind.Env) (string, error) {
	e, err := c.compile(env.Processor)
	if err != nil {
		return "", err
	}
	e.masked = true
	record, err := e.record(env.Previewed, nil, false)
	if err != nil {
		return "", err
	}
	var text strings.Builder
	fmt.Fprintf(&text, "Topic %s, key %s\n", record.Topic, record.Key)
	for _, h := range record.Headers {
		if h.Key == providerHeaders {
			h.Value = env.Previewed.AppendShownHeaders(nil)
		}
		fmt.Fprintf(&text, "%s: %s\n", h.Key, strings.ReplaceAll(strings.TrimSpace(string(h.Value)), "\n", "\n  "))
	}
	fmt.Fprintf(&text, "\n%s", record.Value)
	var typed template.Credentials
	typed.AddFields("", c.Body)
	return typed.Hide(text.String()), nil
}
