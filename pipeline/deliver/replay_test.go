package deliver

import (
	"compress/gzip"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/johannesboyne/gofakes3"
	"github.com/johannesboyne/gofakes3/backend/s3mem"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/rowcast/rowcast/internal/kafka"
	"github.com/rowcast/rowcast/schema"
	"github.com/rowcast/rowcast/schema/avro"
	"github.com/rowcast/rowcast/sink"
	"github.com/rowcast/rowcast/sink/consume"
	"github.com/rowcast/rowcast/sink/s3"
	"github.com/rowcast/rowcast/test/servers"
)

// lake is an S3 sink of the topics t and u, which hold longs.
type lake struct {
	t        *testing.T
	cluster  *kfake.Cluster
	bucket   *s3mem.Backend
	settings Config
	*Sink
	// newest is the highest schema ID that the registry has.
	newest atomic.Int32
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func newLake(t *testing.T) *lake {
	for _, setting := range append(servers.AWSEnv(), "AWS_CA_BUNDLE=", "AWS_CONFIG_FILE="+os.DevNull, "AWS_SHARED_CREDENTIALS_FILE="+os.DevNull) {
		name, value, _ := strings.Cut(setting, "=")
		t.Setenv(name, value)
	}
	l := &lake{t: t, bucket: s3mem.New(), cluster: must(kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(1, "t", "u", letterTopic("p", "s"))))}
	t.Cleanup(l.cluster.Close)
	must(0, l.bucket.CreateBucket("lake"))
	store := httptest.NewServer(gofakes3.New(l.bucket).Server())
	t.Cleanup(store.Close)
	l.settings = Config{Name: "s", Topics: []string{"t", "u"}, S3: &s3.Config{Bucket: "lake", Endpoint: store.URL, Format: s3.JSONLines}}
	l.newest.Store(1)
	l.restart()
	return l
}

func (l *lake) restart() {
	l.Sink = must(New(l.settings, Options{Cluster: "c", Pipeline: "p", Kafka: kafka.Config{Brokers: l.cluster.ListenAddrs()}, Plans: avro.NewPlans(l)}))
	l.t.Cleanup(l.Close)
}

func (l *lake) Schema(_ context.Context, id int32) (string, error) {
	if id > l.newest.Load() {
		return "", schema.ErrNotFound
	}
	return `"long"`, nil
}

// setAside makes a dead letter of the record whose offset and value are n.
func (l *lake) setAside(schemaID int32, n int64) {
	generation := must(l.store.Generations(l.t.Context(), []*sink.Topic{{Name: "t"}}))["t"]
	original := &kgo.Record{Topic: "t", Offset: n, Value: binary.AppendVarint(schema.AppendFrame(nil, schemaID), n)}
	letter := consume.NewLetter(original, errors.New("refused"), generation)
	producer := must(l.opts.Kafka.Client())
	defer producer.Close()
	must(0, producer.ProduceSync(l.t.Context(), letter.Record(l.letters, l.name)).FirstErr())
}

func (l *lake) requireStored(want ...int64) {
	l.t.Helper()
	var got []int64
	for _, file := range must(l.bucket.ListBucket("lake", &gofakes3.Prefix{HasPrefix: true, Prefix: "t/"}, gofakes3.ListBucketPage{})).Contents {
		for rows := json.NewDecoder(must(gzip.NewReader(must(l.bucket.GetObject("lake", file.Key, nil)).Contents))); rows.More(); {
			var row struct{ Value int64 }
			must(0, rows.Decode(&row))
			got = append(got, row.Value)
		}
	}
	if slices.Sort(got); !slices.Equal(got, want) {
		l.t.Errorf("the lake holds %v, want %v", got, want)
	}
}

func TestLettersOfATopicMadeAnewAreStored(t *testing.T) {
	l := newLake(t)
	l.setAside(1, 7)
	l.setAside(2, 0)
	must(l.Replay(t.Context()))
	admin := kadm.NewClient(l.admin)
	must(admin.DeleteTopic(t.Context(), l.letters))
	must(admin.CreateTopic(t.Context(), 1, 1, nil, l.letters))
	l.setAside(1, 8)
	l.setAside(2, 9)
	must(l.Replay(t.Context()))
	l.requireStored(7, 8)
	if kept := must(l.DeadLetters(t.Context())); len(kept) != 1 || kept[0].Offset != 9 {
		t.Errorf("the letters are %+v", kept)
	}
}

func TestAnUnfinishedReplayLosesAndRepeatsNoLetter(t *testing.T) {
	l := newLake(t)
	l.setAside(2, 7)
	l.setAside(1, 8)
	l.cluster.ControlKey(kmsg.DeleteRecords.Int16(), func(req kmsg.Request) (kmsg.Response, error, bool) {
		resp := req.ResponseKind().(*kmsg.DeleteRecordsResponse)
		refusal := kmsg.DeleteRecordsResponseTopicPartition{ErrorCode: kerr.PolicyViolation.Code}
		resp.Topics = []kmsg.DeleteRecordsResponseTopic{{Topic: l.letters, Partitions: []kmsg.DeleteRecordsResponseTopicPartition{refusal}}}
		return resp, nil, true
	})
	if _, err := l.Replay(t.Context()); !errors.Is(err, kerr.PolicyViolation) {
		t.Fatalf("the first replay ended with %v", err)
	}
	l.requireStored(8)
	l.newest.Store(2)
	l.restart()
	must(l.Replay(t.Context()))
	l.requireStored(7, 8)
}

// verify waits once for each table, so that must not cost more with every other.
func TestWaitingForOneTopicAsksKafkaOfNoOther(t *testing.T) {
	l := newLake(t)
	ctx, stop := context.WithCancel(t.Context())
	ended := make(chan error)
	go func() { ended <- l.Run(ctx) }()
	must(0, l.admin.ProduceSync(ctx, &kgo.Record{Topic: "t", Value: binary.AppendVarint(schema.AppendFrame(nil, 1), 7)}).FirstErr())
	must(0, l.Flush(ctx, must(l.Ends(ctx, ""))))
	stop()
	if err := <-ended; err != nil && !errors.Is(err, context.Canceled) {
		t.Errorf("the sink ended with %v", err)
	}
	l.requireStored(7)

	l.cluster.Control(func(req kmsg.Request) (kmsg.Response, error, bool) {
		asked := 1
		switch req := req.(type) {
		case *kmsg.ListOffsetsRequest:
			asked = len(req.Topics)
		case *kmsg.OffsetFetchRequest:
			asked = len(req.Groups[0].Topics) // none means all
		}
		if asked != 1 {
			t.Errorf("%T names %d topics", req, asked)
		}
		return nil, nil, false
	})
	must(0, l.Flush(t.Context(), must(l.Ends(t.Context(), "t"))))
}
