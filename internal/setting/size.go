package setting

import (
	"errors"
	"fmt"
	"math"
	"strings"

	"github.com/dustin/go-humanize"
)

// Size is a number of bytes, written as 25MB (powers of 1000), 4GiB (of 1024) or a plain number.
type Size int64

// UnmarshalText reads a size.
func (s *Size) UnmarshalText(text []byte) error {
	size, err := humanize.ParseBytes(strings.TrimSpace(string(text)))
	// The library drops commas, and would read 1,5MB as 15MB.
	if err != nil || size > math.MaxInt64 || strings.Contains(string(text), ",") {
		return errors.New("expected a size, such as 512KiB, 25MB or 1.5GiB")
	}
	*s = Size(size)
	return nil
}

// String is exact, so that a size in a message can be copied into the file.
func (s Size) String() string {
	for _, unit := range []struct {
		name string
		size Size
	}{{"GiB", 1 << 30}, {"GB", 1e9}, {"MiB", 1 << 20}, {"MB", 1e6}, {"KiB", 1 << 10}, {"kB", 1e3}} {
		if s != 0 && s%unit.size == 0 {
			return fmt.Sprintf("%d%s", s/unit.size, unit.name)
		}
	}
	return fmt.Sprintf("%dB", int64(s))
}
