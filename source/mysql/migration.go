package mysql

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/rowcast/rowcast/schema"
	"github.com/rowcast/rowcast/source"
	"github.com/rowcast/rowcast/source/mysql/catalog"
	"github.com/rowcast/rowcast/source/mysql/ddl"
)

// migration follows statements that have not been run, in a catalog of its own.
type migration struct {
	known   *catalog.Catalog
	session ddl.Session
	// databases are those that a table's name without one may belong to.
	databases []string
	// relevant is set once a statement has concerned a captured table.
	relevant bool
}

// follow returns the changes of each statement that has any.
func (m *migration) follow(script string) (steps [][]source.Change, err error) {
	statements := ddl.Split(script, m.session)
	for n, text := range statements {
		changes, err := m.apply(text)
		if err != nil && len(statements) > 1 {
			err = fmt.Errorf("statement %d of %d: %w", n+1, len(statements), err)
		}
		if err != nil {
			return nil, err
		}
		if len(changes) > 0 {
			steps = append(steps, changes)
		}
	}
	if !m.relevant && steps == nil {
		return nil, errors.New("no statement defines or alters a captured table")
	}
	return steps, nil
}

func (m *migration) apply(text string) ([]source.Change, error) {
	if database, ok := ddl.Use(text, m.session); ok {
		m.databases = []string{database}
		return nil, nil
	}
	s := ddl.Parse(text, m.session)
	switch {
	case s.Kind == ddl.Write:
		return nil, nil
	case s.Err != nil:
		return nil, fmt.Errorf("the statement is not understood: %w", s.Err)
	case len(s.Tables) > 0:
		var err error
		if s, err = m.place(text); s == nil {
			return nil, err
		}
		m.relevant = true
	}
	changes := m.known.Apply(s, text)
	if stale := m.known.TakeDue(); len(stale) > 0 {
		return nil, fmt.Errorf("what the statement does to %s is not understood: %s", stale[0], m.known.Get(stale[0]).Stale)
	}
	return changes, nil
}

// place reads a statement in the one database where it finds a table. It
// returns nil for one about tables that are not captured.
func (m *migration) place(text string) (*ddl.Statement, error) {
	tracked := func(id schema.TableID) bool { return m.known.Get(id) != nil }
	matches, session := map[string]*ddl.Statement{}, m.session
	var unknown error
	for _, session.Database = range m.databases {
		s := ddl.Parse(text, session)
		captured := slices.IndexFunc(s.Tables, m.known.Captures)
		switch {
		case slices.ContainsFunc(s.Tables, tracked), tracked(s.Like), tracked(s.Other), s.Kind == ddl.CreateTable && captured >= 0:
			matches[fmt.Sprint(s.Tables, s.Like, s.Other)] = s
		case captured >= 0 && s.Kind != ddl.DropTable:
			unknown = fmt.Errorf("the statement names no captured table, though `tables` would match %s: mend its spelling, or name its database", s.Tables[captured])
		}
	}
	var names []string
	for _, key := range slices.Sorted(maps.Keys(matches)) {
		if len(matches) == 1 {
			return matches[key], nil
		}
		names = append(names, matches[key].Tables[0].String())
	}
	if names == nil {
		return nil, unknown
	}
	return nil, fmt.Errorf("the statement may mean %s: name the database, or begin with USE", strings.Join(names, " or "))
}
