package erasure

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/hookline/hookline/internal/redact"
	"github.com/hookline/hookline/schemas"
)

const (
	// shortestValue refuses what nearly every event mentions.
	shortestValue = 3
	// longestValue is that of an email address, with room to spare.
	longestValue = 320
	// MaxValues is how many one erasure takes. Their hashes then take about 1 MB.
	MaxValues = 10_000
)

// ErrBadValues marks values that cannot be erased.
var ErrBadValues = errors.New("cannot erase")

// everywhere are words that stand in events of any customer.
var everywhere = []string{"true", "false", "null", redact.Mark, Mark}

var (
	// heading matches the name of a column. It is a key in everybody's events too, so it would erase them all.
	heading = regexp.MustCompile(`(?i)^(?:(?:e-?mail|address|(?:tele)?phone|mobile|number|customer|user|account|contact|name|id|value)(?:e?s)?[ _.-]?)+$`)
	// notOneValue matches a row of a table, a value in quotes or brackets, and a number that a spreadsheet has
	// rounded. Each would match nothing, and get a receipt all the same.
	notOneValue = regexp.MustCompile(`[",;<>\t\r\n]|^['‘“]|^\d\.\d+[eE]\+\d+$`)
)

// HashValues returns the sorted hashes of every spelling of the values. No error quotes a value.
func HashValues(salt string, values []string) ([]schemas.Hash, error) {
	if len(values) == 0 || len(values) > MaxValues {
		return nil, fmt.Errorf("%w %d values: give from 1 to %d", ErrBadValues, len(values), MaxValues)
	}
	var hashes []schemas.Hash
	for i, value := range values {
		value = strings.TrimFunc(value, isInvisible)
		if len(value) < shortestValue || len(value) > longestValue {
			return nil, fmt.Errorf("%w value %d: it has %d bytes, and must have from %d to %d", ErrBadValues, i+1, len(value), shortestValue, longestValue)
		}
		if slices.Contains(everywhere, value) || heading.MatchString(value) {
			return nil, fmt.Errorf("%w value %d: it is a column's heading, or another word that anybody's events may hold", ErrBadValues, i+1)
		}
		if notOneValue.MatchString(value) {
			return nil, fmt.Errorf("%w value %d: give one ID, address or number by itself, with all its digits and no quotes, <>, commas, semicolons or tabs", ErrBadValues, i+1)
		}
		for _, spelling := range spellings(value) {
			hashes = append(hashes, schemas.HashOf(salt, spelling))
		}
	}
	slices.SortFunc(hashes, func(a, b schemas.Hash) int { return bytes.Compare(a[:], b[:]) })
	return slices.Compact(hashes), nil
}

// isInvisible is true of a space, and of the marks that an address book puts around a phone number that is copied from it.
func isInvisible(c rune) bool { return unicode.IsSpace(c) || unicode.Is(unicode.Cf, c) }

// spellings lists what [mentions] may find in a text that has the value.
func spellings(value string) []string { return append(phoneSpellings(value), canonical(value)) }

// canonical gives one spelling to an email address or a UUID in any case, and to a whole number with a
// fraction of zeros. Other IDs that differ in case are different IDs.
func canonical(text string) string {
	const uuidLength = 36
	if strings.IndexByte(text, '@') >= 0 || len(text) == uuidLength && strings.Count(text, "-") == 4 {
		return strings.ToLower(text)
	}
	if !isDigit(text[0]) {
		return text
	}
	whole, fraction, _ := strings.Cut(text, ".")
	if fraction != "" && strings.Trim(fraction, "0") == "" && strings.Trim(whole, "0123456789") == "" {
		return whole
	}
	return text
}
