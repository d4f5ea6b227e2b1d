package erasure

import (
	"regexp"
	"strings"
)

// A phone number has one of these spellings, each followed by digits. Digits with no sign of being a phone
// number are spelled as they stand, like any ID.
const (
	// international is a number that is written with + and its country code.
	international = "+"
	// withoutCountry is such a number less its country code.
	withoutCountry = "tel~"
	// grouped is a number that is written in groups and without +, less its leading zeros.
	grouped = "tel#"
)

const (
	fewestDigits = 7
	mostDigits   = 15 // as E.164 has it
	// fewestBareDigits keeps short IDs and amounts from being taken for phone numbers.
	fewestBareDigits = 9
)

var (
	phoneInText = regexp.MustCompile(`\(?\+? ?\(?\d(?:[ ()./\x{a0}\x{2010}-\x{2013}-]{0,3}\d){6,}`)
	// notPhone matches a date, a decimal number and an IPv4 address.
	notPhone = regexp.MustCompile(`^(?:\d{4}[-/.]\d\d[-/.]\d\d(?: .*)?|\d\d?[-/.]\d\d?[-/.]\d{4}|\d+\.\d+|(?:\d{1,3}\.){3}\d{1,3})$`)
)

// twoDigitCountries are the country codes of two digits. Those of 1 and 7 have one, and all others three.
const twoDigitCountries = " 20 27 30 31 32 33 34 36 39 40 41 43 44 45 46 47 48 49 51 52 53 54 55 56 57 58 60 61 62 63 64 65 66 81 82 84 86 90 91 92 93 94 95 98 "

// phone is a number as somebody wrote it.
type phone struct {
	digits               string
	hasCountry, inGroups bool
}

// parsePhone takes a match of phoneInText, or a part of one.
func parsePhone(text string) (p phone, ok bool) {
	text = strings.TrimSpace(text)
	p.hasCountry = strings.Contains(text, "+")
	if p.hasCountry {
		text = strings.Replace(text, "(0)", "", 1) // as in +44 (0)20
	}
	p.digits = strings.Map(func(c rune) rune {
		if c < '0' || c > '9' {
			return -1
		}
		return c
	}, text)
	p.inGroups = len(p.digits) < len(text)
	if rest, dialled := strings.CutPrefix(p.digits, "00"); dialled && !p.hasCountry && !strings.HasPrefix(rest, "0") && len(rest) >= fewestBareDigits {
		p.digits, p.hasCountry = rest, true
	}
	return p, len(p.digits) >= fewestDigits && len(p.digits) <= mostDigits && !notPhone.MatchString(text)
}

// national is the number less its country code and leading zeros.
func (p phone) national() string {
	code := 3
	switch {
	case !p.hasCountry:
		code = 0
	case p.digits[0] == '1' || p.digits[0] == '7':
		code = 1
	case strings.Contains(twoDigitCountries, " "+p.digits[:2]+" "):
		code = 2
	}
	return strings.TrimLeft(p.digits[code:], "0")
}

// phoneSpellings lists the ways in which a text can hold a value, if that is a phone number.
func phoneSpellings(value string) []string {
	p, ok := parsePhone(value)
	if !ok || phoneInText.FindString(value) != value {
		return nil
	}
	national := p.national()
	if !p.hasCountry && !p.inGroups {
		if len(p.digits) < fewestBareDigits {
			return nil
		}
		// It may be an ID, so other bare digits do not match it.
		return []string{international + national, withoutCountry + national, grouped + national}
	}
	all := []string{p.digits, international + p.digits, grouped + strings.TrimLeft(p.digits, "0")}
	if len(national) < fewestDigits {
		return all
	}
	all = append(all, grouped+national, "0"+national)
	if !p.hasCountry {
		all = append(all, withoutCountry+national)
	}
	// Ten bare digits that begin with 1 are a Unix time.
	if len(national) >= fewestBareDigits && national[0] != '1' {
		all = append(all, national)
	}
	// In North America, 1 is both the country code and what is dialled before a national number.
	switch {
	case !p.hasCountry && len(p.digits) == 10 && p.digits[0] > '1':
		all = append(all, "1"+national, grouped+"1"+national)
	case !p.hasCountry && len(p.digits) == 11 && p.digits[0] == '1' && p.digits[1] > '1':
		all = append(all, national[1:], grouped+national[1:])
	}
	return all
}

// inPhones reports whether a text holds a wanted phone number.
func (m *mentions) inPhones(text string) bool {
	if !mayHoldPhone(text) {
		return false
	}
	for _, at := range phoneInText.FindAllStringIndex(text, -1) {
		number := strings.TrimLeft(text[at[0]:at[1]], " ")
		start, end := at[1]-len(number), at[1]
		if start > 0 && isDigit(number[0]) && inWord(rune(text[start-1])) || end < len(text) && continuesWord(text[end:]) {
			continue
		}
		if m.isPhone(number) || len(number) < len(text) && m.amongNumbers(number) {
			return true
		}
	}
	return false
}

// mayHoldPhone spares most texts the regular expression. It looks for enough digits with no letter among them, which
// begin with 00 or have some other character of a phone number beside or among them.
func mayHoldPhone(text string) bool {
	digits, marked := 0, false
	for i := range len(text) {
		switch c := text[i]; {
		case isDigit(c):
			digits++
			marked = marked || digits == 2 && c == '0' && text[i-1] == '0'
		case c >= ':' && c <= 'z':
			digits, marked = 0, false
		default:
			marked = true
		}
		if digits >= fewestDigits && marked {
			return true
		}
	}
	return false
}

func continuesWord(rest string) bool {
	return rest[0] < 0x80 && inWord(rune(rest[0])) && strings.IndexByte(".'-x@", rest[0]) < 0 // x begins an extension, and @ a SIP host
}

// amongNumbers finds a phone number that other numbers follow or precede in a sentence.
func (m *mentions) amongNumbers(numbers string) bool {
	groups := strings.Fields(numbers)
	for first := range groups {
		for last := first; last < min(len(groups), first+mostDigits); last++ {
			if m.isPhone(strings.Join(groups[first:last+1], " ")) {
				return true
			}
		}
		if strings.Contains(groups[first], "+") {
			break // what follows a country code belongs to that country
		}
	}
	return false
}

func (m *mentions) isPhone(text string) bool {
	p, ok := parsePhone(text)
	if ok && p.hasCountry {
		return m.wanted(international+p.digits) || m.wanted(withoutCountry+p.national())
	}
	return ok && p.inGroups && m.wanted(grouped+p.national())
}
