package s3_test

import (
	"encoding/binary"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"net/http"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/parquet-go/parquet-go"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/rowcast/rowcast/schema"
	"github.com/rowcast/rowcast/sink"
	"github.com/rowcast/rowcast/sink/consume"
)

// spread opens a number of tables, the first of which is the lake's own, and
// deals runs of its log among them until count records have been written.
func (l *lake) spread(tables, run, count int) (sink.Sink, []sink.Partition) {
	ctx := l.t.Context()
	s := must(l.newStore().NewSink(ctx))
	claims, ids := make([]sink.Claim, tables), make([]sink.Partition, tables)
	for i := range claims {
		topic := *l.topic
		if i > 0 {
			topic.Name = fmt.Sprint("shop.table", i)
		}
		ids[i].Topic, claims[i] = topic.Name, sink.Claim{Topic: &topic, Partition: sink.Partition{Topic: topic.Name}}
	}
	resumes := must(s.Open(ctx, claims))
	decoder, in, out := consume.NewDecoder(l.plans, consume.View{}), make([]kgo.Record, run), make([]sink.Record, run)
	for n := 0; n < count; n += run {
		table := n / run % tables
		for i := range in {
			in[i] = *l.log[(n+i)%len(l.log)]
			in[i].Topic, in[i].Offset = ids[table].Topic, resumes[table].Offset
			resumes[table].Offset++
			must(0, decoder.Decode(ctx, &in[i], &out[i]))
		}
		must(0, s.Write(ctx, out, nil))
		must(s.Flush(ctx, false))
	}
	return s, ids
}

func memory() (stats runtime.MemStats) {
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return stats
}

func TestManyTablesTakeLittleMemoryAndForceNoFile(t *testing.T) {
	const tables, rowsEach, rowSize = 500, 30, 8 << 10 // 120 MB
	l := newLake(t)
	item := strings.Repeat("x", rowSize)
	l.change(l.version(idField, field("item", schema.WireBytes)), "c", nil, row{1, item})
	before := memory().HeapAlloc
	s, ids := l.spread(tables, 2, tables*rowsEach)
	defer s.Close()
	if used := memory().HeapAlloc - before; used > 40<<20 {
		t.Errorf("the sink holds %d MB", used>>20)
	}
	requireEqual(t, l.keys(""), nil)
	s.Drop(ids[1:])
	requireEqual(t, must(s.Flush(t.Context(), true)), sink.Offsets{ids[0]: rowsEach})
	files := l.files()
	requireEqual(t, len(files), 1)
	requireEqual(t, len(files[0].Changes), rowsEach)
	for _, c := range files[0].Changes {
		requireEqual(t, c.After["item"], fmt.Sprintf("0x%x", item))
	}
}

// BenchmarkParquet sets the whole sink, from Kafka's bytes to committed files,
// beside parquet-go writing the same rows, ready-made, with its Snappy codec and
// the same encodings, to nowhere.
func BenchmarkParquet(b *testing.B) {
	const count = 4_000_000
	for _, tables := range []int{1, 500} {
		b.Run(fmt.Sprint("tables=", tables), func(b *testing.B) {
			l := newLake(b)
			fileSchema, rows := readyMade(l)
			l.intercept(func(w http.ResponseWriter, r *http.Request) {
				if r.Method == http.MethodPut && strings.Contains(r.URL.Path, "/_staging/shop.") { // keep no data in this process
					must(io.Copy(io.Discard, r.Body))
					r.Body, r.ContentLength = http.NoBody, 0
					r.Header.Set("Content-Length", "0")
				}
				l.store.ServeHTTP(w, r)
			})
			var ours, theirs time.Duration
			for b.Loop() {
				start := time.Now()
				s, _ := l.spread(tables, 500, count)
				must(s.Flush(b.Context(), true))
				s.Close()
				ours += time.Since(start)
				start = time.Now()
				for range tables {
					writeReadyMade(fileSchema, rows, count/tables)
				}
				theirs += time.Since(start)
			}
			b.ReportMetric(float64(b.N*count)/ours.Seconds(), "rows/s")
			b.ReportMetric(float64(b.N*count)/theirs.Seconds(), "library-rows/s")
			b.ReportMetric(theirs.Seconds()/ours.Seconds(), "ratio")
			b.ReportMetric(float64(memory().Sys>>20), "peak-MB")
		})
	}
}

// readyMade fills the topic with rows of twelve columns, and returns them as
// the sink's own file has them.
func readyMade(l *lake) (*parquet.Schema, []parquet.Row) {
	v := l.version(idField, field("customer", schema.WireLong), field("count", schema.WireInt), field("stock", schema.WireInt),
		schema.Field{Name: "price", Wire: schema.WireDecimal, Precision: 12, Scale: 2},
		field("weight", schema.WireDouble), field("day", schema.WireDate), field("placed", schema.WireTimestamp),
		field("status", schema.WireString), field("email", schema.WireString), itemField, field("note", schema.WireString))
	random := rand.New(rand.NewPCG(1, 2))
	for id := range 20_000 {
		l.change(v, "c", nil, row{
			id, random.IntN(1e6), random.IntN(10), random.IntN(1e4), string([]byte{byte(random.IntN(128)), byte(random.IntN(256))}),
			binary.LittleEndian.AppendUint64(nil, math.Float64bits(random.Float64())), 20_000 + random.IntN(365), 17e14 + random.IntN(1e12),
			[]string{"new", "paid", "shipped"}[random.IntN(3)], fmt.Sprintf("user%d@example.com", random.IntN(1e6)),
			fmt.Sprint("item ", random.IntN(1e4)), fmt.Sprintf("leave at door %x, then ring %x", random.Uint64(), random.Uint64()),
		})
	}
	l.drain()
	reader := parquet.NewReader(strings.NewReader(string(l.files()[0].Data)))
	var rows []parquet.Row
	for buffer := make([]parquet.Row, 1); len(rows) < len(l.log); {
		n, err := reader.ReadRows(buffer)
		if n == 0 {
			panic(err)
		}
		rows = append(rows, buffer[0].Clone())
	}
	return reader.Schema(), rows
}

func writeReadyMade(fileSchema *parquet.Schema, rows []parquet.Row, count int) {
	w := parquet.NewWriter(io.Discard, fileSchema, parquet.Compression(&parquet.Snappy), parquet.DataPageVersion(1),
		parquet.DefaultEncodingFor(parquet.ByteArray, &parquet.Plain), parquet.DataPageStatistics(false), parquet.MaxRowsPerRowGroup(200_000))
	for ; count > 0; count -= len(rows) {
		for run := range slices.Chunk(rows[:min(count, len(rows))], 256) {
			must(w.WriteRows(run))
		}
	}
	must(0, w.Close())
}
