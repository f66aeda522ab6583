package snapshot

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"github.com/rowcast/rowcast/source"
	"github.com/rowcast/rowcast/source/mysql/link"
)

// Limits bound what reading costs the server. Zero is the default.
type Limits struct {
	ChunkRows, Workers, RowsPerSecond int
}

const (
	defaultChunkRows = 20_000
	defaultWorkers   = 4
	// lockingChunkRows keeps chunks short where they hold row locks.
	lockingChunkRows = 2_000
	// pacedRest is how many times longer a paced read rests than it works.
	pacedRest = 9
	// poll is the step of every wait that has no event to end it.
	poll = 50 * time.Millisecond
)

// Reader reads the tables of one stream. Read, Trim and Close may be called
// from any goroutine; the other methods belong to the stream's.
type Reader struct {
	stream    Stream
	out       source.Emitter
	server    *link.Server
	warn      func(topic, text string)
	pool      pool
	chunkRows int
	limiter   *rate.Limiter
	active    atomic.Int32

	windows []*window
	changed map[string]struct{}
	key     []byte
}

// New returns a reader that merges rows into what stream gives to out. Any
// goroutine may call warn, whose empty text withdraws a topic's warning.
func New(stream Stream, out source.Emitter, server *link.Server, limits Limits, warn func(topic, text string)) *Reader {
	r := &Reader{
		stream: stream, out: out, server: server, warn: warn, changed: map[string]struct{}{},
		pool:      pool{server: server, slots: make(chan struct{}, cmp.Or(limits.Workers, defaultWorkers))},
		chunkRows: cmp.Or(limits.ChunkRows, defaultChunkRows), limiter: rate.NewLimiter(rate.Inf, 0),
	}
	if !server.GTIDs() {
		r.chunkRows = min(r.chunkRows, lockingChunkRows)
	}
	if limits.RowsPerSecond > 0 {
		r.chunkRows = min(r.chunkRows, max(1, limits.RowsPerSecond/10))
		r.limiter = rate.NewLimiter(rate.Limit(limits.RowsPerSecond), r.chunkRows)
	}
	return r
}

// Trim closes the connections that no read has used lately.
func (r *Reader) Trim() { r.pool.trim(idleLimit) }

// Close follows the end of the stream.
func (r *Reader) Close() {
	r.pool.close()
	for _, w := range r.windows {
		if w.pass != nil {
			w.pass.held.Close()
		}
	}
}

// job is one request on its way.
type job struct {
	*Reader
	source.ReadRequest
	// first is the table as the request found it.
	first Table
	// into makes the calls of Into one at a time.
	into sync.Mutex
	// pause is how long the last pass that met a lock stood back.
	pause time.Duration
}

// errVoid means that a window's rows could not be used, and are to be read again.
var errVoid = errors.New("the table changed while it was read")

// Read carries out a request, as source.Source describes.
func (r *Reader) Read(ctx context.Context, request source.ReadRequest) error {
	r.active.Add(1)
	defer r.active.Add(-1)
	j := &job{Reader: r, ReadRequest: request}
	defer j.warnOfLocks("")
	for {
		err := j.run(ctx)
		if !errors.Is(err, errVoid) {
			return err
		}
	}
}

func (j *job) run(ctx context.Context) error {
	var table Table
	if err := j.onTable(ctx, func(t Table) error { table = t; return nil }); err != nil {
		return err
	}
	if table.Key == nil {
		j.Keys, j.Where = nil, ""
	}
	if j.Where != "" {
		if err := j.pool.with(ctx, func(s *session) error { return j.checkFilter(ctx, s) }); err != nil {
			return err
		}
	}
	switch {
	case j.Keys != nil:
		return j.readKeys(ctx)
	case pagingKey(table) != nil:
		return j.readRanges(ctx, table)
	}
	return j.readPass(ctx)
}

// onTable runs f as a step, on the table as it is then. f may return ErrNotYet.
func (j *job) onTable(ctx context.Context, f func(Table) error) error {
	for {
		var refusal error
		err := j.stream.At(ctx, link.Point{}, func() error {
			var t Table
			if t, refusal = j.stream.Table(j.Table); refusal != nil {
				return nil //nolint:nilerr // it ends the request, not the stream
			}
			if j.first.Table == nil {
				j.first = t
			}
			if refusal = source.ErrRedefined; t.Lineage == j.first.Lineage && (j.Into == nil || t.Table == j.first.Table) {
				refusal = f(t)
			}
			return nil
		})
		if err != nil || !errors.Is(refusal, ErrNotYet) {
			return cmp.Or(err, refusal)
		}
		if err := link.Sleep(ctx, poll); err != nil {
			return err
		}
	}
}

// checkFilter has the server parse the condition twice. Text that closes a
// parenthesis of ours is not valid on its own, and text that goes on into
// another clause is not valid inside parentheses.
func (j *job) checkFilter(ctx context.Context, s *session) error {
	from := "SELECT 1 FROM " + link.Name(j.Table) + " WHERE "
	err := s.Parses(ctx, from+j.Where+"\n")
	if err == nil {
		err = s.Parses(ctx, from+j.filter())
	}
	if link.Code(err) != 0 && !link.Contended(err) {
		return fmt.Errorf("%w: %w", source.ErrBadFilter, err)
	}
	return err
}

func (j *job) filter() string {
	if j.Where == "" {
		return ""
	}
	return "(" + j.Where + "\n)" // the line ends any comment
}

// where joins the conditions that are not empty.
func where(conditions ...string) string {
	conditions = slices.DeleteFunc(conditions, func(c string) bool { return c == "" })
	if len(conditions) == 0 {
		return ""
	}
	return " WHERE " + strings.Join(conditions, " AND ")
}

func (j *job) paced() bool { return j.Paced != nil && j.Paced() }

// throttle keeps all reads together within the rows for each second.
func (j *job) throttle(ctx context.Context, rows int) error {
	if err := j.limiter.WaitN(ctx, min(rows, j.chunkRows)); err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	return nil
}

// rest follows a chunk that took the server some time.
func (j *job) rest(ctx context.Context, rows int, worked time.Duration) error {
	if err := j.throttle(ctx, rows); err != nil {
		return err
	}
	for left := worked * pacedRest; left > 0 && j.paced(); left -= poll {
		if err := link.Sleep(ctx, min(left, poll)); err != nil {
			return err
		}
	}
	return nil
}
