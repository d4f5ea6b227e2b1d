package kafka_test

import (
	"encoding/base64"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/hookline/hookline/internal/harness"
	"github.com/hookline/hookline/internal/kafka"
)

func TestAnIAMLoginSendsASignedRequestToConnect(t *testing.T) {
	// With keys in the config, the AWS credential chain is never loaded.
	login := kafka.SASL{Mechanism: "aws_msk_iam", Region: "eu-west-1", Username: "AKIDEXAMPLE", Password: "example-secret"}
	harness.Must(t, login.Validate())
	mechanism := login.Login()
	_, first, err := mechanism.Authenticate(t.Context(), "broker:9098")
	harness.Must(t, err)
	token := regexp.MustCompile("auth=Bearer ([^\x01]+)").FindSubmatch(first)
	if mechanism.Name() != "OAUTHBEARER" || token == nil {
		t.Fatalf("%s sent %q", mechanism.Name(), first)
	}
	decoded, err := base64.RawURLEncoding.DecodeString(string(token[1]))
	harness.Must(t, err)
	request, err := url.Parse(string(decoded))
	harness.Must(t, err)
	query := request.Query()
	if request.Host != "kafka.eu-west-1.amazonaws.com" || query.Get("Action") != "kafka-cluster:Connect" || len(query.Get("X-Amz-Signature")) != 64 ||
		!regexp.MustCompile(`^AKIDEXAMPLE/\d{8}/eu-west-1/kafka-cluster/aws4_request$`).MatchString(query.Get("X-Amz-Credential")) ||
		strings.Contains(string(decoded), "example-secret") {
		t.Errorf("the token is %s", decoded)
	}
}

func TestAnUnsafeOrIncompleteLoginIsRefused(t *testing.T) {
	for want, login := range map[string]kafka.SASL{
		"cross the network unencrypted": {Mechanism: "OAUTHBEARER", Username: "a", Password: "b", TokenURL: "http://id.example.com/token"},
		"needs the cluster's region":    {Mechanism: "AWS_MSK_IAM"},
		"give both":                     {Mechanism: "AWS_MSK_IAM", Region: "us-gov-west-1", Username: "AKIDEXAMPLE"},
		"is for AWS_MSK_IAM only":       {Mechanism: "PLAIN", Username: "a", Password: "b", Region: "eu-west-1"},
	} {
		if err := login.Validate(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, and not %q", err, want)
		}
	}
}
