package consume

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/rowcast/rowcast/internal/fault"
	"github.com/rowcast/rowcast/internal/kafka"
	"github.com/rowcast/rowcast/schema/avro"
	"github.com/rowcast/rowcast/sink"
)

const (
	// tick is the longest that a sink goes without a Flush.
	tick        = 250 * time.Millisecond
	commitEvery = time.Second
	absentPause = 2 * time.Second
	// writeRecords bounds one Write, so that a rebalance does not wait for a whole fetch.
	writeRecords = 2000
)

// attempt is one Run. A single goroutine does all its work: the group's client
// only reports what it is assigned, and another client reads those partitions
// from the offsets that the sink names.
type attempt struct {
	*Loop
	// work outlives the Run's context by a moment, for the last flush.
	work    context.Context
	release context.CancelCauseFunc
	member  *member
	client  *kgo.Client
	sink    sink.Sink

	subscribed  map[string]*sink.Topic
	seenVersion int
	// assigned is what the group has given; held is those of it that are subscribed.
	assigned map[sink.Partition]bool
	held     map[sink.Partition]*partition
	// moved holds the partitions whose commit may be out of date.
	moved      map[*partition]bool
	lastCommit time.Time
	// lastNews is when partitions were last opened, or records came.
	lastNews time.Time
	// absentAt is when an assigned partition was last found not to exist, or zero.
	absentAt time.Time
	// lags caches compactionLag.
	lags map[string]int64
	// generations maps a topic's name to its generation, for dead letters.
	generations sync.Map

	queue   []*kgo.Record
	records []sink.Record
	arena   []byte
}

func (l *Loop) start(ctx context.Context) (_ *attempt, err error) {
	a := &attempt{
		Loop: l, seenVersion: -1, assigned: map[sink.Partition]bool{},
		held: map[sink.Partition]*partition{}, moved: map[*partition]bool{}, lags: map[string]int64{},
	}
	grace, end := kafka.WithGrace(ctx)
	work, cancel := context.WithCancelCause(grace)
	a.work, a.release = work, func(cause error) { cancel(cause); end() }
	defer func() {
		if err != nil {
			a.close()
		}
	}()
	if a.client, err = newClient(l.opts.Client); err != nil {
		return nil, err
	}
	if err := a.client.Ping(ctx); err != nil {
		return nil, fmt.Errorf("reach Kafka: %w", err)
	}
	s, err := l.opts.NewSink(a.work)
	if err != nil {
		return nil, err
	}
	a.sink = s
	a.member, err = a.join()
	return a, err
}

func (a *attempt) close() {
	a.release(nil)
	if a.sink != nil {
		a.sink.Close()
	}
	for _, p := range a.held {
		a.doubt(p)
	}
	if a.member != nil {
		a.member.client.Close()
	}
	if a.client != nil {
		a.client.Close()
	}
}

// doubt reports the records that were written and whose commit, which would
// have proved that the partition was still ours, did not follow.
func (a *attempt) doubt(p *partition) {
	if a.opts.Upserts != nil && p.handed > p.committed {
		a.opts.Upserts.Doubt(sink.Span{Partition: p.Partition, From: p.committed, To: p.handed})
	}
}

func (a *attempt) step(ctx context.Context) error {
	for _, do := range []func() error{
		a.subscribe, a.rebalance, a.openAbsent, func() error { return a.poll(ctx) }, a.passDrained, a.write, a.progress,
	} {
		err := do()
		if a.work.Err() != nil {
			return context.Cause(a.work)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// poll fills the queue, if it is empty.
func (a *attempt) poll(ctx context.Context) error {
	if len(a.queue) > 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, tick)
	defer cancel()
	a.mu.Lock()
	woken := a.woken
	a.interrupt, a.woken = cancel, false
	a.mu.Unlock()
	if woken {
		return nil
	}
	fetches := a.client.PollFetches(ctx)
	var err error
	fetches.EachPartition(func(fetched kgo.FetchTopicPartition) {
		p := a.held[sink.Partition{Topic: fetched.Topic, Number: fetched.Partition}]
		_, truncated := errors.AsType[*kgo.ErrDataLoss](fetched.Err)
		switch {
		case p == nil && (fetched.Err == nil || ctx.Err() != nil):
		case p != nil && (truncated || errors.Is(fetched.Err, kerr.OffsetOutOfRange)):
			// Opening again tells a topic that was made anew from records that are gone.
			err = fmt.Errorf("%s no longer has offset %d", p.Partition, p.read)
		case fetched.Err != nil:
			err = fmt.Errorf("read topic %s: %w", fetched.Topic, fetched.Err)
		case len(fetched.Records) > 0:
			a.queue, a.lastNews = append(a.queue, fetched.Records...), time.Now()
			p.fetched = fetched.Records[len(fetched.Records)-1].Offset + 1
		}
	})
	return err
}

// write passes the head of the queue to the sink.
func (a *attempt) write() error {
	a.records, a.arena = a.records[:0], a.arena[:0]
	var (
		p       *partition
		failure error
		guard   bool
	)
	for len(a.queue) > 0 && len(a.records) < writeRecords {
		r := a.queue[0]
		if p == nil || p.Number != r.Partition || p.Topic != r.Topic {
			p = a.held[sink.Partition{Topic: r.Topic, Number: r.Partition}]
			a.moved[p] = true
		}
		if failure = a.take(p, r); failure != nil {
			break
		}
		guard = guard || p.unguarded
		a.queue[0], a.queue = nil, a.queue[1:]
	}
	if guard {
		if err := a.commitSurely(); err != nil {
			return err
		}
		fault.Point("sink.guarded")
	}
	if len(a.records) > 0 {
		if err := a.sink.Write(a.work, a.records, a.reject); err != nil {
			return err
		}
		fault.Point("sink.written")
		a.count()
	}
	if lost, ok := errors.AsType[*compacted](failure); ok {
		return a.fellBehind(lost)
	}
	return failure
}

func (a *attempt) count() {
	var rows, bytes int
	for i := range a.records {
		if r := a.records[i].Kafka; r.Value != nil {
			rows, bytes = rows+1, bytes+len(r.Key)+len(r.Value)
		}
	}
	a.rows.Add(int64(rows))
	a.bytes.Add(int64(bytes))
	clear(a.records) // they pin their fetches
}

// take decodes a record into the next Write, or disposes of it.
func (a *attempt) take(p *partition, r *kgo.Record) error {
	if r.Offset > p.read {
		if err := a.explainGap(p, r); err != nil {
			return err
		}
	}
	if !r.Attrs.IsControl() && !p.superseded.has(r.Offset) {
		a.records = slices.Grow(a.records, 1)
		records := a.records[:len(a.records)+1]
		out := &records[len(a.records)]
		switch err := p.decoder.Decode(a.work, r, out); {
		case err == nil:
			a.records, p.handed = records, r.Offset+1
			if a.opts.Upserts != nil && r.Offset >= p.mark.Guard && (out.Tombstone() || out.Op == 'd') {
				p.mark.Guard, p.unguarded = p.fetched, true
			}
		case errors.Is(err, avro.ErrUndecodable):
			if err := a.reject(a.work, r, err); err != nil {
				return err
			}
		default:
			return err
		}
	}
	p.pass(r)
	return nil
}

// progress takes the sink's report, and commits when that is due.
func (a *attempt) progress() error {
	urgent := a.urgent()
	if err := a.flush(urgent); err != nil {
		return err
	}
	if !urgent && time.Since(a.lastCommit) < commitEvery {
		return nil
	}
	if err := a.commit(); !rebalancing(err) {
		return err
	}
	return nil
}

// urgent reports whether all that some `wait` needs has been read, and is not
// yet committed.
func (a *attempt) urgent() bool {
	a.mu.Lock()
	waits := slices.Collect(maps.Keys(a.hurried))
	a.mu.Unlock()
	return slices.ContainsFunc(waits, func(ends *sink.Offsets) bool {
		owed := false
		for id, p := range a.held {
			end := (*ends)[id]
			if p.read < end {
				return false
			}
			owed = owed || p.committed < end
		}
		return owed
	})
}

func (a *attempt) flush(all bool) error {
	stored, err := a.sink.Flush(a.work, all)
	stale, isStale := errors.AsType[*sink.Stale](err)
	if err != nil && !isStale {
		return err
	}
	for id, offset := range stored {
		if p := a.held[id]; p != nil {
			p.stored, p.mark.Stored, a.moved[p] = offset, offset, true
		}
	}
	if isStale {
		return a.reopen(stale.Topics)
	}
	return nil
}

// settle makes all that was written durable, and commits it.
func (a *attempt) settle() error {
	if err := a.flush(true); err != nil {
		return err
	}
	return a.commitSurely()
}
