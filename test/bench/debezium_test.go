//go:build bench

package bench

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rowcast/rowcast/test/rig"
	"github.com/rowcast/rowcast/test/servers"
)

const debeziumVersion = "3.7.1.Final"

var debeziumArtifacts = []string{
	"org.apache.kafka:connect-runtime:4.4.0", "org.apache.kafka:kafka-clients:4.4.0", "org.apache.kafka:connect-api:4.4.0", "org.apache.kafka:connect-json:4.4.0",
	"io.debezium:debezium-connector-mysql:" + debeziumVersion, "io.apicurio:apicurio-registry-utils-converter:2.6.13.Final",
}

// settings are properties of a connector or a worker.
type settings map[string]string

func (s settings) with(changes settings) settings {
	merged := maps.Clone(s)
	maps.Copy(merged, changes)
	return merged
}

// tuning is one way to run Debezium.
type tuning struct {
	jvm       []string
	connector settings
}

func converters(class string, options settings) settings {
	s := settings{}
	for _, side := range []string{"key.converter", "value.converter"} {
		s[side] = class
		for name, value := range options {
			s[side+"."+name] = value
		}
	}
	return s
}

const jsonConverter = "org.apache.kafka.connect.json.JsonConverter"

var (
	schemalessJSON = converters(jsonConverter, settings{"schemas.enable": "false"})
	apicurioAvro   = converters("io.apicurio.registry.utils.converter.AvroConverter", settings{
		"apicurio.registry.auto-register": "true", "apicurio.registry.dereference-schema": "true",
		"apicurio.registry.headers.enabled": "false", "apicurio.registry.check-period-ms": "3600000",
	})

	// defaults are those of Debezium, and of Kafka's connect-standalone script and properties.
	defaults = tuning{
		jvm:       []string{"-Xms256M", "-Xmx2G", "-XX:+UseG1GC", "-XX:MaxGCPauseMillis=20", "-XX:InitiatingHeapOccupancyPercent=35"},
		connector: converters(jsonConverter, nil),
	}
	// tuned is what BenchmarkSweep and the trials of each race start from.
	tuned = tuning{
		jvm: []string{"-Xmx1g", "-XX:+UseParallelGC"},
		connector: schemalessJSON.with(settings{
			"max.batch.size": "8192", "max.queue.size": "32768", "poll.interval.ms": "5",
			"producer.override.batch.size": "524288", "producer.override.linger.ms": "20",
			"extended.headers.enabled": "false", "statistics.metrics.enabled": "false", "include.schema.changes": "false", "database.ssl.mode": "disabled",
		}),
	}
	// Which of these is best depends on the cores, so the races try them.
	queues  = map[string]settings{"batch=2048,queue=8192": {"max.batch.size": "2048", "max.queue.size": "8192"}, "batch=8192,queue=32768": nil}
	threads = map[string]settings{"threads=1": nil, "threads=2": {"snapshot.max.threads": "2"}, "threads=4": {"snapshot.max.threads": "4"}}
	polls   = map[string]settings{
		"poll=1,linger=0": {"poll.interval.ms": "1", "producer.override.linger.ms": "0", "producer.override.batch.size": "16384"},
		"poll=5,linger=0": {"producer.override.linger.ms": "0", "producer.override.batch.size": "16384"},
	}

	// forStarting gives up speed for a quick start and little memory.
	forStarting = tuning{jvm: []string{"-Xmx256m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1"}, connector: tuned.connector}
)

// worker is Kafka Connect in standalone mode, which starts sooner than the
// distributed one and runs tasks with the same code.
type worker struct {
	*servers.Process
	url, registryURL string
	tuning
}

func newWorker(b *testing.B, t tuning) *worker {
	classPath, err := servers.Maven(b.Context(), "debezium-"+debeziumVersion, debeziumArtifacts...)
	must(b, err)
	dir, err := servers.ScratchDir("connect")
	must(b, err)
	addr, err := servers.FreeAddr()
	must(b, err)
	registry := httptest.NewServer(http.HandlerFunc(acceptSchema))
	b.Cleanup(registry.Close)
	w := &worker{url: "http://" + addr, registryURL: registry.URL, tuning: t}
	w.Process = &servers.Process{Command: servers.Command{Dir: dir, Args: slices.Concat([]string{"java"}, t.jvm,
		[]string{"-cp", classPath, "org.apache.kafka.connect.cli.ConnectStandalone", "worker.properties"})}}
	b.Cleanup(func() { must(b, w.Close()) })
	w.writeProperties(b, "worker.properties", converters(jsonConverter, nil).with(settings{
		"bootstrap.servers": kafkaServer(b).Brokers[0], "listeners": w.url, "offset.storage.file.filename": "offsets", "plugin.discovery": "service_load",
	}))
	return w
}

func (w *worker) writeProperties(b *testing.B, name string, s settings) {
	var text strings.Builder
	for key, value := range s {
		fmt.Fprintf(&text, "%s=%s\n", key, value)
	}
	must(b, os.WriteFile(filepath.Join(w.Command.Dir, name), []byte(text.String()), 0o600))
}

func startWorker(b *testing.B, t tuning) *worker {
	w := newWorker(b, t)
	w.Command.Ready = servers.AnswersHTTP(w.url + "/health")
	must(b, w.Restart(b.Context()))
	return w
}

// acceptSchema stands in for Apicurio's registry, which the converter calls once
// for each schema and then no more.
func acceptSchema(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(map[string]any{"id": r.Header.Get("X-Registry-ArtifactId"), "type": "AVRO", "version": "1", "globalId": 1, "contentId": 1})
}

// connectorFor adds what a connector needs to the tuning, and the partitions,
// acks and compression that rowcast has.
func (w *worker) connectorFor(r *rig.Rig, d *dataset) settings {
	host, port, _ := net.SplitHostPort(r.MySQL().Addr)
	s := w.connector.with(settings{
		"name": r.Name, "connector.class": "io.debezium.connector.mysql.MySqlConnector", "topic.prefix": r.Name,
		"database.hostname": host, "database.port": port, "database.user": "root", "database.server.id": strconv.Itoa(int(time.Now().Unix() % 1e9)),
		"database.include.list": d.db.Name, "table.include.list": d.db.Qualified("t[0-9]+"),
		"schema.history.internal.kafka.topic": r.Name + "-history", "schema.history.internal.kafka.bootstrap.servers": r.Kafka().Brokers[0],
		"topic.creation.default.partitions": strconv.Itoa(partitions), "topic.creation.default.replication.factor": "1",
		"topic.creation.default.cleanup.policy": "compact", "topic.creation.default.min.compaction.lag.ms": "604800000",
		"producer.override.acks": "all", "producer.override.compression.type": "snappy",
		"key.converter.apicurio.registry.url": w.registryURL, "value.converter.apicurio.registry.url": w.registryURL,
	})
	if d.write != nil {
		s["snapshot.mode"] = "recovery"
	}
	return s
}

// capture starts a connector that reads the dataset until b ends.
func (w *worker) capture(b *testing.B, d *dataset) capture {
	r := newRig(b, rig.Options{})
	connector := "/connectors/" + r.Name
	w.send(b, http.MethodPost, "/connectors", map[string]any{"name": r.Name, "config": w.connectorFor(r, d), "initial_state": "STOPPED"})
	b.Cleanup(func() {
		if b.Failed() {
			status, _ := call(http.MethodGet, w.url+connector+"/status", nil)
			b.Logf("%s\n%s", status, w.Log())
		}
		d.killReads(b)
		w.send(b, http.MethodDelete, connector, nil)
		d.killReads(b)
	})
	if d.write != nil {
		w.send(b, http.MethodPatch, connector+"/offsets", json.RawMessage(fmt.Sprintf(
			`{"offsets": [{"partition": {"server": %q}, "offset": {"file": %q, "pos": %d, "gtids": %q}}]}`, r.Name, d.from.file, d.from.offset, d.from.gtids)))
	}
	w.send(b, http.MethodPut, connector+"/resume", nil)
	return capture{rig: r, prefix: r.Name + "." + d.db.Name + ".", pid: w.PID()}
}

// killReads ends the SELECTs of an unfinished snapshot, which the JDBC driver
// would read to their end during the next run.
func (d *dataset) killReads(b *testing.B) {
	var ids string
	must(b, d.db.Pool.QueryRow("SELECT IFNULL(GROUP_CONCAT(id), '') FROM information_schema.processlist WHERE id <> CONNECTION_ID() AND INSTR(info, ?)", d.db.Name).Scan(&ids))
	for id := range strings.FieldsFuncSeq(ids, func(r rune) bool { return r == ',' }) {
		_, _ = d.db.Pool.Exec("KILL " + id) // it may have just ended
	}
}

// launch starts the worker with a connector, and does not wait for it.
func (w *worker) launch(b *testing.B, d *dataset) capture {
	r := newRig(b, rig.Options{})
	w.writeProperties(b, "connector.properties", w.connectorFor(r, d))
	w.Command.Args = append(w.Command.Args, "connector.properties")
	c := capture{rig: r, prefix: r.Name + "." + d.db.Name + ".", launched: time.Now()}
	must(b, w.Restart(b.Context()))
	b.Cleanup(w.Kill)
	c.pid = w.PID()
	return c
}

func (w *worker) send(b *testing.B, method, path string, body any) {
	text, err := json.Marshal(body)
	must(b, err)
	_, err = call(method, w.url+path, bytes.NewReader(text))
	must(b, err)
}

// warmUp has the JVM compile its hot paths on the dataset's first rows.
func (w *worker) warmUp(b *testing.B, d *dataset, rows int) {
	if d.rows == 0 {
		return // live traffic has a lead-in of its own
	}
	b.Run("warm-up", func(b *testing.B) {
		c := w.capture(b, d)
		observe(b, c.rig, c.prefix, d.tables).await(d.first(rows).records)
	})
}
