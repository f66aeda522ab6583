package deliver

import (
	"strings"
	"testing"

	"github.com/rowcast/rowcast/pipeline/state"
	"github.com/rowcast/rowcast/schema/avro"
)

func TestChoiceOfColumnsHoldsInRowsOfAnyAge(t *testing.T) {
	// ssn became tin and then tax; a new ssn came later. pin turned up as code unseen.
	table := &state.Table{Privacy: state.Privacy{
		Former: map[string][]string{"tax": {"ssn", "tin"}},
		Gaps:   []state.Gap{{Vanished: []string{"pin"}, Appeared: []string{"code"}}},
	}}
	excluding := func(name string) TableOptions { return TableOptions{ExcludeColumns: []string{name}} }
	including := func(name string) TableOptions { return TableOptions{IncludeColumns: []string{"id", name}} }
	for _, tc := range []struct {
		options   TableOptions
		row, want string
	}{
		{excluding("tax"), "id ssn", "id"},
		{excluding("TIN"), "id ssn", "id"},
		{excluding("ssn"), "id tax", "id"},
		{excluding("tax"), "id tax ssn", "id ssn"},
		{including("tax"), "id ssn", "id ssn"},
		{including("tax"), "id tax ssn", "id tax"},
		{excluding("pin"), "id code", "id"},
		{excluding("tax"), "id code", "id code"},
		{including("pin"), "id code", "id"},
	} {
		row := &avro.Type{Kind: avro.Record}
		for column := range strings.FieldsSeq(tc.row) {
			row.Fields = append(row.Fields, avro.Field{Name: column, Column: column})
		}
		var kept []string
		for _, f := range row.Fields {
			if tc.options.keeps(table, namesOf(table, row, &f)) {
				kept = append(kept, f.Column)
			}
		}
		if got := strings.Join(kept, " "); got != tc.want {
			t.Errorf("%+v keeps %q of %q, want %q", tc.options, got, tc.row, tc.want)
		}
	}
}
