package providers

import (
	"crypto/pbkdf2"
	"crypto/sha256"
	"encoding/hex"

	"github.com/hookline/hookline/schemas"
)

// A secret may be a password that somebody chose, so each guess at it is made slow. It is paid once for each secret.
const fingerprintRounds = 10_000

type secretFingerprint struct{ salt, text string }

// ServedSecrets describes the secrets in use without holding them. The salt names the installation and the source.
func (s *Source) ServedSecrets(salt string) ([]schemas.ServedSecret, error) {
	var served []schemas.ServedSecret
	for _, one := range s.keys.current() {
		text, err := one.fingerprintWith(salt)
		if err != nil {
			return nil, err
		}
		served = append(served, schemas.ServedSecret{Fingerprint: text, Name: one.name, LastMatch: one.lastMatch.Load()})
	}
	return served, nil
}

func (s *secret) fingerprintWith(salt string) (string, error) {
	if known := s.fingerprint.Load(); known != nil && known.salt == salt {
		return known.text, nil
	}
	sum, err := pbkdf2.Key(sha256.New, s.text.Reveal(), []byte("hookline secret fingerprint "+salt), fingerprintRounds, 16)
	if err != nil {
		return "", err
	}
	text := hex.EncodeToString(sum)
	s.fingerprint.Store(&secretFingerprint{salt: salt, text: text})
	return text, nil
}
