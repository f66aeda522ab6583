package kafka_test

import (
	"context"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"

	"github.com/rowcast/rowcast/internal/fault"
	"github.com/rowcast/rowcast/internal/kafka"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func start(t *testing.T, options ...kfake.Opt) (*kfake.Cluster, kafka.Config) {
	t.Helper()
	cluster, err := kfake.NewCluster(append(options, kfake.NumBrokers(1), kfake.SeedTopics(1, "log"))...)
	must(t, err)
	t.Cleanup(cluster.Close)
	return cluster, kafka.Config{Brokers: cluster.ListenAddrs()}
}

func client(t *testing.T, cfg kafka.Config) *kgo.Client {
	t.Helper()
	cl, err := cfg.Client()
	must(t, err)
	t.Cleanup(cl.Close)
	return cl
}

func writer(t *testing.T, cfg kafka.Config, values ...string) *kafka.Writer {
	t.Helper()
	w, err := cfg.OpenWriter(t.Context(), "writer")
	must(t, err)
	t.Cleanup(w.Close)
	for _, value := range values {
		w.Produce(t.Context(), &kgo.Record{Topic: "log", Value: []byte(value)})
	}
	return w
}

func requireLog(t *testing.T, cfg kafka.Config, want ...string) {
	t.Helper()
	var got []string
	must(t, cfg.ReadLog(t.Context(), "log", func(r *kgo.Record) error { got = append(got, string(r.Value)); return nil }))
	if !slices.Equal(got, want) {
		t.Errorf("the log holds %.20q, want %q", got, want)
	}
}

func TestNewWriterFencesTheOld(t *testing.T) {
	for name, versions := range map[string]*kversion.Versions{"latest": kversion.Stable(), "3.6": kversion.V3_6_0()} {
		t.Run(name, func(t *testing.T) {
			_, cfg := start(t, kfake.MaxVersions(versions))
			must(t, writer(t, cfg, "first").Commit(t.Context()))
			old := writer(t, cfg, "old")
			must(t, old.Client().Flush(t.Context()))
			must(t, writer(t, cfg, "new").Commit(t.Context()))
			if old.Commit(t.Context()) == nil {
				t.Error("a fenced writer committed")
			}
			requireLog(t, cfg, "first", "new")
		})
	}
}

func TestFailedRecordFailsItsTransaction(t *testing.T) {
	_, cfg := start(t)
	w := writer(t, cfg, "small", strings.Repeat("large", 3<<20))
	if w.Commit(t.Context()) == nil {
		t.Error("the transaction committed without one of its records")
	}
	w.Close()
	requireLog(t, cfg)
}

func TestUnansweredQuestionAboutMarkersDoesNotHoldRecordsUp(t *testing.T) {
	cluster, cfg := start(t)
	faults := cluster.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.DescribeTransactions}, Err: kerr.CoordinatorLoadInProgress, Count: -1})
	w := writer(t, cfg)
	for faults.Hits() == 0 { // it is only asked right after a quick commit
		began := time.Now()
		w.Produce(t.Context(), &kgo.Record{Topic: "log"})
		if took := time.Since(began); took > 10*time.Second {
			t.Errorf("a record waited for %s", took)
		}
		must(t, w.Commit(t.Context()))
	}
}

func TestOneDaemonLeadsAndHandsOverWhenItStops(t *testing.T) {
	cluster, cfg := start(t)
	events := make(chan string, 10)
	join := func(name string) (leave func()) {
		ctx, cancel := context.WithCancel(t.Context())
		done := make(chan error)
		go func() {
			done <- cfg.Elect(ctx, kafka.Election{Group: "g", Topic: "log", Instance: name}, func(ctx context.Context) {
				events <- name + " leads"
				<-ctx.Done()
				events <- name + " resigns"
			})
		}()
		return func() { cancel(); must(t, <-done) }
	}
	leaveA := join("a")
	got := []string{<-events}
	leaveB := join("b")
	_, err := cluster.WaitGroupStable(t.Context(), "g", 2)
	must(t, err)
	leaveA()
	got = append(got, <-events, <-events)
	leaveB()
	if want := []string{"a leads", "a resigns", "b leads"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestLeaderThatTheGroupHasDroppedOpensNoWriter(t *testing.T) {
	cluster, cfg := start(t)
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	var opened error
	must(t, cfg.Elect(ctx, kafka.Election{Group: "g", Topic: "log", Instance: "a"}, func(ctx context.Context) {
		defer cancel()
		cluster.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Heartbeat}, TopLevel: true, Err: kerr.UnknownMemberID, Count: -1})
		_, opened = cfg.OpenWriter(context.WithoutCancel(ctx), "writer")
	}))
	if opened == nil || !strings.Contains(opened.Error(), "UNKNOWN_MEMBER_ID") {
		t.Errorf("opening a writer gave %v", opened)
	}
}

func TestRefusedSettingIsDroppedOnlyIfOptional(t *testing.T) {
	cluster, cfg := start(t)
	cluster.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.CreateTopics}, Err: kerr.PolicyViolation, Count: -1, When: func(r kmsg.Request) bool {
		return slices.ContainsFunc(r.(*kmsg.CreateTopicsRequest).Topics[0].Configs, func(c kmsg.CreateTopicsRequestTopicConfig) bool {
			return c.Name == "max.message.bytes"
		})
	}})
	settings := map[string]string{"max.message.bytes": "33554432", "retention.ms": "1234567"}
	topics, err := cfg.EnsureTopics(t.Context(), client(t, cfg), kafka.Spec{Optional: maps.Clone(settings)}, "a")
	must(t, err)
	if a := topics["a"]; a.MaxBytes() > 2<<20 || a.Config["retention.ms"] != "1234567" {
		t.Errorf("the topic has the settings %v", a.Config)
	}
	if _, err := cfg.EnsureTopics(t.Context(), client(t, cfg), kafka.Spec{Required: settings}, "b"); !fault.Is(err, fault.ServerSetting) {
		t.Errorf("a refused required setting gave %v", err)
	}
}

func TestTopicGetsAsManyReplicasAsTheClusterGrants(t *testing.T) {
	cluster, cfg := start(t)
	var asked []int16
	cluster.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.CreateTopics}, Count: -1, When: func(r kmsg.Request) bool {
		asked = append(asked, r.(*kmsg.CreateTopicsRequest).Topics[0].ReplicationFactor)
		return false
	}})
	_, err := cfg.EnsureTopics(t.Context(), client(t, cfg), kafka.Spec{}, "a")
	if asked = slices.Compact(asked); err != nil || !slices.Equal(asked, []int16{3, 2, 1}) {
		t.Errorf("with one live broker, asked for %v replicas: %v", asked, err)
	}
}

func TestLogThatWouldExpireIsRefused(t *testing.T) {
	_, cfg := start(t)
	if err := cfg.EnsureLog(t.Context(), client(t, cfg), "log"); !fault.Is(err, fault.ServerSetting) {
		t.Errorf("a topic that is not compacted gave %v", err)
	}
}

func TestDurabilitySettingsReachEveryTopic(t *testing.T) {
	_, cfg := start(t)
	cfg.Topics.Config = map[string]string{"min.insync.replicas": "2", "unclean.leader.election.enable": "true", "retention.ms": "1234567"}
	cl := client(t, cfg)
	must(t, cfg.EnsureLog(t.Context(), cl, "control"))
	must(t, cfg.EnsureBusyLog(t.Context(), cl, "state"))
	topics, err := cfg.EnsureTopics(t.Context(), cl, kafka.Spec{}, "control", "state", "letters")
	must(t, err)
	for _, name := range []string{"control", "state", "letters"} {
		for key, value := range cfg.Topics.Config {
			if got := topics[name].Config[key]; (got == value) != (key != "retention.ms") {
				t.Errorf("topic %s has %s=%s", name, key, got)
			}
		}
	}
}
