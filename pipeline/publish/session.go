package publish

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
	"golang.org/x/sync/errgroup"

	"github.com/rowcast/rowcast/internal/fault"
	"github.com/rowcast/rowcast/internal/kafka"
	"github.com/rowcast/rowcast/pipeline/state"
	"github.com/rowcast/rowcast/source"
)

// topicsEvery is how often a session looks for a topic that was deleted.
const topicsEvery = 10 * time.Second

// session is one attempt, from fencing to the first error. Three parts run in
// it: the source, which calls the emitter; the committer, which drains the
// outbox; and the runner of owed reads.
type session struct {
	*Capture
	log    *stateLog
	source source.Source
	outbox *outbox
	// live ends when the source stops; late, when nothing more can be committed.
	live, late context.Context
	// wantPosition asks the next CaughtUp to store the position.
	wantPosition atomic.Bool

	// mu guards what follows. The emitter alone changes state, so it reads
	// without the lock.
	mu    sync.Mutex
	state *state.State
	queue *queue
	// waiting and stuckRow name what blocked the session, for accept and skip.
	waiting  []state.Acceptance
	stuckRow string
}

func (c *Capture) runSession(ctx context.Context) error {
	log, err := c.openLog(ctx)
	if err != nil {
		return err
	}
	defer log.Close()
	late, abandon := kafka.WithGrace(ctx)
	defer abandon()
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	group, live := errgroup.WithContext(ctx)

	s := &session{Capture: c, log: log, source: c.opts.NewSource(), live: live, late: late, state: log.state}
	s.outbox, s.queue = newOutbox(log.state.Progress.Position), newQueue(log.state.Work)
	if err := s.recoverLevels(ctx); err != nil {
		return err
	}
	unchecked, err := s.checkRegistryBriefly(ctx)
	if err != nil {
		return err
	}
	out, resume := newEmitter(s), s.resume()
	c.update(func() {
		if c.last != nil {
			c.thinRows += c.last.source.Status().ThinRows
		}
		c.last = s
	})

	committed := make(chan error, 1)
	go func() {
		err := fault.Guard(s.commitLoop)()
		stop(err)
		abandon()
		committed <- err
	}()
	group.Go(fault.Guard(func() error {
		if err := s.source.Run(live, resume, out); err != nil {
			return err
		}
		return errors.New("the source ended")
	}))
	group.Go(fault.Guard(s.runQueue))
	group.Go(fault.Guard(s.watchTopics))
	if unchecked {
		group.Go(fault.Guard(s.checkRegistryPatiently))
	}
	err = group.Wait()
	_ = fault.Guard(out.finish)() // what it cannot send is read again
	s.closeOutbox()
	if failed := <-committed; failed != nil {
		return failed
	}
	return err
}

func (s *session) resume() source.Resume {
	control := s.state.Control
	from := source.Resume{
		Position: s.state.Progress.Position, Memory: s.state.Memory,
		Resync: control.Resync, ResyncFrom: control.ResyncFrom, Skip: slices.Clone(control.SkipEvents),
	}
	s.state.Memory = nil // the source keeps it from here on
	return from
}

// bind calls f with a context that also ends with the session.
func (s *session) bind(ctx context.Context, f func(context.Context, *session) error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(s.live, cancel)()
	return f(ctx, s)
}

// ending reports whether an error came from the session's end, which a call
// into the source may notice a moment before the session does.
func (s *session) ending() bool {
	return kafka.Sleep(s.live, 200*time.Millisecond) != nil
}

// flush returns when all that the database committed before the call is in Kafka.
func (s *session) flush(ctx context.Context) error {
	s.wantPosition.Store(true)
	if err := s.source.CatchUp(ctx); err != nil {
		return err
	}
	return s.sync(ctx)
}

// watchTopics ends the session when a table's topic was deleted, so that the next
// loads the table again. No write would reveal that of a quiet table.
func (s *session) watchTopics() error {
	suspect := ""
	for pause := topicsEvery; kafka.Sleep(s.live, pause) == nil; {
		s.mu.Lock()
		opened := s.outbox.connected
		s.mu.Unlock()
		lost, _ := s.lostTopic(s.live) // a commit reports an outage
		switch {
		case !opened || lost == "":
			suspect, pause = "", topicsEvery
		case lost == suspect:
			return fmt.Errorf("topic %s was deleted", lost)
		default: // the broker that answered may not have heard of a new topic yet
			suspect, pause = lost, time.Second
		}
	}
	return nil
}

// lostTopic names the first topic of a live table that is gone or was made anew, if any is.
func (s *session) lostTopic(ctx context.Context) (lost string, err error) {
	req, written := kmsg.NewPtrMetadataRequest(), map[string]string{}
	s.mu.Lock()
	for _, t := range s.state.Tables {
		if t.Live() {
			written[t.Topic], req.Topics = t.TopicID, append(req.Topics, kmsg.MetadataRequestTopic{Topic: new(t.Topic)})
		}
	}
	s.mu.Unlock()
	if len(written) == 0 {
		return "", nil
	}
	resp, err := req.RequestWith(ctx, s.log.Client())
	if err != nil {
		return "", err
	}
	for _, t := range resp.Topics {
		gone := t.ErrorCode == kerr.UnknownTopicOrPartition.Code || t.ErrorCode == 0 && kadm.TopicID(t.TopicID).String() != written[*t.Topic]
		if gone && (lost == "" || *t.Topic < lost) {
			lost = *t.Topic
		}
	}
	return lost, nil
}

// AwaitTopics returns once no table's topic is missing or was made anew unnoticed,
// so that a Settle includes the loads that this causes.
func (c *Capture) AwaitTopics(ctx context.Context) error {
	return c.withSession(ctx, func(ctx context.Context, s *session) error {
		for {
			if lost, err := s.lostTopic(ctx); lost == "" {
				return err
			}
			if err := kafka.Sleep(ctx, 200*time.Millisecond); err != nil {
				return err
			}
		}
	})
}
