package s3

import (
	"fmt"
	"io"
	"slices"
	"strings"

	hamba "github.com/hamba/avro/v2"
	"github.com/hamba/avro/v2/ocf"
	"github.com/klauspost/compress/gzip"

	"github.com/rowcast/rowcast/schema/avro"
)

// The columns that the lake adds to a row, and the one that its folders add.
const (
	opColumn       = "_op"
	seqColumn      = "_seq"
	tsColumn       = "_ts"
	verbatimColumn = "_verbatim"
	dateColumn     = "dt"
)

var (
	stringType = &avro.Type{Kind: avro.String}
	longType   = &avro.Type{Kind: avro.Long}

	changeFields = []avro.Field{
		{Name: opColumn, Type: stringType},
		{Name: seqColumn, Type: longType},
		{Name: tsColumn, Type: &avro.Type{Kind: avro.Long, Logical: avro.TimestampMillis}},
		{Name: verbatimColumn, Type: optional(&avro.Type{Kind: avro.Map, Elem: stringType})},
	}
	// foreignFields follow changeFields in another producer's topic.
	foreignFields = []avro.Field{
		{Name: "_partition", Type: longType},
		{Name: "_key", Type: optional(stringType)},
		{Name: "_type", Type: optional(stringType)},
	}
)

func optional(t *avro.Type) *avro.Type {
	return &avro.Type{Kind: avro.Union, Branches: []*avro.Type{{Kind: avro.Null}, t}}
}

// table is all that is compiled from one schema to write files of one format.
//
// Its flat row is Avro too: a boolean that says whether the row's own cells
// follow, those cells as the record had them, and the lake's own.
type table struct {
	plan    *avro.Plan // nil for a foreign topic's tombstones
	foreign bool
	shape   shape
	columns []*column
	own     int // how many of the columns are the row's
	leaves  int
	// names maps the row's fields to their columns' names.
	names map[string]string
	// members holds each column's name as it opens a member in JSON.
	members [][]byte
}

func compileTable(plan *avro.Plan, foreign bool, format Format) *table {
	t := &table{plan: plan, foreign: foreign, shape: shape{Format: format}, names: map[string]string{}}
	var fields []avro.Field
	var builder columnBuilder
	switch {
	case plan == nil:
	case plan.Row.Kind == avro.Record:
		fields, builder.parents = plan.Row.Fields, []*avro.Type{plan.Row}
	default:
		fields = []avro.Field{{Name: "value", Column: "value", Type: plan.Row}}
	}
	added := changeFields
	if foreign {
		added = slices.Concat(changeFields, foreignFields)
	}
	for i, name := range columnNames(fields, added) {
		t.names[fields[i].Name] = name
		t.columns = append(t.columns, builder.build(name, fields[i].Type))
		if format == Avro {
			name = fields[i].Name
		}
		t.shape.Columns = append(t.shape.Columns, t.columns[i].typedName(name, format))
	}
	for _, f := range added {
		t.columns = append(t.columns, builder.build(f.Name, f.Type))
	}
	t.own, t.leaves = len(fields), builder.leaves
	for _, c := range t.columns {
		t.members = append(t.members, appendOpener(nil, c.name))
	}
	if format == Avro && foreign && plan != nil {
		t.shape.Record = plan.Type.Name
	} else if format == Avro && plan != nil {
		t.shape.Schema = plan.Text
	}
	return t
}

// columnNames gives each field its column's name, else its own, else that with
// underscores after it: the first that no other column has, whatever the case.
// Engines would take a column named dt for the folder's date.
func columnNames(fields, added []avro.Field) []string {
	taken := map[string]bool{dateColumn: true}
	for _, f := range added {
		taken[f.Name] = true
	}
	names := make([]string, len(fields))
	for i, f := range fields {
		if lower := strings.ToLower(f.Column); !taken[lower] {
			names[i], taken[lower] = f.Column, true
		}
	}
	for i, f := range fields {
		for name := f.Name; names[i] == ""; name += "_" {
			if lower := strings.ToLower(name); !taken[lower] {
				names[i], taken[lower] = name, true
			}
		}
	}
	return names
}

// flatName returns the name in flat rows of a table's column.
func flatName(column string) string {
	return columnNames([]avro.Field{{Name: column, Column: column}}, changeFields)[0]
}

// absent reads the start of a flat row, and returns how many columns have no cell.
func (t *table) absent(r *avro.Reader) int {
	if r.Bool() {
		return 0
	}
	return t.own
}

// check refuses a flat row that would spoil a Parquet file, by the cells of its
// first columns.
func (t *table) check(row []byte, columns int) error {
	r := avro.NewReader(row)
	for _, c := range t.columns[t.absent(&r):columns] {
		err := c.check(&r)
		if err == nil {
			err = r.Err()
		}
		if err != nil {
			return fmt.Errorf("column %s: %w", c.name, err)
		}
	}
	return nil
}

// appendJSON appends a flat row as one line. values, unless it is nil, gets
// each column's part of the line.
func (t *table) appendJSON(dst, row []byte, values [][]byte) ([]byte, error) {
	r := avro.NewReader(row)
	absent, separator := t.absent(&r), byte('{')
	for i, c := range t.columns {
		dst, separator = append(append(dst, separator), t.members[i]...), ','
		start := len(dst)
		if i < absent {
			dst = append(dst, "null"...)
		} else if dst = r.AppendJSON(dst, c.source); r.Err() != nil {
			return dst, fmt.Errorf("column %s: %w", c.name, r.Err())
		}
		if values != nil {
			values[i] = dst[start:]
		}
	}
	return append(dst, '}', '\n'), r.End()
}

// write makes one file of spooled rows.
func (t *table) write(to io.Writer, source rowSource) error {
	var w io.WriteCloser
	var err error
	switch t.shape.Format {
	case Parquet:
		return t.writeParquet(to, source)
	case Avro:
		// The rows are encoded already, so the encoder's own schema is never used.
		w, err = ocf.NewEncoderWithSchema(hamba.NewNullSchema(), to,
			ocf.WithCodec(ocf.Snappy), ocf.WithBlockLength(0), ocf.WithBlockSize(256<<10),
			ocf.WithSchemaMarshaler(func(hamba.Schema) ([]byte, error) { return []byte(t.plan.Text), nil }))
	case JSONLines:
		w, err = gzip.NewWriterLevel(to, 3)
	}
	if err != nil {
		return err
	}
	err = source(func(rows [][]byte) error {
		for _, row := range rows {
			if _, err := w.Write(row); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	return w.Close()
}
