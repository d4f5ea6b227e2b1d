package clickhouse

import (
	"net/url"
	"strings"
	"testing"

	"github.com/hookline/hookline/internal/embedded"
	"github.com/hookline/hookline/internal/harness"
)

func TestAnAnalystReadsEverythingButPayloads(t *testing.T) {
	t.Parallel()
	// The embedded server takes users only from its files, so the grants come from another's tables.
	model := &fixture{t: t, db: open(t, configFor(harness.ClickHouse(t)))}
	model.ok(model.db.Migrate(t.Context()))
	grants, err := model.db.AnalystGrants(t.Context())
	model.ok(err)
	for i := range grants {
		grants[i] = strings.Replace(grants[i], model.db.options.Auth.Database, "hookline", 1)
	}
	server := harness.PrivateClickHouse(t, embedded.ClickHouseUser{Name: "analyst", Password: "password", Grants: grants})
	owner := open(t, configFor(server.URL))
	model.ok(owner.Migrate(t.Context()))
	model.ok(owner.Exec(t.Context(), "INSERT INTO dead_letter_versions (id, at, payload) VALUES ('1', now(), 'private')"))
	address, err := url.Parse(server.URL)
	model.ok(err)
	address.User = url.UserPassword("analyst", "password")
	analyst := open(t, configFor(address.String()))

	for _, object := range analystObjects {
		if strings.HasSuffix(object, "_summary") {
			object += "(since = yesterday(), until = now())"
		}
		if err := analyst.Exec(t.Context(), "SELECT * EXCEPT (payload, headers, response) APPLY toString FROM "+object); err != nil {
			t.Errorf("%s: %v", object, err)
		}
	}
	const accessDenied = 497
	for _, query := range []string{
		"SELECT payload FROM events", "SELECT * FROM events", "SELECT headers FROM events", "SELECT count() FROM events WHERE payload LIKE '%a%'",
		"SELECT count() FROM events WHERE has(mentions, 1)", "SELECT payload.size FROM events", "SELECT response FROM attempts", "SELECT payload FROM dead_letters", "SELECT id FROM dead_letters WHERE payload = 'private'",
		"SELECT payload FROM dead_letter_versions", "TRUNCATE TABLE events", "INSERT INTO changes (kind) VALUES ('start')",
	} {
		if err := analyst.Exec(t.Context(), query); !HasCode(err, accessDenied) {
			t.Errorf("%s gave %v", query, err)
		}
	}
	statements, err := owner.AnalystStatements(t.Context())
	model.ok(err)
	if len(statements) == 0 {
		t.Fatal("there are no statements to make an analyst with")
	}
	for _, statement := range statements {
		model.ok(owner.Exec(t.Context(), "SELECT formatQuery(?)", statement))
	}
}
