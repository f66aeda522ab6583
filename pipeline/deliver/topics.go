package deliver

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/rowcast/rowcast/pipeline/state"
	"github.com/rowcast/rowcast/sink"
	"github.com/rowcast/rowcast/sink/consume"
)

// choose returns the topics that the sink reads.
func (s *Sink) choose(tables []*state.Table) []sink.Topic {
	var topics []sink.Topic
	for _, t := range tables {
		if !t.Published() || !s.takes(t.ID.String()) || s.index != nil && !t.Keyed() {
			continue
		}
		topic := sink.Topic{
			Name: t.Topic, ID: t.TopicID, Table: t.ID.String(), Index: t.Index, Key: t.Describe().Key, KeySince: t.KeySince, Start: t.Loaded,
			Retired: !t.Live(), Withdrawn: withdrawn(t),
		}
		if s.index != nil {
			topic.Schema = cmp.Or(s.cfg.TableOptions[topic.Table].Pin, t.WrittenID())
		}
		topics = append(topics, topic)
	}
	for _, name := range s.cfg.Topics {
		if !slices.ContainsFunc(topics, func(t sink.Topic) bool { return t.Name == name }) {
			topics = append(topics, sink.Topic{Name: name, Index: indexName(name)})
		}
	}
	return topics
}

// indexName is a topic's name in lower case, with a digest if an index cannot have that.
func indexName(topic string) string {
	const longest = 200
	name := strings.ToLower(topic)
	if legal := strings.TrimLeft(name, "._-"); legal != name || len(name) > longest {
		return strings.TrimPrefix(fmt.Sprintf("%.*s-%.4x", longest, legal, sha256.Sum256([]byte(topic))), "-")
	}
	return name
}

// topics returns the sink's topics, after all that was committed before the call.
func (s *Sink) topics(ctx context.Context) ([]*sink.Topic, error) {
	if err := s.catalog.sync(ctx); err != nil {
		return nil, err
	}
	return pointers(s.choose(s.catalog.tables())), nil
}

func pointers(topics []sink.Topic) []*sink.Topic {
	all := make([]*sink.Topic, len(topics))
	for i := range topics {
		all[i] = &topics[i]
	}
	return all
}

// survey returns the group's standing in the sink's topics, or in that of one table.
func (s *Sink) survey(ctx context.Context, table string) (*consume.Standing, error) {
	standing, err := s.surveySome(ctx, func(t *sink.Topic) bool { return table == "" || table == t.Subject() })
	if err == nil && table != "" && len(standing.Topics) == 0 {
		err = fmt.Errorf("%w: sink %s does not take %s", ErrNoTable, s.name, table)
	}
	return standing, err
}

func (s *Sink) surveySome(ctx context.Context, wanted func(*sink.Topic) bool) (*consume.Standing, error) {
	topics, err := s.topics(ctx)
	if err != nil {
		return nil, err
	}
	return consume.Survey(ctx, s.admin, s.group, slices.DeleteFunc(topics, func(t *sink.Topic) bool { return !wanted(t) }))
}

// topicsOf returns the topics that exist, by name.
func topicsOf(standing *consume.Standing) []*sink.Topic {
	return slices.SortedFunc(maps.Values(standing.Topics), func(a, b *sink.Topic) int { return cmp.Compare(a.Name, b.Name) })
}
