package publish

import (
	"fmt"
	"slices"
	"strings"

	"github.com/rowcast/rowcast/pipeline/state"
	"github.com/rowcast/rowcast/schema"
)

// expose brings up to date, for one of t's columns, the record of what the
// topic holds in the clear. origin is the column's name in prev.
func expose(t, prev *state.Table, column, origin string) {
	names := append([]string{column}, t.Former[column]...)
	wasClear := !hidden(prev, origin) && slices.ContainsFunc(prev.Fields, func(f schema.Field) bool { return f.Column == origin })
	switch {
	case hidden(t, column) && (wasClear || slices.Contains(prev.Exposed, origin)):
		t.Exposed = union(t.Exposed, names)
	case !hidden(t, column) && len(t.Exposed) > 0:
		t.Exposed = slices.DeleteFunc(slices.Clone(t.Exposed), func(name string) bool {
			its := func(column string) bool { return listed(t, column, []string{name}) }
			return strings.EqualFold(name, column) || its(column) && !slices.ContainsFunc(slices.Concat(t.Excluded, t.Hashed), its)
		})
	}
}

// lapse remembers the published columns of prev that are no longer in t.
func lapse(t, prev *state.Table, origins []string) {
	for _, f := range prev.Fields {
		if slices.Contains(origins, f.Column) || hidden(prev, f.Column) {
			continue
		}
		names := union([]string{strings.ToLower(f.Column)}, prev.Former[f.Column])
		if !slices.ContainsFunc(t.Lapsed, func(known []string) bool { return slices.Equal(known, names) }) {
			t.Lapsed = append(slices.Clip(t.Lapsed), names)
		}
	}
}

// exposeLapsed notes the dropped columns that table_options names for hiding.
func (c Config) exposeLapsed(t *state.Table) {
	_, o, _ := c.optionsOf(t)
	for _, name := range slices.Concat(o.ExcludeColumns, o.HashColumns) {
		for _, names := range t.Lapsed {
			if slices.Contains(names, strings.ToLower(name)) {
				t.Exposed = union(t.Exposed, names)
			}
		}
	}
}

// exposeRetired notes what table_options now hides in the tables that get no more
// rows, so that sinks leave the values in their topics out.
func (e *emitter) exposeRetired() {
	for _, prev := range e.state.Sorted() {
		if !prev.Published() || prev.Live() {
			continue
		}
		wished, t := *prev, *prev
		e.opts.Config.hide(&wished, prev, lineage{origins: sameNames(prev.Definition, prev.Definition)})
		e.opts.Config.exposeLapsed(&wished)
		for _, c := range prev.Definition.Columns {
			if !hidden(prev, c.Name) { // what was hidden at the end stays so, when its options are tidied away
				expose(&wished, prev, c.Name, c.Name)
			}
		}
		if t.Exposed = wished.Exposed; !slices.Equal(t.Exposed, prev.Exposed) {
			e.store(t.Entry())
			e.mu.Lock()
			e.state.Tables[t.ID] = &t
			e.mu.Unlock()
		}
	}
}

// hidingNotes says what `status` should of a table's hidden columns.
func (c Config) hidingNotes(t *state.Table) (notes []string) {
	exposed := slices.Clone(t.Exposed)
	for _, column := range slices.Concat(t.Excluded, t.Hashed) {
		if former := t.Former[column]; former != nil {
			notes = append(notes, fmt.Sprintf("%s is hidden, and was or may have been named %s", column, strings.Join(former, " or ")))
			exposed = slices.DeleteFunc(exposed, func(name string) bool { return name != column && slices.Contains(former, strings.ToLower(name)) })
		}
	}
	if _, o, _ := c.optionsOf(t); t.Options != c.fingerprint(o) {
		notes = append(notes, "new table_options apply in full once the pipeline has reached the table's present definition")
	}
	if len(exposed) > 0 {
		notes = append(notes, "old values of "+strings.Join(exposed, ", ")+
			" remain in the topic and its streams until compaction or retention, and in the lake until `rowcast rebuild` and the old folder is deleted")
	}
	return notes
}
