package api

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/hookline/hookline/internal/retry"
	"github.com/hookline/hookline/internal/terminal"
)

const (
	// maxAnswer holds GitHub's largest payload, or 250 Shopify orders of 250 KiB.
	maxAnswer      = 64 << 20
	requestTimeout = time.Minute
	// A listing rides out five failures in a row. After that its run fails, and the next begins again.
	maxTries = 6
	// maxWait is the period of GitHub's limit.
	maxWait = time.Hour
)

// Error is a request that gave no usable answer.
type Error struct {
	// Status is 0 if there was no answer.
	Status int
	// Code is Stripe's word for the error.
	Code string
	// Throttled is set for a rate limit, and After is the wait that the provider asked for.
	Throttled bool
	After     time.Duration
	// page is set if the answer had a body that is not JSON, as a proxy or an unknown route gives.
	page bool
	text string
	// key is the one that the request carried.
	key string
}

func (e *Error) Error() string { return e.text }

// Temporary reports whether waiting may cure it.
func (e *Error) Temporary() bool {
	return e.Throttled || e.Status == 0 || e.Status == http.StatusRequestTimeout || e.Status >= 500
}

// Denied reports whether the API refused the key or its account, which only an operator can fix.
func (e *Error) Denied() bool {
	return hasStatus(e, http.StatusUnauthorized, http.StatusPaymentRequired, http.StatusForbidden, http.StatusLocked)
}

// isGone reports whether the API itself said that there is no such thing.
func isGone(err error) bool {
	failed, is := errors.AsType[*Error](err)
	return is && (failed.Status == http.StatusGone || failed.Status == http.StatusNotFound && !failed.page)
}

func hasStatus(err error, statuses ...int) bool {
	failed, is := errors.AsType[*Error](err)
	return is && !failed.Throttled && slices.Contains(statuses, failed.Status)
}

var errElsewhere = errors.New("the API key is sent to api.url only")

func (c *Client) own(address *url.URL) bool {
	return address.Scheme == c.base.Scheme && strings.EqualFold(address.Host, c.base.Host) && address.User == nil
}

// at is the address of a path, with its query, under the API's.
func (c *Client) at(path string) string { return c.base.String() + "/" + strings.TrimPrefix(path, "/") }

func withParam(address *url.URL, name, value string) *url.URL {
	changed, query := *address, address.Query()
	query.Set(name, value)
	changed.RawQuery = query.Encode()
	return &changed
}

// exchange is what an error may need of a request: what to name, and the key to hide.
type exchange struct {
	method string
	url    *url.URL
	key    string
}

type answer struct {
	gjson.Result
	exchange
	header http.Header
}

func (c *Client) get(ctx context.Context, address string, header http.Header) (answer, error) {
	return c.send(ctx, address, header, nil)
}

// send makes a GET, or with a body a POST. A token that is refused before its time is replaced once.
func (c *Client) send(ctx context.Context, address string, header http.Header, body []byte) (answer, error) {
	got, err := c.sendOnce(ctx, address, header, body)
	if failed, _ := errors.AsType[*Error](err); c.hasGrant() && hasStatus(err, http.StatusUnauthorized) && failed.key != "" {
		c.account.grant.drop(failed.key)
		return c.sendOnce(ctx, address, header, body)
	}
	return got, err
}

// sendOnce makes one request, and is the only place that sends the key.
func (c *Client) sendOnce(ctx context.Context, address string, header http.Header, content []byte) (answer, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	asked := exchange{method: http.MethodGet}
	if content != nil {
		asked.method = http.MethodPost
	}
	request, err := http.NewRequestWithContext(ctx, asked.method, address, bytes.NewReader(content))
	if err != nil {
		return answer{}, errors.New("an address to fetch is not a valid URL")
	}
	asked.url = request.URL
	if !c.own(asked.url) {
		return answer{}, fmt.Errorf("refused to call %q: %w", asked.url.Scheme+"://"+asked.url.Host, errElsewhere)
	}
	request.Header = http.Header{"Accept": {"application/json"}, "User-Agent": {"hookline"}}
	maps.Copy(request.Header, header)
	for name, value := range c.api.Headers {
		request.Header.Set(name, value.Reveal())
	}
	asked.key, err = c.authorize(request)
	if failed, is := errors.AsType[*Error](err); is {
		return answer{}, failed
	} else if err != nil { // a key's file is missing or broken, which is no fault of an event
		return answer{}, c.failed(asked, Error{Status: http.StatusUnauthorized}, err.Error())
	}
	if err := c.account.limiter.Wait(ctx); err != nil {
		return answer{}, c.failed(asked, Error{Throttled: true}, "no turn came in time under api.rate")
	}
	response, err := c.http.Do(request)
	if failed, is := errors.AsType[*url.Error](err); is { // whose own text quotes the query
		return answer{}, c.failed(asked, Error{}, failed.Err.Error())
	} else if err != nil {
		return answer{}, err
	}
	defer response.Body.Close()
	var body strings.Builder
	_, err = io.Copy(&body, io.LimitReader(response.Body, maxAnswer+1))
	switch {
	case response.StatusCode != http.StatusOK:
		return answer{}, c.refusal(asked, response, body.String())
	case err != nil:
		return answer{}, c.failed(asked, Error{}, "the answer broke off: "+err.Error())
	case body.Len() > maxAnswer:
		return answer{}, c.failed(asked, Error{Status: http.StatusOK}, "the answer is over 64 MiB: ask for smaller pages")
	case !gjson.Valid(body.String()): // such as a proxy's page
		return answer{}, c.failed(asked, Error{}, "the answer is not JSON: check api.url")
	}
	return answer{Result: gjson.Parse(body.String()), header: response.Header, exchange: asked}, nil
}

func (c *Client) failed(asked exchange, e Error, why string) *Error {
	e.key = asked.key
	e.text = asked.method + " " + asked.url.EscapedPath() + ": " + terminal.Line(terminal.Clip(c.hideCredentials(why, asked.key), 400))
	return &e
}

func (c *Client) refusal(asked exchange, response *http.Response, body string) *Error {
	e := Error{Status: response.StatusCode, Code: gjson.Get(body, "error.code").Str, page: strings.TrimSpace(body) != "" && !gjson.Valid(body)}
	why := fmt.Sprintf("the API answered %d", e.Status)
	for _, path := range [...]string{"error.message", "message", "errors", "error"} {
		if message := gjson.Get(body, path).Str; message != "" {
			why += " (" + message + ")"
			break
		}
	}
	if seconds, err := strconv.ParseFloat(response.Header.Get("Retry-After"), 64); err == nil && seconds > 0 {
		e.After = time.Duration(min(seconds, maxWait.Seconds()) * float64(time.Second))
	} else if until, err := http.ParseTime(response.Header.Get("Retry-After")); err == nil {
		e.After = min(time.Until(until), maxWait)
	} else if reset, err := strconv.ParseInt(response.Header.Get("X-Ratelimit-Reset"), 10, 64); err == nil && response.Header.Get("X-Ratelimit-Remaining") == "0" {
		e.After = min(max(time.Until(time.Unix(reset, 0)), time.Second), maxWait)
	}
	// GitHub tells of a limit with 403 too, and asks for a minute where it names no time.
	e.Throttled = e.Status == http.StatusTooManyRequests || e.Status == http.StatusForbidden && (e.After > 0 || strings.Contains(why, "rate limit"))
	switch {
	case e.Throttled && e.After == 0 && c.cfg.Provider == "github":
		e.After = time.Minute
	case e.Throttled:
	case e.Status == http.StatusForbidden && c.api.Protocol == protocolREST:
		why += ": check the app's scopes. An app that may not use the REST API needs api.protocol: graphql"
	case e.Status == http.StatusNotFound && asked.method == http.MethodPost: // it is the address of every query, and of no object
		e.page = true
		why += ": check api.url and api.version"
	case e.Status == http.StatusUnauthorized || e.Status == http.StatusForbidden:
		why += ": check api.key and what it may read"
	case e.Status == http.StatusNotFound && e.page:
		why += " with a page that is not JSON: check the address"
	case e.Status/100 == 3:
		why += ": a redirect is followed only within api.url"
	}
	return c.failed(asked, e, why)
}

func (c *Client) getPatiently(ctx context.Context, q *Query, address string, header http.Header) (answer, error) {
	return c.patiently(ctx, q, func() (answer, error) { return c.get(ctx, address, header) })
}

// patiently waits out rate limits and short outages.
func (c *Client) patiently(ctx context.Context, q *Query, ask func() (answer, error)) (answer, error) {
	for try := 1; ; try++ {
		page, err := ask()
		failed, is := errors.AsType[*Error](err)
		if ctx.Err() != nil {
			return answer{}, ctx.Err()
		} else if !is || !failed.Temporary() || try == maxTries {
			return page, err
		}
		wait := max(failed.After, retry.Backoff(try, c.firstWait, time.Minute))
		q.Waiting(wait, err)
		retry.Sleep(ctx, wait)
	}
}

// pager gives the address of the page after one, or "" after the last.
type pager func(page answer, items []gjson.Result) (string, error)

// errEnough ends [Client.pages] early, with success.
var errEnough = errors.New("enough pages")

// pages visits each page of a list, whose items are at a path. A page that lacks the array, or that
// leads back to an earlier one, is an error: neither shows that the list has ended.
func (c *Client) pages(ctx context.Context, q *Query, address string, header http.Header, path string, next pager, visit func([]gjson.Result) error) error {
	for seen := map[string]bool{}; address != ""; {
		seen[address] = true
		q.pages++
		page, err := c.getPatiently(ctx, q, address, header)
		if err != nil {
			return err
		}
		array := within(page.Result, path)
		if !array.IsArray() {
			return fmt.Errorf("GET %s: the answer has no list of items at %q", page.url.EscapedPath(), path)
		}
		items := array.Array()
		if err := visit(items); errors.Is(err, errEnough) {
			return nil
		} else if err != nil {
			return err
		}
		address, err = next(page, items)
		if err == nil && seen[address] {
			err = errors.New("the next page is one that was read already")
		}
		if err != nil {
			return fmt.Errorf("GET %s: %w", page.url.EscapedPath(), err)
		}
	}
	return nil
}

func within(value gjson.Result, path string) gjson.Result {
	if path == "" {
		return value
	}
	return value.Get(path)
}

var nextLink = regexp.MustCompile(`<([^>]*)>[^,<]*;\s*rel="?next\b`)

func byLink(page answer, _ []gjson.Result) (string, error) {
	if match := nextLink.FindStringSubmatch(strings.Join(page.header.Values("Link"), ",")); match != nil {
		return page.resolve(match[1])
	}
	return "", nil
}

func (a answer) resolve(reference string) (string, error) {
	if reference == "" {
		return "", nil
	}
	address, err := a.url.Parse(reference)
	if err != nil {
		return "", errors.New("the next page's address is not a URL")
	}
	return address.String(), nil
}
