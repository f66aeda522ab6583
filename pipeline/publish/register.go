package publish

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/rowcast/rowcast/internal/fault"
	"github.com/rowcast/rowcast/internal/kafka"
	"github.com/rowcast/rowcast/pipeline/state"
	"github.com/rowcast/rowcast/schema"
)

const (
	// registryCalls is how many calls to the registry run at once.
	registryCalls = 64
	// registryRefuses is the breaking difference that only the registry sees.
	registryRefuses = "the subject's compatibility level refuses the new schema"
)

// registration is one schema that must be in the registry before a plan applies.
type registration struct {
	plan          *plan
	subject, text string
	fields        []schema.Field
	use           func(schema.Registered)

	result  schema.Registered
	hash    string
	refusal error
}

func valueSubject(topic string) string { return topic + "-value" }
func keySubject(topic string) string   { return topic + "-key" }

func (p *plan) registrations() []*registration {
	t := p.next
	var needed []*registration
	if text := schema.Envelope(t.Namespace, t.Fields); !p.prev.Published() || text != schema.Envelope(t.Namespace, p.prev.Fields) {
		needed = append(needed, &registration{
			plan: p, subject: valueSubject(t.Topic), text: text, fields: t.Fields, use: func(r schema.Registered) { t.Schema = r },
		})
		t.Streams = nil
	}
	if t.Keyed() && t.KeyID == 0 {
		key := slices.Clone(t.Key)
		needed = append(needed, &registration{
			plan: p, subject: keySubject(t.Topic), text: schema.Key(t.Namespace, key), use: func(r schema.Registered) { t.KeyID = r.ID },
		})
	}
	return needed
}

func (e *emitter) register(plans []*plan) error {
	var needed []*registration
	for _, p := range plans {
		if p.publishes() {
			needed = append(needed, p.registrations()...)
			needed = append(needed, e.streamRegistrations(p)...)
		}
	}
	return e.registerAll(append(needed, e.changes.registrations()...))
}

func (e *emitter) registerAll(needed []*registration) error {
	group, ctx := errgroup.WithContext(e.live)
	group.SetLimit(registryCalls)
	for _, r := range needed {
		group.Go(fault.Guard(func() error { return e.submit(ctx, r) }))
	}
	if err := group.Wait(); err != nil {
		return err
	}
	for _, r := range needed {
		if r.refusal != nil {
			if err := e.force(r); err != nil {
				return err
			}
		}
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, r := range needed {
		known, ok := e.state.Schemas[r.result.ID]
		if ok && known.Hash != r.hash {
			return mismatch(r.result.ID, "gave it to another schema")
		}
		if r.use(r.result); !ok || known.Fields == nil && r.fields != nil {
			e.state.Schemas[r.result.ID] = state.Schema{Hash: r.hash, Fields: r.fields}
			e.store(e.state.Schemas[r.result.ID].Entry(r.result.ID))
		}
	}
	return nil
}

func (e *emitter) submit(ctx context.Context, r *registration) (err error) {
	r.refusal = nil
	r.result, err = e.opts.Registry.Register(ctx, r.subject, r.text)
	switch {
	case errors.Is(err, schema.ErrIncompatible):
		r.refusal = err
		return nil
	case err != nil:
		return registryError("register "+r.subject, err)
	}
	r.hash, err = e.schemaHash(ctx, r.result.ID)
	return err
}

func registryError(doing string, err error) error {
	if errors.Is(err, schema.ErrRefused) {
		return fault.Block(fault.RegistryMismatch, "let the registry take writes to that subject, then restart the pipeline", "%s: %v", doing, err)
	}
	return fmt.Errorf("%s: %w", doing, err)
}

// force registers an accepted schema that its subject's level refuses. The old
// level is in the state before it is lowered, so that recovery can restore it.
func (e *emitter) force(r *registration) error {
	p := r.plan
	if p == nil {
		return fault.Block(fault.RegistryMismatch, "delete that subject, or set its compatibility to NONE", "register %s: %v", r.subject, r.refusal)
	}
	if len(p.breaking) == 0 {
		p.breaking = []string{registryRefuses}
		if blocked, ok := fault.Blocked(e.admit([]*plan{p})); ok {
			return fault.Block(blocked.Code, blocked.Fix, "%s (%s: %v)", blocked.Cause, r.subject, r.refusal)
		}
	}
	level, err := e.opts.Registry.Level(e.live, r.subject)
	if err != nil {
		return registryError("read the level of "+r.subject, err)
	}
	e.mu.Lock()
	e.state.Control.Lowered = map[string]string{r.subject: level}
	e.mu.Unlock()
	if err := e.sync(e.live, e.state.Control.Entry()); err != nil {
		return err
	}
	if err := e.opts.Registry.SetLevel(e.live, r.subject, "NONE"); err != nil {
		return registryError("lower the level of "+r.subject, err)
	}
	fault.Point("publish.level-lowered")
	err = errors.Join(e.submit(e.live, r), r.refusal)
	if err := errors.Join(err, e.restoreLevels(e.live)); err != nil {
		return err
	}
	return e.sync(e.live, e.state.Control.Entry())
}

func (s *session) restoreLevels(ctx context.Context) error {
	for subject, level := range s.state.Control.Lowered {
		if err := s.opts.Registry.SetLevel(ctx, subject, level); err != nil {
			return registryError("restore the level of "+subject, err)
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.state.Control.Lowered = nil
	return nil
}

// recoverLevels undoes what a crash left lowered, before the committer runs.
func (s *session) recoverLevels(ctx context.Context) error {
	if len(s.state.Control.Lowered) == 0 {
		return nil
	}
	if err := s.restoreLevels(ctx); err != nil {
		return err
	}
	s.log.produceEntries(ctx, s.state.Control.Entry())
	return s.log.Commit(ctx)
}

// schemaHash digests an ID's text without regard to spacing or member order,
// which differ between registries.
func (c *Capture) schemaHash(ctx context.Context, id int32) (string, error) {
	hash, err := hashIn(ctx, c.opts.Registry, id)
	cache, cached := c.opts.Registry.(*schema.Cache)
	if err != nil || !cached {
		return hash, err
	}
	// The daemon decodes by what it has cached, and everyone else by what the registry holds now.
	present, err := hashIn(ctx, cache.Registry, id)
	if err == nil && present != hash {
		return "", mismatch(id, "has held two schemas under it")
	}
	return hash, err
}

func hashIn(ctx context.Context, registry schema.Resolver, id int32) (string, error) {
	text, err := registry.Schema(ctx, id)
	if err != nil {
		return "", fmt.Errorf("fetch schema %d: %w", id, err)
	}
	var tree any
	if err := json.NewDecoder(strings.NewReader(text)).Decode(&tree); err != nil {
		return "", mismatch(id, "holds something else under it")
	}
	sorted, err := json.Marshal(tree)
	return fmt.Sprintf("%.16x", sha256.Sum256(sorted)), err
}

func mismatch(id int32, what string) error {
	return fault.Block(fault.RegistryMismatch,
		"point `registry` at the one that this pipeline wrote to, or import its schemas with their IDs; then stop and start the daemon",
		"records were written with schema ID %d, and the registry %s", id, what)
}

// checkRegistry compares the IDs that are about to be written with the registry's.
func (s *session) checkRegistry(ctx context.Context) error {
	s.mu.Lock()
	hashes := map[int32]string{}
	for _, t := range s.state.Tables {
		for _, id := range append(slices.Collect(maps.Values(t.Streams)), t.WrittenID(), t.KeyID) {
			if id != 0 && t.Live() {
				hashes[id] = s.state.Schemas[id].Hash
			}
		}
	}
	s.mu.Unlock()
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(registryCalls)
	for id, want := range hashes {
		group.Go(fault.Guard(func() error {
			got, err := s.schemaHash(ctx, id)
			switch {
			case errors.Is(err, schema.ErrNotFound):
				return mismatch(id, "does not know it")
			case err == nil && got != want:
				return mismatch(id, "holds another schema under it")
			}
			return err
		}))
	}
	return group.Wait()
}

// checkRegistryBriefly lets known schemas flow while the registry is down.
func (s *session) checkRegistryBriefly(ctx context.Context) (unchecked bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, 3*time.Second)
	defer cancel()
	if err = s.checkRegistry(ctx); fault.Is(err, fault.RegistryMismatch) {
		return false, err
	}
	return err != nil, nil
}

func (s *session) checkRegistryPatiently() error {
	for kafka.Sleep(s.live, 2*time.Second) == nil {
		if err := s.checkRegistry(s.live); err == nil || fault.Is(err, fault.RegistryMismatch) {
			return err
		}
	}
	return nil
}
