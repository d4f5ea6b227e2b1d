//go:build static

package embedded

import "errors"

// errNoLoader is the price of a binary that needs no C library.
var errNoLoader = errors.New("this static build of hookline cannot run the embedded ClickHouse: use a build from a release's archive, " + otherWay)

func serveClickHouse([]string) error { return errNoLoader }
