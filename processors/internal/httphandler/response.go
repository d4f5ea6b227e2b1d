package httphandler

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hookline/hookline/processors"
)

const (
	// wholeBytes is the longest answer that is passed on whole, so that its end is kept too. It is below what redaction reads.
	wholeBytes = 12 << 10
	// keptBytes of a longer one go into its attempt: the top of a stack trace.
	keptBytes = 2 << 10
	// Reading an answer to its end lets the connection be reused. Past these limits a new one is cheaper.
	drainBytes = 256 << 10
	drainTime  = time.Second
	// longestRetryAfter covers a daily quota. More is a mistake, such as a Unix time sent as seconds.
	longestRetryAfter = 24 * time.Hour
)

// outcome is decided by the status and headers alone: a body that breaks off changes nothing.
func (h *Handler) outcome(request *http.Request, response *http.Response) error {
	status := response.StatusCode
	if h.statuses.succeeds(status) {
		readBody(response, 0)
		return nil
	}
	// More is read than is kept, so that a credential across the end is still recognised.
	body := readBody(response, wholeBytes+1)
	answer := withToken(h.credentials, request).Hide(body)
	if len(body) > wholeBytes {
		answer = answer[:min(len(answer), keptBytes)]
	}
	answer = strings.ToValidUTF8(answer, "\uFFFD")
	failure := &processors.Failure{
		Class: processors.ClassHandler, Status: status, After: retryAfter(response.Header), Response: answer,
		Err: errors.New(strings.TrimSpace(fmt.Sprintf("HTTP %d %s", status, http.StatusText(status)))),
	}
	switch {
	case strings.EqualFold(response.Header.Get("Hookline-Retry"), "never"), slices.Contains(h.statuses.Permanent, status):
		failure.Class, failure.After = processors.ClassPermanent, 0
	case status == http.StatusTooManyRequests, status == http.StatusServiceUnavailable:
		failure.Class = processors.ClassThrottled
	case status == http.StatusBadGateway, status == http.StatusGatewayTimeout:
		failure.Class = processors.ClassTimeout
	case status/100 == 3:
		failure.Err = fmt.Errorf("%w: redirects are not followed, so set http.url to the final address", failure.Err)
	}
	return failure
}

// readBody returns up to keep bytes of the body, and drains the rest.
func readBody(response *http.Response, keep int64) string {
	if response.ContentLength == 0 {
		return ""
	}
	defer time.AfterFunc(drainTime, func() { response.Body.Close() }).Stop()
	var start []byte
	if keep > 0 {
		start, _ = io.ReadAll(io.LimitReader(response.Body, keep))
	}
	_, _ = io.CopyN(io.Discard, response.Body, drainBytes)
	return string(start)
}

// retryAfter reads seconds or a date. A date counts from the answer's own, so clocks need not agree.
func retryAfter(header http.Header) time.Duration {
	value := header.Get("Retry-After")
	if seconds, err := strconv.ParseFloat(value, 64); err == nil && seconds > 0 {
		return time.Duration(min(seconds, longestRetryAfter.Seconds()) * float64(time.Second))
	}
	until, err := http.ParseTime(value)
	if err != nil {
		return 0
	}
	now, err := http.ParseTime(header.Get("Date"))
	if err != nil {
		now = time.Now()
	}
	return min(max(until.Sub(now), 0), longestRetryAfter)
}
