package verify

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/rowcast/rowcast/schema"
	"github.com/rowcast/rowcast/schema/avro"
	"github.com/rowcast/rowcast/sink"
)

// forger makes the records that the pipeline would write for rows, from which
// each sink works out what it should hold.
type forger struct {
	envelope, key *avro.Plan // key is nil for a keyless table
	// keyFields index the row's fields.
	keyFields []int
	// keyNames gives the place in the key for each name that a store may use.
	keyNames map[string]int
	forged   kgo.Record
}

func newForger(ctx context.Context, t *Table) (f *forger, err error) {
	f = &forger{keyNames: map[string]int{}, forged: kgo.Record{Topic: t.Topic}}
	if f.envelope, err = t.Plans.Get(ctx, t.SchemaID); err != nil || t.KeyID == 0 {
		return f, err
	}
	if f.key, err = t.Plans.Get(ctx, t.KeyID); err != nil {
		return nil, err
	}
	for place, name := range t.Key {
		if i := f.envelope.Row.Field(name); i >= 0 {
			f.keyFields = append(f.keyFields, i)
			quoted := avro.AppendString(nil, []byte(f.envelope.Row.Fields[i].Column))
			f.keyNames[name], f.keyNames[string(quoted[1:len(quoted)-1])] = place, place
		}
	}
	if t.Key != nil && len(f.keyFields) != len(f.key.Type.Fields) {
		return nil, fmt.Errorf("the fields %v of schema %d do not make the key of schema %d", t.Key, t.SchemaID, t.KeyID)
	}
	return f, nil
}

// record returns a record that holds until the next call.
func (f *forger) record(key, row []byte, verbatim []Verbatim) *kgo.Record {
	if f.key != nil {
		f.forged.Key = append(schema.AppendFrame(f.forged.Key[:0], f.key.ID), key...)
	}
	value := schema.AppendFrame(f.forged.Value[:0], f.envelope.ID)
	for i := range f.envelope.Type.Fields {
		switch field := &f.envelope.Type.Fields[i]; {
		case field.Name == "after":
			value = append(append(value, 2), row...)
		case field.Name == "op":
			value = appendText(value, "r")
		case field.Name == "verbatim" && len(verbatim) > 0:
			value = binary.AppendVarint(append(value, 2), int64(len(verbatim)))
			for _, v := range verbatim {
				value = appendText(appendText(value, "after."+v.Field), v.Text)
			}
			value = append(value, 0)
		default:
			value = appendBlank(value, field.Type)
		}
	}
	f.forged.Value = value
	return &f.forged
}

func appendText[T string | []byte](dst []byte, text T) []byte {
	return append(binary.AppendVarint(dst, int64(len(text))), text...)
}

// appendBlank appends null, zero or nothing, in a type of one of our schemas.
func appendBlank(dst []byte, t *avro.Type) []byte {
	switch {
	case t.Kind == avro.Record:
		for i := range t.Fields {
			dst = appendBlank(dst, t.Fields[i].Type)
		}
		return dst
	case t.Kind == avro.Float:
		return binary.LittleEndian.AppendUint32(dst, 0)
	case t.Kind == avro.Double:
		return binary.LittleEndian.AppendUint64(dst, 0)
	case t.Logical == avro.Decimal:
		return appendText(dst, "\x00")
	default:
		return append(dst, 0)
	}
}

// appendKeyMembers appends the members of a document that hold its key, as
// text that members can read again.
func (f *forger) appendKeyMembers(dst, doc []byte) []byte {
	left := len(f.keyFields)
	for name, value := range members(doc) {
		if _, ok := f.keyNames[string(name)]; ok {
			dst = append(append(append(append(append(dst, '"'), name...), `":`...), value...), ',')
			left--
		}
		if left == 0 {
			break
		}
	}
	return dst
}

// keyOf returns the key of a row that a store has and the table lacks. It is
// nil unless the row's own columns make a key that the store would file under
// the row's ID.
func (f *forger) keyOf(ctx context.Context, store *target, id, keyMembers []byte) (key []byte, err error) {
	if f.keyFields == nil {
		return nil, nil
	}
	texts := make([][]byte, len(f.keyFields))
	for name, text := range members(keyMembers) {
		texts[f.keyNames[string(name)]] = text
	}
	var row []byte
	cells := make([][]byte, len(texts))
	for i, field := range f.envelope.Row.Fields {
		place := slices.Index(f.keyFields, i)
		if place < 0 {
			row = appendBlank(row, field.Type)
			continue
		}
		t, _ := field.Type.Optional()
		cell, ok := parseCell(t, texts[place])
		if !ok {
			return nil, nil
		}
		row, cells[place] = appendCell(row, field.Type, cell), cell
	}
	for place, cell := range cells {
		key = appendCell(key, f.key.Type.Fields[place].Type, cell)
	}
	if f.key.Type.Check(key) != nil || f.envelope.Row.Check(row) != nil {
		return nil, nil
	}
	record, same := f.record(key, row, nil), false
	err = store.expect(ctx, record, func(row sink.Row) error {
		same = bytes.Equal(row.ID, id)
		return nil
	})
	if err != nil || !same {
		return nil, err
	}
	return key, nil
}

// appendCell appends a value, or null if there is none.
func appendCell(dst []byte, t *avro.Type, cell []byte) []byte {
	switch {
	case t.Kind != avro.Union:
		return append(dst, cell...)
	case cell == nil:
		return append(dst, 0)
	default:
		return append(append(dst, 2), cell...)
	}
}

// nameColumns turns the names of fields into those of their columns.
func (f *forger) nameColumns(names []string) {
	for i, name := range names {
		if at := f.envelope.Row.Field(name); at >= 0 {
			names[i] = f.envelope.Row.Fields[at].Column
		}
	}
}
