package publish

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/rowcast/rowcast/pipeline/state"
	"github.com/rowcast/rowcast/pipeline/verify"
	"github.com/rowcast/rowcast/schema"
	"github.com/rowcast/rowcast/schema/avro"
)

// remains is what a topic knows of a row that MySQL may have changed or lost.
type remains struct {
	// key holds the cells of the record's key.
	key [][]byte
	// lastRow is the topic's row, a value of last.Row. Both are nil if it has none.
	last    *avro.Plan
	lastRow []byte

	// row is the before image of a delete, under schemaID. verbatim holds its
	// keys and values in turn.
	schemaID int32
	row      []byte
	verbatim []string
}

// remainsOf returns the remains of each difference.
func (s *session) remainsOf(ctx context.Context, t *state.Table, differences []verify.Difference) ([]*remains, error) {
	key, err := s.plans.Get(ctx, t.KeyID)
	if err != nil {
		return nil, err
	}
	written, err := s.plans.Get(ctx, t.WrittenID())
	if err != nil {
		return nil, err
	}
	s.mu.Lock()
	w := newRestater(t, writtenFields(t, s.state.Schemas), written)
	s.mu.Unlock()
	all := make([]*remains, len(differences))
	for i, d := range differences {
		r := &remains{}
		if r.key, err = key.Type.Cells(nil, d.Key); err != nil {
			return nil, fmt.Errorf("read a key of %s: %w", t.ID, err)
		}
		if d.Value != nil {
			err = r.open(ctx, s.plans, d.Value)
		}
		if err == nil {
			err = w.restate(r)
		}
		if err != nil {
			return nil, fmt.Errorf("read a row of %s from its topic: %w", t.ID, err)
		}
		all[i] = r
	}
	return all, nil
}

// open takes the row of a record, under the schema that it was written with.
func (r *remains) open(ctx context.Context, plans *avro.Plans, value []byte) error {
	plan, data, err := plans.Unframe(ctx, value)
	if err != nil {
		return err
	}
	change, err := plan.Locate(data)
	if err != nil {
		return err
	}
	r.last, r.lastRow, r.schemaID, r.row = plan, change.After, plan.ID, change.After
	if change.Verbatim == nil {
		return nil
	}
	in := avro.NewReader(change.Verbatim)
	in.Branch(plan.Verbatim)
	for n := in.Block(); n > 0; n = in.Block() {
		for range n {
			name, text := string(in.Bytes()), string(in.Bytes())
			if field, ok := strings.CutPrefix(name, "after."); ok {
				r.verbatim = append(r.verbatim, "before."+field, text)
			}
		}
	}
	return nil
}

// restater writes remains under the schema that a table's records carry now.
type restater struct {
	table   *state.Table
	fields  []schema.Field
	written *avro.Plan
	// carriers holds, for each schema met so far, one for each of fields.
	carriers map[*avro.Plan][]carrier
}

func newRestater(t *state.Table, fields []schema.Field, written *avro.Plan) *restater {
	return &restater{table: t, fields: fields, written: written, carriers: map[*avro.Plan][]carrier{nil: make([]carrier, len(fields))}}
}

// restate leaves a row as it was written, unless that could bring back a hidden
// column or break a pin. A field that neither row nor key can fill takes its default.
func (w *restater) restate(r *remains) error {
	t := w.table
	var cells [][]byte
	if r.last != nil {
		if t.Pin == 0 && len(t.Excluded)+len(t.Hashed)+len(t.Exposed) == 0 {
			return nil
		}
		var err error
		if cells, err = r.last.Row.Cells(nil, r.lastRow); err != nil {
			return err
		}
	}
	dates := r.verbatim
	r.schemaID, r.row, r.verbatim = w.written.ID, nil, nil
	for n, c := range w.carriersFrom(r.last) {
		f := w.fields[n]
		if row, carried := c.append(r.row, cells); carried {
			r.row = row
			for date := range slices.Chunk(dates, 2) {
				if date[0] == "before."+r.last.Row.Fields[c.field].Name {
					r.verbatim = append(r.verbatim, "before."+f.Name, date[1])
				}
			}
		} else if i := w.keyField(f); i >= 0 && i < len(r.key) {
			r.row = f.AppendCell(r.row, r.key[i], t.Key[i].Shape)
		} else {
			r.row = append(r.row, f.DefaultCell()...)
		}
	}
	return nil
}

// keyField returns where the key holds a field's column, or -1.
func (w *restater) keyField(f schema.Field) int {
	column := findColumn(w.table, f.Column)
	return slices.IndexFunc(w.table.Key, func(k schema.Field) bool { return w.table.Definition.Column(k.Column) == column })
}

func (w *restater) carriersFrom(last *avro.Plan) []carrier {
	carriers, ok := w.carriers[last]
	if !ok {
		carriers = make([]carrier, len(w.fields))
		sources := fieldsByColumn(w.table, last.Row)
		for n, f := range w.fields {
			if i := findColumn(w.table, f.Column); i >= 0 {
				carriers[n] = newCarrier(last.Row, sources[i], w.written.Row.Fields[n].Type)
			}
		}
		w.carriers[last] = carriers
	}
	return carriers
}

// fieldsByColumn gives, for each of a table's columns, the field of an earlier
// row that holds it as it is published now, in the clear or hashed; else -1.
func fieldsByColumn(t *state.Table, row *avro.Type) []int {
	// A name that a hidden column had may since have passed to another.
	var secret []string
	for _, column := range slices.Concat(t.Excluded, t.Hashed) {
		secret = append(append(secret, strings.ToLower(column)), t.Former[column]...)
	}
	fields := slices.Repeat([]int{-1}, len(t.Definition.Columns))
	for n, f := range row.Fields {
		i := findColumn(t, f.Column)
		if i < 0 {
			continue
		}
		hashed := f.MySQLType == string(schema.Hashed)
		if hashed && slices.Contains(t.Hashed, t.Definition.Columns[i].Name) || !hashed && !slices.Contains(secret, strings.ToLower(f.Column)) {
			fields[i] = n
		}
	}
	return fields
}

// carrier takes one cell of an earlier row to another type. The zero one takes nothing.
type carrier struct {
	field int
	way   *avro.Resolution
}

func newCarrier(row *avro.Type, field int, to *avro.Type) carrier {
	if field < 0 {
		return carrier{}
	}
	return carrier{field, row.Fields[field].Type.As(to)}
}

// append leaves dst as it is if the type cannot hold the cell.
func (c carrier) append(dst []byte, cells [][]byte) (_ []byte, carried bool) {
	if c.way != nil {
		if longer, err := c.way.Append(dst, cells[c.field]); err == nil {
			return longer, true
		}
	}
	return dst, false
}
