package s3

import (
	"github.com/rowcast/rowcast/schema/avro"
	"github.com/rowcast/rowcast/sink"
)

const millisPerDay = 86_400_000

// partition is what a writer holds of one Kafka partition.
type partition struct {
	id         sink.Partition
	topic      *sink.Topic
	catalog    *catalog
	committer  *committer
	generation int64
	// fold is the offset below which a rebuild wants only current rows.
	fold int64

	// next is the offset after the last record taken, and sealed the same for
	// the last record that was handed to a commit.
	next, sealed int64
	batches      []*batch
	open         map[batchKey]*batch
	latest       *batch // the one that took the last row other than a delete
	bytes        int64
	afterDelete  bool

	// flight is the commit under way, which alone may use committer.
	flight *flight
}

// batch is the rows of one future file.
type batch struct {
	batchKey
	queue
	demand
	count int64
}

// batchKey sorts rows into files. Each schema has its own, so versions that
// alternate do not rotate anything.
type batchKey struct {
	table   *table
	keyPlan *avro.Plan
	day     int64
}

// flight is a commit that runs beside the consumer.
type flight struct {
	done chan struct{}
	err  error
}

// wants reports whether a record belongs in the files at all.
func (p *partition) wants(r *sink.Record, format Format) bool {
	repeated := p.afterDelete
	p.afterDelete = r.Op == 'd'
	switch {
	case r.Tombstone(): // news only where no envelope has told of the delete
		return p.topic.Table == "" && !repeated && format != Avro
	case r.Kafka.Offset < p.fold:
		return r.After != nil
	}
	return true
}

func (p *partition) batchFor(t *table, r *sink.Record) *batch {
	key := batchKey{table: t, day: r.Millis / millisPerDay}
	if r.Millis%millisPerDay < 0 {
		key.day--
	}
	if !t.foreign {
		key.keyPlan = r.KeyPlan
	}
	b := p.open[key]
	if b == nil {
		b = newBatch(key, r.Seq)
		p.open[key], p.batches = b, append(p.batches, b)
	}
	// Another producer's record types may alternate, and a repair's delete may
	// have an old schema. Neither means that the table has moved on.
	if b != p.latest && !t.foreign && r.Op != 'd' {
		p.moveTo(b, r.Seq)
	}
	return b
}

func newBatch(key batchKey, seq int64) *batch {
	b := &batch{batchKey: key, shape: key.table.shape, seq: seq}
	if key.keyPlan != nil {
		for _, field := range key.keyPlan.Type.Fields {
			b.Key = append(b.Key, field.Column)
		}
	}
	return b
}

// moveTo notes that the table has a batch's types at seq.
func (p *partition) moveTo(b *batch, seq int64) {
	if !b.present {
		b.seq, b.present = seq, true
		if p.latest != nil && !p.latest.fits(b.shape) {
			clear(p.open) // should the old types come back, that is a third folder
			p.open[b.batchKey] = b
		}
	}
	p.latest = b
}

// take hands over the batches, and starts anew.
func (p *partition) take() []*batch {
	batches := p.batches
	p.batches, p.latest, p.bytes, p.sealed = nil, nil, 0, p.next
	clear(p.open)
	return batches
}
