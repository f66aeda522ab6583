package publish

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"strconv"
	"time"

	"github.com/rowcast/rowcast/pipeline/state"
	"github.com/rowcast/rowcast/schema"
	"github.com/rowcast/rowcast/source"
)

// encoder holds what the hot path needs of one version of one table.
type encoder struct {
	table *state.Table
	*layout
	to      *destination
	key     []int
	valueID int32
	streams []route
	// lead and names are the constant runs of the source record: version,
	// connector and name; db and table.
	lead, names []byte
	reconcile   bool
}

// noImage stands for the before of a create and the after of a delete.
const noImage = -1

// event is one envelope to be made from a batch.
type event struct {
	op            source.Op
	before, after int
	row           int
}

// Rows implements source.Emitter.
func (e *emitter) Rows(b *source.Batch) error {
	enc := e.encoders[b.Table]
	if enc == nil {
		return fmt.Errorf("rows of %s came without their definition", b.Table.ID)
	}
	e.setOrigin(enc, b.Origin, b.Op == source.Snapshot || b.Op == source.Truncate)
	if b.Op == source.Truncate {
		e.truncate(enc)
		return nil
	}
	if e.repaired = nil; b.Op == source.Snapshot && enc.movable() {
		e.repaired = e.repairOf(enc.table.ID)
	}
	for image, images, row := 0, b.Images(), b.FirstRow; image < images; image, row = image+1, row+1 {
		var err error
		switch b.Op {
		case source.Update:
			err = e.writeUpdate(enc, b, event{source.Update, image, image + 1, row})
			image++
		case source.Delete:
			err = e.write(enc, b, event{source.Delete, image, noImage, row})
		default:
			err = e.write(enc, b, event{b.Op, noImage, image, row})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// writeUpdate turns a change of key into a delete and a create.
func (e *emitter) writeUpdate(enc *encoder, b *source.Batch, ev event) error {
	if e.sameKey(b, ev, enc.key) {
		return e.write(enc, b, ev)
	}
	if err := e.write(enc, b, event{source.Delete, ev.before, noImage, ev.row}); err != nil {
		return err
	}
	return e.write(enc, b, event{source.Create, noImage, ev.after, ev.row})
}

func (e *emitter) sameKey(b *source.Batch, ev event, columns []int) bool {
	e.scratch = b.AppendKey(e.scratch[:0], ev.before, columns)
	n := len(e.scratch)
	e.scratch = b.AppendKey(e.scratch, ev.after, columns)
	return bytes.Equal(e.scratch[:n], e.scratch[n:])
}

func (e *emitter) write(enc *encoder, b *source.Batch, ev event) error {
	u := e.unit
	start, record := len(u.data), span{to: enc.to, partition: anyPartition}
	if enc.key != nil {
		u.data = b.AppendKey(schema.AppendFrame(u.data, enc.table.KeyID), max(ev.before, ev.after), enc.key)
		record.key = u.since(start)
	}
	from := len(u.data)
	u.data = schema.AppendFrame(u.data, enc.valueID)
	u.data = enc.appendImage(u.data, b, ev.before)
	u.data = enc.appendImage(u.data, b, ev.after)
	imagesEnd := len(u.data)
	u.data = e.appendSource(u.data, ev.row, ev.op)
	u.data = enc.appendVerbatim(u.data, b, ev)
	record.value = u.since(from)

	var at *source.Origin
	if b.Op != source.Snapshot {
		at = &b.Origin
	}
	if kept, err := e.keep(enc, at, record, u.data[from+schema.FrameSize:imagesEnd]); err != nil {
		return err
	} else if kept {
		if err := e.routeRow(enc, b, ev, record); err != nil {
			return err
		}
	}
	if ev.op == source.Delete && enc.key != nil {
		e.tombstone(record)
	}
	return nil
}

// keep adds the record that ends the unit's data, unless it is too large and has
// been skipped. Its key stays in the data either way.
func (e *emitter) keep(enc *encoder, at *source.Origin, record span, images []byte) (kept bool, err error) {
	u := e.unit
	size := len(u.bytes(record.key)) + len(u.bytes(record.value))
	if size <= enc.to.maxRecord {
		u.spans, u.rows = append(u.spans, record), u.rows+1
		return true, nil
	}
	if err = e.tooLarge(enc, at, record.key, images, size); err == nil {
		u.data = u.data[:record.value.from]
	}
	return false, err
}

// tombstone follows a delete, so that compaction can forget the key.
func (e *emitter) tombstone(deleted span) {
	u := e.unit
	from := len(u.data)
	e.seq++
	u.data = strconv.AppendInt(u.data, e.seq, 10)
	deleted.value, deleted.tombstone = u.since(from), true
	u.spans = append(u.spans, deleted)
}

// truncate tells the readers of a keyless table to forget all before.
func (e *emitter) truncate(enc *encoder) {
	u := e.unit
	from := len(u.data)
	u.data = append(schema.AppendFrame(u.data, enc.valueID), 0, 0)
	u.data = append(e.appendSource(u.data, 0, source.Truncate), 0)
	u.spans = append(u.spans, span{to: enc.to, value: u.since(from)})
}

func (enc *encoder) appendImage(dst []byte, b *source.Batch, image int) []byte {
	if image == noImage {
		return append(dst, 0)
	}
	return enc.appendRow(append(dst, 2), b, image)
}

// setOrigin encodes once the source fields that a batch's rows share.
func (e *emitter) setOrigin(enc *encoder, at source.Origin, snapshot bool) {
	head := binary.AppendVarint(append(e.head[:0], enc.lead...), at.Millis)
	head = append(schema.AppendBytes(head, strconv.FormatBool(snapshot)), enc.names...)
	head = binary.AppendVarint(head, int64(at.ServerID))
	if len(at.GTID) == 0 {
		head = append(head, 0)
	} else {
		head = schema.AppendBytes(append(head, 2), at.GTID)
	}
	e.head = binary.AppendVarint(schema.AppendBytes(head, at.File), int64(at.Pos))
	now := time.Now()
	e.tail = binary.AppendVarint(e.tail[:0], now.UnixMilli())
	if snapshot {
		// A repair must outrank a document whose version a stranger's write raised.
		e.seq = max(e.seq, now.UnixMicro())
	}
}

// appendSource appends source, op and ts_ms, and takes the next seq.
func (e *emitter) appendSource(dst []byte, row int, op source.Op) []byte {
	e.seq++
	dst = binary.AppendVarint(append(dst, e.head...), int64(row))
	dst = append(binary.AppendVarint(dst, e.seq), 2, byte(op))
	return append(dst, e.tail...)
}

func (enc *encoder) appendVerbatim(dst []byte, b *source.Batch, ev event) []byte {
	if len(b.Verbatim) == 0 {
		return append(dst, 0)
	}
	var entries []string
	enc.eachVerbatim(b, ev.before, func(field, text string) { entries = append(entries, "before."+field, text) })
	enc.eachVerbatim(b, ev.after, func(field, text string) { entries = append(entries, "after."+field, text) })
	return appendVerbatimMap(dst, entries)
}

// appendVerbatimMap takes keys and values in turn.
func appendVerbatimMap(dst []byte, entries []string) []byte {
	if len(entries) > 0 {
		dst = binary.AppendVarint(append(dst, 2), int64(len(entries)/2))
		for _, text := range entries {
			dst = schema.AppendBytes(dst, text)
		}
	}
	return append(dst, 0)
}
