package ddl

import (
	"cmp"
	"slices"
	"strings"

	"github.com/rowcast/rowcast/schema"
)

// settleConditions takes out the clauses that IF EXISTS and IF NOT EXISTS
// cancel, and decides what each DROP CONSTRAINT drops. Conditions are judged by
// the table as it was, and by earlier clauses of the same kind.
func (a *alteration) settleConditions() error {
	var columns []columnClause
	for _, c := range a.columns {
		sameName := func(earlier columnClause) bool { return strings.EqualFold(earlier.Name, c.Name) }
		switch {
		case c.optional && c.old == "" && (a.had(aColumn, c.Name) || slices.ContainsFunc(columns, sameName)):
		case c.optional && c.old != "" && !a.had(aColumn, c.old):
		default:
			columns = append(columns, c)
		}
	}
	a.columns = columns
	a.tweaks = without(a.tweaks, func(t tweak) bool { return t.optional && !a.had(aColumn, t.column) })
	a.indexRenames = without(a.indexRenames, func(r indexRename) bool { return r.optional && !a.had(anIndex, r.from) })
	if err := a.settleDrops(); err != nil {
		return err
	}
	var keys []keyClause
	for _, k := range a.keys {
		if !k.optional || !a.keyExists(k, keys) {
			keys = append(keys, k)
		}
	}
	a.keys = keys
	return nil
}

func (a *alteration) settleDrops() error {
	var drops []removal
	for _, d := range a.drops {
		if d.of == aConstraint {
			switch i := indexNamed(a.old.Indexes, d.name); {
			case a.had(aForeignKey, d.name) && a.session.MariaDB:
				a.reshapes, a.spared = true, append(a.spared, strings.ToLower(d.name))
				continue // which keeps the key if it copies the table
			case a.had(aForeignKey, d.name):
				d.of = aForeignKey
			case i >= 0 && a.old.Indexes[i].Unique && (!d.optional || !a.old.Indexes[i].Hashed): // IF EXISTS overlooks a hashed key
				d.of = anIndex
			default:
				a.reshapes = a.reshapes || !d.optional
				continue // a check
			}
		}
		switch {
		case a.had(d.of, d.name):
			drops = append(drops, d)
		case d.of == aForeignKey && (a.session.MariaDB || !keepsForeignKeys(a.old)):
			a.reshapes = a.reshapes || !d.optional
			// MariaDB's name for a key can depend on the algorithm that it chose. One
			// key too many only makes rowcast look for a cascade that never comes.
		case !d.optional:
			return missing(d.of, d.name)
		}
	}
	a.drops = drops
	return nil
}

func (a *alteration) keyExists(k keyClause, earlier []keyClause) bool {
	name := func(k keyClause) string {
		if k.Primary {
			return primaryName
		}
		return cmp.Or(k.Name, k.Columns[0])
	}
	of := anIndex
	if k.foreign != nil {
		of = aForeignKey
	}
	return a.had(of, name(k)) || slices.ContainsFunc(earlier, func(e keyClause) bool {
		return e.Unique == k.Unique && e.Implicit == k.Implicit && e.Fulltext == k.Fulltext && strings.EqualFold(name(e), name(k))
	})
}

// had reports whether the table had an object before the statement.
func (a *alteration) had(of object, name string) bool {
	switch of {
	case aColumn:
		i := a.old.Column(name)
		return i >= 0 && !a.old.Columns[i].Internal
	case anIndex:
		return indexNamed(a.old.Indexes, name) >= 0
	case aForeignKey:
		return slices.ContainsFunc(a.old.ForeignKeys, func(k schema.ForeignKey) bool { return strings.EqualFold(k.Name, name) })
	default:
		return a.old.Period != nil && strings.EqualFold(a.old.Period.Name, name)
	}
}

func (a *alteration) dropping(of object, name string) bool {
	return slices.ContainsFunc(a.drops, func(d removal) bool { return d.of == of && strings.EqualFold(d.name, name) })
}

// without is slices.DeleteFunc that leaves its argument alone.
func without[E any](s []E, unwanted func(E) bool) []E {
	if kept := slices.DeleteFunc(slices.Clone(s), unwanted); len(kept) > 0 {
		return kept
	}
	return nil
}
