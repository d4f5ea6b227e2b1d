//go:build full

package guides

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/hookline/hookline/internal/harness"
	"github.com/hookline/hookline/internal/harness/process"
)

// Installing packages or building a Go program with an empty cache can take much longer than harness.Patience.
const commandTimeout = 5 * time.Minute

// terminal is one of the reader's terminals. As in a real one, a variable that is exported here is not set in the others.
type terminal struct {
	t   *testing.T
	dir string
	env []string
	// scratch holds the terminal's own files, which stay out of the reader's folder.
	scratch string

	running *process.Process
	// seen is how much of the running program's normalized output the page has already shown.
	seen int
}

func newTerminal(t *testing.T, dir string, env []string) *terminal {
	term := &terminal{t: t, dir: dir, env: env, scratch: t.TempDir()}
	t.Cleanup(term.stop)
	return term
}

// run runs a command to its end, and returns what it wrote to either stream.
func (term *terminal) run(command string) (string, error) {
	ctx, cancel := context.WithTimeout(term.t.Context(), commandTimeout)
	defer cancel()
	envFile := filepath.Join(term.scratch, "env")
	cmd := exec.CommandContext(ctx, "bash", "-e", "-o", "pipefail", "-c", command+"\nenv -0 > \"$1\"", "bash", envFile)
	cmd.Dir, cmd.Env, cmd.WaitDelay = term.dir, term.env, time.Second
	output, err := cmd.CombinedOutput()
	if err == nil {
		term.env = strings.Split(strings.TrimSuffix(readFile(term.t, envFile), "\x00"), "\x00")
	}
	return string(output), err
}

// start starts a program that goes on running.
func (term *terminal) start(command string) {
	output, err := os.Create(filepath.Join(term.scratch, "output"))
	harness.Must(term.t, err)
	defer output.Close()
	cmd := exec.Command("bash", "-c", "exec "+command)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = term.dir, term.env, output, output
	term.running, err = process.Start(cmd)
	harness.Must(term.t, err)
	term.seen = 0
}

func (term *terminal) output() string { return readFile(term.t, filepath.Join(term.scratch, "output")) }

// await waits until the running program prints these lines, after any that the page has shown before.
func (term *terminal) await(where, shown string) {
	lines := regexp.MustCompile(`(?m)^` + pattern(shown))
	harness.Eventually(term.t, where+" to print\n"+shown, func() bool {
		if term.running == nil || term.running.Exited() {
			term.t.Fatalf("%s: no program is running in this terminal", where)
		}
		found := lines.FindStringIndex(normalize(term.output())[term.seen:])
		if found != nil {
			term.seen += found[1]
		}
		return found != nil
	})
}

// stop ends the running program, if there is one.
func (term *terminal) stop() {
	if term.running == nil {
		return
	}
	if term.running.Exited() {
		term.t.Errorf("a program ended by itself: %v", term.running.Wait())
	}
	_ = term.running.Stop() // the example apps do not catch signals, so their status is not 0
	term.running = nil
	if term.t.Failed() {
		term.t.Logf("a terminal showed:\n%s", term.output())
	}
}
