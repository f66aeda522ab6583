package publish

import (
	"fmt"
	"slices"
	"strings"

	"github.com/rowcast/rowcast/internal/fault"
	"github.com/rowcast/rowcast/pipeline/state"
	"github.com/rowcast/rowcast/schema"
	"github.com/rowcast/rowcast/source"
)

// Define implements source.Emitter. All that can block or fail comes before
// apply, and can be done again if the position does not get past it.
func (e *emitter) Define(at source.Origin, changes []source.Change) ([]source.Projection, error) {
	if e.mark != nil && !e.strict {
		if err := e.seal(); err != nil {
			return nil, err
		}
	}
	plans, err := e.plan(e.live, e.state, changes)
	if err != nil {
		return nil, err
	}
	for _, step := range []func([]*plan) error{e.admit, e.openTopics, e.openChangeLog, e.register, e.retireKeys} {
		if err := step(plans); err != nil {
			return nil, err
		}
	}
	fault.Point("publish.registered")
	projections := make([]source.Projection, len(plans))
	for i, p := range plans {
		e.apply(at, p)
		projections[i] = p.projection
	}
	if e.mark == nil {
		e.exposeRetired()
	}
	return projections, nil
}

// admit blocks on the breaking changes that nobody has accepted.
func (e *emitter) admit(plans []*plan) error {
	var waiting []state.Acceptance
	var causes []string
	for _, p := range plans {
		missing := slices.DeleteFunc(slices.Clone(p.breaking), func(reason string) bool { return e.accepts(p, reason) })
		if len(missing) == 0 {
			continue
		}
		for _, reason := range missing {
			waiting = append(waiting, state.Acceptance{Table: p.ID, Reason: reason})
		}
		cause := fmt.Sprintf("%s: %s", p.ID, strings.Join(missing, "; "))
		if p.Kind == source.Altered || p.Kind == source.Created {
			cause += fmt.Sprintf(", by the statement %.300s", strings.Join(strings.Fields(p.Statement), " "))
		}
		causes = append(causes, cause)
	}
	if waiting == nil {
		return nil
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	e.waiting = waiting
	return fault.Block(fault.BreakingChange,
		fmt.Sprintf("when consumers are ready for it, run `rowcast schemas accept %s`", e.opts.Pipeline),
		"breaking change to %s", strings.Join(causes, ", and to "))
}

func (e *emitter) accepts(p *plan, reason string) bool {
	acceptance := state.Acceptance{Table: p.ID, Reason: reason}
	if slices.Contains(e.state.Control.Accepted, acceptance) {
		p.accepted = append(p.accepted, acceptance)
		return true
	}
	return e.opts.Config.OnBreakingChange == "accept"
}

// apply makes a plan the table's present state.
func (e *emitter) apply(at source.Origin, p *plan) {
	t := p.next
	if old := e.byID[p.ID]; old != nil {
		delete(e.encoders, old.table.Definition)
		delete(e.byID, p.ID)
	}
	if t.Definition == nil {
		return // the end of a table that was never defined
	}
	if p.rekey || p.prev.Published() && !slices.Equal(p.prev.Describe().Key, t.Describe().Key) {
		t.KeySince = e.seq + 1
	}
	if p.publishes() {
		t.Notes = e.notes(t)
		enc := e.newEncoder(p)
		e.encoders[p.Table], e.byID[p.ID] = enc, enc
	} else if t.Held != "" && t.Held != p.prev.Held {
		e.opts.Log.Warn("table held back", "table", p.ID.String(), "reason", t.Held)
	}
	if p.isVersion() {
		t.Version++
		e.recordVersion(at, p)
	}
	if len(p.accepted) > 0 {
		e.setControl(func(c *state.Control) {
			c.Accepted = slices.DeleteFunc(slices.Clone(c.Accepted), func(a state.Acceptance) bool { return slices.Contains(p.accepted, a) })
		})
	}
	if entry := t.Entry(); p.prev.Definition == nil || string(entry.Value) != string(p.prev.Entry().Value) {
		e.store(entry)
	}
	e.mu.Lock()
	e.state.Tables[p.ID] = t
	e.queue.redefined(t, p.Kind != source.Resumed || p.load)
	e.mu.Unlock()
	e.stageWork(p)
}

func (e *emitter) stageWork(p *plan) {
	// What a statement implies is reconciliation, which a table can do without.
	implied := p.Kind == source.Altered && !p.rekey && p.prev.Live() || p.Kind == source.Created && !p.rekey && p.prev.Published()
	implied = implied && p.reason != optionsReason
	if !p.publishes() || !p.load && !p.compare || implied && !e.byID[p.ID].reconcile {
		return
	}
	e.strict, e.staged = true, append(e.staged, func() {
		if p.load {
			e.queue.load(state.Work{Table: p.ID, Reason: p.reason, Paced: implied})
		}
		if p.compare {
			e.queue.compare(p.next, nil, p.reason)
		}
	})
}

// isVersion reports whether the change belongs in the table's history.
func (p *plan) isVersion() bool {
	switch p.Kind {
	case source.Created, source.Altered, source.Dropped:
		return true
	case source.Released:
		return false
	}
	return len(p.diff) > 0 || p.prev.Dropped || p.prev.Schema.ID != p.next.Schema.ID || p.rekey
}

func (e *emitter) newEncoder(p *plan) *encoder {
	t := p.next
	_, options, _ := e.opts.Config.optionsOf(t)
	enc := &encoder{
		table: t, layout: e.layoutOf(t), to: e.destination(t.Topic, t.Partitions), key: p.projection.Key, valueID: t.WrittenID(),
		names:     schema.AppendBytes(schema.AppendBytes(nil, t.ID.DB), t.ID.Name),
		reconcile: options.reconciles(),
	}
	for _, text := range []string{e.opts.Version, "mysql", e.opts.Pipeline} {
		enc.lead = schema.AppendBytes(enc.lead, text)
	}
	for _, s := range p.streams {
		stream := e.state.Streams[s.Topic]
		enc.streams = append(enc.streams, route{
			to: e.destination(s.Topic, stream.Partitions), column: []int{s.column}, former: s.former, keyID: stream.KeyID, valueID: t.Streams[s.subject],
		})
	}
	return enc
}

// layoutOf returns the layout of the schema that a table's records carry now.
func (s *session) layoutOf(t *state.Table) *layout {
	l, _ := newLayout(t, writtenFields(t, s.state.Schemas), s.opts.Config.HashSecret) // the plan ends a pin that does not fit
	return l
}

func writtenFields(t *state.Table, schemas map[int32]state.Schema) []schema.Field {
	if t.Pin != 0 {
		return schemas[t.Pin].Fields
	}
	return t.Fields
}
