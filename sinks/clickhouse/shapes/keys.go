package shapes

import (
	"slices"
	"strings"
)

// AnyKey is the step of a path that stands for any item of an array, and for any key that is data.
const AnyKey = "*"

// freeForm names the objects whose keys are chosen by a provider's customers, or by what an event changed.
var freeForm = strings.Fields(`metadata meta_data custom customdata custom_data customfields custom_fields custom_attributes custom_properties
	custom_args unique_args user-variables user_metadata app_metadata public_metadata private_metadata unsafe_metadata
	additionaldata client_payload inputs labels tags notes headers previous_attributes changes updatedfrom`)

func isFreeForm(key string) bool { return slices.Contains(freeForm, strings.ToLower(key)) }

// isName reports whether a key reads as a programmer's name for a field. An address, a date, a number or an ID does not.
func isName(key string) bool {
	const longest, mostDigits = 64, 3 // as in sha256
	if key == "" || len(key) > longest || isDigit(rune(key[0])) {
		return false
	}
	digits := 0
	for _, c := range key {
		if isDigit(c) {
			digits++
		} else if !isUpper(c) && !isLower(c) && c != '_' && c != '-' && c != '$' {
			return false
		}
	}
	words := strings.FieldsFunc(key, func(c rune) bool { return c == '_' || c == '-' })
	for i, word := range words {
		if looksRandom(word, i > 0) {
			return false
		}
	}
	return digits <= mostDigits
}

// looksRandom knows IDs such as U0G9QF9C and cus_NffrFeUfNVxHib, and lets oauth2Token and PULL_REQUEST pass.
func looksRandom(word string, hasPrefix bool) bool {
	const shortestID = 8
	innerDigits, capitals := 0, 0
	for i, c := range word {
		if isDigit(c) && i+1 < len(word) && !isDigit(rune(word[i+1])) {
			innerDigits++
		}
		if isUpper(c) {
			capitals++
		}
	}
	hasLower := strings.ContainsFunc(word, isLower)
	isMixed := hasLower && capitals >= 3 && (hasPrefix || capitals*5 >= len(word)*2 && len(word) >= 2*shortestID)
	return len(word) >= shortestID && (isMixed || innerDigits >= 2 || innerDigits == 1 && (hasPrefix || !hasLower))
}

func isDigit(c rune) bool { return c >= '0' && c <= '9' }
func isUpper(c rune) bool { return c >= 'A' && c <= 'Z' }
func isLower(c rune) bool { return c >= 'a' && c <= 'z' }
