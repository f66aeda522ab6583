package verify

import (
	"context"
	"errors"
	"strconv"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/rowcast/rowcast/schema"
	"github.com/rowcast/rowcast/schema/avro"
)

// change is a record of the topic, taken apart.
type change struct {
	avro.Change
	// plan is nil for a tombstone, and for a value that is no envelope.
	plan *avro.Plan
	live bool
}

// opener takes records apart, and remembers the last one's schema.
type opener struct {
	plans *avro.Plans
	last  *avro.Plan
}

// open fails only while the registry is down. A value that cannot be read is
// live, since a consumer meets it, and equal to no row.
func (o *opener) open(ctx context.Context, r *kgo.Record) (change, error) {
	if r.Value == nil {
		return change{Seq: tombstoneSeq(r)}, nil
	}
	id, data, err := avro.Unframe(r.Value)
	if err == nil && (o.last == nil || o.last.ID != id) {
		o.last, err = o.plans.Get(ctx, id)
	}
	if err != nil && !errors.Is(err, avro.ErrUndecodable) {
		return change{}, err
	}
	if err == nil && o.last.Envelope {
		if parts, err := o.last.Locate(data); err == nil {
			return change{parts, o.last, parts.After != nil}, nil
		}
	}
	return change{live: true}, nil
}

func tombstoneSeq(r *kgo.Record) (seq int64) {
	for _, header := range r.Headers {
		if header.Key == schema.SeqHeader {
			seq, _ = strconv.ParseInt(string(header.Value), 10, 64) // another producer's counts as 0
		}
	}
	return seq
}
