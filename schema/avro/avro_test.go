package avro

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"math"
	"math/big"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	hamba "github.com/hamba/avro/v2"

	"github.com/rowcast/rowcast/schema"
)

func parse(t testing.TB, text string) *Type {
	t.Helper()
	parsed, err := Parse(text)
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return parsed
}

func library(t testing.TB, text string) hamba.Schema {
	t.Helper()
	parsed, err := hamba.ParseWithCache(text, "", &hamba.SchemaCache{})
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return parsed
}

// encode has the library write a value.
func encode(t testing.TB, text string, value any) []byte {
	t.Helper()
	data, err := hamba.Config{}.Freeze().Marshal(library(t, text), value)
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return data
}

func requireJSON(t *testing.T, typ *Type, data []byte, want any) {
	t.Helper()
	text, err := typ.AppendJSON(nil, data)
	var got any
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	if err = errors.Join(err, decoder.Decode(&got)); err != nil || !reflect.DeepEqual(got, want) {
		t.Fatalf("%s gives %s (%v), want %v", typ.Text(), text, err, want)
	}
}

func TestReadsWhatTheLibraryWrites(t *testing.T) {
	g := generator{Rand: rand.New(rand.NewPCG(1, 1))}
	for range 400 {
		s := g.schema(4)
		native, want := s.value()
		data, typ := encode(t, s.text, native), parse(t, s.text)
		requireJSON(t, typ, data, want)
		if library(t, typ.Text()).Fingerprint() != library(t, s.text).Fingerprint() {
			t.Fatalf("%s is printed as %s", s.text, typ.Text())
		}
		if typ.Check(data) != nil || typ.Check(data[:g.IntN(len(data))]) == nil || typ.Check(append(data, 0)) == nil {
			t.Fatalf("%s: Check must take %x, and neither less nor more", s.text, data)
		}
	}
}

func TestResolutionReordersAndDropsFields(t *testing.T) {
	g := generator{Rand: rand.New(rand.NewPCG(2, 2))}
	for range 300 {
		fields := g.fields(4)
		writer := g.record("Row", fields)
		native, whole := writer.value()
		var kept []sampleField
		want := map[string]any{}
		for _, i := range g.Perm(len(fields))[:1+g.IntN(len(fields))] {
			kept, want[fields[i].name] = append(kept, fields[i]), whole.(map[string]any)[fields[i].name]
		}
		reader := parse(t, g.record("Row", kept).text)
		resolution, err := resolve(parse(t, writer.text), reader)
		if err != nil {
			t.Fatal(err)
		}
		data, err := resolution.Append(nil, encode(t, writer.text, native))
		if err != nil {
			t.Fatal(err)
		}
		requireJSON(t, reader, data, want)
	}
}

func row(fields string) string { return `{"type":"record","name":"R","fields":[` + fields + `]}` }

func TestResolutionRules(t *testing.T) {
	const cents = `{"type":"bytes","logicalType":"decimal","precision":%,"scale":2}`
	decimal := func(precision string) string { return strings.Replace(cents, "%", precision, 1) }
	for _, c := range []struct {
		writer string
		value  any
		reader string
		want   string // JSON, or a part of the error
	}{
		{`"int"`, 7, `"double"`, `7`},
		{`"long"`, int64(1) << 40, `["null","string","long"]`, `1099511627776`},
		{`"float"`, float32(0.5), `"double"`, `0.5`},
		{`"string"`, "hi", `"bytes"`, `"aGk="`},
		{`"long"`, int64(1), `"int"`, `long cannot be read as int`},
		{`["null","int"]`, map[string]any{"int": 3}, `"int"`, `3`},
		{`["null","int"]`, map[string]any{}, `"int"`, `null cannot be read as int`},
		{`"int"`, 1, `{"type":"int","logicalType":"date"}`, `cannot be read as date`},
		{decimal("9"), big.NewRat(-999, 100), decimal("3"), `-9.99`},
		{decimal("9"), big.NewRat(10, 1), decimal("3"), `too many digits`},
		{`{"type":"enum","name":"E","symbols":["A","B"]}`, "B", `{"type":"enum","name":"E","symbols":["X","A"],"default":"X"}`, `"X"`},
		{`{"type":"enum","name":"E","symbols":["A","B"]}`, "B", `{"type":"enum","name":"E","symbols":["A"]}`, `lacks a symbol`},
		{row(`{"name":"old","type":"int"}`), map[string]any{"old": 1}, row(`{"name":"new","type":"long","aliases":["old"]}`), `{"new":1}`},
		{row(`{"name":"new","type":"int","aliases":["old"]}`), map[string]any{"new": 1}, row(`{"name":"old","type":"int"}`), `{"old":1}`},
		{row(`{"name":"a","type":"int"}`), map[string]any{"a": 1}, row(`{"name":"b","type":"int"}`), `has no default`},
		{row(`{"name":"a","type":"int"}`), map[string]any{"a": 1}, row(`{"name":"n","type":"long","default":9007199254740993},
			{"name":"b","type":"bytes","default":"\u00ff"},{"name":"o","type":["null","int"],"default":null},
			{"name":"m","type":{"type":"map","values":{"type":"array","items":"boolean"}},"default":{"k":[true]}}`),
			`{"n":9007199254740993,"b":"/w==","o":null,"m":{"k":[true]}}`},
	} {
		var got []byte
		reader := parse(t, c.reader)
		resolution, err := resolve(parse(t, c.writer), reader)
		if err == nil {
			got, err = resolution.Append(nil, encode(t, c.writer, c.value))
		}
		if err == nil {
			got, err = reader.AppendJSON(nil, got)
		}
		if err == nil && string(got) != c.want || err != nil && (json.Valid([]byte(c.want)) || !strings.Contains(err.Error(), c.want)) {
			t.Errorf("%v of %s as %s gives %s (%v), want %s", c.value, c.writer, c.reader, got, err, c.want)
		}
	}
}

func TestDecimalsKeepEveryDigit(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 3))
	for range 5000 {
		raw, scale := make([]byte, 1+random.IntN(40)), random.IntN(31)
		for i := range raw {
			raw[i] = []byte{0, 0xff, 0x80, byte(random.Uint32())}[random.IntN(4)]
		}
		n := new(big.Int).SetBytes(raw)
		if raw[0] >= 0x80 {
			n.Sub(n, new(big.Int).Lsh(big.NewInt(1), uint(8*len(raw))))
		}
		want := new(big.Rat).SetFrac(n, new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(scale)), nil)).FloatString(scale)
		if got := string(AppendDecimal(nil, raw, scale)); got != want {
			t.Fatalf("%x at scale %d is %s, want %s", raw, scale, got, want)
		}
	}
}

func TestTimesAndFloats(t *testing.T) {
	for _, c := range []struct {
		logical Logical
		n       int64
		want    string
	}{
		{Date, -719528, "0000-01-01"}, {Date, -719529, "-0001-12-31"}, {Date, 2932897, "+10000-01-01"},
		{TimestampMicros, -1, "1969-12-31T23:59:59.999999Z"}, {TimestampMillis, 1500, "1970-01-01T00:00:01.500Z"},
		{LocalTimestampMicros, 253402300799999999, "9999-12-31T23:59:59.999999"}, {TimestampNanos, math.MinInt64, "1677-09-21T00:12:43.145224192Z"},
		{MySQLTime, -3020399000000, "-838:59:59.000000"}, {MySQLTime, -1, "-00:00:00.000001"}, {TimeMillis, 61001, "00:01:01.001"},
	} {
		requireJSON(t, &Type{Kind: Long, Logical: c.logical}, binary.AppendVarint(nil, c.n), c.want)
	}
	requireJSON(t, &Type{Kind: Float}, appendSingle(nil, 1.2345678), json.Number("1.2345678"))
	requireJSON(t, &Type{Kind: Double}, appendDouble(nil, math.MaxFloat64), json.Number("1.7976931348623157e+308"))
	requireJSON(t, &Type{Kind: Double}, appendDouble(nil, math.Inf(-1)), "-Infinity")
}

const linkedList = `{"type":"record","name":"L","fields":[{"name":"next","type":["null","L"]}]}`

func TestDataThatWouldCostTooMuchIsRefused(t *testing.T) {
	for _, c := range []struct {
		schema string
		data   []byte
		want   error
	}{
		{`{"type":"array","items":"null"}`, append(binary.AppendVarint(nil, 1<<60), 0), errSparse},
		{`{"type":"array","items":"null"}`, binary.AppendVarint(nil, math.MinInt64), errShort},
		{`"bytes"`, binary.AppendVarint(nil, 1<<40), errShort},
		{`"bytes"`, binary.AppendVarint(nil, -1), errShort},
		{`"long"`, bytes.Repeat([]byte{0xff}, 11), errRange},
		{`"int"`, binary.AppendVarint(nil, 1<<31), errRange},
		{`"string"`, []byte{2, 0xff}, errUTF8},
		{linkedList, append(bytes.Repeat([]byte{2}, 1000), 0), errDepth},
	} {
		if _, err := parse(t, c.schema).AppendJSON(nil, c.data); !errors.Is(err, c.want) {
			t.Errorf("%s: %.20x gives %v, want %v", c.schema, c.data, err, c.want)
		}
	}
}

var envelope = schema.Envelope("shop.t", []schema.Field{
	{Name: "id", Wire: schema.WireLong},
	{Name: "a_b", Column: "a b", Wire: schema.WireDate, Optional: true},
	{Name: "born", Wire: schema.WireDate, Optional: true},
})

func update(t testing.TB) []byte {
	image := func(id int64) map[string]any {
		return map[string]any{"shop.t.Value": map[string]any{"id": id, "a_b": nil, "born": nil}}
	}
	return encode(t, envelope, map[string]any{
		"before": image(1), "after": image(2), "op": "u", "ts_ms": int64(9),
		"verbatim": map[string]any{"map": map[string]any{"after.born": "1987-00-00", "after.a_b": "0000-00-00"}},
		"source": map[string]any{
			"version": "", "connector": "", "name": "", "ts_ms": int64(5), "snapshot": "true", "db": "", "table": "",
			"server_id": int64(0), "gtid": nil, "file": "", "pos": int64(0), "row": 0, "seq": int64(77),
		},
	})
}

func TestSelectRemovesAColumnFromTheWholeEnvelope(t *testing.T) {
	whole, err := Compile(1, envelope)
	if err != nil {
		t.Fatal(err)
	}
	view := whole.Select(func(f *Field) bool { return f.Column != "born" })
	resolution, err := whole.As(view)
	if err != nil {
		t.Fatal(err)
	}
	data, err := resolution.Append(nil, update(t))
	if err != nil {
		t.Fatal(err)
	}
	c, err := view.Locate(data)
	if err != nil || c.Op != 'u' || c.Seq != 77 || c.Millis != 5 || !c.Snapshot {
		t.Fatalf("got %+v, %v", c, err)
	}
	requireJSON(t, view.Row, c.Before, map[string]any{"id": json.Number("1"), "a b": nil})
	requireJSON(t, view.Row, c.After, map[string]any{"id": json.Number("2"), "a b": nil})
	requireJSON(t, view.Verbatim, c.Verbatim, map[string]any{"after.a_b": "0000-00-00"})
}

func TestReadingMakesNoObjects(t *testing.T) {
	plan, err := Compile(1, envelope)
	if err != nil {
		t.Fatal(err)
	}
	data, room := update(t), make([]byte, 0, 1000)
	document := NewDocument(plan.Row, func(f *Field) Member { return Member{Name: f.Column} })
	if n := testing.AllocsPerRun(10, func() {
		c, _ := plan.Locate(data)
		room, err = document.Append(room[:0], c.After)
	}); n != 0 || err != nil {
		t.Errorf("%v allocations, %v", n, err)
	}
}

func resolve(writer, reader *Type) (*Resolution, error) {
	return (&Plan{Type: writer}).As(&Plan{Type: reader})
}

func TestLongsOfEveryLengthAreReadAsTheStandardLibraryDoes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 100_000 {
		data := make([]byte, random.IntN(13))
		for i := range data {
			if data[i] = byte(random.Uint32()); random.IntN(4) > 0 {
				data[i] |= 0x80
			}
		}
		want, size := binary.Varint(data)
		r := NewReader(data)
		if got := r.Long(); (r.Err() == nil) != (size > 0) || size > 0 && (got != want || r.at != size) {
			t.Fatalf("%x is read as %d in %d bytes (%v); want %d in %d", data, got, r.at, r.Err(), want, size)
		}
	}
}
