package consume

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/rowcast/rowcast/internal/fault"
	"github.com/rowcast/rowcast/schema"
	"github.com/rowcast/rowcast/schema/avro"
	"github.com/rowcast/rowcast/sink"
)

var only = sink.Partition{Topic: "t"}

// bench is a compacted topic of longs, and a store that lists what it is given.
type bench struct {
	t       *testing.T
	cluster *kfake.Cluster
	client  *kgo.Client
	opts    []kgo.Opt

	registryDown atomic.Bool
	generation   int
	// stuck keeps the store from making anything durable.
	stuck bool
	seen  []string
	next  sink.Offsets
	until string
	stop  func()
}

func newBench(t *testing.T) *bench {
	t.Parallel()
	b := &bench{t: t}
	var err error
	b.cluster, err = kfake.NewCluster(kfake.NumBrokers(1))
	b.must(err)
	t.Cleanup(b.cluster.Close)
	b.opts = []kgo.Opt{kgo.SeedBrokers(b.cluster.ListenAddrs()...), kgo.MetadataMinAge(10 * time.Millisecond)}
	b.client, err = kgo.NewClient(b.opts...)
	b.must(err)
	t.Cleanup(b.client.Close)
	_, err = kadm.NewClient(b.client).CreateTopic(t.Context(), 1, 1,
		map[string]*string{"cleanup.policy": new("compact"), "delete.retention.ms": new("1"), "min.compaction.lag.ms": new("1")}, "t")
	b.must(err)
	return b
}

func (b *bench) must(err error) {
	b.t.Helper()
	if err != nil {
		b.t.Fatal(err)
	}
}

// send writes changes such as a1, or a- for a tombstone, that are a day old.
func (b *bench) send(changes ...string) {
	for _, c := range changes {
		r := &kgo.Record{Topic: "t", Key: []byte(c[:1]), Timestamp: time.Now().Add(-24 * time.Hour)}
		if n, err := strconv.Atoi(c[1:]); err == nil {
			r.Value = binary.AppendVarint(schema.AppendFrame(nil, 1), int64(n))
		}
		b.must(b.client.ProduceSync(b.t.Context(), r).FirstErr())
	}
}

func (b *bench) Schema(context.Context, int32) (string, error) {
	if b.registryDown.Load() {
		return "", errors.New("the registry is down")
	}
	return `"long"`, nil
}

func (b *bench) Open(_ context.Context, claims []sink.Claim) ([]sink.Resume, error) {
	resume := sink.Resume{Offset: claims[0].Committed, Generation: strconv.Itoa(b.generation)}
	if claims[0].Generation != resume.Generation {
		resume.Offset, resume.Fresh = 0, true
	}
	return []sink.Resume{resume}, nil
}

func (b *bench) Write(_ context.Context, records []sink.Record, _ sink.Reject) error {
	for _, r := range records {
		change := string(r.Key) + "-"
		if n, _ := binary.Varint(r.Value); !r.Tombstone() {
			change = fmt.Sprint(string(r.Key), n)
		}
		if b.seen = append(b.seen, change); !b.stuck {
			b.next = sink.Offsets{only: r.Kafka.Offset + 1}
		}
		if change == b.until {
			b.stop()
		}
	}
	return nil
}

func (b *bench) Flush(context.Context, bool) (sink.Offsets, error) {
	defer func() { b.next = nil }()
	return b.next, nil
}

func (b *bench) Drop([]sink.Partition) {}
func (b *bench) Close()                {}

// run makes one attempt, which it stops at a change.
func (b *bench) run(opts Options, until string) error {
	ctx, cancel := context.WithTimeout(b.t.Context(), time.Minute)
	defer cancel()
	b.seen, b.until, b.stop = nil, until, cancel
	opts.Name, opts.Group, opts.Client, opts.Plans = "s", "g", b.opts, avro.NewPlans(b)
	opts.NewSink = func(context.Context) (sink.Sink, error) { return b, nil }
	loop := New(opts)
	loop.SetTopics([]sink.Topic{{Name: "t"}})
	if err := loop.Run(ctx); !errors.Is(err, context.Canceled) {
		return err
	}
	return nil
}

func (b *bench) require(opts Options, want ...string) {
	b.t.Helper()
	if err := b.run(opts, want[len(want)-1]); err != nil || !slices.Equal(b.seen, want) {
		b.t.Fatalf("the store got %v (%v), want %v", b.seen, err, want)
	}
}

func (b *bench) upserts(doubts *[]sink.Span) Options {
	return Options{Upserts: &Upserts{
		Refill: func(context.Context, *sink.Topic) error { b.generation++; return nil },
		Doubt:  func(span sink.Span) { *doubts = append(*doubts, span) },
	}}
}

func TestReplayLeavesOutWhatADeleteHasFollowed(t *testing.T) {
	b := newBench(t)
	var doubts []sink.Span
	b.send("a1", "b1", "a-", "c1")
	b.stuck = true
	b.require(b.upserts(&doubts), "a1", "b1", "a-", "c1")
	b.stuck = false
	b.require(b.upserts(&doubts), "b1", "a-", "c1")
	if want := []sink.Span{{Partition: only, To: 4}}; !slices.Equal(doubts, want) {
		t.Errorf("in doubt: %v, want %v", doubts, want)
	}
}

// fallBehind has a1 and b1 stored, and then a's tombstone compacted away unread.
func (b *bench) fallBehind(opts Options) {
	b.send("a1", "b1")
	b.require(opts, "a1", "b1")
	b.send("a-", "c1", "d1")
	b.cluster.Compact()
}

func TestIndexBehindCompactionIsFilledAgain(t *testing.T) {
	b := newBench(t)
	opts := b.upserts(new([]sink.Span))
	b.fallBehind(opts)
	if b.require(opts, "b1", "c1", "d1"); b.generation != 1 {
		t.Errorf("it is at generation %d", b.generation)
	}
}

func TestLakeBehindCompactionBlocks(t *testing.T) {
	b := newBench(t)
	b.fallBehind(Options{})
	for range 2 {
		if err := b.run(Options{}, "d1"); !fault.Is(err, fault.FellBehind) || b.seen != nil {
			t.Fatalf("the store got %v: %v", b.seen, err)
		}
	}
}

func TestRegistryOutageIsNoDeadLetter(t *testing.T) {
	b := newBench(t)
	_, err := kadm.NewClient(b.client).CreateTopic(t.Context(), 1, 1, nil, "letters")
	b.must(err)
	b.send("a1")
	b.registryDown.Store(true)
	if err := b.run(Options{DeadLetters: "letters"}, "a1"); err == nil || errors.Is(err, context.DeadlineExceeded) {
		t.Fatalf("the attempt ended with %v", err)
	}
	b.registryDown.Store(false)
	b.require(Options{DeadLetters: "letters"}, "a1")
}

func TestReadEndsAtACompactedTail(t *testing.T) {
	b := newBench(t)
	b.send("a1", "b1", "b-", "c1")
	b.cluster.Compact()
	var offsets []int64
	err := Read(t.Context(), b.opts, []sink.Span{{Partition: only, To: 3}}, func(_ int, r *kgo.Record) error {
		offsets = append(offsets, r.Offset)
		return nil
	})
	empty, drainErr := drained(t.Context(), b.client, []sink.Span{{Partition: only, From: 1, To: 3}, {Partition: only, From: 1, To: 4}})
	if b.must(errors.Join(err, drainErr)); !slices.Equal(offsets, []int64{0}) || !slices.Equal(empty, []bool{true, false}) {
		t.Errorf("read %v; drained: %v", offsets, empty)
	}
}

func TestPartitionThatWasAssignedBeforeItWasWantedIsOpened(t *testing.T) {
	b := newBench(t)
	loop := New(Options{Name: "s", Group: "g", Client: b.opts, Plans: avro.NewPlans(b), NewSink: func(context.Context) (sink.Sink, error) { return b, nil }})
	loop.SetTopics([]sink.Topic{{Name: "t"}})
	a, err := loop.start(t.Context())
	b.must(err)
	defer a.close()
	for a.held[only] == nil {
		b.must(a.step(t.Context()))
	}
	// So stands a static member that came back with fewer topics, and was given what it had.
	a.drop([]sink.Partition{only})
	a.subscribed = nil
	loop.SetTopics([]sink.Topic{{Name: "t"}})
	if b.must(a.step(t.Context())); a.held[only] == nil {
		t.Error("the partition is assigned and subscribed, and nobody reads it")
	}
}

func TestTopicWithAnotherIDIsNotRead(t *testing.T) {
	b := newBench(t)
	b.send("a1")
	loop := New(Options{Name: "s", Group: "g", Client: b.opts, Plans: avro.NewPlans(b), NewSink: func(context.Context) (sink.Sink, error) { return b, nil }})
	loop.SetTopics([]sink.Topic{{Name: "t", Table: "db.t", ID: "earlier"}})
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	if err := loop.Run(ctx); !strings.Contains(err.Error(), "made anew") || b.seen != nil {
		t.Fatalf("of a live table the store got %v: %v", b.seen, err)
	}

	loop.SetTopics([]sink.Topic{{Name: "t", Table: "db.t", ID: "earlier", Retired: true}})
	a, err := loop.start(ctx)
	b.must(err)
	defer a.close()
	for !a.assigned[only] {
		b.must(a.step(ctx))
	}
	if a.held[only] != nil {
		t.Error("a retired table's partition was opened")
	}
}

func TestAssignedPartitionThatIsAbsentStopsNoOtherAndIsOpenedLater(t *testing.T) {
	b := newBench(t)
	loop := New(Options{Name: "s", Group: "g", Client: b.opts, Plans: avro.NewPlans(b), NewSink: func(context.Context) (sink.Sink, error) { return b, nil }})
	loop.SetTopics([]sink.Topic{{Name: "t"}, {Name: "gone", Table: "db.gone", Retired: true}})
	a, err := loop.start(t.Context())
	b.must(err)
	defer a.close()
	for a.held[only] == nil {
		b.must(a.step(t.Context()))
	}
	// So stands a static member that came back after the topic was deleted.
	gone := sink.Partition{Topic: "gone"}
	a.assigned[gone] = true
	if b.must(a.reopen([]string{"t", "gone"})); a.held[only] == nil || a.held[gone] != nil {
		t.Fatalf("the attempt holds %v", a.held)
	}
	_, err = kadm.NewClient(b.client).CreateTopic(t.Context(), 1, 1, nil, "gone")
	b.must(err)
	a.absentAt = a.absentAt.Add(-absentPause)
	if b.must(a.openAbsent()); a.held[gone] == nil {
		t.Error("the partition exists now, and nobody reads it")
	}
}
