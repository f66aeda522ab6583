package ddl

import (
	"slices"

	"github.com/rowcast/rowcast/schema"
)

// MayChangeRows reports whether an Optimize or a Repair may have changed the rows of
// t, which is one of its tables.
func (s *Statement) MayChangeRows(t *schema.Table) bool {
	if s.Kind == Repair { // drops the rows that it finds damaged, unless they are InnoDB's
		return t.Engine != ""
	}
	// InnoDB rebuilds any other table in place. Strict mode does not stop this copy.
	copies := t.Engine == "" && slices.ContainsFunc(t.Indexes, func(x schema.Index) bool { return x.Fulltext })
	return copies && !s.session.MariaDB && slices.ContainsFunc(t.Columns, func(c schema.Column) bool {
		return s.session.forbidsSomeDates(c) || computedFromTime(t, c)
	})
}

// copyChangesValues reports whether the statement may have changed columns that it
// does not name. MySQL stores each value anew, under the session's settings, whenever
// it copies a table.
func (a *alteration) copyChangesValues() bool {
	return !a.session.MariaDB && !a.surelyInPlace() && slices.ContainsFunc(a.slots, func(c *slot) bool {
		return c.was != nil && (!a.strict() && a.session.forbidsSomeDates(c.Column) || computedFromTime(a.old, *c.was))
	})
}

// forbidsSomeDates reports whether c may hold a date, such as 2023-02-30, which
// turns into zero when the session stores it.
func (s *Session) forbidsSomeDates(c schema.Column) bool {
	return (c.Type.Kind == schema.Date || c.Type.Kind == schema.DateTime) && (!s.has(AllowInvalidDates) || s.has(NoZeroInDate))
}

// computedFromTime reports whether c is generated from or as a date, so that its
// value may depend on the session's time zone and mode.
func computedFromTime(t *schema.Table, c schema.Column) bool {
	return c.Generated && (c.Type.IsDate() || slices.ContainsFunc(c.Inputs, func(name string) bool {
		at := t.Column(name)
		return at >= 0 && t.Columns[at].Type.IsDate()
	}))
}

// surelyInPlace reports whether MySQL has no need to copy the table: the statement
// at most adds plain columns and renames things, in an InnoDB table.
func (a *alteration) surelyInPlace() bool {
	computed := func(c columnClause) bool { return c.Generated || c.AutoIncrement || c.value.kind == expression }
	switch {
	case a.copies, a.reshapes, a.convert != "", a.old.Engine != "", len(a.keys)+len(a.drops) > 0,
		slices.ContainsFunc(a.columns, func(c columnClause) bool { return c.old != "" || computed(c) }):
		return false
	case a.clauses() == 0:
		return true
	}
	// InnoDB does less in place beside a virtual column or a full-text index.
	return !a.switchesKeys && !slices.ContainsFunc(a.old.Columns, func(c schema.Column) bool { return c.Generated }) &&
		!slices.ContainsFunc(a.old.Indexes, func(x schema.Index) bool { return x.Functional || x.Fulltext })
}
