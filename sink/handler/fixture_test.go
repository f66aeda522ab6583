package handler_test

import (
	"context"
	"encoding/json"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strconv"

	"github.com/hamba/avro/v2"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/rowcast/rowcast/schema"
	"github.com/rowcast/rowcast/sink/handler"
)

// The schemas of the fixture's registry, by ID.
const (
	orderV1 int32 = iota + 1
	orderV2
	refund
	everything
	orderKey
	orderAsText
	envelope
)

var schemas = map[int32]string{
	orderV1: `{"type":"record","name":"shop.Order","fields":[{"name":"id","type":"long"},{"name":"item","type":"string"}]}`,
	orderV2: `{"type":"record","name":"shop.Order","fields":[{"name":"id","type":"long"},{"name":"item","type":"string"},
		{"name":"count","type":"int","default":1}]}`,
	refund:      `{"type":"record","name":"shop.Refund","fields":[{"name":"order","type":"long"}]}`,
	orderKey:    `{"type":"record","name":"shop.Key","fields":[{"name":"id","type":"long"}]}`,
	orderAsText: `{"type":"record","name":"shop.Order","fields":[{"name":"id","type":"string"},{"name":"item","type":"string"}]}`,
	envelope: schema.Envelope("shop.shop.orders", []schema.Field{
		{Name: "tip", Wire: schema.WireDecimal, Precision: 9, Scale: 2, Optional: true},
		{Name: "placed", Wire: schema.WireLocalTimestamp, Optional: true},
	}),
	everything: `{"type":"record","name":"Everything","fields":[
		{"name":"price","type":{"type":"bytes","logicalType":"decimal","precision":65,"scale":2}},
		{"name":"day","type":{"type":"int","logicalType":"date"}},
		{"name":"wall","type":{"type":"long","logicalType":"local-timestamp-micros"}},
		{"name":"span","type":"long","mysql.type":"time(6)"},
		{"name":"blob","type":"bytes"},
		{"name":"either","type":["null","int","string"]},
		{"name":"tags","type":{"type":"map","values":{"type":"array","items":"float"}}},
		{"name":"size","type":{"type":"enum","name":"Size","symbols":["S","L"]}}]}`,
}

// fixture is a broker with the topics "orders" and "letters", and a registry.
type fixture struct {
	cluster  *kfake.Cluster
	registry *httptest.Server
	client   *kgo.Client
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func newFixture(partitions int32) *fixture {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /schemas/ids/{id}", func(w http.ResponseWriter, r *http.Request) {
		text, found := schemas[int32(must(strconv.Atoi(r.PathValue("id"))))]
		if user, password, _ := r.BasicAuth(); user != "app" || password != "s3cret" {
			w.WriteHeader(http.StatusUnauthorized)
		} else if !found {
			http.Error(w, `{"error_code":40403,"message":"Schema not found"}`, http.StatusNotFound)
		} else {
			_ = json.NewEncoder(w).Encode(map[string]string{"schema": text})
		}
	})
	f := &fixture{
		cluster:  must(kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(partitions, "orders", "letters"))),
		registry: httptest.NewServer(mux),
	}
	f.client = must(kgo.NewClient(kgo.SeedBrokers(f.cluster.ListenAddrs()...), kgo.DefaultProduceTopic("orders"), kgo.ProducerLinger(0)))
	return f
}

func (f *fixture) close() {
	f.client.Close()
	f.cluster.Close()
	f.registry.Close()
}

func (f *fixture) config() handler.Config {
	return handler.Config{
		Kafka: []kgo.Opt{kgo.SeedBrokers(f.cluster.ListenAddrs()...)}, Group: "billing", Topics: []string{"orders"},
		RegistryURL: "http://app:s3cret@" + f.registry.Listener.Addr().String(), Log: slog.New(slog.DiscardHandler),
	}
}

func framed(id int32, value map[string]any) []byte {
	parsed := must(avro.ParseWithCache(schemas[id], "", &avro.SchemaCache{}))
	return append(schema.AppendFrame(nil, id), must(avro.Marshal(parsed, value))...)
}

func (f *fixture) send(key int64, value []byte) {
	record := &kgo.Record{Key: framed(orderKey, map[string]any{"id": key}), Value: value}
	must(f.client.ProduceSync(context.Background(), record).First())
}

// exampleConfig returns the Config of a topic that holds two versions of an
// order and a refund, and a context that ends when last is called.
func exampleConfig() (ctx context.Context, cfg handler.Config, last, cleanUp func()) {
	f := newFixture(1)
	f.send(1, framed(orderV1, map[string]any{"id": int64(1), "item": "tea"}))
	f.send(2, framed(orderV2, map[string]any{"id": int64(2), "item": "mug", "count": 6}))
	f.send(1, framed(refund, map[string]any{"order": int64(1)}))
	ctx, cancel := context.WithCancel(context.Background())
	return ctx, f.config(), cancel, f.close
}
