package publish

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/rowcast/rowcast/internal/fault"
	"github.com/rowcast/rowcast/pipeline/state"
	"github.com/rowcast/rowcast/schema"
	"github.com/rowcast/rowcast/source"
)

// tableSet is a pipeline's tables, as they stand while changes are planned.
type tableSet = map[schema.TableID]*state.Table

// plan is what one change means. Making it touches nothing, so `check` and
// `schemas check` see exactly what the pipeline would do.
type plan struct {
	source.Change
	// prev is empty, not nil, for a table that is new.
	prev, next *state.Table
	projection source.Projection
	streams    []streamPlan
	diff       []string
	breaking   []string
	// rekey says that the keys in the topic must be retired.
	rekey bool
	// oldKeyID is the key schema of the records in a topic that was found, not made.
	// misplaced says that some lie where its present partition count would not put them.
	oldKeyID  int32
	misplaced bool
	// load and compare are the reads that the change makes owed, for reason.
	load, compare bool
	reason        string
	// accepted lists the acceptances that the change uses up.
	accepted []state.Acceptance
}

func (p *plan) publishes() bool { return p.Table != nil && p.next.Held == "" }

// planner plans the changes of one statement against the tables that they leave.
type planner struct {
	Options
	tables  tableSet
	schemas map[int32]state.Schema
	streams map[string]state.Stream
	// first is set when the pipeline has no tables yet.
	first  bool
	topics map[string]bool
	// latest returns the definitions that the server has now, which the stream may not have reached.
	latest func() []*schema.Table
}

func (c *Capture) plan(ctx context.Context, from *state.State, changes []source.Change) ([]*plan, error) {
	tables := maps.Clone(from.Tables)
	pl := planner{
		Options: c.opts, tables: tables, schemas: from.Schemas, streams: maps.Clone(from.Streams),
		first: len(tables) == 0, topics: map[string]bool{},
		latest: sync.OnceValue(func() []*schema.Table { _, latest := c.opts.Inspector.Check(ctx); return latest }),
	}
	for _, t := range tables {
		pl.topics[schema.Collides(t.Topic)] = true
	}
	for _, stream := range c.opts.Config.Streams {
		pl.topics[schema.Collides(stream.Topic)] = true
	}
	// Every change speaks of the tables as they were before the statement.
	plans := make([]*plan, len(changes))
	for i := range changes {
		var err error
		if plans[i], err = pl.identify(changes, i); err != nil {
			return nil, err
		}
	}
	for _, p := range plans {
		tables[p.ID] = p.next
	}
	hiddenNames, unmatched := c.opts.Config.hiddenNames(tables), c.opts.Config.unmatched(tables)
	for _, p := range plans {
		if p.Table == nil {
			continue
		}
		pl.hold(p, hiddenNames, unmatched)
		if p.projection.Hold = p.next.Held != ""; !p.projection.Hold {
			if err := pl.derive(p); err != nil {
				return nil, err
			}
			p.owe()
		}
	}
	return plans, nil
}

// identify names the table and follows its columns through the change.
func (pl *planner) identify(changes []source.Change, i int) (*plan, error) {
	p := &plan{Change: changes[i], prev: pl.tables[changes[i].ID]}
	if p.prev == nil {
		topic := schema.TopicName(pl.Pipeline, p.ID, func(folded string) bool { return pl.topics[folded] })
		pl.topics[schema.Collides(topic)] = true
		p.prev = &state.Table{ID: p.ID, Topic: topic, Index: strings.ToLower(topic), Namespace: schema.Namespace(pl.Pipeline, p.ID)}
	}
	next := *p.prev
	p.next = &next
	next.Dropped = p.Kind == source.Dropped || p.Kind == source.Released && next.Dropped
	if next.Released = p.Kind == source.Released; p.Table == nil {
		return p, nil
	}
	next.Definition = p.Table
	was, from := p.prev, pl.tables[p.From]
	lineage := lineage{origins: p.Origins, guessed: p.Guessed || p.Origins == nil || p.Kind != source.Altered || from != nil}
	if p.Kind != source.Altered || p.Origins == nil {
		p.Origins = sameNames(p.prev.Definition, p.Table)
	}
	switch {
	case from != nil && p.Kind == source.Found && (from.OptionsName != "" || len(from.Excluded)+len(from.Hashed) > 0):
		// A table that was renamed brings its options along.
		was, next.OptionsName = from, from.OptionsName
		if lineage.origins == nil {
			lineage.origins = sameNames(from.Definition, p.Table)
		}
	case p.Kind == source.Altered:
		lineage.origins, lineage.replacement = p.Origins, from
	default:
		lineage.origins = p.Origins
	}
	p.diff = schema.Diff(p.prev.Definition, p.Table, p.Origins)
	pl.Config.hide(p.next, was, lineage)
	pl.linger(p.next, was, lineage.origins)
	return p, pl.checkNames(p.next)
}

func sameNames(previous, next *schema.Table) []string {
	origins := make([]string, len(next.Columns))
	for i, c := range next.Columns {
		if previous == nil {
			break
		}
		if j := previous.Column(c.Name); j >= 0 {
			origins[i] = previous.Columns[j].Name
		}
	}
	return origins
}

// derive works out the row, the key and the streams, and what in them is breaking.
func (pl *planner) derive(p *plan) error {
	t := p.next
	lapse(t, p.prev, p.Origins)
	pl.Config.exposeLapsed(t)
	p.projection.Omit = make([]bool, len(p.Table.Columns))
	var row []schema.Lineal
	for i, c := range p.Table.Columns {
		p.projection.Omit[i] = c.Internal || slices.Contains(t.Excluded, c.Name)
		if !p.projection.Omit[i] {
			row = append(row, schema.Lineal{Column: published(t, c), Origin: p.Origins[i]})
		}
		expose(t, p.prev, c.Name, p.Origins[i])
	}
	if len(row) == 0 {
		return fault.Block(fault.BadConfig, "publish a column, or leave the table out of `tables`", "table_options hides every column of %s", p.ID)
	}
	t.Fields = schema.Derive(p.prev.Fields, row)
	p.breaking = schema.Breaks(p.prev.Fields, t.Fields)
	if t.Pin != 0 {
		if _, problems := newLayout(t, pl.schemas[t.Pin].Fields, ""); len(problems) > 0 {
			p.breaking = append(p.breaking, fmt.Sprintf("the pin to schema %d ends, as %s", t.Pin, problems[0]))
			t.Pin, p.compare = 0, true
		}
	}
	if err := pl.deriveKey(p); err != nil {
		return err
	}
	return pl.planStreams(p)
}

func (pl *planner) deriveKey(p *plan) error {
	p.projection.Key = p.Table.NaturalKey()
	if _, o, _ := pl.Config.optionsOf(p.next); p.projection.Key == nil {
		for _, name := range o.Key {
			i := findColumn(p.next, name)
			if i < 0 {
				return fault.Block(fault.BadConfig, "name other columns in its `key`", "%s has no column %s at this place in the binlog", p.ID, name)
			}
			p.projection.Key = append(p.projection.Key, i)
		}
	}
	var key []schema.Lineal
	for _, i := range p.projection.Key {
		c := p.Table.Columns[i]
		if hidden(p.next, c.Name) {
			return fault.Block(fault.BadConfig, "publish it, since each record's key holds it in the clear",
				"table_options hides %s, a key column of %s", c.Name, p.ID)
		}
		key = append(key, schema.Lineal{Column: c, Origin: p.Origins[i]})
	}
	var same bool
	p.next.Key, same = schema.DeriveKey(p.prev.Key, key)
	if p.rekey = !same && p.prev.Published(); p.rekey {
		p.next.KeyID = 0
		p.breaking = append(p.breaking, fmt.Sprintf("the key changes from %s to %s", keyText(p.prev.Key), keyText(p.next.Key)))
	}
	return nil
}

func keyText(key []schema.Field) string {
	if len(key) == 0 {
		return "none"
	}
	parts := make([]string, len(key))
	for i, f := range key {
		parts[i] = f.Column + " " + f.String()
	}
	return "(" + strings.Join(parts, ", ") + ")"
}

const optionsReason = "table_options changed"

// owe decides which reads bring the topic up to date after the change.
func (p *plan) owe() {
	prev, next := p.prev, p.next
	rehidden := !slices.Equal(prev.Excluded, next.Excluded) || !slices.Equal(prev.Hashed, next.Hashed) ||
		len(next.Hashed) > 0 && prev.Options != next.Options
	switch {
	case p.rekey:
		p.load, p.reason = true, "the key changed"
	case p.Kind == source.Assumed:
	case !prev.Published():
		p.load, p.reason = p.Kind != source.Created, "first load"
	case p.Kind == source.Created:
		p.compare, p.reason = true, "the table was made anew"
	case p.Kind == source.Found || !prev.Live():
		p.load, p.compare, p.reason = len(p.diff) > 0 || rehidden, true, "its changes were not followed for a time"
	case p.Kind == source.Resumed:
		p.load, p.reason = rehidden, optionsReason
	case rehidden && prev.Options != next.Options:
		p.load, p.compare, p.reason = true, p.compare || p.Effect&source.SomeRows != 0, optionsReason
	default:
		p.load, p.compare = p.Effect&source.AllRows != 0, p.compare || p.Effect&source.SomeRows != 0
		p.reason = "a statement changed its rows"
	}
}
