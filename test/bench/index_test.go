//go:build bench

package bench

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/rowcast/rowcast/test/rig"
)

// BenchmarkIndex fills indexes from topics, beside the same documents posted ready-made.
func BenchmarkIndex(b *testing.B) {
	oneTable := workload{name: "one-table", shape: orders, rows: 500_000}
	many := manyTables(100_000)
	many.name = "500-tables"
	for _, w := range []workload{oneTable, many} {
		b.Run(w.name, func(b *testing.B) {
			p := publish(b, w.prepare(b), withIndex, withLake)
			deleteIndexes := func() {
				must(b, p.rig.Search().Call(context.Background(), http.MethodDelete, "/*"+p.rig.Name+"*?expand_wildcards=all", "", nil))
			}
			b.Cleanup(deleteIndexes)
			// A sink with a new name has a new consumer group, and so reads everything again.
			fillAs := func(b *testing.B, name string, change func(sink rig.Map)) {
				p.pipeline.Sinks = nil
				p.daemon.Reload()
				deleteIndexes()
				p.fill(b, func() {
					sink := p.pipeline.WithIndex().Sinks[0]
					sink.Set("name", name)
					// Otherwise the last refresh waits some 5 s whenever it happens to start a merge.
					sink.Set("elasticsearch.settings", rig.Map{"merge_on_flush.enabled": false})
					change(sink)
				})
			}
			asIs := func(rig.Map) {}
			if w.tables == 0 {
				b.Run("warm-up", func(b *testing.B) {
					fillAs(b, "warm", asIs)
					p.copyIndexes(b).post(b, p)
				})
				b.Run("far", func(b *testing.B) {
					fillAs(b, "far", func(sink rig.Map) { sink.Set("elasticsearch.urls", []string{farURL(b, string(p.rig.Search()))}) })
				})
			}
			// The server's own speed varies more than the two differ, so they take turns.
			turns := 1
			if w.tables == 0 {
				turns = 3
			}
			for turn := range turns {
				b.Run("rowcast", func(b *testing.B) { fillAs(b, fmt.Sprint("turn", turn), asIs) })
				b.Run("bare", func(b *testing.B) {
					copies := p.copyIndexes(b)
					p.pipeline.Sinks = nil
					p.daemon.Reload()
					deleteIndexes()
					copies.post(b, p)
				})
			}
			if w.tables == 0 {
				b.Run("refill", func(b *testing.B) { fillAs(b, rig.IndexSink, asIs) })
				b.Run("rebuild", func(b *testing.B) { p.time(b, func() { p.daemon.OK("rebuild", p.pipeline.Name+"/"+rig.IndexSink) }) })
				b.Run("whole-path", func(b *testing.B) {
					p.pipeline.WithFiles(rig.Parquet)
					p.time(b, func() { p.db.Exec("UPDATE t0 SET quantity = quantity + 1") })
				})
				b.Run("verify", func(b *testing.B) { p.command(b, "verify") })
			}
		})
	}
}

// readyMade holds the requests that make a copy of some indexes.
type readyMade struct {
	definitions map[string][]byte
	bulks       [][]byte
}

// These are the sink's defaults.
const bulkBytes, bulkSenders = 2 << 20, 4

// copyIndexes reads back what the sink wrote, and fails if that is not every row.
func (p published) copyIndexes(b *testing.B) readyMade {
	ask := func(method, path, body string, reply any) {
		must(b, p.rig.Search().Call(b.Context(), method, path, body, reply))
	}
	all := "/" + p.pipeline.Name + ".*"
	ask(http.MethodPost, all+"/_refresh", "", nil)
	var indexes map[string]struct {
		Mappings json.RawMessage
		Settings struct{ Index map[string]json.RawMessage }
	}
	ask(http.MethodGet, all, "", &indexes)
	made := readyMade{definitions: map[string][]byte{}, bulks: [][]byte{nil}}
	for name, index := range indexes {
		for _, given := range []string{"uuid", "version", "creation_date", "provided_name"} {
			delete(index.Settings.Index, given)
		}
		definition, err := json.Marshal(map[string]any{"mappings": index.Mappings, "settings": index.Settings.Index})
		must(b, err)
		made.definitions["copy-"+name] = definition
	}
	path, body := all+"/_search?scroll=1m", `{"size": 10000, "version": true, "sort": ["_doc"]}`
	for count := 0; count < p.rows; {
		var page struct {
			Scroll string `json:"_scroll_id"`
			Hits   struct {
				Hits []struct {
					Index   string          `json:"_index"`
					ID      string          `json:"_id"`
					Version int64           `json:"_version"`
					Source  json.RawMessage `json:"_source"`
				}
			}
		}
		if ask(http.MethodPost, path, body, &page); len(page.Hits.Hits) == 0 {
			b.Fatalf("the indexes hold %d documents, not %d", count, p.rows)
		}
		for _, hit := range page.Hits.Hits {
			if len(made.bulks[len(made.bulks)-1]) > bulkBytes {
				made.bulks = append(made.bulks, nil)
			}
			bulk := &made.bulks[len(made.bulks)-1]
			*bulk = fmt.Appendf(*bulk, `{"index":{"_index":"copy-%s","_id":%q,"version":%d,"version_type":"external"}}`+"\n%s\n", hit.Index, hit.ID, hit.Version, hit.Source)
		}
		count += len(page.Hits.Hits)
		path, body = "/_search/scroll", fmt.Sprintf(`{"scroll": "1m", "scroll_id": %q}`, page.Scroll)
	}
	ask(http.MethodDelete, "/_search/scroll/_all", "", nil)
	return made
}

// post reports the time to create, fill and refresh the indexes, as a sink must before `wait` ends.
func (m readyMade) post(b *testing.B, p published) {
	url := string(p.rig.Search())
	var senders errgroup.Group
	senders.SetLimit(bulkSenders)
	watch := startStopwatch(b, processes{contender: os.Getpid(), "index": p.stores["index"]})
	for name, definition := range m.definitions {
		senders.Go(func() error {
			_, err := call(http.MethodPut, url+"/"+name, bytes.NewReader(definition))
			return err
		})
	}
	must(b, senders.Wait())
	for _, bulk := range m.bulks {
		senders.Go(func() error {
			answer, err := call(http.MethodPost, url+"/_bulk?filter_path=errors", bytes.NewReader(bulk))
			if err == nil && !strings.Contains(string(answer), "false") {
				err = fmt.Errorf("bulk request: %s", answer)
			}
			return err
		})
	}
	must(b, senders.Wait())
	_, err := call(http.MethodPost, url+"/copy-"+p.pipeline.Name+".*/_refresh", nil)
	must(b, err)
	watch.report(p.rows)
}
