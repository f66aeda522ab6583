package schema_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/hamba/avro/v2"
	"pgregory.net/rapid"

	"github.com/rowcast/rowcast/schema"
)

var (
	integer  = schema.Type{Kind: schema.Int}
	bigint   = schema.Type{Kind: schema.BigInt}
	varchar  = schema.Type{Kind: schema.VarChar, Length: 20}
	clock    = schema.Type{Kind: schema.Time, Scale: 3}
	unsigned = schema.Type{Kind: schema.BigInt, Unsigned: true}
)

func decimal(precision, scale int) schema.Type {
	return schema.Type{Kind: schema.Decimal, Precision: precision, Scale: scale}
}

func column(name, origin string, t schema.Type) schema.Lineal {
	return schema.Lineal{Name: name, Type: t, Origin: origin}
}

func parse(t rapid.TB, text string) avro.Schema {
	t.Helper()
	parsed, err := avro.ParseWithCache(text, "", &avro.SchemaCache{})
	if err != nil {
		t.Fatalf("%v in %s", err, text)
	}
	return parsed
}

func TestChangeOfType(t *testing.T) {
	for _, tc := range []struct {
		from, to schema.Type
		want     string
		breaks   bool
	}{
		{integer, bigint, "long", false},
		{bigint, integer, "long", false},
		{decimal(10, 2), decimal(12, 2), "decimal(12,2)", false},
		{decimal(12, 2), decimal(10, 2), "decimal(12,2)", false},
		{unsigned, integer, "decimal(20,0)", false},
		{schema.Type{Kind: schema.Double}, schema.Type{Kind: schema.Float}, "double", false},
		{varchar, schema.Type{Kind: schema.Enum, Labels: []string{"a"}}, "string", false},
		{integer, varchar, "string", true},
		{decimal(10, 2), decimal(10, 3), "decimal(10,3)", true},
		{bigint, unsigned, "decimal(20,0)", true},
		{bigint, clock, "long", true},
		{varchar, schema.Type{Kind: schema.Blob}, "bytes", true},
		{schema.Type{Kind: schema.DateTime}, schema.Type{Kind: schema.Timestamp}, "nullable timestamp-micros", true},
	} {
		t.Run(fmt.Sprintf("%s to %s", tc.from, tc.to), func(t *testing.T) {
			before := schema.Derive(nil, []schema.Lineal{column("c", "", tc.from)})
			after := schema.Derive(before, []schema.Lineal{column("c", "c", tc.to)})
			if got, breaks := after[0].String(), schema.Breaks(before, after); got != tc.want || len(breaks) > 0 != tc.breaks {
				t.Errorf("got %s with breaks %q, want %s with breaks %t", got, breaks, tc.want, tc.breaks)
			}
		})
	}
}

func TestAddedColumnTakesMySQLsDefault(t *testing.T) {
	for _, tc := range []struct {
		of            schema.Type
		literal, want string
	}{
		{integer, "", "0"},
		{integer, "-7", "-7"},
		{varchar, "1e999999999", `"1e999999999"`},
		{schema.Type{Kind: schema.Double}, "2", "2.0"},
		{decimal(5, 2), "-1.29", "\"\u00ff\u007f\""},
		{clock, "-100:00:01.500", "-360001500000"},
		{schema.Type{Kind: schema.Bit, Length: 1}, "1", "true"},
		{schema.Type{Kind: schema.Bit, Length: 9}, "65", `"\u0000A"`},
		{schema.Type{Kind: schema.Binary, Length: 3}, "6162", `"ab\u0000"`},
		{schema.Type{Kind: schema.Enum, Labels: []string{"new", "paid"}}, "", `"new"`},
		{schema.Type{Kind: schema.JSON}, "", `"null"`},
	} {
		t.Run(tc.of.String()+" "+tc.literal, func(t *testing.T) {
			added := column("c", "", tc.of)
			if tc.literal != "" {
				added.Default = &schema.Default{Text: tc.literal}
			}
			before := schema.Derive(nil, []schema.Lineal{column("id", "", integer)})
			if got := schema.Derive(before, []schema.Lineal{column("id", "id", integer), added})[1].Default; string(got) != tc.want {
				t.Errorf("got %s, want %s", got, tc.want)
			}
		})
	}
}

func TestUndoingAnAddedColumnRestoresTheSchema(t *testing.T) {
	id := column("id", "id", integer)
	first := schema.Derive(nil, []schema.Lineal{id})
	undone := schema.Derive(schema.Derive(first, []schema.Lineal{id, column("c", "", varchar)}), []schema.Lineal{id})
	if got, want := schema.Envelope("n", undone), schema.Envelope("n", first); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestAliasEndsWhenItsNameIsReused(t *testing.T) {
	renamed := schema.Derive(schema.Derive(nil, []schema.Lineal{column("a", "", integer)}), []schema.Lineal{column("b", "a", integer)})
	reused := schema.Derive(renamed, []schema.Lineal{column("b", "b", integer), column("a", "", varchar)})
	if !slices.Equal(renamed[0].Aliases, []string{"a"}) || reused[0].Aliases != nil {
		t.Errorf("aliases are %q and then %q, want [a] and then none", renamed[0].Aliases, reused[0].Aliases)
	}
}

func TestKeyIsFrozenWhileItsBytesAre(t *testing.T) {
	frozen, _ := schema.DeriveKey(nil, []schema.Lineal{column("id", "", integer)})
	for name, tc := range map[string]struct {
		key  []schema.Lineal
		same bool
	}{
		"widened":        {[]schema.Lineal{column("id", "id", bigint)}, true},
		"renamed":        {[]schema.Lineal{column("order_id", "id", integer)}, true},
		"as text":        {[]schema.Lineal{column("id", "id", varchar)}, false},
		"another column": {[]schema.Lineal{column("id", "code", integer)}, false},
		"two columns":    {[]schema.Lineal{column("id", "id", integer), column("n", "n", integer)}, false},
	} {
		key, same := schema.DeriveKey(frozen, tc.key)
		if same != tc.same || same && key[0].Name != "id" {
			t.Errorf("%s: got %v with same %t, want same %t", name, key, same, tc.same)
		}
	}
}

// Whatever Breaks lets pass, another library must find BACKWARD compatible.
func TestDerivedSchemasAreLegalAndCompatible(t *testing.T) {
	names := rapid.SampledFrom([]string{"a", "b", "A b", "a_b", "a-b", "_id", "_id_", "dt", "1st", "名", "字"})
	types := rapid.SampledFrom([]schema.Type{
		integer, bigint, unsigned, varchar, clock, decimal(30, 0), {Kind: schema.Float}, {Kind: schema.Double}, {Kind: schema.Blob},
		{Kind: schema.Date}, {Kind: schema.Bit, Length: 1}, {Kind: schema.Geometry}, {Kind: schema.Vector, Length: 2},
	})
	rapid.Check(t, func(t *rapid.T) {
		var fields []schema.Field
		for range 4 {
			origins := rapid.Permutation(fields).Draw(t, "origins")
			var columns []schema.Lineal
			for i, name := range rapid.SliceOfNDistinct(names, 1, 4, rapid.ID).Draw(t, "names") {
				c := column(name, "", types.Draw(t, "type"))
				if c.Nullable = rapid.Bool().Draw(t, "nullable"); i < len(origins) && rapid.Bool().Draw(t, "kept") {
					c.Origin = origins[i].Column
				}
				columns = append(columns, c)
			}
			next := schema.Derive(fields, columns)
			reader, folded := parse(t, schema.Envelope("n", next)), map[string]bool{}
			for i, f := range next {
				if folded[strings.ToLower(f.Name)] || !f.Holds(columns[i].Column) {
					t.Fatalf("field %v repeats a name, or does not hold %v", f, columns[i])
				}
				folded[strings.ToLower(f.Name)] = true
			}
			if fields != nil && len(schema.Breaks(fields, next)) == 0 {
				if err := avro.NewSchemaCompatibility().Compatible(reader, parse(t, schema.Envelope("n", fields))); err != nil {
					t.Fatalf("no break was reported from %v to %v, yet: %v", fields, next, err)
				}
			}
			fields = next
		}
	})
}
