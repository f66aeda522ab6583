package ddl

import (
	"slices"
	"strconv"

	"github.com/rowcast/rowcast/schema"
)

// trackPeriods applies MariaDB's application-time period and system versioning.
func (a *alteration) trackPeriods() error {
	period := a.period
	if old := a.old.Period; old != nil && !a.dropping(aPeriod, old.Name) {
		ends := a.follow([]string{old.Start, old.End})
		period = &schema.Period{Name: old.Name, Start: ends[0], End: ends[1]}
	}
	if period != nil {
		a.table.Period = new(*period)
		for _, name := range []*string{&a.table.Period.Start, &a.table.Period.End} {
			at := a.position(*name)
			if at < 0 {
				return missing(aColumn, *name)
			}
			*name, a.slots[at].Nullable = a.slots[at].Name, false
		}
	}

	a.table.Versioned = (a.old.Versioned || a.versioning) && !a.noVersioning
	if a.table.Versioned && a.rowEnd() == nil {
		moment := schema.Type{Kind: schema.Timestamp, Scale: 6}
		a.addInternal(schema.Column{Name: "row_start", Type: moment, RowStart: true})
		a.addInternal(schema.Column{Name: "row_end", Type: moment, RowEnd: true})
	}
	return nil
}

// hidden returns what is left of a ROW START or ROW END column that is dropped.
// It keeps its place until the next ALTER.
func hidden(was *schema.Column) *slot {
	c := &slot{Column: *was, was: was}
	if c.Name, c.Internal, c.Invisible = "row_end", true, true; was.RowStart {
		c.Name = "row_start"
	}
	return c
}

func (a *alteration) rowEnd() *slot {
	if at := slices.IndexFunc(a.slots, func(c *slot) bool { return c.RowEnd }); at >= 0 {
		return a.slots[at]
	}
	return nil
}

func (a *alteration) addInternal(c schema.Column) {
	c.Internal, c.Invisible, c.Generated = true, true, true
	added := &slot{Column: c}
	if at := a.old.Column(c.Name); at >= 0 && a.old.Columns[at].Internal {
		added.was = &a.old.Columns[at]
	}
	a.slots = append(a.slots, added)
}

// versionIndex ends a unique key of a versioned table with the row's end, so
// that a row's history does not collide with it.
func (a *alteration) versionIndex(x *schema.Index) {
	if a.table.Versioned && x.Unique && !slices.ContainsFunc(a.parts(*x), func(c *slot) bool { return c.RowStart || c.RowEnd }) {
		addPart(x, a.rowEnd().Name, 0, false)
	}
}

// leavesDefinition reports whether the statement at most renames the table or
// switches its keys off or on. At any other ALTER, MariaDB forgets a key's
// USING HASH and moves its internal columns to the end.
func (a *alteration) leavesDefinition() bool {
	return a.clauses() == 0 && !a.reshapes && (!a.copies || !a.renames && !a.switchesKeys) && a.convert == "" &&
		a.period == nil && !a.versioning && !a.noVersioning
}

// needsHash reports whether MariaDB keeps a unique key as a hash in a column of
// its own: when it is asked to, or the key is too long for the engine.
func (a *alteration) needsHash(x schema.Index) bool {
	if !a.session.MariaDB || !x.Unique || x.Primary || a.table.Engine == "memory" {
		return false
	}
	limit := 3072
	if a.table.Engine == "myisam" {
		limit = 1000
	}
	length := 0
	for i, c := range a.parts(x) {
		if x.Prefixes[i] > 0 {
			length += x.Prefixes[i] * charBytes(c.Type)
		} else if length += keyBytes(c.Type); isUnbounded(c.Type) {
			return true
		}
	}
	return x.Hashed || length > limit
}

// prefixGeometries notes the length that MariaDB records for a geometry in a
// hashed key. The next ALTER takes it for a prefix, and the hash goes.
func (a *alteration) prefixGeometries(x *schema.Index) {
	const hashBytes = 8
	for i, c := range a.parts(*x) {
		if c.Type.Kind == schema.Geometry && x.Prefixes[i] == 0 {
			x.Prefixes[i] = hashBytes
		}
	}
}

var fixedBytes = map[schema.Kind]int{
	schema.Float: 4, schema.Double: 8, schema.Year: 1, schema.Date: 3, schema.Time: 3, schema.Timestamp: 4,
	schema.DateTime: 5, schema.UUID: 16, schema.Inet4: 4, schema.Inet6: 16, schema.Geometry: 25,
}

// keyBytes returns the room that a whole value of type t takes in a key.
func keyBytes(t schema.Type) int {
	switch {
	case isInteger(t.Kind):
		return integerBytes[t.Kind]
	case isText(t.Kind) || isBinary(t.Kind):
		return maxBytes(t)
	case t.Kind == schema.Decimal:
		packed := func(digits int) int { return digits/9*4 + (digits%9+1)/2 }
		return packed(t.Precision-t.Scale) + packed(t.Scale)
	case t.Kind == schema.Bit:
		return (t.Length + 7) / 8
	case t.Kind == schema.Enum:
		return sizeFor(len(t.Labels))
	case t.Kind == schema.Set && len(t.Labels) > 32:
		return 8
	case t.Kind == schema.Set:
		return (len(t.Labels) + 7) / 8
	case t.IsDate() || t.Kind == schema.Time:
		return fixedBytes[t.Kind] + (t.Scale+1)/2
	}
	return fixedBytes[t.Kind]
}

func (a *alteration) addHashColumns() {
	n := 0
	for _, x := range a.table.Indexes {
		if !x.Hashed {
			continue
		}
		name := ""
		for name == "" || a.position(name) >= 0 {
			n++
			name = "DB_ROW_HASH_" + strconv.Itoa(n)
		}
		a.addInternal(schema.Column{Name: name, Type: schema.Type{Kind: schema.BigInt, Unsigned: true}, Nullable: true})
	}
}
