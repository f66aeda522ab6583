package publish

import (
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/rowcast/rowcast/pipeline/state"
	"github.com/rowcast/rowcast/schema"
	"github.com/rowcast/rowcast/schema/avro"
	"github.com/rowcast/rowcast/source"
)

// textFields reads "id a #b" as an int key and two strings, the second hashed.
func textFields(t *testing.T, id int32, names string) ([]schema.Field, *avro.Plan) {
	t.Helper()
	var fields []schema.Field
	for name := range strings.FieldsSeq(names) {
		name, hashed := strings.CutPrefix(name, "#")
		f := schema.Field{Name: name, Column: name, Wire: schema.WireString}
		if hashed {
			f.MySQLType = string(schema.Hashed)
		} else if fields == nil {
			f.Wire = schema.WireInt
		}
		fields = append(fields, f)
	}
	plan, err := avro.Compile(id, schema.Envelope("shop", fields))
	if err != nil {
		t.Fatal(err)
	}
	return fields, plan
}

func TestDeletedRowLosesOnlyWhatIsHidden(t *testing.T) {
	type names = map[string][]string
	for _, tc := range []struct {
		name, last, columns, written string
		privacy                      state.Privacy
		pin                          int32
		want                         string
	}{
		{"nothing hidden", "id a b", "id a c", "id a c", state.Privacy{}, 0, `{"id":1,"a":"A","b":"B"} [before.a A before.b B]`},
		{"excluded since", "id a b", "id a b c", "id a c", state.Privacy{Excluded: []string{"b"}}, 0, `{"id":1,"a":"A","c":""} [before.a A]`},
		{"hashed since", "id a b", "id a b", "id a #b", state.Privacy{Hashed: []string{"b"}}, 0, `{"id":1,"a":"A","b":""} [before.a A]`},
		{"hashed all along", "id #b", "id b c", "id #b c", state.Privacy{Hashed: []string{"b"}}, 0, `{"id":1,"b":"B","c":""} [before.b B]`},
		{"hashed no more", "id #b", "id a b", "id b", state.Privacy{Excluded: []string{"a"}}, 0, `{"id":1,"b":""} []`},
		{"hidden and dropped", "id a b", "id a", "id a", state.Privacy{Exposed: []string{"b"}}, 0, `{"id":1,"a":"A"} [before.a A]`},
		{"renamed", "id a", "id b c", "id c", state.Privacy{Excluded: []string{"b"}, Former: names{"c": {"a"}}}, 0, `{"id":1,"c":"A"} [before.c A]`},
		{"its name passed on", "id a", "id a b", "id a", state.Privacy{Excluded: []string{"b"}, Former: names{"b": {"a"}}}, 0, `{"id":1,"a":""} []`},
		{"pinned before a rename", "id c b", "id c b", "id a", state.Privacy{Former: names{"c": {"a"}}}, 2, `{"id":1,"a":"C"} [before.a C]`},
		{"excluded under a pin", "id a b", "id a b", "id a b", state.Privacy{Excluded: []string{"b"}}, 2, `{"id":1,"a":"A","b":""} [before.a A]`},
		{"not in the topic", "", "id a", "id a", state.Privacy{}, 0, `{"id":1,"a":""} []`},
		{"not in the topic, with a key renamed since the pin", "", "no a", "id a", state.Privacy{Former: names{"no": {"id"}}}, 2, `{"id":1,"a":""} []`},
	} {
		t.Run(tc.name, func(t *testing.T) {
			table := &state.Table{Definition: change(source.Found, "people", tc.columns).Table, Privacy: tc.privacy, Pin: tc.pin}
			table.Key = []schema.Field{{Column: table.Definition.Columns[0].Name, Wire: schema.WireLong}}
			one := binary.AppendVarint(nil, 1)
			r := &remains{key: [][]byte{one}}
			if tc.last != "" {
				fields, plan := textFields(t, 1, tc.last)
				row := slices.Clone(one)
				for _, f := range fields[1:] {
					row = schema.AppendBytes(row, strings.ToUpper(f.Name))
					r.verbatim = append(r.verbatim, "before."+f.Name, strings.ToUpper(f.Name))
				}
				r.last, r.lastRow, r.schemaID, r.row = plan, row, plan.ID, row
			}
			fields, written := textFields(t, 2, tc.written)
			if err := newRestater(table, fields, written).restate(r); err != nil {
				t.Fatal(err)
			}
			text, err := map[int32]*avro.Plan{1: r.last, 2: written}[r.schemaID].Row.AppendJSON(nil, r.row)
			if got := fmt.Sprint(string(text), " ", r.verbatim); err != nil || got != tc.want {
				t.Errorf("got %s (%v), want %s", got, err, tc.want)
			}
		})
	}
}

func TestRowIsRoutedOnlyByWhatItsKeyOrTopicHolds(t *testing.T) {
	table := &state.Table{Definition: change(source.Found, "orders", "id owner").Table, Key: []schema.Field{{Column: "id"}}}
	e, enc := &emitter{session: &session{state: state.New()}}, &encoder{table: table, key: []int{0}}
	e.state.Streams["events"] = state.Stream{Key: schema.Shape{Wire: schema.WireString}}
	key, ash := binary.AppendVarint(nil, 1), schema.AppendBytes(nil, "Ash")
	for _, tc := range []struct {
		last   string
		column int
		want   []byte
	}{{"id owner", 1, ash}, {"id other", 1, nil}, {"id #owner", 1, nil}, {"", 1, nil}, {"", 0, key}} {
		row := &remains{key: [][]byte{key}}
		if tc.last != "" {
			_, row.last = textFields(t, 1, tc.last)
			row.lastRow = slices.Concat(key, ash)
		}
		got, err := e.entityOf(enc, &route{to: &destination{topic: "events"}, column: []int{tc.column}}, row)
		if err != nil || !slices.Equal(got, tc.want) {
			t.Errorf("column %d of the row %q gave the entity %q (%v), want %q", tc.column, tc.last, got, err, tc.want)
		}
	}
}
