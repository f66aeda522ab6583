package deliver

import (
	"context"
	"fmt"
	"strconv"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/rowcast/rowcast/internal/api"
	"github.com/rowcast/rowcast/sink"
	"github.com/rowcast/rowcast/sink/consume"
)

// maxListed bounds the answer of DeadLetters.
const maxListed = 10_000

// letterSpan returns what the dead-letter topic holds now, which is nothing if
// it does not exist, and the topic's ID.
func (s *Sink) letterSpan(ctx context.Context) (_ sink.Span, topicID string, _ error) {
	standing, err := consume.Survey(ctx, s.admin, s.group, []*sink.Topic{{Name: s.letters}})
	if err != nil || standing.Topics[s.letters] == nil {
		return sink.Span{}, "", err
	}
	t, id := standing.Topics[s.letters], sink.Partition{Topic: s.letters}
	if t.Partitions > 1 {
		return sink.Span{}, "", fmt.Errorf("topic %s has %d partitions, and dead letters are listed and replayed from one", t.Name, t.Partitions)
	}
	return sink.Span{Partition: id, From: standing.Places[id].First, To: standing.Places[id].End}, t.ID, nil
}

// eachLetter yields each letter, with its offset. Of one that a crash or an
// unfinished replay has repeated it yields the last copy, since the lake's
// position may have passed an earlier one that was refused again.
func (s *Sink) eachLetter(ctx context.Context, span sink.Span, yield func(offset int64, l consume.Letter) error) error {
	type identity struct {
		sink.Partition
		offset     int64
		generation string
	}
	read := func(f func(offset int64, l consume.Letter, id identity) error) error {
		return consume.Read(ctx, s.client, []sink.Span{span}, func(_ int, r *kgo.Record) error {
			l := consume.ParseLetter(r)
			return f(r.Offset, l, identity{sink.Partition{Topic: l.Original.Topic, Number: l.Original.Partition}, l.Original.Offset, l.Generation})
		})
	}
	last := map[identity]int64{}
	if err := read(func(offset int64, _ consume.Letter, id identity) error { last[id] = offset; return nil }); err != nil {
		return err
	}
	return read(func(offset int64, l consume.Letter, id identity) error {
		if id.Topic != "" && offset != last[id] {
			return nil
		}
		return yield(offset, l)
	})
}

// DeadLetters lists the oldest 10,000 of the records that were set aside.
func (s *Sink) DeadLetters(ctx context.Context) ([]api.DeadLetter, error) {
	span, _, err := s.letterSpan(ctx)
	if err != nil {
		return nil, err
	}
	span.To = min(span.To, span.From+maxListed)
	var letters []api.DeadLetter
	err = s.eachLetter(ctx, span, func(_ int64, l consume.Letter) error {
		r := l.Original
		letters = append(letters, api.DeadLetter{
			Topic: r.Topic, Partition: r.Partition, Offset: r.Offset, Key: s.keyText(ctx, r.Key),
			Time: r.Timestamp, Stage: l.Stage, Reason: l.Reason,
		})
		return nil
	})
	return letters, err
}

func (s *Sink) keyText(ctx context.Context, key []byte) string {
	if key == nil {
		return ""
	}
	if _, text, err := appendFramed(ctx, s.opts.Plans, nil, key); err == nil {
		return string(text)
	}
	return strconv.Quote(string(key))
}
