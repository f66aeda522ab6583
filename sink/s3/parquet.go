package s3

import (
	"io"
	"slices"
	"sync"

	"github.com/klauspost/compress/s2"
	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress"

	"github.com/rowcast/rowcast/schema/avro"
)

const (
	// rowGroupSize bounds what a Parquet writer holds in memory.
	rowGroupSize = 24 << 20
	// shredRows is how many rows are taken apart before their columns are written.
	shredRows = 256
	// boundLength is where the minimum and maximum of long values are cut.
	boundLength = 128
)

func (t *table) writeParquet(to io.Writer, source rowSource) error {
	s := shredders.Get().(*shredder)
	s.leaves = slices.Grow(s.leaves[:0], t.leaves)[:t.leaves]
	w := parquet.NewWriter(to, parquet.NewSchema("row", s.group(t.columns)),
		parquet.Compression(fastSnappy{&parquet.Snappy}),
		// Older Spark and Hive refuse the library's default pages and string encoding.
		parquet.DataPageVersion(1), parquet.DefaultEncodingFor(parquet.ByteArray, &parquet.Plain),
		parquet.DataPageStatistics(false),
		parquet.PageBufferSize(min(256<<10, max(4<<10, 4<<20/t.leaves))))
	var flushed int64
	err := source(func(rows [][]byte) error {
		for run := range slices.Chunk(rows, shredRows) {
			for _, row := range run {
				s.row(t, row)
			}
			for i, column := range w.ColumnWriters() {
				l := &s.leaves[i]
				if _, err := column.WriteRowValues(l.values); err != nil {
					return err
				}
				l.values, l.plain = l.values[:0], l.plain[:0]
			}
		}
		if w.Size()-flushed < rowGroupSize {
			return nil
		}
		err := w.Flush()
		flushed = w.Size()
		return err
	})
	if err != nil {
		return err
	}
	defer shredders.Put(s) // only now is it sure to be empty
	return w.Close()
}

// shredders keeps the room that one file needed for the next.
var shredders = sync.Pool{New: func() any { return &shredder{} }}

// fastSnappy gives up a few per cent of compression to the library's encoder,
// which takes several times as long.
type fastSnappy struct{ compress.Codec }

func (fastSnappy) Encode(dst, src []byte) ([]byte, error) {
	return s2.EncodeSnappy(dst[:cap(dst)], src), nil
}

// orderedGroup keeps the table's order, where the library's Group sorts by name.
type orderedGroup struct {
	parquet.Group
	fields []parquet.Field
}

func (g orderedGroup) Fields() []parquet.Field { return g.fields }

func (s *shredder) group(columns []*column) parquet.Node {
	g := orderedGroup{Group: parquet.Group{}}
	for _, c := range columns {
		g.Group[c.name] = parquet.Optional(s.node(c))
		g.fields = append(g.fields, parquet.Group{c.name: g.Group[c.name]}.Fields()[0])
	}
	return g
}

func (s *shredder) node(c *column) parquet.Node {
	var t parquet.Type
	switch c.kind {
	case kindStruct, kindUnion:
		return s.group(c.children)
	case kindList:
		return parquet.List(parquet.Optional(s.node(c.children[0])))
	case kindMap:
		return parquet.Map(s.node(c.children[0]), parquet.Optional(s.node(c.children[1])))
	case kindBoolean:
		return parquet.Leaf(parquet.BooleanType)
	case kindDecimal:
		node := parquet.Decimal(c.value.Scale, c.value.Precision, decimalStorage(c.value.Precision))
		if t = node.Type(); c.value.Precision > int64Digits {
			return node
		}
	case kindInteger:
		t = parquet.Int64Type
	case kindFloat:
		t = parquet.FloatType
	case kindDouble:
		t = parquet.DoubleType
	case kindDate:
		t = parquet.Date().Type()
	case kindTimestamp:
		t = timestampNodes[c.value.Logical].Type()
	case kindDecimalText, kindString, kindEnum, kindJSON:
		t = parquet.String().Type()
	case kindBinary:
		t = parquet.ByteArrayType
	}
	return parquet.Leaf(plainType{t, &s.leaves[c.leaf]})
}

var timestampNodes = map[avro.Logical]parquet.Node{
	avro.TimestampMillis:      parquet.TimestampAdjusted(parquet.Millisecond, true),
	avro.TimestampMicros:      parquet.TimestampAdjusted(parquet.Microsecond, true),
	avro.LocalTimestampMillis: parquet.TimestampAdjusted(parquet.Millisecond, false),
	avro.LocalTimestampMicros: parquet.TimestampAdjusted(parquet.Microsecond, false),
}

// The digits that fit each of Parquet's integers, and the bytes for the rest.
const (
	int32Digits  = 9
	int64Digits  = 18
	decimalWidth = 16
)

func decimalStorage(precision int) parquet.Type {
	switch {
	case precision <= int32Digits:
		return parquet.Int32Type
	case precision <= int64Digits:
		return parquet.Int64Type
	}
	return parquet.FixedLenByteArrayType(decimalWidth)
}
