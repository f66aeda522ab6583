package pipeline

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rowcast/rowcast/internal/api"
	"github.com/rowcast/rowcast/internal/fault"
	"github.com/rowcast/rowcast/internal/kafka"
)

// fake is a worker whose attempts fail as it is told, and otherwise run.
type fake struct {
	*supervisor
	t        *testing.T
	fail     atomic.Pointer[func() error]
	attempts atomic.Int64
	running  atomic.Bool
	log      strings.Builder
}

func supervised(t *testing.T, fail func() error, test func(*fake)) {
	synctest.Test(t, func(t *testing.T) {
		f := &fake{t: t}
		if fail != nil {
			f.fail.Store(&fail)
		}
		f.supervisor = newSupervisor(slog.New(slog.NewTextHandler(&f.log, nil)), f.run, func() api.State { return runningIf(f.running.Load()) })
		f.enable(t.Context())
		defer f.disable()
		test(f)
	})
}

func (f *fake) run(ctx context.Context) error {
	f.attempts.Add(1)
	if fail := f.fail.Load(); fail != nil {
		return (*fail)()
	}
	if f.running.Swap(true) {
		f.t.Error("two attempts overlap")
	}
	defer f.running.Store(false)
	<-ctx.Done()
	time.Sleep(time.Second)
	return ctx.Err()
}

func (f *fake) after(d time.Duration, want api.State) api.Worker {
	f.t.Helper()
	time.Sleep(d)
	synctest.Wait()
	got := f.status()
	if got.State != want {
		f.t.Fatalf("the worker is %s, not %s", got.State, want)
	}
	return got
}

func TestOutageIsRetriedForEverAndLoggedOnce(t *testing.T) {
	supervised(t, func() error { return errors.New("refused") }, func(f *fake) {
		got := f.after(time.Hour, api.StateRetrying)
		if least := int64(time.Hour / maxBackoff); got.Cause != "refused" || got.Retries < least || got.Retries > 2*least+10 {
			f.t.Errorf("after an hour: %+v", got)
		}
		f.fail.Store(nil)
		if got := f.after(maxBackoff, api.StateRunning); got.Cause != "" {
			f.t.Errorf("the cause stays: %s", got.Cause)
		}
		if lines := strings.Count(f.log.String(), "\n"); lines != 2 {
			f.t.Errorf("want a line for each of two changes, got:\n%s", &f.log)
		}
	})
}

func TestBlockEndsWhenWhatItAwaitsHasChanged(t *testing.T) {
	until := func(ctx context.Context) error { return kafka.Sleep(ctx, time.Hour) }
	supervised(t, func() error { return &fault.Error{Code: fault.BadConfig, Cause: "no such column", Until: until} }, func(f *fake) {
		f.after(time.Minute, api.StateBlocked)
		f.fail.Store(nil)
		f.after(time.Minute, api.StateBlocked)
		f.after(time.Hour, api.StateRunning)
	})
}

func TestBlockWaitsForAPerson(t *testing.T) {
	supervised(t, func() error { return fault.Block(fault.BadRecord, "skip it", "row 7") }, func(f *fake) {
		got := f.after(time.Hour, api.StateBlocked)
		if f.attempts.Load() != 1 || got.Code != "bad_record" || got.Problem() != "row 7; skip it" {
			f.t.Errorf("after %d attempts: %+v", f.attempts.Load(), got)
		}
		f.fail.Store(nil)
		for range 2 {
			f.unblock()
			f.after(0, api.StateRunning)
		}
		if f.attempts.Load() != 2 {
			f.t.Error("unblock restarted a running worker")
		}
	})
}

func TestPanicIsAFailedAttempt(t *testing.T) {
	supervised(t, func() error { panic("boom") }, func(f *fake) {
		if got := f.after(time.Minute, api.StateRetrying); got.Cause != "panic: boom" || !strings.Contains(f.log.String(), "supervisor_test.go") {
			f.t.Errorf("want the panic in the status and its stack in the log, got %+v and %s", got, &f.log)
		}
	})
}

func TestPauseOutlastsRestartAndOwnership(t *testing.T) {
	supervised(t, nil, func(f *fake) {
		f.after(0, api.StateRunning)
		f.restart()
		f.after(0, api.StateRunning)
		if f.pause(true); f.running.Load() {
			f.t.Error("pause returned before the attempt had ended")
		}
		f.restart()
		f.disable()
		f.enable(f.t.Context())
		if f.after(time.Minute, api.StatePaused); f.attempts.Load() != 2 {
			f.t.Errorf("%d attempts", f.attempts.Load())
		}
		f.pause(false)
		f.after(0, api.StateRunning)
	})
}
