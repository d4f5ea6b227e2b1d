package providers

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hookline/hookline/internal/setting"
)

// secret is a key, with where it is configured and how often it has matched.
type secret struct {
	*key
	name               string
	text               setting.Secret
	matches, lastMatch atomic.Int64
	fingerprint        atomic.Pointer[secretFingerprint]
}

// rereadEvery bounds how long a secret that was taken out of its file is still accepted.
const rereadEvery = time.Second

// keyring holds a source's secrets, and follows its files. It looks at them when it is used, so it
// needs no goroutine, and sees a Kubernetes volume's swapped link like any other change.
type keyring struct {
	scheme scheme
	fixed  []*secret
	files  []string
	all    atomic.Pointer[[]*secret]
	// reads counts the readings begun, and readAt is when the last one ended, after opened.
	reads, readAt atomic.Int64
	opened        time.Time
	// reloads counts the readings that found other secrets than the one before.
	reloads atomic.Int64

	mu       sync.Mutex
	fromFile [][]*secret
	err      error
}

func newKeyring(s scheme, values []setting.Secret, files []string) (*keyring, error) {
	if len(values)+len(files) == 0 {
		return nil, setting.Invalid("secrets", `missing: nothing unverified is accepted, so give the provider's signing secret, as in secrets: ["${WEBHOOK_SECRET}"], or use secret_files`)
	}
	k := &keyring{scheme: s, files: files, fromFile: make([][]*secret, len(files)), opened: time.Now()}
	for i, value := range values {
		name := fmt.Sprintf("secrets[%d]", i)
		parsed, err := k.parse(name, strings.TrimRight(value.Reveal(), "\r\n"))
		if err != nil {
			return nil, setting.Invalid(name, "%w", err)
		}
		k.fixed = append(k.fixed, parsed)
	}
	k.read()
	if k.err != nil {
		return nil, setting.Invalid("secret_files", "%v", k.err)
	}
	return k, nil
}

func (k *keyring) parse(name, text string) (*secret, error) {
	if strings.TrimSpace(text) == "" {
		return nil, errors.New("the secret is empty, and anyone could sign with that: set it to the provider's")
	}
	parsed, err := k.scheme.key(text)
	return &secret{key: parsed, name: name, text: setting.Secret(text)}, err
}

func (k *keyring) current() []*secret {
	if len(k.files) > 0 && time.Since(k.opened)-time.Duration(k.readAt.Load()) > rereadEvery {
		return k.reread()
	}
	return *k.all.Load()
}

// reread returns the secrets as of now. Callers that wait together share one reading, so a flood of
// forgeries reads the files no faster than one goroutine can.
func (k *keyring) reread() []*secret {
	if len(k.files) > 0 {
		before := k.reads.Load()
		k.mu.Lock()
		defer k.mu.Unlock()
		if k.reads.Load() == before {
			k.read()
		}
	}
	return *k.all.Load()
}

// read keeps a file's last good secrets while it is missing, empty or half written.
func (k *keyring) read() {
	k.reads.Add(1)
	k.err = nil
	for i, path := range k.files {
		if secrets, err := k.readFile(path, k.fromFile[i]); err != nil {
			k.err = errors.Join(k.err, err)
		} else {
			k.fromFile[i] = secrets
		}
	}
	all := slices.Concat(k.fixed, slices.Concat(k.fromFile...))
	if before := k.all.Swap(&all); before != nil && !slices.EqualFunc(*before, all, func(a, b *secret) bool { return a.text == b.text }) {
		k.reloads.Add(1)
	}
	k.readAt.Store(int64(time.Since(k.opened)))
}

// Hundreds of secrets, or of PEM public keys, would fit.
const maxSecretFile = 64 << 10

func (k *keyring) readFile(path string, known []*secret) ([]*secret, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	content, err := io.ReadAll(io.LimitReader(file, maxSecretFile+1))
	if err != nil {
		return nil, err
	}
	text := strings.TrimSpace(strings.TrimPrefix(string(content), BOM))
	if text == "" {
		return nil, fmt.Errorf("%s is empty: put the provider's secret in it", path)
	}
	if len(content) > maxSecretFile || strings.ContainsRune(text, 0) {
		return nil, fmt.Errorf("%s is not a short UTF-8 text file: put one secret on each line", path)
	}
	lines := strings.Split(text, "\n")
	if strings.Contains(lines[0], "-----BEGIN") {
		lines = strings.SplitAfter(text, "-----END PUBLIC KEY-----")
	}
	var secrets []*secret
	for _, line := range lines {
		// Anyone could guess a comment and sign with it. A secret may start with # too, but has no space next.
		line = strings.TrimSpace(line)
		if line == "" || strings.Trim(strings.Fields(line)[0], "#") == "" {
			continue
		}
		name := fmt.Sprintf("%s[%d]", path, len(secrets))
		if i := len(secrets); i < len(known) && known[i].text.Reveal() == line {
			secrets = append(secrets, known[i])
			continue
		}
		parsed, err := k.parse(name, line)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		if moved := slices.IndexFunc(known, func(s *secret) bool { return s.text == parsed.text }); moved >= 0 {
			parsed.lastMatch.Store(known[moved].lastMatch.Load())
		}
		secrets = append(secrets, parsed)
	}
	if len(secrets) == 0 {
		return nil, fmt.Errorf("%s has only comments: put the provider's secret in it", path)
	}
	return secrets, nil
}

// SecretUse says how much one of a source's secrets is still needed.
type SecretUse struct {
	// Name is the secret's place: secrets[0], or a file's path and the index in it.
	Name    string
	Matches int64
	// LastMatch is in Unix seconds, and zero if the secret has not matched in this process.
	LastMatch int64
}

// Secrets reports on the secrets in use. The error is about files that could not be read again,
// whose last good secrets are still in use.
func (s *Source) Secrets() ([]SecretUse, error) {
	var uses []SecretUse
	for _, one := range s.keys.current() {
		if !slices.ContainsFunc(uses, func(u SecretUse) bool { return u.Name == one.name }) {
			uses = append(uses, SecretUse{one.name, one.matches.Load(), one.lastMatch.Load()})
		}
	}
	s.keys.mu.Lock()
	defer s.keys.mu.Unlock()
	return uses, s.keys.err
}

// Reloads counts the times that the secrets in the source's files have changed.
func (s *Source) Reloads() int64 { return s.keys.reloads.Load() }
