package s3

import (
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/parquet-go/jsonlite"

	"github.com/rowcast/rowcast/schema/avro"
	"github.com/rowcast/rowcast/sink"
)

var errNotARow = errors.New("a row is not a JSON object with _op and _seq")

// jsonRow is a row of a file, or one that a record makes, as the JSON of each
// column. That has no spaces, and its strings are escaped as avro.AppendString does.
type jsonRow struct {
	*header
	values [][]byte
}

func newJSONRow(names []string) jsonRow { return jsonRow{newHeader(names), make([][]byte, len(names))} }

// header is what the rows with the same columns share.
type header struct {
	names  []string
	places map[string]int
	// shown holds the columns of a Row's document, by name.
	shown []label
}

type label struct {
	place int
	// opener is the column's name as it opens a member.
	opener []byte
}

func newHeader(names []string) *header {
	h := &header{names: names, places: make(map[string]int, len(names))}
	for place, name := range names {
		if h.places[name] = place; name != opColumn && name != seqColumn && name != tsColumn {
			h.shown = append(h.shown, label{place, appendOpener(nil, name)})
		}
	}
	slices.SortFunc(h.shown, func(a, b label) int { return strings.Compare(names[a.place], names[b.place]) })
	return h
}

func appendOpener(dst []byte, name string) []byte {
	return append(avro.AppendString(dst, []byte(name)), ':')
}

// value returns nil for a column that is null or absent.
func (r jsonRow) value(name string) []byte {
	if place, ok := r.places[name]; ok && string(r.values[place]) != "null" {
		return r.values[place]
	}
	return nil
}

// rowMaker makes Rows. A Row has the columns that are not null, by name, so a
// row written before an ADD COLUMN equals itself afterwards.
type rowMaker struct {
	key []string
	row sink.Row
}

func newRowMaker(key []string) *rowMaker {
	m := &rowMaker{}
	for _, column := range key {
		m.key = append(m.key, flatName(column))
	}
	return m
}

// lacking returns a column of the key that a row was written without, or "".
func (m *rowMaker) lacking(row jsonRow) string {
	for _, name := range m.key {
		if _, ok := row.places[name]; !ok {
			return name
		}
	}
	return ""
}

func (m *rowMaker) convert(from jsonRow, yield func(sink.Row) error) (err error) {
	row, op := &m.row, string(from.value(opColumn))
	if row.Seq, err = strconv.ParseInt(string(from.value(seqColumn)), 10, 64); err != nil || op == "" || op == `""` {
		return errNotARow
	}
	row.Deleted, row.Truncate = op == `"d"`, op == `"t"`
	if row.Doc, err = from.appendDocument(row.Doc[:0]); err != nil {
		return err
	}
	if m.lacking(from) != "" {
		return nil // older than the column's name; a rename sends every row again
	}
	row.ID = row.ID[:0]
	for i, name := range m.key {
		if i > 0 {
			row.ID = append(row.ID, ',')
		}
		if row.ID, err = appendOrdered(row.ID, from.keyValue(name)); err != nil {
			return err
		}
	}
	return yield(*row)
}

func (r jsonRow) appendDocument(dst []byte) (_ []byte, err error) {
	dst = append(dst, '{')
	start := len(dst)
	for _, column := range r.shown {
		value := r.values[column.place]
		if string(value) == "null" {
			continue
		}
		if len(dst) > start {
			dst = append(dst, ',')
		}
		if dst, err = appendOrdered(append(dst, column.opener...), value); err != nil {
			return dst, err
		}
	}
	return append(dst, '}'), nil
}

// keyValue finds a key column's value, which for a zero date is its text.
func (r jsonRow) keyValue(name string) []byte {
	if value := r.value(name); value != nil {
		return value
	}
	verbatim, err := jsonlite.Parse(string(r.value(verbatimColumn)))
	if err != nil || verbatim.Kind() != jsonlite.Object || verbatim.Lookup(name) == nil {
		return []byte("null")
	}
	return appendCanonical(nil, verbatim.Lookup(name))
}

// appendOrdered appends a column's value, and an object's members by name.
func appendOrdered(dst, value []byte) ([]byte, error) {
	if value[0] == '{' {
		return appendParsed(dst, value)
	}
	return append(dst, value...), nil
}

// appendParsed appends the canonical form of text that may not be JSON.
func appendParsed(dst, text []byte) ([]byte, error) {
	value, err := jsonlite.Parse(string(text))
	if err != nil {
		return dst, errNotARow // the parser's message would quote the text
	}
	return appendCanonical(dst, value), nil
}

// appendCanonical undoes what another program's rewriting of a file may change
// besides its values: spaces, escapes and the order of members.
func appendCanonical(dst []byte, v *jsonlite.Value) []byte {
	switch v.Kind() {
	case jsonlite.String:
		return avro.AppendString(dst, []byte(v.String()))
	case jsonlite.Object:
		return appendObject(dst, v)
	default:
		return v.Compact(dst)
	}
}

func appendObject(dst []byte, object *jsonlite.Value) []byte {
	type member struct {
		name  string
		value *jsonlite.Value
	}
	var members []member
	for name, value := range object.Object {
		members = append(members, member{name, value})
	}
	slices.SortFunc(members, func(a, b member) int { return strings.Compare(a.name, b.name) })
	dst = append(dst, '{')
	for i, m := range members {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = appendCanonical(appendOpener(dst, m.name), m.value)
	}
	return append(dst, '}')
}
