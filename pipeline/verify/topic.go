package verify

import (
	"context"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/rowcast/rowcast/internal/kafka"
	"github.com/rowcast/rowcast/schema/avro"
	"github.com/rowcast/rowcast/sink"
	"github.com/rowcast/rowcast/sink/consume"
)

// offsets holds a place in each partition.
type offsets map[int32]int64

// extent returns where the topic's partitions start and end. An end counts the
// records of open transactions too.
func (t *Table) extent(ctx context.Context) (starts, ends offsets, err error) {
	client, err := t.Kafka.Client()
	if err != nil {
		return nil, nil, err
	}
	defer client.Close()
	admin := kadm.NewClient(client)
	if starts, err = byPartition(kafka.Offsets(ctx, admin.ListStartOffsets, t.Topic)); err != nil {
		return nil, nil, err
	}
	ends, err = byPartition(kafka.Offsets(ctx, admin.ListEndOffsets, t.Topic))
	return starts, ends, err
}

func byPartition(listed kadm.ListedOffsets, err error) (offsets, error) {
	at := offsets{}
	listed.Each(func(o kadm.ListedOffset) { at[o.Partition] = o.Offset })
	return at, err
}

// read passes each the committed records from one place up to another, under
// the table's key schema. It waits for the transactions that are open there.
func (t *Table) read(ctx context.Context, from, to offsets, each func(key []byte, r *kgo.Record) error) error {
	client, err := t.Kafka.Options()
	if err != nil {
		return err
	}
	var spans []sink.Span
	for number, end := range to {
		spans = append(spans, sink.Span{Topic: t.Topic, Number: number, From: from[number], To: end})
	}
	return consume.Read(ctx, client, spans, func(_ int, r *kgo.Record) error {
		if key, ours := t.unframeKey(r.Key); ours {
			return each(key, r)
		}
		return nil
	})
}

func (t *Table) unframeKey(framed []byte) (key []byte, ours bool) {
	if framed == nil || t.KeyID == 0 {
		return nil, framed == nil && t.KeyID == 0
	}
	id, key, err := avro.Unframe(framed)
	return key, err == nil && id == t.KeyID
}

// readAll reads the topic to its end. Compaction may meanwhile drop a record
// for the sake of one past that end, so it then reads on to the new end.
func (t *Table) readAll(ctx context.Context, each func(key []byte, r *kgo.Record) error) error {
	starts, ends, err := t.extent(ctx)
	if err != nil {
		return err
	}
	if err := t.read(ctx, starts, ends, each); err != nil {
		return err
	}
	_, later, err := t.extent(ctx)
	if err != nil {
		return err
	}
	return t.read(ctx, ends, later, each)
}
