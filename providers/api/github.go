package api

import (
	"context"
	"crypto"
	"crypto/rsa"
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/hookline/hookline/internal/setting"
	"github.com/hookline/hookline/providers"
	"github.com/hookline/hookline/schemas"
)

var (
	githubRepository = regexp.MustCompile(`^[\w-]+/[\w.-]+$`)
	githubName       = regexp.MustCompile(`^[\w-]*$`)
)

func (c *Client) checkGitHub() error {
	r := c.Reconcile
	given := slices.DeleteFunc([]string{r.Repository, r.Organization, c.api.AppID}, func(name string) bool { return name == "" })
	switch {
	case len(given) != 1:
		return setting.Invalid("reconcile", "say whose webhook this is, with exactly one of reconcile.repository, reconcile.organization and api.app_id")
	case r.Repository != "" && !githubRepository.MatchString(r.Repository):
		return setting.Invalid("reconcile.repository", "write it as OWNER/NAME")
	case !githubName.MatchString(r.Organization):
		return setting.Invalid("reconcile.organization", "write the organisation's name alone")
	case !githubName.MatchString(r.HookID) || r.HookID != "" && c.api.AppID != "":
		return setting.Invalid("reconcile.hook_id", "is the number that ends the address of a repository's or organisation's webhook settings")
	}
	return nil
}

func parseGitHubAppKey(key string) (*rsa.PrivateKey, error) {
	var private *rsa.PrivateKey
	// In an environment variable the line breaks are often written as \n.
	if block, _ := pem.Decode([]byte(strings.ReplaceAll(key, `\n`, "\n"))); block != nil {
		if parsed, err := x509.ParsePKCS8PrivateKey(block.Bytes); err == nil {
			private, _ = parsed.(*rsa.PrivateKey)
		} else {
			private, _ = x509.ParsePKCS1PrivateKey(block.Bytes) // nil is reported below
		}
	}
	if private == nil {
		return nil, setting.Invalid("api.key", "with app_id, this must be the whole text of the GitHub App's private key, from -----BEGIN on")
	}
	return private, nil
}

// setGitHubAppToken authorises each request with a new JSON Web Token.
func setGitHubAppToken(r *http.Request, appID, key string) error {
	private, err := parseGitHubAppKey(key)
	if err != nil {
		return err
	}
	encode := base64.RawURLEncoding.EncodeToString
	// GitHub allows ten minutes, and advises starting one early against clock drift.
	now := time.Now().Unix()
	signed := encode([]byte(`{"alg":"RS256","typ":"JWT"}`)) + "." +
		encode(fmt.Appendf(nil, `{"iat":%d,"exp":%d,"iss":%s}`, now-60, now+300, gjson.AppendJSONString(nil, appID)))
	digest := sha256.Sum256([]byte(signed))
	signature, err := rsa.SignPKCS1v15(nil, private, crypto.SHA256, digest[:])
	r.Header.Set("Authorization", "Bearer "+signed+"."+encode(signature))
	return err
}

func (c *Client) planGitHub(ctx context.Context, q *Query) (plan Plan, err error) {
	hooks, err := c.githubHooks(ctx, q)
	for _, hook := range hooks {
		plan.Listings = append(plan.Listings, func(ctx context.Context, yield Yield) error { return c.githubDeliveries(ctx, q, hook, yield) })
	}
	return plan, err
}

// githubHooks returns the API paths of the source's webhooks.
func (c *Client) githubHooks(ctx context.Context, q *Query) (paths []string, err error) {
	r := c.Reconcile
	owner := "/repos/" + r.Repository + "/hooks"
	switch {
	case c.api.AppID != "":
		return []string{"/app/hook"}, nil
	case r.Organization != "":
		owner = "/orgs/" + r.Organization + "/hooks"
	}
	if r.HookID != "" {
		return []string{owner + "/" + r.HookID}, nil
	}
	hooks, err := c.all(ctx, q, owner+"?per_page=100", "", byLink)
	if hasStatus(err, http.StatusNotFound) {
		return nil, fmt.Errorf("%w: check the name, and that api.key may read its webhooks", err)
	} else if err != nil {
		return nil, err
	}
	for _, hook := range c.ours(q, hooks, "config.url") {
		paths = append(paths, owner+"/"+url.PathEscape(hook.Get("id").String()))
	}
	if len(paths) == 0 {
		return nil, fmt.Errorf("%s%s has no webhook at %s: set reconcile.hook_id", r.Repository, r.Organization, c.publicURL(q))
	}
	return paths, nil
}

// githubDeliveries lists every attempt, whatever its status: one that failed with no answer may
// match neither of GitHub's filters, and one that got 200 from something else was missed too.
func (c *Client) githubDeliveries(ctx context.Context, q *Query, hook string, yield Yield) error {
	var found []Found
	places := map[string]int{}
	err := c.pages(ctx, q, c.at(hook+"/deliveries?per_page=100"), nil, "", byLink, func(rows []gjson.Result) error {
		var at time.Time
		for _, row := range rows {
			var known bool
			guid, id := strings.Clone(row.Get("guid").Str), strings.Clone(row.Get("id").String())
			at, known = providers.ParseTime(row.Get("delivered_at").Str)
			if !known || guid == "" || id == "" {
				return fmt.Errorf("GET %s/deliveries: a delivery has no id, guid or delivered_at", hook)
			}
			eventType := strings.TrimSuffix(row.Get("event").Str+"."+row.Get("action").Str, ".")
			if place, seen := places[guid]; seen {
				found[place].OccurredAt = at // an earlier attempt
			} else if !at.Before(q.From) && at.Before(q.To) && q.wants(eventType) {
				places[guid] = len(found)
				found = append(found, Found{
					Event: schemas.Event{ID: guid, Type: eventType, OccurredAt: at},
					Load: func(ctx context.Context) (schemas.Event, error) {
						return c.githubDelivery(ctx, q, hook+"/deliveries/"+url.PathEscape(id))
					},
				})
			}
		}
		if len(rows) > 0 && at.Before(q.From) { // the list is newest first, and has no filter by time
			return errEnough
		}
		return nil
	})
	if err != nil {
		return err
	}
	slices.Reverse(found)
	slices.SortStableFunc(found, func(a, b Found) int { return a.OccurredAt.Compare(b.OccurredAt) })
	return yield(found, 1)
}

func (c *Client) githubDelivery(ctx context.Context, q *Query, path string) (schemas.Event, error) {
	delivery, err := c.getPatiently(ctx, q, c.at(path), nil)
	payload := delivery.Get("request.payload")
	switch {
	case isGone(err), payload.Exists() && payload.Type == gjson.Null:
		return schemas.Event{}, ErrGone
	case err != nil:
		return schemas.Event{}, err
	case !payload.IsObject():
		return schemas.Event{}, errors.New("GET " + path + ": the answer has no request.payload")
	}
	header := http.Header{"Content-Type": {"application/json"}}
	for name, value := range delivery.Get("request.headers").Map() {
		header.Set(name, value.Str)
	}
	header.Set("X-Github-Delivery", delivery.Get("guid").Str)
	header.Set("X-Github-Event", delivery.Get("event").Str)
	dropSignatures(header)
	body := payload.Raw
	if isForm(header) {
		body = url.Values{"payload": {body}}.Encode()
	}
	return c.describer.Describe(header, []byte(body)), nil
}

func isForm(header http.Header) bool {
	return strings.HasPrefix(header.Get("Content-Type"), "application/x-www-form-urlencoded")
}

// dropSignatures removes what signed other bytes.
func dropSignatures(header http.Header) {
	for name := range header {
		if strings.Contains(name, "Signature") || strings.Contains(name, "Hmac") {
			delete(header, name)
		}
	}
}
