package consume

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/rowcast/rowcast/internal/fault"
	"github.com/rowcast/rowcast/sink"
)

// Standing is where a group is in some topics, as every daemon can see it.
type Standing struct {
	// Topics holds those that exist, with ID, Partitions and Trimmed filled in.
	Topics map[string]*sink.Topic
	Places map[sink.Partition]Place
	// asked names all those partitions, for Refresh.
	asked []kmsg.OffsetFetchRequestGroupTopic
}

// Place is a group's position in one partition.
type Place struct {
	First, End int64
	// Committed is -1 if the group has no offset in this incarnation of the topic.
	Committed int64
	Mark
}

// Survey asks Kafka for a group's Standing. It waits for a moment for topics
// that have no leaders yet.
func Survey(ctx context.Context, cl *kgo.Client, group string, topics []*sink.Topic) (*Standing, error) {
	ctx, cancel := request(ctx)
	defer cancel()
	var s *Standing
	err := sink.Retry(ctx, func() (_ bool, err error) {
		s = &Standing{Topics: map[string]*sink.Topic{}, Places: map[sink.Partition]Place{}}
		if err = s.measure(ctx, cl, topics); err == nil {
			err = s.Refresh(ctx, cl, group)
		}
		return !kerr.IsRetriable(err), err
	})
	if err != nil {
		return nil, fmt.Errorf("list the offsets of group %s: %w", group, err)
	}
	return s, nil
}

func (s *Standing) measure(ctx context.Context, cl *kgo.Client, topics []*sink.Topic) error {
	if len(topics) == 0 {
		return nil
	}
	req := kmsg.NewPtrMetadataRequest()
	wanted := make(map[string]*sink.Topic, len(topics))
	for _, t := range topics {
		wanted[t.Name], req.Topics = t, append(req.Topics, kmsg.MetadataRequestTopic{Topic: &t.Name})
	}
	resp, err := req.RequestWith(ctx, cl)
	if err != nil {
		return err
	}
	firsts, ends := sink.Offsets{}, sink.Offsets{}
	for _, described := range resp.Topics {
		t := *wanted[*described.Topic]
		// A live table's topic is known to exist, though perhaps not yet to this broker.
		if err := kerr.ErrorForCode(described.ErrorCode); errors.Is(err, kerr.UnknownTopicOrPartition) && (t.Table == "" || t.Retired) {
			continue
		} else if err != nil {
			return fmt.Errorf("topic %s: %w", t.Name, err)
		}
		id := kadm.TopicID(described.TopicID).String()
		// Start holds for one incarnation of the topic, and another lacks the table until its load.
		if remade := t.ID != "" && t.ID != id; remade && t.Retired {
			continue
		} else if remade {
			return fmt.Errorf("topic %s was made anew, and its source has yet to load the table again", t.Name)
		}
		t.ID, t.Partitions, s.Topics[t.Name] = id, int32(len(described.Partitions)), &t
		asked := kmsg.OffsetFetchRequestGroupTopic{Topic: t.Name, TopicID: described.TopicID}
		for n := range t.Partitions {
			const earliest, latest = -2, -1
			id := sink.Partition{Topic: t.Name, Number: n}
			firsts[id], ends[id], asked.Partitions = earliest, latest, append(asked.Partitions, n)
		}
		s.asked = append(s.asked, asked)
	}
	err = listOffsets(ctx, cl, firsts, func(id sink.Partition, first, _ int64) {
		s.Places[id] = Place{First: first}
		if t := s.Topics[id.Topic]; first > t.StartOf(id.Number) {
			t.Trimmed = true
		}
	})
	if err != nil {
		return err
	}
	return listOffsets(ctx, cl, ends, func(id sink.Partition, end, _ int64) {
		s.Places[id] = Place{First: s.Places[id].First, End: end}
	})
}

// listOffsets finds, for each partition, the first record at or after its own timestamp.
func listOffsets(ctx context.Context, cl *kgo.Client, millis sink.Offsets, found func(id sink.Partition, offset, millis int64)) error {
	if len(millis) == 0 {
		return nil
	}
	byTopic := map[string][]kmsg.ListOffsetsRequestTopicPartition{}
	for id, at := range millis {
		p := kmsg.NewListOffsetsRequestTopicPartition()
		p.Partition, p.Timestamp = id.Number, at
		byTopic[id.Topic] = append(byTopic[id.Topic], p)
	}
	req := kmsg.NewPtrListOffsetsRequest()
	for topic, partitions := range byTopic {
		req.Topics = append(req.Topics, kmsg.ListOffsetsRequestTopic{Topic: topic, Partitions: partitions})
	}
	resp, err := req.RequestWith(ctx, cl)
	if err != nil {
		return err
	}
	for _, t := range resp.Topics {
		for _, p := range t.Partitions {
			if err := kerr.ErrorForCode(p.ErrorCode); err != nil {
				return fmt.Errorf("topic %s: %w", t.Topic, err)
			}
			found(sink.Partition{Topic: t.Topic, Number: p.Partition}, p.Offset, p.Timestamp)
		}
	}
	return nil
}

// Refresh reads the group's commits again, and keeps the ends.
func (s *Standing) Refresh(ctx context.Context, cl *kgo.Client, group string) error {
	commits, err := s.commits(ctx, cl, group)
	if err != nil {
		return err
	}
	for id, was := range s.Places {
		place := Place{First: was.First, End: was.End, Committed: -1}
		if commit, ok := commits[id]; ok {
			var mark Mark
			_ = json.Unmarshal([]byte(commit.Metadata), &mark) // other tools leave other text
			if mark.Format > markFormat {
				return fault.Block(fault.NewerFormat, "run the release of rowcast that wrote it, or a later one",
					"the offset of %s has format %d, and this release reads up to %d", id, mark.Format, markFormat)
			}
			if mark.Format == 0 || mark.TopicID == s.Topics[id.Topic].ID {
				place.Committed, place.Mark = commit.At, mark
			}
		}
		s.Places[id] = place
	}
	return nil
}

// commits names its partitions, since kadm would fetch all that the group has.
func (s *Standing) commits(ctx context.Context, cl *kgo.Client, group string) (map[sink.Partition]kadm.Offset, error) {
	commits := map[sink.Partition]kadm.Offset{}
	if len(s.asked) == 0 {
		return commits, nil
	}
	req, asked := kmsg.NewPtrOffsetFetchRequest(), kmsg.NewOffsetFetchRequestGroup()
	asked.Group, asked.Topics = group, s.asked
	req.Groups = append(req.Groups, asked)
	resp, err := req.RequestWith(ctx, cl)
	if err != nil {
		return nil, err
	}
	if err := kerr.ErrorForCode(resp.ErrorCode); err != nil && !errors.Is(err, kerr.GroupIDNotFound) {
		return nil, err
	}
	for _, t := range resp.Topics {
		for _, p := range t.Partitions {
			if err := kerr.ErrorForCode(p.ErrorCode); err != nil {
				return nil, fmt.Errorf("topic %s: %w", t.Topic, err)
			}
			if p.Offset >= 0 {
				commits[sink.Partition{Topic: t.Topic, Number: p.Partition}] = kadm.Offset{At: p.Offset, Metadata: *cmp.Or(p.Metadata, new(""))}
			}
		}
	}
	return commits, nil
}

func (s *Standing) claim(id sink.Partition) sink.Claim {
	place := s.Places[id]
	return sink.Claim{
		Topic: s.Topics[id.Topic], Partition: id,
		Committed: place.Committed, Generation: place.Generation, First: place.First, End: place.End,
	}
}

// Lag returns how many offsets the group has yet to commit, and the age of the oldest.
func (s *Standing) Lag(ctx context.Context, cl *kgo.Client) (records int64, age time.Duration, err error) {
	behind := sink.Offsets{}
	for id, place := range s.Places {
		if n := place.End - max(place.Committed, place.First); n > 0 {
			records, behind[id] = records+n, place.Millis+1
		}
	}
	err = listOffsets(ctx, cl, behind, func(id sink.Partition, offset, millis int64) {
		if offset < 0 { // the rest are no younger than the last one committed
			millis = behind[id]
		}
		age = max(age, time.Since(time.UnixMilli(millis)))
	})
	return records, age, err
}
