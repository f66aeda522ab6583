package deliver

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/rowcast/rowcast/internal/api"
	"github.com/rowcast/rowcast/internal/kafka"
	"github.com/rowcast/rowcast/schema/avro"
	"github.com/rowcast/rowcast/sink"
	"github.com/rowcast/rowcast/sink/consume"
)

// ErrNoTopic is in the error of a Tail whose topic does not exist.
var ErrNoTopic = errors.New("no such topic")

// sortedUpTo is the most records that Tail holds in order to sort them by time.
const sortedUpTo = 1000

// Tail yields a topic's last committed records, or all if last is negative, and
// with follow those that come after. Each partition's are in order. A record's
// key and value are reused once yield returns.
func Tail(ctx context.Context, cfg kafka.Config, plans *avro.Plans, topic string, last int, follow bool, yield func(api.Record) error) error {
	opts, err := cfg.Options()
	if err != nil {
		return err
	}
	spans, err := committedSpans(ctx, opts, topic)
	if err == nil && last >= 0 {
		err = narrow(ctx, opts, spans, last)
	}
	if err != nil {
		return err
	}
	var buffers [2][]byte
	show := func(r *kgo.Record) error {
		record, err := describe(ctx, plans, r, &buffers)
		if err != nil {
			return err
		}
		return yield(record)
	}
	var held []*kgo.Record
	err = consume.Read(ctx, opts, spans, func(_ int, r *kgo.Record) error {
		if last < 0 || last > sortedUpTo {
			return show(r)
		}
		held = append(held, r)
		return nil
	})
	for _, r := range interleave(held) {
		if err == nil {
			err = show(r)
		}
	}
	if err != nil || !follow || len(spans) == 0 {
		return err
	}
	return followTopic(ctx, opts, spans, show)
}

// committedSpans returns each partition, up to its first open transaction.
func committedSpans(ctx context.Context, opts []kgo.Opt, topic string) ([]sink.Span, error) {
	admin, err := kadm.NewOptClient(opts...)
	if err != nil {
		return nil, err
	}
	defer admin.Close()
	listed, _ := admin.ListTopics(ctx, topic) // any other failure comes again below
	if err := listed[topic].Err; errors.Is(err, kerr.UnknownTopicOrPartition) || errors.Is(err, kerr.InvalidTopicException) {
		return nil, fmt.Errorf("%w: %s", ErrNoTopic, topic)
	}
	starts, err := kafka.Offsets(ctx, admin.ListStartOffsets, topic)
	if err != nil {
		return nil, err
	}
	ends, err := kafka.Offsets(ctx, admin.ListCommittedOffsets, topic)
	if err != nil {
		return nil, err
	}
	var spans []sink.Span
	for n, end := range ends[topic] {
		spans = append(spans, sink.Span{Topic: topic, Number: n, From: starts[topic][n].Offset, To: end.Offset})
	}
	return spans, nil
}

// narrow moves the spans' starts so that they hold only the last records. Markers
// and compaction leave gaps among the offsets, so it looks ever further back.
func narrow(ctx context.Context, opts []kgo.Opt, spans []sink.Span, last int) error {
	found := make([][]*kgo.Record, len(spans)) // without keys and values
	windows := slices.Clone(spans)
	for i := range windows {
		windows[i].From = windows[i].To
	}
	for reach, more := 2*int64(min(last, 1<<30))+16, last > 0; more; reach *= 4 {
		more = false
		for i, w := range windows {
			if windows[i].To = w.From; len(found[i]) < last && w.From > spans[i].From {
				windows[i].From, more = max(spans[i].From, w.From-reach), true
			}
		}
		earlier := make([][]*kgo.Record, len(spans))
		err := consume.Read(ctx, opts, windows, func(i int, r *kgo.Record) error {
			earlier[i] = append(earlier[i], &kgo.Record{Partition: r.Partition, Offset: r.Offset, Timestamp: r.Timestamp})
			return nil
		})
		if err != nil {
			return err
		}
		for i := range found {
			found[i] = append(earlier[i], found[i]...)
		}
	}
	all := interleave(slices.Concat(found...))
	starts := map[int32]int64{}
	for _, r := range slices.Backward(all[max(0, len(all)-last):]) {
		starts[r.Partition] = r.Offset
	}
	for i, span := range spans {
		start, ok := starts[span.Number]
		if spans[i].From = span.To; ok {
			spans[i].From = start
		}
	}
	return nil
}

// interleave sorts records by time, as far as each partition's order allows.
func interleave(records []*kgo.Record) []*kgo.Record {
	clock, at := map[int32]int64{}, make(map[*kgo.Record]int64, len(records))
	for _, r := range records {
		clock[r.Partition] = max(clock[r.Partition], r.Timestamp.UnixMilli())
		at[r] = clock[r.Partition]
	}
	slices.SortFunc(records, func(a, b *kgo.Record) int {
		return cmp.Or(cmp.Compare(at[a], at[b]), cmp.Compare(a.Partition, b.Partition), cmp.Compare(a.Offset, b.Offset))
	})
	return records
}

func followTopic(ctx context.Context, opts []kgo.Opt, after []sink.Span, show func(*kgo.Record) error) error {
	starts := map[int32]kgo.Offset{}
	for _, span := range after {
		starts[span.Number] = kgo.NewOffset().At(span.To)
	}
	client, err := kgo.NewClient(append(opts, kgo.FetchMaxBytes(1<<20),
		kgo.ConsumePartitions(map[string]map[int32]kgo.Offset{after[0].Topic: starts}))...)
	if err != nil {
		return err
	}
	defer client.Close()
	for {
		fetches := client.PollFetches(ctx)
		if err := fetches.Err(); err != nil {
			return err
		}
		for r := range fetches.RecordsAll() {
			if err := show(r); err != nil {
				return err
			}
		}
	}
}

// describe gives what is not framed Avro as a string. It fails only if the
// registry does. The JSON of the key and of the value is made in buffers.
func describe(ctx context.Context, plans *avro.Plans, r *kgo.Record, buffers *[2][]byte) (api.Record, error) {
	record := api.Record{Partition: r.Partition, Offset: r.Offset, Time: r.Timestamp.UTC()}
	for i, part := range []struct {
		name string
		raw  []byte
		text *json.RawMessage
	}{{"key", r.Key, &record.Key}, {"value", r.Value, &record.Value}} {
		if part.raw == nil {
			continue
		}
		id, text, err := appendFramed(ctx, plans, buffers[i][:0], part.raw)
		if errors.Is(err, avro.ErrUndecodable) {
			record.Error = fmt.Sprintf("the %s is %v", part.name, err)
			text, err = json.Marshal(string(part.raw))
		}
		if err != nil {
			return record, err
		}
		if *part.text, buffers[i] = text, text; part.name == "value" {
			record.SchemaID = id
		}
	}
	return record, nil
}

func appendFramed(ctx context.Context, plans *avro.Plans, dst, framed []byte) (id int32, text []byte, err error) {
	plan, data, err := plans.Unframe(ctx, framed)
	if err != nil {
		return 0, nil, err
	}
	if text, err = plan.Type.AppendJSON(dst, data); err != nil {
		return plan.ID, nil, fmt.Errorf("%w under schema %d: %w", avro.ErrUndecodable, plan.ID, err)
	}
	return plan.ID, text, nil
}
