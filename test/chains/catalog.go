package chains

import (
	"context"
	"database/sql"
	"errors"
	"slices"
	"strings"
)

// Table is what information_schema says of a table.
type Table struct {
	Name        string
	Collation   string
	Engine      string
	Versioned   bool
	Partitioned bool
	Columns     []Column
	Indexes     []Index // in the order of SHOW INDEX
	ForeignKeys []ForeignKey
}

// Column is a row of information_schema.COLUMNS.
type Column struct {
	Name, DataType, Type, Charset, Extra string
	Nullable                             bool
	Default                              sql.NullString
}

// Generated reports whether the server computes the column.
func (c Column) Generated() bool { return strings.Contains(c.Extra, " GENERATED") }

// Index is one index. A part that is an expression has no name, and one that
// covers its whole column has no prefix.
type Index struct {
	Name, Type string
	Unique     bool
	Columns    []string
	Prefixes   []string
}

// ForeignKey is one foreign key.
type ForeignKey struct {
	Name, ParentDB, Parent string
	OnDelete, OnUpdate     string
	Columns, ParentColumns []string
}

// Describe reads a table's definition.
func (s Server) Describe(ctx context.Context, name string) (Table, error) {
	t := Table{Name: name}
	where := " WHERE TABLE_SCHEMA = '" + s.Database + "' AND TABLE_NAME = '" + name + "'"
	err := errors.Join(
		s.each(ctx, "SELECT TABLE_COLLATION, ENGINE, TABLE_TYPE, CREATE_OPTIONS FROM information_schema.TABLES"+where, func(v []sql.NullString) {
			t.Collation, t.Engine, t.Versioned = v[0].String, v[1].String, v[2].String == "SYSTEM VERSIONED"
			t.Partitioned = strings.Contains(v[3].String, "partitioned")
		}),
		s.each(ctx, "SELECT COLUMN_NAME, DATA_TYPE, COLUMN_TYPE, CHARACTER_SET_NAME, EXTRA, IS_NULLABLE, COLUMN_DEFAULT "+
			"FROM information_schema.COLUMNS"+where+" ORDER BY ORDINAL_POSITION", func(v []sql.NullString) {
			t.Columns = append(t.Columns, Column{v[0].String, v[1].String, v[2].String, v[3].String, v[4].String, v[5].String == "YES", v[6]})
		}),
		s.each(ctx, "SHOW INDEX FROM "+name, func(v []sql.NullString) {
			if v[3].String == "1" {
				t.Indexes = append(t.Indexes, Index{Name: v[2].String, Type: v[10].String, Unique: v[1].String == "0"})
			}
			x := &t.Indexes[len(t.Indexes)-1]
			x.Columns, x.Prefixes = append(x.Columns, v[4].String), append(x.Prefixes, v[7].String)
		}),
		s.each(ctx, "SELECT CONSTRAINT_NAME, REFERENCED_TABLE_SCHEMA, REFERENCED_TABLE_NAME, COLUMN_NAME, REFERENCED_COLUMN_NAME, ORDINAL_POSITION "+
			"FROM information_schema.KEY_COLUMN_USAGE"+where+" AND REFERENCED_TABLE_NAME IS NOT NULL ORDER BY 1, 6", func(v []sql.NullString) {
			if v[5].String == "1" {
				t.ForeignKeys = append(t.ForeignKeys, ForeignKey{Name: v[0].String, ParentDB: v[1].String, Parent: v[2].String})
			}
			k := &t.ForeignKeys[len(t.ForeignKeys)-1]
			k.Columns, k.ParentColumns = append(k.Columns, v[3].String), append(k.ParentColumns, v[4].String)
		}))
	if err != nil || len(t.ForeignKeys) == 0 {
		return t, err
	}
	slices.SortFunc(t.ForeignKeys, func(a, b ForeignKey) int { return strings.Compare(a.Name, b.Name) })
	return t, s.each(ctx, "SELECT CONSTRAINT_NAME, DELETE_RULE, UPDATE_RULE FROM information_schema.REFERENTIAL_CONSTRAINTS"+
		strings.Replace(where, "TABLE_SCHEMA", "CONSTRAINT_SCHEMA", 1), func(v []sql.NullString) {
		for i := range t.ForeignKeys {
			if k := &t.ForeignKeys[i]; k.Name == v[0].String {
				k.OnDelete, k.OnUpdate = v[1].String, v[2].String
			}
		}
	})
}

func (s Server) each(ctx context.Context, query string, row func([]sql.NullString)) error {
	rows, err := s.DB.QueryContext(ctx, query)
	if err != nil {
		return err
	}
	defer rows.Close()
	names, err := rows.Columns()
	if err != nil {
		return err
	}
	values, targets := make([]sql.NullString, len(names)), make([]any, len(names))
	for i := range values {
		targets[i] = &values[i]
	}
	for rows.Next() {
		if err := rows.Scan(targets...); err != nil {
			return err
		}
		row(values)
	}
	return rows.Err()
}
