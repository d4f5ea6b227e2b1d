package clickhouse

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"
)

// batchPlan is what a claim stores besides its offsets. It lets a sink with any config repeat the
// batch with the same rows, and it carries the stream's holds from each claim to the next.
type batchPlan struct {
	// Redact has the paths to redact for each source whose payloads the batch keeps.
	Redact map[string][]string `json:"redact,omitempty"`
	// Skipped names the sources whose rows the batch leaves out.
	Skipped []string `json:"skipped,omitempty"`
	// Release, if set, is what the batch writes. The claim's own range is then empty.
	Release *hold `json:"release,omitempty"`
	// Holds is what remains to be written once the batch is stored.
	Holds holds `json:"holds,omitempty"`
	// Closed makes the claim the last of its stream. The shards' streams go on from its offsets.
	Closed bool `json:"closed,omitempty"`
	// Definitions has, for each declared table that the batch writes, the number of the claim from which on every
	// batch has written it under its present definition.
	Definitions map[string]uint64 `json:"definitions,omitempty"`
}

func (p batchPlan) encode() string {
	text, _ := json.Marshal(p) // it fails only for a time after the year 9999, which admit does not keep
	return string(text)
}

// parsePlan takes the empty text too, which a claim has if an earlier release made it.
func parsePlan(text string) (p batchPlan, err error) {
	if text == "" {
		return p, nil
	}
	if err := json.Unmarshal([]byte(text), &p); err != nil {
		return p, fmt.Errorf("read sink_batches.sources: %w", err)
	}
	return p, nil
}

// selection decides which rows of a range go into one batch, and under which rule.
type selection struct {
	privacyRules privacyRules
	skips        func(source string) bool
	// rules has those in use so far.
	rules map[string]rule
	// skipped counts the rows that were left out, by source.
	skipped map[string]rowCount
	// admitted counts those that were not.
	admitted int64
}

func newSelection(c privacyRules, skips func(source string) bool) *selection {
	return &selection{privacyRules: c, skips: skips, rules: map[string]rule{}, skipped: map[string]rowCount{}}
}

// allBut returns a skips function for a selection that takes only one source.
func allBut(only string) func(string) bool {
	return func(source string) bool { return source != only }
}

// repeatSelection takes the rows that a claimed batch took. Where this config lacks a source, the
// rule is the one that the batch was made with.
func repeatSelection(c privacyRules, plan batchPlan) (*selection, error) {
	s := newSelection(c, func(source string) bool { return slices.Contains(plan.Skipped, source) })
	if plan.Release != nil {
		s.skips = allBut(plan.Release.Source)
	}
	for source, paths := range plan.Redact {
		if _, known := c[source]; known {
			continue
		}
		r, err := keeping(paths)
		if err != nil {
			return nil, fmt.Errorf("the last batch's rule for source %s: %w", source, err)
		}
		s.rules[source] = r
	}
	return s, nil
}

// noSource is the source of a row that holds nothing private, and so never waits for a rule.
const noSource = ""

// admit reports whether a row goes into the batch.
func (s *selection) admit(source string, receivedAt time.Time) (rule, bool) {
	r, inUse := s.rules[source]
	if !inUse {
		if _, again := s.skipped[source]; again || s.skips(source) {
			at := time.UnixMilli(min(max(receivedAt.UnixMilli(), year2000*1000), year2080*1000)).UTC()
			s.skipped[source] = s.skipped[source].plus(rowCount{Rows: 1, Oldest: at, Newest: at})
			return rule{}, false
		}
		r = s.privacyRules[source]
		s.rules[source] = r
	}
	s.admitted++
	return r, true
}

func (s *selection) skippedSources() []string { return slices.Sorted(maps.Keys(s.skipped)) }

// redactions is for [batchPlan.Redact].
func (s *selection) redactions() map[string][]string {
	paths := map[string][]string{}
	for source, r := range s.rules {
		if r.keep {
			paths[source] = r.paths
		}
	}
	return paths
}
