//go:build e2e

package differential

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/rowcast/rowcast/schema"
)

const showCreate = "SHOW CREATE TABLE"

// agrees compares one of rowcast's definitions with information_schema.
// guessed is set for one that grew from SHOW CREATE TABLE.
func (f *follower) agrees(origin string, table *schema.Table, guessed bool) error {
	catalog := fromCatalog(f.chain.Table, f.server.MariaDB)
	// When SET DEFAULT gives an expression to a column of the primary key, MySQL
	// uses it, but shows it neither in COLUMN_DEFAULT nor in SHOW CREATE TABLE.
	// EXTRA tells of it, but also of a CURRENT_TIMESTAMP that was dropped.
	for i, c := range f.chain.Table.Columns {
		if origin != showCreate && strings.Contains(c.Extra, "DEFAULT_GENERATED") && c.DataType != "datetime" && c.DataType != "timestamp" {
			catalog.Columns[i].Default = &schema.Default{Expression: true}
		}
	}
	got, want := f.facts(table, guessed), f.facts(catalog, guessed)
	var differences strings.Builder
	for _, fact := range got {
		// Where MariaDB may or may not have dropped a foreign key, rowcast keeps it.
		if !slices.Contains(want, fact) && (!f.server.MariaDB || !strings.HasPrefix(fact, "foreign")) {
			fmt.Fprintf(&differences, "\n got %.300s", fact)
		}
	}
	for _, fact := range want {
		if !slices.Contains(got, fact) {
			fmt.Fprintf(&differences, "\nwant %.300s", fact)
		}
	}
	if differences.Len() > 0 {
		return fmt.Errorf("the definition from %s differs:%s", origin, differences.String())
	}
	return nil
}

var beyondBMP = regexp.MustCompile(`[\x{10000}-\x{10FFFF}]|\?{4}`)

// facts lists as much of a table as information_schema shows, but for the order
// of indexes, which depends on an ALTER's algorithm. That leaves out
// internal columns, and has question marks for characters of four bytes.
func (f *follower) facts(t *schema.Table, guessed bool) []string {
	lines := []string{fmt.Sprint("table ", t.Charset, " ", t.Engine, " ", t.Versioned, " ", t.Partitioned)}
	add := func(kind string, value any) {
		text, _ := json.Marshal(value) // these types always can be
		lines = append(lines, kind+" "+beyondBMP.ReplaceAllString(string(text), "?"))
	}
	for i, c := range slices.DeleteFunc(slices.Clone(t.Columns), func(c schema.Column) bool { return c.Internal }) {
		add(fmt.Sprint("column ", i), comparableColumn(c))
	}
	for _, x := range t.Indexes {
		// SHOW CREATE TABLE does not say which plain indexes will give way to a later
		// key, and leave it their name.
		if guessed {
			x.Name = ""
		}
		if x.Unique || !guessed {
			add("index", comparableIndex(t, x))
		}
	}
	for _, k := range t.ForeignKeys {
		if f.server.MariaDB { // whose names depend on the algorithm that it chose
			k.Name = ""
		}
		add("foreign", k)
	}
	return lines
}

func comparableColumn(c schema.Column) schema.Column {
	c.Inputs, c.RowStart, c.RowEnd, c.OnUpdate = nil, false, false, false
	// MariaDB shows the implicit default of these as if it had been declared.
	implicit := c.Default != nil && !c.Default.Expression &&
		(c.Type.Compressed && c.Default.Text == "" || c.Type.IsDate() && strings.Trim(c.Default.Text, "0-:. ") == "")
	if c.Generated || !c.Nullable && implicit {
		c.Default = nil
	}
	// Without explicit_defaults_for_timestamp, an ALTER gives the current time to
	// a TIMESTAMP that it does not name, or does not, as its algorithm has it.
	if c.Type.Kind == schema.Timestamp && !c.Nullable && (c.Default == nil || c.Default.Expression) {
		c.Default = nil
	}
	return c
}

func comparableIndex(t *schema.Table, x schema.Index) schema.Index {
	names, prefixes := x.Columns, x.Prefixes
	x.Columns, x.Prefixes, x.Descending, x.Implicit = nil, nil, nil, false
	for i, name := range names {
		at := t.Column(name)
		if name != "" && (at < 0 || t.Columns[at].Internal) {
			continue
		}
		// The server shortens the parts of a plain index to fit, which bears on nothing.
		if x.Unique && prefixes != nil && prefixes[i] > 0 && t.Columns[at].Type.Kind != schema.Geometry {
			name += fmt.Sprintf("(%d)", prefixes[i])
		}
		x.Columns = append(x.Columns, name)
	}
	return x
}
