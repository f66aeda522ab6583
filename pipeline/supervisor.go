// Package pipeline supervises a source and its sinks. Each is a worker that is
// retried, blocked, paused and restarted on its own.
package pipeline

import (
	"context"
	"errors"
	"log/slog"
	"math/rand/v2"
	"strings"
	"sync"
	"time"

	"github.com/rowcast/rowcast/internal/api"
	"github.com/rowcast/rowcast/internal/fault"
	"github.com/rowcast/rowcast/internal/kafka"
)

const (
	firstBackoff = 100 * time.Millisecond
	maxBackoff   = 5 * time.Second
	// steady is how long an attempt must last for the backoff to start afresh.
	steady        = 10 * time.Second
	observeEvery  = time.Second
	startPatience = 10 * time.Second
)

// supervisor is the one owner of a worker's restarts.
type supervisor struct {
	log *slog.Logger
	// attempt runs the worker once, and returns when its goroutines have ended.
	attempt func(context.Context) error
	// phase is the state of the attempt under way: starting, snapshotting or running.
	phase func() api.State
	// routine is the level at which states that need no person are logged.
	routine slog.Level

	control sync.Mutex // held while the worker starts or stops
	paused  bool
	term    context.Context // nil while the worker is not this node's to run
	stop    func()          // nil while there is no loop

	mu         sync.Mutex
	report     api.Worker
	attempting bool
}

func newSupervisor(log *slog.Logger, attempt func(context.Context) error, phase func() api.State) *supervisor {
	return &supervisor{log: log, attempt: attempt, phase: phase, report: api.Worker{State: api.StateStarting, Since: time.Now()}}
}

// enable makes the worker this node's to run, with the values of term. Like the
// other controls, it returns when any attempt that it ends has ended.
func (s *supervisor) enable(term context.Context) { s.adjust(false, func() { s.term = term }) }

func (s *supervisor) disable() { s.adjust(false, func() { s.term = nil }) }

func (s *supervisor) pause(on bool) { s.adjust(false, func() { s.paused = on }) }

// restart cuts an attempt, a backoff or a block short. A pause stays.
func (s *supervisor) restart() { s.adjust(true, func() {}) }

// started returns once the worker has got going or has failed to, or after
// startPatience, so that a status asked for next shows the outcome.
func (s *supervisor) started(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, startPatience)
	defer cancel()
	for s.enabled() && s.status().State == api.StateStarting && kafka.Sleep(ctx, 10*time.Millisecond) == nil {
	}
}

func (s *supervisor) enabled() bool {
	s.control.Lock()
	defer s.control.Unlock()
	return s.term != nil
}

// unblock restarts a worker that is blocked, or waiting to be retried.
func (s *supervisor) unblock() {
	if s.status().Cause != "" {
		s.restart()
	}
}

func (s *supervisor) adjust(restart bool, change func()) {
	s.control.Lock()
	defer s.control.Unlock()
	paused, term := s.paused, s.term
	if change(); paused == s.paused && term == s.term && !restart {
		return
	}
	ran := s.stop != nil
	if ran {
		s.stop()
		s.stop = nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.paused:
		s.enter(api.StatePaused, nil)
	case s.term == nil && ran:
		s.log.Log(context.Background(), s.routine, "stopped", "was", s.report.State)
		s.report = api.Worker{State: api.StateStarting, Since: time.Now(), Retries: s.report.Retries}
	default:
		s.enter(api.StateStarting, nil)
	}
	if !s.paused && s.term != nil {
		s.stop = background(context.WithoutCancel(s.term), s.loop)
	}
}

// background runs f until stop is called, which waits for it.
func background(ctx context.Context, f func(context.Context)) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var done sync.WaitGroup
	done.Go(func() { f(ctx) })
	return func() {
		cancel()
		done.Wait()
	}
}

func (s *supervisor) loop(ctx context.Context) {
	for backoff := firstBackoff; ; backoff = min(2*backoff, maxBackoff) {
		began := time.Now()
		err := s.once(ctx)
		if ctx.Err() != nil {
			return
		}
		if s.failed(err) == api.StateBlocked {
			block, _ := fault.Blocked(err)
			if block.Until == nil {
				return
			}
			_ = block.Until(ctx) // if it fails, the next attempt finds out why
			backoff = firstBackoff
		}
		if time.Since(began) > steady {
			backoff = firstBackoff
		}
		if kafka.Sleep(ctx, backoff/2+rand.N(backoff/2)) != nil {
			return
		}
	}
}

// once runs an attempt, and looks at it now and then so that each change of
// state is logged even when nobody asks.
func (s *supervisor) once(ctx context.Context) error {
	s.setAttempting(true)
	defer s.setAttempting(false)
	defer background(ctx, func(ctx context.Context) {
		for kafka.Sleep(ctx, observeEvery) == nil {
			s.status()
		}
	})()
	if err := fault.Guard(func() error { return s.attempt(ctx) })(); err != nil {
		return err
	}
	return errors.New("the worker ended without an error")
}

func (s *supervisor) setAttempting(on bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.attempting = on
}

func (s *supervisor) failed(err error) api.State {
	s.mu.Lock()
	defer s.mu.Unlock()
	if _, blocked := fault.Blocked(err); blocked {
		s.enter(api.StateBlocked, err)
	} else {
		s.report.Retries++
		s.enter(api.StateRetrying, err)
	}
	return s.report.State
}

// status keeps a worker retrying, with its cause, until an attempt gets going.
func (s *supervisor) status() api.Worker {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.attempting {
		if phase := s.phase(); phase != api.StateStarting {
			s.enter(phase, nil)
		}
	}
	return s.report
}

// enter records a state, and logs it if it or its cause is new. s.mu is held.
func (s *supervisor) enter(state api.State, err error) {
	was := s.report
	s.report = api.Worker{State: state, Since: was.Since, Retries: was.Retries}
	level, attrs := s.routine, []slog.Attr{slog.String("was", string(was.State))}
	if block, ok := fault.Blocked(err); ok {
		s.report.Cause, s.report.Code, s.report.Fix = block.Cause, string(block.Code), block.Fix
		level, attrs = slog.LevelError, append(attrs, slog.String("code", s.report.Code), slog.String("cause", block.Cause), slog.String("fix", block.Fix))
	} else if err != nil {
		// A panic's stack is for the log alone.
		s.report.Cause, _, _ = strings.Cut(err.Error(), "\n")
		level, attrs = slog.LevelWarn, append(attrs, slog.String("cause", err.Error()))
	}
	if state != was.State {
		s.report.Since = time.Now()
	}
	if state != was.State || s.report.Cause != was.Cause {
		s.log.LogAttrs(context.Background(), level, string(state), attrs...)
	}
}
