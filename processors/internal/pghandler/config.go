// Package pghandler runs one SQL statement for each event, exactly once, on package pgonce.
package pghandler

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/hookline/hookline/internal/setting"
	"github.com/hookline/hookline/processors"
	"github.com/hookline/hookline/processors/internal/engine"
	"github.com/hookline/hookline/processors/internal/kind"
	"github.com/hookline/hookline/processors/internal/template"
	"github.com/hookline/hookline/processors/pgonce"
	"github.com/hookline/hookline/processors/spec"
)

// Config is a processor's postgres section.
type Config struct {
	URL setting.Secret `yaml:"url"`
	// SQL is one statement. It is no template: values reach it only as $1, $2 and so on.
	SQL setting.Text `yaml:"sql"`
	// Args are templates, one for each parameter.
	Args []setting.Tree `yaml:"args"`
	// Batch writes many events in one transaction.
	Batch *spec.Batch `yaml:"batch"`
	// Timeout covers one transaction, with the wait for its connection.
	Timeout time.Duration `yaml:"timeout"`
	// MaxConnections and MarksTable are those of [pgonce.Options], with its defaults.
	MaxConnections *int   `yaml:"max_connections"`
	MarksTable     string `yaml:"marks_table"`
}

// Defaults implements the setting package's hook.
func (c *Config) Defaults() { c.Timeout = 30 * time.Second }

// Validate implements the setting package's hook. It connects to nothing.
func (c *Config) Validate() error {
	_, badURL := c.database()
	_, badArgs := c.compileArgs()
	errs := []error{badURL, badArgs, checkStatement(c.SQL.Reveal(), len(c.Args))}
	if c.Timeout <= 0 {
		errs = append(errs, setting.Invalid("timeout", "must be above zero, such as 30s"))
	}
	if limit := c.MaxConnections; limit != nil && (*limit < 1 || *limit > math.MaxInt16) {
		errs = append(errs, setting.Invalid("max_connections", "must be from 1 to %d", math.MaxInt16))
	}
	if c.MarksTable != "" && !tableName.MatchString(c.MarksTable) {
		errs = append(errs, setting.Invalid("marks_table", "write a name or schema.name, with no quotes"))
	}
	return errors.Join(errs...)
}

var (
	tableName = regexp.MustCompile(`^[^."\s]+(\.[^."\s]+)?$`)
	// cutPassword matches a URL whose password has a bare / ? or #. Its parts would be read, and shown, as a port and a database.
	cutPassword = regexp.MustCompile(`^\w+://[^/?#]*[/?#].*@`)
)

func (c *Config) url() string { return strings.TrimSpace(c.URL.Reveal()) }

// database names the server and the database, with no credential. Its error never quotes the URL.
func (c *Config) database() (string, error) {
	parsed, err := pgxpool.ParseConfig(c.url())
	if err != nil || c.url() == "" || cutPassword.MatchString(c.url()) {
		return "", setting.Invalid("url", "write postgres://user:password@host:5432/database, percent-encode any of / ? # @ %% in a password or a parameter, "+
			"and check the parameters and the files that they name")
	}
	server := parsed.ConnConfig
	return fmt.Sprintf("%s:%d/%s", strings.ToLower(server.Host), server.Port, server.Database), nil
}

func (c *Config) compileArgs() ([]*template.Value, error) {
	args := make([]*template.Value, len(c.Args))
	errs := make([]error, len(c.Args))
	for i, tree := range c.Args {
		args[i], errs[i] = template.NewValue("args."+strconv.Itoa(i), tree)
	}
	return args, errors.Join(errs...)
}

// Build implements [kind.Config]. The handler connects at its first call.
func (c *Config) Build(processor *engine.Processor, _ kind.Env) error {
	database, badURL := c.database()
	args, badArgs := c.compileArgs()
	if err := errors.Join(badURL, badArgs); err != nil {
		return err
	}
	options := pgonce.Options{Table: c.MarksTable}
	if c.MaxConnections != nil {
		options.MaxConns = int32(*c.MaxConnections)
	}
	processor.Handler = newHandler(c.url(), statement{sql: c.SQL.Reveal(), args: args}, options)
	processor.Timeout, processor.Batch, processor.Target = c.Timeout, c.Batch, "postgres "+database
	return nil
}

// Preview implements [kind.Previewer].
func (c *Config) Preview(event processors.Event, _ kind.Env) (string, error) {
	database, badURL := c.database()
	args, badArgs := c.compileArgs()
	if err := errors.Join(badURL, badArgs); err != nil {
		return "", err
	}
	input := template.NewInput(&event)
	input.Masked = true
	values, err := statement{args: args}.bind(input)
	if err != nil {
		return "", err
	}
	var text strings.Builder
	fmt.Fprintf(&text, "-- on %s\n%s\n", database, strings.TrimSpace(c.SQL.Masked()))
	for i, value := range values {
		literal := "NULL"
		if bound, isText := value.(string); isText {
			literal = "'" + strings.ReplaceAll(hideTyped(c.Args[i], bound), "'", "''") + "'"
		}
		fmt.Fprintf(&text, "-- $%d = %s\n", i+1, literal)
	}
	return text.String(), nil
}

// hideTyped hides the credentials that are typed in an argument. An argument has no name by which to tell one, so any
// text that is the same for every event is hidden, unless it is short.
func hideTyped(arg setting.Tree, bound string) string {
	var typed template.Credentials
	typed.AddFields("", arg)
	if bound == arg.Text.Reveal() {
		typed.Add(bound)
	}
	return typed.Hide(bound)
}
