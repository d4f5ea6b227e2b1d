package schemas

import "time"

// ControlIngress keys end in a nonce of one ingress process, and hold an [IngressReport].
const ControlIngress = "ingress/"

// IngressHeartbeat is how often an ingress reports while nothing changes.
const IngressHeartbeat = time.Minute

// IngressReport is what one ingress process receives for, and with which secrets.
type IngressReport struct {
	At      time.Time `json:"at"`
	Stopped bool      `json:"stopped,omitempty"`
	// Sources are by their first names.
	Sources map[string]ServedSource `json:"sources"`
}

// Running reports whether the process has neither stopped nor missed two heartbeats.
func (r IngressReport) Running(now time.Time) bool {
	return !r.Stopped && now.Sub(r.At) < 3*IngressHeartbeat
}

// ServedSource is a source as one ingress has it.
type ServedSource struct {
	// URL is only a path if no public_url is set.
	URL     string         `json:"url"`
	Secrets []ServedSecret `json:"secrets,omitempty"`
	// FilesFailing is set while a secret file cannot be read.
	FilesFailing bool `json:"files_failing,omitempty"`
}

// ServedSecret says when a secret last matched. It does not hold the secret.
type ServedSecret struct {
	// Fingerprint is the same in every process, wherever the secret stands in the source's list.
	Fingerprint string `json:"fingerprint"`
	// Name is the secret's place, as secrets[0].
	Name string `json:"name"`
	// LastMatch is in Unix seconds, or zero.
	LastMatch int64 `json:"last_match,omitempty"`
}

// LastMatches has the latest match of each secret, by its fingerprint, in Unix seconds.
type LastMatches map[string]int64

// Add takes the later matches from a report.
func (m LastMatches) Add(report IngressReport) {
	for _, source := range report.Sources {
		for _, secret := range source.Secrets {
			m[secret.Fingerprint] = max(m[secret.Fingerprint], secret.LastMatch)
		}
	}
}

// Covers reports whether a report has no match that m lacks.
func (m LastMatches) Covers(report IngressReport) bool {
	for _, source := range report.Sources {
		for _, secret := range source.Secrets {
			if secret.LastMatch > m[secret.Fingerprint] {
				return false
			}
		}
	}
	return true
}
