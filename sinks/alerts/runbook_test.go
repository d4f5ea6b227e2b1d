package alerts

import (
	"os"
	"strings"
	"testing"
)

func TestEveryRuleIsInTheRunbook(t *testing.T) {
	page, err := os.ReadFile("../../docs/operations.md")
	must(t, err)
	_, runbook, _ := strings.Cut(string(page), "## Runbook")
	var entries string
	for line := range strings.Lines(runbook) {
		first, _, _ := strings.Cut(line, " | ")
		entries += first
	}
	for _, rule := range builtIn {
		contains(t, entries, "`"+rule.name+"`")
	}
}
