package expression

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
)

func TestAPathGivesWhatCELGives(t *testing.T) {
	outcome := func(program *Program, in *Input) string {
		value, err := program.Eval(in)
		if err != nil {
			return err.Error()
		}
		return fmt.Sprintf("%T %s, %d bytes", value, describe(value), in.memory.spent)
	}
	for text, isPath := range map[string]bool{`$.a`: true, `$.a.b`: true, `($.b).a`: true, `has($.a)`: false, `$.?a.b.orValue(1)`: false, `event.headers.a`: false} {
		short, err := CompileForHandler(strings.ReplaceAll(text, "$", payloadName))
		if err != nil {
			t.Fatal(err)
		}
		general := *short
		general.path = nil
		followed := 0
		for seed := range uint64(150) {
			event := generator{rand.New(rand.NewPCG(seed, 2))}.event()
			if got, want := outcome(short, NewInput(event)), outcome(&general, NewInput(event)); got != want {
				t.Fatalf("seed %d, %s on %.300q:\n got %.200s\nwant %.200s", seed, text, event.Payload, got, want)
			}
			if _, found := short.path.follow(NewInput(event)); found {
				followed++
			}
		}
		if isPath != (followed > 0) {
			t.Errorf("%s was followed as a path %d times", text, followed)
		}
	}
}

func TestAPathIsHeldToTheBudget(t *testing.T) {
	in := NewInput(jsonEvent(`{"a":"` + strings.Repeat(`\n`, smallValue) + `"}`))
	in.memory.spend(in.memory.left())
	if _, err := compile(t, `$.a`).Eval(in); !errors.Is(err, ErrLimit) {
		t.Error(err)
	}
}
