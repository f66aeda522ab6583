package publish

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/hamba/avro/v2"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/rowcast/rowcast/internal/fault"
	"github.com/rowcast/rowcast/internal/kafka"
	"github.com/rowcast/rowcast/schema"
	"github.com/rowcast/rowcast/source"
)

// memoryRegistry numbers schemas from 1 and finds all compatible.
type memoryRegistry struct {
	schema.Registry
	mu    sync.Mutex
	texts []string
}

func (r *memoryRegistry) Register(_ context.Context, _, text string) (schema.Registered, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !slices.Contains(r.texts, text) {
		r.texts = append(r.texts, text)
	}
	return schema.Registered{ID: int32(slices.Index(r.texts, text) + 1), Version: 1}, nil
}

func (r *memoryRegistry) Schema(_ context.Context, id int32) (string, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if int(id) > len(r.texts) {
		return "", schema.ErrNotFound
	}
	return r.texts[id-1], nil
}

// counter is a source whose log inserts the rows 1 to last, one to a transaction.
type counter struct {
	source.Source
	last uint64
	// crash may end the run between a row and its commit.
	crash    func() bool
	caughtUp chan struct{}
}

type offset uint64

func (o offset) Position() source.Position { return source.Position{File: "log", Offset: uint64(o)} }

func (c *counter) Run(ctx context.Context, from source.Resume, out source.Emitter) error {
	definition, at := change(source.Created, "items", "id"), uint64(0)
	if from.Position != nil {
		definition.Kind, at = source.Resumed, from.Position.Offset
	}
	_, err := out.Define(source.Origin{}, []source.Change{definition})
	for ; err == nil && at < c.last; at++ {
		if err = out.Commit(offset(at), []source.Boundary{source.Between, source.CaughtUp}[at%2]); err != nil {
			break
		}
		cell := binary.AppendVarint(nil, int64(at+1))
		err = out.Rows(&source.Batch{Table: definition.Table, Op: source.Create, Data: cell, Ends: []uint32{uint32(len(cell))}})
		if c.crash() {
			return errors.New("connection lost")
		}
	}
	if err == nil {
		err = out.Commit(offset(at), source.CaughtUp)
	}
	if err == nil {
		close(c.caughtUp)
		<-ctx.Done()
	}
	return err
}

func (c *counter) CatchUp(ctx context.Context) error {
	select {
	case <-c.caughtUp:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (c *counter) Status() source.Status { return source.Status{} }

func counting(t *testing.T, last uint64, crash func() bool) (*kfake.Cluster, Options) {
	cluster := kfake.MustCluster(kfake.NumBrokers(1), kfake.DefaultNumPartitions(1))
	t.Cleanup(cluster.Close)
	return cluster, Options{
		Cluster: "c", Pipeline: "p", Kafka: kafka.Config{Brokers: cluster.ListenAddrs()}, Registry: &memoryRegistry{}, Log: slog.New(slog.DiscardHandler),
		NewSource: func() source.Source { return &counter{last: last, crash: crash, caughtUp: make(chan struct{})} },
	}
}

// settle runs a capture, again after each failure, until it has sent all or blocks.
func settle(t *testing.T, o Options) error {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	var running sync.WaitGroup
	defer running.Wait()
	defer cancel()
	c := New(o)
	running.Go(func() {
		for blocked := false; !blocked && ctx.Err() == nil; {
			_, blocked = fault.Blocked(c.Run(ctx))
		}
	})
	return c.Settle(ctx)
}

func TestEachRowIsCommittedOnceThroughFailures(t *testing.T) {
	const rows = 2000
	crashes, doubts := rand.New(rand.NewPCG(1, 2)), rand.New(rand.NewPCG(3, 4))
	cluster, o := counting(t, rows, func() bool { return crashes.IntN(100) == 0 })
	sometimes := func(kmsg.Request) bool { return doubts.IntN(8) == 0 }
	faults := cluster.Fault(
		kfake.Fault{Keys: []kmsg.Key{kmsg.EndTxn}, Err: kerr.RequestTimedOut, Count: -1, When: sometimes},
		kfake.Fault{Keys: []kmsg.Key{kmsg.EndTxn}, Err: kerr.ProducerFenced, Count: -1, When: sometimes},
		kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Topic: "p.shop.items", Err: kerr.InvalidRecord, Count: -1, When: sometimes},
	)
	if err := settle(t, o); err != nil || faults.Hits() == 0 {
		t.Fatalf("after %d faults: %v", faults.Hits(), err)
	}
	var count int
	var seq int64
	err := o.Kafka.ReadLog(t.Context(), "p.shop.items", func(r *kgo.Record) error {
		var value struct {
			After *struct {
				ID int `avro:"id"`
			} `avro:"after"`
			Source struct {
				Seq int64 `avro:"seq"`
			} `avro:"source"`
		}
		text, _ := o.Registry.Schema(t.Context(), int32(binary.BigEndian.Uint32(r.Value[1:])))
		if err := avro.Unmarshal(avro.MustParse(text), r.Value[5:], &value); err != nil {
			return err
		}
		if count++; value.After.ID != count || value.Source.Seq <= seq {
			return fmt.Errorf("record %d holds row %d, with seq %d after %d", count, value.After.ID, value.Source.Seq, seq)
		}
		seq = value.Source.Seq
		return nil
	})
	if err != nil || count != rows {
		t.Errorf("read %d of %d rows: %v", count, rows, err)
	}
}

func TestCaptureBlocksBeforeItHarmsOthers(t *testing.T) {
	for name, tc := range map[string]struct {
		then func(*testing.T, *kfake.Cluster, *Options)
		want fault.Code
	}{
		"an empty registry": {func(_ *testing.T, _ *kfake.Cluster, o *Options) { o.Registry = &memoryRegistry{} }, fault.RegistryMismatch},
		"another registry": {func(_ *testing.T, _ *kfake.Cluster, o *Options) {
			o.Registry = &memoryRegistry{texts: slices.Repeat([]string{`"int"`}, 9)}
		}, fault.RegistryMismatch},
		"a namesake in another cluster": {func(_ *testing.T, _ *kfake.Cluster, o *Options) { o.Cluster = "other" }, fault.ForeignData},
		"another producer's topic": {func(t *testing.T, cluster *kfake.Cluster, o *Options) {
			o.Pipeline = "q"
			cl, _ := o.Kafka.Client()
			defer cl.Close()
			err := cluster.CreateTopic("q.shop.items", 1, nil)
			if err := errors.Join(err, cl.ProduceSync(t.Context(), &kgo.Record{Topic: "q.shop.items", Value: []byte("{}")}).FirstErr()); err != nil {
				t.Fatal(err)
			}
		}, fault.ForeignData},
	} {
		t.Run(name, func(t *testing.T) {
			cluster, o := counting(t, 3, func() bool { return false })
			if err := settle(t, o); err != nil {
				t.Fatal(err)
			}
			tc.then(t, cluster, &o)
			if err := settle(t, o); !fault.Is(err, tc.want) {
				t.Errorf("got %v, want a block of kind %s", err, tc.want)
			}
		})
	}
}

func TestRegistryThatIsReplacedUnderADaemonBlocks(t *testing.T) {
	for name, texts := range map[string][]string{"an empty one": nil, "another": slices.Repeat([]string{`"int"`}, 9)} {
		t.Run(name, func(t *testing.T) {
			_, o := counting(t, 3, func() bool { return false })
			cache := schema.NewCache(o.Registry)
			o.Registry = cache
			if err := settle(t, o); err != nil {
				t.Fatal(err)
			}
			cache.Registry = &memoryRegistry{texts: texts}
			if err := settle(t, o); !fault.Is(err, fault.RegistryMismatch) {
				t.Errorf("the same pipeline got %v", err)
			}
			o.Pipeline = "q"
			if err := settle(t, o); texts == nil && !fault.Is(err, fault.RegistryMismatch) {
				t.Errorf("a pipeline that is given IDs which the daemon knows as others got %v", err)
			}
		})
	}
}

func TestLastRecordIsFoundBehindCompactedDeletes(t *testing.T) {
	cluster, o := counting(t, 0, nil)
	if err := cluster.CreateTopic("t", 1, map[string]string{"cleanup.policy": "compact", "delete.retention.ms": "1"}); err != nil {
		t.Fatal(err)
	}
	w, err := o.Kafka.OpenWriter(t.Context(), "w")
	if err != nil {
		t.Fatal(err)
	}
	defer w.Close()
	old := time.Now().Add(-time.Hour)
	w.Produce(t.Context(), &kgo.Record{Topic: "t", Key: []byte("kept"), Value: []byte("row"), Timestamp: old})
	for n := range 40 * lastOffsets {
		w.Produce(t.Context(), &kgo.Record{Topic: "t", Key: fmt.Append(nil, n), Timestamp: old})
	}
	if err := w.Commit(t.Context()); err != nil {
		t.Fatal(err)
	}
	cluster.Compact()
	var keys []string
	err = New(o).eachLastRecord(t.Context(), w.Client(), []string{"t"}, func(r *kgo.Record) error { keys = append(keys, string(r.Key)); return nil })
	if err != nil || !slices.Equal(keys, []string{"kept"}) {
		t.Errorf("found %v: %v", keys, err)
	}
}
