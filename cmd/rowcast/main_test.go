package main

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/rowcast/rowcast/internal/api"
	"github.com/rowcast/rowcast/test/servers"
)

func rowcast(t *testing.T, input string, args ...string) (status int, output string) {
	var out strings.Builder
	status = execute(t.Context(), args, strings.NewReader(input), &out, &out)
	return status, out.String()
}

// answering returns the URL of a daemon that gives one answer, and the calls that it gets.
func answering[T any](t *testing.T, answer T) (url string, calls chan string) {
	calls = make(chan string, 8)
	daemon := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		calls <- strings.TrimSpace(r.Method + " " + strings.TrimPrefix(r.RequestURI, "/api/v1") + " " + string(body))
		_ = json.NewEncoder(w).Encode(answer)
	}))
	t.Cleanup(daemon.Close)
	return daemon.URL, calls
}

func TestWrongUsageIsStatus2(t *testing.T) {
	for line, says := range map[string]string{
		"stauts":                   `did you mean "status"`,
		"schemas":                  "name a command",
		"pause":                    "PIPELINE[/SINK] is missing",
		"pause shop/":              "expected PIPELINE[/SINK]",
		"wait shop/lake":           "expected PIPELINE",
		"wait shop --timeout 5":    `a duration like "30s"`,
		"rebuild shop":             "expected PIPELINE/SINK",
		"refresh shop orders":      "expected DB.TABLE",
		"schemas pin shop a.b one": "expected ID",
		"schemas check shop A B":   "in quotes",
		"tail t --all --last 1":    "none of the others",
		"status --jsno":            "unknown flag",
		"init me:password@db":      "MYSQL_PASSWORD",
	} {
		if status, output := rowcast(t, "", strings.Fields(line)...); status != exitUsage || !strings.Contains(output, says) {
			t.Errorf("%s: status %d: %s", line, status, output)
		}
	}
}

func TestMigrationMayBeginWithAComment(t *testing.T) {
	url, calls := answering(t, []api.Impact{})
	if status, output := rowcast(t, "", "schemas", "check", "shop", "-- up\nDROP TABLE t", "--api", url); status != exitOK {
		t.Fatalf("status %d: %s", status, output)
	}
	if call := <-calls; !strings.Contains(call, `-- up\nDROP TABLE t`) {
		t.Errorf("got %s", call)
	}
}

func TestCommandsMakeTheirCalls(t *testing.T) {
	for line, want := range map[string]string{
		"pause shop/lake":                `POST /pipelines/shop/pause {"worker":"lake"}`,
		"restart shop":                   `POST /pipelines/shop/restart {}`,
		"refresh shop a.b --where id":    `POST /pipelines/shop/refresh {"table":"a.b","where":"id"}`,
		"resync shop --from f:4":         `POST /pipelines/shop/resync {"from":"f:4"}`,
		"rebuild shop/lake a.b":          `POST /pipelines/shop/rebuild {"table":"a.b","worker":"lake"}`,
		"schemas pin shop a.b 7":         `POST /pipelines/shop/schemas/pin {"schema_id":7,"table":"a.b"}`,
		"schemas hive shop a.b --sink s": `GET /pipelines/shop/schemas/hive?table=a.b&worker=s`,
		"forget shop":                    `POST /pipelines/shop/forget {}`,
		"tail t -n 0 -f":                 `GET /topics/t/records?follow=true&last=0`,
	} {
		url, calls := answering(t, api.Done{})
		if status, output := rowcast(t, "y\n", append(strings.Fields(line), "--api", url)...); status != exitOK {
			t.Errorf("%s: status %d: %s", line, status, output)
		} else if got := <-calls; got != want {
			t.Errorf("%s: got %s, want %s", line, got, want)
		}
	}
}

func TestCompletionOffersTheDaemonsNames(t *testing.T) {
	url, _ := answering(t, api.Status{Pipelines: []api.Pipeline{{Name: "shop", Sinks: []api.SinkWorker{{Name: "lake"}}, Tables: []api.Table{{Table: "a.b"}}}}})
	for line, want := range map[string]string{"pause": "shop\nshop/lake\n:", "rebuild": "shop/lake\n:", "verify shop": "a.b\n:"} {
		if _, got := rowcast(t, "", append(strings.Fields("__complete "+line), "--api", url, "")...); !strings.HasPrefix(got, want) {
			t.Errorf("%s: got %q", line, got)
		}
	}
}

func TestForgetAsksFirst(t *testing.T) {
	url, calls := answering(t, api.Done{})
	for _, answer := range []string{"", "\n", "no\n"} {
		if status, _ := rowcast(t, answer, "forget", "shop", "--api", url); status != exitFailed || len(calls) > 0 {
			t.Errorf("the answer %q gave status %d and %d calls", answer, status, len(calls))
		}
	}
}

func TestDifferenceIsStatus1(t *testing.T) {
	differs := api.Verification{Table: "a.b", Copies: []api.Copy{{Missing: 1}}}
	for want, answer := range []api.Verified{exitOK: {Verification: differs, Repaired: true}, exitFailed: {Verification: differs}} {
		url, _ := answering(t, []api.Verified{answer})
		if status, output := rowcast(t, "", "verify", "shop", "--api", url); status != want {
			t.Errorf("verify: status %d: %s", status, output)
		}
	}
	for want, answer := range []api.Impact{exitOK: {Breaking: []string{"x"}, Accepted: true}, exitFailed: {Breaking: []string{"x"}}} {
		url, _ := answering(t, []api.Impact{answer})
		if status, output := rowcast(t, "", "schemas", "check", "shop", "ALTER", "--api", url); status != want {
			t.Errorf("schemas check: status %d: %s", status, output)
		}
	}
}

func TestStatusShowsCauseAndFixAsText(t *testing.T) {
	since := time.Now().Add(-50 * time.Hour)
	url, _ := answering(t, api.Status{Pipelines: []api.Pipeline{{
		Name: "shop",
		Source: &api.SourceWorker{
			State: api.StateBlocked, Since: since, Cause: "table a.\x1b[2J changed", Fix: "accept it",
			Rows: 1234567, LagSeconds: 75, Position: api.Position{File: "binlog.000002", Offset: 4},
		},
		Sinks: []api.SinkWorker{{Name: "lake", Kind: "s3", State: api.StateRunning, Since: since, DeadLetters: 1}},
	}}})
	const want = `WORKER     KIND   STATE    FOR    LAG    ROWS       POSITION
shop       mysql  blocked  2d02h  1m15s  1,234,567  binlog.000002:4
shop/lake  s3     running  2d02h  0s     0

shop is blocked: table a.` + "\ufffd" + `[2J changed
  fix: accept it

shop:
  1 dead letter; see ` + "`rowcast dlq list shop/lake`\n"
	if _, got := rowcast(t, "", "status", "--api", url); got != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}

func TestFailuresAreStatus1(t *testing.T) {
	nobody, err := servers.FreeAddr()
	if err != nil {
		t.Fatal(err)
	}
	bad := filepath.Join(t.TempDir(), "bad.yaml")
	if err := os.WriteFile(bad, []byte("kafka:\n  broker: a:1\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		args []string
		says string
	}{
		{[]string{"run", "-c", bad}, `line 2: kafka.broker: unknown key; did you mean "brokers"?`},
		{[]string{"check", "-c", bad}, "line 2"},
		{[]string{"run", "-c", bad + ".absent"}, "rowcast init"},
		{[]string{"status", "--api", "http://me:hunter@" + nobody}, "no answer from the daemon at " + nobody},
	} {
		if status, output := rowcast(t, "", c.args...); status != exitFailed || !strings.Contains(output, c.says) || strings.Contains(output, "hunter") {
			t.Errorf("%v: status %d: %s", c.args, status, output)
		}
	}
}

func bePatientFor(t *testing.T, d time.Duration) {
	was := patience
	t.Cleanup(func() { patience = was })
	patience = d
}

func TestCommandsGiveUpOnAFrozenDaemon(t *testing.T) {
	thaw := make(chan struct{})
	daemon := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { <-thaw }))
	defer daemon.Close()
	defer close(thaw)
	bePatientFor(t, 10*time.Millisecond)
	for _, command := range []string{"status", "pause shop", "reload", "forget shop --yes", "wait shop", "verify shop", "tail topic --follow"} {
		status, output := rowcast(t, "", append(strings.Fields(command), "--api", daemon.URL)...)
		if status != exitFailed || !strings.Contains(output, "no answer from the daemon") {
			t.Errorf("%s: status %d: %s", command, status, output)
		}
	}
}

func TestLongCommandGoesOnWhileTheDaemonAnswers(t *testing.T) {
	probes := make(chan struct{}, 100)
	daemon := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/healthz" {
			probes <- struct{}{}
			return
		}
		for range 8 { // longer than the patience
			select {
			case <-probes:
			case <-r.Context().Done():
			}
		}
		_ = json.NewEncoder(w).Encode(api.Done{Message: "caught up"})
	}))
	defer daemon.Close()
	bePatientFor(t, time.Second)
	if status, output := rowcast(t, "", "wait", "shop", "--api", daemon.URL); status != exitOK {
		t.Errorf("status %d: %s", status, output)
	}
}
