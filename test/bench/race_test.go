//go:build bench

package bench

import (
	"maps"
	"math"
	"net/http"
	"slices"
	"sync"
	"testing"
	"time"
)

var (
	backlog  = workload{name: "backlog", shape: orders, rows: 2_000_000, write: inserts}
	oneRow   = workload{name: "one-row", shape: orders, rows: 600_000, write: oneRowChanges}
	snapshot = workload{name: "snapshot", shape: orders, rows: 5_000_000}
)

// sampleRows is how many rows Debezium reads in a trial, and with its defaults,
// which would need minutes for all.
const sampleRows = 400_000

// race is one measurement, taken of rowcast, of its limit and of Debezium.
type race struct {
	workload
	// measure returns the figure to be made small.
	measure func(capture, *testing.B, *dataset) time.Duration
	limit   func(*dataset, *testing.B)
	// trials are changes to Debezium's tuning, of which it keeps the best.
	trials map[string]settings
}

// BenchmarkRace runs the contenders in turn on the same data and servers.
func BenchmarkRace(b *testing.B) {
	warmServers(b)
	// One JVM runs every race, and so is warmer for each than for the last.
	best := sync.OnceValue(func() *worker { return startWorker(b, tuned) })
	plain := sync.OnceValue(func() *worker { return startWorker(b, defaults) })
	for _, race := range []race{
		{workload: backlog, measure: capture.drain, limit: (*dataset).bare, trials: queues},
		{workload: oneRow, measure: capture.drain, limit: (*dataset).bare},
		{workload: snapshot, measure: capture.drain, limit: (*dataset).bare, trials: threads},
		{workload: live("latency"), measure: capture.latency, limit: (*dataset).bareTransactions, trials: polls},
	} {
		b.Run(race.name, func(b *testing.B) {
			d := race.prepare(b)
			for range *runs {
				b.Run("bare", func(b *testing.B) { race.limit(d, b) })
				if d.write != nil && d.rows > 0 {
					b.Run("library", d.library)
				}
				b.Run("rowcast", func(b *testing.B) { race.measure(rowcast(b, d), b, d) })
			}
			if d.write == nil {
				b.Run("verify", func(b *testing.B) { publish(b, d).command(b, "verify") })
			}
			if *peers {
				best().race(b, "debezium", *runs, race, d)
				race.trials = nil
				plain().race(b, "debezium-defaults", 1, race, d.first(sampleRows))
			}
		})
	}
	b.Run("start", func(b *testing.B) {
		d := workload{shape: orders, rows: transactionRows, fixed: true}.prepare(b)
		for range *runs {
			b.Run("rowcast", func(b *testing.B) { rowcast(b, d).firstRecord(b) })
			if *peers {
				b.Run("debezium", func(b *testing.B) { newWorker(b, forStarting).launch(b, d).firstRecord(b) })
			}
		}
		if *peers {
			b.Run("debezium-defaults", func(b *testing.B) { newWorker(b, defaults).launch(b, d).firstRecord(b) })
		}
	})
}

// race runs Debezium, which is frozen between races so that it takes no time from others.
func (w *worker) race(b *testing.B, name string, runs int, r race, d *dataset) {
	w.Thaw()
	defer w.Freeze()
	http.DefaultClient.CloseIdleConnections() // a thawed worker drops those that timed out
	w.warmUp(b, d, min(d.rows/2, 1_000_000))
	base, least := w.connector, time.Duration(math.MaxInt64)
	best := base
	for _, trial := range slices.Sorted(maps.Keys(r.trials)) {
		w.connector = base.with(r.trials[trial])
		b.Run("trial:"+trial, func(b *testing.B) {
			if figure := r.measure(w.capture(b, d), b, d.first(sampleRows)); figure < least {
				best, least = w.connector, figure
			}
		})
	}
	w.connector = best
	for range runs {
		b.Run(name, func(b *testing.B) { r.measure(w.capture(b, d), b, d) })
	}
}

// warmServers has the broker's JVM compile its hot paths before anything is timed.
func warmServers(b *testing.B) {
	b.Run("warm-up", func(b *testing.B) {
		d := workload{shape: orders, rows: 500_000, write: inserts}.prepare(b)
		// Its CPU time for each row goes on falling for about ten million.
		for range 20 {
			b.Run("backlog", func(b *testing.B) {
				c := rowcast(b, d)
				observe(b, c.rig, c.prefix, 1).await(d.records)
			})
		}
		c := rowcast(b, d)
		startTraffic(b, c.rig, c.prefix+"t0", d.insertMark).flow(4 * latencyWindow)
	})
}
