package app

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/rowcast/rowcast/internal/api"
	"github.com/rowcast/rowcast/pipeline"
	"github.com/rowcast/rowcast/pipeline/deliver"
	"github.com/rowcast/rowcast/pipeline/publish"
)

// eachSink calls f for the sink that args names, or else for all.
func eachSink(ctx context.Context, p *pipeline.Pipeline, args api.Args, f func(context.Context, deliver.Config, *deliver.Sink) error) error {
	for _, cfg := range p.Config().Sinks {
		if args.Worker != "" && args.Worker != cfg.Name {
			continue
		}
		if err := p.Sink(ctx, cfg.Name, func(ctx context.Context, sink *deliver.Sink) error { return f(ctx, cfg, sink) }); err != nil {
			return err
		}
	}
	return nil
}

func sinkOnly(args api.Args) error {
	if args.Worker == api.SourceName {
		return api.Errorf(http.StatusBadRequest, "this is for sinks; `rowcast refresh` makes the source read rows again")
	}
	return nil
}

func offsets(ctx context.Context, p *pipeline.Pipeline, args api.Args) (all []api.Offset, err error) {
	if err := sinkOnly(args); err != nil {
		return nil, err
	}
	err = p.Sink(ctx, args.Worker, func(ctx context.Context, sink *deliver.Sink) error {
		all, err = sink.Offsets(ctx)
		return err
	})
	return all, err
}

func (d *daemon) rebuild(ctx context.Context, p *pipeline.Pipeline, args api.Args) (api.Done, error) {
	if err := sinkOnly(args); err != nil {
		return api.Done{}, err
	}
	table, err := p.Spell(ctx, args.Table)
	if err != nil {
		return api.Done{}, err
	}
	var topics []string
	err = p.Sink(ctx, args.Worker, func(ctx context.Context, sink *deliver.Sink) (err error) {
		topics, err = sink.Rebuild(ctx, table)
		return err
	})
	if err != nil {
		return api.Done{}, err
	}
	// A blocked worker is tried again on every node. A paused one stays paused.
	done, err := d.control(ctx, api.Resume, api.Args{Pipeline: args.Pipeline, Worker: args.Worker}, "", (*pipeline.Pipeline).Unblock)
	what := fmt.Sprintf("%d topics", len(topics))
	if len(topics) == 1 {
		what = topics[0]
	}
	done.Message = fmt.Sprintf("Rebuilding %s from %s; `rowcast wait %s` returns when that has ended.", subject(args), what, args.Pipeline)
	return done, err
}

func hive(ctx context.Context, p *pipeline.Pipeline, args api.Args) (table api.Hive, err error) {
	if args.Table, err = p.Spell(ctx, args.Table); err != nil {
		return table, err
	}
	err = eachSink(ctx, p, args, func(ctx context.Context, cfg deliver.Config, sink *deliver.Sink) (err error) {
		if table.SQL != "" || cfg.S3 == nil {
			return nil
		}
		if table.SQL, err = sink.Hive(ctx, args.Table); errors.Is(err, deliver.ErrNoTable) {
			return nil
		}
		return err
	})
	if err == nil && table.SQL == "" {
		err = api.Errorf(http.StatusNotFound, "no S3 sink of %s holds %s; `rowcast status --json` lists the tables", subject(args), args.Table)
	}
	return table, err
}

func deadLetters(ctx context.Context, p *pipeline.Pipeline, args api.Args) (all []api.WorkerLetter, err error) {
	add := func(worker string, letters []api.DeadLetter) {
		for _, letter := range letters {
			all = append(all, api.WorkerLetter{Worker: worker, DeadLetter: letter})
		}
	}
	if p.Config().Capture.Source != nil && slices.Contains([]string{"", api.SourceName}, args.Worker) {
		if err := p.Inspect(func(c *publish.Capture) error {
			letters, err := c.DeadLetters(ctx)
			add(api.SourceName, letters)
			return err
		}); err != nil {
			return nil, err
		}
	}
	err = eachSink(ctx, p, args, func(ctx context.Context, cfg deliver.Config, sink *deliver.Sink) error {
		letters, err := sink.DeadLetters(ctx)
		add(cfg.Name, letters)
		return err
	})
	return all, err
}

func replayLetters(ctx context.Context, p *pipeline.Pipeline, args api.Args) (total api.Replay, err error) {
	if err := sinkOnly(args); err != nil {
		return total, err
	}
	err = eachSink(ctx, p, args, func(ctx context.Context, _ deliver.Config, sink *deliver.Sink) error {
		r, err := sink.Replay(ctx)
		total = api.Replay{Stored: total.Stored + r.Stored, Superseded: total.Superseded + r.Superseded, Failed: total.Failed + r.Failed}
		return err
	})
	return total, err
}
