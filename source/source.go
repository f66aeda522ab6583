// Package source is the contract between a database and a pipeline. A source
// emits cells already in Avro's encoding, and knows nothing of schema IDs, pins
// or topics.
package source

import (
	"context"
	"time"

	"github.com/rowcast/rowcast/internal/api"
	"github.com/rowcast/rowcast/schema"
)

// Source is one attempt to follow a database. After Run returns it is spent,
// and the pipeline makes another from the stored position.
type Source interface {
	// Run streams changes to out until ctx ends or it fails, and returns only
	// when its goroutines have ended. An error of out is returned wrapped. It
	// begins with one Define of all the definitions in from.Memory.
	Run(ctx context.Context, from Resume, out Emitter) error
	// Read reads rows while Run goes on, and returns once the last has been
	// handed over. Several may run at once, within the source's own limits on
	// connections and memory. It fails with ErrNotCaptured or ErrRedefined,
	// or when Run ends.
	Read(ctx context.Context, r ReadRequest) error
	// CatchUp returns when Run has passed to Commit a position that covers all
	// that the database committed before the call, and every table that
	// existed then has been passed to Define.
	CatchUp(ctx context.Context) error
	// Status may be called at any time, and does not block.
	Status() Status
}

// Inspector answers questions about a database without following it.
type Inspector interface {
	// Check tries the connection, the grants and the server's settings, and
	// returns the definitions of the tables that would be captured.
	Check(ctx context.Context) ([]api.Finding, []*schema.Table)
	// Preview returns the changes that Define would be given for each statement
	// of a script, without running it. A table without a database is looked up
	// in tables, the captured definitions.
	Preview(ctx context.Context, script string, tables []*schema.Table) ([][]Change, error)
	// Estimate returns the database's guess at a table's number of rows.
	Estimate(ctx context.Context, table schema.TableID) (int64, error)
}

// Emitter takes what a source reads. Run calls its methods one at a time. All
// that they are given becomes durable with the next Commit, or not at all.
type Emitter interface {
	// Define announces what one statement did to captured tables, or
	// definitions read from the server. It returns one Projection for each
	// change, or blocks. The call before it, if any, is a Commit.
	Define(at Origin, changes []Change) ([]Projection, error)
	// Rows takes rows, and keeps no part of b after it returns.
	Rows(b *Batch) error
	// Missing takes keys that a Read asked for, did not find, and that the
	// stream did not change meanwhile.
	Missing(request uint64, at Origin, keys [][]byte) error
	// Progress follows the rows of each chunk of a Read, before their Commit.
	Progress(p Progress)
	// Suspect reports that rows may have changed without events.
	Suspect(t schema.TableID, hint Hint)
	// Remember stores a value for Resume.Memory; nil forgets the key.
	Remember(key string, value []byte)
	// Commit says that m is a position to resume from. It is called after each
	// transaction and each chunk, at least once in every 4 MiB of cells (or
	// after one larger row), and at least once a second while idle.
	Commit(m Mark, b Boundary) error
}

// Mark yields the position of a Commit. Spelling a position out is too slow to
// do for each transaction, so the emitter asks only when it needs one: inside
// any later call up to the next Commit, or after Run has returned.
type Mark interface {
	Position() Position
}

// Boundary says where a Commit falls.
type Boundary uint8

// The kinds of boundary, from the weakest to the firmest.
const (
	// Within a large transaction, or the single pass over a keyless table.
	Within Boundary = iota
	// Between transactions, with more input at hand.
	Between
	// CaughtUp is between transactions, with nothing more to read for now.
	// The Commit that satisfies a CatchUp is always of this kind.
	CaughtUp
)

// Position is a place in the database's log. Its JSON form is stored in the
// state topic.
type Position struct {
	// Server identifies the server on which File and Offset hold.
	Server string `json:"server"`
	File   string `json:"file"`
	Offset uint64 `json:"offset"`
	GTIDs  string `json:"gtids,omitempty"`
	// Rows counts the rows already emitted of the transaction that follows,
	// which Transaction names.
	Rows        int64  `json:"rows,omitempty"`
	Transaction string `json:"transaction,omitempty"`
	// Time is when the last transaction before this place was committed.
	Time time.Time `json:"time,omitzero"`
}

// Resume is where a Run starts.
type Resume struct {
	// Position is nil on a pipeline's first run.
	Position *Position
	// Memory holds what Remember stored up to Position.
	Memory map[string][]byte
	// Resync gives Position and Memory up, forgetting each key. The source
	// goes on from ResyncFrom (a GTID set or FILE:OFFSET; by default the end of
	// the log) and reports every table as Found.
	Resync     bool
	ResyncFrom string
	// Skip lists the events that an operator has chosen to pass over, by the
	// names that Status.Stuck gave them.
	Skip []string
}

// Status is what a source knows of its own progress.
type Status struct {
	// Lag is the age of the oldest change not yet read; zero when caught up.
	Lag time.Duration
	// Retention is the time left before the position may be purged; nil when
	// that is unknown or the log never expires.
	Retention *time.Duration
	// ThinRows counts the partial row images whose keys were read again.
	ThinRows int64
	// Stuck names the event on which Run blocked, if skipping it and reading
	// the tables that it may have changed again would end the block.
	Stuck string
	// Warnings are conditions that an operator should see.
	Warnings []string
}
