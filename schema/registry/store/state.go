package store

import (
	"cmp"
	"maps"
	"slices"
	"sync"
	"uuid"
)

// State is what the log says. It is safe for concurrent use. What its methods
// return never changes, so slow work on schemas holds no lock.
type State struct {
	mu       sync.RWMutex
	subjects map[string]*subject
	ids      map[int32]*holding
	guids    map[uuid.UUID][]*Schema
	// referrers lists, for a version, the versions that refer to it.
	referrers map[Place][]Place
	// The global config and mode are those of the subject "".
	configs map[string]Config
	modes   map[string]Mode
	maxID   int32
	writer  Writer
}

type subject struct {
	// versions is in order. Readers keep it without a lock, so it is only
	// appended to, or replaced together with forms.
	versions []Version
	forms    *formIndex
}

func newSubject(versions []Version) *subject { return &subject{slices.Clip(versions), new(formIndex)} }

// holding is a schema with the places that hold it.
type holding struct {
	schema *Schema
	places []Place
}

// New returns the state of an empty log.
func New() *State {
	return &State{
		subjects: map[string]*subject{}, ids: map[int32]*holding{}, guids: map[uuid.UUID][]*Schema{},
		referrers: map[Place][]Place{}, configs: map[string]Config{}, modes: map[string]Mode{},
	}
}

func (s *State) clone() *State {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return &State{
		subjects:  cloneMap(s.subjects, func(sub *subject) *subject { return newSubject(sub.versions) }),
		ids:       cloneMap(s.ids, func(h *holding) *holding { return &holding{h.schema, slices.Clone(h.places)} }),
		guids:     cloneMap(s.guids, slices.Clone),
		referrers: cloneMap(s.referrers, slices.Clone),
		configs:   maps.Clone(s.configs), modes: maps.Clone(s.modes), maxID: s.maxID, writer: s.writer,
	}
}

func cloneMap[K comparable, V any](m map[K]V, clone func(V) V) map[K]V {
	copied := make(map[K]V, len(m))
	for k, v := range m {
		copied[k] = clone(v)
	}
	return copied
}

func search(versions []Version, number int32) (int, bool) {
	return slices.BinarySearchFunc(versions, number, func(v Version, n int32) int { return cmp.Compare(v.Version, n) })
}

// put stores a version, unless its ID is held by another text: the first stays.
func (s *State) put(p Place, value schemaValue, unixMilli int64) {
	h := s.ids[value.ID]
	if h != nil && h.schema.Text != value.Text {
		return
	}
	s.remove(p)
	if h = s.ids[value.ID]; h == nil {
		h = &holding{schema: newSchema(value.ID, value.Content)}
		s.ids[value.ID], s.maxID = h, max(s.maxID, value.ID)
		s.guids[h.schema.GUID] = append(s.guids[h.schema.GUID], h.schema)
	}
	h.places = append(h.places, p)
	for _, ref := range h.schema.References {
		s.referrers[ref.Place] = append(s.referrers[ref.Place], p)
	}
	v := Version{Place: p, Schema: h.schema, Deleted: value.Deleted, Time: unixMilli}
	sub := s.subjects[p.Subject]
	if sub == nil {
		sub = newSubject(nil)
	}
	if at, _ := search(sub.versions, p.Version); at == len(sub.versions) {
		sub.versions = append(sub.versions, v)
	} else {
		sub = newSubject(slices.Insert(slices.Clip(sub.versions), at, v))
	}
	s.subjects[p.Subject] = sub
}

func (s *State) remove(p Place) {
	sub := s.subjects[p.Subject]
	if sub == nil {
		return
	}
	at, found := search(sub.versions, p.Version)
	if !found {
		return
	}
	schema := sub.versions[at].Schema
	switch {
	case len(sub.versions) == 1:
		delete(s.subjects, p.Subject)
	case at == 0:
		// A subject is deleted from its first version up, and must not be copied for each.
		s.subjects[p.Subject] = newSubject(sub.versions[1:])
	default:
		s.subjects[p.Subject] = newSubject(slices.Concat(sub.versions[:at], sub.versions[at+1:]))
	}
	for _, ref := range schema.References {
		drop(s.referrers, ref.Place, p)
	}
	h := s.ids[schema.ID]
	if h.places = slices.DeleteFunc(h.places, func(held Place) bool { return held == p }); len(h.places) == 0 {
		delete(s.ids, schema.ID)
		drop(s.guids, schema.GUID, schema)
	}
}

func drop[K, V comparable](m map[K][]V, k K, v V) {
	if m[k] = slices.DeleteFunc(m[k], func(item V) bool { return item == v }); len(m[k]) == 0 {
		delete(m, k)
	}
}

// hide soft-deletes a subject's versions up to last.
func (s *State) hide(name string, last int32) {
	if sub := s.subjects[name]; sub != nil {
		versions := slices.Clone(sub.versions)
		for i := range versions {
			versions[i].Deleted = versions[i].Deleted || versions[i].Version <= last
		}
		s.subjects[name] = newSubject(versions)
	}
}

// clear removes the soft-deleted versions of a subject, or of all for "".
func (s *State) clear(scope string) {
	for name, sub := range s.subjects {
		if scope != "" && name != scope {
			continue
		}
		for _, v := range sub.versions {
			if v.Deleted {
				s.remove(v.Place)
			}
		}
	}
}
