// Package deliver runs one configured sink: it chooses the topics, joins them
// to a store through the consumer loop, and answers the commands that concern it.
package deliver

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/sync/errgroup"

	"github.com/rowcast/rowcast/internal/api"
	"github.com/rowcast/rowcast/internal/fault"
	"github.com/rowcast/rowcast/internal/kafka"
	"github.com/rowcast/rowcast/schema/avro"
	"github.com/rowcast/rowcast/sink"
	"github.com/rowcast/rowcast/sink/consume"
	"github.com/rowcast/rowcast/sink/elasticsearch"
	"github.com/rowcast/rowcast/sink/s3"
)

// ErrNoTable is in the error of a call that names a table which the sink does not take.
var ErrNoTable = errors.New("no such table")

// Options is what a Sink needs of its daemon.
type Options struct {
	Cluster, Pipeline string
	// Sourced is set if the pipeline has a source, and so tables.
	Sourced bool
	// Instance is the daemon's ID, by which it takes its partitions back after a restart.
	Instance string
	Kafka    kafka.Config
	Plans    *avro.Plans
	Log      *slog.Logger
}

// Group returns the name of a sink's consumer group.
func Group(cluster, pipeline, sink string) string { return cluster + ".sink." + pipeline + "." + sink }

func letterTopic(pipeline, sink string) string { return pipeline + "." + sink + ".dead-letters" }

// Sink is one daemon's part in a configured sink. All its methods may be called
// on any daemon, whether or not Run is under way.
type Sink struct {
	cfg  Config
	opts Options
	// name is PIPELINE/SINK.
	name, group, letters string
	takes                func(table string) bool

	client  []kgo.Opt
	admin   *kgo.Client
	catalog *catalog
	loop    *consume.Loop
	store   sink.Store
	// One of index and lake is the store.
	index *elasticsearch.Store
	lake  *s3.Store

	doubts    doubts
	progress  progress
	replaying sync.Mutex
}

// New returns the Sink for a valid Config. It connects to nothing.
func New(cfg Config, opts Options) (_ *Sink, err error) {
	if opts.Log == nil {
		opts.Log = slog.New(slog.DiscardHandler)
	}
	s := &Sink{
		cfg: cfg, opts: opts, takes: cfg.chooser(), catalog: newCatalog(opts), name: opts.Pipeline + "/" + cfg.Name,
		group: Group(opts.Cluster, opts.Pipeline, cfg.Name), letters: letterTopic(opts.Pipeline, cfg.Name),
	}
	if s.client, err = opts.Kafka.Options(); err != nil {
		return nil, err
	}
	env := sink.Env{Name: s.name, Owner: opts.Cluster + "/" + s.name, Log: opts.Log}
	loop := consume.Options{
		Name: s.name, Client: s.client, Group: s.group, Instance: opts.Instance, Plans: opts.Plans, View: s.view, Log: opts.Log,
		BadRecordFix: "set `on_error: dead_letter` on the sink, or mend the row and run `rowcast rebuild " + s.name + " TABLE`",
		BehindFix:    "run `rowcast rebuild " + s.name + "` to fill it again from what the topics hold",
	}
	if cfg.OnError == onErrorDeadLetter {
		loop.DeadLetters = s.letters
	}
	if cfg.S3 != nil {
		s.lake = s3.New(*cfg.S3, env)
		s.store = s.lake
	} else {
		if s.index, err = elasticsearch.New(*cfg.Elasticsearch, env, feed{s}); err != nil {
			return nil, err
		}
		s.store, loop.Upserts = s.index, &consume.Upserts{Refill: s.refill, Doubt: s.doubts.add}
	}
	loop.NewSink = s.store.NewSink
	s.loop = consume.New(loop)
	s.admin, err = opts.Kafka.Client()
	return s, err
}

// Close frees the Sink, after Run has returned.
func (s *Sink) Close() {
	s.catalog.close()
	s.admin.Close()
	if s.index != nil {
		s.index.Close()
	}
}

// Run is one attempt. When ctx ends it flushes and commits first.
func (s *Sink) Run(ctx context.Context) error {
	if s.cfg.OnError == onErrorDeadLetter {
		if _, err := s.opts.Kafka.EnsureTopics(ctx, s.admin, consume.LetterSpec(), s.letters); err != nil {
			return err
		}
	}
	if err := s.catalog.sync(ctx); err != nil {
		return err
	}
	changed, err := s.subscribe(ctx)
	if err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	group.Go(fault.Guard(func() error { return s.loop.Run(ctx) }))
	group.Go(fault.Guard(func() error { return s.follow(ctx, changed) }))
	if s.index != nil {
		group.Go(fault.Guard(func() error { return s.dispelDoubts(ctx) }))
	}
	return group.Wait()
}

// subscribe gives the loop its topics, and returns a function that waits until they may have changed.
func (s *Sink) subscribe(ctx context.Context) (changed func(context.Context) error, err error) {
	tables, changed := s.catalog.watch()
	if block, ok := fault.Blocked(s.cfg.checkNames(tables)); ok {
		block.Until = changed // the source may not have reached the table or column yet
		return nil, block
	}
	for _, t := range tables {
		if t.Published() && s.cfg.TableOptions[t.ID.String()].Pin != 0 {
			if _, err := s.plan(ctx, t); err != nil {
				return nil, err
			}
		}
	}
	s.loop.SetTopics(s.choose(tables))
	return changed, nil
}

func (s *Sink) follow(ctx context.Context, changed func(context.Context) error) (err error) {
	for err == nil {
		if err = changed(ctx); err == nil {
			// Tables come in bursts, and each new subscription is a rebalance.
			err = kafka.Sleep(ctx, 20*time.Millisecond)
		}
		if err == nil {
			changed, err = s.subscribe(ctx)
		}
	}
	return err
}

// Connected reports whether the attempt under way has opened its partitions.
func (s *Sink) Connected() bool { return s.loop.Connected() }

// Counts returns the part of Status that this daemon knows by itself.
func (s *Sink) Counts() api.Delivery {
	d := api.Delivery{Connected: s.Connected()}
	d.Rows, d.Bytes, d.DeadLetters = s.loop.Counts()
	return d
}

// Leave hands this daemon's partitions over at once, after Run has returned.
func (s *Sink) Leave(ctx context.Context) { s.opts.Kafka.Leave(ctx, s.group, s.opts.Instance) }
