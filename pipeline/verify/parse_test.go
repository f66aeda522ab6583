package verify

import (
	"encoding/binary"
	"testing"

	"github.com/rowcast/rowcast/schema"
	"github.com/rowcast/rowcast/schema/avro"
)

func TestEveryKindOfKeyComesBackFromItsJSON(t *testing.T) {
	number := func(n int64) string { return string(binary.AppendVarint(nil, n)) }
	money := schema.Field{Wire: schema.WireDecimal, Precision: 9, Scale: 2}
	of := func(wire schema.Wire) schema.Field { return schema.Field{Wire: wire} }
	clock := schema.Field{Wire: schema.WireLong, MySQLType: "time(6)"}
	for _, c := range []struct {
		field      schema.Field
		text, cell string // an empty cell is a refusal
	}{
		{of(schema.WireLong), "-9223372036854775808", number(-1 << 63)},
		{of(schema.WireLong), "1.5", ""},
		{of(schema.WireFloat), "1.5", "\x00\x00\xc0\x3f"},
		{of(schema.WireDouble), "-2", "\x00\x00\x00\x00\x00\x00\x00\xc0"},
		{of(schema.WireBoolean), "true", "\x01"},
		{of(schema.WireBoolean), "1", ""},
		{of(schema.WireString), `"\u00e9"`, "\x04é"},
		{of(schema.WireBytes), `"AP8="`, "\x04\x00\xff"},
		{money, "0", "\x02\x00"},
		{money, "1.28", "\x04\x00\x80"},
		{money, "-1.28", "\x02\x80"},
		{money, "-1.29", "\x04\xff\x7f"},
		{money, "1.281", ""},
		{of(schema.WireDate), `"1969-12-31"`, number(-1)},
		{of(schema.WireDate), "3", ""},
		{of(schema.WireTimestamp), `"1970-01-01T00:00:01.000002Z"`, number(1_000_002)},
		{of(schema.WireLocalTimestamp), `"1969-12-31T23:59:59.000000"`, number(-1_000_000)},
		{clock, `"-838:59:59.000001"`, number(-(838*3600+3599)*1_000_000 - 1)},
		{clock, `"12:00"`, ""},
	} {
		c.field.Name = "k"
		key, err := avro.Parse(schema.Key("shop", []schema.Field{c.field}))
		if err != nil {
			t.Fatal(err)
		}
		cell, ok := parseCell(key.Fields[0].Type, []byte(c.text))
		if ok != (c.cell != "") || ok && string(cell) != c.cell {
			t.Errorf("%s as %s: got %q, %v; want %q", c.text, c.field.Shape, cell, ok, c.cell)
		}
	}
}

// A store may hold anything.
func FuzzMembers(f *testing.F) {
	for _, doc := range []string{`{"a":1,"b\"":{"c":["}"]}}`, `{"a`, `{"a":"\`, `"":`, `{"a":]`} {
		f.Add([]byte(doc))
	}
	f.Fuzz(func(t *testing.T, doc []byte) {
		d := newDigester()
		if first := string(d.ofDocument(doc)); first != string(d.ofDocument(doc)) {
			t.Fatal("one document has two digests")
		}
	})
}
