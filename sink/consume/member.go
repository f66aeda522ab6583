package consume

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/rowcast/rowcast/internal/kafka"
	"github.com/rowcast/rowcast/sink"
)

// member is the attempt's place in the consumer group. It reads no records.
type member struct {
	client *kgo.Client
	// events holds the one change that a callback is waiting on.
	events chan event
}

// event is a change of assignment. The group waits until done is closed.
type event struct {
	gained     bool
	partitions []sink.Partition
	done       chan struct{}
}

func (a *attempt) join() (*member, error) {
	m := &member{events: make(chan event, 1)}
	report := func(gained bool) func(context.Context, *kgo.Client, map[string][]int32) {
		return func(_ context.Context, _ *kgo.Client, assigned map[string][]int32) {
			// A rebalance that takes nothing away need not wait for a busy attempt.
			if a.work.Err() != nil || !gained && len(flatten(assigned)) == 0 {
				return
			}
			e := event{gained: gained, partitions: flatten(assigned), done: make(chan struct{})}
			m.events <- e
			a.change(func() {})
			select {
			case <-e.done:
			case <-a.work.Done():
			}
		}
	}
	opts := slices.Concat([]kgo.Opt{
		kgo.SessionTimeout(kafka.SessionTimeout), kgo.HeartbeatInterval(kafka.HeartbeatInterval),
		kgo.MetadataMaxAge(10 * time.Second), // how soon new partitions are seen
	}, a.opts.Client, []kgo.Opt{
		kgo.ConsumerGroup(a.opts.Group), kgo.DisableAutoCommit(), kgo.Balancers(kgo.CooperativeStickyBalancer()),
		kgo.OnPartitionsAssigned(report(true)), kgo.OnPartitionsRevoked(report(false)),
		kgo.OnPartitionsLost(func(context.Context, *kgo.Client, map[string][]int32) {}), kgo.WithHooks(onLost(a.lose)),
		kgo.AdjustFetchOffsetsFn(func(context.Context, map[string]map[int32]kgo.Offset) (map[string]map[int32]kgo.Offset, error) {
			return map[string]map[int32]kgo.Offset{}, nil
		}),
	})
	if a.opts.Instance != "" {
		opts = append(opts, kgo.InstanceID(a.opts.Instance))
	}
	var err error
	if m.client, err = kgo.NewClient(opts...); err != nil {
		return nil, err
	}
	return m, nil
}

// onLost hears why the group's client gave up its partitions, before it joins again.
type onLost func(error)

func (f onLost) OnGroupManageError(err error) { f(err) }

func (a *attempt) lose(err error) { a.release(fmt.Errorf("group %s: %w", a.opts.Group, err)) }

func flatten(byTopic map[string][]int32) []sink.Partition {
	var all []sink.Partition
	for topic, numbers := range byTopic {
		for _, number := range numbers {
			all = append(all, sink.Partition{Topic: topic, Number: number})
		}
	}
	return all
}

// errResubscribe ends an attempt so that the next joins with fewer topics.
var errResubscribe = errors.New("a topic is no longer read")

// subscribe follows SetTopics.
func (a *attempt) subscribe() error {
	a.mu.Lock()
	topics, version := a.topics, a.version
	a.mu.Unlock()
	if version == a.seenVersion {
		return nil
	}
	var added, removed, changed []string
	for name, t := range topics {
		if was := a.subscribed[name]; was == nil {
			added = append(added, name)
		} else if was.Table != t.Table || was.Schema != t.Schema || !slices.Equal(was.Key, t.Key) || !maps.Equal(was.Withdrawn, t.Withdrawn) {
			changed = append(changed, name)
		}
	}
	for name, was := range a.subscribed {
		// A client keeps the ID under which it first met a topic.
		if topics[name] == nil || topics[name].ID != was.ID {
			removed = append(removed, name)
		}
	}
	if len(removed)+len(changed) > 0 {
		if err := a.settle(); err != nil {
			return err
		}
	}
	a.subscribed, a.seenVersion = topics, version
	if len(removed) > 0 {
		return errResubscribe
	}
	a.member.client.AddConsumeTopics(added...)
	if len(topics) == 0 {
		a.connected.Store(true)
	}
	// The group does not announce again what a static member has kept.
	return a.reopen(append(changed, added...))
}

// rebalance acts on a change of assignment, if there is one.
func (a *attempt) rebalance() error {
	var e event
	select {
	case e = <-a.member.events:
	default:
		return nil
	}
	for _, id := range e.partitions {
		if a.assigned[id] = true; !e.gained {
			delete(a.assigned, id)
		}
	}
	if e.gained {
		// Opening can take long, and the group need not wait for it.
		close(e.done)
		err := a.open(e.partitions)
		a.connected.Store(err == nil)
		return err
	}
	if err := a.settle(); err != nil {
		return err
	}
	a.drop(e.partitions)
	close(e.done)
	return nil
}
