package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/rowcast/rowcast/internal/fault"
)

// Spec says how to make a topic that does not exist.
type Spec struct {
	// Partitions is 0 for the broker's default.
	Partitions int32
	Required   map[string]string
	// Optional settings are dropped when the cluster refuses them.
	Optional map[string]string
}

// LogSpec is the spec of a compacted log that is read from its start.
func LogSpec() Spec {
	return Spec{
		Partitions: 1,
		Required:   map[string]string{"cleanup.policy": "compact"},
		// Only closed segments are compacted, so small ones keep start-up short.
		Optional: map[string]string{
			"segment.bytes": strconv.Itoa(16 << 20), "max.message.bytes": strconv.Itoa(12 << 20),
			"segment.ms": "600000", "min.cleanable.dirty.ratio": "0.1",
			// A broker-wide limit would close and compact the last segment, whose end readers wait for.
			"max.compaction.lag.ms": strconv.FormatInt(math.MaxInt64, 10),
		},
	}
}

// Topic is a topic as the cluster has it.
type Topic struct {
	ID         string
	Partitions int32
	Config     map[string]string

	leaderless bool
}

// MaxBytes returns the size of the largest batch that the topic takes.
func (t Topic) MaxBytes() int {
	n, err := strconv.Atoi(t.Config["max.message.bytes"])
	if err != nil {
		return 1 << 20 // Kafka's default
	}
	return min(n, maxWireBytes/2)
}

// EnsureLog makes a compacted log of one partition, and blocks on an existing
// topic of another shape, which would lose or reorder its records.
func (c Config) EnsureLog(ctx context.Context, cl *kgo.Client, name string) error {
	return c.ensureLog(ctx, cl, LogSpec(), name)
}

// EnsureBusyLog is EnsureLog for a log with many transactions a second. Kafka
// keeps each one's marker as long as a tombstone, by default a day, and every
// reader would fetch them all. One that needs the tombstones must finish in minutes.
func (c Config) EnsureBusyLog(ctx context.Context, cl *kgo.Client, name string) error {
	spec := LogSpec()
	spec.Optional["delete.retention.ms"] = "300000"
	return c.ensureLog(ctx, cl, spec, name)
}

func (c Config) ensureLog(ctx context.Context, cl *kgo.Client, spec Spec, name string) error {
	topics, err := c.EnsureTopics(ctx, cl, spec, name)
	if err != nil {
		return err
	}
	if t := topics[name]; t.Partitions != 1 || t.Config["cleanup.policy"] != "compact" {
		return fault.Block(fault.ServerSetting, "give it one partition and cleanup.policy=compact",
			"topic %s has %d partitions and cleanup.policy=%s", name, t.Partitions, t.Config["cleanup.policy"])
	}
	return nil
}

// EnsureTopics makes those of the topics that are missing, and describes all
// once they have leaders. A topic made beforehand is used as it is.
func (c Config) EnsureTopics(ctx context.Context, cl *kgo.Client, spec Spec, names ...string) (map[string]Topic, error) {
	adm := kadm.NewClient(cl)
	topics := make(map[string]Topic, len(names))
	// A controller takes a limited number of records in one request.
	for batch := range slices.Chunk(names, 200) {
		for tries := 0; ; tries++ {
			found, err := DescribeTopics(ctx, cl, batch...)
			if err != nil {
				return nil, err
			}
			maps.DeleteFunc(found, func(_ string, t Topic) bool { return t.leaderless })
			maps.Copy(topics, found)
			batch = slices.DeleteFunc(slices.Clone(batch), func(name string) bool { _, ok := found[name]; return ok })
			if len(batch) == 0 {
				break
			}
			switch {
			case tries == 0:
				err = c.create(ctx, adm, adm.CreateTopics, spec, batch)
			case tries > 300:
				err = fmt.Errorf("topic %s has no leader", batch[0])
			default:
				err = Sleep(ctx, time.Duration(min(tries*tries, 200))*time.Millisecond)
			}
			if err != nil {
				return nil, err
			}
		}
	}
	return topics, nil
}

// ValidateTopics asks whether the topics could be made, and makes nothing.
func (c Config) ValidateTopics(ctx context.Context, cl *kgo.Client, spec Spec, names ...string) error {
	adm := kadm.NewClient(cl)
	return c.create(ctx, adm, adm.ValidateCreateTopics, spec, names)
}

// DescribeTopics describes those of the topics that exist.
func DescribeTopics(ctx context.Context, cl *kgo.Client, names ...string) (map[string]Topic, error) {
	topics := map[string]Topic{}
	if len(names) == 0 {
		return topics, nil
	}
	adm := kadm.NewClient(cl)
	details, err := adm.ListTopics(ctx, names...)
	if err != nil {
		return nil, fmt.Errorf("describe topics: %w", err)
	}
	var existing []string
	for name, d := range details {
		if d.Err == nil {
			existing = append(existing, name)
		} else if !kerr.IsRetriable(d.Err) {
			return nil, fmt.Errorf("describe topic %s: %w", name, d.Err)
		}
	}
	configs, err := adm.DescribeTopicConfigs(ctx, existing...)
	if err != nil {
		return nil, fmt.Errorf("describe topics: %w", err)
	}
	for _, described := range configs {
		if kerr.IsRetriable(described.Err) {
			continue
		}
		if described.Err != nil {
			return nil, fmt.Errorf("read the settings of topic %s: %w", described.Name, described.Err)
		}
		d := details[described.Name]
		topic := Topic{ID: d.ID.String(), Partitions: int32(len(d.Partitions)), Config: map[string]string{}}
		topic.leaderless = slices.ContainsFunc(d.Partitions.Sorted(), func(p kadm.PartitionDetail) bool { return p.Leader < 0 })
		for _, setting := range described.Configs {
			topic.Config[setting.Key] = setting.MaybeValue()
		}
		topics[described.Name] = topic
	}
	return topics, nil
}

type createFunc func(context.Context, int32, int16, map[string]*string, ...string) (kadm.CreateTopicResponses, error)

func (c Config) create(ctx context.Context, adm *kadm.Client, create createFunc, spec Spec, names []string) error {
	replicas := cmp.Or(c.Topics.ReplicationFactor, 3)
	partitions := spec.Partitions
	if partitions == 0 {
		partitions = -1
	}
	try := func(create createFunc, optional map[string]string, names ...string) error {
		settings := map[string]*string{}
		for _, group := range []map[string]string{optional, spec.Required, c.Topics.durability()} {
			for key, value := range group {
				settings[key] = &value
			}
		}
		responses, err := create(ctx, partitions, replicas, settings, names...)
		// Metadata leaves out a broker that is down, so only the controller knows how many there are.
		for c.Topics.ReplicationFactor == 0 && replicas > 1 && errors.Is(responses.Error(), kerr.InvalidReplicationFactor) {
			replicas--
			responses, err = create(ctx, partitions, replicas, settings, names...)
		}
		for _, r := range responses.Sorted() {
			if r.Err != nil && !errors.Is(r.Err, kerr.TopicAlreadyExists) {
				return fmt.Errorf("create topic %s: %w %s", r.Topic, r.Err, r.ErrMessage)
			}
		}
		return err
	}
	err := try(create, spec.Optional, names...)
	if refusedSetting(err) {
		accepted := map[string]string{}
		for _, key := range slices.Sorted(maps.Keys(spec.Optional)) {
			accepted[key] = spec.Optional[key]
			if err := try(adm.ValidateCreateTopics, accepted, names[len(names)-1]); refusedSetting(err) {
				delete(accepted, key)
			} else if err != nil {
				return err
			}
		}
		err = try(create, accepted, names...)
	}
	if refusedSetting(err) || errors.Is(err, kerr.InvalidTopicException) {
		return fault.Block(fault.ServerSetting, "change kafka.topics, or make the topic beforehand", "%v", err)
	}
	return err
}

func refusedSetting(err error) bool {
	return errors.Is(err, kerr.PolicyViolation) || errors.Is(err, kerr.InvalidConfig)
}

// Sleep waits for d, or returns the error of a context that ends first.
func Sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
