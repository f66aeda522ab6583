package publish

import (
	"slices"
	"strings"

	"github.com/rowcast/rowcast/pipeline/state"
	"github.com/rowcast/rowcast/schema"
)

// linger holds back what new options would undo, for as long as the stream is
// behind a change of the table's names. They may be written for the table as the
// server has it now, where a column that is hidden or included has another name.
func (pl *planner) linger(t, was *state.Table, origins []string) {
	_, o, _ := pl.Config.optionsOf(t)
	includesLater := slices.ContainsFunc(o.IncludeColumns, func(name string) bool {
		return t.Definition.Column(name) < 0 && !slices.Contains(t.Gone, strings.ToLower(name))
	})
	var freed, left []int
	for i, c := range t.Definition.Columns {
		switch before, after := hidden(was, origins[i]), hidden(t, c.Name); {
		case c.Internal:
		case before && !after:
			freed = append(freed, i)
		case !before && after && includesLater && origins[i] != "" && was.Published() && !listed(t, c.Name, o.HashColumns):
			left = append(left, i)
		}
	}
	if len(freed)+len(left) == 0 {
		return
	}
	latest := &schema.Table{}
	if i := slices.IndexFunc(pl.latest(), func(l *schema.Table) bool { return l.ID == t.ID }); i >= 0 {
		latest = pl.latest()[i]
	}
	if slices.Equal(shownNames(latest), shownNames(t.Definition)) {
		return
	}
	t.Options = was.Options // so that the next change asks again
	for _, i := range freed {
		if name := t.Definition.Columns[i].Name; slices.Contains(was.Hashed, origins[i]) && pl.Config.HashSecret.Reveal() != "" {
			t.Hashed = append(t.Hashed, name)
		} else {
			t.Excluded = append(t.Excluded, name)
		}
	}
	for _, i := range left {
		if name := t.Definition.Columns[i].Name; latest.Column(name) < 0 {
			t.Excluded = slices.DeleteFunc(t.Excluded, func(excluded string) bool { return excluded == name })
		}
	}
}

func shownNames(t *schema.Table) (names []string) {
	for _, c := range t.Columns {
		if !c.Internal {
			names = append(names, strings.ToLower(c.Name))
		}
	}
	return names
}
