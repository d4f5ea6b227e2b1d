package embedded_test

import (
	"testing"

	"github.com/hookline/hookline/internal/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }
