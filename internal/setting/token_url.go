package setting

import (
	"net"
	"net/url"
	"strings"
)

// ParseTokenURL reads the address of an OAuth token endpoint, or returns an [Invalid] error for key. The
// client's secret is sent there as it is, so plain HTTP is allowed only to this machine.
func ParseTokenURL(key, address string) (*url.URL, error) {
	endpoint, err := url.Parse(strings.TrimSpace(address))
	if err != nil || endpoint.Scheme != "http" && endpoint.Scheme != "https" || endpoint.Hostname() == "" || endpoint.User != nil {
		return nil, Invalid(key, "write an address such as https://id.example.com/token, with no user or password")
	}
	host := endpoint.Hostname()
	if endpoint.Scheme == "http" && host != "localhost" && !net.ParseIP(host).IsLoopback() {
		return nil, Invalid(key, "the client's secret would cross the network unencrypted: write https://")
	}
	return endpoint, nil
}
