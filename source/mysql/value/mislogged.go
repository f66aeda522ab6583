package value

import (
	"slices"

	"github.com/rowcast/rowcast/schema"
)

// mislogged marks the kinds of event in which MariaDB may log a wrong value for a
// generated column that is not omitted.
func mislogged(t *schema.Table, omit []bool) (events [PartialUpdate + 1]bool) {
	events[Update] = overwritten(t, omit)
	events[Write] = events[Update] || premature(t, omit)
	return events
}

// overwritten reports whether a system-versioned table has a generated TEXT, BLOB
// or geometry. The server computes the old and the new row's in one buffer, so that
// an UPDATE logs new bytes in its before image, and a REPLACE old ones in its insert.
func overwritten(t *schema.Table, omit []bool) bool {
	for i, c := range t.Columns {
		kind := c.Type.Kind
		if t.Versioned && c.Generated && !omitted(t, omit, i) && (kind == schema.Text || kind == schema.Blob || kind == schema.Geometry) {
			return true
		}
	}
	return false
}

// premature reports whether a column that is not omitted is computed from an
// AUTO_INCREMENT. Only MariaDB allows that, and it logs the value that the column
// had before the new row got its number.
func premature(t *schema.Table, omit []bool) bool {
	numbered := make([]bool, len(t.Columns))
	for i, c := range t.Columns { // which name no generated column that comes later
		numbered[i] = slices.ContainsFunc(c.Inputs, func(name string) bool {
			at := t.Column(name)
			return at >= 0 && (t.Columns[at].AutoIncrement || numbered[at])
		})
		if numbered[i] && !omitted(t, omit, i) {
			return true
		}
	}
	return false
}
