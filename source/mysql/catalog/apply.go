package catalog

import (
	"errors"
	"slices"

	"github.com/rowcast/rowcast/schema"
	"github.com/rowcast/rowcast/source"
	"github.com/rowcast/rowcast/source/mysql/ddl"
)

// Apply follows one statement, and returns what it did to captured tables. A
// table that it cannot follow becomes stale.
func (c *Catalog) Apply(s *ddl.Statement, text string) (changes []source.Change) {
	generation := c.generation
	switch s.Kind {
	case ddl.CreateDatabase, ddl.AlterDatabase, ddl.DropDatabase:
		changes = c.database(s)
	case ddl.CreateTable:
		changes = c.create(s)
	case ddl.AlterTable, ddl.Truncate:
		changes = c.alter(s)
	case ddl.RenameTable:
		changes = c.rename(s.Renames)
	case ddl.DropTable:
		for _, id := range s.Tables {
			if !s.Temporary {
				changes = append(changes, c.drop(id)...)
			}
		}
	case ddl.Unknown:
		for _, id := range c.Mentioned(text) {
			c.Distrust(id, "a statement that names it was not understood")
		}
	default:
	}
	if c.generation != generation {
		c.tidy()
	}
	for i := range changes {
		changes[i].Statement = text
	}
	return changes
}

func (c *Catalog) database(s *ddl.Statement) (changes []source.Change) {
	if s.Kind == ddl.DropDatabase || s.OrReplace {
		for _, id := range sorted(c.entries) {
			if id.DB == s.Database {
				changes = append(changes, c.drop(id)...)
			}
		}
	}
	_, exists := c.databases[s.Database]
	switch {
	case s.Kind == ddl.DropDatabase && exists:
		delete(c.databases, s.Database)
		c.unsaved[databasePrefix+s.Database] = func() []byte { return nil }
	case s.Kind == ddl.DropDatabase, s.IfNotExists && (exists || !c.complete):
	case s.Err != nil:
		c.setDatabase(s.Database, "")
	case s.Kind == ddl.CreateDatabase || s.Charset != "":
		c.setDatabase(s.Database, s.Charset)
	}
	return changes
}

func (c *Catalog) create(s *ddl.Statement) []source.Change {
	id := s.Tables[0]
	old := c.entries[id]
	switch {
	case s.Temporary || old == nil && !c.Captures(id) && !c.replaces(id):
		return nil
	case s.IfNotExists && old.Known():
		return nil
	case s.IfNotExists && (old != nil || !c.complete): // it may have been there, with other columns
		c.Distrust(id, "it was there before capture began")
		return nil
	}
	e := Entry{ID: id}
	var err error
	if like := c.entries[s.Like]; s.Like == (schema.TableID{}) {
		e.Table, err = s.Create(c.databases[id.DB])
	} else if like.Known() && s.Err == nil {
		e.Table, e.Doubts = ddl.Copy(like.Table, id), like.Doubts
	} else {
		err = errors.New("it was made like a table whose definition is not tracked")
	}
	if err != nil {
		changes := c.drop(id)
		c.put(&Entry{ID: id, Stale: err.Error(), From: s.Like})
		return changes
	}
	if s.Printed() {
		e.Doubts = doubts(e.Table)
	}
	for _, column := range e.Table.Columns {
		e.Origins = append(e.Origins, column.Name)
	}
	if old != nil && old.Announced { // CREATE OR REPLACE
		return c.arrive(e, source.Change{
			Kind: source.Altered, From: s.Like, Origins: guessOrigins(old.Table, e.Table), Guessed: true, Effect: source.SomeRows,
		})
	}
	return c.arrive(e, source.Change{Kind: source.Created, From: s.Like})
}

func (c *Catalog) alter(s *ddl.Statement) []source.Change {
	id := s.Tables[0]
	changes := c.move(s)
	old := c.entries[id]
	err := errors.New("it was altered while its definition was not known")
	var altered ddl.Altered
	if old.Known() {
		altered, err = s.Alter(old.Table, c.databases[id.DB])
	}
	if err != nil {
		c.Distrust(id, err.Error())
		return append(changes, c.rename(s.Renames)...)
	}
	e := *old
	e.Table, e.Doubts, e.Effect = altered.Table, inheritDoubts(old, altered.Table, altered.Origins), old.Effect|altered.Effect
	if e.Table.ID != id { // the rename comes below
		e.Table = ddl.Renamed(e.Table, id)
	}
	if old.Origins != nil {
		e.Origins = make([]string, len(altered.Origins))
		for i, origin := range altered.Origins {
			if origin != "" {
				e.Origins[i] = old.Origins[old.Table.Column(origin)]
			}
		}
	}
	c.reparent(id, e.Table, altered.Origins)
	own := c.arrive(e, source.Change{Kind: source.Altered, Origins: altered.Origins, Effect: altered.Effect})
	if len(s.Renames) == 0 || s.Renames[0].To == id {
		return append(changes, own...)
	}
	renamed := c.rename(s.Renames)
	for i := range renamed {
		if renamed[i].From == id {
			renamed[i].Origins = altered.Origins
		}
	}
	return append(changes, renamed...)
}

// move follows the other table of a statement that moves a partition's rows.
func (c *Catalog) move(s *ddl.Statement) []source.Change {
	switch other := c.entries[s.Other]; {
	case s.Move == ddl.FromTable:
		return c.drop(s.Other)
	case s.Move == ddl.Exchange && other.Known():
		return c.arrive(*other, source.Change{Kind: source.Altered, Origins: guessOrigins(other.Table, other.Table), Effect: source.SomeRows})
	case s.Move == ddl.ToTable && c.Captures(s.Other):
		c.put(&Entry{ID: s.Other, Stale: "it was made from a partition", From: s.Tables[0]})
	case s.Move != 0:
		c.Distrust(s.Other, "it traded rows with a partition")
	}
	return nil
}

// rename returns the net effect of the steps, so that a swap is one change.
func (c *Catalog) rename(steps []ddl.Rename) (changes []source.Change) {
	before := map[schema.TableID]*Entry{}
	cameFrom := map[schema.TableID]schema.TableID{}
	for _, step := range steps {
		before[step.From], before[step.To] = c.entries[step.From], c.entries[step.To]
	}
	for _, step := range steps {
		origin, moved := cameFrom[step.From]
		if !moved {
			origin = step.From
		}
		delete(cameFrom, step.From)
		cameFrom[step.To] = origin
		e := Entry{Stale: "it was renamed from a table whose definition is not tracked"}
		if old := c.entries[step.From]; old != nil {
			e = *old
		}
		c.remove(step.From)
		parent := &schema.Table{ID: step.To}
		if e.ID = step.To; e.Table != nil {
			e.Table = ddl.Renamed(e.Table, step.To)
			parent = e.Table
		}
		if e.Table != nil || before[step.To] != nil || c.Captures(step.To) {
			c.put(&e)
		}
		c.reparent(step.From, parent, nil)
	}
	for _, id := range sorted(before) {
		if origin, arrived := cameFrom[id]; !arrived && before[id] != nil && before[id].Announced {
			changes = append(changes, source.Change{ID: id, Kind: source.Dropped})
		} else if arrived && origin != id && c.entries[id] != nil {
			changes = slices.Insert(changes, 0, c.settle(*c.entries[id], origin, before[id])...)
		}
	}
	return changes
}

// settle finishes the arrival of a table under a name that replaced had.
func (c *Catalog) settle(e Entry, origin schema.TableID, replaced *Entry) []source.Change {
	swapped := replaced != nil && replaced.Announced
	switch {
	case !e.Known():
		if e.Announced, e.From = swapped, origin; swapped {
			e.Table = replaced.Table
		}
		e.Assumed = e.Assumed && replaced != nil
		c.put(&e)
		return nil
	case !swapped:
		return c.arrive(e, source.Change{Kind: source.Found, From: origin, Origins: e.Origins})
	}
	// Nothing in the log proves that the copy holds the same rows.
	change := source.Change{Kind: source.Altered, Origins: guessOrigins(replaced.Table, e.Table), Guessed: e.Origins == nil, Effect: e.Effect | source.SomeRows}
	if e.Origins == nil {
		change.From = origin
	}
	for i, name := range e.Origins {
		if name == "" || replaced.Table.Column(name) >= 0 {
			change.Origins[i] = name
		}
	}
	return c.arrive(e, change)
}
