package main

import (
	"cmp"
	"context"
	"embed"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/hookline/hookline/internal/harness/apache"
)

//go:embed peers
var peerFiles embed.FS

// peerFile writes one of the peers' programs or configs to the testbed's folder.
func (tb *testbed) peerFile(name string) (string, error) {
	content, err := peerFiles.ReadFile("peers/" + name)
	if err != nil {
		return "", err
	}
	path := filepath.Join(tb.dir, name)
	return path, os.WriteFile(path, content, 0o600)
}

// bento starts Bento with one of its configs, on the testbed's events topic.
func (tb *testbed) bento(config string, env ...string) (*program, error) {
	binary := os.Getenv("BENTO")
	if binary == "" {
		return nil, errors.New("set BENTO to the path of a Bento binary, or leave out the peers with -alone")
	}
	path, err := tb.peerFile(config)
	if err != nil {
		return nil, err
	}
	return tb.start(append(env, "GOGC=400", "BROKER="+tb.broker.Address, "TOPIC="+tb.cluster.Topics.Events()), binary, "-c", path)
}

func (tb *testbed) bentoIngress(listen string) (*program, error) {
	return tb.bento("bento-receive.yaml", "LISTEN="+listen)
}

// bare builds that peer, and returns what starts it.
func (tb *testbed) bare(ctx context.Context, linger time.Duration) (func(listen string) (*program, error), error) {
	path := filepath.Join(tb.dir, "bare")
	build := exec.CommandContext(ctx, "go", "build", "-o", path, "./bench/bare")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if output, err := build.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("build bare: %w\n%s", err, output)
	}
	return func(listen string) (*program, error) {
		return tb.start([]string{"GOGC=400"}, path, "-listen", listen, "-broker", tb.broker.Address, "-topic", tb.cluster.Topics.Events(), "-linger", linger.String())
	}, nil
}

// streams starts the Kafka Streams peer, which ends after count events.
func (tb *testbed) streams(ctx context.Context, application string, count int) (*program, error) {
	classpath, err := apache.Classpath(ctx)
	if err != nil {
		return nil, err
	}
	return tb.java(ctx, classpath, "StreamsDedup", application, fmt.Sprint(count))
}

func (tb *testbed) flink(ctx context.Context, job string) (*program, error) {
	pom, err := peerFiles.ReadFile("peers/flink-pom.xml")
	if err != nil {
		return nil, err
	}
	classpath, err := apache.Jars(ctx, "flink", pom)
	if err != nil {
		return nil, err
	}
	return tb.java(ctx, classpath, "FlinkDedup", job)
}

// java compiles a peer and runs it on the testbed's events topic. JAVA may have flags after the program's path.
func (tb *testbed) java(ctx context.Context, classpath, class string, args ...string) (*program, error) {
	source, err := tb.peerFile(class + ".java")
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp(tb.dir, "java")
	if err != nil {
		return nil, err
	}
	command := strings.Fields(cmp.Or(os.Getenv("JAVA"), "java"))
	compile := exec.CommandContext(ctx, command[0], "-cp", classpath, "com.sun.tools.javac.Main", "-d", dir, source)
	if output, err := compile.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("compile %s: %w\n%s", class, err, output)
	}
	command = append(command, "-XX:+UseParallelGC", "-Xmx600m", "-Djava.io.tmpdir="+dir, "-cp", dir+":"+classpath, class, tb.broker.Address, tb.cluster.Topics.Events())
	p, err := tb.start(nil, append(command, args...)...)
	if err != nil {
		return nil, err
	}
	p.dir = dir
	return p, nil
}
