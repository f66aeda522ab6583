package snapshot

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/rowcast/rowcast/internal/fault"
	"github.com/rowcast/rowcast/source"
	"github.com/rowcast/rowcast/source/mysql/link"
	"github.com/rowcast/rowcast/source/mysql/value"
)

// readPass reads a table that has no index to page by, in one statement on a
// consistent snapshot. Other tables stream on meanwhile.
func (j *job) readPass(ctx context.Context) error {
	var failure error
	most := mostPause
	err := j.pool.with(ctx, func(s *session) error {
		// The rows must wait for the stream, and should not hold DDL off meanwhile.
		end, err := j.highMark(ctx, s)
		if err == nil {
			err = j.stream.At(ctx, end, func() error { return nil })
		}
		if err != nil {
			return err
		}
		s.unusable = true // closing it ends the snapshot, if the pass has not
		w := new(window)
		if j.Into == nil {
			w.pass = new(pass)
		}
		if err := j.open(ctx, w); err != nil {
			return err
		}
		p := &passing{job: j, session: s, window: w, chunk: newChunk(w.table)}
		defer p.chunk.release()
		if failure = p.run(ctx); failure == nil {
			return nil
		}
		if p.starved {
			most = starvedPause
		}
		s.Close() // before anything waits for the stream
		return j.explain(ctx, w, failure)
	})
	if errors.Is(err, errVoid) && link.Contended(failure) {
		return j.standBack(ctx, most)
	}
	return err
}

// passing is a pass on its way.
type passing struct {
	*job
	session *session
	window  *window
	chunk   *chunk
	// lock is the connection that holds the table's writers off, while one does.
	lock *link.Conn
	// starved is set when MySQL's writers left no gap for that lock.
	starved bool
	// at is the place in the binlog that the snapshot matches. If rough is set, that
	// is only known to lie between the window's opening and at.
	at       link.Point
	rough    bool
	estimate int64
	begun    bool
	since    time.Time
	keys     census
}

func (p *passing) run(ctx context.Context) (err error) {
	defer p.unlock()
	t, c := p.window.table, p.chunk
	q, err := value.NewQuery(t.Table, t.Omit, nil)
	if err != nil {
		return err
	}
	if p.estimate, err = link.Estimate(ctx, p.session.Conn, t.ID); err != nil {
		return err
	}
	if err := cmp.Or(p.announce(ctx), p.takeSnapshot(ctx)); err != nil {
		return err
	}
	p.since = time.Now()
	p.warnOfLocks("")
	reading, stop := p.untilDDLWaits(ctx)
	defer stop()
	if err := p.checkRough(reading); err != nil {
		return err
	}
	err = p.session.Select(reading, "SELECT "+q.Columns()+" FROM "+link.Name(t.ID)+where(p.filter()), func(row []byte) error {
		p.unlock()
		if err := q.Append(&c.batch, row); err != nil {
			return err
		}
		if c.count(); c.size < chunkTarget && c.rows < p.chunkRows {
			return nil
		}
		return p.deliver(reading, false)
	})
	if p.unlock(); err != nil {
		if p.Into != nil && link.Contended(err) { // Into cannot take the same rows again
			return source.ErrRedefined
		}
		return err
	}
	stop()
	if err := p.session.Exec(ctx, "COMMIT"); err != nil {
		return err
	}
	return p.deliver(ctx, true)
}

// announce records that changes may be held back. A table with a key has no
// Truncate to make up for those that a crash loses.
func (p *passing) announce(ctx context.Context) error {
	if p.Into != nil || p.window.table.Key == nil {
		return nil
	}
	var stored cursor
	interrupted := json.Unmarshal(p.Cursor, &stored) == nil && stored.Begun
	p.Cursor = nil
	return p.stream.At(ctx, link.Point{}, func() error {
		if interrupted {
			p.Suspect(p.Table, source.Hint{})
		}
		p.out.Progress(p.progress(0, false))
		return p.stream.Commit(source.Between)
	})
}

func (p *passing) progress(rows int, done bool) source.Progress {
	return source.Progress{Request: p.ID, Cursor: []byte(`{"begun":true}`), Rows: int64(rows), Estimate: p.estimate, Done: done}
}

// takeSnapshot opens a snapshot, and learns its place in the binlog. MariaDB
// tells it. On MySQL it is the end of the binlog while the table has no writer, or
// roughly that without a lock.
func (p *passing) takeSnapshot(ctx context.Context) error {
	s, name := p.session, link.Name(p.Table)
	engine, err := s.Value(ctx, "SELECT ENGINE FROM information_schema.TABLES WHERE "+link.About(p.Table))
	if err != nil {
		return err
	}
	versioned := engine == "InnoDB"
	if passLocks(p.server, versioned, p.window.table.Key != nil) {
		err = p.lockTable(ctx)
	} else {
		err = p.see(ctx, s, p.window.low)
	}
	for _, statement := range []string{
		"SET TRANSACTION ISOLATION LEVEL REPEATABLE READ",
		"START TRANSACTION WITH CONSISTENT SNAPSHOT",
		"SELECT 1 FROM " + name + " LIMIT 1", // from here on DDL waits
	} {
		if err == nil {
			err = s.Exec(ctx, statement)
		}
	}
	if err != nil {
		return err
	}
	if p.lock == nil {
		if p.rough = !p.server.MariaDB; p.rough {
			p.at, err = p.highMark(ctx, s)
		} else {
			p.at, err = link.SnapshotPoint(ctx, s.Conn)
		}
		return err
	}
	status, err := p.server.LogStatus(ctx, p.lock)
	if p.at = status.End; versioned { // any other engine must start its SELECT under the lock
		p.unlock()
	}
	return err
}

// checkRough voids a pass that has held back changes of which it cannot tell
// whether its snapshot has them.
func (p *passing) checkRough(ctx context.Context) error {
	if !p.rough || p.Into != nil {
		return nil
	}
	var refusal error
	err := p.stream.At(ctx, p.at, func() error {
		if p.window.pass.held.Len() > 0 {
			refusal = errVoid
		}
		return nil
	})
	return cmp.Or(err, refusal)
}

func (p *passing) lockTable(ctx context.Context) (err error) {
	if p.lock, err = p.server.Dial(ctx); err != nil {
		return err
	}
	// The table's changes are held back while the lock waits, so it gives up soon.
	if err := p.lock.Exec(ctx, "SET lock_wait_timeout = 1"); err != nil {
		return err
	}
	err = p.lock.Exec(ctx, "LOCK TABLES "+link.Name(p.Table)+" READ")
	p.starved = link.Contended(err) && !p.server.MariaDB
	return p.server.Needs(err, "SELECT, LOCK TABLES", value.Quote(p.Table.DB)+".*")
}

func (p *passing) unlock() {
	if p.lock != nil {
		p.lock.Quit()
		p.lock = nil
	}
}

func (p *passing) deliver(ctx context.Context, last bool) error {
	c, void := p.chunk, false
	p.checkKeys(last)
	err := p.stream.At(ctx, p.at, func() error {
		c.batch.Origin = origin(p.stream.Position(), p.since)
		if void = p.window.void; void || p.Into != nil {
			if last {
				p.shut(p.window)
			}
			return nil
		}
		return p.emitChunk(last)
	})
	if err == nil && void {
		err = errVoid
	}
	if err == nil && p.Into != nil && c.rows > 0 {
		err = p.Into(&c.batch)
	}
	if err == nil && !last {
		err = p.throttle(ctx, c.rows) // and no pacing, which would keep the snapshot open
	}
	c.reset()
	p.since = time.Now()
	return err
}

func (p *passing) emitChunk(last bool) error {
	w, c := p.window, p.chunk
	if !p.begun {
		p.begun = true
		if err := p.release(w, &p.at); err != nil {
			return err
		}
		if w.table.Key == nil {
			if err := p.out.Rows(&source.Batch{Table: w.table.Table, Op: source.Truncate, Origin: c.batch.Origin}); err != nil {
				return err
			}
		}
	}
	p.dropOvertaken(w, c)
	if err := p.emit(c); err != nil {
		return err
	}
	fault.Point("snapshot.pass")
	if !last {
		p.out.Progress(p.progress(c.rows, false))
		return p.stream.Commit(source.Within)
	}
	if err := p.release(w, nil); err != nil {
		return err
	}
	return p.conclude(w, p.progress(c.rows, true))
}
