package ddl

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/rowcast/rowcast/schema"
	"github.com/rowcast/rowcast/source"
)

// Create returns the table that a CreateTable without Like defines.
// databaseCharset is the default of the table's database, or "" if unknown.
func (s *Statement) Create(databaseCharset string) (*schema.Table, error) {
	switch {
	case s.Err != nil:
		return nil, s.Err
	case s.Select:
		return nil, errors.New("the columns of CREATE TABLE ... SELECT come from its query")
	case s.Kind != CreateTable || s.Like != schema.TableID{}:
		return nil, errors.New("the statement does not define a table")
	}
	if err := s.checkPrinted(); err != nil {
		return nil, err
	}
	a, err := s.apply(&schema.Table{ID: s.Tables[0], Charset: inherited}, databaseCharset)
	if err != nil {
		return nil, err
	}
	return a.table, nil
}

// Altered is the outcome of an ALTER.
type Altered struct {
	// Table has its new ID, if the statement renames it.
	Table *schema.Table
	// Origins gives each column's name in the old table, or "" for a new column.
	Origins []string
	Effect  source.Effect
}

// Alter applies an AlterTable or a Truncate to old, which it does not change.
// databaseCharset is as for Create.
func (s *Statement) Alter(old *schema.Table, databaseCharset string) (Altered, error) {
	switch {
	case s.Err != nil:
		return Altered{}, s.Err
	case s.Kind == Truncate:
		altered := Altered{Table: old, Effect: source.SomeRows}
		for _, c := range old.Columns {
			altered.Origins = append(altered.Origins, c.Name)
		}
		return altered, nil
	case s.Kind != AlterTable:
		return Altered{}, errors.New("the statement does not alter a table")
	}
	a, err := s.apply(old, databaseCharset)
	if err != nil {
		return Altered{}, err
	}
	altered := Altered{Table: a.table, Origins: a.origins(), Effect: a.rowEffect()}
	for _, rename := range s.Renames {
		altered.Table = Renamed(a.table, rename.To)
	}
	return altered, nil
}

// An alteration is an edit being applied to one table. As on the servers, every
// clause names columns and keys as they were before the statement, but AFTER
// and the parts of a new key name them as they will be.
type alteration struct {
	edit
	session Session
	old     *schema.Table
	table   *schema.Table
	slots   []*slot
	// spared names, in lower case, the foreign keys that may outlive their DROP CONSTRAINT.
	spared []string
}

func (s *Statement) apply(old *schema.Table, databaseCharset string) (*alteration, error) {
	a := &alteration{edit: s.edit, session: s.session, old: old, table: &schema.Table{ID: old.ID}}
	if err := a.options(databaseCharset); err != nil {
		return nil, err
	}
	if err := a.settleConditions(); err != nil {
		return nil, err
	}
	if s.Kind == AlterTable && a.leavesDefinition() {
		*a.table = *old
		for i, c := range old.Columns {
			a.slots = append(a.slots, &slot{Column: c, was: &old.Columns[i]})
		}
		return a, nil
	}
	for _, step := range []func() error{
		a.arrangeColumns, a.resolveColumns, a.trackPeriods, a.buildIndexes, a.buildForeignKeys,
	} {
		if err := step(); err != nil {
			return nil, err
		}
	}
	for _, c := range a.slots {
		a.table.Columns = append(a.table.Columns, c.Column)
	}
	return a, nil
}

var engineAliases = map[string]string{"innodb": "", "innobase": "", "heap": "memory", "merge": "mrg_myisam", "maria": "aria"}

func (a *alteration) options(databaseCharset string) error {
	if a.table.Charset = cmp.Or(a.convert, a.old.Charset); a.collates {
		a.table.Charset = cmp.Or(a.charset, a.old.Charset)
	}
	for _, chosen := range []*string{&a.table.Charset, &a.convert} {
		if *chosen == inherited {
			if databaseCharset == "" {
				return errors.New("the database's default character set is not known")
			}
			*chosen = databaseCharset
		}
	}
	a.table.Engine = cmp.Or(a.engine, a.old.Engine)
	if alias, ok := engineAliases[a.table.Engine]; ok {
		a.table.Engine = alias
	}
	a.table.Partitioned = (a.old.Partitioned || a.partitioning) && !a.noPartitioning
	return nil
}

func (a *alteration) origins() []string {
	origins := make([]string, len(a.slots))
	for i, c := range a.slots {
		if c.was != nil {
			origins[i] = c.was.Name
		}
	}
	return origins
}

func missing(of object, name string) error {
	return fmt.Errorf("the tracked definition has no %s %q", of, name)
}
