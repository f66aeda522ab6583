package consume

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/rowcast/rowcast/internal/kafka"
	"github.com/rowcast/rowcast/sink"
)

// Read passes yield the committed records of some spans, each of another
// partition, with the index of their span. It joins no group, and waits for the
// transactions that are open in the spans.
func Read(ctx context.Context, client []kgo.Opt, spans []sink.Span, yield func(span int, r *kgo.Record) error) error {
	return read(ctx, client, kgo.ReadCommitted(), spans, yield)
}

// Peek is Read that waits for no transaction, and so also yields the records of
// open and aborted ones.
func Peek(ctx context.Context, client []kgo.Opt, spans []sink.Span, yield func(span int, r *kgo.Record) error) error {
	return read(ctx, client, kgo.ReadUncommitted(), spans, yield)
}

func read(ctx context.Context, client []kgo.Opt, level kgo.IsolationLevel, spans []sink.Span, yield func(span int, r *kgo.Record) error) (err error) {
	r, starts := reader{unread: map[sink.Partition]*rest{}}, map[string]map[int32]kgo.Offset{}
	for i, span := range spans {
		if span.From < span.To {
			r.unread[span.Partition] = &rest{span, i}
			nest(starts, span.Partition, kgo.NoResetOffset().At(span.From))
		}
	}
	if len(starts) == 0 {
		return nil
	}
	if r.client, err = newClient(client, kgo.ConsumePartitions(starts), kgo.FetchIsolationLevel(level)); err != nil {
		return err
	}
	defer r.client.Close()
	for len(r.unread) > 0 {
		fetches, err := r.poll(ctx)
		if err != nil {
			return fmt.Errorf("read from Kafka: %w", err)
		}
		var span *rest
		for record := range fetches.RecordsAll() {
			if span == nil || span.Number != record.Partition || span.Topic != record.Topic {
				span = r.unread[sink.Partition{Topic: record.Topic, Number: record.Partition}]
			}
			if span == nil {
				continue
			}
			if record.Offset < span.To && !record.Attrs.IsControl() {
				if err := yield(span.index, record); err != nil {
					return err
				}
			}
			if span.From = record.Offset + 1; span.From >= span.To {
				r.finish(span.Partition)
				span = nil
			}
		}
	}
	return nil
}

// reader is one Read.
type reader struct {
	client *kgo.Client
	unread map[sink.Partition]*rest
}

// rest is what is left of a span.
type rest struct {
	sink.Span
	index int
}

func (r *reader) finish(id sink.Partition) {
	delete(r.unread, id)
	r.client.PauseFetchPartitions(map[string][]int32{id.Topic: {id.Number}})
}

// poll returns records, or none if there are none left.
func (r *reader) poll(ctx context.Context) (kgo.Fetches, error) {
	ctx, cancel := context.WithTimeout(ctx, kafka.TransactionTimeout+30*time.Second)
	defer cancel()
	for len(r.unread) > 0 {
		moment, cancel := context.WithTimeout(ctx, quiet)
		fetches := r.client.PollFetches(moment)
		cancel()
		if err := fetches.Err(); !errors.Is(err, context.DeadlineExceeded) || ctx.Err() != nil {
			return fetches, err
		}
		var spans []sink.Span
		for _, span := range r.unread {
			spans = append(spans, span.Span)
		}
		empty, err := drained(ctx, r.client, spans)
		if err != nil && !kerr.IsRetriable(err) {
			return nil, err
		}
		for i := range empty {
			if empty[i] {
				r.finish(spans[i].Partition)
			}
		}
	}
	return nil, nil
}
