package server

import (
	"context"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/rowcast/rowcast/internal/api"
)

func scraped(t *testing.T) string {
	running := api.Worker{State: api.StateRunning, Node: "a", Retries: 2}
	copies := []api.Copy{{}, {Sink: "lake", Missing: 1, Extra: 2}}
	a := NewAPI("a", nil)
	a.MountMetrics(func(context.Context) Readings {
		return Readings{
			Pipelines: []api.Pipeline{
				{
					Name: "shop",
					Source: &api.SourceWorker{Worker: running, Owned: true,
						Rows: 7, LagSeconds: 0.5, RetentionSeconds: new(60.0), Reads: []api.Read{{Rows: 5, Estimate: 20}, {Rows: 9, Estimate: 1}}},
					Sinks: []api.SinkWorker{{Name: "lake", Worker: running, LagRecords: 4}},
				},
				{Name: "elsewhere", Source: &api.SourceWorker{State: api.StateStarting, Node: "a"}},
			},
			Verified: map[string][]api.Verified{"shop": {
				{Table: `db."t"`, Copies: copies, Time: time.Unix(99, 0)},
				{Table: "db.mended", Copies: copies, Repaired: true},
			}},
		}
	})
	answer := httptest.NewRecorder()
	a.Site().Handler.ServeHTTP(answer, httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/metrics", nil))
	return answer.Body.String()
}

func TestMetrics(t *testing.T) {
	text := scraped(t)
	for _, line := range []string{
		`rowcast_worker_state{pipeline="shop",state="running",worker="lake"} 1`,
		`rowcast_worker_state{pipeline="shop",state="blocked",worker="source"} 0`,
		`rowcast_rows_total{pipeline="shop",worker="source"} 7`,
		`rowcast_lag_seconds{pipeline="shop",worker="source"} 0.5`,
		`rowcast_lag_records{pipeline="shop",worker="lake"} 4`,
		`rowcast_snapshot_rows{pipeline="shop"} 14`,
		`rowcast_snapshot_estimated_rows{pipeline="shop"} 29`,
		`rowcast_verify_differences{copy="lake",pipeline="shop",table="db.\"t\""} 3`,
		`rowcast_verify_differences{copy="lake",pipeline="shop",table="db.mended"} 0`,
		`rowcast_source_owned{pipeline="elsewhere"} 0`,
	} {
		if !strings.Contains(text, "\n"+line+"\n") {
			t.Errorf("missing: %s", line)
		}
	}
	if strings.Contains(text, `rowcast_lag_seconds{pipeline="elsewhere"`) {
		t.Error("a node reports the lag of a source that it does not own")
	}
}

func TestManualDashboardAndAlertsNameRealMetrics(t *testing.T) {
	names := func(text string) map[string]bool {
		set := map[string]bool{}
		for _, name := range regexp.MustCompile(`\browcast_[a-z_]+`).FindAllString(text, -1) {
			set[name] = true
		}
		return set
	}
	const manual = "docs/operations.md"
	served := names(scraped(t))
	for _, file := range []string{manual, "configs/monitoring/alerts.yaml", "configs/monitoring/dashboard.json"} {
		text, err := os.ReadFile("../../" + file)
		if err != nil {
			t.Fatal(err)
		}
		named := names(string(text))
		for name := range named {
			if !served[name] {
				t.Errorf("%s names %s, which is not served", file, name)
			}
		}
		for name := range served {
			if file == manual && !named[name] {
				t.Errorf("%s lacks %s", file, name)
			}
		}
	}
}
