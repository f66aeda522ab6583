package publish

import (
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/rowcast/rowcast/internal/fault"
	"github.com/rowcast/rowcast/pipeline/state"
	"github.com/rowcast/rowcast/schema"
)

// optionsOf returns the table_options that name a table, or that named it
// before it was renamed.
func (c Config) optionsOf(t *state.Table) (name string, o TableOptions, ok bool) {
	if name, o, ok = lookup(c.TableOptions, t.ID.String()); ok || t.OptionsName == "" {
		return name, o, ok
	}
	return lookup(c.TableOptions, t.OptionsName)
}

// fingerprint changes with the options and the secret, and reveals neither.
func (c Config) fingerprint(o TableOptions) string {
	mac := hmac.New(sha256.New, []byte(c.HashSecret.Reveal()))
	_, _ = fmt.Fprintf(mac, "%q %q %q", o.IncludeColumns, o.ExcludeColumns, o.HashColumns)
	return fmt.Sprintf("%.8x", mac.Sum(nil))
}

// lineage says where a table's columns come from.
type lineage struct {
	// origins gives each column's name in the table that this one was.
	origins []string
	// guessed is set when no statement gave origins, so that a new column may be a renamed one.
	guessed bool
	// replacement is the captured table that took this one's name, if any.
	replacement *state.Table
}

// formerNames returns the earlier names, in lower case, that column i has or may have had.
func (l lineage) formerNames(t, was *state.Table, i int) []string {
	column, origins := t.Definition.Columns[i].Name, []string{l.origins[i]}
	if l.guessed && !strings.EqualFold(l.origins[i], column) {
		vanished := slices.DeleteFunc(slices.Concat(was.Excluded, was.Hashed), func(name string) bool { return t.Definition.Column(name) >= 0 })
		origins = append(origins, vanished...)
	}
	var former []string
	for _, origin := range origins {
		if former = append(former, was.Former[origin]...); origin != "" && !strings.EqualFold(origin, column) {
			former = append(former, strings.ToLower(origin))
		}
	}
	if l.replacement != nil {
		former = append(former, l.replacement.Former[column]...)
	}
	return union(former)
}

// gap returns the names that went and came between was and t with no statement to pair them.
func (l lineage) gap(t, was *state.Table) (gap state.Gap, ok bool) {
	if !l.guessed || was.Definition == nil {
		return gap, false
	}
	for _, c := range was.Definition.Columns {
		if t.Definition.Column(c.Name) < 0 {
			gap.Vanished = union(gap.Vanished, []string{strings.ToLower(c.Name)}, was.Former[c.Name])
		}
	}
	for _, c := range t.Definition.Columns {
		if was.Definition.Column(c.Name) < 0 {
			gap.Appeared = append(gap.Appeared, strings.ToLower(c.Name))
		}
	}
	known := slices.ContainsFunc(t.Gaps, func(g state.Gap) bool {
		return slices.Equal(g.Vanished, gap.Vanished) && slices.Equal(g.Appeared, gap.Appeared)
	})
	return gap, !known && len(gap.Vanished) > 0 && len(gap.Appeared) > 0
}

// hide decides which columns of t are hidden. was is empty for a new table.
func (c Config) hide(t, was *state.Table, from lineage) {
	name, o, _ := c.optionsOf(t)
	if was.Definition != nil {
		t.Gone = union(t.Gone, was.Gone, lowerNames(was.Definition), slices.Concat(slices.Collect(maps.Values(was.Former))...))
	}
	if gap, ok := from.gap(t, was); ok {
		t.Gaps = append(slices.Clip(t.Gaps), gap)
	}
	t.OptionsName, t.Options, t.Former, t.Excluded, t.Hashed = name, c.fingerprint(o), map[string][]string{}, nil, nil
	present := lowerNames(t.Definition)
	t.Gone = slices.DeleteFunc(slices.Clone(t.Gone), func(name string) bool { return slices.Contains(present, name) })
	for i, column := range t.Definition.Columns {
		if former := from.formerNames(t, was, i); len(former) > 0 {
			t.Former[column.Name] = former
		}
		in := func(list []string) bool { return listed(t, column.Name, list) }
		// Taking the name of an included column does not bring a hidden one out.
		// Nor does moving to the name of a table with other options.
		stays := was.Options == t.Options && slices.Contains(was.Excluded, from.origins[i]) ||
			from.replacement != nil && hidden(from.replacement, column.Name) && !in(o.HashColumns)
		switch {
		case column.Internal:
		case stays || in(o.ExcludeColumns) || len(o.IncludeColumns) > 0 && !in(o.IncludeColumns) && !in(o.HashColumns):
			t.Excluded = append(t.Excluded, column.Name)
		case in(o.HashColumns):
			t.Hashed = append(t.Hashed, column.Name)
		}
	}
}

// checkNames blocks on a column in table_options that the table has never had,
// since a misspelt exclusion hides nothing. One that an ALTER further on in the
// binlog adds is no mistake: that is how a column is hidden from its first value.
func (pl *planner) checkNames(t *state.Table) error {
	name, o, _ := pl.Config.optionsOf(t)
	for _, column := range slices.Concat(o.IncludeColumns, o.ExcludeColumns, o.HashColumns, o.Key) {
		coming := func(latest *schema.Table) bool { return latest.ID == t.ID && latest.Column(column) >= 0 }
		if t.Definition.Column(column) < 0 && !slices.Contains(t.Gone, strings.ToLower(column)) && !slices.ContainsFunc(pl.latest(), coming) {
			return fault.Block(fault.BadConfig,
				fmt.Sprintf("use one of its columns (%s), or add the column and run `rowcast restart %s`", strings.Join(lowerNames(t.Definition), ", "), pl.Pipeline),
				"table_options of %s names the column %q, which the table has never had", name, column)
		}
	}
	return nil
}

// listed reports whether a list has a name that one of t's columns has or had.
func listed(t *state.Table, column string, list []string) bool {
	return slices.ContainsFunc(list, func(name string) bool {
		return strings.EqualFold(name, column) || slices.Contains(t.Former[column], strings.ToLower(name))
	})
}

func hidden(t *state.Table, column string) bool {
	return slices.Contains(t.Excluded, column) || slices.Contains(t.Hashed, column)
}

func lowerNames(t *schema.Table) []string {
	names := make([]string, len(t.Columns))
	for i, c := range t.Columns {
		names[i] = strings.ToLower(c.Name)
	}
	return names
}

func union(lists ...[]string) []string {
	all := slices.Concat(lists...)
	slices.Sort(all)
	return slices.Compact(all)
}
