package servers

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/sync/errgroup"
)

const (
	kafkaVersion   = "4.4.0"
	kafkaClusterID = "cm93Y2FzdC10ZXN0LWthZg"
)

// KafkaOptions says what Kafka cluster to start. The zero value is one broker.
type KafkaOptions struct {
	Brokers int // each is also a controller

	// Properties override ours. The listeners are named CLIENT, DIRECT and
	// CONTROLLER; only the first may be given TLS or SASL, through
	// listener.security.protocol.map.
	Properties map[string]string

	// JVMFlags replace ours, which favour a quick start and a small heap over speed.
	JVMFlags []string

	// Proxied puts a Proxy before each broker's CLIENT listener.
	Proxied bool
}

// Kafka is a cluster of Apache Kafka, or of kfake.
type Kafka struct {
	Brokers []string   // the addresses for clients
	Direct  []string   // the same brokers, with no proxy, TLS or SASL
	Nodes   []*Process // by node ID, from 0; empty for kfake and for a shared cluster
	Proxies []*Proxy   // by node ID, if Proxied

	fake *kfake.Cluster
}

// StartKafka starts Apache Kafka in KRaft mode. It does not create topics unasked.
func StartKafka(ctx context.Context, o KafkaOptions) (*Kafka, error) {
	classPath, err := Maven(ctx, "kafka-"+kafkaVersion, "org.apache.kafka:kafka_2.13:"+kafkaVersion, "org.slf4j:slf4j-simple:1.7.36")
	if err != nil {
		return nil, err
	}
	if o.JVMFlags == nil {
		o.JVMFlags = []string{"-Xms128m", "-Xmx1g", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1"}
	}
	java := slices.Concat([]string{"java"}, o.JVMFlags,
		[]string{"-Dorg.slf4j.simpleLogger.defaultLogLevel=warn", "-cp", classPath})
	k := &Kafka{}
	if err := k.start(ctx, java, o); err != nil {
		return nil, errors.Join(err, k.Close())
	}
	return k, nil
}

func (k *Kafka) start(ctx context.Context, java []string, o KafkaOptions) error {
	n := max(o.Brokers, 1)
	addrs, err := freeAddrs(3 * n)
	if err != nil {
		return err
	}
	clients, direct, controllers := addrs[:n], addrs[n:2*n], addrs[2*n:]
	k.Brokers, k.Direct = slices.Clone(clients), direct
	for id := range n {
		if o.Proxied {
			proxy, err := StartProxy(ctx, clients[id])
			if err != nil {
				return err
			}
			k.Proxies, k.Brokers[id] = append(k.Proxies, proxy), proxy.Addr
		}
		dir, err := ScratchDir("kafka")
		if err != nil {
			return err
		}
		k.Nodes = append(k.Nodes, &Process{Command: Command{
			Args: slices.Concat(java, []string{"kafka.Kafka", "server.properties"}), Dir: dir, Ready: brokerReady(direct[id], id),
		}})
		properties := clusterProperties(controllers)
		properties["node.id"] = strconv.Itoa(id)
		properties["log.dirs"] = filepath.Join(dir, "data")
		properties["listeners"] = fmt.Sprintf("CLIENT://%s,DIRECT://%s,CONTROLLER://%s", clients[id], direct[id], controllers[id])
		properties["advertised.listeners"] = fmt.Sprintf("CLIENT://%s,DIRECT://%s", k.Brokers[id], direct[id])
		maps.Copy(properties, o.Properties)
		var text strings.Builder
		for name, value := range properties {
			fmt.Fprintf(&text, "%s=%s\n", name, value)
		}
		if err := writeFile(filepath.Join(dir, "server.properties"), text.String()); err != nil {
			return err
		}
	}

	// No node is ready before most of the others run.
	group, ctx := errgroup.WithContext(ctx)
	for _, node := range k.Nodes {
		group.Go(func() error {
			format := exec.CommandContext(ctx, java[0], slices.Concat(java[1:],
				[]string{"kafka.tools.StorageTool", "format", "--cluster-id", kafkaClusterID, "--config", "server.properties"})...)
			format.Dir = node.Command.Dir
			if err := run(format); err != nil {
				return err
			}
			return node.Restart(ctx)
		})
	}
	return group.Wait()
}

func clusterProperties(controllers []string) map[string]string {
	voters := make([]string, len(controllers))
	for id, addr := range controllers {
		voters[id] = fmt.Sprintf("%d@%s", id, addr)
	}
	replicas := min(len(controllers), 3)
	all, most := strconv.Itoa(replicas), strconv.Itoa(replicas/2+1)
	return map[string]string{
		"process.roles":                            "broker,controller",
		"controller.quorum.voters":                 strings.Join(voters, ","),
		"controller.listener.names":                "CONTROLLER",
		"inter.broker.listener.name":               "DIRECT",
		"listener.security.protocol.map":           "CLIENT:PLAINTEXT,DIRECT:PLAINTEXT,CONTROLLER:PLAINTEXT",
		"auto.create.topics.enable":                "false",
		"default.replication.factor":               all,
		"min.insync.replicas":                      most,
		"offsets.topic.num.partitions":             "3",
		"offsets.topic.replication.factor":         all,
		"transaction.state.log.num.partitions":     "3",
		"transaction.state.log.replication.factor": all,
		"transaction.state.log.min.isr":            most,
		"group.initial.rebalance.delay.ms":         "0",
		"log.cleaner.dedupe.buffer.size":           "16777216",
		"log.segment.delete.delay.ms":              "1000",
	}
}

// brokerReady passes once the broker lists itself, which it does only when the
// controller lets it lead partitions.
func brokerReady(addr string, id int) func(context.Context) error {
	return func(ctx context.Context) error {
		client, err := kgo.NewClient(kgo.SeedBrokers(addr), kgo.RequestRetries(0))
		if err != nil {
			return err
		}
		defer client.Close()
		brokers, err := kadm.NewClient(client).ListBrokers(ctx)
		if err == nil && !slices.Contains(brokers.NodeIDs(), int32(id)) {
			return errors.New("the broker has not joined the cluster")
		}
		return err
	}
}

// StartFakeKafka starts one kfake broker inside this process.
func StartFakeKafka(_ context.Context, options []kfake.Opt) (*Kafka, error) {
	cluster, err := kfake.NewCluster(append([]kfake.Opt{kfake.NumBrokers(1), kfake.DefaultNumPartitions(1)}, options...)...)
	if err != nil {
		return nil, err
	}
	return &Kafka{Brokers: cluster.ListenAddrs(), Direct: cluster.ListenAddrs(), fake: cluster}, nil
}

// Close ends the cluster and removes its data.
func (k *Kafka) Close() error {
	if k.fake != nil {
		k.fake.Close()
	}
	var errs []error
	for _, proxy := range k.Proxies {
		errs = append(errs, proxy.Close())
	}
	for _, node := range k.Nodes {
		errs = append(errs, node.Close())
	}
	return errors.Join(errs...)
}
