package catalog

import (
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/rowcast/rowcast/schema"
	"github.com/rowcast/rowcast/source"
)

// Discover takes the server's tables, and makes due each that is captured and
// has no definition. assume is set when their rows are not to be loaded.
func (c *Catalog) Discover(tables []schema.TableID, assume bool) {
	for _, id := range tables {
		if c.entries[id] == nil && c.Captures(id) {
			c.put(&Entry{ID: id, Stale: "it was changed after the position that capture starts from", Assumed: assume})
		}
	}
	for id, e := range c.entries {
		if !e.Known() {
			c.due[id] = true
		}
	}
	if !c.complete {
		c.complete = true
		c.generation++
		c.unsaved[filterKey] = func() []byte { return []byte(c.text) }
	}
}

// Unassume makes a table be loaded after all, once its definition is known.
func (c *Catalog) Unassume(id schema.TableID) {
	if e := *c.entries[id]; e.Assumed {
		e.Assumed = false
		c.put(&e)
	}
}

// NeedsCharset reports whether a database's default character set is wanted.
func (c *Catalog) NeedsCharset(db string) bool { return c.Covers(db) && c.databases[db] == "" }

// LearnCharset notes that a database exists, and its default character set if
// that is known to hold at the stream's position.
func (c *Catalog) LearnCharset(db, charset string) { c.setDatabase(db, charset) }

// Definition is what the server said about a stale table.
type Definition struct {
	ID schema.TableID
	// Table is nil if there is no such table.
	Table *schema.Table
	// Statement is the text of SHOW CREATE TABLE, if Table was read from that.
	Statement string
}

// Learn takes definitions that hold at the stream's position.
func (c *Catalog) Learn(definitions []Definition) (changes []source.Change) {
	for _, d := range definitions {
		e := *c.entries[d.ID]
		if d.Table == nil {
			if c.Captures(d.ID) { // an absent ancestor stays, or it would be asked for again
				changes = append(changes, c.drop(d.ID)...)
			}
			continue
		}
		change := source.Change{Kind: source.Found, From: e.From, Statement: d.Statement}
		if e.Announced {
			change = source.Change{
				Kind: source.Altered, Origins: guessOrigins(e.Table, d.Table), Guessed: true, Statement: d.Statement, Effect: source.SomeRows,
			}
		} else if e.Assumed {
			change.Kind = source.Assumed
		}
		e.Table, e.Doubts = d.Table, nil
		if d.Statement != "" {
			e.Doubts = doubts(d.Table)
		}
		changes = append(changes, c.arrive(e, change)...)
	}
	c.tidy()
	return changes
}

// SameColumns reports whether a SELECT that suits one definition suits the other.
func SameColumns(a, b *schema.Table) bool {
	return slices.EqualFunc(a.Columns, b.Columns, func(x, y schema.Column) bool {
		return x.Name == y.Name && x.Nullable == y.Nullable && Alike(x.Type.String(), y.Type.String())
	})
}

// Alike reports whether SHOW CREATE TABLE may have printed one text for the other.
func Alike(a, b string) bool {
	sure := func(r rune) rune {
		if r == '?' || r > unicode.MaxASCII {
			return -1
		}
		return r
	}
	return strings.Map(sure, a) == strings.Map(sure, b)
}

// guessOrigins pairs columns by name when the statements between two definitions
// are not known. A new name in the place of a vanished one is taken for a
// rename, which keeps a hidden column hidden.
func guessOrigins(old, now *schema.Table) []string {
	origins := make([]string, len(now.Columns))
	for i, column := range now.Columns {
		if j := old.Column(column.Name); j >= 0 {
			origins[i] = old.Columns[j].Name
		} else if i < len(old.Columns) && now.Column(old.Columns[i].Name) < 0 {
			origins[i] = old.Columns[i].Name
		}
	}
	return origins
}

// doubts lists the labels that SHOW CREATE TABLE may have misprinted: it writes
// ? for each character outside the Basic Multilingual Plane.
func doubts(t *schema.Table) map[string][]int {
	found := map[string][]int{}
	for _, column := range t.Columns {
		if !slices.Contains([]string{"utf8mb4", "utf16", "utf16le", "utf32", "gb18030", "binary"}, column.Type.Charset) {
			continue
		}
		for i, label := range column.Type.Labels {
			if strings.Contains(label, "?") {
				found[column.Name] = append(found[column.Name], i)
			}
		}
	}
	return found
}

// inheritDoubts keeps the doubts of each column whose labels were not restated.
func inheritDoubts(old *Entry, now *schema.Table, origins []string) map[string][]int {
	kept := map[string][]int{}
	for i, origin := range origins {
		labels := old.Doubts[origin]
		if len(labels) > 0 && slices.Equal(old.Table.Columns[old.Table.Column(origin)].Type.Labels, now.Columns[i].Type.Labels) {
			kept[now.Columns[i].Name] = labels
		}
	}
	return kept
}

// LearnLabels ends the doubts about some labels of a column, given by number.
func (c *Catalog) LearnLabels(id schema.TableID, column int, labels map[int]string) {
	e := *c.entries[id]
	table := *e.Table
	table.Columns = slices.Clone(table.Columns)
	name, kind := table.Columns[column].Name, &table.Columns[column].Type
	kind.Labels = slices.Clone(kind.Labels)
	e.Table, e.Doubts = &table, maps.Clone(e.Doubts)
	e.Doubts[name] = slices.DeleteFunc(slices.Clone(e.Doubts[name]), func(i int) bool {
		label, learnt := labels[i]
		if learnt {
			kind.Labels[i] = label
		}
		return learnt
	})
	c.put(&e)
}
