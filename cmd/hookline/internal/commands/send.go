package commands

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/hookline/hookline/cmd/hookline/internal/config"
	"github.com/hookline/hookline/ingress"
	"github.com/hookline/hookline/internal/setting"
	"github.com/hookline/hookline/internal/terminal"
	"github.com/hookline/hookline/providers"
)

type sendFlags struct {
	source, tenant, file, url string
	sample                    providers.Sample
	at                        terminal.Moment
	headers                   []string
	repeat                    int
	newKey                    bool
}

func (a *app) sendCommand() *cobra.Command {
	var f sendFlags
	cmd := &cobra.Command{
		Use:   "send [SOURCE]",
		Short: "Post a sample event, signed as the source's provider would",
		Example: "  hookline send\n  hookline send billing --type invoice.paid --id evt_1 --repeat 3\n" +
			"  hookline send code --type push --file push.json",
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if f.newKey {
				return a.printKeyPair(cmd.OutOrStdout(), f.source, args)
			}
			cfg, source, err := a.loadSource(cmd, f.source, f.tenant, args)
			if err != nil {
				return err
			}
			return f.send(cmd, cfg, source)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&f.source, "source", "", "the source's `name` (default: the first in the config)")
	flags.StringVar(&f.tenant, "tenant", "", "send as this `tenant`, with its secret")
	flags.StringVar(&f.sample.Type, "type", "", "the event's type")
	flags.StringVar(&f.sample.ID, "id", "", "the event's ID (default: a new one); where the ID is a hash (HubSpot, Zoom), repeat both --id and --at to send the same event")
	flags.StringVar(&f.sample.Object, "object", "", "the ID of the event's object")
	flags.Var(&f.at, "at", "when the event happened, which is its version (default: now)")
	flags.IntVar(&f.repeat, "repeat", 1, "how many times to send this one event")
	flags.StringVar(&f.file, "file", "", "a `file` that holds the body, or - for standard input")
	flags.StringArrayVarP(&f.headers, "header", "H", nil, "a header to add or replace, as `\"Name: value\"`")
	flags.StringVar(&f.url, "url", "", "the full `URL` to post to (default: the source's path at ingress.listen)")
	flags.BoolVar(&f.newKey, "new-key", false, "send nothing, and print a key pair as secrets and test_key, to test a source that verifies with a public key (such as sendgrid, discord or sns)")
	return cmd
}

// chooseSource returns the source that a flag or an argument names, with its values unchecked.
func (a *app) chooseSource(flag string, args []string) (string, providers.Config, error) {
	if len(args) > 0 && flag != "" && flag != args[0] {
		return "", providers.Config{}, errors.New("two sources are named: give either the argument or --source")
	}
	cfg, err := a.load()
	if err != nil {
		return "", providers.Config{}, err
	}
	if len(cfg.Sources) == 0 {
		return "", providers.Config{}, fmt.Errorf("%s has no sources: add one, as in docs/providers.md", a.configPath)
	}
	name := cmp.Or(flag, strings.Join(args, ""), cfg.FirstSource())
	source, known := cfg.Sources[name]
	if !known {
		return "", source, fmt.Errorf("there is no source %q: the sources in %s are [%s]", name, a.configPath, setting.Choices(name, cfg.Sources.Names()))
	}
	return name, source, nil
}

// loadSource prepares one source, or one tenant of it, and needs no other's secrets.
func (a *app) loadSource(cmd *cobra.Command, flag, tenant string, args []string) (*config.Config, *providers.Source, error) {
	name, _, err := a.chooseSource(flag, args)
	if err != nil {
		return nil, nil, err
	}
	cfg, err := a.load(needsIngress, setting.NeedsOf[providers.Config]("sources", name))
	if err != nil {
		return nil, nil, err
	}
	source, err := cfg.Sources.Source(name)
	if err != nil {
		return nil, nil, err
	}
	source, err = a.asTenant(cmd, source, tenant)
	return cfg, source, err
}

// printKeyPair works for a source that has no key yet.
func (a *app) printKeyPair(out io.Writer, flag string, args []string) error {
	name, source, err := a.chooseSource(flag, args)
	if err != nil {
		return err
	}
	public, private, err := source.NewKeyPair()
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(out, "# For source %s, in a test config: whoever has test_key can send it events.\nsecrets: [%q]\ntest_key: %q\n", name, public, private)
	return err
}

func readInput(cmd *cobra.Command, path string) ([]byte, error) {
	if path == "-" {
		return io.ReadAll(cmd.InOrStdin())
	}
	return os.ReadFile(path)
}

func (f *sendFlags) send(cmd *cobra.Command, cfg *config.Config, source *providers.Source) (err error) {
	if f.repeat < 1 {
		return errors.New("--repeat must be at least 1")
	}
	f.sample.At = time.Time(f.at)
	if f.file != "" {
		f.sample.Body, err = readInput(cmd, f.file)
		if err != nil {
			return err
		}
	}
	// A request to an ingress is signed for the address that providers are given.
	target := cmp.Or(f.url, cfg.Ingress.LocalURL()+source.Path())
	signedFor := target
	if listener, isIngress := strings.CutSuffix(target, source.Path()); isIngress {
		signedFor = source.URL(cmp.Or(cfg.Ingress.PublicURL, listener))
	}
	request := source.Sample(f.sample, signedFor)
	if err := providers.ReadHeaders(request, strings.Join(f.headers, "\n")); err != nil {
		return fmt.Errorf("--header: %w", err)
	}
	about, err := f.describe(source, request)
	if err != nil {
		return err
	}
	for range f.repeat {
		if err := source.Sign(request, time.Now()); err != nil {
			return err
		}
		answer, err := post(cmd.Context(), target, request)
		if err != nil {
			return err
		}
		fmt.Fprintf(cmd.OutOrStdout(), "%s  %s  %s\n", answer, source.Name, about)
	}
	return nil
}

// describe names the event as the ingress will, and refuses a flag that a file's body overrules.
func (f *sendFlags) describe(source *providers.Source, request *providers.Request) (string, error) {
	const undecided = "(new)"
	events, _ := source.Events(nil, request, undecided, time.Now())
	if len(events) != 1 {
		return count(len(events), "event"), nil
	}
	e := events[0]
	typeIgnored := f.sample.Type != "" && !strings.HasPrefix(e.Type, f.sample.Type)
	if f.file != "" && (typeIgnored || f.sample.Object != "" || !f.sample.At.IsZero()) {
		return "", errors.New("the file's body has its own type, object and time: change them there")
	}
	return terminal.Line(fmt.Sprintf("type=%s id=%s object=%s", e.Type, e.ID, e.ObjectID)), nil
}

// post returns the answer as one line. Anything but success is an error.
func post(ctx context.Context, target string, r *providers.Request) (string, error) {
	if _, query, found := strings.Cut(r.URL, "?"); found {
		address, _, _ := strings.Cut(target, "?")
		target = address + "?" + query
	}
	request, err := http.NewRequestWithContext(ctx, r.Method, target, bytes.NewReader(r.Body))
	if err != nil {
		return "", fmt.Errorf("--url: %w", err)
	}
	request.Header = r.Header
	// Like a provider, it follows no redirect.
	client := http.Client{Timeout: time.Minute, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	response, err := client.Do(request)
	if errors.Is(err, syscall.ECONNREFUSED) {
		return "", fmt.Errorf("nothing listens at %s: start `hookline dev`, or give the address with --url", request.URL.Host)
	}
	if failed, is := errors.AsType[*url.Error](err); is { // its own text has the query, which can hold the secret
		return "", fmt.Errorf("post to %s: %w", request.URL.Host, failed.Err)
	}
	defer response.Body.Close()
	const shown = 500
	text, _ := io.ReadAll(io.LimitReader(response.Body, shown)) // the status is the answer
	if response.StatusCode/100 != 2 {
		return "", fmt.Errorf("the answer was %s", terminal.Line(strings.TrimSpace(response.Status+": "+string(text))))
	}
	return fmt.Sprint(response.StatusCode, " ", terminal.Line(cmp.Or(response.Header.Get(ingress.OutcomeHeader), "accepted"))), nil
}
