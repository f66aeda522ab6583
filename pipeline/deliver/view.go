package deliver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/rowcast/rowcast/internal/fault"
	"github.com/rowcast/rowcast/pipeline/state"
	"github.com/rowcast/rowcast/schema"
	"github.com/rowcast/rowcast/schema/avro"
	"github.com/rowcast/rowcast/sink"
	"github.com/rowcast/rowcast/sink/consume"
)

func (o TableOptions) columns() []string { return slices.Concat(o.IncludeColumns, o.ExcludeColumns) }

// keeps reports whether the sink takes a column that has, or had, these names.
// t is nil for another producer's topic.
func (o TableOptions) keeps(t *state.Table, names []string) bool {
	if o.IncludeColumns != nil {
		return shareName(o.IncludeColumns, names)
	}
	if t != nil {
		names = throughGaps(t, names)
	}
	return !shareName(o.ExcludeColumns, names)
}

// throughGaps adds to a column's names those that it may have had or taken unseen.
func throughGaps(t *state.Table, names []string) []string {
	earlier, later := slices.Clone(names), slices.Clone(names)
	for _, gap := range slices.Backward(t.Gaps) {
		if shareName(gap.Appeared, earlier) {
			earlier = append(earlier, gap.Vanished...)
		}
	}
	if t.Definition.Column(names[0]) >= 0 {
		return earlier
	}
	for _, gap := range t.Gaps {
		if shareName(gap.Vanished, later) {
			later = append(later, gap.Appeared...)
		}
	}
	for column, former := range t.Former {
		if shareName(former, later[len(names):]) {
			earlier = append(earlier, column)
		}
	}
	return append(earlier, later...)
}

func hasName(names []string, column string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(name, column) })
}

func shareName(these, those []string) bool {
	return slices.ContainsFunc(these, func(name string) bool { return hasName(those, name) })
}

// namesOf returns the earlier and the later names of a field's column, in a row of any age.
func namesOf(t *state.Table, row *avro.Type, f *avro.Field) []string {
	names := append([]string{f.Column}, f.Aliases...)
	if t == nil {
		return names
	}
	for column, former := range t.Former {
		// Where the row has the column under its present name, the earlier one is another's.
		if column == f.Column || hasName(former, f.Column) && !slices.ContainsFunc(row.Fields, func(g avro.Field) bool { return g.Column == column }) {
			names = append(append(names, column), former...)
		}
	}
	for _, lapsed := range t.Lapsed {
		if hasName(lapsed, f.Column) && t.Definition.Column(f.Column) < 0 {
			names = append(names, lapsed...)
		}
	}
	return names
}

// withdrawn returns a table's sink.Topic.Withdrawn.
func withdrawn(t *state.Table) map[string]bool {
	names := map[string]bool{}
	for _, column := range t.Exposed {
		names[strings.ToLower(column)] = true // a dropped column's hashes do no harm
	}
	hidden := slices.Concat(t.Excluded, t.Hashed)
	for _, column := range t.Exposed {
		if slices.Contains(hidden, column) {
			for _, name := range append([]string{strings.ToLower(column)}, t.Former[column]...) {
				names[name] = slices.Contains(t.Hashed, column)
			}
		}
	}
	for _, f := range t.Fields { // an earlier name may be another column's now
		if len(names) > 0 && !slices.Contains(hidden, f.Column) && (t.Live() || !slices.Contains(t.Exposed, f.Column)) {
			delete(names, strings.ToLower(f.Column))
		}
	}
	return names
}

// view applies a topic's table_options, by which a column's choice follows it
// through renames. It also keeps the old values of a hidden column from the store.
func (s *Sink) view(topic *sink.Topic) consume.View {
	o := s.cfg.TableOptions[topic.Subject()]
	view := consume.View{Pin: o.Pin}
	if len(o.columns())+len(topic.Withdrawn) == 0 {
		return view
	}
	view.Keep = func(ctx context.Context, row *avro.Type) ([]bool, error) {
		// A record may arrive before the news of the change that made its schema.
		if err := s.catalog.sync(ctx); err != nil {
			return nil, err
		}
		t, kept := tableOf(s.catalog.tables(), topic.Name), make([]bool, len(row.Fields))
		var withheld map[string]bool
		if t != nil {
			withheld = withdrawn(t)
		}
		for i := range row.Fields {
			f := &row.Fields[i]
			hashed, gone := withheld[strings.ToLower(f.Column)]
			kept[i] = (!gone || hashed && f.MySQLType == string(schema.Hashed)) && o.keeps(t, namesOf(t, row, f))
		}
		return kept, nil
	}
	return view
}

func tableOf(tables []*state.Table, topic string) *state.Table {
	if i := slices.IndexFunc(tables, func(t *state.Table) bool { return t.Topic == topic }); i >= 0 {
		return tables[i]
	}
	return nil
}

// plan returns a table's present schema as the sink sees it.
func (s *Sink) plan(ctx context.Context, t *state.Table) (*avro.Plan, error) {
	view := s.view(&sink.Topic{Name: t.Topic, Table: t.ID.String(), Withdrawn: withdrawn(t)})
	plan, err := s.opts.Plans.Get(ctx, cmp.Or(view.Pin, t.WrittenID()))
	switch {
	case view.Pin != 0 && (errors.Is(err, avro.ErrUndecodable) || err == nil && (!plan.Envelope || !strings.HasPrefix(plan.Type.Name, t.Namespace+"."))):
		return nil, fault.Block(fault.BadConfig, "pin an ID that `rowcast schemas history` lists", "%d is no schema of %s", view.Pin, t.ID)
	case err != nil:
		return nil, fmt.Errorf("%s: %w", t.ID, err)
	}
	kept, err := view.Fields(ctx, plan, plan)
	return plan.Select(func(f *avro.Field) bool { return kept[f.Name] }), err
}
