// Package registry is the built-in schema registry, and the client of an
// existing one. The built-in registry keeps its log in a Kafka topic. Every node
// follows that log and answers reads from memory; one, elected and fenced,
// writes, and the others forward to it.
package registry

import (
	"context"
	"log/slog"
	"net/http"
	"sync"
	"sync/atomic"

	"github.com/twmb/franz-go/pkg/sr"

	"github.com/rowcast/rowcast/internal/kafka"
	"github.com/rowcast/rowcast/schema"
	"github.com/rowcast/rowcast/schema/registry/rest"
	"github.com/rowcast/rowcast/schema/registry/store"
)

// Node describes this daemon to the registry.
type Node struct {
	// ID is unique among the nodes. One that restarts under it writes again at once.
	ID string
	// URL is where other nodes reach this one's Handler.
	URL string
	// Client carries writes to the writer's URL.
	Client *http.Client
	// Version is the release of rowcast.
	Version string
}

// Registry is one node of the built-in registry. Its methods are safe for
// concurrent use, and wait until Run has read the log.
type Registry struct {
	cfg   Config
	kafka kafka.Config
	node  Node
	log   *slog.Logger

	// loaded is closed once replica is set. It stays set through any outage.
	loaded     chan struct{}
	markLoaded func()
	replica    atomic.Pointer[replica]
	// term is set while this node writes.
	term  atomic.Pointer[term]
	ready atomic.Bool
}

var _ schema.Registry = (*Registry)(nil)

// New returns a node, which does nothing until Run.
func New(cfg Config, kafkaCfg kafka.Config, node Node, log *slog.Logger) *Registry {
	r := &Registry{cfg: cfg, kafka: kafkaCfg, node: node, log: log, loaded: make(chan struct{})}
	r.markLoaded = sync.OnceFunc(func() { close(r.loaded) })
	return r
}

// Ready reports whether the node has read the log and has found that it can
// take writes. A later outage of Kafka does not undo that, since reads go on.
func (r *Registry) Ready() bool { return r.ready.Load() }

// Handler serves Confluent's REST API.
func (r *Registry) Handler() http.Handler { return rest.Handler(backend{r}) }

// ReadsOnly reports whether a request to Handler can change nothing. Look-ups
// and compatibility checks are POSTs that only read.
func ReadsOnly(req *http.Request) bool { return rest.ReadsOnly(req) }

// Schema implements schema.Resolver.
func (r *Registry) Schema(ctx context.Context, id int32) (string, error) {
	state, found, err := rest.ByID(ctx, backend{r}, id)
	if err != nil {
		return "", classify(err)
	}
	return resolve(id, found.Content, state.Fetch)
}

// Register implements schema.Registry.
func (r *Registry) Register(ctx context.Context, subject, text string) (done schema.Registered, err error) {
	state, err := backend{r}.State(ctx)
	if err != nil {
		return done, classify(err)
	}
	req := store.Request{Text: text}
	if v, ok := state.Registered(subject, req); ok {
		return registered(v), nil
	}
	// A write that times out may still run, so its result is read only after success.
	var result schema.Registered
	err = backend{r}.Write(ctx, func(d *store.Draft) error {
		v, err := d.Register(subject, req)
		if err == nil {
			result = registered(v)
		}
		return err
	}, r.remote(func(ctx context.Context, writer *Client) (err error) {
		result, err = writer.Register(ctx, subject, text)
		return err
	}))
	if err != nil {
		return done, classify(err)
	}
	return result, nil
}

func registered(v store.Version) schema.Registered {
	return schema.Registered{ID: v.Schema.ID, Version: int(v.Version)}
}

// Compatible implements schema.Registry.
func (r *Registry) Compatible(ctx context.Context, subject, text string) ([]string, error) {
	state, err := r.current(ctx)
	if err != nil {
		return nil, classify(err)
	}
	req := store.Request{Text: text}
	if _, ok := state.Registered(subject, req); ok {
		return nil, nil
	}
	reasons, err := state.Check(store.Place{Subject: subject}, req)
	return reasons, classify(err)
}

// Level implements schema.Registry.
func (r *Registry) Level(ctx context.Context, subject string) (string, error) {
	state, err := r.current(ctx)
	if err != nil {
		return "", classify(err)
	}
	return string(state.Config(subject).Level), nil
}

// SetLevel implements schema.Registry.
func (r *Registry) SetLevel(ctx context.Context, subject, level string) (err error) {
	var parsed store.Level
	if level != "" {
		if parsed, err = store.ParseLevel(level); err != nil {
			return classify(err)
		}
	}
	return classify(backend{r}.Write(ctx,
		func(d *store.Draft) error { return d.SetLevel(subject, parsed) },
		r.remote(func(ctx context.Context, writer *Client) error { return writer.SetLevel(ctx, subject, level) })))
}

// current returns a state with every write that has been acknowledged, which
// the writer's always has.
func (r *Registry) current(ctx context.Context) (*store.State, error) {
	if r.term.Load() != nil {
		return backend{r}.State(ctx)
	}
	return backend{r}.CatchUp(ctx)
}

// remote makes a forwarded write out of a call to the writer.
func (r *Registry) remote(call func(context.Context, *Client) error) rest.Forward {
	return func(ctx context.Context, to store.Writer) error {
		writer, err := newClient([]string{to.URL}, sr.HTTPClient(r.node.Client), sr.PreReq(func(req *http.Request) error {
			req.Header.Set(rest.TermHeader, to.Term)
			return nil
		}))
		if err != nil {
			return err
		}
		return call(ctx, writer)
	}
}
