package worker

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/hookline/hookline/internal/kafka"
	"github.com/hookline/hookline/internal/reload"
	"github.com/hookline/hookline/internal/setting"
	"github.com/hookline/hookline/internal/tracing/otlp"
	"github.com/hookline/hookline/processors/runner"
)

// config is what a worker reads of one version of the file.
type config struct {
	Kafka   kafka.Config `yaml:"kafka"`
	tracing otlp.Config
	section runner.Section
	built   runner.Built
}

// decode expands ${NAME} only in the kafka and tracing sections and the worker's own processors.
func (w *worker) decode(file *setting.File) (*config, error) {
	cfg := &config{}
	own := func(path []string) bool { return len(path) > 1 && w.handlers[path[1]] != nil }
	if err := errors.Join(file.Decode("kafka", &cfg.Kafka), file.Decode("tracing", &cfg.tracing), file.DecodeUsed("processors", &cfg.section, own)); err != nil {
		return nil, err
	}
	if err := cfg.section.Check(file); err != nil {
		return nil, err
	}
	var err error
	cfg.built, err = cfg.section.Worked(file, w.handlers)
	return cfg, err
}

func (w *worker) processorNames() []string { return slices.Sorted(maps.Keys(w.config.Load().section)) }

// reload puts a new version of the file into effect. The worker's processors are those of its
// handlers, so none is new, and no topic has to be made.
func (w *worker) reload(_ context.Context, file *setting.File) error {
	w.changing.Lock()
	defer w.changing.Unlock()
	next, err := w.decode(file)
	if err != nil {
		return err
	}
	if err := reload.NeedRestart(file, setting.ChangedKeys(w.config.Load(), next, "kafka")); err != nil {
		return err
	}
	applyTracing, err := w.tracing.Prepare(next.tracing)
	if err != nil {
		return file.Locate("tracing", err)
	}
	if w.role != nil {
		change, err := w.role.PrepareProcessors(next.built)
		if err != nil {
			return err
		}
		change.Apply()
	}
	applyTracing()
	w.config.Store(next)
	return nil
}
