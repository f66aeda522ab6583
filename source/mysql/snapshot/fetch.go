package snapshot

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/rowcast/rowcast/internal/fault"
	"github.com/rowcast/rowcast/source"
	"github.com/rowcast/rowcast/source/mysql/link"
)

var errFull = errors.New("the chunk is full")

// fetch reads one chunk in a window, and hands it over. read fills the chunk.
// progress is called once the rows have been accepted, one call at a time.
// fetch returns errVoid if the same rows must be asked for again.
func (j *job) fetch(ctx context.Context, e *effort, read func(*session, Table, *chunk) error, progress func(*chunk) source.Progress) error {
	var worked time.Duration
	var done source.Progress
	w := &window{merging: j.Into == nil, room: e.room()}
	err := j.pool.with(ctx, func(s *session) error {
		if err := j.open(ctx, w); err != nil {
			return err
		}
		c := newChunk(w.table)
		defer c.release()
		err := j.see(ctx, s, w.low)
		started := time.Now()
		if err == nil {
			err = read(s, w.table, c)
		}
		worked = time.Since(started)
		if err == nil {
			err = j.merge(ctx, s, w, c, func() source.Progress { done = progress(c); return done })
		}
		if err != nil {
			return j.explain(ctx, w, err)
		}
		if j.Into == nil {
			return nil
		}
		j.into.Lock()
		defer j.into.Unlock()
		if done = progress(c); c.rows == 0 {
			return nil
		}
		return j.Into(&c.batch)
	})
	if errors.Is(err, errVoid) && w.overrun && !e.retreat() {
		return j.overwhelmed()
	}
	if err != nil || done.Done {
		return err
	}
	e.overruns = max(0, e.overruns-1)
	return j.rest(ctx, int(done.Rows), worked)
}

// overwhelmed explains a read whose windows overrun, however few rows it asks for.
func (j *job) overwhelmed() error {
	cause := fmt.Sprintf("more than %d MiB of the keys of %s changed during each try to read a chunk", mostNoted>>20, j.Table)
	if j.Where != "" {
		return fmt.Errorf("%w for so busy a table: %s; use a condition that an index serves, or none", source.ErrBadFilter, cause)
	}
	return errors.New(cause + "; the read goes on when the table is quieter")
}

func (j *job) open(ctx context.Context, w *window) error {
	return j.onTable(ctx, func(t Table) error {
		for _, other := range j.windows {
			if w.pass != nil && other.pass != nil && other.table.ID == t.ID {
				return ErrNotYet
			}
		}
		w.table, w.low = t, j.stream.Position()
		j.windows = append(j.windows, w)
		return nil
	})
}

// see waits until a SELECT would see all that the stream has read: a transaction
// is in the binlog before it is visible. Without GTIDs, locks do that instead.
func (j *job) see(ctx context.Context, s *session, low source.Position) error {
	point := link.Point{File: low.File, Offset: low.Offset}
	for visible := s.sees == point || !j.server.GTIDs(); !visible; {
		if j.server.MariaDB {
			seen, err := link.SnapshotPoint(ctx, s.Conn)
			if visible = !seen.Before(point); err == nil && !visible {
				err = link.Sleep(ctx, time.Millisecond)
			}
			if err != nil {
				return err
			}
			continue
		}
		timedOut, err := s.Value(ctx, "SELECT WAIT_FOR_EXECUTED_GTID_SET("+link.Literal(low.GTIDs)+", 1)")
		if err != nil {
			return err
		}
		visible = timedOut == "0"
	}
	s.sees = point
	return nil
}

// selectRows runs a SELECT into a chunk, and reports whether it had to stop early.
func (j *job) selectRows(ctx context.Context, s *session, query string, c *chunk, add func(row []byte) error) (cut bool, err error) {
	if !j.server.GTIDs() {
		query += " FOR SHARE"
	}
	err = s.Select(ctx, query, func(row []byte) error {
		if c.size > chunkLimit {
			return errFull
		}
		defer c.count()
		return add(row)
	})
	if errors.Is(err, errFull) {
		s.unusable = true
		return true, nil
	}
	return false, err
}

// highMark returns the end of the binlog, on s if that still works.
func (j *job) highMark(ctx context.Context, s *session) (link.Point, error) {
	if s == nil || s.unusable {
		conn, err := j.server.Dial(ctx)
		if err != nil {
			return link.Point{}, err
		}
		defer conn.Quit()
		s = &session{Conn: conn}
	}
	status, err := j.server.LogStatus(ctx, s.Conn)
	return status.End, err
}

// merge closes a window at its high mark.
func (j *job) merge(ctx context.Context, s *session, w *window, c *chunk, progress func() source.Progress) error {
	read := time.Now()
	high, err := j.highMark(ctx, s)
	if err != nil {
		return err
	}
	// From here on the window can sift its keys, however far behind the stream is.
	if err := j.stream.At(ctx, link.Point{}, func() error { w.chunk = c; return nil }); err != nil {
		return err
	}
	void := false
	err = j.stream.At(ctx, high, func() error {
		c.batch.Origin = origin(j.stream.Position(), read)
		if void = w.void; void || j.Into != nil {
			j.shut(w)
			return nil
		}
		j.sift(w)
		if err := j.emit(c); err != nil {
			return err
		}
		fault.Point("snapshot.chunk")
		return j.conclude(w, progress())
	})
	if err == nil && void {
		return errVoid
	}
	return err
}

func (j *job) emit(c *chunk) error {
	if len(c.batch.Ends) > 0 {
		if err := j.out.Rows(&c.batch); err != nil {
			return err
		}
	}
	if len(c.missing) > 0 {
		return j.out.Missing(j.ID, c.batch.Origin, c.missing)
	}
	return nil
}

// explain closes the window of a read that failed. The cause may be DDL that the
// stream has yet to reach, or DDL that was not logged: then the read is void.
func (j *job) explain(ctx context.Context, w *window, failure error) error {
	var high link.Point
	known := false
	void := errors.Is(failure, errVoid) || errors.Is(failure, source.ErrRedefined) || link.Contended(failure)
	if !void && ctx.Err() == nil {
		var err error
		high, err = j.highMark(ctx, nil)
		known = err == nil
	}
	if known && j.stream.At(ctx, high, func() (err error) {
		if void = w.void; !void {
			void, err = j.stream.Recheck(j.Table)
		}
		return err
	}) != nil {
		void = false
	}
	// Even a cancelled read must leave no window behind.
	err := j.stream.At(context.WithoutCancel(ctx), link.Point{}, func() error {
		if j.shut(w); w.pass != nil {
			return j.release(w, nil)
		}
		return nil
	})
	switch {
	case err != nil:
		return err
	case errors.Is(failure, source.ErrRedefined):
		return failure
	case void:
		return errVoid
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case j.Where != "" && link.Code(failure) != 0 && !link.Denied(failure):
		return fmt.Errorf("%w: %w", source.ErrBadFilter, failure)
	}
	return fmt.Errorf("read %s: %w", j.Table, j.server.Needs(failure, "SELECT", link.Name(j.Table)))
}
