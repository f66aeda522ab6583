package publish

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/rowcast/rowcast/internal/fault"
	"github.com/rowcast/rowcast/internal/kafka"
	"github.com/rowcast/rowcast/pipeline/state"
	"github.com/rowcast/rowcast/source"
)

// maxSkips bounds the rows and the events that the state remembers as skipped.
const maxSkips = 1000

// The errors of commands that are the caller's to mend.
var (
	ErrNoTable = errors.New("no such table")
	ErrRefused = errors.New("refused")
)

// refusal is ErrRefused in its own words.
type refusal string

func (r refusal) Error() string        { return string(r) }
func (r refusal) Is(target error) bool { return target == ErrRefused }

func refuse(format string, args ...any) error { return refusal(fmt.Sprintf(format, args...)) }

func findTable(s *state.State, name string) (*state.Table, error) {
	byName := map[string]*state.Table{}
	for _, t := range s.Tables {
		byName[t.ID.String()] = t
	}
	if found, t, ok := lookup(byName, name); ok {
		delete(byName, found)
		if other, _, twin := lookup(byName, name); twin && found != name {
			return nil, refuse("%s may mean %s or %s: spell it as one of them", name, found, other)
		}
		return t, nil
	}
	return nil, fmt.Errorf("%w: %s is not captured; `rowcast status` lists the tables", ErrNoTable, name)
}

func findLive(s *state.State, name string) (*state.Table, error) {
	t, err := findTable(s, name)
	if err == nil && !t.Live() {
		return nil, refuse("%s is not being published: it was dropped, held back or taken out of `tables`", name)
	}
	return t, err
}

// Settle returns when all that MySQL committed before the call is in Kafka,
// with the loads and reconciliations owed at that point, which run unpaced
// meanwhile. It waits through outages, and fails on a block.
func (c *Capture) Settle(ctx context.Context) error {
	return c.withSession(ctx, func(ctx context.Context, s *session) error { return s.settle(ctx) })
}

// Refresh owes a read of a table, or of the rows that match where.
func (c *Capture) Refresh(ctx context.Context, table, where string) error {
	return c.withSession(ctx, func(ctx context.Context, s *session) error {
		if err := s.source.CatchUp(ctx); err != nil {
			return err
		}
		t, err := s.liveTable(table)
		if err == nil && where != "" {
			err = s.tryFilter(ctx, t, where)
		}
		if err != nil {
			return err
		}
		s.mu.Lock()
		s.queue.refresh(t, where)
		s.mu.Unlock()
		return s.sync(ctx)
	})
}

func (s *session) liveTable(name string) (*state.Table, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return findLive(s.state, name)
}

// tryFilter begins the read, so that a mistyped condition fails the command.
func (s *session) tryFilter(ctx context.Context, t *state.Table, where string) error {
	if !t.Keyed() {
		return refuse("%s has no key, so it can only be read whole: leave --where out", t.ID)
	}
	ctx, cancel := context.WithTimeout(ctx, 3*time.Second)
	defer cancel()
	err := s.source.Read(ctx, source.ReadRequest{Table: t.ID, Where: where, Into: func(*source.Batch) error { return context.Canceled }})
	if errors.Is(err, source.ErrBadFilter) {
		return refuse("%v", err)
	}
	return nil
}

// blockedBy returns the session whose error blocks the pipeline, or nil.
func (c *Capture) blockedBy() *session {
	c.mu.Lock()
	defer c.mu.Unlock()
	if _, blocked := fault.Blocked(c.failure); blocked {
		return c.last
	}
	return nil
}

// Skip passes the row or the event on which the pipeline is blocked.
func (c *Capture) Skip(ctx context.Context) error {
	var row, event string
	if s := c.blockedBy(); s != nil {
		s.mu.Lock()
		row = s.stuckRow
		s.mu.Unlock()
		event = s.source.Status().Stuck
	}
	if row == "" && event == "" {
		return refuse("%s is not blocked on a row or an event that can be skipped", c.opts.Pipeline)
	}
	return c.edit(ctx, func(s *state.State) ([]state.Entry, error) {
		list, name := &s.Control.SkipRows, row
		if row == "" {
			list, name = &s.Control.SkipEvents, event
		}
		*list = append((*list)[max(len(*list)-maxSkips+1, 0):], name)
		return []state.Entry{s.Control.Entry()}, nil
	})
}

// Resync gives the position up, goes on from the end of the binlog or from
// from, and reconciles every table.
func (c *Capture) Resync(ctx context.Context, from string) error {
	return c.edit(ctx, func(s *state.State) ([]state.Entry, error) {
		s.Control.Resync, s.Control.ResyncFrom = true, strings.TrimSpace(from)
		entries := []state.Entry{s.Control.Entry()}
		// The source finds again those that still exist.
		for _, t := range s.Tables {
			t.Released = true
			entries = append(entries, t.Entry())
		}
		return entries, nil
	})
}

// Forget deletes the state of a pipeline that no daemon runs. Its tables'
// topics stay, and a new pipeline of the same name goes on in them.
func Forget(ctx context.Context, cfg kafka.Config, cluster, pipeline string) error {
	cl, err := cfg.Client()
	if err != nil {
		return err
	}
	defer cl.Close()
	adm, owner := kadm.NewClient(cl), state.Owner(cluster, pipeline)
	groups, err := adm.DescribeGroups(ctx, owner)
	if err != nil {
		return fmt.Errorf("describe group %s: %w", owner, err)
	}
	if slices.ContainsFunc(groups.Sorted(), func(g kadm.DescribedGroup) bool { return len(g.Members) > 0 }) {
		return refuse("a daemon still runs %s: remove it from every node's config first", pipeline)
	}
	_, err = adm.DeleteTopic(ctx, state.Topic(cluster, pipeline))
	if errors.Is(err, kerr.UnknownTopicOrPartition) {
		return refuse("cluster %s has no state for a pipeline named %s", cluster, pipeline)
	}
	return err
}
