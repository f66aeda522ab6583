package api

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
)

// Error is the body of every refusal, in the shape that Kafka Connect has.
type Error struct {
	Status  int    `json:"error_code"`
	Message string `json:"message"`
}

func (e *Error) Error() string { return e.Message }

// Errorf returns an Error with an HTTP status.
func Errorf(status int, format string, args ...any) *Error {
	return &Error{Status: status, Message: fmt.Sprintf(format, args...)}
}

// Client calls a daemon.
type Client struct {
	// URL may hold a user name and password.
	URL string
	// Transport is nil for the default.
	Transport http.RoundTripper
}

// Ping returns once the daemon has answered a health check in any way, the
// connection has failed, or ctx has ended.
func (c Client) Ping(ctx context.Context) {
	if body, err := (Call[Done]{Method: http.MethodGet, Path: "/healthz"}).Open(ctx, c, Args{}); err == nil {
		_ = body.Close()
	}
}

// Do makes the call. A refusal is an *Error, and a failure to reach the daemon a *url.Error.
func (c Call[T]) Do(ctx context.Context, client Client, args Args) (T, error) {
	var answer T
	body, err := c.Open(ctx, client, args)
	if err != nil {
		return answer, err
	}
	defer body.Close()
	text, err := io.ReadAll(body)
	if err == nil {
		err = json.Unmarshal(text, &answer)
	}
	if err != nil {
		return answer, fmt.Errorf("read the daemon's answer: %w", err)
	}
	return answer, nil
}

// Open makes the call, and returns the body of its answer.
func (c Call[T]) Open(ctx context.Context, client Client, args Args) (io.ReadCloser, error) {
	req, err := Route(c).request(ctx, client.URL, args)
	if err != nil {
		return nil, err
	}
	resp, err := (&http.Client{Transport: client.Transport}).Do(req)
	if err != nil {
		return nil, err
	}
	if resp.StatusCode == http.StatusOK {
		return resp.Body, nil
	}
	defer resp.Body.Close()
	var refusal Error
	if json.NewDecoder(io.LimitReader(resp.Body, 1<<20)).Decode(&refusal) != nil || refusal.Message == "" {
		refusal.Message = fmt.Sprintf("%s answered %s, as rowcast's API would not; check the address, and whether it needs https", req.URL.Host, resp.Status)
	}
	refusal.Status = resp.StatusCode
	return nil, &refusal
}

func (r Route) request(ctx context.Context, base string, args Args) (*http.Request, error) {
	var values map[string]json.RawMessage
	encoded, _ := json.Marshal(args) // plain fields cannot fail
	if err := json.Unmarshal(encoded, &values); err != nil {
		return nil, err
	}
	path, query := r.Path, url.Values{}
	for name, value := range values {
		text := string(value)
		_ = json.Unmarshal(value, &text) // unquotes a string, and leaves the rest
		if slot := "{" + name + "}"; strings.Contains(path, slot) {
			// Escaped, the names "." and ".." stay names.
			path = strings.Replace(path, slot, strings.ReplaceAll(url.PathEscape(text), ".", "%2E"), 1)
			delete(values, name)
		} else {
			query.Set(name, text)
		}
	}
	var body []byte
	if r.Method != http.MethodGet {
		body, _ = json.Marshal(values)
	} else if len(query) > 0 {
		path += "?" + query.Encode()
	}
	req, err := http.NewRequestWithContext(ctx, r.Method, strings.TrimSuffix(base, "/")+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	req.Header.Set("Content-Type", "application/json")
	if args.Node != "" {
		req.Header.Set(NodeHeader, args.Node)
	}
	return req, nil
}
