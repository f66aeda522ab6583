// Package binlog reads a server's binlog, and hands it on in blocks of whole,
// finished transactions: checked, inflated, and without the rows that were
// rolled back.
package binlog

import (
	"encoding/binary"
	"errors"
	"sync"
	"sync/atomic"

	"github.com/rowcast/rowcast/schema"
	"github.com/rowcast/rowcast/source/mysql/value"
)

// Kind is what an Event means to a reader of whole transactions.
type Kind uint8

// The kinds. Each Begin is followed by a Commit, also when the transaction
// rolled back, and each BeginPrepared by a Prepare.
const (
	// File opens a binlog file. Body is its name and Time when it was made.
	File Kind = iota + 1
	// Advance moves the position between transactions.
	Advance
	// Prior is an Advance that lists the GTIDs of earlier files; see Set.AddPrior.
	Prior
	// Begin opens a transaction; see Event.GTID.
	Begin
	// BeginPrepared opens an XA transaction whose outcome comes later.
	BeginPrepared
	// Rows holds row images: Body runs from the column count on.
	Rows
	// Statement is DDL, a write, or the outcome of an XA transaction; see Event.Statement.
	Statement
	// Incident says that the server could not log some changes.
	Incident
	// Unknown is an event of a type that this package cannot read.
	Unknown
	// Commit ends a transaction.
	Commit
	// Prepare ends an XA transaction's rows; see Event.XID.
	Prepare
)

// The types of event, as the servers number them.
const (
	typeQuery            = 2
	typeStop             = 3
	typeRotate           = 4
	typeIntVar           = 5
	typeAppendBlock      = 9
	typeDeleteFile       = 11
	typeRand             = 13
	typeUserVar          = 14
	typeFormat           = 15
	typeXID              = 16
	typeBeginLoad        = 17
	typeExecuteLoad      = 18
	typeTableMap         = 19
	typeWriteV1          = 23
	typeUpdateV1         = 24
	typeDeleteV1         = 25
	typeIncident         = 26
	typeHeartbeat        = 27
	typeIgnorable        = 28
	typeRowsQuery        = 29
	typeWrite            = 30
	typeUpdate           = 31
	typeDelete           = 32
	typeGTID             = 33
	typeAnonymousGTID    = 34
	typePreviousGTIDs    = 35
	typeContext          = 36
	typeViewChange       = 37
	typeXAPrepare        = 38
	typePartialUpdate    = 39
	typePayload          = 40
	typeHeartbeatV2      = 41
	typeTaggedGTID       = 42
	typeAnnotate         = 160
	typeCheckpoint       = 161
	typeMariaGTID        = 162
	typeMariaGTIDList    = 163
	typeStartEncryption  = 164
	typeCompressedQuery  = 165
	typeCompressedWrite  = 166
	typeCompressedUpdate = 167
	typeCompressedDelete = 168
)

var errShort = errors.New("the event is cut short")

// Event is one step of the log. Its Body belongs to its Block.
type Event struct {
	Kind Kind
	// Type is the server's number for the event.
	Type uint8
	// Unchecked marks rows that were written with foreign_key_checks off.
	Unchecked bool
	// Generated marks a statement that the server composed, in UTF-8 whatever
	// the client spoke.
	Generated bool
	// UsedTemporary marks a statement that may have read a temporary table.
	UsedTemporary bool
	ServerID      uint32
	// Time is in seconds since the epoch.
	Time uint32
	// Start and End are offsets in the current file. The events of a
	// compressed transaction share them.
	Start, End uint64
	Body       []byte
	// Table is set for Rows.
	Table *TableMap
	// serial numbers the events of a Reader.
	serial uint64
}

// Change says what a Rows event does.
func (e *Event) Change() value.Event {
	switch e.Type {
	case typeWrite, typeWriteV1, typeCompressedWrite:
		return value.Write
	case typeDelete, typeDeleteV1, typeCompressedDelete:
		return value.Delete
	case typePartialUpdate:
		return value.PartialUpdate
	}
	return value.Update
}

// Idle reports whether an Advance is the server saying that it has no more to send.
func (e *Event) Idle() bool { return e.Type == typeHeartbeat }

// TableMap describes the rows of one table. A Reader gives the same *TableMap
// for the same bytes, so that they need to be understood only once.
type TableMap struct {
	ID schema.TableID
	// Columns is the event from its column count on.
	Columns []byte
	// Verdict is where the consumer keeps what it made of this map.
	Verdict atomic.Value
	foreign bool
}

// Block is a run of events. It ends between transactions, unless it holds
// nothing but a part of a large one.
type Block struct {
	Events []Event
	// Drained is set when nothing more had arrived from the server.
	Drained bool
	bodies  []byte
}

const (
	// A block is handed on at the first boundary past blockTarget, and cut
	// inside a transaction at blockLimit.
	blockTarget = 128 << 10
	blockLimit  = 256 << 10
	eventSize   = 72
)

var blocks = sync.Pool{New: func() any { return new(Block) }}

func newBlock() *Block { return blocks.Get().(*Block) }

// Size returns the bytes that the block holds.
func (b *Block) Size() int { return len(b.bodies) + len(b.Events)*eventSize }

// Release gives the block's memory back.
func (b *Block) Release() {
	if cap(b.bodies) <= 2*blockLimit {
		clear(b.Events)
		b.Events, b.bodies, b.Drained = b.Events[:0], b.bodies[:0], false
		blocks.Put(b)
	}
}

func (b *Block) add(e *Event) {
	start := len(b.bodies)
	b.bodies = append(b.bodies, e.Body...)
	b.Events = append(b.Events, *e)
	b.Events[len(b.Events)-1].Body = b.bodies[start:len(b.bodies):len(b.bodies)]
}

// cursor reads fields off the front of an event. Past the end it yields zeros
// and sets err, so that a parser checks once.
type cursor struct {
	rest []byte
	err  error
}

func (c *cursor) bytes(n uint64) []byte {
	if n > uint64(len(c.rest)) {
		c.rest, c.err = nil, errShort
		return nil
	}
	field := c.rest[:n]
	c.rest = c.rest[n:]
	return field
}

// uint reads a little-endian number of up to eight bytes.
func (c *cursor) uint(size uint64) uint64 {
	var word [8]byte
	copy(word[:], c.bytes(size))
	return binary.LittleEndian.Uint64(word[:])
}

// packed reads a length-encoded number.
func (c *cursor) packed() uint64 {
	switch first := c.uint(1); first {
	case 0xfc:
		return c.uint(2)
	case 0xfd:
		return c.uint(3)
	case 0xfe:
		return c.uint(8)
	default:
		return first
	}
}
