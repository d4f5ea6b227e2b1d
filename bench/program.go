package main

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/procfs"

	"github.com/hookline/hookline/internal/harness/process"
)

// program is a candidate's process.
type program struct {
	*process.Process
	log string
	// admin is the address of hookline's admin listener.
	admin string
	dir   string
}

// end kills the program and frees its disk.
func (p *program) end() {
	p.Kill()
	_ = os.RemoveAll(p.dir) // otherwise it is removed with the testbed's folder
}

func (tb *testbed) start(env []string, command ...string) (*program, error) {
	log, err := os.CreateTemp(tb.dir, "log")
	if err != nil {
		return nil, err
	}
	defer log.Close()
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Env, cmd.Stdout, cmd.Stderr = append(os.Environ(), env...), log, log
	started, err := process.Start(cmd)
	return &program{Process: started, log: log.Name()}, err
}

const (
	adminToken    = "bench-token-bench-token"
	signingSecret = "whsec_bench"
	handlerSecret = "whsec_YmVuY2gtYmVuY2gtYmVuY2gtYmVuY2gtYmVuY2g="
)

// config writes a config file for the testbed's installation, with more sections.
func (tb *testbed) config(dir, sections string) (string, error) {
	path := filepath.Join(dir, "hookline.yaml")
	return path, os.WriteFile(path, fmt.Appendf(nil, "kafka: {brokers: [%q], topic_prefix: %s%s}\n%s\n", tb.broker.Address, tb.cluster.Topics, tb.kafka, sections), 0o600)
}

// serve starts one role of hookline with default settings, a Stripe source and the given sections.
func (tb *testbed) serve(role, sections string) (*program, error) {
	dir, err := os.MkdirTemp(tb.dir, "hookline")
	if err != nil {
		return nil, err
	}
	admin, err := freeAddress()
	if err != nil {
		return nil, err
	}
	config, err := tb.config(dir, fmt.Sprintf("admin: {listen: %q, token: %s}\nsources: {billing: {provider: stripe, secrets: [%s]}%s}\n%s",
		admin, adminToken, signingSecret, tb.sources, sections))
	if err != nil {
		return nil, err
	}
	p, err := tb.start(nil, tb.hookline, "serve", "--roles", role, "--config", config, "--data-dir", dir)
	if err != nil {
		return nil, err
	}
	p.admin, p.dir = admin, dir
	return p, nil
}

// await is like the package's await function, but also fails if the program exits first.
func (p *program) await(ctx context.Context, what string, done func() (bool, error)) error {
	return await(ctx, what, func() (bool, error) {
		exited := p.Exited()
		finished, err := done()
		if exited && !finished {
			output, _ := os.ReadFile(p.log)
			return false, fmt.Errorf("it ended before %s:\n%s", what, output[max(len(output)-4000, 0):])
		}
		return finished, err
	})
}

// usage is a reading of a process.
type usage struct {
	at        time.Time
	cpu       time.Duration
	peakBytes uint64
}

func (p *program) usage() (usage, error) { return usageOf(p.PID()) }

func usageOf(pid int) (usage, error) {
	proc, err := procfs.NewProc(pid)
	if err != nil {
		return usage{}, err
	}
	stat, err := proc.Stat()
	if err != nil {
		return usage{}, err
	}
	status, err := proc.NewStatus()
	return usage{at: time.Now(), cpu: time.Duration(stat.CPUTime() * float64(time.Second)), peakBytes: status.VmHWM}, err
}

// share is how much of one core was used between two readings.
func (u usage) share(before usage) float64 {
	return float64(u.cpu-before.cpu) / float64(u.at.Sub(before.at))
}

// microsEach is the CPU between two readings for each of some events.
func (u usage) microsEach(before usage, events int64) float64 {
	return float64((u.cpu - before.cpu).Microseconds()) / float64(events)
}

// since returns the measurements for the events that were processed between two readings.
func (u usage) since(before usage, events int64) []measurement {
	return []measurement{
		{"events/s", float64(events) / u.at.Sub(before.at).Seconds()},
		{"events/CPU-second", float64(events) / (u.cpu - before.cpu).Seconds()},
		{"peak MB", float64(u.peakBytes) / 1e6},
	}
}

// profile saves hookline's next seconds of CPU, and its heap then, if profiles are asked for.
func (tb *testbed) profile(ctx context.Context, p *program, seconds int) {
	if tb.profiles == "" || p.admin == "" {
		return
	}
	go func() {
		for _, kind := range []struct{ name, path string }{{"cpu", fmt.Sprint("profile?seconds=", seconds)}, {"heap", "heap"}} {
			if err := download(ctx, "http://"+p.admin+"/debug/pprof/"+kind.path, filepath.Join(tb.profiles, tb.row+"-"+kind.name+".prof")); err != nil {
				fmt.Fprintln(os.Stderr, "no profile:", err)
			}
		}
	}()
}

func download(ctx context.Context, url, path string) error {
	body, err := get(ctx, url)
	if err != nil {
		return err
	}
	return os.WriteFile(path, body, 0o600)
}

func get(ctx context.Context, url string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "Bearer "+adminToken)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	return io.ReadAll(response.Body)
}

// metric adds up the series of one of hookline's metrics. It is 0 until the program listens.
func (p *program) metric(ctx context.Context, name string) (sum float64) {
	page, _ := get(ctx, "http://"+p.admin+"/metrics")
	for line := range strings.Lines(string(page)) {
		if strings.HasPrefix(line, name+"{") {
			value, _ := strconv.ParseFloat(strings.TrimSpace(line[strings.LastIndexByte(line, ' '):]), 64)
			sum += value
		}
	}
	return sum
}

func (p *program) awaitMetric(ctx context.Context, name string, atLeast int) error {
	return p.await(ctx, fmt.Sprint(name, " is ", atLeast), func() (bool, error) { return p.metric(ctx, name) >= float64(atLeast), nil })
}

func freeAddress() (string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	return listener.Addr().String(), listener.Close()
}
