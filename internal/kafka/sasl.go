package kafka

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/oauth"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"github.com/hookline/hookline/internal/setting"
)

// The SASL mechanisms, as Kafka names them.
const (
	saslPlain    = "PLAIN"
	saslScram256 = "SCRAM-SHA-256"
	saslScram512 = "SCRAM-SHA-512"
	saslOAuth    = "OAUTHBEARER"
	saslIAM      = "AWS_MSK_IAM"
)

// SASL is how to log in to the brokers.
type SASL struct {
	Mechanism string `yaml:"mechanism"`
	// With TokenURL, these are the OAuth client's ID and secret. With IAM, they are an access key's, if any.
	Username string         `yaml:"username"`
	Password setting.Secret `yaml:"password"`
	// TokenURL gives tokens by the client credentials grant.
	TokenURL string   `yaml:"token_url"`
	Scopes   []string `yaml:"scopes"`
	// TokenFile holds a token that something else renews. It is read for each connection.
	TokenFile  string            `yaml:"token_file"`
	Extensions map[string]string `yaml:"extensions"`
	// Region is that of an Amazon MSK cluster.
	Region string `yaml:"region"`
}

// Validate implements the setting package's hook.
func (s *SASL) Validate() error {
	s.Mechanism = strings.ToUpper(s.Mechanism)
	// A secret that was made from a file ends in a line break.
	s.Password = setting.Secret(strings.TrimRight(s.Password.Reveal(), "\r\n"))
	if s.Region != "" && s.Mechanism != saslIAM {
		return setting.Invalid("region", "is for %s only", saslIAM)
	}
	switch s.Mechanism {
	case saslPlain, saslScram256, saslScram512, saslIAM:
		if s.TokenURL != "" || s.TokenFile != "" || len(s.Scopes)+len(s.Extensions) > 0 {
			return setting.Invalid("mechanism", "token_url, token_file, scopes and extensions are for %s only", saslOAuth)
		}
		if s.Mechanism == saslIAM {
			return s.validateIAM()
		}
	case saslOAuth:
		if (s.TokenURL == "") == (s.TokenFile == "") {
			return setting.Invalid("mechanism", "%s needs one of token_url and token_file", saslOAuth)
		}
		if s.TokenFile != "" {
			return nil
		}
		endpoint, err := setting.ParseTokenURL("token_url", s.TokenURL)
		if err != nil {
			return err
		}
		s.TokenURL = endpoint.String()
	default:
		return setting.Invalid("mechanism", "choose from %s, %s, %s, %s and %s", saslPlain, saslScram256, saslScram512, saslOAuth, saslIAM)
	}
	if s.Username == "" || s.Password == "" {
		return setting.Invalid("", "%s needs a username and a password", s.Mechanism)
	}
	return nil
}

// Login returns the mechanism, which any number of clients may share.
func (s *SASL) Login() sasl.Mechanism {
	switch s.Mechanism {
	case saslPlain:
		return plain.Auth{User: s.Username, Pass: s.Password.Reveal()}.AsMechanism()
	case saslScram256:
		return scram.Auth{User: s.Username, Pass: s.Password.Reveal()}.AsSha256Mechanism()
	case saslScram512:
		return scram.Auth{User: s.Username, Pass: s.Password.Reveal()}.AsSha512Mechanism()
	case saslIAM:
		return s.iamLogin()
	}
	token := s.tokens()
	return oauth.Oauth(func(context.Context) (oauth.Auth, error) {
		value, err := token()
		return oauth.Auth{Token: value, Extensions: s.Extensions}, err
	})
}

func (s *SASL) tokens() func() (string, error) {
	if s.TokenFile != "" {
		return func() (string, error) {
			token, err := os.ReadFile(s.TokenFile)
			if err != nil {
				return "", fmt.Errorf("%w: kafka.sasl.token_file: %w", ErrRefused, err)
			}
			return strings.TrimSpace(string(token)), nil
		}
	}
	grant := clientcredentials.Config{ClientID: s.Username, ClientSecret: s.Password.Reveal(), TokenURL: s.TokenURL, Scopes: s.Scopes}
	// A redirect could lead the secret to a plain HTTP address.
	client := &http.Client{Timeout: 5 * time.Second, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	source := grant.TokenSource(context.WithValue(context.Background(), oauth2.HTTPClient, client))
	return func() (string, error) {
		token, err := source.Token()
		if answer, answered := errors.AsType[*oauth2.RetrieveError](err); answered {
			// The library's error quotes the response body, which may repeat the credentials in the request.
			err = fmt.Errorf("kafka.sasl.token_url answered %s %s", answer.Response.Status, answer.ErrorCode)
			if status := answer.Response.StatusCode; status < 500 && status != http.StatusTooManyRequests {
				err = fmt.Errorf("%w: %w", ErrRefused, err)
			}
		}
		if err != nil {
			return "", err
		}
		return token.AccessToken, nil
	}
}
