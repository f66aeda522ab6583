package publish

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/rowcast/rowcast/pipeline/state"
	"github.com/rowcast/rowcast/pipeline/verify"
	"github.com/rowcast/rowcast/schema"
	"github.com/rowcast/rowcast/schema/avro"
	"github.com/rowcast/rowcast/source"
)

// remains is the before image of a row that MySQL no longer has.
type remains struct {
	plan *avro.Plan
	row  []byte
	// verbatim holds keys and values in turn.
	verbatim []string
}

// remainsOf takes a row from the topic, under the schema that it was written
// with. Where the topic has none, or that would bring back a column since
// hidden or break a pin, the row holds the key and defaults.
func (s *session) remainsOf(ctx context.Context, t *state.Table, d verify.Difference) (*remains, error) {
	if d.Value == nil {
		return s.keyOnly(ctx, t, d.Key)
	}
	plan, data, err := s.plans.Unframe(ctx, d.Value)
	if err != nil {
		return nil, err
	}
	if plan.ID != t.WrittenID() && (len(t.Excluded)+len(t.Hashed) > 0 || t.Pin != 0) {
		return s.keyOnly(ctx, t, d.Key)
	}
	change, err := plan.Locate(data)
	if err != nil {
		return nil, err
	}
	r := &remains{plan: plan, row: change.After}
	if change.Verbatim != nil {
		in := avro.NewReader(change.Verbatim)
		in.Branch(plan.Verbatim)
		for n := in.Block(); n > 0; n = in.Block() {
			for range n {
				name, text := string(in.Bytes()), string(in.Bytes())
				if field, ok := strings.CutPrefix(name, "after."); ok {
					r.verbatim = append(r.verbatim, "before."+field, text)
				}
			}
		}
	}
	return r, nil
}

func (s *session) keyOnly(ctx context.Context, t *state.Table, key []byte) (*remains, error) {
	keyPlan, err := s.plans.Get(ctx, t.KeyID)
	if err != nil {
		return nil, err
	}
	cells, err := keyPlan.Type.Cells(nil, key)
	if err != nil {
		return nil, fmt.Errorf("read a key of %s: %w", t.ID, err)
	}
	r := &remains{}
	if r.plan, err = s.plans.Get(ctx, t.WrittenID()); err != nil {
		return nil, err
	}
	s.mu.Lock()
	fields := writtenFields(t, s.state.Schemas)
	s.mu.Unlock()
	for _, f := range fields {
		if i := slices.IndexFunc(t.Key, func(k schema.Field) bool { return k.Column == f.Column }); i >= 0 && i < len(cells) {
			r.row = f.AppendCell(r.row, cells[i], t.Key[i].Shape)
		} else {
			r.row = append(r.row, f.DefaultCell()...)
		}
	}
	return r, nil
}

// Missing implements source.Emitter.
func (e *emitter) Missing(id uint64, at source.Origin, keys [][]byte) error {
	e.mu.Lock()
	r := e.queue.requests[id]
	e.mu.Unlock()
	if r == nil || e.byID[r.table] == nil {
		return nil // given up, and owed again
	}
	enc := e.byID[r.table]
	e.setOrigin(enc, at, true)
	for _, key := range keys {
		before := r.before[string(key)]
		if before == nil {
			r.lost = append(r.lost, slices.Clone(key))
			continue
		}
		value, err := e.writeDelete(enc, anyPartition, enc.table.KeyID, key, before)
		if err == nil && value != (extent{}) {
			err = e.routeDelete(enc, before, value)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// writeDelete returns no value for a delete that was too large and has been
// skipped. Its tombstone is written all the same.
func (e *emitter) writeDelete(enc *encoder, partition, keyID int32, key []byte, before *remains) (value extent, err error) {
	u := e.unit
	start, record := len(u.data), span{to: enc.to, partition: partition}
	u.data = append(schema.AppendFrame(u.data, keyID), key...)
	record.key = u.since(start)
	from := len(u.data)
	u.data = append(append(append(schema.AppendFrame(u.data, before.plan.ID), 2), before.row...), 0)
	u.data = appendVerbatimMap(e.appendSource(u.data, 0, source.Delete), before.verbatim)
	record.value = u.since(from)
	if kept, err := e.keep(enc, nil, record, before.row); err != nil {
		return extent{}, err
	} else if kept {
		value = record.value
	}
	e.tombstone(record)
	return value, nil
}

func (e *emitter) routeDelete(enc *encoder, before *remains, value extent) error {
	row := before.plan.Row
	for i := range enc.streams {
		r := &enc.streams[i]
		cells, err := row.Cells(nil, before.row)
		if err != nil {
			return fmt.Errorf("read a row of %s from its topic: %w", enc.table.ID, err)
		}
		// A row written before the entity's column existed belongs to none.
		if n := enc.fieldOf[r.column[0]]; n >= 0 && row.Field(enc.fields[n].Name) >= 0 {
			at := row.Field(enc.fields[n].Name)
			_, optional := row.Fields[at].Type.Optional()
			if err := e.toStream(r, cells[at], optional, value, before.plan.ID); err != nil {
				return err
			}
		}
	}
	return nil
}

// retireKeys deletes each old key where it lies, before the first record under
// a new key or partition count. Compaction would never remove such a row.
func (e *emitter) retireKeys(plans []*plan) error {
	for _, p := range plans {
		if !p.publishes() {
			continue
		}
		var err error
		switch {
		case p.rekey:
			err = e.retire(p, p.prev)
		case p.oldKeyID != 0 && p.oldKeyID != p.next.KeyID || p.misplaced:
			earlier := *p.next
			earlier.KeyID = p.oldKeyID
			p.load, err = true, e.retire(p, &earlier)
		}
		if err == nil {
			err = e.setPolicy(p)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (e *emitter) retire(p *plan, old *state.Table) error {
	// The load is owed first, in case the process dies and the change is undone.
	e.mu.Lock()
	e.queue.redefined(old, true)
	e.queue.hold(old.ID)
	e.mu.Unlock()
	if err := e.sync(e.live); err != nil {
		return err
	}
	// The unit holds the state of this statement, which must not go ahead of it.
	statement := e.unit
	defer func() { e.unit = statement }()
	enc := e.newEncoder(p)
	enc.valueID = old.WrittenID()
	e.setOrigin(enc, source.Origin{File: e.stored.File, Pos: e.stored.Offset, Millis: time.Now().UnixMilli()}, true)
	write := func(fill func() error) error {
		e.unit = newUnit()
		if err := fill(); err != nil {
			return err
		}
		e.unit.boundary, e.unit.progress = source.Between, &state.Progress{Position: e.storedPosition(), Seq: e.seq}
		_, err := e.send(e.live, e.unit, nil)
		return err
	}
	var err error
	if old.KeyID == 0 {
		err = write(func() error { e.truncate(enc); return nil })
	} else {
		err = verify.Select(e.live, e.topicOf(old), nil, func(live []verify.Difference) error {
			return write(func() error {
				for _, d := range live {
					before, err := e.remainsOf(e.live, old, d)
					if err != nil {
						return err
					}
					if _, err := e.writeDelete(enc, d.Partition, old.KeyID, d.Key, before); err != nil {
						return err
					}
				}
				return nil
			})
		})
	}
	if err != nil {
		return err
	}
	return e.sync(e.live)
}
