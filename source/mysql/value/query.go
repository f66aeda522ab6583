package value

import (
	"fmt"
	"slices"
	"strings"

	"github.com/rowcast/rowcast/schema"
	"github.com/rowcast/rowcast/source"
)

// Session prepares a connection for a Query. Text comes in its column's own
// character set and times in UTC; CHAR is not padded, impossible dates can be
// compared, and a sort sees all the weights of any text that an index can hold.
//
// The server sorts where it will not walk the index, as for PRIMARY KEY (a DESC, b).
// Its buffer must hold 15 keys and, on MySQL, a whole row; MySQL allocates only as
// much of it as it uses.
const Session = "SET NAMES utf8mb4, character_set_results = NULL, time_zone = '+00:00', " +
	"sql_mode = 'ALLOW_INVALID_DATES', sql_auto_is_null = 0, max_sort_length = 131072, " +
	"sort_buffer_size = /*!80012 16 * */ 4194304"

// Quote returns a name as an SQL identifier.
func Quote(name string) string { return "`" + strings.ReplaceAll(name, "`", "``") + "`" }

// Query spells the parts of a SELECT from one table, and reads the rows that
// it returns as a prepared statement. It is for one goroutine.
type Query struct {
	table *schema.Table
	// items are the select list: the columns, then the numbers of the key's
	// ENUM and SET columns.
	items   []item
	key     []keyColumn
	scratch scratch
}

type item struct {
	field
	sql    string
	column int // -1 for one that makes no cell
}

// NewQuery returns the query of the columns that omit, which may be nil, does
// not mark. key lists the columns by which rows are ordered and found.
func NewQuery(t *schema.Table, omit []bool, key []int) (*Query, error) {
	q := &Query{table: t}
	for i, c := range t.Columns {
		if omitted(t, omit, i) && !slices.Contains(key, i) {
			continue
		}
		if _, err := charsetOf(c.Type); err != nil {
			return nil, fmt.Errorf("column %s of %s: %w", Quote(c.Name), t.ID, err)
		}
		q.items = append(q.items, columnItem(c, i))
	}
	for _, i := range key {
		q.key = append(q.key, q.keyColumn(i))
	}
	for i := range q.items {
		if it := &q.items[i]; it.column >= 0 && omitted(t, omit, it.column) {
			it.column = -1
		}
	}
	if len(q.items) == 0 {
		q.items = []item{{field{prefix: packedPrefix}, "''", -1}}
	}
	return q, nil
}

func columnItem(c schema.Column, column int) item {
	name := Quote(c.Name)
	if c.Type.Kind == schema.Year && c.Type.Length == 2 {
		// MariaDB's YEAR(2) stores a century that it does not show, and 0 as 1900.
		c.Type = schema.Type{Kind: schema.BigInt}
		name = fmt.Sprintf("(IF(YEAR(%[1]s)=1900,0,YEAR(%[1]s))|0)", name)
	}
	return item{resultField(c), name, column}
}

var resultIntegerSizes = map[schema.Kind]int{
	schema.TinyInt: 1, schema.SmallInt: 2, schema.Year: 2, schema.MediumInt: 4, schema.Int: 4, schema.BigInt: 8,
}

// resultField returns how the binary protocol holds a column.
func resultField(c schema.Column) field {
	f := field{size: resultIntegerSizes[c.Type.Kind], optional: c.Optional()}
	f.encode = commonEncoder(c.Type, f.size)
	switch c.Type.Kind {
	case schema.Float:
		f.size = 4
	case schema.Double:
		f.size = 8
	case schema.Decimal:
		f.encode = textDecimalEncoder(c.Type.Scale)
	case schema.Date:
		f.encode = resultDateEncoder(dateOnly)
	case schema.DateTime, schema.Timestamp:
		f.encode = resultDateEncoder(c.Type.Scale)
	case schema.Time:
		f.encode = encodeResultTime
	}
	if f.size == 0 {
		f.prefix = packedPrefix
	}
	return f
}

// Columns returns the select list.
func (q *Query) Columns() string {
	list := make([]string, len(q.items))
	for i := range q.items {
		list[i] = q.items[i].sql
	}
	return strings.Join(list, ",")
}

// A result row starts with a zero and a bitmap of NULLs, of which the first
// two bits are unused.
const unusedNullBits = 2

func (q *Query) openRow(packet []byte) (nulls bitmap, data []byte, ok bool) {
	start := 1 + bitmapSize(len(q.items)+unusedNullBits)
	if len(packet) < start || packet[0] != 0 {
		return nil, nil, false
	}
	return packet[1:start], packet[start:], true
}

// Append appends a row packet of the binary protocol to b, whose Table must be
// the query's. After an error b is as it was.
func (q *Query) Append(b *source.Batch, packet []byte) error {
	before := extentOf(b)
	if err := q.appendImage(b, packet); err != nil {
		return before.undo(b, err)
	}
	return nil
}

func (q *Query) appendImage(b *source.Batch, packet []byte) (err error) {
	nulls, data, ok := q.openRow(packet)
	if !ok {
		return errShort
	}
	base := len(b.Ends)
	for i := range q.items {
		it := &q.items[i]
		padImage(b, base+it.column)
		var raw []byte
		null := nulls.has(i + unusedNullBits)
		if !null {
			if raw, data, ok = it.cut(data); !ok {
				return errShort
			}
		}
		switch {
		case it.column < 0:
			continue
		case null:
			err = it.appendNull(b)
		default:
			err = it.appendCell(&q.scratch, b, raw)
		}
		if err != nil {
			return err
		}
		b.Ends = append(b.Ends, uint32(len(b.Data)))
	}
	if len(data) > 0 {
		return errDamaged
	}
	padImage(b, base+len(q.table.Columns))
	return nil
}

// padImage appends empty cells until b has the given number.
func padImage(b *source.Batch, cells int) {
	for len(b.Ends) < cells {
		b.Ends = append(b.Ends, uint32(len(b.Data)))
	}
}
