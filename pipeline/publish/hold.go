package publish

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/rowcast/rowcast/schema"
	"github.com/rowcast/rowcast/source"
)

// hold keeps back a table that may be a copy of one with hidden columns, or
// the one that a misspelt entry of table_options was meant for.
func (pl *planner) hold(p *plan, hiddenNames map[string]string, unmatched map[string]TableOptions) {
	p.next.Held = ""
	if _, _, named := pl.Config.optionsOf(p.next); named {
		return
	}
	known := p.prev.Published() && p.prev.Held == "" && p.Kind != source.Created && p.From == (schema.TableID{})
	suspect := p.Table
	switch {
	case pl.first && p.Kind != source.Created:
	case !known && (!p.prev.Live() || p.Kind != source.Altered):
		p.next.Held = holdReason(p.Table, hiddenNames)
	default:
		// A table that goes on is judged by what it newly shows, unless it has lost its options.
		suspect = p.shown(func(origin string) bool { return origin == "" || hidden(p.prev, origin) })
		if len(suspect.Columns) > 0 && len(p.prev.Excluded)+len(p.prev.Hashed) > 0 {
			suspect = p.shown(func(string) bool { return true })
		}
	}
	if p.next.Held == "" {
		p.next.Held = holdReason(suspect, suspectNames(unmatched, suspect))
	}
}

// shown returns those of the columns to be published whose earlier names are wanted.
func (p *plan) shown(wanted func(origin string) bool) *schema.Table {
	shown := &schema.Table{}
	for i, c := range p.Table.Columns {
		if !c.Internal && !hidden(p.next, c.Name) && wanted(p.Origins[i]) {
			shown.Columns = append(shown.Columns, c)
		}
	}
	return shown
}

// hiddenNames maps each name that a hidden column has or had, in lower case, to
// its table. A held copy's column counts under the name that it was given there.
func (c Config) hiddenNames(tables tableSet) map[string]string {
	names := map[string]string{}
	for _, t := range tables {
		for _, column := range slices.Concat(t.Excluded, t.Hashed) {
			for _, name := range append([]string{strings.ToLower(column)}, t.Former[column]...) {
				names[name] = t.ID.String()
			}
		}
	}
	for table, o := range c.TableOptions {
		for _, column := range slices.Concat(o.ExcludeColumns, o.HashColumns) {
			names[strings.ToLower(column)] = table
		}
	}
	for _, t := range tables {
		for column, former := range t.Former {
			if i := slices.IndexFunc(former, func(name string) bool { return names[name] != "" }); i >= 0 && t.Held != "" {
				names[strings.ToLower(column)] = names[former[i]]
			}
		}
	}
	return names
}

// unmatched returns the options that name no table, as a misspelt one would.
func (c Config) unmatched(tables tableSet) map[string]TableOptions {
	options := maps.Clone(c.TableOptions)
	for _, t := range tables {
		if len(options) > 0 {
			name, _, _ := c.optionsOf(t)
			delete(options, name)
		}
	}
	return options
}

// suspectNames maps the columns that unmatched options mean to hide, or that
// mark the table they mean to narrow, to those options' names.
func suspectNames(unmatched map[string]TableOptions, t *schema.Table) map[string]string {
	names := map[string]string{}
	for table, o := range unmatched {
		columns := slices.Concat(o.ExcludeColumns, o.HashColumns)
		if !slices.ContainsFunc(o.IncludeColumns, func(name string) bool { return t.Column(name) < 0 }) {
			columns = append(columns, o.IncludeColumns...)
		}
		for _, column := range columns {
			names[strings.ToLower(column)] = table
		}
	}
	return names
}

// holdReason says why a table that no options name may not be published, given
// column names that are hidden elsewhere.
func holdReason(t *schema.Table, names map[string]string) string {
	for _, column := range t.Columns {
		if owner, ok := names[strings.ToLower(column.Name)]; ok {
			return fmt.Sprintf("table_options hides or limits a column named %s in %s; name this table there too, with `{}` to publish it whole",
				column.Name, owner)
		}
	}
	return ""
}
