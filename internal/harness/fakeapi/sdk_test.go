package fakeapi

import (
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/google/go-github/v93/github"
	"github.com/stripe/stripe-go/v85"
)

func collect[T any](t *testing.T, items func(func(T, error) bool), name func(T) string) (names []string) {
	t.Helper()
	for item, err := range items {
		if err != nil {
			t.Fatal(err)
		}
		names = append(names, name(item))
	}
	return names
}

func want(t *testing.T, what string, got []string, want ...string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func TestStripesSDKReadsTheStandIn(t *testing.T) {
	s := NewStripe(t, StripeEndpoint{URL: "https://a.example/hook", Types: []string{"invoice.paid"}, Connect: true},
		StripeEndpoint{URL: "https://b.example/hook", Types: []string{"v1.invoice.paid"}, Thin: true})
	start := time.Now().Add(-time.Hour).Truncate(time.Second)
	for i := range 8 {
		at := start.Add(time.Duration(i) * time.Second)
		s.Add(StripeEvent{ID: fmt.Sprint("evt_", i), Type: "invoice.paid", Invoice: "in_1", Status: "paid", Created: at, Delivered: i == 3},
			StripeEvent{ID: fmt.Sprint("thin_", i), Type: "v1.invoice.paid", Invoice: "in_1", Status: "paid", Created: at})
	}
	s.Add(StripeEvent{ID: "evt_other", Type: "invoice.voided", Created: start.Add(2 * time.Second)},
		StripeEvent{ID: "evt_connect", Type: "invoice.paid", Account: "acct_1", Created: start})
	client := stripe.NewClient(Key, stripe.WithBackends(stripe.NewBackendsWithConfig(&stripe.BackendConfig{
		URL: &s.URL, LeveledLogger: &stripe.LeveledLogger{Level: stripe.LevelNull},
	})))
	ctx, eventID := t.Context(), func(e *stripe.Event) string { return e.ID }
	window := &stripe.RangeQueryParams{GreaterThanOrEqual: start.Unix() + 1, LesserThan: start.Unix() + 6}

	params := &stripe.EventListParams{CreatedRange: window, Types: []*string{new("invoice.paid")}, DeliverySuccess: new(false)}
	params.Limit = new(int64(2))
	want(t, "events", collect(t, client.V1Events.List(ctx, params).All(ctx), eventID), "evt_5", "evt_4", "evt_2", "evt_1")
	params = &stripe.EventListParams{}
	params.SetStripeAccount("acct_1")
	want(t, "an account's events", collect(t, client.V1Events.List(ctx, params).All(ctx), eventID), "evt_connect")
	want(t, "thin events", collect(t, client.V2CoreEvents.List(ctx, &stripe.V2CoreEventListParams{Created: window, Limit: new(int64(2))}).All(ctx),
		func(e stripe.V2CoreEvent) string { return e.(*stripe.V2CoreRawEvent).ID }), "thin_5", "thin_4", "thin_3", "thin_2", "thin_1")
	want(t, "accounts", collect(t, client.V1Accounts.List(ctx, nil).All(ctx), func(a *stripe.Account) string { return a.ID }), "acct_1")
	want(t, "endpoints", collect(t, client.V1WebhookEndpoints.List(ctx, nil).All(ctx),
		func(e *stripe.WebhookEndpoint) string { return fmt.Sprint(e.URL, e.EnabledEvents, e.Application) }), "https://a.example/hook[invoice.paid]ca_1")
	include := &stripe.V2CoreEventDestinationListParams{Include: []*string{new("webhook_endpoint.url")}}
	want(t, "destinations", collect(t, client.V2CoreEventDestinations.List(ctx, include).All(ctx),
		func(d *stripe.V2CoreEventDestination) string {
			return fmt.Sprint(d.WebhookEndpoint.URL, d.EnabledEvents, d.EventPayload)
		}), "https://b.example/hook[v1.invoice.paid]thin")

	if invoice, err := client.V1Invoices.Retrieve(ctx, "in_1", nil); err != nil || invoice.Status != stripe.InvoiceStatusPaid {
		t.Errorf("invoice: %v, %v", invoice, err)
	}
	_, err := client.V1Invoices.Retrieve(ctx, "in_gone", nil)
	if refused, is := errors.AsType[*stripe.Error](err); !is || refused.Code != stripe.ErrorCodeResourceMissing {
		t.Errorf("a deleted invoice: %v", err)
	}
}

func TestGitHubsSDKReadsTheStandIn(t *testing.T) {
	g := NewGitHub(t, "https://a.example/hook", nil)
	for i := range 5 {
		g.Add(GitHubDelivery{GUID: fmt.Sprint("guid", i), Action: "edited", Issue: i, At: time.Now(), Status: 502})
	}
	client, err := github.NewClient(github.WithAuthToken(Key), github.WithURLs(new(g.URL+"/"), nil))
	if err != nil {
		t.Fatal(err)
	}
	ctx, guid, all := t.Context(), (*github.HookDelivery).GetGUID, []string{"guid4", "guid3", "guid2", "guid1", "guid0"}
	want(t, "repository", collect(t, client.Repositories.ListHookDeliveriesIter(ctx, "acme", "shop", 42, &github.ListCursorOptions{PerPage: 2}), guid), all...)
	want(t, "organisation", collect(t, client.Organizations.ListHookDeliveriesIter(ctx, "acme", 42, &github.ListCursorOptions{PerPage: 2}), guid), all...)
	want(t, "hooks", collect(t, client.Repositories.ListHooksIter(ctx, "acme", "shop", nil), func(h *github.Hook) string { return h.GetConfig().GetURL() }),
		"https://ci.example.com/hook", "https://a.example/hook")

	delivery, _, err := client.Repositories.GetHookDelivery(ctx, "acme", "shop", 42, firstDelivery+3)
	if err != nil {
		t.Fatal(err)
	}
	payload, err := delivery.ParseRequestPayload()
	if event, is := payload.(*github.IssuesEvent); !is || event.GetIssue().GetID() != 3 || delivery.Request.GetHeader("X-GitHub-Delivery") != "guid3" {
		t.Errorf("delivery: %v, %v", payload, err)
	}
}
