package snapshot

import (
	"context"
	"fmt"
	"time"

	"github.com/rowcast/rowcast/internal/fault"
	"github.com/rowcast/rowcast/source/mysql/link"
)

const (
	// A pass that met a lock stands back for leastPause, and then twice as long each time.
	leastPause, mostPause = time.Second, time.Minute
	// starvedPause is the most on MySQL while writers keep LOCK TABLES out. They go
	// ahead of it there, so trying costs them nothing, and a busy table takes many tries.
	starvedPause = 4 * time.Second
)

// standBack follows a pass that gave way, and returns errVoid when the next may begin.
func (j *job) standBack(ctx context.Context, most time.Duration) error {
	j.pause = min(max(2*j.pause, leastPause), most)
	j.warnOfLocks(fmt.Sprintf("%s has no key to be read in chunks by, and its read is giving way to open transactions or DDL; "+
		"let those end, or give the table a primary key of whole columns", j.Table))
	if err := link.Sleep(ctx, j.pause); err != nil {
		return err
	}
	return errVoid
}

func (j *job) warnOfLocks(text string) {
	if j.pause > 0 {
		j.warn("locks "+link.Name(j.Table), text)
	}
}

// untilDDLWaits returns a context that ends when DDL waits for the table, since
// every other statement on it then waits too. That needs no privilege to see:
// a statement of ours cannot even be prepared, and its timeout is the cause.
func (j *job) untilDDLWaits(ctx context.Context) (_ context.Context, stop func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	probe := func(c *link.Conn) error {
		if err := c.Exec(ctx, "SET lock_wait_timeout = 1"); err != nil {
			return err
		}
		return c.Parses(ctx, "SELECT 1 FROM "+link.Name(j.Table))
	}
	done := make(chan struct{})
	go func() {
		defer close(done)
		control := link.NewControl(j.server, nil)
		defer control.Close()
		cancel(fault.Guard(func() error {
			for link.Sleep(ctx, time.Second) == nil {
				if err := control.Use(ctx, probe); link.Contended(err) { // any other failure is no reason to end the pass
					return err
				}
			}
			return nil
		})())
	}()
	return ctx, func() { cancel(nil); <-done }
}
