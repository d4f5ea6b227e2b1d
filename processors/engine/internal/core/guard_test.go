package core

import (
	"testing"
	"time"
)

func TestASlowEventIsNotBlamedForTheKillerBehindIt(t *testing.T) {
	s := newScript(t, nil)
	s.add("slow", "o", 1)
	s.add("killer", "o", 2)
	for crashes := 0; len(s.dead) == 0; {
		if crashes > 20 {
			t.Fatal("the process is in a crash loop")
		}
		var call Call
		switch s.read(); {
		case s.core.TrialReady():
			call = must(s.core.StartTrial(s.now))
		case s.core.Ready(Fresh):
			call = must(s.core.Start(Fresh, s.now))
		case s.core.HasSuspect():
			check(s.core.Accuse())
			fallthrough
		default:
			s.wait(time.Second)
			s.checkpoint()
			continue
		}
		if call.Event.ID == "killer" {
			crashes++
			s.restart()
			continue
		}
		s.wait(2 * watchTime)
		s.read()
		check(s.core.Finish(call, nil, 0, s.now))
	}
	if id := s.dead[0].Event.ID; id != "killer" {
		t.Fatalf("%s became a dead letter", id)
	}
}
