package source

import "github.com/rowcast/rowcast/schema"

// Change is a new definition of a captured table, or the end of one.
type Change struct {
	ID   schema.TableID
	Kind ChangeKind
	// Table is nil for Dropped and Released.
	Table *schema.Table
	// From is the table that this one was renamed from or made LIKE, if any.
	From schema.TableID
	// Origins gives, for each column of an Altered table, its name in the
	// previous definition, or "" for a new column.
	Origins []string
	// Guessed is set when no statement gave Origins.
	Guessed bool
	// Statement is the DDL, or the text of SHOW CREATE TABLE.
	Statement string
	Effect    Effect
}

// ChangeKind says how a definition came about.
type ChangeKind string

// The kinds of change.
const (
	// Resumed repeats a stored definition at the start of a Run.
	Resumed ChangeKind = "resumed"
	// Found is a table whose rows have not all passed through the stream: it
	// was read from the server, or renamed to this name.
	Found ChangeKind = "found"
	// Assumed is Found under start_at: its existing rows are not to be loaded.
	Assumed ChangeKind = "assumed"
	// Created is a new, empty table.
	Created ChangeKind = "created"
	// Altered is any other statement on the table, TRUNCATE and the swap of an
	// online schema change included.
	Altered ChangeKind = "altered"
	// Dropped is a table that was dropped, or renamed away.
	Dropped ChangeKind = "dropped"
	// Released is a table that the config no longer names.
	Released ChangeKind = "released"
)

// Effect is what a statement did to stored rows without logging them.
type Effect uint8

// The effects, as bits.
const (
	// SomeRows may have been removed, added or changed, keys included.
	SomeRows Effect = 1 << iota
	// AllRows have other columns or values now.
	AllRows
)

// Projection tells a source how to emit a table's rows.
type Projection struct {
	// Hold drops the table's rows; only its definition is followed.
	Hold bool
	// Key lists the columns that identify a row; nil for a keyless table.
	Key []int
	// Omit marks the columns whose cells are left empty. It is nil or has one
	// entry for each column. Internal columns are always marked.
	Omit []bool
}

// Hint narrows a suspicion to the rows that held certain values. The zero Hint
// covers the whole table.
type Hint struct {
	// Columns index the suspect table's current definition.
	Columns []int
	// Values holds one tuple for each group of rows, encoded as
	// Batch.AppendKey encodes those columns of that table. When Columns is the
	// table's key, these are keys. The emitter copies them.
	Values [][]byte
}
