package s3

import (
	"encoding/binary"
	"errors"
	"io"
	"math"
	"strings"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"

	"github.com/rowcast/rowcast/schema"
	"github.com/rowcast/rowcast/schema/avro"
)

// readParquet yields a file's rows. It goes by the file's own schema,
// and asks the folder only what Parquet's types cannot say.
func readParquet(file *io.SectionReader, folder shape, yield func(jsonRow) error) error {
	f, err := parquet.OpenFile(file, file.Size(), parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true))
	if err != nil {
		return err
	}
	a := &assembler{}
	var columns []*branch
	var names []string
	known := folder.byName()
	for _, c := range f.Root().Columns() {
		columns, names = append(columns, a.compile(c, known[strings.ToLower(c.Name())].Type)), append(names, c.Name())
	}
	out := newJSONRow(names)
	rows := parquet.NewReader(f)
	defer func() { _ = rows.Close() }()
	buffer := make([]parquet.Row, 64)
	for {
		n, readErr := rows.ReadRows(buffer)
		for _, row := range buffer[:n] {
			if err := a.assemble(row, columns, out.values); err != nil {
				return err
			}
			if err := yield(out); err != nil {
				return err
			}
		}
		if errors.Is(readErr, io.EOF) {
			return nil
		} else if readErr != nil {
			return readErr
		}
	}
}

// assembler puts a row together from its columns' values.
type assembler struct {
	values     [][]parquet.Value // what is left of the row, by leaf
	text, cell []byte
	err        error
}

// branch is a node of a file's schema.
type branch struct {
	column     *parquet.Column
	children   []*branch
	first, end int // its leaves
	name       []byte
	// repeated is the node that repeats in a list or a map.
	repeated *branch
	// leaf is the Avro type whose JSON a leaf's values take, unless they are JSON already.
	leaf   *avro.Type
	isJSON bool
}

func (a *assembler) compile(c *parquet.Column, meaning string) *branch {
	b := &branch{column: c, first: len(a.values), name: appendOpener(nil, c.Name())}
	for _, child := range c.Columns() {
		b.children = append(b.children, a.compile(child, meaning))
	}
	if c.Leaf() {
		b.leaf, a.values = leafType(c.Type()), append(a.values, nil)
		b.isJSON = b.leaf.Kind == avro.String && strings.HasPrefix(meaning, "decimal(")
		if b.leaf.Kind == avro.Long && meaning == string(avro.MySQLTime) {
			b.leaf.Logical = avro.MySQLTime
		}
	} else if len(b.children) == 1 && b.children[0].column.Repeated() && len(b.children[0].children) > 0 {
		b.repeated = b.children[0]
	}
	b.end = len(a.values)
	return b
}

var physicalKinds = map[parquet.Kind]avro.Kind{
	parquet.Boolean: avro.Boolean, parquet.Int32: avro.Long, parquet.Int64: avro.Long, parquet.Float: avro.Float,
	parquet.Double: avro.Double, parquet.Int96: avro.Bytes, parquet.ByteArray: avro.Bytes, parquet.FixedLenByteArray: avro.Bytes,
}

func leafType(physical parquet.Type) *avro.Type {
	t := &avro.Type{Kind: physicalKinds[physical.Kind()]}
	if physical.LogicalType() == nil {
		return t
	}
	switch logical := physical.LogicalType().Value.(type) {
	case *format.StringType:
		t.Kind = avro.String
	case *format.DateType:
		t.Logical = avro.Date
	case *format.DecimalType:
		t.Kind, t.Logical, t.Scale = avro.Bytes, avro.Decimal, int(logical.Scale)
	case *format.TimestampType:
		for name, node := range timestampNodes {
			if node.Type().String() == logical.String() {
				t.Logical = name
			}
		}
	}
	return t
}

// assemble sets each column's JSON, which holds until the next call.
func (a *assembler) assemble(row parquet.Row, columns []*branch, into [][]byte) error {
	for leaf, values := range row.Range {
		a.values[leaf] = values
	}
	a.text = a.text[:0]
	for i, column := range columns {
		start := len(a.text)
		a.text = a.value(a.text, column)
		into[i] = a.text[start:]
	}
	return a.err
}

// defines reports whether the next value under b reaches down to it, and if
// not passes over the null.
func (a *assembler) defines(b *branch) bool {
	if a.values[b.first][0].DefinitionLevel() >= b.column.MaxDefinitionLevel() {
		return true
	}
	for leaf := b.first; leaf < b.end; leaf++ {
		a.values[leaf] = a.values[leaf][1:]
	}
	return false
}

func (a *assembler) value(dst []byte, b *branch) []byte {
	switch {
	case !a.defines(b):
		return append(dst, "null"...)
	case b.leaf != nil:
		v := a.values[b.first][0]
		a.values[b.first] = a.values[b.first][1:]
		return a.scalar(dst, b, v)
	case b.repeated != nil:
		return a.items(dst, b.repeated)
	}
	return a.object(dst, b)
}

func (a *assembler) object(dst []byte, b *branch) []byte {
	dst = append(dst, '{')
	for i, child := range b.children {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = a.value(append(dst, child.name...), child)
	}
	return append(dst, '}')
}

// items appends a list, whose repeated node has one child, or else a map.
func (a *assembler) items(dst []byte, repeated *branch) []byte {
	brackets := "[]"
	if len(repeated.children) > 1 {
		brackets = "{}"
	}
	dst = append(dst, brackets[0])
	for more := a.defines(repeated); more; {
		if dst = a.value(dst, repeated.children[0]); len(repeated.children) > 1 {
			dst = a.value(append(dst, ':'), repeated.children[1])
		}
		left := a.values[repeated.first]
		if more = len(left) > 0 && left[0].RepetitionLevel() == repeated.column.MaxRepetitionLevel(); more {
			dst = append(dst, ',')
		}
	}
	return append(dst, brackets[1])
}

// scalar goes by way of Avro, whose JSON is the one that records get.
func (a *assembler) scalar(dst []byte, b *branch, v parquet.Value) []byte {
	if b.isJSON {
		return a.check(appendParsed(dst, v.ByteArray()))
	}
	cell := a.cell[:0]
	switch v.Kind() {
	case parquet.Boolean:
		cell = append(cell, v.Byte())
	case parquet.Float:
		cell = binary.LittleEndian.AppendUint32(cell, math.Float32bits(v.Float()))
	case parquet.Double:
		cell = binary.LittleEndian.AppendUint64(cell, math.Float64bits(v.Double()))
	case parquet.Int32, parquet.Int64:
		n := v.Int64()
		if v.Kind() == parquet.Int32 {
			n = int64(v.Int32())
		}
		if b.leaf.Logical == avro.Decimal {
			cell = binary.BigEndian.AppendUint64(binary.AppendVarint(cell, 8), uint64(n))
		} else {
			cell = binary.AppendVarint(cell, n)
		}
	default:
		cell = schema.AppendBytes(cell, v.ByteArray())
	}
	a.cell = cell
	return a.check(b.leaf.AppendJSON(dst, cell))
}

func (a *assembler) check(dst []byte, err error) []byte {
	if err != nil {
		a.err = err
	}
	return dst
}
