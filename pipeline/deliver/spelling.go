package deliver

import (
	"maps"
	"slices"
	"strings"

	"github.com/rowcast/rowcast/internal/fault"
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
			anyCase := compileGlobs([]string{strings.ToLower(name)})
			near = slices.DeleteFunc(slices.Clone(tables), func(table string) bool { return !anyCase.MatchString(strings.ToLower(table)) })
			fits = compileGlobs([]string{name}).MatchString
		}
		if len(near) > 0 && !slices.ContainsFunc(near, fits) {
			return fault.Block(fault.BadConfig, "spell it in the sink's settings as the table is spelled, or remove it",
				"%s names no table, and differs in case from %s", name, near[0])
		}
	}
	return nil
}
