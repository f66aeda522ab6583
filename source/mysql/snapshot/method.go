package snapshot

import (
	"slices"

	"github.com/rowcast/rowcast/schema"
	"github.com/rowcast/rowcast/source/mysql/link"
)

// pagingKey returns the columns by which a table is read in chunks, or nil if it
// is read in one pass.
func pagingKey(t Table) []int {
	key := orderedKey(t.Table)
	if t.Key == nil || t.Omit != nil && slices.ContainsFunc(key, func(i int) bool { return t.Omit[i] }) {
		return nil
	}
	return key
}

// orderedKey returns a table's natural key, if an index holds its whole values in
// order. Paging by any other loses rows, without an error:
//
//   - Prefixes are not always in the order of their values, as 'ßa' and 'ssz' show
//     at two characters, so a range of the index leaves out rows that are in range.
//   - A prefix or a hash sets no bound on a value's length, and a sort looks only at
//     its start, so the last row of a chunk need not be the greatest.
//   - InnoDB can take a key on a geometry, which is always a prefix or a hash, for the
//     primary key while MariaDB does not. A sort then finds no row, or crashes the server.
func orderedKey(t *schema.Table) []int {
	key := t.NaturalKey()
	if slices.ContainsFunc(key, func(i int) bool { return t.Columns[i].Type.Kind == schema.Geometry }) {
		return nil
	}
	for _, x := range t.Indexes {
		// MariaDB adds the row's end to the keys of a versioned table.
		parts := slices.DeleteFunc(slices.Clone(x.Columns), func(name string) bool { return t.Column(name) >= 0 && t.Columns[t.Column(name)].Internal })
		if x.Unique && !x.Hashed && x.Prefixes == nil && slices.EqualFunc(parts, key, func(name string, i int) bool { return t.Column(name) == i }) {
			return key
		}
	}
	return nil
}

// NeedsLock reports whether the load of a table takes LOCK TABLES, unless its
// options name a key or hide one.
func NeedsLock(server *link.Server, t *schema.Table) bool {
	return orderedKey(t) == nil && passLocks(server, t.Engine == "", t.NaturalKey() != nil)
}

// passLocks reports whether a pass must hold writers off to learn its place in the
// binlog. MariaDB tells the place, and with a key it is enough to know bounds on it.
func passLocks(server *link.Server, innoDB, keyed bool) bool {
	return !innoDB || !server.MariaDB && (!keyed || !server.GTIDs())
}
