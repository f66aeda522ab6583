// Package server is the daemon's HTTP side: the listeners and their guards, the
// JSON API, Kafka Connect's calls, and the metrics.
package server

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/rowcast/rowcast/internal/fault"
	"github.com/rowcast/rowcast/internal/security"
)

// Config is a listener: the `api:` block, and the same keys under `registry:`.
type Config struct {
	Listen string `yaml:"listen"`
	// Advertise is the URL at which the other nodes reach this one.
	Advertise string        `yaml:"advertise"`
	TLS       *security.TLS `yaml:"tls"`
	Users     []User        `yaml:"users"`
}

// User is an account for HTTP basic authentication.
type User struct {
	Name     string          `yaml:"name"`
	Password security.Secret `yaml:"password"`
	Role     Role            `yaml:"role" bare:"make the user an admin"`
}

// Role is what a user may do.
type Role string

// The roles. RoleAdmin is the default.
const (
	RoleAdmin    Role = "admin"
	RoleReadOnly Role = "read_only"
)

func (u User) isAdmin() bool { return u.Role != RoleReadOnly }

// Validate checks the settings, and reads the TLS files.
func (c Config) Validate() error {
	host, port, err := net.SplitHostPort(c.Listen)
	if _, portErr := strconv.ParseUint(port, 10, 16); err != nil || portErr != nil {
		return fault.Field("listen", "expected HOST:PORT, such as 127.0.0.1:8083, not %q", c.Listen)
	}
	if c.Advertise != "" {
		if u, err := url.Parse(c.advertised()); err != nil || u.Hostname() == "" || u.User != nil || u.Scheme != "http" && u.Scheme != "https" {
			return fault.Field("advertise", "expected HOST:PORT or a URL, such as http://node-1:8083")
		}
	}
	if _, err := c.TLS.Server(); err != nil {
		return fault.Under(err, "tls")
	}
	for i, u := range c.Users {
		if err := u.validate(c.Users[:i]); err != nil {
			return fault.Under(err, "users", strconv.Itoa(i))
		}
	}
	if len(c.Users) > 0 && !slices.ContainsFunc(c.Users, User.isAdmin) {
		return fault.Field("users", "add a user with role admin: the commands and the other nodes sign in as the first one")
	}
	if !isLoopback(host) && c.open() {
		return fault.Field("listen", "%s can be reached from other machines, so it needs credentials: add `users`, or `tls.ca_file` for client certificates", c.Listen)
	}
	return nil
}

func (u User) validate(earlier []User) error {
	switch {
	case u.Name == "" || strings.Contains(u.Name, ":"):
		return fault.Field("name", "each user needs a name, without a colon")
	case slices.ContainsFunc(earlier, func(e User) bool { return e.Name == u.Name }):
		return fault.Field("name", "two users are named %q", u.Name)
	case u.Password == "":
		return fault.Field("password", "each user needs a password that is not empty")
	case u.Role != "" && u.Role != RoleAdmin && u.Role != RoleReadOnly:
		return fault.Field("role", "expected admin or read_only, not %q", u.Role)
	}
	return nil
}

func isLoopback(host string) bool {
	ip, _ := netip.ParseAddr(host)
	return host == "localhost" || ip.IsLoopback()
}

func isWildcard(host string) bool {
	ip, _ := netip.ParseAddr(host)
	return host == "" || ip.IsUnspecified()
}

func (c Config) wantsCertificates() bool { return c.TLS != nil && c.TLS.CAFile != "" }

// open reports whether the listener asks for no credentials.
func (c Config) open() bool { return len(c.Users) == 0 && !c.wantsCertificates() }

func (c Config) scheme() string {
	if c.TLS != nil {
		return "https://"
	}
	return "http://"
}

func (c Config) advertised() string {
	if c.Advertise == "" || strings.Contains(c.Advertise, "://") {
		return strings.TrimSuffix(c.Advertise, "/")
	}
	return c.scheme() + c.Advertise
}

// urlOn is the URL of a listen address, with host in the place of a wildcard.
func (c Config) urlOn(address, host string) string {
	own, port, _ := net.SplitHostPort(address)
	if !isWildcard(own) {
		host = own
	}
	return c.scheme() + net.JoinHostPort(host, port)
}

// LocalURL is the URL at which a command on the same machine finds the listener.
func (c Config) LocalURL() string { return c.urlOn(c.Listen, "127.0.0.1") }

// Transport signs in to a listener with these settings, as its first admin. It
// shows the listener's own certificate, and trusts that chain besides ca_file
// or the system's authorities. A local transport expects the name in that
// certificate, since it dials LocalURL.
func (c Config) Transport(local bool) (http.RoundTripper, error) {
	secure, err := c.TLS.Client()
	if err != nil {
		return nil, err
	}
	if secure != nil && len(secure.Certificates) > 0 {
		if err := trustOwn(secure, local); err != nil {
			return nil, err
		}
	}
	base := http.DefaultTransport.(*http.Transport).Clone()
	base.Proxy, base.TLSClientConfig = nil, secure
	if i := slices.IndexFunc(c.Users, User.isAdmin); i >= 0 {
		return signedIn{base, c.Users[i]}, nil
	}
	return base, nil
}

func trustOwn(secure *tls.Config, local bool) (err error) {
	if secure.RootCAs == nil {
		if secure.RootCAs, err = x509.SystemCertPool(); err != nil {
			return err
		}
	}
	own := secure.Certificates[0]
	for _, der := range own.Certificate {
		certificate, err := x509.ParseCertificate(der)
		if err != nil {
			return err
		}
		secure.RootCAs.AddCert(certificate)
	}
	if local && len(own.Leaf.DNSNames) > 0 {
		secure.ServerName = cmp.Or(secure.ServerName, own.Leaf.DNSNames[0])
	}
	return nil
}

type signedIn struct {
	base http.RoundTripper
	user User
}

func (s signedIn) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.SetBasicAuth(s.user.Name, s.user.Password.Reveal())
	return s.base.RoundTrip(r)
}
