package erasure

import "regexp"

var pseudonymShape = regexp.MustCompile("^" + pseudonymPrefix + "[0-9a-f]{20}$")

// IsPseudonym reports whether an ID is one that [Set.WithPseudonyms] put in the place of another.
func IsPseudonym(id string) bool { return pseudonymShape.MatchString(id) }
