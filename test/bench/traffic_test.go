//go:build bench

package bench

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/sync/errgroup"
	"golang.org/x/time/rate"

	"github.com/rowcast/rowcast/test/rig"
)

// transactionsPerSecond is the rate of live traffic.
const transactionsPerSecond = 1000

const leadIn, latencyWindow = 3 * time.Second, 5 * time.Second

// live returns a workload whose table is empty until traffic starts.
func live(name string) workload {
	return workload{name: name, shape: orders, fixed: true, write: func(*dataset) {}}
}

// A mark is the time at which its transaction was sent, as text between two
// fences. It can be found in a record of any format without decoding it.
const fence = "@@"

func newMark() string { return fence + strconv.FormatInt(time.Now().UnixNano(), 10) + fence }

func readMark(value []byte) (sent time.Time, ok bool) {
	_, rest, _ := bytes.Cut(value, []byte(fence+"1"))
	digits, _, _ := bytes.Cut(rest, []byte(fence))
	nanoseconds, err := strconv.ParseInt("1"+string(digits), 10, 64)
	return time.Unix(0, nanoseconds), err == nil && len(digits) > 0
}

func (d *dataset) insertMark(mark string) error {
	_, err := d.db.Pool.Exec(fmt.Sprintf("INSERT INTO t0 VALUES (%d, 1, 2, 3, 4.5, 'new', 'user@example.com', '%s', 6.7, 0, '2026-01-01', NOW(6))", time.Now().UnixNano(), mark))
	return err
}

// traffic is a steady writer of marks, and a read_committed consumer of them.
type traffic struct {
	b *testing.B

	mu       sync.Mutex
	arrivals []arrival
}

type arrival struct{ sent, seen time.Time }

// startTraffic returns once marks arrive. They flow until b ends, as near to
// transactionsPerSecond as write allows.
func startTraffic(b *testing.B, r *rig.Rig, topic string, write func(mark string) error) *traffic {
	t := &traffic{b: b}
	client := newClient(b, r, kgo.ConsumeTopics(topic))
	group, ctx := errgroup.WithContext(b.Context())
	group.Go(func() error {
		for pace := rate.NewLimiter(transactionsPerSecond, 10); pace.Wait(ctx) == nil; {
			if err := write(newMark()); err != nil {
				return err
			}
		}
		return nil
	})
	group.Go(func() error { t.consume(ctx, client); return nil })
	b.Cleanup(func() { must(b, group.Wait()) })
	t.catchUp()
	return t
}

func (t *traffic) consume(ctx context.Context, client *kgo.Client) {
	for ctx.Err() == nil {
		fetches := client.PollFetches(ctx)
		seen := time.Now()
		t.mu.Lock()
		fetches.EachRecord(func(r *kgo.Record) {
			if sent, ok := readMark(r.Value); ok {
				t.arrivals = append(t.arrivals, arrival{sent, seen})
			}
		})
		t.mu.Unlock()
	}
}

// catchUp waits for a mark that is sent after the call, and returns the arrivals
// since the last call.
func (t *traffic) catchUp() []arrival {
	for now := time.Now(); time.Since(now) < rig.Patience; time.Sleep(pollInterval) {
		t.mu.Lock()
		if arrivals := t.arrivals; len(arrivals) > 0 && arrivals[len(arrivals)-1].sent.After(now) {
			t.arrivals = []arrival{arrivals[len(arrivals)-1]}
			t.mu.Unlock()
			return arrivals
		}
		t.mu.Unlock()
	}
	t.b.Fatal("marks have stopped arriving")
	return nil
}

// flow lets the traffic run for a time, and returns what arrived.
func (t *traffic) flow(d time.Duration) []arrival {
	time.Sleep(d)
	return t.catchUp()
}

// reportLatency returns the 99th percentile.
func (t *traffic) reportLatency(watched processes) time.Duration {
	t.flow(leadIn)
	watch := startStopwatch(t.b, watched)
	arrivals := t.flow(latencyWindow)
	watch.report(len(arrivals))
	delays := make([]time.Duration, len(arrivals))
	for i, a := range arrivals {
		delays[i] = a.seen.Sub(a.sent)
	}
	slices.Sort(delays)
	t.b.ReportMetric(delays[len(delays)/2].Seconds()*1000, "p50-ms")
	p99 := delays[len(delays)*99/100]
	t.b.ReportMetric(p99.Seconds()*1000, "p99-ms")
	return p99
}

// latency reports the time from sending a transaction to MySQL to seeing its record.
func (c capture) latency(b *testing.B, d *dataset) time.Duration {
	// The next contender starts where this one stops.
	b.Cleanup(func() { d.from = d.position() })
	t := startTraffic(b, c.rig, c.prefix+"t0", d.insertMark)
	if c.daemon != nil {
		profile(b, c.daemon)
	}
	return t.reportLatency(withServers(c.rig, c.pid))
}

// bareTransactions reports the same for Kafka transactions of one record each, with no MySQL.
func (d *dataset) bareTransactions(b *testing.B) {
	r := newRig(b, rig.Options{})
	client := newClient(b, r, kgo.TransactionalID(r.Name), kgo.DefaultProduceTopic(r.Name), kgo.ProducerLinger(0),
		kgo.ConcurrentTransactionsBackoff(time.Millisecond), kgo.UnknownTopicRetries(-1))
	createTopic(b, client, r.Name)
	startTraffic(b, r, r.Name, func(mark string) error {
		// Or the next would meet this one's markers, and wait for the broker's retry.
		defer time.Sleep(3 * time.Millisecond)
		ctx := context.Background()
		if err := client.BeginTransaction(); err != nil {
			return err
		}
		if err := client.ProduceSync(ctx, kgo.StringRecord(mark)).FirstErr(); err != nil {
			return err
		}
		return client.EndTransaction(ctx, kgo.TryCommit)
	}).reportLatency(processes{"kafka": r.Kafka().Nodes[0].PID()})
}
