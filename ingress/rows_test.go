package ingress

import (
	"testing"

	"github.com/hookline/hookline/schemas"
)

func TestCountsKeepWhoHungUp(t *testing.T) {
	r := &rows{counts: map[rowKind]*schemas.Delivery{}}
	for _, hungUp := range []bool{false, true, true} {
		r.count(&schemas.Delivery{Outcome: schemas.DeliveryAccepted, Count: 1, HungUp: hungUp})
	}
	for _, total := range r.counts {
		if total.HungUp != (total.Count == 2) || len(r.counts) != 2 {
			t.Errorf("counted %+v", total)
		}
	}
}
