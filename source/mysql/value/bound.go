package value

import (
	"fmt"
	"slices"
	"strings"

	"github.com/rowcast/rowcast/schema"
	"github.com/rowcast/rowcast/source/mysql/charset"
)

// keyColumn is a column by which a query orders and finds rows.
type keyColumn struct {
	schema.Column
	charset *charset.Charset
	// sql is what is ordered and compared.
	sql string
	// item is the entry of the select list from which encode makes a bound.
	item   int
	encode encoder
}

func (q *Query) keyColumn(column int) keyColumn {
	k := keyColumn{Column: q.table.Columns[column]}
	k.charset, _ = charsetOf(k.Type) // checked by NewQuery
	k.item = slices.IndexFunc(q.items, func(it item) bool { return it.column == column })
	k.sql, k.encode = q.items[k.item].sql, q.items[k.item].encode
	switch k.Type.Kind {
	case schema.Char, schema.VarChar, schema.Text:
		k.encode = encodeBytes
	case schema.Enum, schema.Set:
		k.item, k.encode = len(q.items), integerEncoder(8, false)
		q.items = append(q.items, item{field{size: 8}, k.number(), -1})
	case schema.JSON, schema.Geometry, schema.Vector:
		k.sql = "CAST(" + k.sql + " AS BINARY)" // they have no order of their own
	}
	return k
}

// number is the expression of an ENUM's or SET's number, as a BIGINT UNSIGNED.
func (k *keyColumn) number() string { return "(" + k.sql + "|0)" }

// OrderBy returns the list that orders rows by their key.
func (q *Query) OrderBy() string {
	list := make([]string, len(q.key))
	for i := range q.key {
		list[i] = q.key[i].sql
	}
	return strings.Join(list, ",")
}

// AppendBound appends a row's place in the order of the key. That is its key
// as Batch.AppendKey encodes it, except that text keeps its character set and
// an ENUM or SET is its number: in UTF-8, two rows may have the same key.
func (q *Query) AppendBound(dst, packet []byte) ([]byte, error) {
	for i := range q.key {
		k := &q.key[i]
		raw, null, ok := q.itemOf(packet, k.item)
		switch {
		case !ok || null && !k.Nullable:
			return nil, q.keyError(errDamaged)
		case null:
			dst = append(dst, 0)
			continue
		case k.Nullable:
			dst = append(dst, 2)
		}
		var s scratch
		if dst = k.encode(&s, dst, raw); s.err != nil {
			return nil, q.keyError(s.err)
		} else if s.unusual {
			dst = appendLong(dst, schema.BadDateKey(k.Type.Kind, s.verbatim))
		}
	}
	return dst, nil
}

func (q *Query) itemOf(packet []byte, item int) (raw []byte, null, ok bool) {
	nulls, data, ok := q.openRow(packet)
	for i := 0; ok && i <= item; i++ {
		if null = nulls.has(i + unusedNullBits); !null {
			raw, data, ok = q.items[i].cut(data)
		}
	}
	return raw, null, ok
}

func (q *Query) keyError(err error) error { return fmt.Errorf("a key of %s: %w", q.table.ID, err) }

// After returns the condition that a row comes after a bound.
func (q *Query) After(bound []byte) (string, error) { return q.compare(bound, true) }

// Through returns the condition that a row is at a bound or before it.
func (q *Query) Through(bound []byte) (string, error) { return q.compare(bound, false) }

// compare spells the comparison out column by column, because the servers use
// no index range for (a,b) > (1,2).
func (q *Query) compare(bound []byte, after bool) (string, error) {
	r := reader{data: bound}
	var ways []string
	same := ""
	for i := range q.key {
		below, equal, above := q.key[i].around(&r)
		ways = append(ways, same+either(after, above, below))
		if same += equal; i < len(q.key)-1 {
			same += " AND "
		}
	}
	if r.short || len(r.data) > 0 {
		return "", q.keyError(errDamaged)
	}
	if !after {
		ways = append(ways, same)
	}
	return "(" + strings.Join(ways, " OR ") + ")", nil
}

// around reads the column's part of a bound, and returns the conditions that
// the column is below it, equal to it and above it. NULL comes first.
func (k *keyColumn) around(r *reader) (below, equal, above string) {
	if k.Nullable && r.long() == 0 {
		return "FALSE", k.sql + " IS NULL", k.sql + " IS NOT NULL"
	}
	operators := func(left, right string) (string, string, string) {
		return left + "<" + right, left + "=" + right, left + ">" + right
	}
	switch k.Type.Kind {
	case schema.Enum:
		// An ENUM's index serves only equality.
		n := int(min(uint64(r.long()), 1<<16))
		below, equal, above = k.among(0, n-1), k.among(n, n), k.among(n+1, len(k.Type.Labels))
	case schema.Set:
		below, equal, above = operators(k.number(), fmt.Sprint(uint64(r.long())))
	case schema.Char, schema.VarChar, schema.Text:
		below, equal, above = operators(k.sql, textLiteral(k.charset.Name, r.avroBytes()))
	default:
		below, equal, above = operators(k.sql, literal(k.Type, r))
	}
	if k.Nullable {
		below = "(" + k.sql + " IS NULL OR " + below + ")"
	}
	return below, equal, above
}

// among returns the condition that an ENUM's number is from first to last.
func (k *keyColumn) among(first, last int) string {
	if first > last {
		return "FALSE"
	}
	numbers := make([]string, 0, last-first+1)
	for n := first; n <= last; n++ {
		numbers = append(numbers, fmt.Sprint(n))
	}
	return k.sql + " IN (" + strings.Join(numbers, ",") + ")"
}
