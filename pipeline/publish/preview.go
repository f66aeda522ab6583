package publish

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/rowcast/rowcast/internal/api"
	"github.com/rowcast/rowcast/pipeline/state"
	"github.com/rowcast/rowcast/schema"
	"github.com/rowcast/rowcast/source"
)

// unregistered stands for the ID that a schema would get.
const unregistered = -1

// CheckAlter says what each statement of a migration would do to the captured
// tables, without running it. Any node can answer.
func (c *Capture) CheckAlter(ctx context.Context, migration string) ([]api.Impact, error) {
	steps, control, err := c.preview(ctx, migration)
	if err != nil {
		return nil, err
	}
	impacts, unused := []api.Impact{}, slices.Clone(control.Accepted)
	// today maps a table that a statement made or renamed to the one that has its rows now, if any.
	today := map[schema.TableID]schema.TableID{}
	for _, plans := range steps {
		before := maps.Clone(today)
		for _, p := range plans {
			wanted, had := p.acceptances(), len(unused)
			unused = slices.DeleteFunc(unused, func(a state.Acceptance) bool { return slices.Contains(wanted, a) })
			impact := api.Impact{
				Table: p.ID.String(), Diff: p.diff, Breaking: p.breaking, Reconciles: p.compare,
				Accepted: len(wanted) > 0 && (had-len(unused) >= len(wanted) || c.opts.Config.OnBreakingChange == "accept"),
			}
			today[p.ID] = p.rowsToday(before)
			if _, o, _ := c.opts.Config.optionsOf(p.next); !p.rekey && p.prev.Live() && !o.reconciles() {
				impact.Reconciles = false
			} else if p.load && today[p.ID] != (schema.TableID{}) {
				if impact.ResentRows, err = c.opts.Inspector.Estimate(ctx, today[p.ID]); err != nil {
					return nil, err
				}
			}
			impacts = append(impacts, impact)
		}
	}
	return impacts, nil
}

// rowsToday returns the table that holds p's rows before the migration, or none.
func (p *plan) rowsToday(moved map[schema.TableID]schema.TableID) schema.TableID {
	id := p.ID
	if p.Kind == source.Created {
		return schema.TableID{}
	} else if p.Kind == source.Found && p.From != (schema.TableID{}) {
		id = p.From
	}
	if earlier, ok := moved[id]; ok {
		return earlier
	}
	return id
}

// acceptances returns what must be accepted for the change to pass.
func (p *plan) acceptances() (all []state.Acceptance) {
	for _, reason := range p.breaking {
		all = append(all, state.Acceptance{Table: p.ID, Reason: reason})
	}
	return all
}

// coming returns what must be accepted for a migration to pass.
func (c *Capture) coming(ctx context.Context, migration string) (accepted []state.Acceptance, err error) {
	steps, _, err := c.preview(ctx, migration)
	for _, p := range slices.Concat(steps...) {
		wanted := p.acceptances()
		if i := slices.IndexFunc(wanted, func(a state.Acceptance) bool { return slices.Contains(accepted, a) }); i >= 0 {
			return nil, refuse("an acceptance serves once, and two statements break %s alike (%s): accept and run the migration in parts", p.ID, wanted[i].Reason)
		}
		accepted = append(accepted, wanted...)
	}
	return accepted, err
}

// preview plans each statement against the tables that the one before it leaves.
func (c *Capture) preview(ctx context.Context, migration string) ([][]*plan, state.Control, error) {
	// A statement that ran a moment ago may be what this one builds on.
	if s := c.running(); s != nil {
		_ = s.bind(ctx, func(ctx context.Context, s *session) error { return s.source.CatchUp(ctx) }) // else the stored state serves
	}
	var from state.State
	err := c.view(ctx, func(s *state.State) {
		from = state.State{Control: s.Control, Tables: maps.Clone(s.Tables), Schemas: maps.Clone(s.Schemas), Streams: maps.Clone(s.Streams)}
	})
	if err != nil {
		return nil, from.Control, err
	}
	var definitions []*schema.Table
	registered := map[schema.TableID][]schema.Field{}
	for _, t := range from.Sorted() {
		if registered[t.ID] = t.Fields; !t.Dropped && !t.Released {
			definitions = append(definitions, t.Definition)
		}
	}
	statements, err := c.opts.Inspector.Preview(ctx, migration, definitions)
	if err != nil {
		return nil, from.Control, refuse("%v", err)
	}
	steps := make([][]*plan, len(statements))
	for i, changes := range statements {
		if steps[i], err = c.plan(ctx, &from, changes); err != nil {
			return nil, from.Control, err
		}
		for _, p := range steps[i] {
			if from.Tables[p.ID] = p.next; !p.publishes() {
				continue
			}
			if err := c.askRegistry(ctx, p, registered[p.ID]); err != nil {
				return nil, from.Control, err
			}
			for _, r := range p.registrations() {
				r.use(schema.Registered{ID: unregistered})
			}
		}
	}
	return steps, from.Control, nil
}

// askRegistry adds what only a subject's own level finds breaking. registered
// is the row that the subject ends with now.
func (c *Capture) askRegistry(ctx context.Context, p *plan, registered []schema.Field) error {
	if len(p.breaking) > 0 {
		return nil
	}
	for _, r := range p.registrations() {
		reasons, err := c.opts.Registry.Compatible(ctx, r.subject, r.text)
		if err == nil && len(reasons) > 0 && len(schema.Breaks(registered, r.fields)) > 0 {
			// Earlier statements will have put versions in between, and only a transitive level looks past those.
			var level string
			if level, err = c.opts.Registry.Level(ctx, r.subject); !strings.HasSuffix(level, "_TRANSITIVE") {
				reasons = nil
			}
		}
		if err != nil {
			return fmt.Errorf("ask the registry about %s: %w", r.subject, err)
		}
		if len(reasons) > 0 {
			p.breaking = []string{registryRefuses}
		}
	}
	return nil
}
