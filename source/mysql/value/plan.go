package value

import (
	"fmt"

	"github.com/rowcast/rowcast/schema"
)

// Plan reads the row images of one version of a table. Any number of
// goroutines may use it, each through its own Rows.
type Plan struct {
	fields []field
	// members holds those of each ENUM and SET column whose labels came from
	// the definition.
	members map[int]*members
	// rowEnd is the column that ends a system-versioned row's period, or -1.
	rowEnd int
	// mislogged marks the kinds of event that may hold a wrong value of a
	// published column.
	mislogged [PartialUpdate + 1]bool
}

// Compile checks m against t and returns the plan for the rows events that
// follow m. omit is nil, or marks the columns whose cells stay empty.
func Compile(t *schema.Table, omit []bool, m *TableMap) (*Plan, error) {
	if err := m.Check(t); err != nil {
		return nil, err
	}
	p := &Plan{fields: make([]field, len(t.Columns)), members: make(map[int]*members), rowEnd: -1, mislogged: mislogged(t, omit)}
	for i, c := range t.Columns {
		stored := m.columns[i].form
		frame, ok := stored.framing(c.Type.Scale)
		if !ok {
			return nil, fmt.Errorf("column %s of %s: %s is not a type that can be read", Quote(c.Name), t.ID, stored)
		}
		f := &p.fields[i]
		*f = field{framing: frame, optional: c.Optional(), json: stored.storage == storeJSON}
		if c.RowEnd && stored == (form{storage: storeTimestamp, scale: maxTimeScale}) {
			p.rowEnd = i
		}
		switch {
		case omitted(t, omit, i):
		case c.Type.Kind == schema.Enum || c.Type.Kind == schema.Set:
			f.encode = p.labelEncoder(i, c.Type, m.Labels(i))
		default:
			f.encode = imageEncoder(c.Type, stored)
		}
	}
	return p, nil
}

func omitted(t *schema.Table, omit []bool, i int) bool {
	return t.Columns[i].Internal || omit != nil && omit[i]
}

// Doubt says that a label of the definition, counted from 0, may stand for one
// that the server could not print. A row that holds it then fails with a
// *LabelError, unless the TABLE_MAP had the labels. Call it before the plan is
// used.
func (p *Plan) Doubt(column, label int) {
	if m := p.members[column]; m != nil {
		m.doubt(label)
	}
}

func (p *Plan) labelEncoder(column int, t schema.Type, logged []string) encoder {
	if logged != nil {
		return newMembers(column, t.Kind, logged).encode
	}
	p.members[column] = newMembers(column, t.Kind, t.Labels)
	return p.members[column].encode
}

// framing needs the defined scale for the old temporal types, which log none.
func (f form) framing(scale int) (framing, bool) {
	scale = f.modern(scale).scale
	if f.storage == storeDecimal && validDecimal(f.length, f.scale) {
		return framing{size: decimalSize(f.length, f.scale)}, true
	}
	if f.storage == storeDecimal || scale > maxTimeScale {
		return framing{}, false
	}
	switch f.storage {
	case storeOldDateTime:
		return framing{size: oldDateTimeSizes[scale]}, true
	case storeOldTime:
		return framing{size: oldTimeSizes[scale]}, true
	case storeBit:
		return framing{size: bitmapSize(f.length)}, f.length > 0
	case storeEnum, storeSet:
		return framing{size: f.length}, f.length > 0
	case storeChar, storeVarChar, storeCompressedVarChar:
		return framing{prefix: 1 + min(f.length/256, 1)}, true
	case storeBlob, storeCompressedBlob, storeJSON, storeGeometry, storeVector:
		return framing{prefix: f.length}, f.length >= 1 && f.length <= 4
	default:
		return framing{size: storages[f.storage].size + fractionSize(scale)}, true
	}
}

// imageEncoder returns the encoder of a value as the binlog holds it.
func imageEncoder(t schema.Type, stored form) encoder {
	switch t.Kind {
	case schema.Decimal:
		return storedDecimalEncoder(t.Precision, t.Scale)
	case schema.Year:
		return encodeStoredYear
	case schema.Date, schema.DateTime, schema.Timestamp, schema.Time:
		return storedTemporalEncoder(stored.storage, t.Scale)
	case schema.Binary:
		return paddedEncoder(t.Length)
	case schema.JSON:
		return encodeJSON
	case schema.UUID:
		return encodeUUID
	case schema.Inet4:
		return encodeInet4
	case schema.Inet6:
		return encodeInet6
	}
	encode := commonEncoder(t, storages[stored.storage].size)
	if t.Compressed {
		return inflating(encode)
	}
	return encode
}

// commonEncoder returns the encoder of a type whose values look the same in a
// row image and in a result, given the size of an integer there.
func commonEncoder(t schema.Type, size int) encoder {
	switch {
	case isInteger(t) || t.Kind == schema.Year:
		return integerEncoder(size, t.Unsigned)
	case t.Kind == schema.Float || t.Kind == schema.Double:
		return encodeFloat
	case t.Wire() == schema.WireBoolean:
		return encodeBoolean
	case t.Kind == schema.Geometry:
		return encodeGeometry
	case t.Kind == schema.Vector:
		return encodeVector
	default:
		cs, _ := charsetOf(t) // checked by Compile and NewQuery
		return textEncoder(cs)
	}
}
