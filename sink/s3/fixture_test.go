package s3_test

import (
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"reflect"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/johannesboyne/gofakes3"
	"github.com/johannesboyne/gofakes3/backend/s3mem"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/rowcast/rowcast/schema"
	"github.com/rowcast/rowcast/schema/avro"
	"github.com/rowcast/rowcast/sink"
	"github.com/rowcast/rowcast/sink/consume"
	"github.com/rowcast/rowcast/sink/s3"
	"github.com/rowcast/rowcast/test/rig/readback"
	"github.com/rowcast/rowcast/test/servers"
)

func TestMain(m *testing.M) {
	// One attempt, so that a lost reply reaches the sink and no test waits for a retry.
	settings := []string{"AWS_MAX_ATTEMPTS=1", "AWS_CA_BUNDLE=", "AWS_CONFIG_FILE=" + os.DevNull, "AWS_SHARED_CREDENTIALS_FILE=" + os.DevNull}
	settings = append(settings, "AWS_ENDPOINT_URL=http://127.0.0.1:1") // never AWS itself
	for _, setting := range append(servers.AWSEnv(), settings...) {
		name, value, _ := strings.Cut(setting, "=")
		must(0, os.Setenv(name, value))
	}
	m.Run()
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func requireEqual[T any](t testing.TB, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("\n got %v\nwant %v", got, want)
	}
}

func requireMention(t testing.TB, text any, words ...string) {
	t.Helper()
	for _, word := range words {
		if !strings.Contains(fmt.Sprint(text), word) {
			t.Fatalf("%q is missing from: %v", word, text)
		}
	}
}

var formats = []s3.Format{s3.Parquet, s3.Avro, s3.JSONLines}

func eachFormat(t *testing.T, test func(*testing.T, *lake)) {
	t.Parallel()
	for _, format := range formats {
		t.Run(string(format), func(t *testing.T) {
			t.Parallel()
			l := newLake(t)
			l.cfg.Format = format
			test(t, l)
		})
	}
}

// lake is an object store in memory, a registry, and one topic of one partition.
type lake struct {
	t testing.TB
	// cfg and owner are what the next worker starts with.
	cfg   s3.Config
	owner string
	topic *sink.Topic
	log   []*kgo.Record
	seq   int64
	now   time.Time

	store   http.Handler
	reader  readback.Bucket
	hook    atomic.Pointer[http.HandlerFunc]
	schemas registry
	plans   *avro.Plans
}

type registry []string

func (r *registry) Schema(_ context.Context, id int32) (string, error) { return (*r)[id-1], nil }

func (r *registry) add(text string) int32 {
	*r = append(*r, text)
	return int32(len(*r))
}

func newLake(t testing.TB) *lake {
	backend := s3mem.New()
	must(0, backend.CreateBucket("lake"))
	l := &lake{
		t: t, owner: "shop/lake", store: gofakes3.New(backend).Server(), now: time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC),
		topic: &sink.Topic{Name: "shop.orders", ID: "first", Partitions: 1, Table: "shop.orders", Key: []string{"id"}},
	}
	l.plans = avro.NewPlans(&l.schemas)
	front, direct := httptest.NewServer(l), httptest.NewServer(l.store)
	t.Cleanup(front.Close)
	t.Cleanup(direct.Close)
	l.cfg = s3.Config{Bucket: "lake", Prefix: "cdc", Endpoint: front.URL}
	l.reader = readback.Bucket{Client: (&servers.S3{URL: direct.URL}).Client(), Name: "lake", Prefix: "cdc/"}
	return l
}

// ServeHTTP is the store as the sink reaches it.
func (l *lake) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if hook := l.hook.Load(); hook != nil {
		(*hook)(w, r)
	} else {
		l.store.ServeHTTP(w, r)
	}
}

func (l *lake) intercept(hook http.HandlerFunc) { l.hook.Store(&hook) }

// onRequest passes the n-th request from now, counted from 0, to handle.
func (l *lake) onRequest(n int64, handle http.HandlerFunc) {
	var count atomic.Int64
	l.intercept(func(w http.ResponseWriter, r *http.Request) {
		if count.Add(1) == n+1 {
			handle(w, r)
		} else {
			l.store.ServeHTTP(w, r)
		}
	})
}

func refuse(w http.ResponseWriter, status int, code string) {
	w.WriteHeader(status)
	_, _ = fmt.Fprintf(w, "<Error><Code>%s</Code></Error>", code)
}

func (l *lake) keys(start string) []string { return must(l.reader.Keys(l.t.Context(), start)) }

func (l *lake) read(key string) []byte {
	w := httptest.NewRecorder()
	l.store.ServeHTTP(w, httptest.NewRequest(http.MethodGet, "/lake/"+key, nil))
	return w.Body.Bytes()
}

func (l *lake) newStore() *s3.Store {
	return s3.New(l.cfg, sink.Env{Name: l.owner, Owner: l.owner, Log: slog.New(slog.DiscardHandler)})
}

// version is a pair of registered schemas. A keyless table's key is 0.
type version struct{ key, value int32 }

func field(name string, wire schema.Wire) schema.Field {
	return schema.Field{Name: name, Wire: wire}
}

// version registers a table whose first column is its key, unless the topic has none.
func (l *lake) version(fields ...schema.Field) version {
	v := version{value: l.schemas.add(schema.Envelope("shop", fields))}
	if len(l.topic.Key) > 0 {
		v.key = l.schemas.add(schema.Key("shop", fields[:1]))
	}
	return v
}

var (
	idField   = field("id", schema.WireLong)
	itemField = field("item", schema.WireString)
)

// row holds cells: an int is a long, a string is a string, and bytes are encoded already.
type row []any

func (r row) append(dst []byte) []byte {
	for _, cell := range r {
		switch cell := cell.(type) {
		case int:
			dst = binary.AppendVarint(dst, int64(cell))
		case string:
			dst = schema.AppendBytes(dst, cell)
		default:
			dst = append(dst, cell.([]byte)...)
		}
	}
	return dst
}

// optional returns the cells of a union of null and r.
func optional(r row) []byte {
	if r == nil {
		return []byte{0}
	}
	return r.append([]byte{2})
}

// change adds an envelope to the topic, and a tombstone after a key's delete.
// verbatim holds keys and values in turn.
func (l *lake) change(v version, op string, before, after row, verbatim ...any) {
	l.seq++
	var entries row
	if len(verbatim) > 0 {
		entries = slices.Concat(row{len(verbatim) / 2}, verbatim, row{0})
	}
	millis := int(l.now.UnixMilli())
	source := row{"1", "mysql", "shop", millis, "false", "shop", "orders", 1, optional(nil), "binlog.1", int(l.seq), 0, int(l.seq)}
	value := row{optional(before), optional(after), source.append(nil), op, millis, optional(entries)}
	var key []byte
	if v.key != 0 {
		key = slices.Concat(after, before)[:1].append(schema.AppendFrame(nil, v.key))
	}
	l.send(key, value.append(schema.AppendFrame(nil, v.value)))
	if op == "d" && key != nil {
		l.send(key, nil)
	}
}

func (l *lake) send(key, value []byte) {
	l.log = append(l.log, &kgo.Record{Topic: l.topic.Name, Offset: int64(len(l.log)), Key: key, Value: value, Timestamp: l.now})
}

func (l *lake) decode(in *kgo.Record) (out sink.Record) {
	must(0, consume.NewDecoder(l.plans, consume.View{}).Decode(l.t.Context(), in, &out))
	return out
}

// insert adds rows of id and item, each with its seq as its id.
func (l *lake) insert(v version, count int) {
	for range count {
		l.change(v, "c", nil, row{int(l.seq) + 1, "tea"})
	}
}

// worker is a Sink that holds the topic's partition.
type worker struct {
	sink.Sink
	lake     *lake
	resume   sink.Resume
	next     int64
	rejected []string
}

func (l *lake) tryStart() (*worker, error) {
	s, err := l.newStore().NewSink(l.t.Context())
	if err != nil {
		return nil, err
	}
	l.t.Cleanup(s.Close)
	w := &worker{Sink: s, lake: l}
	return w, w.open()
}

func (l *lake) start() *worker { return must(l.tryStart()) }

func (w *worker) partition() sink.Partition { return sink.Partition{Topic: w.lake.topic.Name} }

func (w *worker) open() error {
	resumes, err := w.Open(w.lake.t.Context(), []sink.Claim{{Topic: w.lake.topic, Partition: w.partition(), Committed: -1}})
	if err == nil {
		w.resume, w.next = resumes[0], resumes[0].Offset
	}
	return err
}

// read writes the rest of the topic to the sink, as the consumer would.
func (w *worker) read() error {
	l := w.lake
	last := map[string]int64{}
	for _, r := range l.log[:w.resume.Fold] {
		last[string(r.Key)] = r.Offset
	}
	var records []sink.Record
	for _, r := range l.log[w.next:] {
		if r.Key == nil || r.Offset >= last[string(r.Key)] {
			records = append(records, l.decode(r))
		}
	}
	w.next = int64(len(l.log))
	return w.Write(l.t.Context(), records, func(_ context.Context, r *kgo.Record, reason error) error {
		w.rejected = append(w.rejected, fmt.Sprintf("%d: %v", r.Offset, reason))
		return nil
	})
}

func (w *worker) flush() error {
	_, err := w.Flush(w.lake.t.Context(), true)
	return err
}

// drain has a new worker store the rest of the topic.
func (l *lake) drain() *worker {
	l.t.Helper()
	w := l.start()
	if err := cmp.Or(w.read(), w.flush()); err != nil {
		l.t.Fatal(err)
	}
	return w
}

// files reads the topic's files. columns holds names and MySQL types in turn.
func (l *lake) files(columns ...string) readback.Files {
	var layout readback.Layout
	for pair := range slices.Chunk(append(columns, "id", "bigint", "item", "varchar"), 2) {
		layout.Columns = append(layout.Columns, readback.Column{Name: pair[0], Type: pair[1]})
	}
	return must(l.reader.Files(l.t.Context(), l.topic.Name, layout))
}

// requireOnce requires the files to hold each change that was ever made, once.
func (l *lake) requireOnce() {
	l.t.Helper()
	var got, want []int64
	for _, c := range l.files().Changes() {
		got = append(got, c.Source.Seq)
	}
	for seq := range l.seq {
		want = append(want, seq+1)
	}
	requireEqual(l.t, got, want)
}

// folders lists the changes in each folder as "c1 u1 d1", by op and id.
func (l *lake) folders() map[string]string {
	files, folders := l.files(), map[string]string{}
	for _, f := range files {
		var changes []string
		for _, c := range files.In(f.Folder).Changes() {
			changes = append(changes, c.Op+cmp.Or(c.After["id"], c.Before["id"]))
		}
		folders[f.Folder] = strings.Join(changes, " ")
	}
	return folders
}
