//go:build full

package e2e

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/hookline/hookline/internal/harness"
)

func TestTheComposeFileIsValid(t *testing.T) {
	t.Parallel()
	dir, err := filepath.Abs("../deploy/compose")
	harness.Must(t, err)
	variables := []string{
		"CLICKHOUSE_PASSWORD=a", "ANALYST_PASSWORD=b", "GRAFANA_PASSWORD=c", "HOOKLINE_ADMIN_TOKEN=0123456789abcdef", "STRIPE_WEBHOOK_SECRET=" + sourceSecret,
	}
	services := gjson.Get(shell(t, dir, "docker-compose config --format json", variables...), "services")
	mounted := services.Get(`@values.#.volumes.#(type=="bind")#.source|@flatten`).Array()
	if len(mounted) == 0 {
		t.Fatalf("nothing is mounted in %s", services)
	}
	for _, source := range mounted {
		if _, err := os.Stat(source.Str); err != nil {
			t.Error(err)
		}
	}
	shell(t, dir, "promtool check config prometheus.yaml")

	folder := harness.NewFolder(t)
	for name, value := range services.Get("hookline.environment").Map() {
		folder.Env = append(folder.Env, name+"="+value.Str)
	}
	folder.Run("config", "check", "--config", filepath.Join(dir, "hookline", "hookline.yaml"))
}
