package declared

import (
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/hookline/hookline/providers"
)

func bindPreset(t *testing.T, preset string) (*Table, providers.Describer) {
	cfg := Config{Preset: preset}
	source := providers.Config{Provider: cfg.provider()}
	tables, err := Section{"t": cfg}.Bind(providers.Section{"main": source, "other": {Provider: "slack"}}, nil)
	if err != nil {
		t.Fatal(err)
	}
	describer, err := providers.NewDescriber("main", source)
	if err != nil {
		t.Fatal(err)
	}
	return tables[0], describer
}

func TestReadyMadeTablesAreValidAndDocumented(t *testing.T) {
	page, err := os.ReadFile("../../../docs/tables.md")
	if err != nil {
		t.Fatal(err)
	}
	for name, preset := range presets() {
		if err := preset.Validate(); err != nil {
			t.Errorf("%s: %v", name, err)
		}
		_, row, _ := strings.Cut(string(page), "| `"+name+"` |")
		row, _, _ = strings.Cut(row, "\n")
		for column, cfg := range preset.Columns {
			if err := cfg.Validate(); err != nil || !strings.Contains(row, "`"+column+"`") {
				t.Errorf("%s.%s is not in the manual, or not valid: %v", name, column, err)
			}
		}
	}
}

func TestReadyMadeTablesReadTheirProvidersEvents(t *testing.T) {
	stripe := func(eventType, object string) string {
		return `{"id":"evt_1","created":1,"type":"` + eventType + `","data":{"object":{"id":"x",` + object + `}}}`
	}
	for _, c := range []struct{ preset, header, body, want string }{
		{"stripe.customers", "", stripe("customer.updated", `"address":{"country":"DE"},"balance":-5`), "balance=-5 country=DE"},
		{"stripe.customers", "", stripe("customer.subscription.updated", `"currency":"usd"`), "no row"},
		{"stripe.subscriptions", "", stripe("customer.subscription.updated", `"quantity":2,"current_period_end":60,"plan":{"id":"p"}`),
			"current_period_end=1970-01-01 00:01:00 +0000 UTC price=p quantity=2"},
		{"stripe.subscriptions", "", stripe("customer.subscription.updated", `"items":{"data":[{"quantity":3,"current_period_end":60,"price":{"id":"p"}},{"price":{"id":"q"}}]}`),
			"current_period_end=1970-01-01 00:01:00 +0000 UTC price=p prices=[p q] quantity=3"},
		{"stripe.invoices", "", stripe("invoice.finalized", `"parent":{"subscription_details":{"subscription":"sub_1"}}`), "subscription=sub_1"},
		{"stripe.invoices", "", stripe("invoice.upcoming", `"total":1`), "no row"},
		{"stripe.charges", "", stripe("charge.refunded", `"amount_refunded":5`), "amount_refunded=5"},
		{"stripe.charges", "", stripe("charge.dispute.created", `"amount":5`), "no row"},
		{"shopify.orders", "X-Shopify-Topic: orders/paid", `{"id":1,"total_price":"4.125","line_items":[{"sku":"a","quantity":1},{"quantity":2}]}`,
			"quantities=[1 2] skus=[a <nil>] total_price=4.125"},
		{"shopify.orders", "X-Shopify-Topic: orders/edited", `{"order_edit":{"order_id":1}}`, "no row"},
		{"github.pull_requests", "X-Github-Event: pull_request", `payload={"action":"labeled","pull_request":{"id":1,"labels":[{"name":"bug"}]}}`, "labels=[bug]"},
		{"github.workflow_jobs", "X-Github-Event: workflow_job", `{"action":"queued","workflow_job":{"id":1,"status":"queued"},"repository":{"full_name":"a/b"}}`,
			"repository=a/b status=queued"},
		{"sendgrid.events", "", `{"event":"bounce","category":"news","type":"blocked","attempt":"2"}`, "attempt=2 bounce_type=blocked categories=[news]"},
	} {
		table, describer := bindPreset(t, c.preset)
		name, value, _ := strings.Cut(c.header, ": ")
		e := describer.Describe(http.Header{name: {value}}, []byte(c.body))
		got := "no row"
		group := NewGroup(table.Encoder("", table.Columns, nil))
		group.Add(Copy{Event: &e, Kept: "whole"})
		for _, row := range group.Tables[0].Rows {
			shown := row.Misfits
			for i, value := range row.Values[len(row.Values)-len(table.Columns):] {
				if text := fmt.Sprint(value); text != "<nil>" && text != "[]" {
					shown = append(shown, table.Columns[i].Name+"="+text)
				}
			}
			got = strings.Join(shown, " ")
		}
		if got != c.want || table.Takes("other", e.Type) {
			t.Errorf("%s of %s gave %q", c.preset, c.body, got)
		}
	}
}

func TestATableSaysWhichColumnsUseAField(t *testing.T) {
	table, _ := bindPreset(t, "stripe.subscriptions")
	for path, want := range map[string][]string{
		"data.object.status":                {"status"},
		"data.object.metadata.plan":         {"metadata"},
		"data.object.items.data.*.price.id": {"price", "prices"},
		"data.object.plan":                  {"billing_interval", "billing_interval_count", "price", "unit_amount"},
		"data.object.discount":              nil,
	} {
		steps := strings.Split(path, ".")
		if got := table.ColumnsUsing("main", "customer.subscription.updated", steps); !slices.Equal(got, want) || table.ColumnsUsing("main", "invoice.paid", steps) != nil {
			t.Errorf("%s is used by %v", path, got)
		}
	}
}
