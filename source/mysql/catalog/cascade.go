package catalog

import (
	"slices"
	"strings"

	"github.com/rowcast/rowcast/schema"
	"github.com/rowcast/rowcast/source/mysql/ddl"
)

// Reference is a foreign key whose actions change its child's rows unlogged.
type Reference struct {
	Child schema.TableID
	schema.ForeignKey
}

// References returns the foreign keys that lead from a table towards captured ones.
func (c *Catalog) References(parent schema.TableID) []Reference { return c.children[parent] }

// Beyond returns the tables that change in turn when a reference acts on its
// child, after a delete of the parent or else an update.
func (c *Catalog) Beyond(first Reference, deleted bool) []schema.TableID {
	type step struct {
		child   schema.TableID
		columns string
		deleted bool
	}
	reached, seen := map[schema.TableID]bool{}, map[step]bool{}
	var follow func(from Reference, deleted bool)
	follow = func(from Reference, deleted bool) {
		for _, next := range c.children[from.Child] {
			// A delete may delete the child's row or set its columns to NULL.
			columns := strings.Join(next.Columns, "\x00")
			for _, s := range []step{{next.Child, columns, true}, {next.Child, columns, false}} {
				acts := s.deleted && deleted && next.OnDelete || !s.deleted && next.OnUpdate && Overlap(from.Columns, next.ParentColumns)
				if acts && !seen[s] {
					seen[s], reached[next.Child] = true, true
					follow(next, s.deleted)
				}
			}
		}
	}
	follow(first, deleted)
	return sorted(reached)
}

// Overlap reports whether two lists share a column.
func Overlap(a, b []string) bool {
	return slices.ContainsFunc(a, func(x string) bool {
		return slices.ContainsFunc(b, func(y string) bool { return strings.EqualFold(x, y) })
	})
}

// reparent makes foreign keys follow their parent's new name or columns.
func (c *Catalog) reparent(from schema.TableID, parent *schema.Table, origins []string) {
	for _, e := range c.entries {
		if e.Table == nil || len(e.Table.ForeignKeys) == 0 || e.Table == parent {
			continue
		}
		if table := ddl.Reparent(e.Table, from, parent, origins); table != e.Table {
			changed := *e
			changed.Table = table
			c.put(&changed)
		}
	}
}

// tidy works out which ancestors matter. It makes due those that have no entry,
// and forgets each entry that serves nothing.
func (c *Catalog) tidy() {
	c.children = map[schema.TableID][]Reference{}
	var queue []*Entry
	var others []schema.TableID
	for id, e := range c.entries {
		if !e.Announced && !c.Captures(id) {
			others = append(others, id)
		} else if c.watchParents && e.Table != nil && len(e.Table.ForeignKeys) > 0 {
			queue = append(queue, e)
		}
	}
	for ; len(queue) > 0; queue = queue[1:] {
		for _, key := range queue[0].Table.ForeignKeys {
			if !key.OnDelete && !key.OnUpdate {
				continue
			}
			first := c.children[key.Parent] == nil
			c.children[key.Parent] = append(c.children[key.Parent], Reference{queue[0].ID, key})
			switch parent := c.entries[key.Parent]; {
			case !first || parent != nil && parent.Announced || c.Captures(key.Parent):
			case parent == nil:
				c.put(&Entry{ID: key.Parent, Stale: "it has not been read yet"})
			case parent.Table != nil:
				queue = append(queue, parent)
			}
		}
	}
	for _, id := range others {
		if c.children[id] == nil && (!c.replaces(id) || !c.entries[id].Known()) {
			c.remove(id)
		}
	}
}
