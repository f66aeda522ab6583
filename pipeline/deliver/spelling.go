package deliver

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/rowcast/rowcast/internal/fault"
	"github.com/rowcast/rowcast/pipeline/state"
	"github.com/rowcast/rowcast/schema"
)

// subjects returns the tables that have settings of their own.
func (c Config) subjects() []string {
	names := slices.Collect(maps.Keys(c.TableOptions))
	if c.Elasticsearch != nil {
		names = slices.AppendSeq(names, maps.Keys(c.Elasticsearch.Tables))
	}
	slices.Sort(names)
	return slices.DeleteFunc(names, func(name string) bool { return slices.Contains(c.Topics, name) })
}

// checkNames blocks on the names of tables and columns that do not fit, since a
// misspelt exclusion would store what it was to leave out.
func (c Config) checkNames(tables []*state.Table) error {
	names := make([]string, len(tables))
	for i, t := range tables {
		names[i] = t.ID.String()
	}
	return cmp.Or(c.checkCase(names), c.checkStrays(names, tables), c.checkColumns(tables))
}

// checkCase blocks on a name or glob that fits no table as it is written, but
// one in another case. Under lower_case_table_names it means that table, and
// elsewhere it does not. A sink cannot tell, and a wrong guess would store what
// was to be left out.
func (c Config) checkCase(tables []string) error {
	byLower := map[string][]string{}
	for _, table := range tables {
		lower := strings.ToLower(table)
		byLower[lower] = append(byLower[lower], table)
	}
	for _, name := range slices.Concat(c.Tables, c.Exclude, c.subjects()) {
		near, fits := byLower[strings.ToLower(name)], func(table string) bool { return table == name }
		if strings.ContainsAny(name, "*?") {
			anyCase := schema.Globs(strings.ToLower(name))
			near = slices.DeleteFunc(slices.Clone(tables), func(table string) bool { return !anyCase.MatchString(strings.ToLower(table)) })
			fits = schema.Globs(name).MatchString
		}
		if len(near) > 0 && !slices.ContainsFunc(near, fits) {
			return fault.Block(fault.BadConfig, "spell it in the sink's settings as the table is spelled, or remove it",
				"%s names no table, and differs in case from %s", name, near[0])
		}
	}
	return nil
}

// checkStrays blocks on a choice of columns that names no table, and seems to be
// meant for one that the sink would take whole.
func (c Config) checkStrays(names []string, tables []*state.Table) error {
	const slip = 2 // letters
	takes := c.chooser()
	for _, name := range slices.Sorted(maps.Keys(c.TableOptions)) {
		listed := c.TableOptions[name].columns()
		if len(listed) == 0 || slices.Contains(names, name) {
			continue
		}
		for i, t := range tables {
			_, named := c.TableOptions[names[i]]
			near := name == t.Topic || !slices.Contains(c.Topics, name) && fault.Distance(name, names[i]) <= slip
			if near && !named && takes(names[i]) && shareName(listed, knownColumns(t)) {
				return fault.Block(fault.BadConfig, "mend its spelling, or name that table there too, with `{}` to store it whole",
					"the sink's table_options names %s, which is no table, and may be meant for %s", name, t.ID)
			}
		}
	}
	return nil
}

// knownColumns returns each name that a column of t has or had.
func knownColumns(t *state.Table) []string {
	known := slices.Clone(t.Gone)
	for _, column := range t.Definition.Columns {
		known = append(append(known, column.Name), t.Former[column.Name]...)
	}
	return known
}

// checkColumns blocks on a name that its table never had, and on a choice without the key.
func (c Config) checkColumns(tables []*state.Table) error {
	for _, t := range tables {
		o := c.TableOptions[t.ID.String()]
		listed := o.columns()
		if c.Elasticsearch != nil {
			listed = append(listed, c.Elasticsearch.Tables[t.ID.String()].JSONColumns...)
		}
		if len(listed) == 0 || len(t.Fields) == 0 {
			continue
		}
		const fix = "mend the sink's settings for that table"
		known := knownColumns(t)
		if i := slices.IndexFunc(listed, func(name string) bool { return !hasName(known, name) }); i >= 0 {
			return fault.Block(fault.BadConfig, fix, "%s has never had a column %s", t.ID, listed[i])
		}
		for _, f := range t.Fields {
			names := append([]string{f.Column}, t.Former[f.Column]...)
			if shareName(t.Describe().Key, names) && !o.keeps(t, names) {
				return fault.Block(fault.BadConfig, fix, "the sink would leave out %s, which is in the key of %s", f.Column, t.ID)
			}
		}
	}
	return nil
}
