// Package avro reads Confluent-framed Avro without making objects: it checks,
// locates, converts to JSON and resolves bytes in place. Hostile input costs
// time and memory in proportion to its size.
package avro

// Kind is an Avro type's name.
type Kind uint8

// The kinds.
const (
	Null Kind = iota
	Boolean
	Int
	Long
	Float
	Double
	Bytes
	String
	Fixed
	Enum
	Array
	Map
	Record
	Union
)

var kindNames = []string{
	"null", "boolean", "int", "long", "float", "double", "bytes", "string", "fixed", "enum", "array", "map", "record", "union",
}

func (k Kind) String() string { return kindNames[k] }

// Logical is a logical type. One that is unknown, or on the wrong kind, is
// dropped, as Avro's specification asks.
type Logical string

// The logical types.
const (
	Decimal              Logical = "decimal"
	Date                 Logical = "date"
	TimeMillis           Logical = "time-millis"
	TimeMicros           Logical = "time-micros"
	TimestampMillis      Logical = "timestamp-millis"
	TimestampMicros      Logical = "timestamp-micros"
	TimestampNanos       Logical = "timestamp-nanos"
	LocalTimestampMillis Logical = "local-timestamp-millis"
	LocalTimestampMicros Logical = "local-timestamp-micros"
	LocalTimestampNanos  Logical = "local-timestamp-nanos"
	// MySQLTime is no part of Avro. It marks the long of a field whose
	// mysql.type is TIME: signed microseconds.
	MySQLTime Logical = "mysql-time"
)

// Type is a parsed schema. A recursive schema is a cyclic graph. It is never
// changed once shared.
type Type struct {
	Kind    Kind
	Logical Logical
	// Name is the full name of a record, enum or fixed.
	Name    string
	Aliases []string
	// Precision and Scale belong to a decimal, and Size to a fixed.
	Precision, Scale, Size int
	Fields                 []Field
	Symbols                []string
	// Fallback is an enum's default symbol.
	Fallback string
	// Elem is the type of an array's items or a map's values.
	Elem     *Type
	Branches []*Type
}

// Field is a field of a record.
type Field struct {
	Name string
	// Column is the field's mysql.name, or else Name.
	Column string
	// MySQLType is the field's mysql.type, if it has one.
	MySQLType string
	Aliases   []string
	Type      *Type

	key []byte // Column as the key of a JSON member
	// fallback is the default as the schema's JSON has it.
	fallback    any
	hasFallback bool
}

// Optional returns T and true for a union of null and one type T, and
// otherwise t and false.
func (t *Type) Optional() (*Type, bool) {
	if len(t.Branches) == 2 {
		for i, branch := range t.Branches {
			if branch.Kind == Null {
				return t.Branches[1-i], true
			}
		}
	}
	return t, false
}

// As compiles the way from t to a reader's type. Where there is none, each
// value fails.
func (t *Type) As(reader *Type) *Resolution { return resolver{}.resolve(t, reader) }

// Field returns the index of the named field, or -1.
func (t *Type) Field(name string) int {
	for i := range t.Fields {
		if t.Fields[i].Name == name {
			return i
		}
	}
	return -1
}

// Check reports whether data is exactly one value of the type.
func (t *Type) Check(data []byte) error {
	r := NewReader(data)
	r.Skip(t)
	return r.End()
}

// Cells appends to dst the encoded value of each of a record's fields, union
// indexes included. They are parts of data.
func (t *Type) Cells(dst [][]byte, data []byte) ([][]byte, error) {
	r := NewReader(data)
	for i := range t.Fields {
		dst = append(dst, r.Cell(t.Fields[i].Type))
	}
	return dst, r.End()
}
