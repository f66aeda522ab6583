package publish

import (
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/rowcast/rowcast/internal/fault"
	"github.com/rowcast/rowcast/pipeline/state"
	"github.com/rowcast/rowcast/schema"
	"github.com/rowcast/rowcast/source"
)

const (
	// backlogAge is how long a Kafka transaction gathers a backlog.
	backlogAge = 400 * time.Millisecond
	// splitAge is how long it waits for the end of one database transaction,
	// well inside the broker's time-out.
	splitAge = 20 * time.Second
	// commitGap follows each commit. The broker needs about as long to write the
	// markers, and a steady trickle of rows then takes half as many transactions.
	commitGap = time.Millisecond
)

// transaction is what the open Kafka transaction holds.
type transaction struct {
	began    time.Time
	last     uint64
	progress *state.Progress
	// within is set while it ends in the middle of a database transaction.
	within bool
	// urgent is set once anyone waits for it.
	urgent             bool
	rows, bytes, extra int64
}

// due returns how long the transaction may still stay open.
func (t *transaction) due(idle bool) time.Duration {
	switch {
	case t.within:
		return splitAge - time.Since(t.began)
	case t.urgent && idle:
		return 0
	}
	return backlogAge - time.Since(t.began)
}

// newPartitioner hashes keys as Java's producer does, which other writers and joins rely on.
func newPartitioner() kgo.TopicPartitioner { return kgo.StickyKeyPartitioner(nil).ForTopic("") }

// commitLoop produces units until the outbox is closed.
func (s *session) commitLoop() error {
	var (
		open        *transaction
		timer       = time.NewTimer(0)
		partitioner = newPartitioner()
	)
	defer timer.Stop()
	for {
		timer.Stop()
		if open != nil {
			timer.Reset(open.due(false))
		}
		select {
		case u, ok := <-s.outbox.units:
			if !ok {
				return s.commit(open)
			}
			if open == nil {
				if u.rows > 0 {
					fault.Point("publish.before-begin")
				}
				open = &transaction{began: time.Now()}
			}
			s.produce(open, u, partitioner)
		case <-timer.C:
		}
		if err := s.log.Err(); err != nil {
			return err
		}
		if open.due(len(s.outbox.units) == 0) <= 0 {
			if err := s.commit(open); err != nil {
				return err
			}
			open = nil
			time.Sleep(commitGap)
		}
	}
}

func (s *session) produce(t *transaction, u *unit, partitioner kgo.TopicPartitioner) {
	t.last, t.urgent = u.number, t.urgent || u.boundary == source.CaughtUp
	t.rows, t.bytes, t.extra = t.rows+u.rows, t.bytes+int64(len(u.data)), t.extra+u.deadLetters
	if u.progress != nil {
		t.progress, t.within = u.progress, u.boundary == source.Within
		if fault.Sabotaged("early-position") {
			s.log.produceEntries(s.late, u.progress.Entry())
			_ = s.log.Commit(s.late) // the loop asks Err
		}
	}
	s.log.produceEntries(s.late, u.entries...)
	for _, r := range u.extra {
		s.log.Produce(s.late, r)
	}

	// One count more than the records keeps the unit until this loop is done with it.
	u.unacked.Store(int32(len(u.spans)) + 1)
	release := func() {
		if u.unacked.Add(-1) == 0 {
			s.outbox.room.Release(u.cost)
			u.recycle()
		}
	}
	promise := func(r *kgo.Record, err error) { s.log.Done(r, err); release() }
	u.records = slices.Grow(u.records[:0], len(u.spans))[:len(u.spans)]
	for i, span := range u.spans {
		r := &u.records[i]
		*r = kgo.Record{Topic: span.to.topic, Value: u.bytes(span.value), Timestamp: u.sealed, Partition: max(span.partition, 0)}
		if span.key != (extent{}) {
			r.Key = u.bytes(span.key)
			if span.partition == anyPartition && span.to.partitions > 1 {
				r.Partition = int32(partitioner.Partition(r, span.to.partitions))
			}
		}
		if span.tombstone {
			u.headers = append(u.headers, kgo.RecordHeader{Key: schema.SeqHeader, Value: r.Value})
			r.Headers, r.Value = u.headers[len(u.headers)-1:], nil
		}
		s.log.ProduceThen(s.late, r, promise)
	}
	if u.rows > 0 {
		fault.Point("publish.produced")
	}
	release()
}

func (s *session) commit(t *transaction) error {
	if t == nil {
		return nil
	}
	if t.progress != nil {
		s.log.produceEntries(s.late, t.progress.Entry())
	}
	fault.Point("publish.before-commit")
	if err := s.log.Commit(s.late); err != nil {
		return err
	}
	fault.Point("publish.after-commit")
	s.rows.Add(t.rows)
	s.bytes.Add(t.bytes)
	s.deadLetters.Add(t.extra)

	s.mu.Lock()
	defer s.mu.Unlock()
	o := s.outbox
	o.committed, o.oldest = t.last, time.Time{}
	if o.sent > o.committed {
		o.oldest = t.began
	}
	if t.progress != nil && t.progress.Position != nil {
		o.position, o.connected = t.progress.Position, true
	}
	close(o.moved)
	o.moved = make(chan struct{})
	return nil
}
