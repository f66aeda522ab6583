// Package consume is the one loop that feeds a sink.Sink from a consumer group:
// it polls, decodes, sets bad records aside and commits what is durable.
package consume

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/rowcast/rowcast/internal/fault"
	"github.com/rowcast/rowcast/internal/kafka"
	"github.com/rowcast/rowcast/schema/avro"
	"github.com/rowcast/rowcast/sink"
)

// Options configures a Loop.
type Options struct {
	// Name is the consumer's name in messages and dead letters.
	Name string
	// Client holds the options that reach the cluster: brokers and security.
	Client []kgo.Opt
	Group  string
	// Instance, if set, makes the member static. It then keeps its partitions
	// between attempts, and the caller removes it from the group at the end.
	Instance string
	Plans    *avro.Plans
	// View, if set, gives the view of each topic.
	View    func(*sink.Topic) View
	NewSink func(ctx context.Context) (sink.Sink, error)
	// DeadLetters names an existing topic for the records that cannot be decoded
	// or stored. Without one, such a record blocks.
	DeadLetters string
	// BadRecordFix and BehindFix are the cures that those two blocks name.
	BadRecordFix, BehindFix string
	// Upserts is set for a sink that keeps only each key's latest record.
	Upserts *Upserts
	Log     *slog.Logger
}

// Upserts holds what a sink of latest records needs beyond the others. The Loop
// never replays to it a record that one of its deletes may have followed.
type Upserts struct {
	// Refill starts a new generation for a topic whose tombstones were compacted
	// away unread.
	Refill func(ctx context.Context, topic *sink.Topic) error
	// Doubt is told of records whose writes may yet land, after those of the
	// partition's next owner.
	Doubt func(sink.Span)
}

// Loop consumes a changing set of topics. Only Run must not overlap itself.
type Loop struct {
	opts Options

	connected            atomic.Bool
	rows, bytes, letters atomic.Int64

	mu     sync.Mutex
	topics map[string]*sink.Topic // replaced, never changed
	// version counts the calls of SetTopics.
	version int
	hurried map[*sink.Offsets]bool
	// interrupt ends the poll under way; woken stops the next from waiting.
	interrupt func()
	woken     bool
}

// New returns a Loop with no topics. It connects to nothing.
func New(opts Options) *Loop {
	if opts.Log == nil {
		opts.Log = slog.New(slog.DiscardHandler)
	}
	if opts.View == nil {
		opts.View = func(*sink.Topic) View { return View{} }
	}
	if opts.BadRecordFix == "" {
		opts.BadRecordFix = "mend its cause, or move the group's offset past it"
	}
	if opts.BehindFix == "" {
		opts.BehindFix = "reset the group's offsets to go on without those records"
	}
	return &Loop{opts: opts, hurried: map[*sink.Offsets]bool{}, interrupt: func() {}}
}

// SetTopics replaces the topics. The Loop fills in ID, Partitions and Trimmed.
// Given an ID, it reads no other topic of that name.
func (l *Loop) SetTopics(topics []sink.Topic) {
	byName := make(map[string]*sink.Topic, len(topics))
	for _, t := range topics {
		byName[t.Name] = &t
	}
	l.change(func() { l.topics = byName; l.version++ })
}

// Hurry makes the Loop flush and commit as soon as its partitions have been read
// up to ends, until release is called.
func (l *Loop) Hurry(ends sink.Offsets) (release func()) {
	l.change(func() { l.hurried[&ends] = true })
	return func() { l.change(func() { delete(l.hurried, &ends) }) }
}

// change applies f under the lock, and wakes the attempt to see it.
func (l *Loop) change(f func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	f()
	l.woken = true
	l.interrupt()
}

// Connected reports whether the attempt under way has opened its partitions.
func (l *Loop) Connected() bool { return l.connected.Load() }

// Counts returns the rows and bytes given to the sink, and the dead letters made.
func (l *Loop) Counts() (rows, bytes, letters int64) {
	return l.rows.Load(), l.bytes.Load(), l.letters.Load()
}

// Run is one attempt. When ctx ends it flushes, commits and returns ctx's error.
func (l *Loop) Run(ctx context.Context) error {
	defer l.connected.Store(false)
	for {
		if err := l.attempt(ctx); !errors.Is(err, errResubscribe) {
			return err
		}
	}
}

func (l *Loop) attempt(ctx context.Context) error {
	a, err := l.start(ctx)
	if err != nil {
		return err
	}
	defer a.close()
	for err == nil && ctx.Err() == nil {
		err = a.step(ctx)
	}
	if _, blocked := fault.Blocked(err); err == nil || blocked {
		// The position ends up just before what blocks, if the sink still works.
		if err := a.settle(); err != nil && !blocked {
			l.opts.Log.Warn("the last records will be read again", "cause", err)
		}
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return err
}

// RunForever repeats Run through outages. It returns a block, or nil once ctx ends.
func (l *Loop) RunForever(ctx context.Context) error {
	const firstPause, longestPause = 100 * time.Millisecond, 5 * time.Second
	for pause := firstPause; ; pause = min(2*pause, longestPause) {
		began := time.Now()
		err := l.Run(ctx)
		if _, blocked := fault.Blocked(err); blocked {
			return err
		}
		if time.Since(began) > 2*longestPause {
			pause = firstPause
		}
		if ctx.Err() == nil {
			l.opts.Log.Warn("retrying", "cause", err)
		}
		if kafka.Sleep(ctx, pause) != nil {
			return nil //nolint:nilerr // a stop is no failure
		}
	}
}

// FromGroup answers Sink.Open for a sink whose only position is the group's. A
// partition without one starts at its beginning.
func FromGroup(claims []sink.Claim) []sink.Resume {
	resumes := make([]sink.Resume, len(claims))
	for i, c := range claims {
		resumes[i] = sink.Resume{Offset: max(c.Committed, 0), Fresh: c.Committed < 0}
	}
	return resumes
}

// newClient returns a client that reads exact offsets, markers included, and
// reports an offset that is gone instead of jumping. Its memory is a few
// fetches of fetchBytes, once inflated, or one batch if that is larger.
func newClient(base []kgo.Opt, extra ...kgo.Opt) (*kgo.Client, error) {
	const fetchBytes = 2 << 20
	return kgo.NewClient(slices.Concat([]kgo.Opt{
		kgo.FetchMaxBytes(fetchBytes), kgo.FetchMaxPartitionBytes(fetchBytes / 2), kgo.MaxConcurrentFetches(6),
		kgo.FetchMaxWait(500 * time.Millisecond), kgo.ProducerLinger(0),
		kgo.ProducerBatchMaxBytes(MaxLetterBytes), kgo.RecordDeliveryTimeout(30 * time.Second),
	}, base, []kgo.Opt{
		kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.KeepControlRecords(), kgo.ConsumeResetOffset(kgo.NoResetOffset()),
	}, extra)...)
}
