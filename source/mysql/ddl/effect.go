package ddl

import (
	"reflect"
	"slices"

	"github.com/rowcast/rowcast/schema"
	"github.com/rowcast/rowcast/source"
)

// rowEffect returns what the statement did to stored rows. It errs towards
// reporting a change: one missed would leave copies wrong, while one too many
// only costs a comparison.
func (a *alteration) rowEffect() source.Effect {
	effect := a.effect
	if a.ignore || a.table.Engine != a.old.Engine && (!holdsRows(a.table) || !holdsRows(a.old)) {
		effect |= source.SomeRows
	}
	if a.copyChangesValues() {
		effect |= source.SomeRows
	}
	kept := map[*schema.Column]*slot{}
	for _, c := range a.slots {
		kept[c.was] = c
		filled := !c.Nullable || c.Default != nil || c.Generated || c.AutoIncrement
		if c.was == nil && !c.Internal && filled {
			effect |= source.AllRows
		}
	}
	key := a.old.NaturalKey()
	for i := range a.old.Columns {
		was := &a.old.Columns[i]
		c := kept[was]
		switch {
		case was.Internal:
		case c == nil || c.Internal || a.converts(c):
			effect |= source.AllRows
			// With no key of its own, a table may have been given one on any column.
			if key == nil || slices.Contains(key, i) {
				effect |= source.SomeRows
			}
		case c.Name != was.Name:
			effect |= source.AllRows
		}
	}
	return effect
}

func holdsRows(t *schema.Table) bool {
	return slices.Contains([]string{"", "myisam", "aria", "memory", "rocksdb"}, t.Engine)
}

// strict reports whether the server would have refused the statement rather
// than clip a value.
func (a *alteration) strict() bool {
	return !a.ignore && (a.session.has(StrictAllTables) || a.session.has(StrictTransTables) && a.table.Engine == "")
}

// converts reports whether a kept column may hold other values than before.
func (a *alteration) converts(c *slot) bool {
	switch {
	case c.AutoIncrement && !c.was.AutoIncrement: // zeros and NULLs are numbered
		return true
	case c.was.Nullable && !c.Nullable && (!a.strict() || c.AutoIncrement || c.Type.Kind == schema.Timestamp):
		return true
	case c.Generated && (c.clause != nil || a.retyped(c.Name) || slices.ContainsFunc(c.Inputs, a.retyped)):
		return true
	}
	return !a.lossless(c.was.Type, c.Type)
}

// retyped reports whether an expression may see a column differently. That goes
// for any text that is redefined, since its collation is not tracked.
func (a *alteration) retyped(name string) bool {
	c := a.slots[a.position(name)]
	return c.was == nil || !reflect.DeepEqual(c.was.Type, c.Type) || hasCharset(c.Type.Kind) && (c.clause != nil || a.convert != "")
}

// lossless reports whether each value reads the same in the new type.
func (a *alteration) lossless(from, to schema.Type) bool {
	keepsSign := a.strict() || from.Unsigned || !to.Unsigned
	switch {
	case reflect.DeepEqual(from, to):
		return true
	case isInteger(from.Kind) && isInteger(to.Kind):
		sameEncoding := (from.Wire() == schema.WireDecimal) == (to.Wire() == schema.WireDecimal)
		return sameEncoding && keepsSign && (a.strict() || valueBits(to) >= valueBits(from))
	case isText(from.Kind) && isText(to.Kind), isBinary(from.Kind) && isBinary(to.Kind):
		return a.losslessString(from, to)
	case from.Kind != to.Kind:
		return false
	}
	switch from.Kind {
	case schema.Decimal:
		return keepsSign && to.Scale == from.Scale && (a.strict() || to.Precision >= from.Precision)
	case schema.Float, schema.Double:
		return keepsSign && to.Precision == 0
	case schema.Time, schema.Timestamp:
		return to.Scale >= from.Scale
	case schema.DateTime: // a date that the session's mode forbids would become zero
		return to.Scale >= from.Scale && a.strict()
	case schema.Bit:
		return to.Length >= from.Length && to.Wire() == from.Wire() && keyBytes(to) == keyBytes(from)
	case schema.Enum, schema.Set:
		return a.losslessLabels(from, to)
	default:
		return from.Kind == schema.Geometry || from.Kind == schema.Vector
	}
}

func valueBits(t schema.Type) int {
	if t.Unsigned {
		return 8 * integerBytes[t.Kind]
	}
	return 8*integerBytes[t.Kind] - 1
}

func (a *alteration) losslessString(from, to schema.Type) bool {
	switch {
	case !covers(to.Charset, from.Charset),
		to.Kind == schema.Binary,                           // pads
		to.Kind == schema.Char && from.Kind != schema.Char, // trims
		from.Kind == schema.Char && a.session.has(PadCharToFullLength):
		return false
	case isLarge(to.Kind) && to.Length == longSize:
		return true
	}
	chars := from.Length
	if isLarge(from.Kind) {
		chars = maxBytes(from)
	}
	switch {
	case !isLarge(to.Kind):
		return to.Length >= chars
	case to.Charset == from.Charset:
		return maxBytes(to) >= maxBytes(from)
	default:
		return maxBytes(to) >= chars*charBytes(to)
	}
}

// covers reports whether one character set has every character of another.
func covers(to, from string) bool {
	allOfUnicode := []string{"utf8mb4", "utf16", "utf16le", "utf32"}
	switch {
	case to == from:
		return true
	case from == binaryCharset:
		return false
	case to == "utf8mb3" || to == "ucs2":
		return !slices.Contains(allOfUnicode, from) && from != "gb18030"
	default:
		return slices.Contains(allOfUnicode, to)
	}
}

func (a *alteration) losslessLabels(from, to schema.Type) bool {
	places := map[string]int{}
	for i, label := range slices.Backward(to.Labels) {
		places[label] = i
	}
	previous := -1
	for i, label := range from.Labels {
		at, ok := places[label]
		// A SET lists its members in order. Without strict mode, a label that
		// moves may be taken for another that the collation holds equal.
		if !ok || at != i && !a.strict() || at < previous && to.Kind == schema.Set {
			return false
		}
		previous = at
	}
	return covers(to.Charset, from.Charset)
}
