package s3

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/rowcast/rowcast/schema/avro"
)

const (
	// maxDecimalDigits is the most that query engines hold in a decimal.
	maxDecimalDigits = 38
	// Past either limit a nested value is kept as JSON text: a small schema can
	// describe an exponential number of columns.
	maxNesting = 16
	maxColumns = 5000
)

// kind is how a column is stored.
type kind uint8

const (
	kindBoolean kind = iota
	kindInteger      // always 64 bits, so that widening one needs no new folder
	kindFloat
	kindDouble
	kindDate
	kindTimestamp
	kindDecimal
	kindDecimalText
	kindString
	kindEnum
	kindBinary
	kindJSON // what has no columnar form, such as a record inside itself
	kindStruct
	kindUnion // a struct in which one member is set
	kindList
	kindMap
)

// column is a node of a flat row's schema. Every one may be null.
type column struct {
	name string
	kind kind
	// source is the type of the cell, and value the same without its null.
	source, value *avro.Type
	children      []*column
	// leaf and leaves are the Parquet columns that it spans.
	leaf, leaves int
	// shortDecimal is the length up to which a decimal always fits its precision.
	shortDecimal int
}

// columnBuilder numbers the leaves of one row's columns, in order.
type columnBuilder struct {
	leaves  int
	parents []*avro.Type
}

func (b *columnBuilder) build(name string, source *avro.Type) *column {
	value, _ := source.Optional()
	c := &column{name: name, source: source, value: value, kind: kindOf(value), leaf: b.leaves}
	tooWide := b.leaves > maxColumns && name != verbatimColumn
	if c.kind > kindJSON && (slices.Contains(b.parents, value) || len(b.parents) == maxNesting || tooWide) {
		c.kind = kindJSON
	}
	b.parents = append(b.parents, value)
	switch c.kind {
	case kindStruct:
		for _, f := range value.Fields {
			c.children = append(c.children, b.build(f.Name, f.Type))
		}
	case kindUnion:
		for _, branch := range value.Branches {
			if branch.Kind != avro.Null {
				c.children = append(c.children, b.build(memberName(value, branch), branch))
			}
		}
	case kindList:
		c.children = []*column{b.build("element", value.Elem)}
	case kindMap:
		c.children = []*column{b.build("key", stringType), b.build("value", value.Elem)}
	default:
		b.leaves++
	}
	b.parents = b.parents[:len(b.parents)-1]
	c.leaves, c.shortDecimal = b.leaves-c.leaf, int(float64(value.Precision)*math.Log2(10)+1)/8
	return c
}

var plainKinds = map[avro.Kind]kind{
	avro.Null: kindJSON, avro.Boolean: kindBoolean, avro.Int: kindInteger, avro.Long: kindInteger,
	avro.Float: kindFloat, avro.Double: kindDouble, avro.Bytes: kindBinary, avro.Fixed: kindBinary,
	avro.String: kindString, avro.Enum: kindEnum, avro.Record: kindStruct, avro.Union: kindUnion,
	avro.Array: kindList, avro.Map: kindMap,
}

// kindOf leaves times of day and nanoseconds as integers, since Spark and Hive
// refuse Parquet's types for them.
func kindOf(t *avro.Type) kind {
	switch t.Logical {
	case avro.Date:
		return kindDate
	case avro.TimestampMillis, avro.TimestampMicros, avro.LocalTimestampMillis, avro.LocalTimestampMicros:
		return kindTimestamp
	case avro.Decimal:
		if t.Precision > maxDecimalDigits {
			return kindDecimalText
		}
		return kindDecimal
	default:
	}
	hasValue := slices.ContainsFunc(t.Branches, func(branch *avro.Type) bool { return branch.Kind != avro.Null })
	if t.Kind == avro.Record && len(t.Fields) == 0 || t.Kind == avro.Union && !hasValue {
		return kindJSON // Parquet has no empty group
	}
	return plainKinds[t.Kind]
}

// memberName names a union's branch by its type, in full only where it must.
func memberName(union, branch *avro.Type) string {
	short := func(t *avro.Type) string {
		if t.Name == "" {
			return t.Kind.String()
		}
		return t.Name[strings.LastIndexByte(t.Name, '.')+1:]
	}
	clash := slices.ContainsFunc(union.Branches, func(t *avro.Type) bool { return t != branch && short(t) == short(branch) })
	if clash && branch.Name != "" {
		return strings.ReplaceAll(branch.Name, ".", "_")
	}
	return short(branch)
}

var leafTypes = map[kind]string{
	kindBoolean: "boolean", kindInteger: "bigint", kindFloat: "float", kindDouble: "double", kindDate: "date",
	kindTimestamp: "timestamp", kindDecimalText: "string", kindString: "string", kindEnum: "string",
	kindBinary: "binary", kindJSON: "string",
}

func (c *column) typedName(name string, format Format) typedName {
	return typedName{name, c.typeText((*column).meaning), c.typeText(func(leaf *column) string { return leaf.hiveType(format) })}
}

// typeText spells the column's type in Hive's syntax, with leaf's names for its leaves.
func (c *column) typeText(leaf func(*column) string) string {
	switch c.kind {
	case kindStruct, kindUnion:
		members := make([]string, len(c.children))
		for i, child := range c.children {
			members[i] = backquote(child.name) + ":" + child.typeText(leaf)
		}
		return "struct<" + strings.Join(members, ",") + ">"
	case kindList:
		return "array<" + c.children[0].typeText(leaf) + ">"
	case kindMap:
		return "map<string," + c.children[1].typeText(leaf) + ">"
	default:
		return leaf(c)
	}
}

// meaning is a leaf's type, told apart from every type whose values mean
// something else.
func (c *column) meaning() string {
	switch {
	case c.value.Logical == avro.Decimal:
		return fmt.Sprintf("decimal(%d,%d)", c.value.Precision, c.value.Scale)
	case c.value.Logical != "":
		return string(c.value.Logical)
	case c.kind == kindJSON:
		return "json"
	}
	return leafTypes[c.kind]
}

// hiveType is the type under which Hive reads a leaf from files of a format.
func (c *column) hiveType(format Format) string {
	switch {
	case c.kind == kindDecimal:
		return c.meaning()
	case format == JSONLines && (c.value.Logical != "" || c.kind == kindBinary):
		return "string"
	case format == Avro && c.kind == kindDecimalText:
		return "binary"
	}
	return leafTypes[c.kind]
}

var (
	errNotUTF8   = errors.New("a string is not UTF-8")
	errPrecision = errors.New("a decimal has more digits than its type allows")
)

// check passes over a cell, and refuses one that would spoil a Parquet file.
func (c *column) check(r *avro.Reader) error {
	t := r.Branch(c.source)
	switch {
	case t.Kind == avro.Null:
	case c.kind == kindString:
		if !utf8.Valid(r.Bytes()) {
			return errNotUTF8
		}
	case c.kind == kindDecimal || c.kind == kindDecimalText:
		if raw := r.Raw(t); len(raw) > c.shortDecimal && !avro.FitsPrecision(raw, t.Precision) {
			return errPrecision
		}
	case c.kind == kindJSON:
		r.AppendJSON(nil, t)
	case c.kind > kindJSON:
		return c.checkChildren(r, t)
	default:
		r.Skip(t)
	}
	return nil
}

func (c *column) checkChildren(r *avro.Reader, t *avro.Type) error {
	left := 1
	if c.kind >= kindList {
		left = r.Block()
	}
	for left > 0 {
		for _, child := range c.children {
			if c.kind == kindUnion && child.source != t {
				continue
			}
			if err := child.check(r); err != nil {
				return err
			}
		}
		if left--; left == 0 && c.kind >= kindList {
			left = r.Block()
		}
	}
	return nil
}
