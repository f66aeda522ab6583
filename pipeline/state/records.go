// Package state is a pipeline's durable memory: a compacted Kafka topic that
// is written in the same transactions as the rows.
package state

import (
	"github.com/rowcast/rowcast/internal/api"
	"github.com/rowcast/rowcast/schema"
	"github.com/rowcast/rowcast/source"
)

// Progress is written in every transaction that moves the position.
type Progress struct {
	Position *source.Position `json:"position,omitempty"`
	// Seq is the highest source.seq given out.
	Seq int64 `json:"seq"`
}

// Table is all that is known of a captured table. A stored one is replaced,
// never changed, so it may be shared.
type Table struct {
	ID    schema.TableID `json:"id"`
	Topic string         `json:"topic"`
	Index string         `json:"index"`
	// Namespace is that of the table's Avro records.
	Namespace string `json:"namespace"`
	// TopicID tells a re-created topic from the one that was written.
	TopicID string `json:"topic_id,omitempty"`
	// Partitions is the count by which keys are spread, whatever the topic has now.
	Partitions int32 `json:"partitions,omitempty"`

	Definition *schema.Table `json:"definition"`
	// Version counts the entries of the table's history.
	Version int `json:"version"`
	// Fields and Schema are the row that Definition derives. Schema.ID is 0
	// for a table that was never published.
	Fields []schema.Field    `json:"fields,omitempty"`
	Schema schema.Registered `json:"schema"`
	// Pin is the earlier schema ID that is written instead, or 0.
	Pin int32 `json:"pin,omitempty"`
	// Key is empty, and KeyID 0, for a keyless table.
	Key   []schema.Field `json:"key,omitempty"`
	KeyID int32          `json:"key_id,omitempty"`
	// KeySince is the seq from which the key has had its columns under their present
	// names, or 0 if it always has. Every row is sent again after it.
	KeySince int64 `json:"key_since,omitempty"`
	// Streams holds, by subject, the ID under which a stream carries the table.
	Streams map[string]int32 `json:"streams,omitempty"`
	// StreamNames lists the earlier names by which streams still know the table.
	StreamNames []schema.TableID `json:"stream_names,omitempty"`

	Privacy
	// Held says why the table is not published, if it is not.
	Held string `json:"held,omitempty"`
	// Dropped and Released tables keep their topic and get no more rows.
	Dropped  bool `json:"dropped,omitempty"`
	Released bool `json:"released,omitempty"`
	// Loaded holds, by partition, the offsets at which the last finished load
	// began: the records from there on make the whole table. Nil means the start.
	Loaded []int64 `json:"loaded,omitempty"`
	// Notes are lasting remarks for `status`.
	Notes []string `json:"notes,omitempty"`
}

// Privacy is what keeps a hidden column hidden while names change.
type Privacy struct {
	// OptionsName is the earlier table name whose table_options still apply.
	OptionsName string `json:"options_name,omitempty"`
	// Options is a fingerprint of the options that were applied.
	Options string `json:"options,omitempty"`
	// Former lists the earlier names of each renamed column, in lower case.
	Former map[string][]string `json:"former,omitempty"`
	// Gone lists the other names that the table has had.
	Gone []string `json:"gone,omitempty"`
	// Excluded and Hashed list the hidden columns, by their present names.
	Excluded []string `json:"excluded,omitempty"`
	Hashed   []string `json:"hashed,omitempty"`
	// Exposed lists each name of the hidden columns that were once published in
	// the clear, also after they are dropped.
	Exposed []string `json:"exposed,omitempty"`
	// Lapsed holds, for each column that was dropped while published, its names in lower case.
	Lapsed [][]string `json:"lapsed,omitempty"`
	// Gaps are the changes of columns that no statement explained.
	Gaps []Gap `json:"gaps,omitempty"`
}

// Gap lists, in lower case, names that went and came at once. Any column that
// appeared may be one that vanished.
type Gap struct {
	Vanished []string `json:"vanished"`
	Appeared []string `json:"appeared"`
}

// Published reports whether the table has a topic.
func (t *Table) Published() bool { return t.Schema.ID != 0 }

// Live reports whether the table's rows are being sent.
func (t *Table) Live() bool { return t.Published() && t.Held == "" && !t.Dropped && !t.Released }

// Keyed reports whether the table's records have keys.
func (t *Table) Keyed() bool { return len(t.Key) > 0 }

// WrittenID returns the schema ID that new records carry.
func (t *Table) WrittenID() int32 {
	if t.Pin != 0 {
		return t.Pin
	}
	return t.Schema.ID
}

// Describe returns the table as `status` lists it.
func (t *Table) Describe() api.Table {
	key := make([]string, len(t.Key))
	for i, f := range t.Key {
		key[i] = f.Column
	}
	return api.Table{
		Table: t.ID.String(), Topic: t.Topic, Index: t.Index, Key: key, SchemaID: t.Schema.ID, PinnedID: t.Pin,
		Held: t.Held, Dropped: t.Dropped, Notes: t.Notes,
	}
}

// Version is one entry of a table's history.
type Version struct {
	ID schema.TableID `json:"id"`
	api.Version
}

// Schema is what is remembered of a schema ID that the pipeline has written.
type Schema struct {
	// Hash is of the text that the registry gave for the ID.
	Hash string `json:"hash"`
	// Fields is the row of an envelope, kept for pins.
	Fields []schema.Field `json:"fields,omitempty"`
}

// Stream is the frozen key of an entity stream.
type Stream struct {
	Key        schema.Shape `json:"key"`
	KeyID      int32        `json:"key_id"`
	Partitions int32        `json:"partitions"`
	TopicID    string       `json:"topic_id"`
}

// WorkKind says how a table is to be brought up to date.
type WorkKind string

// The kinds of work.
const (
	// Load sends every row, or those that match Where.
	Load WorkKind = "load"
	// Compare sends the rows on which the table and its topic differ.
	Compare WorkKind = "compare"
)

// Work is a read that the pipeline owes.
type Work struct {
	ID     uint64         `json:"id"`
	Table  schema.TableID `json:"table"`
	Kind   WorkKind       `json:"kind"`
	Reason string         `json:"reason"`
	// Paced work was not asked for by anyone, and so yields to the database's users.
	Paced bool   `json:"paced,omitempty"`
	Where string `json:"where,omitempty"`
	// Cursor, Rows and Starts are a Load's progress and first offsets.
	Cursor []byte  `json:"cursor,omitempty"`
	Rows   int64   `json:"rows,omitempty"`
	Starts []int64 `json:"starts,omitempty"`
}

// Control holds what operators have asked for, and what recovery must undo.
type Control struct {
	// Accepted lists the breaking changes that may pass, each once.
	Accepted []Acceptance `json:"accepted,omitempty"`
	// SkipRows holds digests of rows, and SkipEvents the source's names of events.
	SkipRows   []string `json:"skip_rows,omitempty"`
	SkipEvents []string `json:"skip_events,omitempty"`
	// Resync is set from `resync` until the source has taken its new position.
	Resync     bool   `json:"resync,omitempty"`
	ResyncFrom string `json:"resync_from,omitempty"`
	// Lowered holds, by subject, the compatibility level to put back.
	Lowered map[string]string `json:"lowered,omitempty"`
}

// Acceptance lets one breaking difference of one table pass.
type Acceptance struct {
	Table  schema.TableID `json:"table"`
	Reason string         `json:"reason"`
}
