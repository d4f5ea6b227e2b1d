package commands

import (
	"errors"
	"fmt"
	"io"
	"iter"
	"net/http"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/hookline/hookline/internal/erasure"
	"github.com/hookline/hookline/internal/redact"
	"github.com/hookline/hookline/internal/terminal"
	"github.com/hookline/hookline/operations/deadletters"
	"github.com/hookline/hookline/schemas"
)

func printLetters(out io.Writer, letters deadletters.Listing) error {
	headings := []string{"ID", "DIED", "STATUS", "PROCESSOR", "EVENT", "TYPE", "ATTEMPTS", "ERROR"}
	return printLongTable(out, headings, iter.Seq2[deadletters.Letter, error](letters), func(l deadletters.Letter) []string {
		return []string{
			l.ID, terminal.Time(l.At), string(l.Status), l.Processor,
			withTenant(terminal.Clip(l.EventID, 70), l.Tenant), terminal.Clip(l.EventType, 50), strconv.Itoa(l.Attempts), briefFailure(l.ErrorClass, l.Error, l.Response),
		}
	})
}

// briefFailure fits an error and its answer into a table's cell. It keeps the end too, where a traceback names its cause.
func briefFailure(class schemas.ErrorClass, failure, response string) string {
	if answer := strings.Join(strings.Fields(response), " "); answer != "" && class != schemas.ClassPanic {
		failure += ": " + answer
	}
	const start, end = 50, 45
	if letters := []rune(failure); len(letters) > start+end {
		return string(letters[:start]) + "…" + string(letters[len(letters)-end:])
	}
	return failure
}

func previewLetters(out io.Writer, letters deadletters.Listing, total int) {
	const shown = 10
	seen := 0
	_ = printLetters(out, letters.Where(func(*deadletters.Letter) bool { seen++; return seen <= shown })) // the question that follows has the count
	if total > shown {
		fmt.Fprintf(out, "and %d more, which `hookline dlq list` shows with the same flags\n", total-shown)
	}
}

// indented indents text that came from outside, so that it cannot be mistaken for the command's own output.
func indented(text string) string {
	return "    " + strings.ReplaceAll(strings.TrimRight(terminal.Block(text), "\n"), "\n", "\n    ")
}

func showLetter(out io.Writer, letter deadletters.Detail) error {
	status := string(letter.Status)
	if letter.Status != schemas.DeadLetterOpen {
		status += fmt.Sprintf(" by %s at %s", letter.ResolvedBy, terminal.Time(letter.ResolvedAt))
	}
	table := terminal.NewTable(out)
	for _, row := range [][2]string{
		{"Dead letter", letter.ID}, {"Status", status}, {"Processor", letter.Processor}, {"Died", terminal.Time(letter.At)},
		{"Error", letter.Error}, {"Event", letter.EventID}, {"Type", letter.EventType}, {"Object", letter.ObjectID},
		{"Source", letter.Source}, {"Tenant", letter.Tenant}, {"Received", terminal.Time(letter.ReceivedAt)},
		{"Idempotency key", letter.IdempotencyKey}, {"Replay of", letter.ReplayOf},
	} {
		if row[1] != "" {
			table.Row(row[:]...)
		}
	}
	if err := table.Flush(); err != nil {
		return err
	}
	fmt.Fprintln(out, "\nFailures")
	for _, f := range letter.Failures {
		spent := ""
		if f.Deferred {
			spent = ", not spent"
		}
		fmt.Fprintf(out, "  %s  attempt %d%s  %s  %s\n", terminal.Time(f.At), f.Attempt, spent, terminal.Line(string(f.Class)), terminal.Line(f.Error))
		if f.Response != "" {
			fmt.Fprintln(out, indented(f.Response))
		}
	}
	fmt.Fprintln(out, "\nHeaders")
	for _, header := range letter.Headers {
		fmt.Fprintln(out, "  "+terminal.Line(header.Name+": "+header.Value))
	}
	fmt.Fprintf(out, "\nPayload (%d bytes, %s)\n", letter.PayloadBytes, letter.PayloadKept)
	_, err := fmt.Fprintln(out, indented(string(letter.Payload))+"\n")
	return err
}

// explainPayload says how a payload that is printed alone differs from the event's, or why there is none.
func explainPayload(notes io.Writer, kept string) error {
	switch kept {
	case erasure.Kept:
		return errors.New("this event is erased")
	case string(redact.None):
		return errors.New("the config withholds this payload: see clickhouse.sources")
	case string(redact.Redacted):
		fmt.Fprintln(notes, "Some fields are redacted.")
	}
	return nil
}

func showPayload(out io.Writer, letter deadletters.Detail) (err error) {
	if terminal.Is(out) {
		_, err = fmt.Fprintln(out, terminal.Block(string(letter.Payload)))
	} else {
		_, err = out.Write(letter.Payload)
	}
	return err
}

func showLetterJSON(out io.Writer, letter deadletters.Detail) error {
	shown := struct {
		deadletters.Detail
		Headers http.Header `json:"headers"`
		Text    *string     `json:"payload,omitempty"`
		Binary  []byte      `json:"payload_base64,omitempty"`
	}{Detail: letter, Headers: http.Header{}, Binary: letter.Payload}
	if utf8.Valid(letter.Payload) {
		shown.Text, shown.Binary = new(string(letter.Payload)), nil
	}
	for _, header := range letter.Headers {
		shown.Headers.Add(header.Name, header.Value)
	}
	return terminal.JSON(out, shown)
}
