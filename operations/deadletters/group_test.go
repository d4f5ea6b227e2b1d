package deadletters_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/hookline/hookline/internal/redact"
	"github.com/hookline/hookline/operations"
	"github.com/hookline/hookline/operations/deadletters"
	"github.com/hookline/hookline/operations/internal/operationstest"
	"github.com/hookline/hookline/schemas"
)

func TestLettersAreGroupedByWhatWentWrong(t *testing.T) {
	f := operationstest.New(t)
	f = operationstest.On(t, &operations.Installation{Cluster: f.Cluster, Processors: f.Processors, Privacy: redact.Rules{"billing": {}, "secret": {Withhold: true}}})
	frames := strings.Repeat("  File \"app.py\", line 12, in handle\n", 25)
	for i, l := range [][4]string{
		{"app", "billing", "HTTP 500", "no plan price_1Nx for cus_AbCd"},
		{"app", "billing", "HTTP 500", "no plan price_9Qz for cus_xyZw"},
		{"app", "billing", "HTTP 500", "no plan price_[redacted]7 for [redacted]"},
		{"app", "billing", "HTTP 400", "no plan price_1Nx for cus_AbCd"},
		{"crm", "billing", "HTTP 500", "no plan price_1Nx for cus_AbCd"},
		{"app", "billing", "HTTP 500", frames + "KeyError: 'plan'"},
		{"app", "billing", "HTTP 500", frames + "ValueError: 'plan'"},
		{"app", "billing", "HTTP 500", frames + "in the middle" + frames},
		{"app", "billing", "HTTP 500", frames + "in the centre" + frames},
		{"app", "secret", "HTTP 500", "one secret"},
		{"app", "secret", "HTTP 500", "another secret"},
	} {
		letter := operationstest.Letter(operationstest.Event(fmt.Sprint(i), "in_1"))
		letter.Processor, letter.Event.Source, letter.Error, letter.Failures = l[0], l[1], l[2], []schemas.Failure{{Response: l[3]}}
		letter.Event.Type = fmt.Sprint("type", 9-i)
		f.StoreLetters(letter)
	}
	groups := func(filter deadletters.GroupFilter) deadletters.Groups {
		all, err := f.Queue.Groups(t.Context(), filter, 2)
		f.Ok(err)
		return all
	}
	all := groups(deadletters.GroupFilter{})
	largest := all.Groups[0]
	if all.Count != 11 || len(all.Groups) != 8 || largest.Count != 3 || len(largest.Letters) != 2 || largest.Letters[0].EventID != "2" || strings.Join(largest.Types, " ") != "type7 type8 type9" {
		t.Fatalf("got %+v", all)
	}
	for filter, want := range map[deadletters.GroupFilter]int{
		{Error: "keyERROR"}: 1, {Error: "secret"}: 0, {Source: "secret"}: 2, {Processor: "crm"}: 1, {Tenant: "acme"}: 0, {Group: largest.Key}: 3,
	} {
		if got := groups(filter).Count; got != want {
			t.Errorf("%+v chose %d, want %d", filter, got, want)
		}
	}
	// A key comes from nothing that the handler said, so it confirms no guess at an answer.
	members, err := f.Listing(deadletters.Filter{Group: largest.Key}).Collect()
	if err != nil || len(members) != 3 || largest.Key != members[0].ID {
		t.Fatalf("the group %s has %+v: %v", largest.Key, members, err)
	}
	_, err = f.Queue.Discard(t.Context(), deadletters.ListingOf(members[0]), operations.Action{})
	f.Ok(err)
	if rest := groups(deadletters.GroupFilter{Group: largest.Key}); rest.Count != 2 || rest.Groups[0].Key != largest.Key || !rest.Groups[0].First.Equal(members[1].At) {
		t.Errorf("without its oldest letter, the group is %+v", rest)
	}
	_, groupsErr := f.Queue.Groups(t.Context(), deadletters.GroupFilter{Group: "unknown"}, 0)
	_, listErr := f.Queue.List(t.Context(), deadletters.Filter{Group: "unknown"})
	if !errors.Is(groupsErr, operations.ErrNotFound) || !errors.Is(listErr, operations.ErrNotFound) {
		t.Errorf("an unknown key gives %v and %v", groupsErr, listErr)
	}
	_, err = f.Queue.Discard(t.Context(), f.Listing(deadletters.Filter{Group: largest.Key}), operations.Action{})
	f.Ok(err)
	if open, discarded := groups(deadletters.GroupFilter{}), groups(deadletters.GroupFilter{Status: schemas.DeadLetterDiscarded}); open.Count != 8 || discarded.Count != 3 {
		t.Errorf("%d are open and %d discarded", open.Count, discarded.Count)
	}
}
