package providers

import "strings"

// IsBodyHash reports whether an event's ID was made from its body. Such an ID names one event only for a
// while, because two equal bodies can be two events.
func IsBodyHash(id string) bool { return strings.HasPrefix(id, bodyIDPrefix) }
