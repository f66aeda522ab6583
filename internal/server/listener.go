package server

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"os"
	"sync/atomic"
	"time"
)

const (
	headerTimeout = 10 * time.Second
	idleTimeout   = 2 * time.Minute
	drainTimeout  = time.Second
)

// Listener is a bound port with its guards. It is also the http.RoundTripper
// that reaches the same listener on other nodes.
type Listener struct {
	socket   net.Listener
	url      string
	settings atomic.Pointer[settings]
}

// settings is the part of a Listener that a reload replaces.
type settings struct {
	Config
	secure *tls.Config
	peers  http.RoundTripper
}

// Listen binds the port of a valid Config.
func Listen(ctx context.Context, cfg Config) (*Listener, error) {
	l := &Listener{}
	if err := l.Update(cfg); err != nil {
		return nil, err
	}
	hostname, err := os.Hostname()
	if err != nil {
		return nil, err
	}
	if l.socket, err = new(net.ListenConfig).Listen(ctx, "tcp", cfg.Listen); err != nil {
		return nil, err
	}
	host, _, _ := net.SplitHostPort(cfg.Listen)
	l.url = cmp.Or(cfg.advertised(), cfg.urlOn(net.JoinHostPort(host, l.Port()), hostname))
	if cfg.TLS != nil {
		l.socket = tls.NewListener(l.socket, &tls.Config{
			MinVersion:         tls.VersionTLS12,
			GetConfigForClient: func(*tls.ClientHelloInfo) (*tls.Config, error) { return l.settings.Load().secure, nil },
		})
	}
	return l, nil
}

// Update takes on new users, and reads the TLS files again.
func (l *Listener) Update(cfg Config) (err error) {
	s := &settings{Config: cfg}
	if s.secure, err = cfg.TLS.Server(); err != nil {
		return err
	}
	if cfg.wantsCertificates() {
		// The guard demands the certificate, so that health probes need none.
		s.secure.ClientAuth = tls.VerifyClientCertIfGiven
	}
	if s.peers, err = cfg.Transport(false); err != nil {
		return err
	}
	l.settings.Store(s)
	return nil
}

// URL is where other nodes reach the listener.
func (l *Listener) URL() string { return l.url }

// Port is the port that was bound.
func (l *Listener) Port() string {
	_, port, _ := net.SplitHostPort(l.socket.Addr().String())
	return port
}

// RoundTrip sends a request to another node.
func (l *Listener) RoundTrip(r *http.Request) (*http.Response, error) {
	return l.settings.Load().peers.RoundTrip(r)
}

// Close frees the port.
func (l *Listener) Close() { _ = l.socket.Close() }

// Serve answers with site until ctx ends, which also ends the requests under way.
func (l *Listener) Serve(ctx context.Context, site Site, log *slog.Logger) error {
	srv := &http.Server{
		Handler:           l.guard(site),
		ReadHeaderTimeout: headerTimeout,
		IdleTimeout:       idleTimeout,
		BaseContext:       func(net.Listener) context.Context { return ctx },
		ErrorLog:          slog.NewLogLogger(log.Handler(), slog.LevelWarn),
	}
	failed := make(chan error, 1)
	go func() { failed <- srv.Serve(l.socket) }()
	select {
	case err := <-failed:
		return errors.Join(err, srv.Close())
	case <-ctx.Done():
	}
	drain, cancel := context.WithTimeout(context.WithoutCancel(ctx), drainTimeout)
	defer cancel()
	if srv.Shutdown(drain) != nil {
		_ = srv.Close()
	}
	if err := <-failed; !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}
