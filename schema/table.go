// Package schema models tables, derives their Avro schemas and resolves the
// IDs under which a registry keeps them.
package schema

import (
	"slices"
	"strings"
)

// TableID names a table.
type TableID struct {
	DB   string `json:"db"`
	Name string `json:"name"`
}

// String returns plain db.table, without quoting.
func (id TableID) String() string { return id.DB + "." + id.Name }

// Table is one version of a table's definition. It is never changed once
// shared, and its JSON form is stored in the state topic.
type Table struct {
	ID      TableID  `json:"id"`
	Columns []Column `json:"columns"`
	// Charset is what a new text column gets when it names none.
	Charset     string       `json:"charset,omitempty"`
	Indexes     []Index      `json:"indexes,omitempty"`
	ForeignKeys []ForeignKey `json:"foreign_keys,omitempty"`
	// Versioned marks a MariaDB table WITH SYSTEM VERSIONING.
	Versioned bool `json:"versioned,omitempty"`
	// Period is a MariaDB application-time period.
	Period *Period `json:"period,omitempty"`
	// Engine is the storage engine in lower case; empty for InnoDB.
	Engine      string `json:"engine,omitempty"`
	Partitioned bool   `json:"partitioned,omitempty"`
}

// Period is a pair of columns that bound a span of time.
type Period struct {
	Name  string `json:"name"`
	Start string `json:"start"`
	End   string `json:"end"`
}

// Column is one column, in the order of the binlog's row image.
type Column struct {
	Name     string   `json:"name"`
	Type     Type     `json:"type"`
	Nullable bool     `json:"nullable,omitempty"`
	Default  *Default `json:"default,omitempty"`
	// Generated is set for virtual and stored generated columns.
	Generated     bool `json:"generated,omitempty"`
	AutoIncrement bool `json:"auto_increment,omitempty"`
	Invisible     bool `json:"invisible,omitempty"`
	// Internal marks a column that the server adds to row images and that
	// SHOW CREATE TABLE omits. It is never published.
	Internal bool `json:"internal,omitempty"`
	// Inputs are the columns that a generated column's expression names.
	Inputs []string `json:"inputs,omitempty"`
	// OnUpdate is set for ON UPDATE CURRENT_TIMESTAMP.
	OnUpdate bool `json:"on_update,omitempty"`
	// RowStart and RowEnd mark the columns of system versioning, whether
	// declared or Internal.
	RowStart bool `json:"row_start,omitempty"`
	RowEnd   bool `json:"row_end,omitempty"`
}

// Default is a column's default. A column with none, or with NULL, has nil.
type Default struct {
	// Text is the literal as SELECT would print it, but a decimal number for
	// Bit, hexadecimal for binary strings, and for Timestamp in the time zone
	// of the statement. It is empty for an expression.
	Text       string `json:"text,omitempty"`
	Expression bool   `json:"expression,omitempty"`
}

// Index is a primary key or another index.
type Index struct {
	Name    string   `json:"name"`
	Columns []string `json:"columns"`
	Primary bool     `json:"primary,omitempty"`
	Unique  bool     `json:"unique,omitempty"`
	// Functional is set when a part is an expression, so that Columns alone
	// do not identify a row.
	Functional bool `json:"functional,omitempty"`
	// Prefixes gives the indexed length of each column, or 0 for all of it. It
	// is nil when no column has one.
	Prefixes []int `json:"prefixes,omitempty"`
	// Descending marks the parts that are in descending order. It is nil when none is.
	Descending []bool `json:"descending,omitempty"`
	Fulltext   bool   `json:"fulltext,omitempty"`
	Spatial    bool   `json:"spatial,omitempty"`
	// Hashed marks a MariaDB unique key that is kept in an Internal column.
	Hashed bool `json:"hashed,omitempty"`
	// Implicit marks an index made for a foreign key, which the server drops
	// once another can serve.
	Implicit bool `json:"implicit,omitempty"`
}

// ForeignKey is a reference to a parent table. OnDelete and OnUpdate are set
// when that action changes the child's rows: CASCADE, SET NULL or SET DEFAULT.
type ForeignKey struct {
	Name          string   `json:"name"`
	Columns       []string `json:"columns"`
	Parent        TableID  `json:"parent"`
	ParentColumns []string `json:"parent_columns"`
	OnDelete      bool     `json:"on_delete,omitempty"`
	OnUpdate      bool     `json:"on_update,omitempty"`
}

// Column returns the index of the named column, or -1. Column names ignore case.
func (t *Table) Column(name string) int {
	return slices.IndexFunc(t.Columns, func(c Column) bool { return strings.EqualFold(c.Name, name) })
}

// NaturalKey returns the columns of the primary key, else of the first unique
// key whose columns are all NOT NULL, else nil. A key does not count if two
// values of its ENUM or SET read alike.
func (t *Table) NaturalKey() []int {
	var unique []int
	for _, index := range t.Indexes {
		key := t.identifying(index)
		if index.Primary && key != nil {
			return key
		}
		if unique == nil && index.Unique {
			unique = key
		}
	}
	return unique
}

func (t *Table) identifying(index Index) []int {
	if index.Functional {
		return nil
	}
	var key []int
	for _, name := range index.Columns {
		i := t.Column(name)
		switch {
		case i < 0 || t.Columns[i].Nullable || t.Columns[i].Type.ambiguous():
			return nil
		case !t.Columns[i].Internal:
			key = append(key, i)
		}
	}
	return key
}

// Optional reports whether the column's cells start with a union index. Dates
// always do, because a zero date is null.
func (c Column) Optional() bool { return c.Nullable || c.Type.IsDate() }
