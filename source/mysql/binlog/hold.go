package binlog

import (
	"slices"

	"github.com/rowcast/rowcast/source/mysql/spill"
)

// heldLimit is how much of an open transaction stays in memory.
const heldLimit = 4 << 20

// hold keeps a transaction's events until its end is known. Any transaction may
// end in ROLLBACK, once it has touched a table that cannot roll back.
type hold struct {
	current *Block
	// open is set inside a transaction. Its first event is current.Events[first],
	// until it outgrows that block and is alone in held and spilled.
	open     bool
	first    int
	held     []*Block
	heldSize int
	spilled  spill.Queue[spilledBlock]
	// ready are the blocks to hand on, ahead of those that replay holds.
	ready  []*Block
	replay spill.Queue[spilledBlock]
	tables []*TableMap
	// indexes gives the place of each of tables.
	indexes map[*TableMap]int
	scratch spilledBlock

	serial     uint64
	began      uint64
	savepoints map[string]uint64
	undone     []span
}

// span is a run of events by serial number, without its end.
type span struct{ from, to uint64 }

type spilledBlock struct {
	Events []spilledEvent
	Bodies []byte
}

type spilledEvent struct {
	Kind                 Kind
	Type                 uint8
	Unchecked, Generated bool
	UsedTemporary        bool
	ServerID, Time       uint32
	Start, End, Serial   uint64
	Size, Table          int
}

func (h *hold) begin(e *Event) error {
	h.abandon()
	h.began = h.serial
	if len(h.savepoints) > 0 {
		clear(h.savepoints)
	}
	err := h.add(e)
	h.open, h.first = true, len(h.current.Events)-1
	return err
}

// abandon forgets a transaction that a crash of the server left without an end.
func (h *hold) abandon() {
	if !h.open {
		return
	}
	h.current.Events = h.current.Events[:h.first]
	h.open, h.held, h.heldSize = false, h.held[:0], 0
	h.spilled.Close()
}

// opening returns the event that began the open transaction.
func (h *hold) opening() *Event {
	if len(h.held) > 0 {
		return &h.held[0].Events[0]
	}
	return &h.current.Events[h.first]
}

func (h *hold) add(e *Event) error {
	if h.open && h.current.Size() >= blockLimit {
		if err := h.cut(); err != nil {
			return err
		}
	}
	e.serial = h.serial
	h.serial++
	h.current.add(e)
	return nil
}

// cut makes room in the middle of a transaction.
func (h *hold) cut() error {
	full := h.current
	h.current = newBlock()
	if h.first > 0 { // those before it need not wait
		for i := range full.Events[h.first:] {
			h.current.add(&full.Events[h.first+i])
		}
		full.Events, h.first = full.Events[:h.first], 0
		h.ready = append(h.ready, full)
		return nil
	}
	if h.heldSize < heldLimit {
		h.held, h.heldSize = append(h.held, full), h.heldSize+full.Size()
		return nil
	}
	return h.spill(full)
}

func (h *hold) spill(b *Block) error {
	defer b.Release()
	if h.spilled.Len() == 0 {
		h.tables, h.indexes = nil, map[*TableMap]int{}
	}
	h.scratch.Events = h.scratch.Events[:0]
	for i := range b.Events {
		e := &b.Events[i]
		table, known := h.indexes[e.Table]
		if !known {
			table, h.tables = len(h.tables), append(h.tables, e.Table)
			h.indexes[e.Table] = table
		}
		h.scratch.Events = append(h.scratch.Events, spilledEvent{
			e.Kind, e.Type, e.Unchecked, e.Generated, e.UsedTemporary, e.ServerID, e.Time, e.Start, e.End, e.serial, len(e.Body), table,
		})
	}
	return h.spilled.Add(&spilledBlock{h.scratch.Events, b.bodies})
}

func (h *hold) unspill() (*Block, error) {
	b := newBlock()
	clear(h.scratch.Events[:cap(h.scratch.Events)])
	stored := spilledBlock{h.scratch.Events[:0], b.bodies}
	if err := h.replay.Take(&stored); err != nil {
		return nil, err
	}
	b.bodies = stored.Bodies
	rest := b.bodies
	for _, e := range stored.Events {
		b.Events = append(b.Events, Event{
			Kind: e.Kind, Type: e.Type, Unchecked: e.Unchecked, Generated: e.Generated, ServerID: e.ServerID, Time: e.Time,
			Start: e.Start, End: e.End, UsedTemporary: e.UsedTemporary, serial: e.Serial, Body: rest[:e.Size:e.Size], Table: h.tables[e.Table],
		})
		rest = rest[e.Size:]
	}
	return b, nil
}

// end adds a transaction's last event, and lets all of it go.
func (h *hold) end(e *Event) error {
	if e.Kind == Prepare {
		h.opening().Kind = BeginPrepared
	}
	if err := h.add(e); err != nil {
		return err
	}
	h.open = false
	if len(h.held) == 0 {
		return nil
	}
	last := h.current
	h.current = newBlock()
	h.ready = append(h.ready, h.held...)
	h.held, h.heldSize = h.held[:0], 0
	if h.spilled.Len() == 0 {
		h.ready = append(h.ready, last)
		return nil
	}
	err := h.spill(last)
	h.replay, h.spilled = h.spilled, h.replay
	return err
}

func (h *hold) savepoint(name string) {
	if h.savepoints == nil {
		h.savepoints = map[string]uint64{}
	}
	h.savepoints[name] = h.serial
}

// rollbackTo undoes what followed a savepoint. One that was set before the
// transaction's first change is not logged.
func (h *hold) rollbackTo(name string) { h.undo(max(h.savepoints[name], h.began)) }

func (h *hold) undo(from uint64) {
	for len(h.undone) > 0 && h.undone[len(h.undone)-1].from >= from {
		h.undone = h.undone[:len(h.undone)-1]
	}
	h.undone = append(h.undone, span{from, h.serial})
}

// flush makes the finished transactions of the current block ready.
func (h *hold) flush() {
	if h.open {
		if h.first == 0 {
			return
		}
		_ = h.cut() // does not spill while first > 0
	} else if len(h.current.Events) > 0 {
		h.ready, h.current = append(h.ready, h.current), newBlock()
	}
}

// take returns the next block to hand on, or nil.
func (h *hold) take() (b *Block, err error) {
	switch {
	case len(h.ready) > 0:
		b = h.ready[0]
		h.ready = slices.Delete(h.ready, 0, 1)
	case h.replay.Len() > 0:
		if b, err = h.unspill(); err != nil {
			return nil, err
		}
	default:
		return nil, nil
	}
	if len(h.undone) > 0 {
		b.Events = slices.DeleteFunc(b.Events, h.wasUndone)
	}
	return b, nil
}

// wasUndone is asked about events in order. Statements stay, since they are
// logged in a rolled-back transaction because their effects remain.
func (h *hold) wasUndone(e Event) bool {
	for len(h.undone) > 0 && h.undone[0].to <= e.serial {
		h.undone = h.undone[1:]
	}
	return e.Kind == Rows && len(h.undone) > 0 && h.undone[0].from <= e.serial
}

func (h *hold) close() {
	h.spilled.Close()
	h.replay.Close()
}
