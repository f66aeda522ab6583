package ddl

import (
	"github.com/rowcast/rowcast/schema"
	"github.com/rowcast/rowcast/source"
)

// inherited stands for the character set of the enclosing database or server.
const inherited = "default"

// An edit is what a statement asks of a table. CREATE TABLE is an edit of a
// table with no columns.
type edit struct {
	text string // of the whole statement

	columns      []columnClause
	tweaks       []tweak
	keys         []keyClause
	drops        []removal
	indexRenames []indexRename

	charset string // the new default
	convert string // of CONVERT TO
	engine  string
	period  *schema.Period

	versioning, noVersioning     bool
	partitioning, noPartitioning bool
	ignore                       bool
	// collates is set by a CHARACTER SET or COLLATE option, even one that names no set,
	// as MariaDB's COLLATE DEFAULT and uca1400_ai_ci do.
	collates bool
	// copies is set by ALGORITHM=COPY, and by what is not tracked and may make the
	// server copy each row.
	copies bool
	// reshapes is set by what is not tracked and makes the server write the
	// definition anew, such as table options and FORCE.
	reshapes bool
	// renames is set by RENAME TO, and switchesKeys by DISABLE KEYS and ENABLE KEYS.
	renames, switchesKeys bool
	// effect is that of the clauses which leave the definition alone.
	effect source.Effect
}

// A columnClause adds a column, or redefines the one called old. Its Type may
// still lack the table's character set, and its Default is not yet converted.
type columnClause struct {
	schema.Column
	old      string
	optional bool // IF EXISTS, or IF NOT EXISTS
	first    bool
	after    string
	// size is n of TEXT(n) or BLOB(n).
	size   int
	labels []literal
	value  literal
}

// A tweak is RENAME COLUMN or ALTER COLUMN.
type tweak struct {
	column   string
	optional bool

	rename    string
	value     *literal
	invisible *bool
}

// A keyClause adds an index, and with it perhaps a foreign key. Index.Name is
// empty until the server's rules have chosen one.
type keyClause struct {
	schema.Index
	optional bool
	// overlaps is set when the last part is a period, WITHOUT OVERLAPS.
	overlaps bool
	foreign  *schema.ForeignKey
}

type object string

const (
	aColumn     object = "column"
	anIndex     object = "index"
	aForeignKey object = "foreign key"
	aConstraint object = "constraint"
	aPeriod     object = "period"
)

type removal struct {
	of       object
	name     string
	optional bool
}

type indexRename struct {
	from, to string
	optional bool
}

func (e *edit) clauses() int {
	return len(e.columns) + len(e.tweaks) + len(e.keys) + len(e.drops) + len(e.indexRenames)
}
