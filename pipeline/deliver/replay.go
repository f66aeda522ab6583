package deliver

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync/atomic"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/rowcast/rowcast/internal/api"
	"github.com/rowcast/rowcast/schema/avro"
	"github.com/rowcast/rowcast/sink"
	"github.com/rowcast/rowcast/sink/consume"
)

// replay is one run of Replay.
type replay struct {
	*sideWriter
	// producer is the run's own, since a client cannot write to a topic that was made anew.
	producer    *kgo.Client
	generations map[string]string
	// latest holds, for an index, the offset after the last record of each letter's key, or -1.
	latest            map[keyDigest]int64
	total, superseded int
	failed            atomic.Int64
}

// Replay tries each dead letter again, and then removes it from the topic. One
// that fails again is added anew.
func (s *Sink) Replay(ctx context.Context) (api.Replay, error) {
	s.replaying.Lock()
	defer s.replaying.Unlock()
	span, lettersID, err := s.letterSpan(ctx)
	if err != nil || span.From == span.To {
		return api.Replay{}, err
	}
	standing, err := s.survey(ctx, "")
	if err != nil {
		return api.Replay{}, err
	}
	if s.lake != nil {
		// The lake's position counts letters, and begins anew when their topic does.
		for _, topic := range standing.Topics {
			topic.ID = lettersID
		}
	}
	r := &replay{sideWriter: s.newSideWriter(standing)}
	defer r.close()
	if r.producer, err = s.opts.Kafka.Client(kgo.ProducerLinger(0), kgo.ProducerBatchMaxBytes(consume.MaxLetterBytes)); err != nil {
		return api.Replay{}, err
	}
	defer r.producer.Close()
	if r.generations, err = s.store.Generations(ctx, topicsOf(standing)); err != nil {
		return api.Replay{}, err
	}
	if s.index != nil {
		if err := r.findLatest(ctx, span); err != nil {
			return api.Replay{}, err
		}
	}
	if err := s.eachLetter(ctx, span, func(offset int64, l consume.Letter) error { return r.try(ctx, offset, l) }); err != nil {
		return api.Replay{}, err
	}
	if err := r.flush(ctx); err != nil {
		return api.Replay{}, err
	}
	var tried kadm.Offsets
	tried.AddOffset(s.letters, 0, span.To, -1)
	deleted, err := kadm.NewClient(s.admin).DeleteRecords(ctx, tried)
	if err = errors.Join(err, deleted.Error()); err != nil {
		return api.Replay{}, fmt.Errorf("remove the replayed letters from topic %s: %w", s.letters, err)
	}
	failed := int(r.failed.Load())
	return api.Replay{Stored: r.total - r.superseded - failed, Superseded: r.superseded, Failed: failed}, nil
}

func (r *replay) findLatest(ctx context.Context, letters sink.Span) error {
	r.latest = map[keyDigest]int64{}
	spans := map[sink.Partition]sink.Span{}
	err := r.eachLetter(ctx, letters, func(_ int64, l consume.Letter) error {
		key := digestOf(l.Original)
		if place, ok := r.standing.Places[key.Partition]; ok && l.Original.Key != nil {
			from := max(l.Original.Offset, place.First)
			if span, ok := spans[key.Partition]; ok {
				from = min(from, span.From)
			}
			r.latest[key], spans[key.Partition] = -1, sink.Span{Partition: key.Partition, From: from, To: place.End}
		}
		return nil
	})
	if err != nil {
		return err
	}
	return consume.Read(ctx, r.client, slices.Collect(maps.Values(spans)), func(_ int, record *kgo.Record) error {
		if key := digestOf(record); record.Key != nil && r.latest[key] != 0 {
			r.latest[key] = record.Offset + 1
		}
		return nil
	})
}

// outdated reports whether the store no longer needs a letter: a rebuild has
// read its record again, or an index has had a later one of the key.
func (r *replay) outdated(l consume.Letter) bool {
	if l.Generation != r.generations[l.Original.Topic] {
		return true
	}
	if r.index == nil || l.Original.Key == nil {
		return false
	}
	key := digestOf(l.Original)
	if next := r.latest[key]; next > 0 {
		return next != l.Original.Offset+1
	}
	// The key is gone from the topic: by retention, or else with its tombstone.
	return l.Original.Offset >= r.standing.Places[key.Partition].First
}

func (r *replay) try(ctx context.Context, offset int64, l consume.Letter) error {
	r.total++
	reject := func(ctx context.Context, _ *kgo.Record, reason error) error {
		return r.keep(ctx, consume.NewLetter(l.Original, reason, l.Generation))
	}
	switch {
	case r.generations[l.Original.Topic] == "": // the sink does not write that topic now
		return r.keep(ctx, l)
	case r.outdated(l):
		r.superseded++
		return nil
	}
	record, err := r.decode(ctx, l.Original)
	if errors.Is(err, avro.ErrUndecodable) {
		return reject(ctx, nil, err)
	} else if err != nil {
		return err
	}
	if r.lake != nil {
		// The lake keeps a position of its own in the letters, so each is stored once.
		moved := *l.Original
		moved.Partition, moved.Offset = sink.ReplayPartition, offset
		record.Kafka = &moved
		if resume, err := r.open(ctx, record.Partition()); err != nil || !resume.Fresh && offset < resume.Offset {
			return err
		}
	}
	return r.write(ctx, record, reject)
}

func (r *replay) keep(ctx context.Context, l consume.Letter) error {
	r.failed.Add(1)
	if err := r.producer.ProduceSync(ctx, l.Record(r.letters, r.name)).FirstErr(); err != nil {
		return fmt.Errorf("write a dead letter to %s: %w", r.letters, err)
	}
	return nil
}
