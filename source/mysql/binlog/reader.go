package binlog

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"

	"github.com/rowcast/rowcast/internal/fault"
	"github.com/rowcast/rowcast/source/mysql/ddl"
	"github.com/rowcast/rowcast/source/mysql/link"
	"github.com/rowcast/rowcast/source/mysql/value"
)

// The layout of an event's header.
const (
	typeAt     = 4
	serverAt   = 5
	sizeAt     = 9
	endAt      = 13
	flagsAt    = 17
	headerSize = 19

	flagIgnorable = 0x80
)

// packets is the answer to a dump command.
type packets interface {
	Packet() ([]byte, error)
	Buffered() bool
	Close()
}

// Reader turns a dump into blocks. Only Interrupt may be called from another
// goroutine.
type Reader struct {
	packets packets
	options Options
	err     error

	// at is the end of the last event. Its file is named by a rotation, and is
	// not reported until that file's first event has come.
	at       link.Point
	rotating bool
	checksum bool
	// explicit is set inside a transaction that has BEGIN and COMMIT.
	explicit bool

	hold     hold
	tables   tableMaps
	inflater inflater
}

func newReader(p packets, options Options) *Reader {
	return &Reader{packets: p, options: options, checksum: true, hold: hold{current: newBlock()}}
}

// Interrupt makes Next fail.
func (r *Reader) Interrupt() { r.packets.Close() }

// Close ends the dump, and frees its files.
func (r *Reader) Close() {
	r.packets.Close()
	r.hold.close()
}

// Next waits for the next block. All transactions that were complete before an
// error are returned ahead of it.
func (r *Reader) Next() (*Block, error) {
	for {
		if b, err := r.hold.take(); err != nil {
			return nil, err
		} else if b != nil {
			b.Drained = len(r.hold.ready)+r.hold.replay.Len() == 0 && !r.hold.open && !r.packets.Buffered()
			return b, nil
		}
		if r.err != nil {
			return nil, r.err
		}
		r.err = r.readEvent()
		if r.err != nil || !r.hold.open && (r.hold.current.Size() >= blockTarget || !r.packets.Buffered()) {
			r.hold.flush()
		}
	}
}

func (r *Reader) readEvent() error {
	packet, err := r.packets.Packet()
	if err != nil {
		return fmt.Errorf("read the binlog: %w", err)
	}
	raw := packet[1:]
	if len(raw) < headerSize || int(binary.LittleEndian.Uint32(raw[sizeAt:])) != len(raw) {
		return fmt.Errorf("the binlog event after %s has the wrong size", r.at)
	}
	size := uint64(len(raw))
	if raw, err = r.verify(raw); err != nil {
		return fmt.Errorf("the binlog event after %s: %w", r.at, err)
	}
	r.advance(raw, size)
	if r.unwanted(raw[typeAt]) {
		return nil
	}
	if err := r.dispatch(raw, r.at.Offset-min(size, r.at.Offset), false); err != nil {
		return fmt.Errorf("the binlog event of type %d that ends at %s: %w", raw[typeAt], r.at, err)
	}
	return nil
}

// verify checks an event's checksum, and returns the event without it.
func (r *Reader) verify(raw []byte) ([]byte, error) {
	const algorithmCRC32 = 1
	end := len(raw) - crc32.Size
	switch {
	case raw[typeAt] == typeFormat && end > headerSize:
		// The server edits this event as it sends it.
		r.checksum = raw[end-1] == algorithmCRC32
		return raw, nil
	case !r.checksum:
		return raw, nil
	case end < headerSize:
		return nil, errShort
	case crc32.ChecksumIEEE(raw[:end]) != binary.LittleEndian.Uint32(raw[end:]):
		return nil, errors.New("its checksum is wrong")
	}
	return raw[:end], nil
}

// advance moves past an event. Headers hold only the low 32 bits of an offset,
// and one large transaction can take a file beyond that.
func (r *Reader) advance(raw []byte, size uint64) {
	end := binary.LittleEndian.Uint32(raw[endAt:])
	switch {
	case raw[typeAt] == typeHeartbeat && (r.rotating || string(raw[headerSize:]) != r.at.File):
	case end == 0 && r.hold.open: // MariaDB 11.4 gives no offsets inside a transaction
		r.at.Offset += size
	case end != 0:
		r.at.Offset += uint64(max(0, int32(end-uint32(r.at.Offset))))
	}
}

func (r *Reader) dispatch(raw []byte, start uint64, inPayload bool) error {
	e := Event{
		Type: raw[typeAt], Time: binary.LittleEndian.Uint32(raw), ServerID: binary.LittleEndian.Uint32(raw[serverAt:]),
		Start: start, End: r.at.Offset, Body: raw[headerSize:],
	}
	switch e.Type {
	case typeGTID, typeAnonymousGTID, typeTaggedGTID, typeMariaGTID:
		const mariaFlagsAt, mariaStandalone = 12, 1
		r.explicit = e.Type == typeMariaGTID && len(e.Body) > mariaFlagsAt && e.Body[mariaFlagsAt]&mariaStandalone == 0
		e.Kind = Begin
		return r.hold.begin(&e)
	case typeTableMap:
		return r.tables.learn(e.Body, r.options.Captured)
	case typeWrite, typeUpdate, typeDelete, typePartialUpdate, typeWriteV1, typeUpdateV1, typeDeleteV1,
		typeCompressedWrite, typeCompressedUpdate, typeCompressedDelete:
		return r.rows(&e)
	case typeQuery, typeCompressedQuery, typeExecuteLoad:
		const flagThreadSpecific = 4
		e.UsedTemporary = binary.LittleEndian.Uint16(raw[flagsAt:])&flagThreadSpecific != 0
		return r.query(&e)
	case typeXID:
		return r.end(&e, Commit)
	case typeXAPrepare:
		if onePhase := len(e.Body) > 0 && e.Body[0] != 0; onePhase {
			return r.end(&e, Commit)
		}
		return r.end(&e, Prepare)
	case typePayload:
		if !inPayload {
			return r.payload(&e)
		}
	case typeRotate, typeFormat, typePreviousGTIDs, typeMariaGTIDList, typeHeartbeat:
		return r.landmark(&e)
	case typeIncident:
		return errors.Join(r.content(&e, Incident), r.end(&e, Commit))
	case typeStop, typeIntVar, typeAppendBlock, typeDeleteFile, typeRand, typeUserVar, typeBeginLoad, typeIgnorable, typeRowsQuery,
		typeContext, typeViewChange, typeHeartbeatV2, typeAnnotate, typeCheckpoint, typeStartEncryption:
		return r.pass(&e)
	}
	if binary.LittleEndian.Uint16(raw[flagsAt:])&flagIgnorable != 0 {
		return r.pass(&e)
	}
	return errors.Join(r.content(&e, Unknown), r.pass(&e))
}

func (r *Reader) content(e *Event, kind Kind) error {
	e.Kind = kind
	return r.hold.add(e)
}

// unwanted reports whether the last event lies before the place that was asked
// for, as happens when that is past 4 GiB.
func (r *Reader) unwanted(eventType uint8) bool {
	return r.at.Offset <= r.options.From.Offset && r.at.File == r.options.From.File &&
		eventType != typeRotate && eventType != typeFormat && eventType != typeHeartbeat
}

// pass moves over an event that changes nothing.
func (r *Reader) pass(e *Event) error {
	if r.hold.open || r.rotating || r.at.File == r.options.From.File && r.at.Offset < r.options.From.Offset {
		return nil
	}
	e.Kind, e.Body = Advance, nil
	return r.hold.add(e)
}

func (r *Reader) end(e *Event, kind Kind) error {
	if !r.hold.open {
		return r.pass(e)
	}
	if e.Kind, r.explicit = kind, false; kind != Prepare {
		e.Body = nil
	}
	return r.hold.end(e)
}

func (r *Reader) landmark(e *Event) error {
	switch e.Type {
	case typeRotate:
		c := cursor{rest: e.Body}
		r.at = link.Point{Offset: c.uint(8), File: string(c.rest)}
		r.rotating = true
		r.hold.abandon()
		return c.err
	case typeFormat:
		r.rotating = false
		e.Kind, e.Body = File, []byte(r.at.File)
		if r.at.File == r.options.From.File {
			e.End = max(e.End, r.options.From.Offset)
		}
	case typeHeartbeat:
		return r.pass(e)
	default:
		e.Kind = Prior
	}
	if r.hold.open {
		return nil
	}
	return r.hold.add(e)
}

func (r *Reader) payload(e *Event) error {
	if err := r.inflater.openPayload(e.Body); err != nil {
		return err
	}
	for r.hold.open {
		raw, err := r.inflater.nextInPayload()
		if raw == nil {
			return err
		}
		if err := r.dispatch(raw, e.Start, true); err != nil {
			return err
		}
	}
	return nil
}

func (r *Reader) query(e *Event) error {
	q, err := readQuery(e)
	if err == nil && e.Type == typeCompressedQuery {
		if e.Body, err = r.inflater.expand(e.Body, q.sqlAt); err == nil {
			q, err = readQuery(e)
		}
	}
	switch {
	case err != nil:
		return err
	case string(q.sql) == "BEGIN":
		r.explicit = true
		return nil
	case string(q.sql) == "COMMIT":
		return r.end(e, Commit)
	}
	statement, _, err := e.Statement(r.options.Session)
	if err != nil {
		return err
	}
	switch statement.Kind {
	case ddl.Begin, ddl.XAStart:
		r.explicit = true
	case ddl.Commit:
		return r.end(e, Commit)
	case ddl.Rollback:
		r.hold.undo(r.hold.began)
		return r.end(e, Commit)
	case ddl.Savepoint:
		r.hold.savepoint(statement.Savepoint)
	case ddl.RollbackTo:
		r.hold.rollbackTo(statement.Savepoint)
	case ddl.ReleaseSavepoint, ddl.XAEnd:
	default:
		// A CREATE inside a transaction stands for CREATE TABLE ... SELECT.
		e.Generated = r.explicit && statement.Kind == ddl.CreateTable
		if err := r.content(e, Statement); err != nil || r.explicit {
			return err
		}
		return r.end(e, Commit)
	}
	return nil
}

func (r *Reader) rows(e *Event) (err error) {
	const flagStatementEnd, flagNoForeignKeyChecks = 1, 2
	c := cursor{rest: e.Body}
	id, flags := c.uint(tableIDSize), c.uint(2)
	if e.Type >= typeWrite && e.Type <= typePartialUpdate {
		c.bytes(max(c.uint(2), 2) - 2) // the partition, for one
	}
	e.Body, e.Table, e.Unchecked = c.rest, r.tables.find(id), flags&flagNoForeignKeyChecks != 0
	if flags&flagStatementEnd != 0 {
		r.tables.endStatement()
	}
	switch {
	case c.err != nil || r.options.NoRows || id == noTable:
		return c.err
	case e.Table == nil || !r.hold.open:
		return fault.Block(fault.LostPosition, "run `rowcast resync` to go on from the end of the binlog",
			"the rows that end at %s belong to no transaction, so the position is inside one", r.at)
	case e.Table.foreign && e.Change() == value.Write:
		return nil
	case e.Type >= typeCompressedWrite:
		bitmap := (c.packed() + 7) / 8
		if c.bytes(bitmap); e.Type == typeCompressedUpdate {
			c.bytes(bitmap)
		}
		if e.Body, err = r.inflater.expand(e.Body, len(e.Body)-len(c.rest)); err != nil {
			return err
		}
	}
	return r.content(e, Rows)
}
