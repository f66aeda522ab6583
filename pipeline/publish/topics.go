package publish

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/rowcast/rowcast/internal/fault"
	"github.com/rowcast/rowcast/internal/kafka"
	"github.com/rowcast/rowcast/pipeline/state"
	"github.com/rowcast/rowcast/source"
)

const (
	week = 7 * 24 * time.Hour
	// batchOverhead is more than Kafka adds around one record.
	batchOverhead = 256
	// envelopeRoom lets a row of MaxRecordBytes pass with its key and source.
	envelopeRoom = 64 << 10
)

type topicKind uint8

const (
	keyedTopic topicKind = iota
	keylessTopic
	streamTopic
)

func kindOf(t *state.Table) topicKind {
	if t.Keyed() {
		return keyedTopic
	}
	return keylessTopic
}

func millis(d time.Duration) string { return strconv.FormatInt(d.Milliseconds(), 10) }

// spec returns how a topic of this kind is made.
func (k topicKind) spec(topics kafka.Topics) kafka.Spec {
	spec := kafka.Spec{
		Partitions: topics.Partitions,
		Required:   map[string]string{"cleanup.policy": "delete"},
		Optional:   map[string]string{"max.message.bytes": strconv.Itoa(kafka.MaxRecordBytes + envelopeRoom)},
	}
	switch k {
	case keyedTopic:
		spec.Required["cleanup.policy"] = "compact"
		spec.Optional["min.compaction.lag.ms"], spec.Optional["max.compaction.lag.ms"] = millis(week), millis(2*week)
		spec.Optional["delete.retention.ms"] = millis(week)
	case keylessTopic:
		spec.Partitions, spec.Optional["retention.ms"], spec.Optional["retention.bytes"] = 1, "-1", "-1"
	case streamTopic:
		spec.Optional["retention.ms"] = millis(week)
	}
	for key, value := range topics.Config {
		spec.Required[key] = value
		delete(spec.Optional, key)
	}
	return spec
}

// ensure makes or describes the topics that this session has not seen yet.
func (e *emitter) ensure(kind topicKind, names ...string) error {
	names = slices.DeleteFunc(union(names), func(name string) bool { _, known := e.topics[name]; return known })
	found, err := e.opts.Kafka.EnsureTopics(e.live, e.log.Client(), kind.spec(e.opts.Kafka.Topics), names...)
	for name, topic := range found {
		e.topics[name] = topic
		e.log.limits.Store(name, int32(topic.MaxBytes()))
	}
	return err
}

func (e *emitter) destination(topic string, partitions int32) *destination {
	return &destination{topic: topic, partitions: int(partitions), maxRecord: e.topics[topic].MaxBytes() - batchOverhead}
}

// openTopics readies the topics of plans, and settles their partition counts.
func (e *emitter) openTopics(plans []*plan) error {
	plans = slices.DeleteFunc(slices.Clone(plans), func(p *plan) bool { return !p.publishes() })
	names := map[topicKind][]string{}
	for _, p := range plans {
		names[kindOf(p.next)] = append(names[kindOf(p.next)], p.next.Topic)
		for _, s := range p.streams {
			names[streamTopic] = append(names[streamTopic], s.Topic)
		}
	}
	for _, kind := range slices.Sorted(maps.Keys(names)) {
		if err := e.ensure(kind, names[kind]...); err != nil {
			return err
		}
	}
	if err := e.adopt(plans, union(names[streamTopic])); err != nil {
		return err
	}
	for _, p := range plans {
		t, topic := p.next, e.topics[p.next.Topic]
		count := topic.Partitions
		if !t.Keyed() {
			count = 1
		}
		switch {
		case t.TopicID != topic.ID:
			if t.TopicID != "" {
				p.load, p.rekey, p.reason, t.Loaded = true, false, "the topic was made anew", nil
			}
			t.TopicID, t.Partitions = topic.ID, count
		case p.rekey:
			t.Partitions = count
		case t.Partitions != count && e.accepts(p, repartition(t, topic)):
			p.breaking = append(p.breaking, repartition(t, topic))
			p.rekey, p.load, p.reason, t.Partitions = true, true, "the partition count changed", count
		}
	}
	return nil
}

func repartition(t *state.Table, topic kafka.Topic) string {
	return fmt.Sprintf("keys move from %d partitions to %d", t.Partitions, topic.Partitions)
}

// setPolicy changes the cleanup of a topic whose table gained or lost its key,
// and refuses one that cannot take a keyless table's records.
func (e *emitter) setPolicy(p *plan) error {
	name, spec := p.next.Topic, kindOf(p.next).spec(e.opts.Kafka.Topics)
	policy, actual := spec.Required["cleanup.policy"], e.topics[name].Config
	fix := "set cleanup.policy=" + policy + " on the topic"
	if !p.rekey || p.prev.Keyed() == p.next.Keyed() || actual["cleanup.policy"] == policy {
		if !p.next.Keyed() && strings.Contains(actual["cleanup.policy"], "compact") && !e.rekeying(p) {
			return fault.Block(fault.ServerSetting, fix, "%s has no key, and its topic %s is compacted", p.ID, name)
		}
		return nil
	}
	maps.Copy(spec.Optional, spec.Required)
	delete(spec.Optional, "max.message.bytes")
	var changes []kadm.AlterConfig
	for key, value := range spec.Optional {
		changes = append(changes, kadm.AlterConfig{Op: kadm.SetConfig, Name: key, Value: &value})
	}
	responses, err := kadm.NewClient(e.log.Client()).AlterTopicConfigs(e.live, changes, name)
	if err != nil {
		return fmt.Errorf("change the settings of topic %s: %w", name, err)
	}
	if response, _ := responses.On(name, nil); response.Err != nil {
		return fault.Block(fault.ServerSetting, fix, "the key of %s changed, and Kafka refuses to change topic %s: %v", p.ID, name, response.Err)
	}
	maps.Copy(actual, spec.Optional)
	return nil
}

// rekeying reports whether an attempt ended between readying the topic for a
// new key and committing the statement, which is the next to be read.
func (e *emitter) rekeying(p *plan) bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	return p.Kind == source.Resumed && e.queue.find(func(t *task) bool { return t.Table == p.ID && t.Reason == rekeyReason }) != nil
}

// notes says what a table's topic cannot promise, and where hidden values remain.
func (e *emitter) notes(t *state.Table) []string {
	var notes []string
	topic := e.topics[t.Topic]
	number := func(key string) int64 { n, _ := strconv.ParseInt(topic.Config[key], 10, 64); return n }
	note := func(format string, args ...any) { notes = append(notes, fmt.Sprintf(format, args...)) }
	policy := topic.Config["cleanup.policy"]
	if strings.Contains(policy, "delete") && (number("retention.ms") > 0 || number("retention.bytes") > 0) {
		note("the topic deletes old records, so a sink added later needs a `refresh` to get the whole table")
	}
	if lag := min(number("min.compaction.lag.ms"), number("delete.retention.ms")); strings.Contains(policy, "compact") && lag < week.Milliseconds() {
		note("the topic keeps every change for %s, not for a week: a sink that falls further behind must be rebuilt", time.Duration(lag)*time.Millisecond)
	}
	if topic.MaxBytes() < kafka.MaxRecordBytes {
		note("the topic takes records of up to %d bytes: a larger row blocks the pipeline", topic.MaxBytes())
	}
	if t.Keyed() && t.Partitions != topic.Partitions {
		note("keys stay on %d of the topic's %d partitions until `rowcast schemas accept %s` moves them", t.Partitions, topic.Partitions, e.opts.Pipeline)
	}
	return append(notes, e.opts.Config.hidingNotes(t)...)
}

// adopting is the work owed for a topic that held records before the state knew it.
func (p *plan) adopting() {
	if p.Kind != source.Assumed {
		// All the rows of a table that was just made will pass through the stream.
		p.load, p.compare, p.reason = p.load || p.Kind != source.Created, true, "the topic holds records of an earlier run"
	}
}
