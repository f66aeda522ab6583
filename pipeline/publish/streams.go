package publish

import (
	"maps"
	"slices"

	"github.com/rowcast/rowcast/internal/fault"
	"github.com/rowcast/rowcast/pipeline/state"
	"github.com/rowcast/rowcast/schema"
	"github.com/rowcast/rowcast/source"
)

// streamPlan is one table's part in one stream.
type streamPlan struct {
	Stream
	column  int
	key     schema.Shape
	subject string
	// former is the table's name in the stream's key, if it has been renamed since.
	former *schema.TableID
}

// entryOf finds a table in the stream's key, by its name or else by the latest that it had.
func (s Stream) entryOf(t *state.Table) (table, column string, former *schema.TableID) {
	if table, column, ok := lookup(s.Key, t.ID.String()); ok {
		return table, column, nil
	}
	for _, id := range t.StreamNames {
		if table, column, ok := lookup(s.Key, id.String()); ok {
			return table, column, &id
		}
	}
	return "", "", nil
}

// streamNames returns the earlier names of a table that a stream's key has, and
// that no other table has taken: one that was swapped out leaves its streams.
func (pl *planner) streamNames(p *plan) []schema.TableID {
	var names []schema.TableID
	if from := pl.tables[p.From]; from != nil && p.Kind == source.Found {
		names = append([]schema.TableID{from.ID}, from.StreamNames...)
	} else if !p.prev.Dropped {
		names = slices.Clone(p.prev.StreamNames)
	}
	return slices.DeleteFunc(names, func(id schema.TableID) bool {
		named := func(s Stream) bool { _, _, ok := lookup(s.Key, id.String()); return ok }
		return !pl.tables[id].Dropped || !slices.ContainsFunc(pl.Config.Streams, named)
	})
}

func (pl *planner) planStreams(p *plan) error {
	p.next.StreamNames = pl.streamNames(p)
	for _, stream := range pl.Config.Streams {
		if stream.Topic == p.next.Topic {
			return fault.Block(fault.BadConfig, "give the stream another topic", "stream %s has the topic of table %s", stream.Topic, p.ID)
		}
		table, name, former := stream.entryOf(p.next)
		if table == "" {
			continue
		}
		s := streamPlan{Stream: stream, column: findColumn(p.next, name), subject: p.next.Namespace + ".Envelope", former: former}
		if s.column < 0 || hidden(p.next, p.Table.Columns[s.column].Name) {
			return fault.Block(fault.BadConfig, "name a published column in the stream's `key`",
				"stream %s is keyed by %s, which %s lacks or hides", stream.Topic, name, p.ID)
		}
		if stream.Subjects != "record" {
			s.subject = stream.Topic + "-" + s.subject
		}
		s.key = p.Table.Columns[s.column].KeyShape()
		s.key.Optional = false
		known, ok := pl.streams[stream.Topic]
		if !ok {
			pl.streams[stream.Topic] = state.Stream{Key: s.key}
		} else if known.Key.Wire != s.key.Wire || !known.Key.Holds(s.key) {
			return fault.Block(fault.BadConfig, "key the stream by columns of one type, or give it a new topic",
				"stream %s is keyed by %s, and %s.%s is %s", stream.Topic, known.Key, p.ID, name, s.key)
		}
		p.streams = append(p.streams, s)
	}
	return nil
}

// streamRegistrations lists the schemas that a table's streams lack.
func (e *emitter) streamRegistrations(p *plan) []*registration {
	var needed []*registration
	t := p.next
	if t.Pin != p.prev.Pin || t.Streams == nil {
		t.Streams = map[string]int32{}
	}
	t.Streams = maps.Clone(t.Streams)
	for _, s := range p.streams {
		if t.Streams[s.subject] == 0 {
			needed = append(needed, &registration{
				plan: p, subject: s.subject, text: schema.Envelope(t.Namespace, writtenFields(t, e.state.Schemas)),
				use: func(r schema.Registered) { t.Streams[s.subject] = r.ID },
			})
		}
		if topic := e.topics[s.Topic]; e.state.Streams[s.Topic].TopicID != topic.ID {
			needed = append(needed, &registration{
				subject: keySubject(s.Topic), text: schema.Key(schema.TopicNamespace(s.Topic), []schema.Field{{Name: "id", Shape: s.key}}),
				use: func(r schema.Registered) {
					e.state.Streams[s.Topic] = state.Stream{Key: s.key, KeyID: r.ID, Partitions: topic.Partitions, TopicID: topic.ID}
					e.store(e.state.Streams[s.Topic].Entry(s.Topic))
				},
			})
		}
	}
	return needed
}
