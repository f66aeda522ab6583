package mysql

import (
	"errors"
	"fmt"
	"slices"

	"github.com/rowcast/rowcast/internal/fault"
	"github.com/rowcast/rowcast/schema"
	"github.com/rowcast/rowcast/source"
	"github.com/rowcast/rowcast/source/mysql/binlog"
	"github.com/rowcast/rowcast/source/mysql/value"
)

const (
	// splitWeight is how much of a transaction goes between two Commits. A row
	// weighs rowWeight more than its cells, for the record that it becomes.
	splitWeight = 1 << 20
	rowWeight   = 256
)

func (s *stream) rowsEvent(e *binlog.Event, ready *decoded) error {
	v, err := s.verdictOn(e.Table)
	if err != nil {
		return err
	}
	if v.cascades != nil && !e.Unchecked && e.Change() != value.Write {
		s.cascade(v.cascades, e)
	}
	switch {
	case v.unreadable:
		s.suspect(v.id, source.Hint{})
		return s.weigh(0)
	case v.plan == nil:
		return s.weigh(0)
	case ready == nil || ready.verdict != v || s.txn.resuming:
		return s.decodeRows(v, e)
	}
	rows := ready.batch.Images()
	if ready.batch.Op == source.Update {
		rows /= 2
	}
	return s.emit(v, &ready.batch, rows)
}

// decodeRows emits an event's rows, except those that an earlier attempt did.
func (s *stream) decodeRows(v *verdict, e *binlog.Event) error {
	t, rows, b := &s.txn, &s.rows, &s.batch
	defer s.trimBatch()
	first := *t.seen.of(v.name)
	bad := rows.Reset(v.plan, e.Change(), e.Body)
	if bad == nil && rows.Thin() {
		return s.thinRows(v)
	}
	for bad == nil && rows.More() {
		if t.resuming && *t.seen.of(v.name) < *t.done.of(v.name) {
			bad = s.skipRow(v)
			continue
		}
		var n int
		b.Reset()
		n, bad = v.piece(rows, b)
		if err := s.emit(v, b, n); err != nil {
			return err
		}
		doubt, ok := errors.AsType[*value.LabelError](bad)
		if !ok {
			continue
		}
		next, err := s.settleDoubt(v, e.Table, doubt)
		if err != nil {
			return err
		}
		if next == nil {
			bad = s.skipRow(v)
			continue
		}
		v, bad = next, rows.Reset(next.plan, e.Change(), e.Body)
		for n := *t.seen.of(v.name) - first; n > 0 && bad == nil; n-- {
			bad = rows.Skip()
		}
	}
	if bad != nil {
		return s.refuse([]schema.TableID{v.id}, "", "the rows of %s at %s cannot be read: %v", v.id, s.place(), bad)
	}
	return nil
}

func (s *stream) skipRow(v *verdict) error {
	*s.txn.seen.of(v.name)++
	s.txn.row++
	return s.rows.Skip()
}

// settleDoubt returns a verdict that knows the label, or nil if an operator has
// chosen to pass over the rows that hold it.
func (s *stream) settleDoubt(v *verdict, m *binlog.TableMap, doubt *value.LabelError) (*verdict, error) {
	column := v.table.Columns[doubt.Column].Name
	name := fmt.Sprintf("%s/%s/%d", v.id, column, doubt.Label)
	if !slices.Contains(s.skips, name) { // the search may scan the table
		if learnt, err := s.learnLabel(v.id, doubt); err != nil {
			return nil, err
		} else if learnt {
			return s.verdictOn(m)
		}
	}
	s.suspect(v.id, source.Hint{})
	return nil, s.stick(name, fault.UnknownDefinition, "store that label in a row and restart the pipeline, or ",
		"a row of %s at %s holds label %d of %s, whose ? may stand for an emoji; no row holds it now, and binlog_row_metadata was not FULL",
		v.id, s.place(), doubt.Label+1, column)
}

// trimBatch lets go of the memory that one large row took.
func (s *stream) trimBatch() {
	if cap(s.batch.Data) > 4*pieceBytes {
		s.batch = source.Batch{}
	}
}

// emit passes on a batch that stands for some rows. Those of a versioned
// table's history leave it empty.
func (s *stream) emit(v *verdict, b *source.Batch, rows int) error {
	t := &s.txn
	if len(b.Ends) > 0 {
		b.Origin, b.FirstRow, s.dirty = *t.spelt(), t.row, true
		if err := s.reads.Rows(b, s.at); err != nil {
			return err
		}
	}
	t.row += rows
	*t.seen.of(v.name) += int64(rows)
	return s.weigh(len(b.Data) + rows*rowWeight)
}

// weigh splits a transaction that has given the emitter enough to hold.
func (s *stream) weigh(weight int) error {
	if s.weight += weight; s.weight < splitWeight {
		return nil
	}
	return s.Commit(source.Within)
}

// thinRows has the keys of partial images read again. They are not counted as
// emitted, since asking twice does no harm.
func (s *stream) thinRows(v *verdict) error {
	s.warn("thin "+v.name, fmt.Sprintf("the binlog has partial rows of %s, which are read again instead of streamed; "+
		"clients should leave binlog_row_image at FULL, and a generated column that MariaDB logs wrongly can be excluded", v.id))
	key, b := v.table.Key, &s.batch
	for s.rows.More() {
		b.Reset()
		n, err := v.piece(&s.rows, b)
		s.gauges.thinRows.Add(int64(n))
		hint := source.Hint{Columns: key}
		for image := range b.Images() {
			if !value.Has(b, image, key) {
				hint.Columns = nil
				break
			}
			hint.Values = append(hint.Values, b.AppendKey(nil, image, key))
		}
		if err != nil || hint.Columns == nil {
			hint = source.Hint{}
		}
		if s.suspect(v.id, hint); err != nil {
			break
		}
	}
	return s.weigh(0)
}

func (s *stream) suspect(id schema.TableID, hint source.Hint) {
	if _, defined := s.tables[id]; defined {
		s.dirty, s.weight = true, s.weight+(1+len(hint.Values))*rowWeight
		s.reads.Suspect(id, hint)
	}
}
