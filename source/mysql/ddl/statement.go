// Package ddl reads the statements in a MySQL or MariaDB binlog, and works out
// the table definitions that they leave behind. It makes no connections.
//
// Statements are taken to have succeeded on the server, so the package does not
// repeat the server's checks. It refuses what it does not understand, and what
// does not fit the definition that it is given.
package ddl

import "github.com/rowcast/rowcast/schema"

// Limits on a statement. Past them it has an Err, and still names its tables.
const (
	// MaxSize is the longest CREATE TABLE or ALTER TABLE, in bytes.
	MaxSize = 16 << 20
	// MaxDepth is the deepest nesting of parentheses.
	MaxDepth = 32000
	// MaxColumns is the most columns in a table, as on the servers.
	MaxColumns = 4096
	// MaxIndexes is the most indexes on a table, and the most parts in one.
	MaxIndexes = 255
	// MaxLabels is the most members of an ENUM or SET.
	MaxLabels = 65535
	// MaxClauses is the most columns, keys and other clauses in one statement.
	MaxClauses = 2 * MaxColumns
)

// Kind says what a statement does.
type Kind uint8

// The kinds of statement, and the fields of Statement that each sets.
const (
	// Unknown is text that was not recognised, and may have done anything. Err is set.
	Unknown Kind = iota
	// Irrelevant changes no table's definition or rows: views, triggers,
	// routines, accounts, ANALYZE, FLUSH and the like.
	Irrelevant

	CreateDatabase // Database, Charset, IfNotExists, OrReplace
	AlterDatabase  // Database; Charset if it changes
	DropDatabase   // Database

	CreateTable // Tables[0], IfNotExists, OrReplace, Temporary, Like, Select, StartTransaction
	AlterTable  // Tables[0], Renames, Move, Other; also CREATE INDEX and DROP INDEX
	Truncate    // Tables[0]
	RenameTable // Renames; Tables holds every name in them
	DropTable   // Tables, Temporary
	Optimize    // Tables; see MayChangeRows
	Repair      // Tables; see MayChangeRows

	// Write is a change to rows that was logged as a statement. Tables holds
	// those that it may write, leaving aside triggers, views and stored functions.
	// None means any: the statement is a bare call of a stored function.
	Write

	Begin
	Commit
	Rollback
	Savepoint        // Savepoint
	RollbackTo       // Savepoint
	ReleaseSavepoint // Savepoint
	XAStart          // XID, as for each XA statement
	XAEnd
	XAPrepare
	XACommit
	XARollback
)

// Statement is one parsed statement.
type Statement struct {
	Kind Kind
	// Err says why the statement could not be read in full. Unless Kind is
	// Unknown, Tables, Renames and Other still name the tables that it touches.
	Err error

	Database string
	Charset  string

	Tables []schema.TableID
	// Renames take effect one after another. Those of an AlterTable are its
	// RENAME TO, at most one.
	Renames []Rename

	IfNotExists bool
	OrReplace   bool
	Temporary   bool
	// Like is the table that CREATE TABLE ... LIKE copies; see Copy.
	Like schema.TableID
	// Select marks CREATE TABLE ... SELECT logged as a statement. Its rows are
	// not in the binlog, and Create fails, since the query decides its columns.
	Select bool
	// StartTransaction marks MySQL's row-format form of CREATE TABLE ...
	// SELECT: the rows and a commit follow.
	StartTransaction bool

	// Move says what an AlterTable does with the table Other.
	Move  Move
	Other schema.TableID

	// Savepoint is in lower case, since the servers ignore its case.
	Savepoint string
	XID       XID

	session Session
	edit    edit
}

// Rename is one step of a rename.
type Rename struct {
	From, To schema.TableID
}

// Move is a transfer of rows between a partition and another table.
type Move uint8

// The moves. The zero Move is none.
const (
	// Exchange swaps the rows of a partition with those of Other.
	Exchange Move = iota + 1
	// ToTable turns a partition into the new table Other, a Copy that has rows.
	ToTable
	// FromTable turns Other into a partition, and so drops it.
	FromTable
)

// XID identifies an XA transaction. Its strings hold raw bytes.
type XID struct {
	Format int64
	Global string
	Branch string
}
