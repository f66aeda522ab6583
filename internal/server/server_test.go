package server

import (
	"bufio"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"reflect"
	"strings"
	"sync"
	"testing"

	"github.com/rowcast/rowcast/internal/api"
	"github.com/rowcast/rowcast/internal/security"
	"github.com/rowcast/rowcast/test/certs"
)

var users = []User{{Name: "viewer", Password: "v", Role: RoleReadOnly}, {Name: "admin", Password: "a"}}

// echo answers with its arguments.
func echo(_ context.Context, args api.Args) (api.Done, error) {
	text, err := json.Marshal(args)
	return api.Done{Message: string(text)}, err
}

func serve(t *testing.T, cfg Config) *Listener {
	t.Helper()
	cfg.Listen = "127.0.0.1:0"
	l, err := Listen(t.Context(), cfg)
	if err != nil {
		t.Fatal(err)
	}
	a := NewAPI("node", func(context.Context) error { return nil })
	a.MountProfiles()
	a.MountMetrics(func(context.Context) Readings { return Readings{} })
	for _, call := range []api.Call[api.Done]{api.Pause, api.Wait, api.Pin, api.Call[api.Done](api.GetHistory)} {
		Handle(a, call, echo)
	}
	Stream(a, api.GetRecords, func(ctx context.Context, args api.Args, send func(api.Record) error) error {
		if err := send(api.Record{}); err != nil || args.Topic == "whole" {
			return err
		}
		if args.Topic == "quiet" {
			<-ctx.Done()
		}
		return errors.New("the broker has gone")
	})
	var serving sync.WaitGroup
	t.Cleanup(serving.Wait)
	serving.Go(func() { _ = l.Serve(t.Context(), a.Site(), slog.New(slog.DiscardHandler)) })
	return l
}

const (
	pause   = "POST /api/v1/pipelines/p/pause"
	metrics = "GET /metrics"
)

// attempt is a request, and the status that it should get.
type attempt struct {
	call, login, header, body string
	want                      int
}

func (a attempt) try(t *testing.T, l *Listener, transport http.RoundTripper) {
	t.Helper()
	method, path, _ := strings.Cut(a.call, " ")
	req, err := http.NewRequestWithContext(t.Context(), method, l.URL()+path, strings.NewReader(a.body))
	if err != nil {
		t.Fatal(err)
	}
	if name, password, ok := strings.Cut(a.login, ":"); ok {
		req.SetBasicAuth(name, password)
	}
	if name, value, ok := strings.Cut(a.header, ": "); name == "Host" {
		req.Host = value
	} else if ok {
		req.Header.Set(name, value)
	}
	resp, err := transport.RoundTrip(req)
	if err != nil {
		t.Fatal(err)
	}
	defer resp.Body.Close()
	if body, _ := io.ReadAll(resp.Body); resp.StatusCode != a.want || resp.Header.Get("Access-Control-Allow-Origin") != "" {
		t.Errorf("%.200v: got %s %.200s", a, resp.Status, body)
	}
}

func TestRolesAndCredentials(t *testing.T) {
	l := serve(t, Config{Users: users})
	for _, a := range []attempt{
		{call: "GET /healthz", want: 200},
		{call: "GET /readyz", want: 200},
		{call: metrics, want: 401},
		{call: "GET /healthz/../metrics", want: 401},
		{call: metrics, login: "viewer:a", want: 401},
		{call: metrics, login: "viewer:v", want: 200},
		{call: "POST /api/v1/pipelines/p/wait", login: "viewer:v", want: 200},
		{call: pause, login: "viewer:v", want: 403},
		{call: "PUT /connectors/p/pause", login: "viewer:v", want: 403},
		{call: "GET /api/v1/topics/t/records", login: "viewer:v", want: 403},
		{call: "GET /debug/pprof/heap", login: "viewer:v", want: 403},
		{call: "GET /debug/pprof/heap", login: "admin:a", want: 200},
		{call: pause, login: "admin:a", want: 200},
		{call: pause, login: "admin:a", header: "Origin: http://other.example", want: 403},
	} {
		a.try(t, l, http.DefaultTransport)
	}
	attempt{call: pause, want: 200}.try(t, l, l)

	if err := l.Update(Config{Users: []User{{Name: "admin", Password: "new"}}}); err != nil {
		t.Fatal(err)
	}
	attempt{call: pause, login: "admin:a", want: 401}.try(t, l, http.DefaultTransport)
	attempt{call: pause, login: "admin:new", want: 200}.try(t, l, http.DefaultTransport)
}

func TestOtherOriginsAndReboundNamesGetNothing(t *testing.T) {
	l := serve(t, Config{})
	for _, call := range []string{metrics, pause} {
		for header, want := range map[string]int{
			"Origin: " + l.URL():           200,
			"Host: localhost:8083":         200,
			"Origin: http://other.example": 403,
			"Origin: http://127.0.0.1:1":   403,
			"Origin: null":                 403,
			"Host: rebound.example":        403,
			"Host: localhost.example":      403,
		} {
			attempt{call: call, header: header, want: want}.try(t, l, http.DefaultTransport)
		}
	}
	attempt{call: pause, header: "Sec-Fetch-Site: cross-site", want: 403}.try(t, l, http.DefaultTransport)
}

func TestClientCertificates(t *testing.T) {
	own := certs.New(t)
	l := serve(t, Config{TLS: own.TLS()})
	transport := func(settings *security.TLS) http.RoundTripper {
		secure, err := settings.Client()
		if err != nil {
			t.Fatal(err)
		}
		return &http.Transport{TLSClientConfig: secure, DisableKeepAlives: true}
	}
	anonymous := transport(&security.TLS{CAFile: own.CAFile})
	attempt{call: "GET /readyz", want: 200}.try(t, l, anonymous)
	attempt{call: metrics, want: 403}.try(t, l, anonymous)
	attempt{call: pause, want: 200}.try(t, l, transport(own.TLS()))
	attempt{call: pause, want: 200}.try(t, l, l)

	stranger := certs.New(t).TLS()
	_, err := api.Pause.Do(t.Context(), api.Client{URL: l.URL(), Transport: transport(stranger)}, api.Args{Pipeline: "p"})
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); !ok {
		t.Errorf("a client of another authority got %v", err)
	}
	stranger.CAFile = own.CAFile
	if _, err := api.Pause.Do(t.Context(), api.Client{URL: l.URL(), Transport: transport(stranger)}, api.Args{Pipeline: "p"}); err == nil {
		t.Error("a certificate of another authority was let in")
	}
}

func TestOnlyLoopbackGoesWithoutCredentials(t *testing.T) {
	own := certs.New(t)
	for listen, open := range map[string]bool{
		"127.0.0.1:1": true, "[::1]:1": true, "localhost:1": true, ":1": false, "0.0.0.0:1": false, "[::]:1": false, "192.0.2.1:1": false, "node:1": false,
	} {
		for _, bare := range []Config{{Listen: listen}, {Listen: listen, TLS: &security.TLS{CertFile: own.CertFile, KeyFile: own.KeyFile}}} {
			if err := bare.Validate(); (err == nil) != open {
				t.Errorf("%s without credentials: %v", listen, err)
			}
		}
		if err := errors.Join(Config{Listen: listen, Users: users}.Validate(), Config{Listen: listen, TLS: own.TLS()}.Validate()); err != nil {
			t.Errorf("%s with credentials: %v", listen, err)
		}
	}
}

func TestArgumentsStayText(t *testing.T) {
	client := api.Client{URL: serve(t, Config{}).URL()}
	for _, text := range []string{"a/b", "..", ".", "a?b=c#d", "100%", "{pipeline}", "123", `"<é> &`, "null"} {
		for _, call := range []api.Call[api.Done]{api.Pin, api.Call[api.Done](api.GetHistory)} {
			want, got := api.Args{Pipeline: text, Table: text}, api.Args{}
			if call.Method == http.MethodPost {
				want.SchemaID = 7
			}
			done, err := call.Do(t.Context(), client, want)
			if err != nil || json.Unmarshal([]byte(done.Message), &got) != nil || !reflect.DeepEqual(got, want) {
				t.Errorf("%s with %q: got %s, %v", call.Path, text, done.Message, err)
			}
		}
	}
}

func TestBadArgumentsAreRefused(t *testing.T) {
	l := serve(t, Config{})
	for _, a := range []attempt{
		{call: pause, body: `{"wroker":"lake"}`, want: 400},
		{call: pause + "?sink=lake", want: 400},
		{call: pause, body: `{"worker":7}`, want: 400},
		{call: pause, body: `worker=lake`, want: 400},
		{call: pause, body: `{"worker":"` + strings.Repeat("a", maxBodyBytes) + `"}`, want: 400},
		{call: "GET /api/v1/pipelines/p/schemas/history", want: 400},
		{call: "GET /api/v1/pipelines/p/pause", want: 404},
		{call: pause, header: api.NodeHeader + ": another", want: 502},
	} {
		a.try(t, l, http.DefaultTransport)
	}
}

func TestBrokenStreamDoesNotLookWhole(t *testing.T) {
	client := api.Client{URL: serve(t, Config{}).URL()}
	for topic, whole := range map[string]bool{"whole": true, "cut": false} {
		for _, follow := range []bool{true, false} {
			if _, err := api.GetRecords.Do(t.Context(), client, api.Args{Topic: topic, Follow: follow}); (err == nil) != whole {
				t.Errorf("%s, follow %t: got %v", topic, follow, err)
			}
		}
	}
}

func TestAFollowedLineDoesNotWaitForTheNext(t *testing.T) {
	lines, err := api.GetRecords.Open(t.Context(), api.Client{URL: serve(t, Config{}).URL()}, api.Args{Topic: "quiet", Follow: true})
	if err != nil {
		t.Fatal(err)
	}
	defer lines.Close()
	if line, err := bufio.NewReader(lines).ReadString('\n'); line != string(api.Record{}.AppendLine(nil)) {
		t.Fatalf("got %q, %v", line, err)
	}
}
