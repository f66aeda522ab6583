package elasticsearch

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/elastic/elastic-transport-go/v8/elastictransport"
	"github.com/elastic/go-elasticsearch/v9/esapi"

	"github.com/rowcast/rowcast/internal/fault"
)

// requestTimeout is above the minute that a server waits for a missing shard.
const requestTimeout = 90 * time.Second

// client sends requests without the product check, so that OpenSearch is served too.
type client struct {
	transport *elastictransport.Client
	http      *http.Transport
	nodes     int
}

func newClient(cfg Config) (*client, error) {
	tlsConfig, err := cfg.TLS.Client()
	if err != nil {
		return nil, err
	}
	c := &client{http: http.DefaultTransport.(*http.Transport).Clone(), nodes: len(cfg.URLs)}
	c.http.TLSClientConfig, c.http.MaxIdleConnsPerHost, c.http.DisableCompression = tlsConfig, maxConcurrency, true
	c.http.DialContext = (&net.Dialer{Timeout: 5 * time.Second}).DialContext
	c.http.IdleConnTimeout = 30 * time.Second // below that of common load balancers
	var trip http.RoundTripper = c.http
	if cfg.AWS != nil {
		if trip, err = newSigner(cfg.AWS.Region, trip); err != nil {
			return nil, err
		}
	}
	urls := make([]*url.URL, len(cfg.URLs))
	for i, text := range cfg.URLs {
		if urls[i], err = url.Parse(strings.TrimRight(text, "/")); err != nil {
			return nil, err
		}
	}
	c.transport, err = elastictransport.NewClient(
		elastictransport.WithURLs(urls...), elastictransport.WithTransport(trip), elastictransport.WithDisableRetry(),
		elastictransport.WithUserAgent("rowcast"), elastictransport.WithAPIKey(cfg.APIKey.Reveal()),
		elastictransport.WithBasicAuth(cfg.User, cfg.Password.Reveal()),
	)
	return c, err
}

func (c *client) close() {
	_ = c.transport.Close(context.Background()) // it fails only when closed twice
	c.http.CloseIdleConnections()
}

// refusal is a server's answer to a request, or to an item of one, that failed.
type refusal struct {
	Status int    `json:"-"`
	Type   string `json:"type"`
	Reason string `json:"reason"`
}

func (r *refusal) Error() string {
	text := fmt.Sprintf("the search server answered %d %s", r.Status, cmp.Or(r.Type, http.StatusText(r.Status)))
	if r.Reason != "" {
		text += fmt.Sprintf(": %.400s", r.Reason)
	}
	return text
}

// refused returns the refusal in err, or the zero one.
func refused(err error) refusal {
	if r, ok := errors.AsType[*refusal](err); ok {
		return *r
	}
	return refusal{}
}

// blockIfInvalid blocks on a request that the server will never take as it is.
func blockIfInvalid(err error, fix string) error {
	if refused(err).Status == http.StatusBadRequest {
		return fault.Block(fault.StoreRefused, fix, "%v", err)
	}
	return err
}

// stream passes read the body of a successful answer.
func (c *client) stream(ctx context.Context, req esapi.Request, read func(io.Reader) error) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	resp, err := req.Do(ctx, c.transport)
	// A node that cannot be dialled has seen nothing of the request, so the next is tried.
	for tried := 1; tried < c.nodes && undialled(err); tried++ {
		resp, err = req.Do(ctx, c.transport)
	}
	if err != nil {
		return fmt.Errorf("reach the search server: %w", err)
	}
	defer resp.Body.Close()
	body := io.LimitReader(resp.Body, 64<<10)
	defer io.Copy(io.Discard, body) //nolint:errcheck // only to keep the connection
	if !resp.IsError() {
		return read(resp.Body)
	}
	answer := struct{ Error refusal }{refusal{Status: resp.StatusCode}}
	_ = json.NewDecoder(body).Decode(&answer) // a proxy answers with anything
	return &answer.Error
}

func undialled(err error) bool {
	op, ok := errors.AsType[*net.OpError](err)
	return ok && op.Op == "dial"
}

// do sends a request whose answer is of no interest.
func (c *client) do(ctx context.Context, req esapi.Request) error {
	return c.stream(ctx, req, func(io.Reader) error { return nil })
}

// fetch returns the answer to a request.
func fetch[T any](ctx context.Context, c *client, req esapi.Request) (answer T, err error) {
	err = c.stream(ctx, req, func(body io.Reader) error {
		if err := json.NewDecoder(body).Decode(&answer); err != nil {
			return fmt.Errorf("read the search server's answer: %w", err)
		}
		return nil
	})
	return answer, err
}

func jsonBody(o Object) io.Reader {
	text, _ := json.Marshal(o) // Validate has tried the user's parts
	return bytes.NewReader(text)
}

// inRequests groups names so that a request's first line stays below the 4 KB that servers take.
func inRequests(names []string) (groups [][]string) {
	room := 0
	for _, name := range names {
		if room -= len(name) + len("%2C"); room < 0 {
			groups, room = append(groups, nil), 3500-len(name)
		}
		groups[len(groups)-1] = append(groups[len(groups)-1], name)
	}
	return groups
}
