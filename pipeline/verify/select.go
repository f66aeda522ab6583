package verify

import (
	"context"
	"encoding/binary"
	"hash/maphash"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/rowcast/rowcast/internal/spill"
	"github.com/rowcast/rowcast/schema/avro"
)

// Match picks a row, which is a value of plan.Row, with its unframed key.
type Match func(plan *avro.Plan, key, row []byte) bool

// Select passes fix the live keys whose latest record match picks, or all of
// them if it is nil, from one pass over the topic as it is now. A key that is
// live in two partitions comes twice, and one whose record cannot be read is
// always picked. It calls neither Scan nor Settle.
func Select(ctx context.Context, t Table, match Match, fix Fix) error {
	s := &selection{match: match, plans: t.Plans, sorter: spill.NewSorter(sorterBytes), seed: maphash.MakeSeed()}
	defer discard(s.sorter)
	if err := t.readAll(ctx, func(key []byte, r *kgo.Record) error { return s.note(ctx, key, r) }); err != nil {
		return err
	}
	out := handover{fix: fix}
	var value []byte
	err := fold(ctx, s.sorter, func(_, entry []byte) { value = append(value[:0], entry...) }, func(id []byte) error {
		if len(value) == 0 {
			return nil
		}
		return out.add(id[4:], value[1:], int32(binary.BigEndian.Uint32(id)))
	})
	if err != nil {
		return err
	}
	return out.flush()
}

// selection keeps the picked records, and whatever may replace one of them.
type selection struct {
	match Match
	opener
	sorter *spill.Sorter
	// picked has a bit set for each key that was ever picked, so that a few rows
	// of a large table cost no disk.
	picked    [1 << 20]byte
	seed      maphash.Seed
	id, entry []byte
}

// note's entry is empty for a record that is not picked, and otherwise a byte
// and the value, if that can be read.
func (s *selection) note(ctx context.Context, key []byte, r *kgo.Record) error {
	c, err := s.open(ctx, r)
	if err != nil {
		return err
	}
	hash := maphash.Bytes(s.seed, key)
	slot, bit := &s.picked[hash>>3%uint64(len(s.picked))], byte(1)<<(hash&7)
	s.entry = s.entry[:0]
	if c.live && c.plan == nil {
		s.entry = append(s.entry, 1)
	} else if c.live && (s.match == nil || s.match(c.plan, key, c.After)) {
		s.entry = append(append(s.entry, 1), r.Value...)
	} else if *slot&bit == 0 {
		return nil
	}
	*slot |= bit
	s.id = append(binary.BigEndian.AppendUint32(s.id[:0], uint32(r.Partition)), key...)
	return s.sorter.Add(s.id, s.entry)
}
