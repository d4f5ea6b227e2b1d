package commands

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
)

type metric struct {
	name, kind, help string
	labels           []string
}

// metricSections sorts metrics into the page's sections, by the first prefix that matches.
var metricSections = []struct{ heading, prefix string }{
	{"Ingress", "hookline_ingress_"},
	{"Processors", "hookline_processor_"},
	{"Sink", "hookline_sink_"},
	{"Reconciler", "hookline_reconciler_"},
	{"Alerts", "hookline_alerts_"},
	{"Console", "hookline_console_"},
	{"Every process", "hookline_"},
}

// TestMetricsPage reads the metrics from the source, because a running process shows only those that have a series.
func TestMetricsPage(t *testing.T) {
	metrics := declaredMetrics(t)
	slices.SortFunc(metrics, func(a, b metric) int { return strings.Compare(a.name, b.name) })
	var page strings.Builder
	page.WriteString(writtenPart(t, "metrics.md"))
	for _, section := range metricSections {
		fmt.Fprintf(&page, "\n## %s\n\n| Metric | Type | Labels | Meaning |\n|---|---|---|---|\n", section.heading)
		var rest []metric
		for _, m := range metrics {
			if !strings.HasPrefix(m.name, section.prefix) {
				rest = append(rest, m)
				continue
			}
			labels := ""
			if len(m.labels) > 0 {
				labels = "`" + strings.Join(m.labels, "`, `") + "`"
			}
			fmt.Fprintf(&page, "| `%s` | %s | %s | %s |\n", m.name, m.kind, labels, m.help)
		}
		metrics = rest
	}
	checkPage(t, "metrics.md", page.String())
}

// declaredMetrics reads every file of the product that imports the Prometheus client. Each string there that starts
// with hookline_ must be a metric's name, so a metric that is declared in a new way fails the test.
func declaredMetrics(t *testing.T) []metric {
	var metrics []metric
	err := filepath.WalkDir(repositoryRoot, func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
			return err
		}
		source, err := os.ReadFile(path)
		if err != nil || !strings.Contains(string(source), `client_golang/prometheus"`) {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), path, source, parser.SkipObjectResolution)
		if err != nil {
			return err
		}
		ast.Inspect(file, func(node ast.Node) bool {
			if m, ok := readMetric(node); ok {
				metrics = append(metrics, m)
				return false
			}
			if name := stringValue(node); strings.HasPrefix(name, "hookline_") {
				t.Errorf("%s: write the whole name, the help and the labels of %s as literals in one call", path, name)
			}
			return true
		})
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return metrics
}

// readMetric reads a call that starts with a name and a help text, or with Prometheus options, and goes on with labels.
func readMetric(node ast.Node) (metric, bool) {
	call, ok := node.(*ast.CallExpr)
	if !ok || len(call.Args) == 0 {
		return metric{}, false
	}
	var m metric
	rest := call.Args[1:]
	if options, ok := call.Args[0].(*ast.CompositeLit); ok {
		m = readOptions(options)
	} else if len(rest) > 0 {
		m = metric{name: stringValue(call.Args[0]), help: stringValue(rest[0]), kind: "gauge"}
		rest = rest[1:]
		if strings.HasSuffix(m.name, "_total") {
			m.kind = "counter"
		}
	}
	for _, arg := range rest {
		switch arg := arg.(type) {
		case *ast.BasicLit:
			m.labels = append(m.labels, stringValue(arg))
		case *ast.CompositeLit:
			m.labels = append(m.labels, labelNames(arg)...)
		case *ast.Ident:
			if arg.Name != "nil" {
				return metric{}, false
			}
		}
	}
	return m, strings.HasPrefix(m.name, "hookline_") && m.help != "" && !slices.Contains(m.labels, "")
}

func readOptions(options *ast.CompositeLit) metric {
	typeName, ok := options.Type.(*ast.SelectorExpr)
	if !ok {
		return metric{}
	}
	m := metric{kind: strings.ToLower(strings.TrimSuffix(typeName.Sel.Name, "Opts"))}
	for _, element := range options.Elts {
		field, ok := element.(*ast.KeyValueExpr)
		if !ok {
			continue
		}
		switch fmt.Sprint(field.Key) {
		case "Name":
			m.name = stringValue(field.Value)
		case "Help":
			m.help = stringValue(field.Value)
		case "ConstLabels":
			m.labels = labelNames(field.Value.(*ast.CompositeLit))
		}
	}
	return m
}

// labelNames returns the elements of a list, or the keys of a map.
func labelNames(labels *ast.CompositeLit) []string {
	var names []string
	for _, element := range labels.Elts {
		if pair, ok := element.(*ast.KeyValueExpr); ok {
			element = pair.Key
		}
		names = append(names, stringValue(element))
	}
	return names
}

// stringValue returns the value of a string literal, and "" for any other node.
func stringValue(node ast.Node) string {
	literal, ok := node.(*ast.BasicLit)
	if !ok || literal.Kind != token.STRING {
		return ""
	}
	value, _ := strconv.Unquote(literal.Value)
	return value
}
