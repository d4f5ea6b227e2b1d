package deadletters

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kbin"

	"github.com/hookline/hookline/internal/redact"
	"github.com/hookline/hookline/operations"
	"github.com/hookline/hookline/schemas"
)

// Group is the letters of one processor whose errors and answers differ at most in numbers and IDs.
type Group struct {
	// Key is the ID of the oldest such letter, of any status. Whoever may not see an answer could test guesses against its hash.
	Key       string    `json:"key"`
	Processor string    `json:"processor"`
	Count     int       `json:"count"`
	First     time.Time `json:"first"`
	Last      time.Time `json:"last"`
	Types     []string  `json:"types" doc:"The first five, by name"`
	Letters   []Letter  `json:"letters" doc:"The latest, newest first"`
}

// Groups is the dead letters, the largest group first.
type Groups struct {
	Count      int       `json:"count" doc:"Letters in all groups"`
	Last       time.Time `json:"last,omitzero" doc:"The latest death in all groups"`
	Groups     []Group   `json:"groups"`
	MoreGroups int       `json:"more_groups" doc:"How many groups beyond the hundredth are left out"`
}

// GroupFilter chooses the letters to group. An empty field matches all, except that the status is then open.
type GroupFilter struct {
	Status                    schemas.DeadLetterStatus
	Processor, Source, Tenant string
	// Error is text to find, in any case, in the last error or in the excerpt of an answer that is not withheld.
	Error string
	// Group is the key of one group.
	Group string
}

// groupRow is the little that grouping reads of each letter. Decoding whole letters takes ten times as long.
type groupRow struct {
	status, processor, source, tenant, eventType, group string
	// text is the error and the answer, in lower case.
	text string
	at   time.Time
}

// failureHash is the same for the letters of one group. It compares all that is kept of the error and the answer, since a traceback names its cause last.
func failureHash(processor string, class schemas.ErrorClass, failure, answer string) string {
	return schemas.HashOf(processor, string(class), withoutIDs(failure), withoutIDs(answer)).String()
}

// withoutIDs replaces each word that has a digit in it, or that is an ID with a prefix such as cus_, with a #.
// The status of an HTTP answer stays. A regular expression would take longer than all the rest of indexing.
func withoutIDs(text string) string {
	// Redaction can take a part of one letter's number or ID, and must not set that letter apart.
	text = strings.ReplaceAll(text, redact.Mark, "0")
	var out strings.Builder
	out.Grow(len(text))
	for start, end := 0, 0; start < len(text); start = end {
		for end < len(text) && isWordByte(text[end]) {
			end++
		}
		if end == start {
			end++
			out.WriteByte(text[start])
			continue
		}
		word := text[start:end]
		isStatus := len(word) == len("500") && strings.HasSuffix(text[:start], "HTTP ")
		if !isStatus && isID(word) {
			word = "#"
		}
		out.WriteString(word)
	}
	return out.String()
}

func isWordByte(c byte) bool {
	return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9' || c == '_' || c == '-'
}

func isID(word string) bool {
	if strings.ContainsAny(word, "0123456789") {
		return true
	}
	prefix, rest, _ := strings.Cut(word, "_")
	return prefix != "" && prefix == strings.ToLower(prefix) && rest != strings.ToLower(rest)
}

func encodeGroupRow(l *Letter, answer string) []byte {
	row := kbin.AppendInt64(nil, l.At.UnixNano())
	for _, field := range []string{string(l.Status), l.Processor, l.Source, l.Tenant, l.EventType, l.group, strings.ToLower(l.Error + "\n" + answer)} {
		row = kbin.AppendVarintString(row, field)
	}
	return row
}

// decodeGroupRow shares the memory of encoded.
func decodeGroupRow(encoded []byte) groupRow {
	r := kbin.Reader{Src: encoded}
	return groupRow{
		at: time.Unix(0, r.Int64()).UTC(), status: r.UnsafeVarintString(), processor: r.UnsafeVarintString(), source: r.UnsafeVarintString(),
		tenant: r.UnsafeVarintString(), eventType: r.UnsafeVarintString(), group: r.UnsafeVarintString(), text: r.UnsafeVarintString(),
	}
}

func (f *GroupFilter) matches(row *groupRow) bool {
	return (f.Status == AnyStatus || string(f.Status) == row.status) && (f.Processor == "" || f.Processor == row.processor) &&
		(f.Source == "" || f.Source == row.source) && (f.Tenant == "" || f.Tenant == row.tenant) &&
		strings.Contains(row.text, f.Error)
}

// hashOfGroup returns the [failureHash] of the group with this key, or "" for no key.
func (x *letterIndex) hashOfGroup(key string) (string, error) {
	if key == "" {
		return "", nil
	}
	letter, known := x.get(key)
	if !known {
		return "", fmt.Errorf("group %q %w: list the dead letters again", key, operations.ErrNotFound)
	}
	return letter.group, nil
}

// Groups groups the letters that match, and lists so many of each group's.
func (q *Queue) Groups(ctx context.Context, filter GroupFilter, listed int) (Groups, error) {
	filter.Status, filter.Source, filter.Error = cmp.Or(filter.Status, schemas.DeadLetterOpen), q.inst.Sources.Current(filter.Source), strings.ToLower(filter.Error)
	var all Groups
	var groupErr error
	known := false
	err := q.index.read(ctx, q.inst.Cluster, func() {
		known = filter.Processor == "" || q.index.all[filter.Processor] > 0
		all, groupErr = q.index.groups(&filter, listed)
	})
	err = cmp.Or(err, groupErr)
	if err == nil && !known {
		_, err = q.inst.Processor(filter.Processor)
	}
	return all, err
}

// groupTally is a group while its letters are counted.
type groupTally struct {
	Group
	// oldest is the key of the first letter of any status, and latest has those of the letters to list.
	oldest []byte
	latest [][]byte
}

func (x *letterIndex) groups(filter *GroupFilter, listed int) (Groups, error) {
	const mostGroups = 100
	wanted, err := x.hashOfGroup(filter.Group)
	if err != nil {
		return Groups{}, err
	}
	all, byHash := Groups{Groups: []Group{}}, map[string]*groupTally{}
	for order, encoded := range x.groupRows.Range(nil, nil) {
		row := decodeGroupRow(encoded)
		if wanted != "" && wanted != row.group {
			continue
		}
		tally := byHash[row.group]
		if tally == nil {
			tally = &groupTally{oldest: slices.Clone(order)}
			byHash[strings.Clone(row.group)] = tally
		}
		if filter.matches(&row) {
			tally.add(&row, order, listed)
			all.Count++
			all.Last = row.at
		}
	}
	maps.DeleteFunc(byHash, func(_ string, tally *groupTally) bool { return tally.Count == 0 })
	tallies := slices.SortedFunc(maps.Values(byHash), func(a, b *groupTally) int {
		return cmp.Or(cmp.Compare(b.Count, a.Count), b.Last.Compare(a.Last), slices.Compare(a.oldest, b.oldest))
	})
	for _, tally := range tallies[:min(len(tallies), mostGroups)] {
		oldest, _ := x.at(tally.oldest)
		tally.Key, tally.Processor, tally.Letters = oldest.ID, oldest.Processor, []Letter{}
		for _, order := range slices.Backward(tally.latest) {
			letter, _ := x.at(order) // it has a row, so it is there
			tally.Letters = append(tally.Letters, letter)
		}
		all.Groups = append(all.Groups, tally.Group)
	}
	all.MoreGroups = len(tallies) - len(all.Groups)
	return all, nil
}

// add counts a letter that died no earlier than those before it.
func (t *groupTally) add(row *groupRow, order []byte, listed int) {
	const maxTypes = 5
	if t.Count == 0 {
		t.First = row.at
	}
	t.Count++
	t.Last = row.at
	t.latest = append(t.latest, slices.Clone(order))
	if len(t.latest) > listed {
		t.latest = t.latest[1:]
	}
	if at, found := slices.BinarySearch(t.Types, row.eventType); !found && at < maxTypes {
		t.Types = slices.Insert(t.Types[:min(len(t.Types), maxTypes-1)], at, strings.Clone(row.eventType))
	}
}
