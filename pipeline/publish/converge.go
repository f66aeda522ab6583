package publish

import (
	"context"
	"errors"
	"slices"

	"github.com/rowcast/rowcast/internal/api"
	"github.com/rowcast/rowcast/pipeline/state"
	"github.com/rowcast/rowcast/pipeline/verify"
	"github.com/rowcast/rowcast/schema/avro"
	"github.com/rowcast/rowcast/source"
)

// keysPerRead is the most that a source takes in one request.
const keysPerRead = 10_000

// Verify compares one table with its topic and with stores, and with repair
// sends the differing keys again. deliver must return when all that the table's
// topic holds is in those stores.
func (c *Capture) Verify(
	ctx context.Context, table string, stores []verify.Store, deliver func(context.Context) error, repair bool,
) (report api.Verification, err error) {
	err = c.withSession(ctx, func(ctx context.Context, s *session) error {
		s.hurry(1)
		defer s.hurry(-1)
		for {
			t, err := s.liveTable(table)
			if err != nil {
				return err
			}
			var fix verify.Fix
			if repair {
				fix = func(differences []verify.Difference) error { return s.mend(ctx, t, differences) }
			}
			comparison := s.comparison(t, s.settle)
			comparison.Deliver = deliver
			report, err = verify.Verify(ctx, comparison, stores, fix)
			again := err == nil && s.redefinedSince(t) || errors.Is(err, source.ErrRedefined)
			if again || err == nil && repair {
				err = s.settle(ctx)
			}
			if err != nil || !again {
				return err
			}
		}
	})
	return report, err
}

func (s *session) redefinedSince(t *state.Table) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.state.Tables[t.ID].Version != t.Version
}

// mend repairs for `verify`, taking its turn among the table's owed reads.
func (s *session) mend(ctx context.Context, t *state.Table, differences []verify.Difference) error {
	err := s.await(ctx, func(q *queue) bool {
		free := !q.busy[t.ID]
		q.busy[t.ID] = true
		return free
	})
	if err != nil {
		return err
	}
	defer func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if delete(s.queue.busy, t.ID); !t.Keyed() {
			s.queue.compare(t, nil, "verify found a difference")
		}
		s.queue.wake()
	}()
	if s.redefinedSince(t) {
		return source.ErrRedefined
	}
	return s.repair(ctx, t, differences)
}

// topicOf describes a table's topic to package verify.
func (s *session) topicOf(t *state.Table) verify.Table {
	return verify.Table{Name: t.ID.String(), Topic: t.Topic, Kafka: s.opts.Kafka, Plans: s.plans, KeyID: t.KeyID, SchemaID: t.WrittenID()}
}

// comparison adds the table's rows, as they would be published now.
func (s *session) comparison(t *state.Table, settle func(context.Context) error) verify.Table {
	s.mu.Lock()
	rows := s.layoutOf(t)
	s.mu.Unlock()
	table := s.topicOf(t)
	table.Settle, table.Pinned = settle, t.Pin != 0
	var keyColumns []int
	for _, f := range t.Key {
		i := t.Definition.Column(f.Column)
		if keyColumns = append(keyColumns, i); rows.fieldOf[i] >= 0 {
			table.Key = append(table.Key, rows.fields[rows.fieldOf[i]].Name)
		}
	}
	if len(table.Key) < len(keyColumns) {
		table.Key = nil // a pin leaves part of the key out of the row
	}
	var key, row []byte
	var dates []verify.Verbatim
	table.Scan = func(ctx context.Context, each func(key, row []byte, verbatim []verify.Verbatim) error) error {
		return s.source.Read(ctx, source.ReadRequest{Table: t.ID, Paced: s.paced, Into: func(b *source.Batch) error {
			if b.Table != t.Definition {
				return source.ErrRedefined
			}
			for image := range b.Images() {
				key, row, dates = b.AppendKey(key[:0], image, keyColumns), rows.appendRow(row[:0], b, image), dates[:0]
				rows.eachVerbatim(b, image, func(field, text string) { dates = append(dates, verify.Verbatim{Field: field, Text: text}) })
				if err := each(key, row, dates); err != nil {
					return err
				}
			}
			return nil
		}})
	}
	return table
}

// reconcile sends again the rows that hints point to or, without hints, those
// on which the table and its topic differ.
func (s *session) reconcile(ctx context.Context, t *state.Table, hints []*hint) error {
	if !t.Keyed() {
		return nil // it lost its key since, and is loaded for that
	}
	if err := s.flush(ctx); err != nil {
		return err
	}
	fix := func(differences []verify.Difference) error { return s.repair(ctx, t, differences) }
	if hints == nil {
		return verify.Diff(ctx, s.comparison(t, s.flush), fix)
	}
	var search []*hint
	for _, h := range hints {
		if h.unsent {
			if err := verify.Older(ctx, s.topicOf(t), t.Loaded, fix); err != nil {
				return err
			}
			continue
		}
		if !h.keys {
			search = append(search, h)
			continue
		}
		// Keys are read at once; only a deleted one needs its row from the topic.
		lost := &hint{keys: true}
		for keys := range slices.Chunk(distinct(h.tuples), keysPerRead) {
			r := &request{}
			if err := s.read(ctx, r, source.ReadRequest{Table: t.ID, Keys: keys, Paced: s.paced}); err != nil {
				return err
			}
			lost.tuples = append(lost.tuples, r.lost...)
		}
		if len(lost.tuples) > 0 {
			search = append(search, lost)
		}
	}
	if len(search) == 0 {
		return nil
	}
	return verify.Select(ctx, s.topicOf(t), newMatcher(search).matches, fix)
}

func distinct(tuples [][]byte) [][]byte {
	seen := make(map[string]bool, len(tuples))
	return slices.DeleteFunc(slices.Clone(tuples), func(tuple []byte) bool {
		again := seen[string(tuple)]
		seen[string(tuple)] = true
		return again
	})
}

// repair reads keys again. Each surfaces in the stream as its row or a delete.
func (s *session) repair(ctx context.Context, t *state.Table, differences []verify.Difference) error {
	for batch := range slices.Chunk(differences, keysPerRead) {
		rows, err := s.remainsOf(ctx, t, batch)
		if err != nil {
			return err
		}
		r, keys := &request{before: map[string]*remains{}}, make([][]byte, 0, len(batch))
		for i, d := range batch {
			if r.before[string(d.Key)] == nil {
				r.before[string(d.Key)], keys = rows[i], append(keys, d.Key)
			}
		}
		if err := s.read(ctx, r, source.ReadRequest{Table: t.ID, Keys: keys, Paced: s.paced}); err != nil {
			return err
		}
	}
	return nil
}

// narrow restates a source's hint in the topic's terms. It returns nil when
// the topic does not hold those columns as the hint spells them.
func (enc *encoder) narrow(from source.Hint) *hint {
	if len(from.Columns) == 0 {
		return nil
	}
	h := &hint{keys: slices.Equal(from.Columns, enc.key)}
	if h.keys && enc.movable() {
		return nil // a key read at once would come without the entity that its row had
	}
	for _, i := range from.Columns {
		if h.keys {
			break
		}
		column, n := enc.table.Definition.Columns[i], enc.fieldOf[i]
		if n < 0 || column.Type.IsDate() || enc.fields[n].Wire != column.Type.Wire() {
			return nil
		}
		h.fields, h.optional = append(h.fields, enc.fields[n].Name), append(h.optional, column.Nullable)
	}
	for _, tuple := range from.Values {
		h.tuples = append(h.tuples, slices.Clone(tuple))
	}
	return h
}

// matcher finds the records that hints point to.
type matcher struct {
	hints  []*hint
	wanted []map[string]bool
	cells  [][]byte
	tuple  []byte
}

func newMatcher(hints []*hint) *matcher {
	m := &matcher{hints: hints, wanted: make([]map[string]bool, len(hints))}
	for i, h := range hints {
		m.wanted[i] = make(map[string]bool, len(h.tuples))
		for _, tuple := range h.tuples {
			m.wanted[i][string(tuple)] = true
		}
	}
	return m
}

// matches errs towards true: reading a row again does no harm.
func (m *matcher) matches(plan *avro.Plan, key, row []byte) bool {
	var err error
	if m.cells, err = plan.Row.Cells(m.cells[:0], row); err != nil {
		return true
	}
	for i, h := range m.hints {
		m.tuple = m.tuple[:0]
		if h.keys {
			m.tuple = append(m.tuple, key...)
		}
		for n, name := range h.fields {
			at := plan.Row.Field(name)
			if at < 0 {
				return true
			}
			cell := m.cells[at]
			if _, optional := plan.Row.Fields[at].Type.Optional(); optional && !h.optional[n] {
				cell = cell[1:]
			} else if !optional && h.optional[n] {
				m.tuple = append(m.tuple, 2)
			}
			m.tuple = append(m.tuple, cell...)
		}
		if m.wanted[i][string(m.tuple)] {
			return true
		}
	}
	return false
}
