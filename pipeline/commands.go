package pipeline

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"
	"time"

	"github.com/rowcast/rowcast/internal/api"
	"github.com/rowcast/rowcast/internal/kafka"
	"github.com/rowcast/rowcast/pipeline/deliver"
	"github.com/rowcast/rowcast/pipeline/publish"
)

const haltPoll = 50 * time.Millisecond

func (p *Pipeline) source() (*sourceWorker, error) {
	switch ws := p.workers(); {
	case ws.cfg.Name == "":
		return nil, ErrElsewhere
	case ws.source == nil:
		return nil, api.Errorf(http.StatusNotFound, "pipeline %s has no source", p.name)
	default:
		return ws.source, nil
	}
}

// Inspect calls f, which must only ask what any node can answer.
func (p *Pipeline) Inspect(f func(*publish.Capture) error) error {
	w, err := p.source()
	if err != nil {
		return err
	}
	return f(w.tenure.Load().capture)
}

// Spell returns a captured table's name as the sinks know it. It leaves any
// other name, such as that of another producer's topic, for the sink to judge.
func (p *Pipeline) Spell(ctx context.Context, table string) (string, error) {
	ws := p.workers()
	isTopic := slices.ContainsFunc(ws.cfg.Sinks, func(s deliver.Config) bool { return slices.Contains(s.Topics, table) })
	if ws.source == nil || table == "" || isTopic {
		return table, nil
	}
	name, err := ws.source.tenure.Load().capture.Spell(ctx, table)
	if errors.Is(err, publish.ErrNoTable) {
		return table, nil
	}
	return name, err
}

func (p *Pipeline) asOwner(ctx context.Context, f func(context.Context, *tenure) error) error {
	w, err := p.source()
	if err != nil {
		return err
	}
	t := w.tenure.Load()
	if t.term == nil {
		return cmp.Or(p.halted(api.SourceName, api.StateBlocked), error(ErrElsewhere))
	}
	return during(ctx, t.life, func(ctx context.Context) error { return f(ctx, t) })
}

// Edit calls f on the source's owner, to change its state, and then tries a
// blocked source again.
func (p *Pipeline) Edit(ctx context.Context, f func(context.Context, *publish.Capture) error) error {
	err := p.asOwner(ctx, func(ctx context.Context, t *tenure) error {
		defer t.rest.Store(nil)
		return f(ctx, t.capture)
	})
	if err == nil {
		p.Unblock(ctx, api.SourceName)
	}
	return err
}

// Drive calls f on the source's owner, for work that needs the source to run.
// It fails as soon as the named worker, or any for "", is paused or blocked.
func (p *Pipeline) Drive(ctx context.Context, worker string, f func(context.Context, *publish.Capture) error) error {
	return p.Watching(ctx, worker, func(ctx context.Context) error {
		return p.asOwner(ctx, func(ctx context.Context, t *tenure) error { return f(ctx, t.capture) })
	})
}

// Sink calls f with the named sink.
func (p *Pipeline) Sink(ctx context.Context, name string, f func(context.Context, *deliver.Sink) error) error {
	w := p.workers().sinks[name]
	if w == nil {
		return ErrElsewhere
	}
	return w.use(ctx, f)
}

// Watching calls f, and fails as soon as the named worker, or any for "", is
// paused or blocked on this node.
func (p *Pipeline) Watching(ctx context.Context, worker string, f func(context.Context) error) error {
	check := func() error {
		return cmp.Or(p.halted(worker, api.StateBlocked), p.halted(worker, api.StatePaused))
	}
	if err := check(); err != nil {
		return err
	}
	watched, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer background(watched, func(ctx context.Context) {
		for kafka.Sleep(ctx, haltPoll) == nil {
			if err := check(); err != nil {
				cancel(err)
			}
		}
	})()
	err := f(watched)
	if halt, ok := errors.AsType[*api.Error](context.Cause(watched)); ok && err != nil {
		return halt
	}
	return err
}

// halted returns the refusal for the first worker that is in the given state.
func (p *Pipeline) halted(worker string, in api.State) error {
	ws := p.workers()
	supervisors := ws.supervisors(worker)
	for _, name := range ws.cfg.Workers() {
		if supervisors[name] == nil {
			continue
		}
		report := supervisors[name].status()
		if name == api.SourceName {
			report = ws.source.report()
		}
		if report.State == in {
			return api.Errorf(http.StatusConflict, "%s", report.Trouble(api.WorkerName(p.name, name)))
		}
	}
	return nil
}
