package setting

import (
	"net"
	"strconv"
	"strings"
)

// CheckListen returns an [Invalid] error for key unless address is one that a server can listen on.
func CheckListen(key, address string) error {
	host, port, err := net.SplitHostPort(address)
	if err == nil {
		_, err = strconv.ParseUint(port, 10, 16)
	}
	if err != nil || strings.ContainsAny(host, "/ ") {
		return Invalid(key, `write a host and port, such as 127.0.0.1:8080, or ":8080" for every interface`)
	}
	return nil
}

// Reachable is where this machine reaches a listener whose address has passed [CheckListen].
func Reachable(listen string) string {
	host, port, _ := net.SplitHostPort(listen)
	if host == "" || net.ParseIP(host).IsUnspecified() {
		host = "127.0.0.1"
	}
	return net.JoinHostPort(host, port)
}
