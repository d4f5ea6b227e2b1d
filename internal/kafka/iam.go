package kafka

import (
	"context"
	"fmt"
	"regexp"
	"sync"

	"github.com/aws/aws-msk-iam-sasl-signer-go/signer"
	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/oauth"

	"github.com/hookline/hookline/internal/setting"
)

var awsRegion = regexp.MustCompile(`^[a-z]+(-[a-z]+)+-\d+$`)

func (s *SASL) validateIAM() error {
	if !awsRegion.MatchString(s.Region) {
		return setting.Invalid("region", "%s needs the cluster's region, such as eu-west-1", saslIAM)
	}
	if (s.Username == "") != (s.Password == "") {
		return setting.Invalid("", "give both an access key's ID as username and its secret as password, or neither to use the role that AWS gives this process")
	}
	return nil
}

// iamLogin signs a token for each connection. Amazon MSK takes it through OAUTHBEARER.
func (s *SASL) iamLogin() sasl.Mechanism {
	// All connections share one provider, which keeps a role's keys until they expire.
	load := sync.OnceValues(s.awsKeys)
	return oauth.Oauth(func(ctx context.Context) (oauth.Auth, error) {
		keys, err := load()
		if err != nil {
			return oauth.Auth{}, fmt.Errorf("%w: read the AWS settings: %w", ErrRefused, err)
		}
		token, _, err := signer.GenerateAuthTokenFromCredentialsProvider(ctx, s.Region, keys)
		if err != nil {
			return oauth.Auth{}, fmt.Errorf("kafka.sasl: give this process an AWS role or keys: %w", err)
		}
		return oauth.Auth{Token: token}, nil
	})
}

func (s *SASL) awsKeys() (aws.CredentialsProvider, error) {
	if s.Username != "" {
		return credentials.NewStaticCredentialsProvider(s.Username, s.Password.Reveal(), ""), nil
	}
	loaded, err := config.LoadDefaultConfig(context.Background(), config.WithRegion(s.Region))
	return loaded.Credentials, err
}
