package readback

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
)

// Topic is all that a topic held when it was read.
type Topic struct {
	Name    string
	Records []Record          // in order of seq
	Columns map[string]string // the column behind each field name
}

// Record is one record of a topic.
type Record struct {
	Change
	Key         Row // by field name; nil for a keyless table
	RawKey      string
	KeySchemaID int
	SchemaID    int
	Partition   int32
	Offset      int64
}

func (r Record) String() string {
	return fmt.Sprintf("%q of key %v (seq %d, partition %d, offset %d)", r.Op, r.Key, r.Source.Seq, r.Partition, r.Offset)
}

// slot is what compaction tells apart.
type slot struct {
	partition int32
	key       string
}

func (r Record) slot() slot { return slot{r.Partition, r.RawKey} }

// sort orders the records by seq, and fails if that is not their order in each partition.
func (t *Topic) sort() error {
	slices.SortStableFunc(t.Records, func(a, b Record) int { return cmp.Compare(a.Source.Seq, b.Source.Seq) })
	last := map[int32]Record{}
	for i, r := range t.Records {
		if before, ok := last[r.Partition]; ok && r.Offset < before.Offset {
			return fmt.Errorf("seq falls from %v to %v", r, before)
		}
		if i > 0 && r.Source.Seq == t.Records[i-1].Source.Seq && !moved(t.Records[i-1], r) {
			return fmt.Errorf("%v and %v have one seq", t.Records[i-1], r)
		}
		last[r.Partition] = r
	}
	return nil
}

// moved reports whether two records are one update or repair, which a stream holds
// under both entities of a row that moved.
func moved(a, b Record) bool {
	return (a.Op == "u" || a.Op == "r") && a.Op == b.Op && a.RawKey != b.RawKey && maps.Equal(a.Before, b.Before) && maps.Equal(a.After, b.After)
}

// Rows folds the topic: by key as compaction would, or as a multiset if there is no key.
func (t *Topic) Rows() ([]Row, error) {
	if len(t.Records) > 0 && t.Records[len(t.Records)-1].Key == nil {
		var changes []Change
		for _, r := range t.Records {
			changes = append(changes, r.Change)
		}
		return foldKeyless(changes)
	}
	rows := map[slot]Row{}
	for _, r := range t.Records {
		switch {
		case r.Key == nil:
		case r.After == nil:
			delete(rows, r.slot())
		default:
			rows[r.slot()] = r.After
		}
	}
	return slices.Collect(maps.Values(rows)), nil
}

func foldKeyless(changes []Change) ([]Row, error) {
	// What precedes the last truncation may have had other columns.
	for i, c := range slices.Backward(changes) {
		if c.Op == "t" {
			changes = changes[i+1:]
			break
		}
	}
	copies := map[string][]Row{}
	for _, c := range changes {
		if c.Before != nil {
			old := c.Before.String()
			if len(copies[old]) == 0 {
				return nil, fmt.Errorf("seq %d removes %s, which is not there", c.Source.Seq, clip(old))
			}
			copies[old] = copies[old][1:]
		}
		if c.After != nil {
			copies[c.After.String()] = append(copies[c.After.String()], c.After)
		}
	}
	return slices.Concat(slices.Collect(maps.Values(copies))...), nil
}

// CheckOnce fails if a change from the binlog is there twice, or a delete of a
// key is not followed by its tombstone.
func (t *Topic) CheckOnce() error {
	type origin struct {
		server, pos    int64
		gtid, file, op string
		row            int32
	}
	seen, deleted := map[origin]Record{}, map[slot]Record{}
	for _, r := range t.Records {
		if d, ok := deleted[r.slot()]; ok && r.Op != "" {
			return fmt.Errorf("%v is followed by %v and not by a tombstone", d, r)
		}
		delete(deleted, r.slot())
		if r.Op == "d" && r.Key != nil {
			deleted[r.slot()] = r
		}
		if !r.Streamed() {
			continue
		}
		o := origin{server: r.Source.ServerID, pos: r.Source.Pos, file: r.Source.File, op: r.Op, row: r.Source.Row}
		if r.Source.GTID != nil {
			o.gtid = *r.Source.GTID
		}
		if first, ok := seen[o]; ok {
			return fmt.Errorf("%v repeats %v, from %+v", r, first, o)
		}
		seen[o] = r
	}
	for _, d := range deleted {
		return fmt.Errorf("%v has no tombstone", d)
	}
	return nil
}

// CheckChain fails unless each record of a key starts from the row that the one
// before it left, which shows a change that was lost, repeated or reordered, and
// a load that took a key back in time. It applies to keyed tables whose rows
// change only by logged statements. Only the given columns are compared, or all
// if none is given.
func (t *Topic) CheckChain(columns ...string) error {
	same := func(a, b Row) bool {
		if len(columns) == 0 || a == nil || b == nil {
			return (a == nil) == (b == nil) && maps.Equal(a, b)
		}
		return a.Pick(columns...) == b.Pick(columns...)
	}
	last := map[slot]Record{}
	for _, r := range t.Records {
		if r.Op == "" {
			continue
		}
		from := r.Before
		if r.Op == "r" {
			from = r.After
		}
		if previous, ok := last[r.slot()]; ok && !same(previous.After, from) {
			return fmt.Errorf("%v left %s, but %v starts from %s", previous, clip(previous.After.String()), r, clip(from.String()))
		}
		last[r.slot()] = r
	}
	return nil
}

// KeyedSince returns the seq from which the topic has had its present key.
func (t *Topic) KeyedSince() int64 {
	var since int64
	for i, r := range t.Records {
		if i > 0 && r.KeySchemaID != t.Records[i-1].KeySchemaID {
			since = r.Source.Seq
		}
	}
	return since
}
