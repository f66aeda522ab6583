package publish

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/rowcast/rowcast/internal/fault"
	"github.com/rowcast/rowcast/schema"
	"github.com/rowcast/rowcast/schema/avro"
	"github.com/rowcast/rowcast/source"
)

// route is a streamPlan as the hot path needs it.
type route struct {
	to             *destination
	column         []int
	keyID, valueID int32
	former         *schema.TableID
	// entities finds the stream's key in the rows of each schema met so far.
	entities map[*avro.Plan]carrier
}

// movable reports whether a row can keep its key and pass to another entity.
func (enc *encoder) movable() bool {
	return slices.ContainsFunc(enc.streams, func(r route) bool { return !slices.Contains(enc.key, r.column[0]) })
}

// routeRow copies an envelope to its table's streams: under both entities, if
// the row moves.
func (e *emitter) routeRow(enc *encoder, b *source.Batch, ev event, record span) error {
	var replaced *remains
	if e.repaired != nil {
		replaced = e.repaired[string(e.unit.bytes(record.key)[schema.FrameSize:])]
	}
	for i := range enc.streams {
		r := &enc.streams[i]
		var was []byte
		var err error
		e.scratch = b.AppendKey(e.scratch[:0], max(ev.before, ev.after), r.column)
		n, nullable := len(e.scratch), b.Table.Columns[r.column[0]].Nullable
		if ev.op == source.Update {
			e.scratch = b.AppendKey(e.scratch, ev.before, r.column)
			was = bare(e.scratch[n:], nullable)
		} else if replaced != nil {
			was, err = e.entityOf(enc, r, replaced)
		}
		entity := bare(e.scratch[:n], nullable)
		if err == nil && !bytes.Equal(was, entity) {
			err = e.toStream(r, was, record.value, r.valueID)
		}
		if err == nil {
			err = e.toStream(r, entity, record.value, r.valueID)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// routeDelete copies the delete that a repair made to its table's streams.
func (e *emitter) routeDelete(enc *encoder, before *remains, value extent) error {
	for i := range enc.streams {
		r, valueID := &enc.streams[i], before.schemaID
		if valueID == enc.valueID {
			valueID = r.valueID
		}
		entity, err := e.entityOf(enc, r, before)
		if err == nil {
			err = e.toStream(r, entity, value, valueID)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// entityOf returns the entity that a row had, or nil if it had none or neither
// its key nor the topic tells.
func (e *emitter) entityOf(enc *encoder, r *route, row *remains) ([]byte, error) {
	if i := slices.Index(enc.key, r.column[0]); i >= 0 && i < len(row.key) {
		return bare(row.key[i], enc.table.Key[i].Optional), nil
	}
	if row.last == nil {
		return nil, nil
	}
	c, ok := r.entities[row.last]
	if !ok {
		key, err := avro.Parse(schema.Key("", []schema.Field{{Name: "id", Shape: e.state.Streams[r.to.topic].Key}}))
		if err != nil {
			return nil, err
		}
		if r.entities == nil {
			r.entities = map[*avro.Plan]carrier{}
		}
		c = newCarrier(row.last.Row, fieldsByColumn(enc.table, row.last.Row)[r.column[0]], key.Fields[0].Type)
		r.entities[row.last] = c
	}
	cells, err := row.last.Row.Cells(nil, row.lastRow)
	if err != nil {
		return nil, fmt.Errorf("read a row of %s from its topic: %w", enc.table.ID, err)
	}
	entity, _ := c.append(nil, cells)
	return entity, nil
}

// bare returns a cell without its union index, and nil for NULL.
func bare(cell []byte, optional bool) []byte {
	switch {
	case !optional:
		return cell
	case cell[0] == 0:
		return nil
	}
	return cell[1:]
}

// toStream writes nothing for a row that belongs to no entity, or once another
// table has the name by which the stream knew this one.
func (e *emitter) toStream(r *route, entity []byte, value extent, valueID int32) error {
	if entity == nil || r.former != nil && e.byID[*r.former] != nil {
		return nil
	}
	u := e.unit
	from := len(u.data)
	u.data = append(schema.AppendFrame(u.data, r.keyID), entity...)
	key := u.since(from)
	u.data = append(schema.AppendFrame(u.data, valueID), u.bytes(value)[schema.FrameSize:]...)
	if size := len(u.data) - from; size > r.to.maxRecord {
		return fault.Block(fault.RowTooLarge, fmt.Sprintf("raise max.message.bytes of %s to that of the table's topic", r.to.topic),
			"a record of %d bytes does not fit stream %s", size, r.to.topic)
	}
	u.spans = append(u.spans, span{to: r.to, key: key, value: u.since(int(key.to)), partition: anyPartition})
	return nil
}
