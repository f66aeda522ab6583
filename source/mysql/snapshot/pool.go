package snapshot

import (
	"context"
	"sync"
	"time"

	"github.com/rowcast/rowcast/source/mysql/link"
	"github.com/rowcast/rowcast/source/mysql/value"
)

// idleLimit is how long a connection waits for the next read.
const idleLimit = 5 * time.Second

// session is a connection that is set up for reading rows.
type session struct {
	*link.Conn
	// sees is a position that the session is known to see.
	sees     link.Point
	idle     time.Time
	unusable bool
}

// pool bounds the reads that run at once, and with them the chunks in memory.
type pool struct {
	server *link.Server
	slots  chan struct{}

	mu     sync.Mutex
	idle   []*session
	closed bool
}

// with runs f on a session. Only one that f left without an error is used again.
func (p *pool) with(ctx context.Context, f func(*session) error) error {
	select {
	case p.slots <- struct{}{}:
		defer func() { <-p.slots }()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	s, err := p.take(ctx)
	if err != nil {
		return err
	}
	err = f(s)
	p.mu.Lock()
	defer p.mu.Unlock()
	if err != nil || s.unusable || p.closed {
		s.Quit()
	} else {
		s.idle, p.idle = time.Now(), append(p.idle, s)
	}
	return err
}

func (p *pool) take(ctx context.Context) (*session, error) {
	p.mu.Lock()
	if n := len(p.idle); n > 0 {
		defer p.mu.Unlock()
		s := p.idle[n-1]
		p.idle = p.idle[:n-1]
		return s, nil
	}
	p.mu.Unlock()
	conn, err := p.server.Dial(ctx)
	if err != nil {
		return nil, err
	}
	for _, setup := range []string{
		value.Session,
		"SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED, READ ONLY",
		"SET innodb_lock_wait_timeout = 1, lock_wait_timeout = 1, sql_big_selects = 1" +
			" /*!50708 , max_execution_time = 0 */ /*M!100101 , max_statement_time = 0 */",
	} {
		if err := conn.Exec(ctx, setup); err != nil {
			conn.Close()
			return nil, err
		}
	}
	return &session{Conn: conn}, nil
}

// trim closes the sessions that have been idle for longer than age.
func (p *pool) trim(age time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for len(p.idle) > 0 && time.Since(p.idle[0].idle) >= age {
		p.idle[0].Quit()
		p.idle = p.idle[1:]
	}
}

func (p *pool) close() {
	p.mu.Lock()
	p.closed = true
	p.mu.Unlock()
	p.trim(0)
}
