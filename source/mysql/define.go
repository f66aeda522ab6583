package mysql

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/rowcast/rowcast/schema"
	"github.com/rowcast/rowcast/source"
	"github.com/rowcast/rowcast/source/mysql/binlog"
	"github.com/rowcast/rowcast/source/mysql/catalog"
	"github.com/rowcast/rowcast/source/mysql/ddl"
	"github.com/rowcast/rowcast/source/mysql/link"
	"github.com/rowcast/rowcast/source/mysql/snapshot"
)

// begin gives the emitter all that is known at the start, in one Define.
func (s *stream) begin(from source.Resume) error {
	memory := from.Memory
	if from.Resync {
		memory = nil
	}
	changes, err := s.catalog.Restore(memory)
	if err == nil {
		err = s.xa.restore(memory)
	}
	if err != nil {
		return err
	}
	// Under an unchanged list of tables the binlog brings the new ones, each at its place.
	var found inventory
	if !s.catalog.Complete() {
		err := s.control.Use(s.live, func(c *link.Conn) (err error) {
			found, err = takeInventory(s.live, s.server, c, s.filter)
			return err
		})
		if err != nil {
			return err
		}
	}
	s.catalog.Discover(found.tables, from.Position == nil && !from.Resync && s.cfg.StartAt != "")
	learnt, err := s.learn()
	if err == nil {
		err = s.learnCharsets(found)
	}
	if err != nil {
		return err
	}
	changes = slices.DeleteFunc(changes, func(old source.Change) bool {
		return slices.ContainsFunc(learnt, func(c source.Change) bool { return c.ID == old.ID })
	})
	if err := s.announce(append(changes, learnt...)); err != nil {
		return err
	}
	if from.Resync {
		for key := range from.Memory {
			s.out.Remember(key, nil)
		}
	}
	s.catalog.Save(s.out.Remember)
	return s.Commit(source.CaughtUp)
}

func (s *stream) learnCharsets(found inventory) error {
	maps.DeleteFunc(found.charsets, func(db, _ string) bool { return !s.catalog.NeedsCharset(db) })
	if len(found.charsets) > 0 && s.ahead.through.Before(found.end) {
		if err := s.lookAhead(); err != nil {
			return err
		}
	}
	for db, charset := range found.charsets {
		if !s.at.Before(s.ahead.lastDDL(schema.TableID{DB: db})) {
			s.catalog.LearnCharset(db, charset)
		}
	}
	return nil
}

func (s *stream) statement(e *binlog.Event) error {
	statement, text, err := e.Statement(s.options.Session)
	if err != nil {
		return err
	}
	switch statement.Kind {
	case ddl.Irrelevant:
		return nil
	case ddl.XACommit, ddl.XARollback:
		return s.decide(statement)
	case ddl.Optimize, ddl.Repair:
		s.maintain(statement)
		return nil
	case ddl.Write:
		return s.write(statement)
	default:
	}
	t := &s.txn
	if *t.seen.of(statements) >= *t.done.of(statements) {
		clear(s.absent)
		if err := s.define(s.catalog.Apply(statement, text)); err != nil {
			return err
		}
	}
	if t.open {
		*t.seen.of(statements)++
	}
	return s.refresh()
}

// maintain reports the tables whose rows an OPTIMIZE or a REPAIR may have changed.
func (s *stream) maintain(statement *ddl.Statement) {
	for _, id := range statement.Tables {
		if t, defined := s.tables[id]; defined && statement.MayChangeRows(t.Table) {
			s.suspect(id, source.Hint{})
		}
	}
}

// write refuses a change that was logged as a statement, if it matters. Its
// text may hold hidden values, and is not shown.
func (s *stream) write(statement *ddl.Statement) error {
	tables, what := s.defined(), "any table, through a stored function"
	if len(statement.Tables) > 0 {
		tables = slices.DeleteFunc(slices.Clone(statement.Tables), func(id schema.TableID) bool {
			return !s.catalog.Captures(id) && s.catalog.References(id) == nil
		})
		if len(tables) == 0 {
			return nil
		}
		if what = tables[0].String(); s.catalog.Get(tables[0]) == nil {
			tables = s.defined() // a view, of who knows which
		}
	}
	return s.refuse(tables, "stop that client from setting binlog_format, and ",
		"a write to %s at %s was logged as a statement, without its rows", what, s.place())
}

func (s *stream) defined() []schema.TableID { return slices.Collect(maps.Keys(s.tables)) }

// refresh defines the stale tables whose definitions can be had now.
func (s *stream) refresh() error {
	changes, err := s.learn()
	if err != nil {
		return err
	}
	return s.define(changes)
}

// learn asks the server about the stale tables, and the ancestors that they reveal.
func (s *stream) learn() (changes []source.Change, err error) {
	for {
		for _, id := range s.catalog.TakeDue() {
			if _, known := s.waiting[id]; !known {
				s.waiting[id] = link.Point{}
			}
			if err := s.reads.Void(id); err != nil {
				return nil, err
			}
		}
		var ids []schema.TableID
		for id, at := range s.waiting {
			if e := s.catalog.Get(id); e == nil || e.Known() {
				delete(s.waiting, id)
			} else if !s.at.Before(at) {
				ids = append(ids, id)
			}
		}
		if len(ids) == 0 {
			return changes, nil
		}
		slices.SortFunc(ids, catalog.Compare)
		definitions, err := s.consult(ids)
		if err != nil {
			return nil, err
		}
		changes = append(changes, s.catalog.Learn(definitions)...)
	}
}

// consult returns those of the server's definitions that hold at the stream's
// position, and leaves the other tables waiting.
func (s *stream) consult(ids []schema.TableID) (holding []catalog.Definition, err error) {
	answers, err := showTables(s.live, s.server, s.control, ids)
	if err == nil {
		err = s.lookAhead()
	}
	if err != nil {
		return nil, err
	}
	for _, answer := range answers {
		id, warning := answer.ID, ""
		if s.waiting[id].File != "" && !s.catalog.Captures(id) {
			s.suspectAll([]schema.TableID{id}) // what cascades into this ancestor was not known meanwhile
		}
		delete(s.waiting, id)
		switch at := s.ahead.lastDDL(id); {
		case s.at.Before(at):
			s.waiting[id] = at
		case answer.refusal == nil:
			holding = append(holding, answer.Definition)
		case s.catalog.Captures(id):
			return nil, answer.refusal
		default:
			warning = fmt.Sprintf("each change to %s causes a comparison of whole tables, and cascades into it are not seen: %v", id, answer.refusal)
		}
		s.warn("ancestor "+id.String(), warning)
	}
	return holding, nil
}

// Recheck implements snapshot.Stream.
func (s *stream) Recheck(id schema.TableID) (bool, error) {
	e := s.catalog.Get(id)
	if !e.Known() {
		return true, nil
	}
	holding, err := s.consult([]schema.TableID{id})
	if err != nil || len(holding) == 0 {
		return true, err
	}
	if now := holding[0].Table; now != nil && catalog.SameColumns(e.Table, now) {
		return false, nil
	}
	if err := s.replace(holding[0]); err != nil {
		return true, err
	}
	return true, s.Commit(source.Between)
}

// replace takes a definition that no statement in the binlog explains.
func (s *stream) replace(d catalog.Definition) error {
	s.catalog.Distrust(d.ID, "it does not match the server")
	if err := s.define(s.catalog.Learn([]catalog.Definition{d})); err != nil {
		return err
	}
	return s.refresh()
}

// define passes on what the catalog has just been told.
func (s *stream) define(changes []source.Change) error {
	for _, c := range changes {
		if err := s.reads.Void(c.ID); err != nil {
			return err
		}
	}
	if len(changes) > 0 {
		if s.dirty {
			if err := s.Commit(source.Between); err != nil {
				return err
			}
		}
		if err := s.announce(changes); err != nil {
			return err
		}
	}
	s.catalog.Save(s.remember)
	return nil
}

func (s *stream) remember(key string, value []byte) {
	s.dirty = true
	s.out.Remember(key, value)
}

func (s *stream) announce(changes []source.Change) error {
	origin := source.Origin{File: s.at.File, Pos: s.at.Offset, Millis: time.Now().UnixMilli()}
	if s.txn.open {
		origin = *s.txn.spelt()
	}
	projections, err := s.out.Define(origin, changes)
	if err != nil {
		return err
	}
	s.dirty = true
	for i, c := range changes {
		old, now := s.tables[c.ID], snapshot.Table{Table: c.Table, Projection: projections[i]}
		if now.Lineage = old.Lineage; c.Kind != source.Altered || !sameKey(old, now, c.Origins) {
			s.lineages++
			now.Lineage = s.lineages
		}
		if s.tables[c.ID] = now; c.Table == nil {
			delete(s.tables, c.ID)
		}
	}
	return nil
}

// sameKey reports whether the keys of one definition are keys of the next.
func sameKey(old, now snapshot.Table, origins []string) bool {
	return slices.EqualFunc(old.Key, now.Key, func(i, j int) bool {
		was, is := old.Columns[i], now.Columns[j]
		return origins[j] == was.Name && was.Nullable == is.Nullable && was.Type.String() == is.Type.String()
	})
}
