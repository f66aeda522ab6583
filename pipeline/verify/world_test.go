package verify_test

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"

	hamba "github.com/hamba/avro/v2"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/rowcast/rowcast/internal/api"
	"github.com/rowcast/rowcast/internal/kafka"
	"github.com/rowcast/rowcast/pipeline/verify"
	"github.com/rowcast/rowcast/schema"
	"github.com/rowcast/rowcast/schema/avro"
	"github.com/rowcast/rowcast/sink"
	"github.com/rowcast/rowcast/sink/consume"
)

// The schemas of a world: its key, and its row before and after an ALTER that
// widened two columns and added one in front.
const (
	keyID int32 = 1 + iota
	oldID
	newID
)

const topicName = "shop.items"

func field(name string, wire schema.Wire, optional bool) schema.Field {
	return schema.Field{Name: name, Wire: wire, Optional: optional}
}

type registry map[int32]string

func (r registry) Schema(_ context.Context, id int32) (string, error) {
	if text, ok := r[id]; ok {
		return text, nil
	}
	return "", schema.ErrNotFound
}

var schemas = registry{
	keyID: schema.Key("shop", []schema.Field{field("id", schema.WireLong, false)}),
	oldID: schema.Envelope("shop", []schema.Field{
		field("id", schema.WireInt, false), field("a", schema.WireInt, false), field("b", schema.WireInt, false),
		field("weight", schema.WireFloat, false), field("born", schema.WireDate, true),
	}),
	newID: schema.Envelope("shop", []schema.Field{
		field("note", schema.WireString, true), field("id", schema.WireInt, false), field("a", schema.WireLong, true),
		field("b", schema.WireInt, false), field("weight", schema.WireDouble, false), field("born", schema.WireDate, true),
	}),
}

// item is a row. Its Born is always an impossible date, or NULL.
type item struct {
	ID, A, B   int
	Note, Born string
}

func (i item) fields(id int32) map[string]any {
	if id == oldID {
		return map[string]any{"id": i.ID, "a": i.A, "b": i.B, "weight": float32(1.5), "born": nil}
	}
	row := map[string]any{"note": nil, "id": i.ID, "a": int64(i.A), "b": i.B, "weight": 1.5, "born": nil}
	if i.Note != "" {
		row["note"] = i.Note
	}
	return row
}

// world is a table, the pipeline that publishes it, its topic, and one store.
type world struct {
	testing.TB
	verify.Table
	rows  []item
	store *store
	// unpublished and undelivered hold the changes that the topic and the store lack.
	unpublished, undelivered []*kgo.Record
	// meanwhile runs at each step of a comparison.
	meanwhile func()

	producer   *kgo.Client
	partitions int32
	parsed     map[int32]*hamba.RecordSchema
	seq        int64
}

func newWorld(t testing.TB, keyed bool) *world {
	w := &world{TB: t, partitions: 1, parsed: map[int32]*hamba.RecordSchema{}, meanwhile: func() {}}
	w.Table = verify.Table{
		Name: topicName, Topic: topicName, Plans: avro.NewPlans(schemas), SchemaID: newID, Scan: w.scan, Settle: w.settle, Deliver: w.deliver,
	}
	if keyed {
		w.KeyID, w.Key, w.partitions = keyID, []string{"id"}, 3
	}
	cluster, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(w.partitions, topicName))
	w.must(err)
	t.Cleanup(cluster.Close)
	w.Kafka = kafka.Config{Brokers: cluster.ListenAddrs()}
	w.producer, err = w.Kafka.Client(kgo.TransactionalID("pipeline"), kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.ProducerLinger(0))
	w.must(err)
	t.Cleanup(w.producer.Close)
	for id, text := range schemas {
		parsed, err := hamba.ParseWithCache(text, "", &hamba.SchemaCache{})
		w.must(err)
		w.parsed[id] = parsed.(*hamba.RecordSchema)
	}
	w.store = &store{world: w, decoder: consume.NewDecoder(w.Plans, consume.View{})}
	return w
}

func (w *world) must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

// encoders has one for each schema, since hamba/avro caches by a record's name.
var encoders = map[int32]hamba.API{keyID: hamba.Config{}.Freeze(), oldID: hamba.Config{}.Freeze(), newID: hamba.Config{}.Freeze()}

// marshal appends a value of s, which is a part of the schema with that ID.
func (w *world) marshal(dst []byte, id int32, s hamba.Schema, v any) []byte {
	data, err := encoders[id].Marshal(s, v)
	w.must(err)
	return append(dst, data...)
}

func (w *world) key(id int) []byte {
	return w.marshal(nil, keyID, w.parsed[keyID], map[string]any{"id": int64(id)})
}

// record returns the envelope of a change, or a `t` if there is no image.
func (w *world) record(id int32, before, after *item) *kgo.Record {
	w.seq++
	op := map[[2]bool]string{{false, true}: "c", {true, true}: "u", {true, false}: "d", {}: "t"}[[2]bool{before != nil, after != nil}]
	envelope := map[string]any{"before": nil, "after": nil, "op": op, "ts_ms": int64(1), "verbatim": nil, "source": map[string]any{
		"version": "", "connector": "", "name": "", "ts_ms": int64(1), "snapshot": "", "db": "", "table": "",
		"server_id": int64(1), "gtid": nil, "file": "", "pos": int64(1), "row": 0, "seq": w.seq,
	}}
	r, verbatim := &kgo.Record{Topic: topicName}, map[string]any{}
	for name, image := range map[string]*item{"before": before, "after": after} {
		if image == nil {
			continue
		}
		envelope[name] = map[string]any{"shop.Value": image.fields(id)}
		if image.Born != "" {
			verbatim[name+".born"], envelope["verbatim"] = image.Born, map[string]any{"map": verbatim}
		}
		if w.KeyID != 0 {
			r.Key, r.Partition = append(schema.AppendFrame(nil, keyID), w.key(image.ID)...), int32(image.ID)%w.partitions
		}
	}
	r.Value = w.marshal(schema.AppendFrame(nil, id), id, w.parsed[id], envelope)
	return r
}

// plant changes the table and logs nothing.
func (w *world) plant(before, after *item) {
	if before != nil {
		i := slices.Index(w.rows, *before)
		w.rows = slices.Delete(slices.Clone(w.rows), i, i+1)
	}
	if after != nil {
		w.rows = append(w.rows, *after)
	}
}

// write changes the table, and logs that under a schema.
func (w *world) write(id int32, before, after *item) {
	w.plant(before, after)
	r := w.record(id, before, after)
	w.unpublished = append(w.unpublished, r)
	if after == nil && w.KeyID != 0 {
		w.seq++
		seq := []kgo.RecordHeader{{Key: schema.SeqHeader, Value: strconv.AppendInt(nil, w.seq, 10)}}
		w.unpublished = append(w.unpublished, &kgo.Record{Topic: topicName, Partition: r.Partition, Key: r.Key, Headers: seq})
	}
}

// fill inserts the rows 1 to n.
func (w *world) fill(id int32, n int) {
	for key := 1; key <= n; key++ {
		w.write(id, nil, row(key))
	}
	w.publish()
}

func row(id int) *item { return &item{ID: id, A: 10 * id, B: 20 * id} }

func (w *world) transact(end kgo.TransactionEndTry, records ...*kgo.Record) {
	w.must(w.producer.BeginTransaction())
	w.must(w.producer.ProduceSync(w.Context(), records...).FirstErr())
	w.must(w.producer.EndTransaction(w.Context(), end))
}

func (w *world) publish() {
	w.transact(kgo.TryCommit, w.unpublished...)
	w.unpublished, w.undelivered = nil, append(w.undelivered, w.unpublished...)
}

func (w *world) deliver(context.Context) error {
	for _, r := range w.undelivered {
		w.store.take(r)
	}
	w.undelivered = nil
	return nil
}

func (w *world) settle(context.Context) error {
	w.meanwhile()
	w.publish()
	w.meanwhile()
	return nil
}

// scan reads a keyed table in two chunks, and a keyless one in a single statement.
func (w *world) scan(_ context.Context, each func(key, row []byte, verbatim []verify.Verbatim) error) error {
	rowSchema := w.parsed[w.SchemaID].Fields()[0].Type().(*hamba.UnionSchema).Types()[1]
	for chunk := range 2 {
		w.meanwhile()
		for _, r := range w.rows {
			var verbatim []verify.Verbatim
			if r.Born != "" {
				verbatim = []verify.Verbatim{{Field: "born", Text: r.Born}}
			}
			if r.ID%2*int(w.KeyID) == chunk {
				w.must(each(w.key(r.ID), w.marshal(nil, w.SchemaID, rowSchema, r.fields(w.SchemaID)), verbatim))
			}
		}
	}
	return nil
}

// verify returns the report, and what was handed over for repair.
func (w *world) verify() (report api.Verification, handed []verify.Difference) {
	w.Helper()
	stores := []verify.Store{{Name: "store", Scanner: w.store, Decoder: consume.NewDecoder(w.Plans, consume.View{})}}
	report, err := verify.Verify(w.Context(), w.Table, stores, func(batch []verify.Difference) error {
		handed = append(handed, batch...)
		return nil
	})
	w.must(err)
	return report, handed
}

// expect requires the listed differences, and the keys handed over, to be just these.
func (w *world) expect(wantKeys []int, wantLines ...string) api.Verification {
	w.Helper()
	report, handed := w.verify()
	var lines []string
	for _, c := range report.Copies {
		for _, k := range c.Keys {
			lines = append(lines, strings.Join(append([]string{c.Name(), k.Kind, k.Key}, k.Columns...), " "))
		}
	}
	slices.Sort(lines)
	if slices.Sort(wantLines); !slices.Equal(lines, wantLines) || report.Differences() != int64(len(lines)) {
		w.Fatalf("%d differences:\n%s\nwant:\n%s", report.Differences(), strings.Join(lines, "\n"), strings.Join(wantLines, "\n"))
	}
	if keys := w.keysOf(handed); !slices.Equal(keys, wantKeys) || report.Resent != int64(len(keys)) {
		w.Fatalf("handed over %v and counted %d, want %v", keys, report.Resent, wantKeys)
	}
	return report
}

func (w *world) keysOf(differences []verify.Difference) (keys []int) {
	for _, d := range differences {
		var key map[string]any
		w.must(hamba.Unmarshal(w.parsed[keyID], d.Key, &key))
		keys = append(keys, int(key["id"].(int64)))
	}
	slices.Sort(keys)
	return keys
}

// store keeps every change, as a bucket does.
type store struct {
	world   *world
	decoder *consume.Decoder
	rows    []sink.Row
}

func (s *store) take(r *kgo.Record) {
	var record sink.Record
	s.world.must(s.decoder.Decode(s.world.Context(), r, &record))
	s.world.must(s.Expect(&record, func(row sink.Row) error {
		s.rows = append(s.rows, row)
		return nil
	}))
}

// plant adds a document that came from no record.
func (s *store) plant(id, doc string) {
	s.rows = append(s.rows, sink.Row{ID: []byte(id), Seq: s.world.seq + 1, Doc: []byte(doc), Deleted: doc == ""})
}

func (s *store) Scan(_ context.Context, yield func(sink.Row) error) error {
	s.world.meanwhile()
	for _, row := range slices.Backward(s.rows) {
		s.world.must(yield(row))
	}
	s.world.meanwhile()
	return nil
}

func (s *store) Expect(r *sink.Record, yield func(sink.Row) error) (err error) {
	if r.Op == 't' {
		return yield(sink.Row{Seq: r.Seq, Truncate: true})
	}
	images := map[bool][]byte{true: r.Before, false: r.After}
	if r.Key != nil && r.After != nil {
		delete(images, true)
	}
	maps.DeleteFunc(images, func(_ bool, image []byte) bool { return image == nil })
	for deleted, image := range images {
		row := sink.Row{Seq: r.Seq, Deleted: deleted}
		if r.Key != nil {
			key := avro.NewReader(r.Key)
			row.ID = fmt.Append(nil, key.Long())
		}
		row.Doc, err = r.Plan.Row.AppendJSON(nil, image)
		s.world.must(err)
		s.world.must(yield(row))
	}
	return nil
}
