package ddl

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/rowcast/rowcast/schema"
)

func indexNamed(indexes []schema.Index, name string) int {
	return slices.IndexFunc(indexes, func(x schema.Index) bool { return strings.EqualFold(x.Name, name) })
}

// buildIndexes carries the old indexes over and adds the new ones, with the
// names and in the order that the server gives them.
func (a *alteration) buildIndexes() error {
	indexes, err := a.keepIndexes()
	if err != nil {
		return err
	}
	for _, k := range a.keys {
		if k.Implicit && a.session.Shown {
			markImplicit(indexes, k)
			continue
		}
		x, err := a.newIndex(k)
		if err != nil {
			return err
		}
		if indexes = a.addIndex(indexes, x); len(indexes) > MaxIndexes {
			return fmt.Errorf("the table would have more than %d indexes", MaxIndexes)
		}
	}
	for i := range indexes {
		x := &indexes[i]
		if x.Name == "" {
			x.Name = freeName(indexes[:i], cmp.Or(x.Columns[0], "functional_index"))
		}
		if indexNamed(indexes[:i], x.Name) >= 0 {
			return fmt.Errorf("the table would have two indexes called %q", x.Name)
		}
		a.finishIndex(x)
	}
	if !a.session.Shown && (!a.session.MariaDB || len(a.keys) > 0) {
		slices.SortStableFunc(indexes, func(x, y schema.Index) int { return a.rank(x) - a.rank(y) })
	}
	a.table.Indexes = indexes
	a.addHashColumns()
	return nil
}

func (a *alteration) keepIndexes() ([]schema.Index, error) {
	for _, r := range a.indexRenames {
		if !a.had(anIndex, r.from) {
			return nil, missing(anIndex, r.from)
		}
	}
	var indexes []schema.Index
	for _, old := range a.old.Indexes {
		if a.dropping(anIndex, old.Name) {
			continue
		}
		x := old
		x.Columns, x.Prefixes, x.Descending, x.Hashed = nil, nil, nil, false
		for _, r := range a.indexRenames {
			if strings.EqualFold(r.from, old.Name) {
				x.Name, x.Implicit = r.to, false
			}
		}
		for i, name := range old.Columns {
			prefix := 0
			if old.Prefixes != nil {
				prefix = old.Prefixes[i]
			}
			switch c := a.successor(name); {
			case name == "":
				addPart(&x, "", 0, false)
			case c != nil && !c.Internal:
				addPart(&x, c.Name, a.keptPrefix(c, name, prefix), descends(old, i))
			}
		}
		// A key WITHOUT OVERLAPS goes with the last of its own columns.
		period := a.table.Period
		onlyPeriod := period != nil && x.Unique && len(old.Columns) > 2 && slices.Equal(x.Columns, []string{period.End, period.Start})
		if len(x.Columns) == 0 || onlyPeriod {
			continue
		}
		x.Hashed = a.needsHash(x)
		indexes = a.addIndex(indexes, x)
	}
	return indexes, nil
}

// keptPrefix returns the prefix that c has in a key of the old column name.
func (a *alteration) keptPrefix(c *slot, name string, prefix int) int {
	old := a.old.Columns[a.old.Column(name)].Type
	// Where the server does not see that a whole value is meant, its old length stays.
	labelled := old.Kind == schema.Enum || old.Kind == schema.Set
	stays := c.was == nil || c.Type.Kind == schema.Geometry || labelled && !a.session.MariaDB
	if stays && prefix == 0 && !isUnbounded(old) {
		prefix = keyBytes(old) / charBytes(old)
	}
	return fitPrefix(c.Type, prefix)
}

// fitPrefix returns 0 for a prefix that covers all of a value of type t.
func fitPrefix(t schema.Type, prefix int) int {
	if isLarge(t.Kind) || t.Kind == schema.Geometry || (isText(t.Kind) || isBinary(t.Kind)) && prefix < t.Length {
		return prefix
	}
	return 0
}

func addPart(x *schema.Index, column string, prefix int, descending bool) {
	x.Columns, x.Prefixes, x.Descending = append(x.Columns, column), append(x.Prefixes, prefix), append(x.Descending, descending)
}

func descends(x schema.Index, part int) bool { return x.Descending != nil && x.Descending[part] }

func (a *alteration) newIndex(k keyClause) (schema.Index, error) {
	x := k.Index
	x.Columns, x.Prefixes, x.Descending = nil, nil, nil
	if x.Primary {
		x.Name = primaryName
	}
	for i, name := range k.Columns {
		switch at := a.position(name); {
		case name == "":
			addPart(&x, "", 0, false)
		case k.overlaps && i == len(k.Columns)-1 && a.table.Period != nil:
			addPart(&x, a.table.Period.End, 0, false)
			addPart(&x, a.table.Period.Start, 0, false)
		case at < 0:
			return x, missing(aColumn, name)
		case a.session.MariaDB:
			addPart(&x, a.slots[at].Name, fitPrefix(a.slots[at].Type, k.Prefixes[i]), descends(k.Index, i))
		default: // MySQL compares keys as they were written
			addPart(&x, a.slots[at].Name, k.Prefixes[i], descends(k.Index, i))
		}
	}
	x.Hashed = a.needsHash(x)
	return x, nil
}

// addIndex appends x. Of two indexes, one that was made for a foreign key goes
// if the other can serve it.
func (a *alteration) addIndex(indexes []schema.Index, x schema.Index) []schema.Index {
	for i, earlier := range indexes {
		switch {
		case a.serves(x, earlier):
			return append(slices.Delete(indexes, i, i+1), x)
		case a.serves(earlier, x):
			return indexes
		}
	}
	return append(indexes, x)
}

func (a *alteration) serves(x, implicit schema.Index) bool {
	n := len(implicit.Columns)
	return implicit.Implicit && !implicit.Spatial && !x.Fulltext && !x.Spatial && !x.Hashed && n <= len(x.Columns) &&
		slices.Equal(x.Columns[:n], implicit.Columns) && slices.Equal(x.Prefixes[:n], implicit.Prefixes) &&
		(a.session.MariaDB || slices.Equal(x.Descending[:n], implicit.Descending))
}

func freeName(taken []schema.Index, base string) string {
	name := base
	for n := 2; strings.EqualFold(name, primaryName) || indexNamed(taken, name) >= 0; n++ {
		name = base + "_" + strconv.Itoa(n)
	}
	return name
}

// parts returns the columns of an index, leaving out its expressions.
func (a *alteration) parts(x schema.Index) []*slot {
	var columns []*slot
	for _, name := range x.Columns {
		if at := a.position(name); at >= 0 {
			columns = append(columns, a.slots[at])
		}
	}
	return columns
}

func (a *alteration) finishIndex(x *schema.Index) {
	for i, name := range x.Columns {
		if at := a.position(name); at >= 0 {
			x.Prefixes[i] = fitPrefix(a.slots[at].Type, x.Prefixes[i])
		}
	}
	for _, c := range a.parts(*x) {
		c.Nullable = c.Nullable && !x.Primary
		// MySQL makes any plain index on a geometry a spatial one.
		x.Spatial = x.Spatial || c.Type.Kind == schema.Geometry && !a.session.MariaDB
	}
	a.versionIndex(x)
	if x.Hashed = a.needsHash(*x); x.Hashed {
		a.prefixGeometries(x)
	}
	if slices.Max(x.Prefixes) == 0 || x.Fulltext {
		x.Prefixes = nil
	}
	if !slices.Contains(x.Descending, true) {
		x.Descending = nil
	}
}

// rank orders indexes as the servers do: the more surely one identifies a row,
// the earlier it comes.
func (a *alteration) rank(x schema.Index) int {
	switch {
	case x.Primary:
		return 0
	case x.Hashed:
		return 5
	case x.Fulltext:
		return 7
	case !x.Unique:
		return 6
	}
	rank := 1
	if x.Prefixes != nil {
		rank++
	}
	if x.Functional || slices.ContainsFunc(a.parts(x), func(c *slot) bool { return c.Nullable }) {
		rank += 2
	}
	return rank
}
