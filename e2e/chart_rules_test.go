//go:build full

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/hookline/hookline/internal/harness"
)

// ruleCase has series with a sample each minute, as promtool writes them. "OURS" stands for the labels of the chart's pods.
type ruleCase struct {
	// firing must raise the alert by the twelfth minute, and quiet must not.
	firing, quiet map[string]string
}

// gauge is the case of a rule that compares one series with a threshold.
func gauge(series, firing, quiet string) ruleCase {
	return ruleCase{map[string]string{series: firing}, map[string]string{series: quiet}}
}

// briefly is a series that has been 1 for under a minute.
const briefly = "0x11 1"

var ruleCases = map[string]ruleCase{
	"HooklineSpoolNotDraining":  gauge("hookline_ingress_spool_age_seconds{OURS}", "121x12", "120x12"),
	"HooklineSpoolDamaged":      gauge("hookline_ingress_spool_damaged_files_total{OURS}", "1x12", "0x12"),
	"HooklinePartitionStopped":  gauge("hookline_processor_stopped_partitions{OURS}", "1x12", briefly),
	"HooklineStateDisk":         gauge(`hookline_processor_standing_by{OURS, cause="disk"}`, "1x12", briefly),
	"HooklineDefinitionsDiffer": gauge(`hookline_processor_standing_by{OURS, cause="definition"}`, "1x12", "0x5 1x6"),
	"HooklineConfigRefused":     gauge(`hookline_config_refused{OURS, reason="line 3"}`, "1x12", "0x5 1x6"),
	"HooklineEventsHeld":        gauge("hookline_processor_held_events{OURS}", "4x12", briefly),
	"HooklineRowsHeld":          gauge("hookline_sink_held_rows{OURS}", "4x12", briefly),
	"HooklinePodDown":           gauge("up{OURS}", "0x12", "1x11 0"),
	"HooklineEventsNotStored":   gauge(`hookline_ingress_deliveries_total{OURS, outcome="unavailable"}`, "0+5x12", "5x12"),
	"HooklineSpoolFilling": {
		map[string]string{"hookline_ingress_spool_bytes{OURS}": "51x12", "hookline_ingress_spool_limit_bytes{OURS}": "100x12"},
		map[string]string{"hookline_ingress_spool_bytes{OURS}": "50x12", "hookline_ingress_spool_limit_bytes{OURS}": "100x12"},
	},
	"HooklineRouteFailing": {
		map[string]string{"hookline_processor_oldest_failing_route_seconds{OURS}": "301x12", "hookline_processor_paused{OURS}": "0x12"},
		map[string]string{"hookline_processor_oldest_failing_route_seconds{OURS}": "301x12", "hookline_processor_paused{OURS}": "1x12"},
	},
	"HooklineAlertsAbsent": {
		map[string]string{`hookline_alerts_firing{namespace="other", job="hookline-pods"}`: "0x12"},
		map[string]string{"hookline_alerts_firing{OURS}": "0x12"},
	},
}

// promtoolTest writes one test of a file for promtool, which expects an alert to fire or not.
func promtoolTest(alert string, series map[string]string, fires int) string {
	var inputs []string
	for name, values := range series {
		inputs = append(inputs, fmt.Sprintf("{series: %q, values: %q}", strings.ReplaceAll(name, "OURS", `namespace="default", job="hookline-pods"`), values))
	}
	firing := fmt.Sprintf(`count(ALERTS{alertname=%q, alertstate="firing"}) or vector(0)`, alert)
	return fmt.Sprintf("- {interval: 1m, input_series: [%s], promql_expr_test: [{expr: %q, eval_time: 12m, exp_samples: [{value: %d}]}]}\n",
		strings.Join(inputs, ", "), firing, fires)
}

func TestTheChartsRulesFireWhenTheyShould(t *testing.T) {
	t.Parallel()
	_, rendered := render(t, append([]string{"--show-only", "templates/monitoring.yaml", "--set", "prometheusRule.enabled=true"}, exampleValues...)...)
	var object struct{ Spec yaml.Node }
	harness.Must(t, yaml.Unmarshal([]byte(rendered), &object))
	var spec struct {
		Groups []struct{ Rules []struct{ Alert string } }
	}
	harness.Must(t, object.Spec.Decode(&spec))
	tests := "rule_files: [rules.yaml]\ntests:\n"
	for _, rule := range spec.Groups[0].Rules {
		cases, found := ruleCases[rule.Alert]
		if !found {
			t.Errorf("%s has no case", rule.Alert)
		}
		tests += promtoolTest(rule.Alert, cases.firing, 1) + promtoolTest(rule.Alert, cases.quiet, 0)
	}
	rules, err := yaml.Marshal(&object.Spec)
	harness.Must(t, err)
	dir := t.TempDir()
	harness.Must(t, os.WriteFile(filepath.Join(dir, "rules.yaml"), rules, 0o600))
	harness.Must(t, os.WriteFile(filepath.Join(dir, "tests.yaml"), []byte(tests), 0o600))
	shell(t, dir, "promtool test rules tests.yaml")
}
