package elasticsearch

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"

	"github.com/elastic/go-elasticsearch/v9/esapi"

	"github.com/rowcast/rowcast/internal/fault"
	"github.com/rowcast/rowcast/sink"
)

// Show makes searches see all that is durable in the topics' indexes. It
// reports false while one of them is still being filled.
func (s *Store) Show(ctx context.Context, topics []*sink.Topic) (bool, error) {
	if done, err := s.swap(ctx, topics); !done || err != nil {
		return false, err
	}
	return true, s.refresh(ctx, s.patterns(topics))
}

func (s *Store) refresh(ctx context.Context, names []string) error {
	for _, some := range inRequests(names) {
		if err := s.client.do(ctx, esapi.IndicesRefreshRequest{Index: some, IgnoreUnavailable: new(true)}); err != nil {
			return fmt.Errorf("refresh the indexes: %w", err)
		}
	}
	return nil
}

// swap gives each alias to its newest index if that has been filled, and
// reports whether all have it.
func (s *Store) swap(ctx context.Context, topics []*sink.Topic) (done bool, err error) {
	s.swapping.Lock()
	defer s.swapping.Unlock()
	families, err := s.describe(ctx, topics)
	if err != nil {
		return false, err
	}
	waiting := slices.DeleteFunc(slices.Clone(topics), func(topic *sink.Topic) bool {
		f := families[s.alias(topic)]
		return f.swapped() && f.serves(s.alias(topic))
	})
	if len(waiting) == 0 {
		return true, nil
	}
	filled, err := s.feed.Filled(ctx, waiting)
	if err != nil {
		return false, err
	}
	var ready []string
	for _, topic := range waiting {
		if generation := filled[topic.Name]; generation != "" && generation == families[s.alias(topic)].newest().generation() {
			ready = append(ready, s.alias(topic))
		}
	}
	if err := s.vacant(ctx, slices.DeleteFunc(slices.Clone(ready), func(alias string) bool { return families[alias].serves(alias) })); err != nil {
		return false, err
	}
	if len(ready) > 0 {
		err = s.move(ctx, ready, families)
	}
	if refused(err).Status == http.StatusNotFound {
		return false, nil // another daemon was faster
	}
	return len(ready) == len(waiting), err
}

// move deletes the older indexes in the same step that takes their aliases,
// those that users added too, to the newest.
func (s *Store) move(ctx context.Context, aliases []string, families map[string]family) error {
	var (
		names   []string
		actions []Object
	)
	for _, alias := range aliases {
		f := families[alias]
		name, inherited := f.newest().name, map[string]Object{alias: nil}
		for _, old := range f[:len(f)-1] {
			maps.Copy(inherited, old.Aliases)
			actions = append(actions, Object{"remove_index": Object{"index": old.name}})
		}
		for alias, definition := range inherited {
			add := Object{"index": name, "alias": alias}
			maps.Copy(add, definition)
			actions = append(actions, Object{"add": add})
		}
		names = append(names, name)
	}
	if err := s.refresh(ctx, names); err != nil {
		return err
	}
	fault.Point("index.before-swap")
	if err := s.client.do(ctx, esapi.IndicesUpdateAliasesRequest{Body: jsonBody(Object{"actions": actions})}); err != nil {
		return fmt.Errorf("point alias %s at index %s: %w", aliases[0], names[0], err)
	}
	fault.Point("index.after-swap")
	for _, some := range inRequests(names) {
		if err := s.client.do(ctx, esapi.IndicesPutSettingsRequest{Index: some, Body: jsonBody(Object{"index.hidden": false})}); err != nil {
			return fmt.Errorf("show index %s to wildcards: %w", some[0], err)
		}
	}
	return nil
}
