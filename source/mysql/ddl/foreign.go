package ddl

import (
	"slices"
	"strconv"
	"strings"

	"github.com/rowcast/rowcast/schema"
)

// A foreign key with no name of its own is called after its table, this, and a
// number.
const foreignKeyInfix = "_ibfk_"

// keepsForeignKeys reports false for the engines that read and ignore them.
func keepsForeignKeys(t *schema.Table) bool {
	return t.Engine == "" || strings.HasPrefix(t.Engine, "ndb")
}

func (a *alteration) buildForeignKeys() error {
	if !keepsForeignKeys(a.table) {
		return nil
	}
	prefix, last := a.old.ID.Name+foreignKeyInfix, 0
	var keys []schema.ForeignKey
	for _, k := range a.old.ForeignKeys {
		if digits, ok := strings.CutPrefix(k.Name, prefix); ok {
			n, _ := strconv.Atoi(digits)
			last = max(last, n)
		}
		if a.dropping(aForeignKey, k.Name) {
			continue
		}
		if k.Parent == a.old.ID {
			k.ParentColumns = a.follow(k.ParentColumns)
		}
		for _, k.Columns = range a.placesOf(k) {
			if !slices.ContainsFunc(keys, func(x schema.ForeignKey) bool { return x.Name == k.Name && slices.Equal(x.Columns, k.Columns) }) {
				keys = append(keys, k)
			}
		}
	}
	for _, clause := range a.keys {
		if clause.foreign == nil {
			continue
		}
		k := *clause.foreign
		if k.Name == "" {
			last++
			k.Name = prefix + strconv.Itoa(last)
		}
		k.Columns = a.spelt(k.Columns)
		keys = append(keys, k)
	}
	// Without foreign_key_checks, MariaDB lets a key outlive its columns.
	a.table.ForeignKeys = sortForeignKeys(without(keys, func(k schema.ForeignKey) bool {
		return slices.ContainsFunc(k.Columns, func(name string) bool { return a.position(name) < 0 })
	}))
	return nil
}

// placesOf returns the lists of columns that an old foreign key may be on now.
// MariaDB loses track of renames in several ways, and a key that has strayed acts on
// its new columns whenever they have an index. So the key is kept on each list.
func (a *alteration) placesOf(k schema.ForeignKey) [][]string {
	followed := a.follow(k.Columns)
	places := [][]string{followed}
	if !a.session.MariaDB {
		return places
	}
	// An instant ALTER renames only the first of the key's columns. For a key without
	// an index, the cache renames them one after another, and the dictionary may not at all.
	// Nor does the copy of a table, which keeps a key in spite of DROP CONSTRAINT.
	first, inTurn := slices.Clone(k.Columns), slices.Clone(k.Columns)
	for _, old := range a.old.Columns {
		renamed := a.follow([]string{old.Name})[0]
		if at := slices.Index(k.Columns, old.Name); at >= 0 && slices.Equal(first, k.Columns) {
			first[at] = renamed
		}
		for i, name := range inTurn {
			if strings.EqualFold(name, old.Name) {
				inTurn[i] = renamed
			}
		}
	}
	places = append(places, a.spelt(first))
	if slices.Contains(a.spared, strings.ToLower(k.Name)) || !leadsAnIndex(a.old, k.Columns) || !leadsAnIndex(a.table, followed) {
		places = append(places, a.spelt(inTurn), a.spelt(k.Columns))
	}
	return places
}

func leadsAnIndex(t *schema.Table, columns []string) bool {
	return slices.ContainsFunc(t.Indexes, func(x schema.Index) bool {
		return len(x.Columns) >= len(columns) && slices.Equal(x.Columns[:len(columns)], columns)
	})
}

// spelt returns the names of new columns in the case that the table has them in.
func (a *alteration) spelt(names []string) []string {
	names = slices.Clone(names)
	for i, name := range names {
		if at := a.position(name); at >= 0 {
			names[i] = a.slots[at].Name
		}
	}
	return names
}

// markImplicit guesses which index the server made for a foreign key, since SHOW
// CREATE TABLE does not say. A wrong guess may make a later DROP INDEX not fit,
// and the definition is then read again.
func markImplicit(indexes []schema.Index, k keyClause) {
	for i, x := range indexes {
		named := strings.EqualFold(x.Name, k.foreign.Name) || strings.EqualFold(x.Name, k.Columns[0])
		if named && !x.Unique && slices.Equal(x.Columns, k.Columns) {
			indexes[i].Implicit = true
		}
	}
}

// follow returns what old columns are called now.
func (a *alteration) follow(names []string) []string {
	names = slices.Clone(names)
	for i, name := range names {
		if c := a.successor(name); c != nil {
			names[i] = c.Name
		}
	}
	return names
}

func sortForeignKeys(keys []schema.ForeignKey) []schema.ForeignKey {
	slices.SortStableFunc(keys, func(x, y schema.ForeignKey) int { return strings.Compare(x.Name, y.Name) })
	return keys
}

// Copy returns the table that CREATE TABLE id LIKE t makes.
func Copy(t *schema.Table, id schema.TableID) *schema.Table {
	copied := *t
	copied.ID, copied.ForeignKeys = id, nil
	return &copied
}

// Renamed returns t as RENAME TABLE leaves it.
func Renamed(t *schema.Table, id schema.TableID) *schema.Table {
	renamed := Copy(t, id)
	for _, k := range t.ForeignKeys {
		if suffix, ok := strings.CutPrefix(k.Name, t.ID.Name+foreignKeyInfix); ok {
			k.Name = id.Name + foreignKeyInfix + suffix
		}
		if k.Parent == t.ID {
			k.Parent = id
		}
		renamed.ForeignKeys = append(renamed.ForeignKeys, k)
	}
	sortForeignKeys(renamed.ForeignKeys)
	return renamed
}

// Reparent returns child with its foreign keys following a change to their
// parent, or child itself if they are not affected. The parent was called from,
// and is now parent; origins are those of Altered, or nil after a plain rename.
// Alter and Renamed have already seen to a table's references to itself.
func Reparent(child *schema.Table, from schema.TableID, parent *schema.Table, origins []string) *schema.Table {
	if child.ID == parent.ID {
		return child
	}
	result := child
	for i, k := range child.ForeignKeys {
		if k.Parent != from {
			continue
		}
		columns := slices.Clone(k.ParentColumns)
		for j, name := range columns {
			if at := slices.IndexFunc(origins, func(origin string) bool { return strings.EqualFold(origin, name) }); at >= 0 {
				columns[j] = parent.Columns[at].Name
			}
		}
		if from == parent.ID && slices.Equal(columns, k.ParentColumns) {
			continue
		}
		if result == child {
			result = Copy(child, child.ID)
			result.ForeignKeys = slices.Clone(child.ForeignKeys)
		}
		result.ForeignKeys[i].Parent, result.ForeignKeys[i].ParentColumns = parent.ID, columns
	}
	return result
}
