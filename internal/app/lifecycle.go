package app

import (
	"context"
	"fmt"
	"net/http"
	"strings"

	"github.com/rowcast/rowcast/internal/api"
	"github.com/rowcast/rowcast/pipeline"
)

// sync applies all that any node has written to the control topic.
func (d *daemon) sync(ctx context.Context, args api.Args) (api.Done, error) {
	if err := d.member.Sync(ctx); err != nil {
		return api.Done{}, err
	}
	d.converge(args.Pipeline)
	return api.Done{Message: "in step"}, nil
}

// syncAll is sync on each node that has a pipeline, or on all for "".
func (d *daemon) syncAll(ctx context.Context, name string) (warnings []string, err error) {
	args := api.Args{Pipeline: name}
	if _, err := d.sync(ctx, args); err != nil {
		return nil, err
	}
	for _, r := range askPeers(ctx, d, name, api.Sync, args) {
		warnings = r.warn(warnings)
	}
	return warnings, nil
}

// workersOf returns the workers that a call names, from a node that runs them.
func (d *daemon) workersOf(ctx context.Context, args api.Args) ([]string, error) {
	return route(ctx, d, api.GetWorkers, api.Args{Pipeline: args.Pipeline, Worker: args.Worker}, namedWorkers)
}

func namedWorkers(_ context.Context, p *pipeline.Pipeline, args api.Args) ([]string, error) {
	if args.Worker != "" {
		return []string{args.Worker}, nil
	}
	return p.Config().Workers(), nil
}

func (d *daemon) setPaused(ctx context.Context, args api.Args, paused bool) (warnings []string, err error) {
	workers, err := d.workersOf(ctx, args)
	if err != nil {
		return nil, err
	}
	for i, worker := range workers {
		workers[i] = args.Pipeline + "/" + worker
	}
	if !paused && args.Worker == "" { // also the sinks that have left the file meanwhile
		workers = append(workers, d.member.View().Pauses(args.Pipeline)...)
	}
	if err := d.member.SetPaused(ctx, workers, paused); err != nil {
		return nil, err
	}
	return d.syncAll(ctx, args.Pipeline)
}

func subject(args api.Args) string {
	return strings.TrimSuffix(args.Pipeline+"/"+args.Worker, "/")
}

// Pause returns once the workers have committed and stopped on every node.
func (d *daemon) Pause(ctx context.Context, args api.Args) (api.Done, error) {
	warnings, err := d.setPaused(ctx, args, true)
	return api.Done{Message: "Paused " + subject(args) + ".", Warnings: warnings}, err
}

// Resume ends a pause, and restarts those workers that are blocked.
func (d *daemon) Resume(ctx context.Context, args api.Args) (api.Done, error) {
	if args.Node == "" {
		if _, err := d.setPaused(ctx, args, false); err != nil {
			return api.Done{}, err
		}
	}
	return d.control(ctx, api.Resume, args, "Resumed", (*pipeline.Pipeline).Unblock)
}

// Restart starts a new attempt on every node.
func (d *daemon) Restart(ctx context.Context, args api.Args) (api.Done, error) {
	if args.Node == "" {
		if _, err := d.workersOf(ctx, args); err != nil {
			return api.Done{}, err
		}
	}
	return d.control(ctx, api.Restart, args, "Restarted", (*pipeline.Pipeline).Restart)
}

// control acts on every node, and warns of the workers that do not run afterwards.
func (d *daemon) control(
	ctx context.Context, call api.Call[api.Done], args api.Args, verb string, act func(*pipeline.Pipeline, context.Context, string),
) (api.Done, error) {
	done := api.Done{Message: verb + " " + subject(args) + "."}
	if p := d.running(args.Pipeline); p != nil {
		act(p, ctx, args.Worker)
	}
	if args.Node != "" {
		return done, nil
	}
	for _, r := range askPeers(ctx, d, args.Pipeline, call, args) {
		done.Warnings = r.warn(done.Warnings)
	}
	done.Warnings = append(done.Warnings, d.troubles(ctx, args)...)
	return done, nil
}

// troubles has a sentence for each named worker that is paused, retrying or blocked.
func (d *daemon) troubles(ctx context.Context, args api.Args) (sentences []string) {
	status, _ := d.Status(ctx, api.Args{Pipeline: args.Pipeline, Brief: true}) // a pipeline that has gone has none
	for _, p := range status.Pipelines {
		for name, w := range p.Workers() {
			if (args.Worker == "" || args.Worker == name) && w.State.Worse(api.StateStarting) {
				sentences = append(sentences, w.Trouble(api.WorkerName(p.Name, name)))
			}
		}
	}
	return sentences
}

func (d *daemon) forget(ctx context.Context, args api.Args) (api.Done, error) {
	name := args.Pipeline
	if err := pipeline.CheckName("pipeline", name); err != nil {
		return api.Done{}, api.Errorf(http.StatusBadRequest, "%v", err)
	}
	if _, err := d.sync(ctx, args); err != nil {
		return api.Done{}, err
	}
	view := d.member.View()
	if holders := view.Holders(name); len(holders) > 0 {
		return api.Done{}, api.Errorf(http.StatusConflict, "%s is still in the config of %s; remove it there first", name, strings.Join(holders, ", "))
	}
	if err := d.member.SetPaused(ctx, view.Pauses(name), false); err != nil {
		return api.Done{}, err
	}
	if err := pipeline.Forget(ctx, d.env, name); err != nil {
		return api.Done{}, withStatus(err)
	}
	d.log.Info("forgotten", "pipeline", name)
	return api.Done{Message: fmt.Sprintf("Forgot %s. Its tables' topics, indexes and files stay.", name)}, nil
}
