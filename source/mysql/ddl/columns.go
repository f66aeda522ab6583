package ddl

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/rowcast/rowcast/schema"
)

// A slot is a column of the new table.
type slot struct {
	schema.Column
	// was is the column whose values it keeps, or nil.
	was *schema.Column
	// clause is what defines it in this statement, or nil.
	clause *columnClause
	// value is a default that this statement gives it, or nil.
	value *literal
}

func defined(clause *columnClause, was *schema.Column) *slot {
	return &slot{Column: clause.Column, was: was, clause: clause, value: &clause.value}
}

// position returns the place of the column that is now called name, or -1.
func (a *alteration) position(name string) int {
	return slices.IndexFunc(a.slots, func(c *slot) bool { return strings.EqualFold(c.Name, name) })
}

// successor returns the column that takes over the keys of the old column name,
// or nil. A column that is dropped and added again in one statement keeps them.
func (a *alteration) successor(name string) *slot {
	for _, c := range a.slots {
		if c.was != nil && strings.EqualFold(c.was.Name, name) || c.was == nil && strings.EqualFold(c.Name, name) {
			return c
		}
	}
	return nil
}

// arrangeColumns decides which columns the new table has, and in what order.
func (a *alteration) arrangeColumns() error {
	placed := a.keepColumns()
	var later []tweak // of columns that this statement defines
	for _, t := range a.tweaks {
		if i := slices.IndexFunc(a.slots, func(c *slot) bool { return c.clause == nil && strings.EqualFold(c.was.Name, t.column) }); i >= 0 {
			a.slots[i].adjust(t)
		} else {
			later = append(later, t)
		}
	}
	for i := range a.columns {
		clause := &a.columns[i]
		if err := a.place(clause, placed[clause]); err != nil {
			return err
		}
		later = slices.DeleteFunc(later, func(t tweak) bool {
			at := a.position(t.column)
			fits := at >= 0 && a.slots[at].clause == clause
			if fits {
				// MariaDB notes this default apart, where SET DEFAULT and DROP DEFAULT do not reach it.
				if kind := clause.Type.Kind; a.session.MariaDB && clause.value.now && (kind == schema.DateTime || kind == schema.Timestamp) {
					t.value = nil
				}
				a.slots[at].adjust(t)
			}
			return fits
		})
	}
	for _, t := range later { // of a column under the name that another tweak gave it
		at := a.position(t.column)
		if at < 0 {
			return missing(aColumn, t.column)
		}
		a.slots[at].adjust(t)
	}
	a.keepGeneratedKeyFirst()
	return a.checkColumns()
}

// generatedKey is the column of sql_generate_invisible_primary_key.
const generatedKey = "my_row_id"

// keepGeneratedKeyFirst overrules FIRST, as MySQL does in a table that starts
// with a primary key like one that it generates.
func (a *alteration) keepGeneratedKeyFirst() {
	const since = 80030
	mayHaveOne := func(t *schema.Table) bool { return t.Engine == "" && !t.Partitioned }
	if a.session.MariaDB || a.session.Version < since || !mayHaveOne(a.old) || !mayHaveOne(a.table) ||
		!slices.Equal(a.old.NaturalKey(), []int{0}) || !a.old.Indexes[0].Primary {
		return
	}
	was := &a.old.Columns[0]
	generated := strings.EqualFold(was.Name, generatedKey) && was.Type.Kind == schema.BigInt && was.Type.Unsigned && was.AutoIncrement && was.Invisible
	if at := a.position(was.Name); generated && at > 0 && a.slots[at].was != nil {
		if c := a.slots[at]; c.clause == nil || c.clause.after == "" {
			a.slots = slices.Insert(slices.Delete(a.slots, at, at+1), 0, c)
		}
	}
}

func (c *slot) adjust(t tweak) {
	c.Name, c.value = cmp.Or(t.rename, c.Name), cmp.Or(t.value, c.value)
	if t.invisible != nil {
		c.Invisible = *t.invisible
	}
}

// keepColumns lists the old columns that stay, and returns those that a clause
// redefines.
func (a *alteration) keepColumns() map[*columnClause]*slot {
	placed := map[*columnClause]*slot{}
	for i := range a.old.Columns {
		was := &a.old.Columns[i]
		if a.dropping(aColumn, was.Name) && (was.RowStart || was.RowEnd) && !was.Internal && !a.noVersioning {
			a.slots = append(a.slots, hidden(was))
		}
		if was.Internal || a.dropping(aColumn, was.Name) {
			continue
		}
		c := &slot{Column: *was, was: was}
		if j := slices.IndexFunc(a.columns, func(c columnClause) bool { return strings.EqualFold(c.old, was.Name) }); j >= 0 {
			c = defined(&a.columns[j], was)
			placed[c.clause] = c
		}
		a.slots = append(a.slots, c)
	}
	return placed
}

// place puts the column of a clause where the clause says. c is that column, if
// it is in the list already.
func (a *alteration) place(clause *columnClause, c *slot) error {
	at := slices.Index(a.slots, c)
	if c == nil && clause.old != "" {
		// MariaDB lets a clause redefine what an earlier one added or renamed.
		if at = a.position(clause.Name); at < 0 || !a.session.MariaDB {
			return missing(aColumn, clause.old)
		}
		c = defined(clause, a.slots[at].was)
		a.slots = slices.Delete(a.slots, at, at+1)
		at = len(a.slots)
	} else if c == nil {
		c, at = defined(clause, nil), len(a.slots)
	} else {
		a.slots = slices.Delete(a.slots, at, at+1)
	}
	switch {
	case clause.first:
		at = 0
	case clause.after != "":
		if at = a.position(clause.after) + 1; at == 0 {
			return missing(aColumn, clause.after)
		}
	}
	a.slots = slices.Insert(a.slots, at, c)
	return nil
}

func (a *alteration) checkColumns() error {
	if len(a.slots) == 0 {
		return errors.New("the table would have no columns")
	}
	if len(a.slots) > MaxColumns {
		return fmt.Errorf("the table would have more than %d columns", MaxColumns)
	}
	seen := map[string]bool{}
	for _, c := range a.slots {
		name := strings.ToLower(c.Name)
		if seen[name] {
			return fmt.Errorf("the table would have two columns called %q", c.Name)
		}
		seen[name] = true
	}
	return nil
}

// resolveColumns completes each column from the table and the session.
func (a *alteration) resolveColumns() error {
	current, renamed := map[string]string{}, map[string]string{}
	for _, c := range a.slots {
		current[strings.ToLower(c.Name)] = c.Name
		if c.was != nil {
			renamed[strings.ToLower(c.was.Name)] = c.Name
		}
	}
	for _, c := range a.slots {
		if err := a.resolveType(c); err != nil {
			return err
		}
		// MariaDB lets SET DEFAULT give an expression even to a column that is numbered.
		if c.value != nil && !c.Generated && (!c.AutoIncrement || a.session.MariaDB && c.value.kind == expression) {
			c.Default = a.session.convertDefault(*c.value, c.Type)
		}
		var inputs []string
		for _, input := range c.Inputs {
			input = strings.ToLower(input)
			name := cmp.Or(current[input], renamed[input])
			if c.clause == nil {
				name = cmp.Or(renamed[input], name)
			}
			if name != "" {
				inputs = append(inputs, name)
			}
		}
		slices.Sort(inputs)
		c.Inputs = slices.Compact(inputs)
	}
	if a.session.LegacyTimestamps {
		a.defaultTimestamps()
	}
	return nil
}

// defaultTimestamps gives the defaults of explicit_defaults_for_timestamp=OFF:
// the current time to the first TIMESTAMP, and zero to the others.
func (a *alteration) defaultTimestamps() {
	first := true
	for _, c := range a.slots {
		if c.Type.Kind != schema.Timestamp {
			continue
		}
		switch {
		case c.Nullable || c.Default != nil || c.Generated:
		case first && !c.OnUpdate:
			c.Default, c.OnUpdate = &schema.Default{Expression: true}, true
		case c.clause != nil:
			c.Default = a.session.convertDefault(literal{kind: numberLiteral, text: "0"}, c.Type)
		}
		first = false
	}
}
