//go:build full

package guides

import (
	"net"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/hookline/hookline/internal/harness"
)

// reader follows one page in an empty folder.
type reader struct {
	t         *testing.T
	dir       string
	env       []string
	terminals map[string]*terminal
	// ports maps each port on the page to a free one, so that pages can run side by side.
	ports map[string]string
}

var pagePort = regexp.MustCompile(`\b(3000|8080|8081|8082)\b`)

func newReader(t *testing.T, env []string) *reader {
	return &reader{t: t, dir: t.TempDir(), env: env, terminals: map[string]*terminal{}, ports: map[string]string{}}
}

func (r *reader) replacePorts(text string) string {
	return pagePort.ReplaceAllStringFunc(text, func(port string) string {
		if r.ports[port] == "" {
			_, free, err := net.SplitHostPort(harness.FreeAddress(r.t))
			harness.Must(r.t, err)
			r.ports[port] = free
		}
		return r.ports[port]
	})
}

// replaceConfigPorts moves the ports of the folder's config, including one that `hookline init` wrote and the
// default ports of the sections that it leaves out.
func (r *reader) replaceConfigPorts() {
	path := filepath.Join(r.dir, "hookline.yaml")
	if !exists(path) {
		return
	}
	before := readFile(r.t, path)
	config := before
	for section, port := range map[string]string{"ingress": "8080", "admin": "8081"} {
		if !strings.Contains("\n"+config, "\n"+section+":") {
			config += section + ": {listen: \"127.0.0.1:" + port + "\"}\n"
		}
	}
	config = r.replacePorts(config)
	if config != before {
		harness.Must(r.t, os.WriteFile(path, []byte(config), 0o600))
	}
}

// terminal returns the terminal with this name. The one with no name is where the reader types most commands.
func (r *reader) terminal(name string) *terminal {
	if r.terminals[name] == nil {
		r.terminals[name] = newTerminal(r.t, r.dir, r.env)
	}
	return r.terminals[name]
}

func (r *reader) follow(b block) {
	switch {
	case b.has("file"):
		r.save(b)
	case b.has("fragment"):
		r.mustSucceed(b, "hookline config check --keys-only --config "+r.scratchFile(b.text))
	case b.has("manual"):
		r.checkFlags(b)
	case b.syntax == "sql":
		r.mustSucceed(b, `hookline sql "$(cat `+r.scratchFile(b.text)+`)"`)
	case b.syntax == "console":
		r.typeCommands(b)
	default:
		r.t.Fatalf("%s: nothing checks this block: mark it as docs/development.md says", b.where)
	}
	r.replaceConfigPorts()
}

// save writes a file under the last part of its name. A name in examples/ must have the same text there.
func (r *reader) save(b block) {
	name := b.marks["file"]
	if strings.HasPrefix(name, "examples/") && readFile(r.t, filepath.Join(root, name)) != b.text {
		r.t.Errorf("%s: the block differs from %s", b.where, name)
	}
	harness.Must(r.t, os.WriteFile(filepath.Join(r.dir, filepath.Base(name)), []byte(r.replacePorts(b.text)), 0o600))
}

func (r *reader) scratchFile(text string) string {
	path := filepath.Join(r.t.TempDir(), "block")
	harness.Must(r.t, os.WriteFile(path, []byte(text), 0o600))
	return "'" + path + "'"
}

func (r *reader) mustSucceed(b block, command string) {
	if output, err := r.terminal("").run(command); err != nil {
		r.t.Errorf("%s: %s: %v\n%s", b.where, command, err, output)
	}
}

// checkFlags proves that the hookline commands of a block that cannot run here have the flags that it gives them.
func (r *reader) checkFlags(b block) {
	for line := range strings.Lines(b.text) {
		if strings.HasPrefix(line, "hookline ") {
			command, _, _ := strings.Cut(strings.TrimSpace(line), " #")
			r.mustSucceed(b, command+" --help")
		}
	}
}

func (r *reader) typeCommands(b block) {
	term := r.terminal(b.marks["terminal"])
	text, interrupted := strings.CutPrefix(r.replacePorts(b.text), "^C\n")
	if interrupted {
		term.stop()
	}
	steps := parseSteps(text)
	for i, step := range steps {
		switch {
		case step.command == "":
			term.await(b.where, step.output)
		case term.running != nil:
			r.t.Fatalf("%s: a program is still running in this terminal", b.where)
		case b.has("terminal") && i == len(steps)-1:
			term.start(step.command)
			term.await(b.where, step.output)
		default:
			r.runStep(b, term, step)
		}
	}
}

func (r *reader) runStep(b block, term *terminal, step step) {
	var printed string
	var err error
	right := false
	defer func() {
		if !right {
			r.t.Errorf("%s: $ %sended with %v, and printed\n%s\nThe page shows\n%s", b.where, step.command, err, printed, step.output)
		}
	}()
	harness.Eventually(r.t, b.where, func() bool {
		printed, err = term.run(step.command)
		right = (err != nil) == b.has("fails") && matches(step.output, printed)
		return right || !b.has("retry")
	})
}
