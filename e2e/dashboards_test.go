//go:build full

package e2e

import (
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/tidwall/gjson"

	"github.com/hookline/hookline/internal/harness"
	"github.com/hookline/hookline/internal/harness/process"
)

// dashboardQueries reads one member of each panel's targets, from the ConfigMap that the chart installs.
func dashboardQueries(t *testing.T, dashboard, member string) (queries []string) {
	manifests, _ := render(t, append([]string{"--show-only", "templates/dashboards.yaml"}, everything...)...)
	for _, query := range gjson.Get(manifests[0].Data[dashboard], "panels.#.targets.#."+member+"|@flatten").Array() {
		queries = append(queries, query.Str)
	}
	if len(queries) < 10 {
		t.Fatalf("%s has %d queries", dashboard, len(queries))
	}
	return queries
}

// expandSQL does what Grafana and its ClickHouse plugin do to a query.
func expandSQL(query string) string {
	query = regexp.MustCompile(`\$__timeFilter\((\w+)\)`).ReplaceAllString(query, "$1 >= now() - INTERVAL 6 HOUR AND $1 <= now()")
	query = regexp.MustCompile(`\$__timeInterval\((\w+)\)`).ReplaceAllString(query, "toStartOfInterval(toDateTime($1), INTERVAL 20 second)")
	return strings.ReplaceAll(query, "${source:sqlstring}", "'billing','code'")
}

func TestEveryPanelOfTheDashboardsHasData(t *testing.T) {
	t.Parallel()
	p := newPipeline(t, harness.Kafka(t), func(w http.ResponseWriter, call harness.Call) {
		if strings.Contains(string(call.Body), "cus_bad") {
			w.WriteHeader(http.StatusInternalServerError)
		}
	})
	admin, prometheus, sent := harness.FreeAddress(t), harness.FreeAddress(t), 0
	p.Start("serve", "--admin-listen", admin).Await("hookline is ready")
	p.Write("prometheus.yaml", fmt.Sprintf("scrape_configs: [{job_name: hookline, scrape_interval: 1s, static_configs: [{targets: [%q]}]}]", admin))
	scraper := exec.Command("prometheus", "--config.file=prometheus.yaml", "--storage.tsdb.path=tsdb", "--web.listen-address="+prometheus)
	scraper.Dir = p.Dir
	running, err := process.Start(scraper)
	harness.Must(t, err)
	defer running.Kill()
	harness.Eventually(t, "Prometheus to listen", func() bool {
		conn, err := net.Dial("tcp", prometheus)
		return err == nil && conn.Close() == nil
	})
	p.store("evt_bad", "cus_bad")

	for _, query := range dashboardQueries(t, "hookline-metrics.json", "expr") {
		query = strings.NewReplacer("$job", "hookline", "$__rate_interval", "1m").Replace(query)
		harness.Eventually(t, "numbers from "+query, func() bool {
			sent++
			p.store(fmt.Sprint("evt_", sent), "cus_good")
			_, answer := fetch(t, "http://"+prometheus+"/api/v1/query?query="+url.QueryEscape(query))
			return gjson.Get(answer, `data.result.#(value.1!="NaN")`).Exists()
		})
	}

	options, err := clickhouse.ParseDSN(strings.TrimPrefix(p.Env[2], "CLICKHOUSE_URL="))
	harness.Must(t, err)
	conn, err := clickhouse.Open(options)
	harness.Must(t, err)
	defer conn.Close()
	grants, err := os.ReadFile("../deploy/compose/clickhouse/grafana-user.sh")
	harness.Must(t, err)
	for _, query := range dashboardQueries(t, "hookline-events.json", "rawSql") {
		if table := regexp.MustCompile(`FROM (\w+)`).FindStringSubmatch(query)[1]; !strings.Contains(string(grants), "SELECT ON hookline."+table) {
			t.Errorf("Compose's Grafana may not read %s", table)
		}
		harness.Eventually(t, "rows from "+query, func() bool {
			rows, err := conn.Query(t.Context(), expandSQL(query))
			harness.Must(t, err)
			defer rows.Close()
			return rows.Next()
		})
	}
}
