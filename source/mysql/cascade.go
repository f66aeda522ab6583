package mysql

import (
	"bytes"
	"slices"

	"github.com/rowcast/rowcast/schema"
	"github.com/rowcast/rowcast/source"
	"github.com/rowcast/rowcast/source/mysql/binlog"
	"github.com/rowcast/rowcast/source/mysql/catalog"
	"github.com/rowcast/rowcast/source/mysql/value"
)

// cascades tells which rows a parent's deletes and updates change, unlogged.
type cascades struct {
	// keys decodes only the columns that are referred to. It has no plan while
	// the parent's definition is not known.
	keys    verdict
	actions []action
}

// action is what one foreign key does on a delete, or on an update.
type action struct {
	onDelete bool
	child    schema.TableID
	// from are the parent's columns, and to the child's. to is nil if the child's
	// rows cannot be told by their bytes.
	from, to []int
	// beyond are the tables that change in turn.
	beyond []schema.TableID
}

func (s *stream) cascadesFrom(id schema.TableID, m *binlog.TableMap) *cascades {
	references := s.catalog.References(id)
	if references == nil {
		return nil
	}
	c, parent := new(cascades), new(schema.Table)
	if e := s.catalog.Get(id); e.Known() {
		parent = e.Table
	}
	omit := slices.Repeat([]bool{true}, len(parent.Columns))
	for _, r := range references {
		from := columnsOf(parent, r.ParentColumns)
		for _, i := range from {
			omit[i] = false
		}
		for _, onDelete := range []bool{true, false} {
			if onDelete && r.OnDelete || !onDelete && r.OnUpdate {
				c.actions = append(c.actions, action{onDelete, r.Child, from, s.childColumns(parent, from, r, onDelete), s.catalog.Beyond(r, onDelete)})
			}
		}
	}
	if logged, err := value.ParseTableMap(m.Columns, s.server.MariaDB); err == nil {
		c.keys.table.Table = parent
		if c.keys.plan, err = value.Compile(parent, omit, logged); err != nil && parent.Columns != nil && !s.catalog.Captures(id) {
			s.catalog.Distrust(id, err.Error()) // until it is read again, whole tables are suspected
		}
	}
	return c
}

// columnsOf returns the indexes of the named columns, or nil if one is missing.
func columnsOf(t *schema.Table, names []string) (columns []int) {
	for _, name := range names {
		if columns = append(columns, t.Column(name)); t.Column(name) < 0 {
			return nil
		}
	}
	return columns
}

// childColumns returns the columns in which a child holds the very bytes of its
// parent's. Text need not: under a collation, 'a' may refer to 'A'.
func (s *stream) childColumns(parent *schema.Table, from []int, r catalog.Reference, onDelete bool) []int {
	child := s.tables[r.Child]
	if child.Table == nil {
		return nil
	}
	to := columnsOf(child.Table, r.Columns)
	same := slices.EqualFunc(from, to, func(i, j int) bool {
		kind := child.Columns[j].Type
		moves := !onDelete && slices.Contains(child.Key, j) // the row gets a key that the topic has never held
		return !moves && kind.Charset == "" && !kind.IsDate() && kind.String() == parent.Columns[i].Type.String()
	})
	if !same {
		return nil
	}
	return to
}

func (s *stream) cascade(c *cascades, e *binlog.Event) {
	b := &s.batch
	known := c.keys.plan != nil && s.rows.Reset(c.keys.plan, e.Change(), e.Body) == nil
	for known && s.rows.More() {
		b.Reset()
		_, err := c.keys.piece(&s.rows, b)
		known = err == nil
		for i := range c.actions {
			if a := &c.actions[i]; b.Op == source.Delete && a.onDelete || b.Op == source.Update && !a.onDelete {
				s.act(a, b)
			}
		}
	}
	for _, a := range c.actions {
		if !known && a.onDelete == (e.Change() == value.Delete) {
			s.suspectEach(append(slices.Clip(a.beyond), a.child))
		}
	}
}

// act reports the children of a batch of parents.
func (s *stream) act(a *action, b *source.Batch) {
	hint, acted, step := source.Hint{Columns: a.to}, false, 1
	if b.Op == source.Update {
		step = 2
	}
	for image := 0; image < b.Images(); image += step {
		whole := a.from != nil && value.Has(b, image, a.from)
		if b.Op == source.Update && a.from != nil && !slices.ContainsFunc(a.from, func(i int) bool { return differ(b, image, i) }) {
			continue
		}
		if acted = true; !whole || hint.Columns == nil {
			hint = source.Hint{}
			break
		}
		if tuple, ok := childTuple(b, image, a, s.tables[a.child].Table); ok {
			hint.Values = append(hint.Values, tuple)
		}
	}
	if acted && (hint.Columns == nil || hint.Values != nil) {
		s.suspect(a.child, hint)
		s.suspectEach(a.beyond)
	}
}

// differ reports whether an update changed a column. A thin before image may lack it.
func differ(b *source.Batch, before, column int) bool {
	return !bytes.Equal(b.Cell(before, column), b.Cell(before+1, column))
}

// childTuple spells a parent's columns as its children's. No row refers to a NULL.
func childTuple(b *source.Batch, image int, a *action, child *schema.Table) (tuple []byte, ok bool) {
	for n, i := range a.from {
		cell := b.Cell(image, i)
		if b.Table.Columns[i].Nullable {
			if cell[0] == 0 {
				return nil, false
			}
			cell = cell[1:]
		}
		if child.Columns[a.to[n]].Nullable {
			tuple = append(tuple, 2)
		}
		tuple = append(tuple, cell...)
	}
	return tuple, true
}

func (s *stream) suspectEach(tables []schema.TableID) {
	for _, id := range tables {
		s.suspect(id, source.Hint{})
	}
}

// suspectAll reports tables that may have changed in any way, and all that they cascade into.
func (s *stream) suspectAll(tables []schema.TableID) {
	s.suspectEach(tables)
	for _, id := range tables {
		for _, r := range s.catalog.References(id) {
			s.suspectEach(append(s.catalog.Beyond(r, true), r.Child))
		}
	}
}
