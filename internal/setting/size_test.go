package setting_test

import (
	"testing"

	"github.com/hookline/hookline/internal/setting"
)

func TestSizeReadsWhatItPrints(t *testing.T) {
	for text, want := range map[string]setting.Size{"0B": 0, "25MB": 25e6, "4GiB": 4 << 30, "1536KiB": 3 << 19, "1001B": 1001} {
		var got setting.Size
		if err := got.UnmarshalText([]byte(text)); err != nil || got != want || got.String() != text {
			t.Errorf("%s: got %d, printed as %s, %v", text, int64(got), got, err)
		}
	}
}
