package store

import (
	"cmp"
	"slices"
	"strings"
	"uuid"
)

// Scope says which versions a read sees.
type Scope uint8

// The scopes.
const (
	Live Scope = iota
	WithDeleted
	OnlyDeleted
)

func (scope Scope) sees(v Version) bool {
	return scope == WithDeleted || v.Deleted == (scope == OnlyDeleted)
}

func (scope Scope) filter(versions []Version) []Version {
	return slices.DeleteFunc(slices.Clone(versions), func(v Version) bool { return !scope.sees(v) })
}

// newest returns the last version that scope sees and that keep, if given, accepts.
func (scope Scope) newest(versions []Version, keep func(Version) bool) (Version, bool) {
	for _, v := range slices.Backward(versions) {
		if scope.sees(v) && (keep == nil || keep(v)) {
			return v, true
		}
	}
	return Version{}, false
}

// subject returns a subject as it is now; one without versions if there is none.
func (s *State) subject(name string) subject {
	s.mu.RLock()
	defer s.mu.RUnlock()
	if sub := s.subjects[name]; sub != nil {
		return *sub
	}
	return subject{}
}

// Writer returns the node that last said it writes.
func (s *State) Writer() Writer {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.writer
}

// MaxID returns the highest ID ever given.
func (s *State) MaxID() int32 {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.maxID
}

// Subjects returns, in order, the subjects that begin with prefix. A subject
// counts as deleted when all its versions are.
func (s *State) Subjects(prefix string, scope Scope) []string {
	s.mu.RLock()
	names := []string{}
	for name, sub := range s.subjects {
		if _, live := Live.newest(sub.versions, nil); strings.HasPrefix(name, prefix) && scope.sees(Version{Deleted: !live}) {
			names = append(names, name)
		}
	}
	s.mu.RUnlock()
	slices.Sort(names)
	return names
}

// Versions returns a subject's versions, oldest first.
func (s *State) Versions(subject string, scope Scope) ([]Version, error) {
	all := s.subject(subject).versions
	versions := scope.filter(all)
	if len(all) == 0 || (len(versions) == 0 && scope == Live) {
		return nil, subjectNotFound(subject)
	}
	return versions, nil
}

// Version returns one version. Latest is never a deleted one.
func (s *State) Version(p Place, scope Scope) (Version, error) {
	versions := s.subject(p.Subject).versions
	if p.Version == Latest {
		scope = Live
	}
	last, ok := scope.newest(versions, nil)
	if !ok {
		return Version{}, subjectNotFound(p.Subject)
	}
	if p.Version == Latest {
		return last, nil
	}
	if at, found := search(versions, p.Version); found && scope.sees(versions[at]) {
		return versions[at], nil
	}
	return Version{}, VersionNotFound.Errorf("Version %d not found.", p.Version)
}

// WithProperties returns the newest version whose metadata has all the properties.
func (s *State) WithProperties(subject string, properties map[string]string, scope Scope) (Version, error) {
	versions, err := s.Versions(subject, scope)
	if err != nil {
		return Version{}, err
	}
	v, ok := scope.newest(versions, func(v Version) bool {
		for key, value := range properties {
			if v.Schema.Metadata.Property(key) != value {
				return false
			}
		}
		return v.Schema.Metadata != nil
	})
	if !ok {
		return Version{}, SchemaNotFound.Errorf("Schema not found")
	}
	return v, nil
}

// ByID returns a schema that some version holds, even a soft-deleted one.
func (s *State) ByID(id int32) (*Schema, error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	if h := s.ids[id]; h != nil {
		return h.schema, nil
	}
	return nil, SchemaNotFound.Errorf("Schema %d not found", id)
}

// ByGUID returns the schemas with a GUID. An import can make more than one.
func (s *State) ByGUID(guid uuid.UUID) []*Schema {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return slices.Clone(s.guids[guid])
}

// Holders returns the versions that hold an ID, in order.
func (s *State) Holders(id int32, scope Scope) []Version {
	s.mu.RLock()
	defer s.mu.RUnlock()
	if h := s.ids[id]; h != nil {
		return s.at(h.places, scope)
	}
	return nil
}

// Holder returns the newest live version of subject that holds schema.
func (s *State) Holder(subject string, schema *Schema) (Version, bool) {
	return Live.newest(s.subject(subject).versions, func(v Version) bool { return v.Schema.ID == schema.ID })
}

// Referrers returns the versions that refer to p, in order.
func (s *State) Referrers(p Place, scope Scope) []Version {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.at(s.referrers[p], scope)
}

func (s *State) at(places []Place, scope Scope) (found []Version) {
	for _, p := range places {
		versions := s.subjects[p.Subject].versions
		if i, _ := search(versions, p.Version); scope.sees(versions[i]) {
			found = append(found, versions[i])
		}
	}
	slices.SortFunc(found, func(a, b Version) int {
		return cmp.Or(strings.Compare(a.Subject, b.Subject), cmp.Compare(a.Version, b.Version))
	})
	return slices.Compact(found)
}
