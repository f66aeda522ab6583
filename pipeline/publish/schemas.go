package publish

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/rowcast/rowcast/internal/api"
	"github.com/rowcast/rowcast/pipeline/state"
)

// History returns every version of a table, oldest first. Any node can answer.
func (c *Capture) History(ctx context.Context, table string) (versions []api.Version, err error) {
	failed := c.view(ctx, func(s *state.State) {
		var t *state.Table
		if t, err = findTable(s, table); err == nil {
			for _, v := range s.History[t.ID] {
				versions = append(versions, v.Version)
			}
		}
	})
	if failed != nil {
		return nil, failed
	}
	return versions, err
}

// Spell returns a table's name as the pipeline has it. Any node can answer.
func (c *Capture) Spell(ctx context.Context, table string) (name string, err error) {
	failed := c.view(ctx, func(s *state.State) {
		var t *state.Table
		if t, err = findTable(s, table); err == nil {
			name = t.ID.String()
		}
	})
	return name, cmp.Or(failed, err)
}

// Accept lets the breaking changes of coming statements pass or, without a
// statement, the one that the pipeline waits on, else a changed partition
// count. It returns what it accepted.
func (c *Capture) Accept(ctx context.Context, statement string) ([]api.Impact, error) {
	var accepted []state.Acceptance
	var err error
	if statement != "" {
		accepted, err = c.coming(ctx, statement)
	} else if s := c.blockedBy(); s != nil {
		s.mu.Lock()
		accepted = s.waiting
		s.mu.Unlock()
	} else {
		accepted, err = c.repartitions(ctx)
	}
	switch {
	case err != nil:
		return nil, err
	case len(accepted) == 0 && statement == "":
		return nil, refuse("%s is not waiting on a breaking change; name the ALTER to accept a coming one", c.opts.Pipeline)
	case len(accepted) == 0:
		return nil, nil
	}
	var impacts []api.Impact
	for _, a := range accepted {
		if len(impacts) == 0 || impacts[len(impacts)-1].Table != a.Table.String() {
			impacts = append(impacts, api.Impact{Table: a.Table.String(), Accepted: true})
		}
		impacts[len(impacts)-1].Breaking = append(impacts[len(impacts)-1].Breaking, a.Reason)
	}
	return impacts, c.edit(ctx, func(s *state.State) ([]state.Entry, error) {
		s.Control.Accepted = slices.DeleteFunc(s.Control.Accepted, func(a state.Acceptance) bool { return slices.Contains(accepted, a) })
		s.Control.Accepted = append(s.Control.Accepted, accepted...)
		return []state.Entry{s.Control.Entry()}, nil
	})
}

func (c *Capture) repartitions(ctx context.Context) (accepted []state.Acceptance, err error) {
	var tables []*state.Table
	if err := c.view(ctx, func(s *state.State) { tables = s.Sorted() }); err != nil {
		return nil, err
	}
	tables = slices.DeleteFunc(tables, func(t *state.Table) bool { return !t.Live() || !t.Keyed() })
	names := make([]string, len(tables))
	for i, t := range tables {
		names[i] = t.Topic
	}
	topics, err := c.describe(ctx, names...)
	for _, t := range tables {
		if topic, ok := topics[t.Topic]; ok && topic.Partitions != t.Partitions {
			accepted = append(accepted, state.Acceptance{Table: t.ID, Reason: repartition(t, topic)})
		}
	}
	return accepted, err
}

// Pin makes a table's records carry one of its earlier schema IDs again.
func (c *Capture) Pin(ctx context.Context, table string, id int32) error {
	return c.setPin(ctx, table, id, func(s *state.State, t *state.Table) error {
		if id == 0 || !slices.ContainsFunc(s.History[t.ID], func(v state.Version) bool { return v.SchemaID == id }) {
			return refuse("schema %d is not a version of %s; `rowcast schemas history` lists them", id, t.ID)
		}
		if _, problems := newLayout(t, s.Schemas[id].Fields, ""); len(problems) > 0 {
			return refuse("today's rows of %s cannot be written as schema %d: %s", t.ID, id, strings.Join(problems, "; "))
		}
		return nil
	})
}

// Unpin goes back to the table's present schema.
func (c *Capture) Unpin(ctx context.Context, table string) error {
	return c.setPin(ctx, table, 0, func(_ *state.State, t *state.Table) error {
		if t.Pin == 0 {
			return refuse("%s is not pinned", t.ID)
		}
		return nil
	})
}

func (c *Capture) setPin(ctx context.Context, table string, id int32, check func(*state.State, *state.Table) error) error {
	return c.edit(ctx, func(s *state.State) ([]state.Entry, error) {
		t, err := findLive(s, table)
		if err == nil {
			err = check(s, t)
		}
		if err != nil {
			return nil, err
		}
		t.Pin, t.Streams = id, nil
		q := newQueue(s.Work)
		q.compare(t, nil, "its pin changed")
		return q.appendChanges([]state.Entry{t.Entry()}), nil
	})
}
