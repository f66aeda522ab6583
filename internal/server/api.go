package server

import (
	"bufio"
	"cmp"
	"context"
	_ "embed" // for the OpenAPI file
	"encoding/json"
	"errors"
	"io"
	"maps"
	"net/http"
	"net/http/pprof"
	"reflect"
	"slices"
	"strings"

	"github.com/rowcast/rowcast/internal/api"
	"github.com/rowcast/rowcast/internal/fault"
)

const (
	maxBodyBytes = 4 << 20
	// streamBytes is how much of a stream is gathered for one write.
	streamBytes = 64 << 10
	profiles    = "/debug/pprof/"
)

//go:embed openapi.json
var openAPI []byte

// Operation is a route with the type of its answer.
type Operation struct {
	api.Route
	Answer reflect.Type
	// Lines is set when the answer is a stream of JSON lines.
	Lines bool
}

// API is the site on the API port.
type API struct {
	node       string
	mux        *http.ServeMux
	operations map[string]Operation // by pattern
}

// NewAPI returns the API of the node with this ID, with the health paths and
// the OpenAPI file. ready says why the node is not ready.
func NewAPI(node string, ready func(context.Context) error) *API {
	a := &API{node: node, mux: http.NewServeMux(), operations: map[string]Operation{}}
	a.mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "ok\n") })
	a.mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, r *http.Request) {
		// Anyone may ask, so the cause is left to the log and to `status`.
		if ready(r.Context()) != nil {
			http.Error(w, "not ready; `rowcast status` says why", http.StatusServiceUnavailable)
			return
		}
		_, _ = io.WriteString(w, "ok\n")
	})
	a.mux.HandleFunc("GET /api/v1/openapi.json", func(w http.ResponseWriter, _ *http.Request) {
		writeJSON(w, http.StatusOK, json.RawMessage(openAPI))
	})
	a.mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		writeError(w, api.Errorf(http.StatusNotFound, "there is no call %s %s; /api/v1/openapi.json lists them", r.Method, r.URL.Path))
	})
	return a
}

// Mount serves a pattern of http.ServeMux that is no call of the JSON API.
func (a *API) Mount(pattern string, h http.Handler) { a.mux.Handle(pattern, h) }

// MountProfiles serves Go's profiles, to admins alone: they can cost much CPU.
func (a *API) MountProfiles() {
	a.mux.HandleFunc("GET "+profiles, pprof.Index)
	a.mux.HandleFunc("GET "+profiles+"profile", pprof.Profile)
	a.mux.HandleFunc("GET "+profiles+"trace", pprof.Trace)
}

// Operations lists the calls that are served.
func (a *API) Operations() []Operation { return slices.Collect(maps.Values(a.operations)) }

// Site returns the API for a Listener.
func (a *API) Site() Site {
	return Site{Handler: a.mux, Public: []string{"/healthz", "/readyz"}, Reads: func(r *http.Request) bool {
		_, pattern := a.mux.Handler(r)
		if op, ok := a.operations[pattern]; ok {
			return op.Reads
		}
		return isGet(r) && !strings.Contains(pattern, profiles)
	}}
}

// Handle serves a call with f.
func Handle[T any](a *API, call api.Call[T], f func(context.Context, api.Args) (T, error)) {
	a.serve(Operation{Route: api.Route(call), Answer: reflect.TypeFor[T]()}, func(w http.ResponseWriter, r *http.Request, args api.Args) error {
		answer, err := f(r.Context(), args)
		if list := reflect.ValueOf(&answer).Elem(); list.Kind() == reflect.Slice && list.IsNil() {
			list.Set(reflect.MakeSlice(list.Type(), 0, 0)) // [] instead of null
		}
		if err == nil {
			writeJSON(w, http.StatusOK, answer)
		}
		return err
	})
}

// Line is an item of a stream.
type Line interface {
	// AppendLine appends the item's JSON and a newline.
	AppendLine(dst []byte) []byte
}

// Stream serves a call as JSON lines: f calls send with each. An error after
// the first line breaks the connection, so that the client sees it.
func Stream[T Line](a *API, call api.Call[T], f func(ctx context.Context, args api.Args, send func(T) error) error) {
	a.serve(Operation{Route: api.Route(call), Answer: reflect.TypeFor[T](), Lines: true}, func(w http.ResponseWriter, r *http.Request, args api.Args) error {
		w.Header().Set("Content-Type", "application/x-ndjson")
		var text []byte
		lines, began := bufio.NewWriterSize(w, streamBytes), false
		err := f(r.Context(), args, func(line T) error {
			text, began = line.AppendLine(text[:0]), true
			if _, err := lines.Write(text); err != nil || !args.Follow {
				return err
			}
			return errors.Join(lines.Flush(), http.NewResponseController(w).Flush())
		})
		_ = lines.Flush() // the client has gone
		if err != nil && began {
			panic(http.ErrAbortHandler)
		}
		return err
	})
}

func (a *API) serve(op Operation, f func(http.ResponseWriter, *http.Request, api.Args) error) {
	pattern := op.Method + " " + op.Path
	a.operations[pattern] = op
	a.mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
		r.Body = http.MaxBytesReader(w, r.Body, maxBodyBytes)
		args, err := parseArgs(op.Route, r)
		switch {
		case err != nil:
			err = api.Errorf(http.StatusBadRequest, "%v", err)
		case args.Node != "" && args.Node != a.node:
			err = api.Errorf(http.StatusBadGateway, "its address leads to node %s; set api.advertise to one that other nodes can reach", a.node)
		default:
			err = f(w, r, args)
		}
		if err != nil && r.Context().Err() != nil {
			err = errors.New("the daemon stopped before the call had ended")
		}
		if err != nil {
			writeError(w, err)
		}
	})
}

// parseArgs refuses an argument that the route does not take: a misspelt
// `worker` would pause the whole pipeline.
func parseArgs(route api.Route, r *http.Request) (api.Args, error) {
	args := api.Args{Node: r.Header.Get(api.NodeHeader)}
	given := map[string]json.RawMessage{}
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return args, errors.New("the body was cut short, or is larger than 4 MiB")
	}
	if len(body) > 0 && (json.Unmarshal(body, &given) != nil || given == nil) {
		return args, errors.New("the body must be a JSON object")
	}
	for name, values := range r.URL.Query() {
		given[name] = textArg(name, values[0])
	}
	takes := slices.Concat(route.Required, route.Optional)
	for name := range given {
		if !slices.Contains(takes, name) {
			return args, errors.New("unknown argument " + name + "; this call takes " + cmp.Or(strings.Join(takes, ", "), "none"))
		}
	}
	for _, name := range route.Required {
		if value := string(given[name]); value == "" || value == `""` || value == "null" {
			return args, errors.New("the argument " + name + " is required")
		}
	}
	for name := range argTypes {
		if value := r.PathValue(name); value != "" {
			given[name] = textArg(name, value)
		}
	}
	for name, value := range given {
		if json.Unmarshal([]byte(`{"`+name+`":`+string(value)+`}`), &args) != nil {
			return args, errors.New("the argument " + name + " has the wrong type")
		}
	}
	return args, nil
}

var argTypes = func() map[string]reflect.Type {
	types := map[string]reflect.Type{}
	for f := range reflect.TypeFor[api.Args]().Fields() {
		name, _, _ := strings.Cut(f.Tag.Get("json"), ",")
		types[name] = f.Type
	}
	return types
}()

// textArg turns a part of a URL into JSON.
func textArg(name, text string) json.RawMessage {
	if argTypes[name] != reflect.TypeFor[string]() && json.Valid([]byte(text)) {
		return json.RawMessage(text)
	}
	quoted, _ := json.Marshal(text) // a string cannot fail
	return quoted
}

func writeJSON[T any](w http.ResponseWriter, status int, body T) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // the client has gone
}

// writeError answers 409 for what needs a person, and 503 for an outage.
func writeError(w http.ResponseWriter, err error) {
	status := http.StatusServiceUnavailable
	if refusal, ok := errors.AsType[*api.Error](err); ok {
		status = refusal.Status
	} else if _, blocked := fault.Blocked(err); blocked {
		status = http.StatusConflict
	}
	writeJSON(w, status, api.Error{Status: status, Message: err.Error()})
}
