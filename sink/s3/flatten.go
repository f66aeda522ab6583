package s3

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"unicode/utf8"

	"github.com/rowcast/rowcast/schema"
	"github.com/rowcast/rowcast/schema/avro"
	"github.com/rowcast/rowcast/sink"
)

// Union indexes of an optional value, in Avro's encoding.
const (
	avroNull  = 0
	avroValue = 2
)

// The prefixes of the keys in an envelope's verbatim.
var (
	beforeImage = []byte("before.")
	afterImage  = []byte("after.")
)

// flattener turns records into the rows of files. What it returns is valid
// until its next call.
type flattener struct {
	buffers [2][]byte
	out     [2][]byte
	scratch []byte
}

// encode returns what a file of the table's format holds of a record. For a
// rebuild, current leaves out everything but the row as it now is.
func (f *flattener) encode(t *table, r *sink.Record, current bool) ([][]byte, error) {
	if t.shape.Format == Avro {
		if f.out[0] = r.Value; current {
			return f.out[:1], f.asRead(t, r)
		}
		return f.out[:1], nil
	}
	rows := f.flatten(t, r, current)
	if t.shape.Format == JSONLines {
		return f.lines(t, rows)
	}
	columns := t.own
	if r.Verbatim != nil { // the only added column that holds a record's bytes unchecked
		columns = len(t.columns)
	}
	for _, row := range rows {
		if err := t.check(row, columns); err != nil {
			return nil, err
		}
	}
	return rows, nil
}

func (f *flattener) lines(t *table, rows [][]byte) (_ [][]byte, err error) {
	f.scratch = f.scratch[:0]
	for i, row := range rows {
		start := len(f.scratch)
		if f.scratch, err = t.appendJSON(f.scratch, row, nil); err != nil {
			return nil, err
		}
		rows[i] = f.scratch[start:]
	}
	return rows, nil
}

// flatten returns a record's flat rows: two for a keyless table's update.
func (f *flattener) flatten(t *table, r *sink.Record, current bool) [][]byte {
	switch {
	case current:
		f.row(0, t, r, 'r', r.After, afterImage)
	case r.Op == 'd' || r.Tombstone():
		f.row(0, t, r, 'd', r.Before, beforeImage)
	case r.Op == 'u' && r.Kafka.Key == nil && r.Before != nil:
		f.row(0, t, r, 'd', r.Before, beforeImage)
		f.row(1, t, r, 'c', r.After, afterImage)
		return f.out[:2]
	default:
		f.row(0, t, r, r.Op, r.After, afterImage)
	}
	return f.out[:1]
}

func (f *flattener) row(i int, t *table, r *sink.Record, op byte, cells, image []byte) {
	row := f.buffers[i][:0]
	if row = append(row, 0); cells != nil {
		row = append(append(row[:0], 1), cells...)
	}
	row = append(row, 2, op) // a string of one byte
	row = binary.AppendVarint(binary.AppendVarint(row, r.Seq), r.Millis)
	row = appendVerbatim(row, r.Verbatim, image, func(field []byte) string { return t.names[string(field)] })
	if t.foreign {
		row = f.appendOrigin(row, r)
	}
	f.buffers[i], f.out[i] = row, row
}

// appendVerbatim appends, as an optional map, the entries of one image under
// the keys that name gives their fields. It leaves out those that get none.
func appendVerbatim(dst, verbatim, image []byte, name func(field []byte) string) []byte {
	start := len(dst)
	dst = append(dst, avroValue)
	r := avro.NewReader(verbatim)
	for n := r.Block(); n > 0; n = r.Block() {
		for range n {
			field, ours := bytes.CutPrefix(r.Bytes(), image)
			if text, key := r.Bytes(), name(field); ours && key != "" {
				dst = schema.AppendBytes(schema.AppendBytes(append(dst, 2), key), text) // a block of one
			}
		}
	}
	if len(dst) == start+1 {
		return append(dst[:start], avroNull)
	}
	return append(dst, 0)
}

// appendOrigin appends the cells of foreignFields.
func (f *flattener) appendOrigin(row []byte, r *sink.Record) []byte {
	row = binary.AppendVarint(row, int64(r.Kafka.Partition))
	if r.Kafka.Key == nil {
		row = append(row, avroNull)
	} else {
		row = schema.AppendBytes(append(row, avroValue), f.keyText(r))
	}
	if r.Tombstone() || r.Plan.Type.Name == "" {
		return append(row, avroNull)
	}
	return schema.AppendBytes(append(row, avroValue), r.Plan.Type.Name)
}

// keyText returns an Avro key as JSON, a text key as it is, and any other in base64.
func (f *flattener) keyText(r *sink.Record) []byte {
	var err error
	if r.KeyPlan != nil {
		if f.scratch, err = r.KeyPlan.Type.AppendJSON(f.scratch[:0], r.Key); err == nil {
			return f.scratch
		}
	}
	if utf8.Valid(r.Kafka.Key) {
		return r.Kafka.Key
	}
	f.scratch = base64.StdEncoding.AppendEncode(f.scratch[:0], r.Kafka.Key)
	return f.scratch
}

// asRead rewrites one of our envelopes as a load would have sent its row.
func (f *flattener) asRead(t *table, r *sink.Record) error {
	envelope, in := f.buffers[0][:0], avro.NewReader(r.Value)
	for _, field := range t.plan.Type.Fields {
		switch cell := in.Cell(field.Type); field.Name {
		case "before":
			envelope = append(envelope, avroNull)
		case "op":
			envelope = schema.AppendBytes(envelope, "r")
		case "verbatim":
			envelope = appendVerbatim(envelope, r.Verbatim, afterImage, func(field []byte) string { return string(afterImage) + string(field) })
		default:
			envelope = append(envelope, cell...)
		}
	}
	f.buffers[0], f.out[0] = envelope, envelope
	return in.End()
}
