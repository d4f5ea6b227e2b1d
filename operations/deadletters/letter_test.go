package deadletters

import (
	"reflect"
	"testing"
	"time"

	"github.com/hookline/hookline/internal/scratch"
	"github.com/hookline/hookline/processors/state"
	"github.com/hookline/hookline/schemas"
)

func TestTheIndexKeepsEveryFieldOfALetter(t *testing.T) {
	l := Letter{partition: 11, offset: 1 << 40, bytes: 30 << 20, group: "g"}
	l.version = state.VersionOf(&schemas.Event{ObjectID: "in_1", Version: schemas.Version{Known: true, Value: 7, Stage: 1, Facet: "f"}})
	n := 0
	for field, value := range reflect.ValueOf(&l).Elem().Fields() {
		n++
		switch {
		case !field.IsExported():
		case value.Kind() == reflect.String:
			value.SetString("\xff" + field.Name)
		case value.Kind() == reflect.Bool:
			value.SetBool(true)
		case value.CanInt():
			value.SetInt(int64(n))
		default:
			value.Set(reflect.ValueOf(time.Unix(int64(n), 7).UTC()))
		}
	}
	table := scratch.NewTable[indexedLetter]()
	defer table.Close()
	for _, want := range []Letter{l, {}} {
		table.Set([]byte("key"), want.indexed())
		stored, found := table.Get([]byte("key"))
		if got := stored.letter(); !found || got != want {
			t.Errorf("got %+v, want %+v", got, want)
		}
	}
}
