package deliver

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/rowcast/rowcast/internal/api"
	"github.com/rowcast/rowcast/internal/fault"
	"github.com/rowcast/rowcast/internal/kafka"
	"github.com/rowcast/rowcast/pipeline/state"
	"github.com/rowcast/rowcast/pipeline/verify"
	"github.com/rowcast/rowcast/sink"
	"github.com/rowcast/rowcast/sink/consume"
)

// Rebuild starts a new index or folder for one table, or for all if table is
// empty, and returns their topics.
func (s *Sink) Rebuild(ctx context.Context, table string) (topics []string, err error) {
	defer s.progress.forget()
	standing, err := s.survey(ctx, table)
	if err != nil {
		return nil, err
	}
	all := topicsOf(standing)
	if i := slices.IndexFunc(all, func(t *sink.Topic) bool { return t.Trimmed && t.Table != "" }); i >= 0 {
		return nil, all[i].Incomplete(s.name)
	}
	for _, topic := range all {
		ends := make([]int64, topic.Partitions)
		for n := range topic.Partitions {
			ends[n] = standing.Places[sink.Partition{Topic: topic.Name, Number: n}].End
		}
		if err := s.store.Rebuild(ctx, topic, ends); err != nil {
			return topics, err
		}
		topics = append(topics, topic.Name)
	}
	return topics, nil
}

// refill is the Rebuild that nobody asked for, which must not lose documents.
func (s *Sink) refill(ctx context.Context, topic *sink.Topic) error {
	if trimmed, err := (feed{s}).Trimmed(ctx, topic); err != nil {
		return err
	} else if trimmed && topic.Table == "" {
		return fault.Block(fault.FellBehind, "run `rowcast rebuild "+s.name+" "+topic.Name+"` to go on with what the topic still has",
			"compaction removed records of topic %s before %s had them", topic.Name, s.name)
	}
	_, err := s.Rebuild(ctx, topic.Subject())
	return err
}

// find returns the topic of a table, without what only Kafka knows of it.
func (s *Sink) find(ctx context.Context, table string) (*sink.Topic, error) {
	topics, err := s.topics(ctx)
	if err != nil {
		return nil, err
	}
	if i := slices.IndexFunc(topics, func(t *sink.Topic) bool { return t.Table == table }); i >= 0 && table != "" {
		return topics[i], nil
	}
	return nil, fmt.Errorf("%w: sink %s does not take %s", ErrNoTable, s.name, table)
}

// Store returns the sink's copy of a table, for `verify`, and false if it has none.
func (s *Sink) Store(ctx context.Context, table string) (verify.Store, bool, error) {
	standing, err := s.survey(ctx, table)
	if errors.Is(err, ErrNoTable) {
		return verify.Store{}, false, nil
	} else if err != nil {
		return verify.Store{}, false, err
	}
	topic := topicsOf(standing)[0]
	return verify.Store{Name: s.cfg.Name, Scanner: s.store.Scanner(topic), Decoder: s.decoder(topic)}, true, nil
}

func (s *Sink) decoder(topic *sink.Topic) *consume.Decoder {
	return consume.NewDecoder(s.opts.Plans, s.view(topic))
}

// Hive returns the statements that declare a table over the sink's files.
func (s *Sink) Hive(ctx context.Context, table string) (string, error) {
	if s.lake == nil {
		return "", fmt.Errorf("%w: sink %s writes no files", ErrNoTable, s.name)
	}
	topic, err := s.find(ctx, table)
	if err != nil {
		return "", err
	}
	plan, err := s.plan(ctx, tableOf(s.catalog.tables(), topic.Name))
	if err != nil {
		return "", err
	}
	return s.lake.Hive(ctx, topic, plan)
}

// Check tries the store, and says what becomes of the tables that the source matched.
func (s *Sink) Check(ctx context.Context, planned []*state.Table) []api.Finding {
	tables := make([]api.Table, len(planned))
	for i, t := range planned {
		tables[i] = t.Describe()
	}
	findings := s.store.Check(ctx)
	reachable := !slices.ContainsFunc(findings, func(f api.Finding) bool { return f.Level == api.LevelError })
	for _, note := range s.omissions(tables) {
		findings = append(findings, api.Finding{Subject: "tables", Level: api.LevelWarning, Message: note})
	}
	topics := s.choose(nil)
	for _, t := range tables {
		if s.takes(t.Table) && len(t.Key) > 0 {
			topics = append(topics, sink.Topic{Name: t.Topic, Table: t.Table, Index: t.Index})
		}
	}
	if err := s.cfg.checkNames(planned); err != nil {
		findings = append(findings, api.Failed("tables", err, ""))
	}
	if s.index != nil && reachable && len(topics) > 0 {
		findings = append(findings, s.index.CheckIndexes(ctx, pointers(topics))...)
	}
	return append(findings, s.checkTopics(ctx)...)
}

func (s *Sink) checkTopics(ctx context.Context) (findings []api.Finding) {
	if s.cfg.OnError == onErrorDeadLetter {
		if err := s.opts.Kafka.ValidateTopics(ctx, s.admin, consume.LetterSpec(), s.letters); err != nil {
			findings = append(findings, api.Failed("topic "+s.letters, err, "allow rowcast to create it, or make it beforehand"))
		}
	}
	found, err := kafka.DescribeTopics(ctx, s.admin, s.cfg.Topics...)
	if err != nil {
		return append(findings, api.Failed("topics", err, ""))
	}
	for _, name := range s.cfg.Topics {
		if _, ok := found[name]; !ok {
			findings = append(findings, api.Finding{Subject: "topic " + name, Level: api.LevelWarning, Message: "it does not exist yet"})
		}
	}
	return findings
}

// Forget deletes the groups and the dead letters of a pipeline's sinks.
func Forget(ctx context.Context, cfg kafka.Config, cluster, pipeline string) error {
	client, err := cfg.Client()
	if err != nil {
		return err
	}
	defer client.Close()
	admin := kadm.NewClient(client)
	groups, err := admin.ListGroups(ctx)
	if err != nil {
		return fmt.Errorf("list the groups: %w", err)
	}
	for _, group := range groups.Groups() {
		name, ours := strings.CutPrefix(group, Group(cluster, pipeline, ""))
		if !ours {
			continue
		}
		if _, err := admin.DeleteTopic(ctx, letterTopic(pipeline, name)); err != nil && !errors.Is(err, kerr.UnknownTopicOrPartition) {
			return fmt.Errorf("delete topic %s: %w", letterTopic(pipeline, name), err)
		}
		// A daemon that was killed is a member until its session has timed out.
		err := sink.Retry(ctx, func() (bool, error) {
			_, err := admin.DeleteGroup(ctx, group)
			return !errors.Is(err, kerr.NonEmptyGroup), err
		})
		if err != nil && !errors.Is(err, kerr.GroupIDNotFound) {
			return fmt.Errorf("delete group %s: %w", group, err)
		}
	}
	return nil
}
