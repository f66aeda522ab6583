//go:build e2e && full

// Package interop runs clients that others wrote against the registry and the
// topics: Confluent's Python client, Apache Avro's Java library and Kafka Streams.
package interop

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/rowcast/rowcast/test/rig"
	"github.com/rowcast/rowcast/test/servers"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// output runs a program and decodes each line that it prints.
func output[T any](t *testing.T, input []byte, program string, args ...string) (lines []T) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), rig.Patience)
	defer cancel()
	cmd := exec.CommandContext(ctx, program, args...)
	var log strings.Builder
	cmd.Stdin, cmd.Stderr = bytes.NewReader(input), &log
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s", filepath.Base(program), err, &log)
	}
	for dec := json.NewDecoder(bytes.NewReader(out)); dec.More(); {
		var line T
		must(t, dec.Decode(&line))
		lines = append(lines, line)
	}
	return lines
}

func python[T any](t *testing.T, script string, args ...string) []T {
	t.Helper()
	interpreter, err := servers.Python(t.Context(), "confluent-python", "confluent-kafka[avro,json,protobuf]==2.16.2", "grpcio-tools==1.86.1")
	must(t, err)
	return output[T](t, nil, interpreter, append([]string{"-I", filepath.Join("python", script)}, args...)...)
}

// javaCommand compiles the programs in the folder java, and returns the command that runs one.
var javaCommand = sync.OnceValues(func() ([]string, error) {
	ctx := context.Background()
	libraries, err := servers.Maven(ctx, "java-clients",
		"org.apache.avro:avro-compiler:1.12.2", "org.apache.kafka:kafka-streams:4.4.0", "org.slf4j:slf4j-nop:2.0.20")
	if err != nil {
		return nil, err
	}
	classes, err := servers.ScratchDir("java")
	if err != nil {
		return nil, err
	}
	sources, _ := filepath.Glob(filepath.Join("java", "*.java"))
	flags := []string{"-J-XX:TieredStopAtLevel=1", "--release", "25", "-Xlint:all,-path", "-Werror", "-proc:none", "-cp", libraries, "-d", classes}
	if out, err := exec.Command("javac", append(flags, sources...)...).CombinedOutput(); err != nil {
		return nil, fmt.Errorf("javac: %w\n%s", err, out)
	}
	return []string{"java", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Dstdout.encoding=UTF-8", "--enable-native-access=ALL-UNNAMED", "-cp", classes + ":" + libraries}, nil
})

func java[T any](t *testing.T, input []byte, args ...string) []T {
	t.Helper()
	command, err := javaCommand()
	must(t, err)
	return output[T](t, input, command[0], slices.Concat(command[1:], args)...)
}
