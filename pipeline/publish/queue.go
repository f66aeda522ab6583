package publish

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/rowcast/rowcast/pipeline/state"
	"github.com/rowcast/rowcast/schema"
)

// maxHintBytes bounds the values gathered for one table. Past it, comparing
// the whole table is about as cheap.
const maxHintBytes = 2 << 20

// task is owed work. A comparison's hints live in memory only, so one that is
// resumed after a restart covers the whole table.
type task struct {
	state.Work
	// hints is nil for the whole table.
	hints     []*hint
	hintBytes int
	// run is nil while the task waits.
	run      *run
	estimate int64
	held     bool
}

// hint is a source.Hint in terms of the topic.
type hint struct {
	fields []string
	// optional says, for each field, whether the tuples hold a union index.
	optional []bool
	// keys says that the tuples are keys.
	keys   bool
	tuples [][]byte
	// unsent stands for the rows that the table's last load did not send.
	unsent bool
}

// run is one try at a task.
type run struct {
	cancel context.CancelFunc
	began  time.Time
	rows   int64
}

// queue holds the owed work, oldest first. It is under the session's lock.
type queue struct {
	tasks  []*task
	lastID uint64
	// unsaved holds, by key, the entries that the next unit must carry.
	unsaved map[string]state.Entry
	// busy marks the tables that are being read; rested says when paced work may start.
	busy   map[schema.TableID]bool
	rested map[schema.TableID]time.Time
	// requests are the reads under way, by the ID that the source echoes.
	requests map[uint64]*request
	// hurry counts the callers who wait, and for whom nothing is paced.
	hurry    int
	warnings []string
	changed  chan struct{}
}

func newQueue(stored map[uint64]*state.Work) *queue {
	q := &queue{
		unsaved: map[string]state.Entry{}, busy: map[schema.TableID]bool{}, rested: map[schema.TableID]time.Time{},
		requests: map[uint64]*request{}, changed: make(chan struct{}),
	}
	for _, id := range slices.Sorted(maps.Keys(stored)) {
		q.tasks, q.lastID = append(q.tasks, &task{Work: *stored[id]}), id
	}
	return q
}

func (q *queue) wake() {
	close(q.changed)
	q.changed = make(chan struct{})
}

func (q *queue) save(e state.Entry) { q.unsaved[e.Key] = e }

func (q *queue) appendChanges(entries []state.Entry) []state.Entry {
	entries = slices.AppendSeq(entries, maps.Values(q.unsaved))
	clear(q.unsaved)
	return entries
}

func (q *queue) add(w state.Work) *task {
	q.lastID++
	w.ID = q.lastID
	t := &task{Work: w}
	q.tasks = append(q.tasks, t)
	q.save(t.Entry())
	q.wake()
	return t
}

func (q *queue) remove(t *task) {
	q.stop(t)
	q.tasks = slices.DeleteFunc(q.tasks, func(other *task) bool { return other == t })
	q.save(t.Done())
	q.wake()
}

// stop ends a task's run, if it has one, and leaves it waiting.
func (q *queue) stop(t *task) {
	if t.run != nil {
		t.run.cancel()
		t.run = nil
	}
}

func (q *queue) find(match func(*task) bool) *task {
	if i := slices.IndexFunc(q.tasks, match); i >= 0 {
		return q.tasks[i]
	}
	return nil
}

// load owes a load. One of the whole table takes over an unfinished one, and
// with it the place that `wait` is watching.
func (q *queue) load(w state.Work) *task {
	w.Kind = state.Load
	t := q.find(func(t *task) bool { return t.Table == w.Table && t.Kind == state.Load && t.Where == w.Where })
	if t == nil {
		return q.add(w)
	}
	t.Paced, t.held = t.Paced && w.Paced, false
	q.restart(t)
	return t
}

// refresh owes a load and, for a whole keyed table, a search for deleted rows.
// The topic alone shows them, if the search is sure to follow this very load.
func (q *queue) refresh(table *state.Table, where string) {
	var deleted *hint
	if q.find(func(t *task) bool { return t.Table == table.ID }) == nil {
		deleted = &hint{unsent: true}
	}
	q.warnings = nil
	q.load(state.Work{Table: table.ID, Reason: refreshReason, Where: where})
	if where == "" && table.Keyed() {
		q.compare(table, deleted, "a load finds no deleted rows")
	}
}

// rekeyReason marks the load that hold owes.
const rekeyReason = "its keys changed"

// hold owes a load that does not start before the next call of load.
func (q *queue) hold(table schema.TableID) {
	t := q.load(state.Work{Table: table})
	t.Reason, t.held = rekeyReason, true
	q.save(t.Entry())
}

func (q *queue) restart(t *task) {
	q.stop(t)
	t.Cursor, t.Rows, t.Starts = nil, 0, nil
	q.save(t.Entry())
	q.wake()
}

// compare owes a comparison, of all rows if h is nil. It joins one that has
// not begun. A keyless table can only be loaded again.
func (q *queue) compare(table *state.Table, h *hint, reason string) {
	kind := state.Compare
	if !table.Keyed() {
		kind, h = state.Load, nil
	}
	t := q.find(func(t *task) bool { return t.Table == table.ID && t.Kind == kind && t.run == nil && t.Where == "" })
	if t == nil {
		t = q.add(state.Work{Table: table.ID, Kind: kind, Reason: reason, Paced: true})
		t.hints = []*hint{}
	}
	t.narrow(h)
}

func (t *task) narrow(h *hint) {
	for i := 0; h != nil && i < len(h.tuples); i++ {
		t.hintBytes += len(h.tuples[i]) + 24
	}
	if h == nil || t.hints == nil || t.hintBytes > maxHintBytes {
		t.hints = nil
		return
	}
	if i := slices.IndexFunc(t.hints, func(other *hint) bool { return other.unsent == h.unsent && slices.Equal(other.fields, h.fields) }); i >= 0 {
		t.hints[i].tuples = append(t.hints[i].tuples, h.tuples...)
	} else {
		t.hints = append(t.hints, h)
	}
}

// redefined drops the work of a table that ended, and starts again a
// comparison that was made against its old definition.
func (q *queue) redefined(table *state.Table, changed bool) {
	for _, t := range slices.Clone(q.tasks) {
		switch {
		case t.Table != table.ID:
		case !table.Live():
			q.remove(t)
		case changed && t.Kind == state.Compare:
			t.hints = nil
			q.stop(t)
		}
	}
}

// owed reports whether work up to an ID is left.
func (q *queue) owed(upTo uint64) bool { return len(q.tasks) > 0 && q.tasks[0].ID <= upTo }
