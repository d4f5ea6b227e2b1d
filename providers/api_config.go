package providers

import (
	"time"

	"github.com/hookline/hookline/internal/setting"
)

// APIConfig is how to call a source's provider. Package api checks and uses it.
type APIConfig struct {
	// URL is the only address that Key is sent to.
	URL string `yaml:"url"`
	// Key is a token, or with AppID a GitHub App's private key.
	Key   setting.Secret `yaml:"key"`
	AppID string         `yaml:"app_id"`
	// KeyFile holds the key, in place of Key. It is read for each request.
	KeyFile string `yaml:"key_file"`
	// ClientID and its secret are a Shopify app's, and get the tokens that stand in for Key.
	ClientID         string         `yaml:"client_id"`
	ClientSecret     setting.Secret `yaml:"client_secret"`
	ClientSecretFile string         `yaml:"client_secret_file"`
	// Protocol is Shopify's: graphql or rest.
	Protocol string `yaml:"protocol"`
	// Auth says where Key goes: bearer, basic, header:NAME or query:NAME.
	Auth    string                    `yaml:"auth"`
	Headers map[string]setting.Secret `yaml:"headers"`
	// Version is Shopify's API version, or Stripe's for thin events.
	Version string `yaml:"version"`
	// Tenant is the one account or shop that Key is for.
	Tenant string `yaml:"tenant"`
	// Rate is the most requests a second from one role of one process.
	Rate   float64       `yaml:"rate"`
	Object *ObjectConfig `yaml:"object"`
}

// ObjectConfig is how to fetch an event's object.
type ObjectConfig struct {
	// URL may hold {id}, {kind}, {tenant} and {json:PATH}.
	URL string `yaml:"url"`
	// Item is where the object is in the answer, and Into where it is in an event. Empty is the whole.
	Item string `yaml:"item"`
	Into string `yaml:"into"`
}

// ReconcileConfig is when to look for missed events, and where.
type ReconcileConfig struct {
	// Every is zero to follow the provider's allowance.
	Every time.Duration `yaml:"every"`
	// A window ends Lag before now, and begins Overlap before the last one ended.
	Lag     time.Duration `yaml:"lag"`
	Overlap time.Duration `yaml:"overlap"`
	// Keeps is how far back the provider lists.
	Keeps time.Duration `yaml:"keeps"`

	// Types and Accounts are Stripe's. Its endpoint says what they are, unless Types is given.
	Types    []string `yaml:"types"`
	Accounts []string `yaml:"accounts"`

	// Repository, Organization and HookID are GitHub's.
	Repository   string `yaml:"repository"`
	Organization string `yaml:"organization"`
	HookID       string `yaml:"hook_id"`

	// Objects and Subscriptions are Shopify's.
	Objects       []string `yaml:"objects"`
	Subscriptions []string `yaml:"subscriptions"`

	Lists []ListConfig `yaml:"lists"`
}

// Defaults implements the setting package's hook.
func (c *ReconcileConfig) Defaults() {
	c.Lag = time.Minute          // Stripe gives no bound; other pollers wait 5 to 60 s
	c.Overlap = 15 * time.Minute // GitHub's rows can take minutes to appear
}

// ListConfig describes an API that lists the objects changed since a time.
type ListConfig struct {
	// URL holds {since}, {since_unix} or {since_ms}, and may hold the same for until.
	URL string `yaml:"url"`
	// Items is where the array is in the answer. Empty is the whole.
	Items string `yaml:"items"`
	// Paging is link, url, cursor, page, offset or none.
	Paging string `yaml:"paging"`
	// Next is where the answer has the next URL or cursor, and More whether there is a next page.
	Next string `yaml:"next"`
	More string `yaml:"more"`
	// Param is the query parameter for a cursor, page or offset.
	Param string `yaml:"param"`

	// Type is the snapshots' event type, and Into where a webhook has the object.
	Type string `yaml:"type"`
	Into string `yaml:"into"`
	// Kind, Object and Version stand in for what the source's rules cannot find in a snapshot.
	Kind    string `yaml:"kind"`
	Object  string `yaml:"object"`
	Version string `yaml:"version"`
}
