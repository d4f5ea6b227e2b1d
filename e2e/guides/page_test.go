//go:build full

package guides

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// block is one fenced block of a page. Its opening line has the syntax and then marks, as in "console terminal=app".
type block struct {
	where  string // the page and the line, for messages
	syntax string
	marks  map[string]string
	text   string
}

var knownMarks = []string{"file", "fragment", "terminal", "retry", "fails", "manual", "language"}

func (b block) has(mark string) bool {
	_, marked := b.marks[mark]
	return marked
}

// parseBlocks returns a page's fenced blocks in order, including those that are indented in a list.
func parseBlocks(path, page string) ([]block, error) {
	var blocks []block
	var open *block
	var indent string
	for number, line := range strings.Split(page, "\n") {
		info, isFence := strings.CutPrefix(strings.TrimLeft(line, " "), "```")
		switch {
		case open != nil && isFence:
			blocks = append(blocks, *open)
			open = nil
		case open != nil:
			open.text += strings.TrimPrefix(line, indent) + "\n"
		case isFence:
			indent, _, _ = strings.Cut(line, "`")
			syntax, marks, _ := strings.Cut(info, " ")
			open = &block{where: fmt.Sprintf("%s:%d", path, number+1), syntax: syntax, marks: map[string]string{}}
			for mark := range strings.FieldsSeq(marks) {
				name, value, _ := strings.Cut(mark, "=")
				if !slices.Contains(knownMarks, name) {
					return nil, fmt.Errorf("%s: the mark %q is not one of %v", open.where, name, knownMarks)
				}
				open.marks[name] = value
			}
		}
	}
	if open != nil {
		return nil, fmt.Errorf("%s: the block is never closed", open.where)
	}
	return blocks, nil
}

// step is a command of a console block, and the output that the page shows for it.
type step struct{ command, output string }

// parseSteps splits a console block at its prompts. Output before the first prompt is a step with no command.
func parseSteps(text string) []step {
	var steps []step
	for line := range strings.Lines(text) {
		command, isPrompt := strings.CutPrefix(line, "$ ")
		last := len(steps) - 1
		switch {
		case last >= 0 && isUnfinished(steps[last].command):
			steps[last].command += line
		case isPrompt:
			steps = append(steps, step{command: command})
		case last < 0:
			steps = append(steps, step{output: line})
		default:
			steps[last].output += line
		}
	}
	return steps
}

// isUnfinished reports whether a command goes on in the next line, after a backslash or inside double quotes.
func isUnfinished(command string) bool {
	return strings.HasSuffix(command, "\\\n") || strings.Count(command, `"`)%2 == 1
}

// varying matches what differs in every run: times, durations, and the IDs that hookline makes up.
var varying = regexp.MustCompile(`\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d[.\d]*Z?|\b\d[.\d]* ms\b|\b(dl_|er_|erased-)[0-9a-f]{20,}`)

// normalize removes what a comparison ignores: varying values, the widths of columns, and empty lines.
func normalize(output string) string {
	var text strings.Builder
	for line := range strings.Lines(varying.ReplaceAllString(output, "<varies>")) {
		if words := strings.Fields(line); len(words) > 0 {
			text.WriteString(strings.Join(words, " ") + "\n")
		}
	}
	return text.String()
}

// pattern turns the output on a page into a regular expression. An ellipsis on a line of its own stands for any
// lines, and within a line for any text.
func pattern(shown string) string {
	var expression strings.Builder
	for line := range strings.Lines(normalize(shown)) {
		if line == "…\n" {
			expression.WriteString(`(?:.*\n)*?`)
		} else {
			expression.WriteString(strings.ReplaceAll(regexp.QuoteMeta(line), "…", ".*"))
		}
	}
	return expression.String()
}

// matches reports whether a command printed what the page shows, and nothing else.
func matches(shown, printed string) bool {
	return regexp.MustCompile(`\A` + pattern(shown) + `\z`).MatchString(normalize(printed))
}

func TestOutputMustBeWhatThePageShows(t *testing.T) {
	for _, c := range []struct {
		shown, printed string
		want           bool
	}{
		{"a  b\n", "a b\n\n", true},
		{"at 2027-01-04T09:30:00Z in 8 ms\n", "at 2031-05-06T01:02:03Z in 1.5 ms\n", true},
		{"a\n…\nd … f\n", "a\nb\nc\nd e f\n", true},
		{"", "a warning\n", false},
		{"1 event\n", "11 event\n", false},
		{"a\n", "a\na\n", false},
		{"a …\n", "a b\nc\n", false},
		{"a\n…\nb\n", "b\na\n", false},
	} {
		if got := matches(c.shown, c.printed); got != c.want {
			t.Errorf("matches(%q, %q) = %v", c.shown, c.printed, got)
		}
	}
}
