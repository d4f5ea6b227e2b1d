package analytics

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/hookline/hookline/internal/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

func TestPrint(t *testing.T) {
	conn := harness.ConnectClickHouse(t, harness.ClickHouse(t))
	const hostile = `SELECT '=1+1' AS "@f", -1 AS n, 'a\tb\n\\\x1b[2J\xff' AS s, NULL AS z`
	for _, c := range []struct{ format, query, want string }{
		{"table", "SELECT * FROM (SELECT arrayJoin(['日本', 'x']) AS name, length(name) * 5 AS n) ORDER BY n; ", "name   n\nx      5\n日本  30\n"},
		{"table", hostile, "@f     n  s                    z\n=1+1  -1  a\\tb\\n\\\\\\x1b[2J\\xff  NULL\n"},
		{"table", "SELECT 1 AS n WHERE 0", "n\n"},
		{"TSV", hostile, "=1+1\t-1\ta\\tb\\n\\\\\\x1b[2J\\xff\t\\N\n"},
		{"csv", hostile, "'@f,n,s,z\n'=1+1,-1,\"a\tb\n\\\\x1b[2J\\xff\",\n"},
		{"json", hostile, "[\n{\"@f\":\"=1+1\",\"n\":-1,\"s\":\"a\\tb\\n\\\\\\u001B[2J\ufffd\",\"z\":null}\n]\n"},
		{"json", "SELECT 1 WHERE 0", "[]\n"},
		{"json", "SELECT 1 AS a, 1 AS a, toUInt64(-1) AS big, nan AS x", "[\n{\"a\":1,\"a_2\":1,\"big\":18446744073709551615,\"x\":null}\n]\n"},
		{"tsv", "\ufeff-- a note\r\nSELECT number FROM numbers(3) ORDER BY number DESC -- and '?' {a:b}", "2\n1\n0\n"},
		{"tsv", `SELECT [1, NULL], (1, 'a'), map('k', 1.5), toDecimal64(1.25, 2), toIPv6('::1'), toDateTime64(0, 3, 'UTC'), '{"a":1}'::JSON, 1::Dynamic, toInt256(-1)`,
			"[1,NULL]\t(1,'a')\t{'k':1.5}\t1.25\t::1\t1970-01-01 00:00:00.000\t{\"a\":1}\t1\t-1\n"},
		{"tsv", "SELECT countState()", `\x01` + "\n"},
		{"table", "CREATE TABLE t (a UInt8) ENGINE = Memory", ""},
		{"tsv", "INSERT INTO t VALUES (7)", ""},
		{"tsv", "SELECT a FROM t", "7\n"},
		{"json", "SHOW TABLES", "[\n{\"name\":\"t\"}\n]\n"},
		{"tsv", "EXISTS t", "1\n"},
	} {
		var out strings.Builder
		if err := Print(t.Context(), &out, conn, c.query, c.format); err != nil || out.String() != c.want {
			t.Errorf("%s as %s gave %q, %v\nwant %q", c.query, c.format, out.String(), err, c.want)
		}
		if c.format == "json" && !json.Valid([]byte(out.String())) {
			t.Errorf("%s is not JSON", out.String())
		}
	}
	for query, want := range map[string]string{"selct 1": "Syntax error", "SELECT nope FROM t": "nope", "SELECT throwIf(number = 70000) FROM numbers(100000)": "throwIf"} {
		if err := Print(t.Context(), &strings.Builder{}, conn, query, "table"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v", query, err)
		}
	}
	var long strings.Builder
	if err := Print(t.Context(), &long, conn, "SELECT number FROM numbers(3000)", "table"); err != nil || strings.Count(long.String(), "\n") != 3001 {
		t.Errorf("a long table has %d lines: %v", strings.Count(long.String(), "\n"), err)
	}
}
