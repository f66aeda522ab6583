package publish

import (
	"time"

	"github.com/rowcast/rowcast/internal/kafka"
	"github.com/rowcast/rowcast/pipeline/state"
	"github.com/rowcast/rowcast/schema"
	"github.com/rowcast/rowcast/source"
)

// idlePosition is how often a position is stored when no row has moved it.
const idlePosition = time.Second

// emitter is the source's side of a session. Only the source's goroutine uses
// it, so the hot path takes no lock.
type emitter struct {
	*session
	unit *unit
	seq  int64
	// head holds the source fields that the rows of one batch share, tail its ts_ms.
	head, tail []byte
	scratch    []byte
	// repaired holds, by key, the topic's rows that the batch at hand replaces.
	repaired map[string]*remains

	encoders map[*schema.Table]*encoder
	byID     map[schema.TableID]*encoder
	topics   map[string]kafka.Topic
	changes  *changeLog

	// mark and the counts after it describe the last Commit. Whatever follows
	// them in the unit is dropped if the source stops before the next.
	mark                source.Mark
	boundary            source.Boundary
	markSpans, markRows int
	// staged holds changes to the owed work, which take effect at the next Commit.
	staged []func()
	// strict is set while the unit holds state that the next Commit must store.
	strict bool
	// sealedAt is where the last unit ended. The committer waits to hear of a firmer boundary.
	sealedAt source.Boundary
	stored   source.Position
	storedAt time.Time
}

func newEmitter(s *session) *emitter {
	return &emitter{
		session: s, unit: newUnit(), seq: max(s.state.Progress.Seq, time.Now().UnixMicro()),
		encoders: map[*schema.Table]*encoder{}, byID: map[schema.TableID]*encoder{},
		topics: map[string]kafka.Topic{}, sealedAt: source.CaughtUp,
	}
}

// store adds state to the unit.
func (e *emitter) store(entries ...state.Entry) {
	e.unit.entries, e.strict = append(e.unit.entries, entries...), true
}

// Remember implements source.Emitter.
func (e *emitter) Remember(key string, value []byte) { e.store(state.Memory(key, value)) }

// Progress implements source.Emitter.
func (e *emitter) Progress(p source.Progress) {
	p.Cursor = append([]byte(nil), p.Cursor...)
	e.strict, e.staged = true, append(e.staged, func() { e.advance(p) })
}

// Suspect implements source.Emitter.
func (e *emitter) Suspect(id schema.TableID, hint source.Hint) {
	enc := e.byID[id]
	if enc == nil || !enc.reconcile {
		return
	}
	narrow := enc.narrow(hint)
	e.staged = append(e.staged, func() { e.queue.compare(enc.table, narrow, "rows may have changed without events") })
}

// Commit implements source.Emitter.
func (e *emitter) Commit(m source.Mark, b source.Boundary) error {
	if e.mark == nil && e.state.Control.Resync {
		e.setControl(func(c *state.Control) { c.Resync, c.ResyncFrom = false, "" })
	}
	e.mark, e.boundary, e.markSpans, e.markRows = m, b, len(e.unit.spans), int(e.unit.rows)
	switch {
	case e.strict || e.unit.size() >= unitBytes || b > e.sealedAt:
	case b != source.CaughtUp:
		// A backlog of other tables' rows still moves the position now and then.
		if e.markSpans > 0 && len(e.staged) == 0 || len(e.staged) < 1000 && time.Since(e.storedAt) < idlePosition {
			return nil
		}
	case e.markSpans == 0 && len(e.staged) == 0 && !e.positionDue():
		return nil
	}
	return e.seal()
}

func (e *emitter) positionDue() bool {
	return (e.wantPosition.Swap(false) || time.Since(e.storedAt) >= idlePosition) && e.mark.Position() != e.stored
}

// seal sends the unit with the position of the last Commit.
func (e *emitter) seal() error {
	e.stored, e.storedAt, e.sealedAt = e.mark.Position(), time.Now(), e.boundary
	position, u := e.stored, e.unit
	u.progress, u.boundary = &state.Progress{Position: &position, Seq: e.seq}, e.boundary
	_, err := e.send(e.late, u, func() {
		for _, change := range e.staged {
			change()
		}
	})
	if err != nil {
		e.mark = nil
		return err
	}
	e.unit, e.staged, e.strict, e.markSpans, e.markRows = newUnit(), e.staged[:0], false, 0, 0
	return nil
}

// storedPosition returns the position of the last unit, or of an earlier session.
func (e *emitter) storedPosition() *source.Position {
	if e.storedAt.IsZero() {
		return e.state.Progress.Position
	}
	return new(e.stored)
}

// finish sends what was complete when the source stopped, so that a pipeline
// blocks just before the change that it cannot send.
func (e *emitter) finish() error {
	if e.mark == nil || e.strict {
		return nil
	}
	e.unit.spans, e.unit.rows = e.unit.spans[:e.markSpans], int64(e.markRows)
	return e.seal()
}

// setControl changes the control record, and stores it with the next Commit.
func (e *emitter) setControl(change func(*state.Control)) {
	e.mu.Lock()
	defer e.mu.Unlock()
	change(&e.state.Control)
	e.store(e.state.Control.Entry())
}
