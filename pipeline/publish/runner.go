package publish

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/rowcast/rowcast/internal/fault"
	"github.com/rowcast/rowcast/internal/kafka"
	"github.com/rowcast/rowcast/pipeline/state"
	"github.com/rowcast/rowcast/schema"
	"github.com/rowcast/rowcast/source"
)

const (
	// readSlots is how many loads run at once. A comparison, which holds more
	// memory, takes compareSlots of them.
	readSlots, compareSlots = 8, 3
	// After paced work a table rests for restFactor times as long, so that
	// suspicions gather and one pass serves them all.
	restFactor = 4
	leastRest  = time.Second
	// A keyless table is sent whole each time, and its topic keeps it all.
	leastKeylessRest = time.Minute
)

// request is a read whose rows surface in the stream.
type request struct {
	table schema.TableID
	// task and run are set for a load.
	task *task
	run  *run
	// before holds the topic's row for each key that may turn out to be deleted or moved.
	before map[string]*remains
	// lost gathers the missing keys that had none.
	lost [][]byte
	done chan struct{}
}

// runQueue starts owed work as it becomes due.
func (s *session) runQueue() error {
	var running sync.WaitGroup
	defer running.Wait()
	ctx, fail := context.WithCancelCause(s.live)
	defer fail(nil)
	if err := s.source.CatchUp(ctx); err != nil {
		<-ctx.Done() // the source's own error says why
		return nil
	}
	used := 0
	for {
		s.mu.Lock()
		q, wait := s.queue, time.Hour
		for _, t := range q.tasks {
			slots := 1
			if t.Kind == state.Compare {
				slots = compareSlots
			}
			if t.held || q.busy[t.Table] || used+slots > readSlots {
				continue
			}
			if rest := time.Until(q.rested[t.Table]); rest > 0 && q.hurry == 0 && t.Paced {
				wait = min(wait, rest)
				continue
			}
			used += slots
			work := s.begin(ctx, t)
			running.Go(func() {
				if err := fault.Guard(work)(); err != nil {
					fail(err)
				}
				s.mu.Lock()
				defer s.mu.Unlock()
				used -= slots
				delete(q.busy, t.Table)
				q.wake()
			})
		}
		changed := q.changed
		s.mu.Unlock()
		select {
		case <-changed:
		case <-time.After(wait):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// begin marks a task as running, under the lock, and returns its body.
func (s *session) begin(ctx context.Context, t *task) func() error {
	ctx, cancel := context.WithCancel(ctx)
	this := &run{cancel: cancel, began: time.Now()}
	t.run, s.queue.busy[t.Table] = this, true
	work, hints, table := t.Work, t.hints, s.state.Tables[t.Table]
	return func() error {
		defer cancel()
		var err error
		switch {
		case table == nil || !table.Live():
			err = source.ErrNotCaptured
		case work.Kind == state.Load:
			err = s.load(ctx, t, this, work, table)
		default:
			err = s.reconcile(ctx, table, hints)
		}
		if ctx.Err() != nil {
			return nil // stopped, and then waiting again or removed
		}
		return s.end(t, this, err)
	}
}

func (s *session) end(t *task, this *run, err error) error {
	if err != nil && !errors.Is(err, source.ErrNotCaptured) && !errors.Is(err, source.ErrRedefined) && !errors.Is(err, source.ErrBadFilter) {
		if s.ending() {
			return nil
		}
		return fmt.Errorf("read %s: %w", t.Table, err)
	}
	s.mu.Lock()
	q, table := s.queue, s.state.Tables[t.Table]
	if t.Paced {
		rest := leastRest
		if table != nil && !table.Keyed() {
			rest = leastKeylessRest
		}
		q.rested[t.Table] = time.Now().Add(max(rest, restFactor*time.Since(this.began)))
	}
	switch {
	case t.run != this:
	case errors.Is(err, source.ErrBadFilter):
		q.warnings = []string{fmt.Sprintf("the refresh of %s was given up: %v", t.Table, err)}
		q.remove(t)
	case err == nil || table == nil || !table.Live():
		q.remove(t)
	default:
		// The source has a definition that the next Commit brings.
		t.hints = nil
		q.restart(t)
		s.mu.Unlock()
		s.ending()
		return nil
	}
	s.mu.Unlock()
	_, err = s.send(s.live, &unit{boundary: source.CaughtUp}, nil)
	return err
}

func (s *session) load(ctx context.Context, t *task, this *run, work state.Work, table *state.Table) error {
	if work.Starts == nil && work.Where == "" {
		if work.Reason == refreshReason {
			// A row still on its way would land among the load's, and pass for one that the table has.
			if err := s.sync(ctx); err != nil {
				return err
			}
		}
		ends, err := kafka.Offsets(ctx, kadm.NewClient(s.log.Client()).ListEndOffsets, table.Topic)
		if err != nil {
			return err
		}
		starts := make([]int64, len(ends[table.Topic]))
		ends.Each(func(end kadm.ListedOffset) { starts[end.Partition] = end.Offset })
		s.mu.Lock()
		if t.run == this {
			t.Starts, t.Cursor, work.Cursor = starts, nil, nil
		}
		s.mu.Unlock()
	}
	read := source.ReadRequest{Table: table.ID, Where: work.Where, Cursor: work.Cursor}
	if work.Paced {
		read.Paced = s.paced
	}
	return s.read(ctx, &request{task: t, run: this}, read)
}

func (s *session) paced() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.queue.hurry == 0
}

// read returns when the last row of a request is in the outbox.
func (s *session) read(ctx context.Context, r *request, read source.ReadRequest) error {
	r.table, r.done = read.Table, make(chan struct{})
	s.mu.Lock()
	s.queue.lastID++
	read.ID = s.queue.lastID
	s.queue.requests[read.ID] = r
	s.mu.Unlock()
	defer func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.queue.requests, read.ID)
	}()
	if err := s.source.Read(ctx, read); err != nil {
		return err
	}
	select {
	case <-r.done:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// repairOf returns the topic's rows for the keys of a table that are being
// repaired, if any. A table has one read at a time.
func (s *session) repairOf(table schema.TableID) map[string]*remains {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, r := range s.queue.requests {
		if r.table == table {
			return r.before
		}
	}
	return nil
}

// advance takes in a read's progress, under the lock, as its rows are sent.
func (s *session) advance(p source.Progress) {
	q := s.queue
	r := q.requests[p.Request]
	if r == nil {
		return
	}
	if p.Done {
		close(r.done)
		delete(q.requests, p.Request)
	}
	t := r.task
	if t == nil || t.run != r.run {
		return
	}
	t.Cursor, t.Rows, t.estimate, t.run.rows = p.Cursor, t.Rows+p.Rows, p.Estimate, t.run.rows+p.Rows
	if !p.Done {
		q.save(t.Entry())
		return
	}
	s.opts.Log.Info("table read", "table", t.Table.String(), "reason", t.Reason, "rows", t.Rows)
	t.run = nil // so that remove does not cancel what has finished
	q.remove(t)
	if t.Where == "" {
		loaded := *s.state.Tables[t.Table]
		loaded.Loaded = t.Starts
		s.state.Tables[t.Table] = &loaded
		q.save(loaded.Entry())
	}
}

// settle returns when all that the database committed before the call is in
// Kafka, with the reads owed at that point.
func (s *session) settle(ctx context.Context) error {
	s.hurry(1)
	defer s.hurry(-1)
	if err := s.flush(ctx); err != nil {
		return err
	}
	s.mu.Lock()
	upTo := s.queue.lastID
	s.mu.Unlock()
	if err := s.await(ctx, func(q *queue) bool { return !q.owed(upTo) }); err != nil {
		return err
	}
	return s.sync(ctx)
}

func (s *session) hurry(n int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.queue.hurry += n
	s.queue.wake()
}

// await returns once ready, which runs under the lock, says so.
func (s *session) await(ctx context.Context, ready func(*queue) bool) error {
	for {
		s.mu.Lock()
		ok, changed := ready(s.queue), s.queue.changed
		s.mu.Unlock()
		if ok {
			return nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
