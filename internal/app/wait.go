package app

import (
	"context"
	"errors"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/rowcast/rowcast/internal/api"
	"github.com/rowcast/rowcast/internal/fault"
	"github.com/rowcast/rowcast/internal/kafka"
	"github.com/rowcast/rowcast/pipeline"
	"github.com/rowcast/rowcast/pipeline/deliver"
	"github.com/rowcast/rowcast/pipeline/publish"
)

const waitPause = 100 * time.Millisecond

// wait outlasts outages, reloads and changes of owner. It fails only for what needs a person.
func (d *daemon) wait(ctx context.Context, name, topic string) error {
	for {
		_, err := route(ctx, d, api.Wait, api.Args{Pipeline: name}, func(ctx context.Context, p *pipeline.Pipeline, args api.Args) (api.Done, error) {
			args.Topic = topic
			return d.waitHere(ctx, p, args)
		})
		if _, blocked := fault.Blocked(err); err == nil || blocked || isRefusal(err) {
			return err
		}
		d.log.Debug("wait goes on", "pipeline", name, "cause", err)
		if err := kafka.Sleep(ctx, waitPause); err != nil {
			return err
		}
	}
}

func (d *daemon) answerWait(ctx context.Context, args api.Args) (api.Done, error) {
	if args.Node != "" {
		return here(ctx, d, args, d.waitHere)
	}
	return api.Done{Message: args.Pipeline + " has caught up."}, d.wait(ctx, args.Pipeline, "")
}

func (d *daemon) waitHere(ctx context.Context, p *pipeline.Pipeline, args api.Args) (api.Done, error) {
	cfg := p.Config()
	if cfg.Name == "" {
		return api.Done{}, pipeline.ErrElsewhere
	}
	return api.Done{}, p.Watching(ctx, "", func(ctx context.Context) error {
		if cfg.Capture.Source != nil && args.Topic == "" {
			if _, err := route(ctx, d, api.Settle, api.Args{Pipeline: args.Pipeline}, settle); err != nil {
				return err
			}
		}
		g, ctx := errgroup.WithContext(ctx)
		for _, sink := range cfg.Sinks {
			g.Go(fault.Guard(func() error { return d.drain(ctx, p, api.Args{Pipeline: args.Pipeline, Worker: sink.Name}, args.Topic) }))
		}
		return g.Wait()
	})
}

func settle(ctx context.Context, p *pipeline.Pipeline, _ api.Args) (api.Done, error) {
	return api.Done{}, p.Drive(ctx, "", func(ctx context.Context, c *publish.Capture) error {
		if err := c.AwaitTopics(ctx); err != nil {
			return err
		}
		return c.Settle(ctx)
	})
}

// drain hurries every node's share of a sink up to the present ends. This
// node's flush speaks for the whole group, so a node that has died is no matter.
func (d *daemon) drain(ctx context.Context, p *pipeline.Pipeline, args api.Args, topic string) error {
	err := p.Sink(ctx, args.Worker, func(ctx context.Context, sink *deliver.Sink) (err error) {
		args.Offsets, err = sink.Ends(ctx, topic)
		return err
	})
	if err != nil || len(args.Offsets) == 0 {
		return err
	}
	var peers sync.WaitGroup
	defer peers.Wait()
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	peers.Go(func() { d.hurryPeers(ctx, args, cancel) })
	_, err = flush(ctx, p, args)
	if halt, ok := errors.AsType[*api.Error](context.Cause(ctx)); ok && err != nil {
		return halt
	}
	return err
}

// hurryPeers keeps one flush going on each node, also on those that join meanwhile.
func (d *daemon) hurryPeers(ctx context.Context, args api.Args, halt func(error)) {
	var calls sync.WaitGroup
	defer calls.Wait()
	var asked sync.Map
	for {
		for _, node := range d.peers(args.Pipeline) {
			if _, already := asked.LoadOrStore(node.ID, true); already {
				continue
			}
			calls.Go(func() {
				if r := ask(ctx, d, node, api.Flush, args); r.refused() {
					halt(r.err)
				} else if r.err != nil {
					asked.Delete(node.ID)
				}
			})
		}
		if kafka.Sleep(ctx, memberPoll) != nil {
			return
		}
	}
}

func flush(ctx context.Context, p *pipeline.Pipeline, args api.Args) (api.Done, error) {
	return api.Done{}, p.Watching(ctx, args.Worker, func(ctx context.Context) error {
		return p.Sink(ctx, args.Worker, func(ctx context.Context, sink *deliver.Sink) error {
			// Until the sink has opened its store, the group's offsets may be those of another.
			for !sink.Connected() {
				if err := kafka.Sleep(ctx, routePause); err != nil {
					return err
				}
			}
			return sink.Flush(ctx, args.Offsets)
		})
	})
}
