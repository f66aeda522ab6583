package deliver

import (
	"strings"
	"testing"

	"github.com/rowcast/rowcast/pipeline/state"
	"github.com/rowcast/rowcast/schema"
	"github.com/rowcast/rowcast/schema/avro"
)

func TestChoiceOfColumnsHoldsInRowsOfAnyAge(t *testing.T) {
	// ssn became tin and then tax; a new ssn came later. pin turned up unseen as code, beside
	// age, and again as puk. mail became email, and was dropped.
	table := &state.Table{Definition: &schema.Table{Columns: []schema.Column{{Name: "id"}, {Name: "tax"}, {Name: "ssn"}, {Name: "puk"}, {Name: "age"}}},
		Former: map[string][]string{"tax": {"ssn", "tin"}},
		Gaps:   []state.Gap{{Vanished: []string{"pin"}, Appeared: []string{"code", "age"}}, {Vanished: []string{"code"}, Appeared: []string{"puk"}}},
		Lapsed: [][]string{{"email", "mail"}}}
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
		{excluding("pin"), "id puk age", "id"},
		{excluding("puk"), "id pin", "id"},
		{excluding("puk"), "id puk age", "id age"},
		{excluding("email"), "id mail", "id"},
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
