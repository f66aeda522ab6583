//go:build e2e

package differential

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/rowcast/rowcast/schema"
	"github.com/rowcast/rowcast/source"
	"github.com/rowcast/rowcast/source/mysql/ddl"
	"github.com/rowcast/rowcast/test/chains"
	"github.com/rowcast/rowcast/test/rig/readback"
)

// A follower drives one chain, and gives each statement to the parser too. The
// daemon alone would hide a fault there, by asking the server for the definition.
type follower struct {
	*batch
	seed  uint64
	chain *chains.Chain
	table *schema.Table
	// printed is set when the binlog holds the table as SHOW CREATE TABLE prints it.
	printed bool
	// rows are the table's now, and written those after the last writes.
	rows, written []readback.Row
	moments       []moment
	// reread is that of the next moment.
	reread int64
}

// found reports whether the table is there, with rows, before the daemon starts.
// The others are seen being made.
func (f *follower) found() bool { return f.seed%2 == 1 }

func (f *follower) session(step chains.Step) ddl.Session {
	return ddl.Session{
		MariaDB: f.server.MariaDB, Version: f.server.Version, Database: f.server.Database,
		Mode: ddl.ParseMode(step.Mode), LegacyTimestamps: step.LegacyTimestamps,
	}
}

func (f *follower) shown() (*schema.Table, error) {
	var name, text string
	if err := f.server.DB.QueryRowContext(f.Context(), "SHOW CREATE TABLE "+f.chain.Table.Name).Scan(&name, &text); err != nil {
		return nil, err
	}
	session := f.session(chains.Step{})
	session.Shown = true
	return ddl.Parse(text, session).Create("")
}

func (f *follower) create() error {
	step, err := f.chain.Create(f.Context())
	if err != nil {
		return err
	}
	if f.printed = step.GeneratesKey && f.chain.Table.Columns[0].Name == "my_row_id"; f.printed {
		f.table, err = f.shown()
	} else {
		f.table, err = ddl.Parse(step.SQL, f.session(step)).Create(f.server.Charset)
	}
	if err != nil {
		return err
	}
	return f.compareDefinitions()
}

func (f *follower) write() (err error) {
	if err = f.chain.Write(f.Context()); err == nil {
		f.rows, err = f.chain.Rows(f.Context(), f.reader)
	}
	f.written = f.rows
	return err
}

func (f *follower) alter() error {
	step, err := f.chain.Alter(f.Context())
	if errors.Is(err, chains.ErrRefused) {
		return nil
	} else if err != nil {
		return err
	}
	altered, err := ddl.Parse(step.SQL, f.session(step)).Alter(f.table, f.server.Charset)
	if err != nil {
		return err
	}
	if f.rows, err = f.chain.Rows(f.Context(), f.reader); err != nil {
		return err
	}
	old := f.table
	f.table = altered.Table
	if err := f.compareDefinitions(); err != nil {
		return err
	}
	return f.checkEffect(old, altered)
}

// checkEffect tests the parser's claim of what an ALTER did to the rows.
func (f *follower) checkEffect(old *schema.Table, altered ddl.Altered) error {
	before, after := f.written, f.rows
	switch altered.Effect {
	case 0:
	case source.AllRows: // the same rows under the same keys
		var oldKey, newKey []string
		for _, i := range old.NaturalKey() {
			name := old.Columns[i].Name
			oldKey, newKey = append(oldKey, name), append(newKey, altered.Table.Columns[slices.Index(altered.Origins, name)].Name)
		}
		before, after = keysOf(before, oldKey), keysOf(after, newKey)
	default:
		return nil
	}
	if err := readback.Diff(before, after); err != nil {
		return fmt.Errorf("the effect is more than %d: %w", altered.Effect, err)
	}
	return nil
}

func keysOf(rows []readback.Row, key []string) (keys []readback.Row) {
	for _, row := range rows {
		keys = append(keys, readback.Row{"key": row.Pick(key...)})
	}
	return keys
}

func (f *follower) compareDefinitions() error {
	f.definitions.Add(1)
	shown, err := f.shown()
	if err != nil {
		return fmt.Errorf("SHOW CREATE TABLE: %w", err)
	}
	return cmp.Or(f.agrees("the DDL", f.table, false), f.agrees(showCreate, shown, false), f.compareInternalColumns())
}

// compareInternalColumns asks InnoDB for the columns that MariaDB hides.
func (f *follower) compareInternalColumns() error {
	if !f.server.MariaDB || f.table.Engine != "" {
		return nil
	}
	var want string
	if err := f.server.DB.QueryRowContext(f.Context(), `SELECT COALESCE(GROUP_CONCAT(DISTINCT c.NAME ORDER BY c.POS), '')
		FROM information_schema.INNODB_SYS_COLUMNS c JOIN information_schema.INNODB_SYS_TABLES USING (TABLE_ID)
		WHERE SUBSTRING_INDEX(INNODB_SYS_TABLES.NAME, '#', 1) = ? AND c.NAME RLIKE '^(row_|DB_ROW_HASH)'`,
		f.server.Database+"/"+f.chain.Table.Name).Scan(&want); err != nil {
		return err
	}
	var got []string
	for _, c := range f.table.Columns {
		if c.Internal {
			got = append(got, c.Name)
		}
	}
	if strings.Join(got, ",") != want {
		return fmt.Errorf("the internal columns are %v, want %s", got, want)
	}
	return nil
}
