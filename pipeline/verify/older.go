package verify

import (
	"context"

	"github.com/twmb/franz-go/pkg/kgo"
)

// Older passes fix the live keys whose latest record lies before its partition's
// offset in starts. After a load that began there, those are the rows that the
// table no longer has. It calls neither Scan nor Settle.
func Older(ctx context.Context, t Table, starts []int64, fix Fix) error {
	keys, repair, records := newLedger(), newRepair(&t, fix), opener{plans: t.Plans}
	defer discard(keys.sorter)
	defer discard(repair.located)
	readable := []byte{1} // stands for a digest, since no content is compared
	err := t.readAll(ctx, func(key []byte, r *kgo.Record) error {
		c, err := records.open(ctx, r)
		if err != nil {
			return err
		}
		e := entry{side: deleted, partition: r.Partition, offset: r.Offset, seq: c.Seq}
		if c.live && int(r.Partition) < len(starts) && r.Offset < starts[r.Partition] {
			e.side = inCopy
		}
		if c.plan != nil {
			e.digest = readable
		}
		return keys.add(key, &e)
	})
	if err != nil {
		return err
	}
	var s standing
	err = fold(ctx, keys.sorter, func(_, value []byte) {
		e := parseEntry(value)
		s.take(&e, 0)
	}, func(key []byte) error {
		defer s.reset()
		if !s.live() {
			return nil
		}
		return repair.add(key, &s)
	})
	if err != nil {
		return err
	}
	return repair.finish(ctx)
}
