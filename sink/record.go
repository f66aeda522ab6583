package sink

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/rowcast/rowcast/internal/fault"
	"github.com/rowcast/rowcast/schema/avro"
)

// Partition names a partition of a topic.
type Partition struct {
	Topic  string
	Number int32
}

func (p Partition) String() string { return fmt.Sprintf("%s partition %d", p.Topic, p.Number) }

// ReplayPartition is the Number under which a topic's dead letters are written
// again. Its offsets are those of the dead-letter topic.
const ReplayPartition = 1_000_000

// Span is the records of a partition from one offset up to, and without, another.
type Span struct {
	Partition
	From, To int64
}

// Offsets holds, for some partitions, the offset of the next record.
type Offsets map[Partition]int64

// Topic is a topic that a sink reads. It is never changed once shared.
type Topic struct {
	Name string
	// ID is Kafka's ID, which changes when the topic is made again.
	ID         string
	Partitions int32
	// Table is plain db.table, and empty for another producer's topic.
	Table string
	// Index is the default name of the topic's index.
	Index string
	// Key names the key's columns. It is empty for a keyless table and for
	// another producer's topic.
	Key []string
	// KeySince is the seq from which rows have their key in those columns, or 0. The
	// changes from there on add up to the whole table.
	KeySince int64
	// Schema is the ID that new records carry. A sink that is given it has its
	// partitions opened again when it changes.
	Schema int32
	// Withdrawn holds, in lower case, the names of columns that were hidden after
	// the topic had held their values; true for those that are now hashed.
	Withdrawn map[string]bool
	// Retired is set if the table gets no more rows, so that its topic may be gone.
	Retired bool
	// Start holds, for each partition, the offset at which the last finished
	// load began. The records from there on add up to the whole table. It is
	// empty when that is the topic's start.
	Start []int64
	// Trimmed is set if retention has deleted records from Start on.
	Trimmed bool
}

// Subject returns the name by which settings and commands know the topic: its
// table's, or else its own.
func (t *Topic) Subject() string { return cmp.Or(t.Table, t.Name) }

// StartOf returns Start for one partition.
func (t *Topic) StartOf(partition int32) int64 {
	if int(partition) < len(t.Start) {
		return t.Start[partition]
	}
	return 0
}

// Incomplete is the block of a sink, PIPELINE/SINK, that needs all of a table
// whose topic is Trimmed.
func (t *Topic) Incomplete(sink string) error {
	pipeline, _, _ := strings.Cut(sink, "/")
	return fault.Block(fault.FellBehind,
		fmt.Sprintf("run `rowcast refresh %s %s` and, once the table is loaded, `rowcast rebuild %s %[2]s`", pipeline, t.Table, sink),
		"records were deleted from topic %s, so it no longer holds the whole table", t.Name)
}

// Record is a checked Kafka record, after the sink's pin and choice of columns.
// It and Value are reused once the call that got them returns.
type Record struct {
	// Kafka is the record as it was read. It may be kept.
	Kafka *kgo.Record
	// Key is a value of KeyPlan. KeyPlan is nil if there is no key, or if it is
	// not framed Avro, and then Key is the key as it was read.
	KeyPlan *avro.Plan
	Key     []byte
	// Value is a value of Plan, without the frame. Plan is nil for a tombstone.
	Plan  *avro.Plan
	Value []byte
	// Change locates the parts of Value. A tombstone's Op is 0. Seq and Millis
	// are always set: where the record has none, to its offset and timestamp.
	avro.Change
}

// Partition returns the record's partition.
func (r *Record) Partition() Partition { return Partition{r.Kafka.Topic, r.Kafka.Partition} }

// Tombstone reports whether the record has no value.
func (r *Record) Tombstone() bool { return r.Plan == nil }
