package publish

import (
	"slices"
	"time"

	"github.com/rowcast/rowcast/pipeline/state"
	"github.com/rowcast/rowcast/pipeline/verify"
	"github.com/rowcast/rowcast/schema"
	"github.com/rowcast/rowcast/source"
)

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
	u.data = append(append(append(schema.AppendFrame(u.data, before.schemaID), 2), before.row...), 0)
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
			rows, err := e.remainsOf(e.live, old, live)
			if err != nil {
				return err
			}
			return write(func() error {
				for i, d := range live {
					if _, err := e.writeDelete(enc, d.Partition, old.KeyID, d.Key, rows[i]); err != nil {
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
