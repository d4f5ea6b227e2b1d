package processors_test

import (
	"context"
	"io/fs"
	"testing"

	"github.com/hookline/hookline/processors"
)

func TestAnErrorWhoseTextPanicsIsARecoveredPanic(t *testing.T) {
	var typedNil *fs.PathError
	for _, err := range []error{typedNil, processors.Permanent(typedNil)} {
		failure := processors.Call(t.Context(), processors.HandlerFunc(func(context.Context, processors.Event) error { return err }), processors.Event{})
		if failure.Class != processors.ClassPanic || failure.Error() == "" {
			t.Errorf("got class %s", failure.Class)
		}
	}
}
