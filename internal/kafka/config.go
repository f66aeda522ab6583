// Package kafka holds what every part of rowcast needs of Kafka: client
// options, topics, election through a group, and a fenced, compacted log.
package kafka

import (
	"net"
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/rowcast/rowcast/internal/fault"
	"github.com/rowcast/rowcast/internal/security"
)

// MaxRecordBytes is the largest record that works by default.
const MaxRecordBytes = 32 << 20

// maxWireBytes bounds one request or response, whatever a topic allows.
const maxWireBytes = 1 << 30

// Config is the `kafka:` block.
type Config struct {
	Brokers []string      `yaml:"brokers"`
	TLS     *security.TLS `yaml:"tls"`
	SASL    *SASL         `yaml:"sasl"`
	// Compression is snappy (the default), lz4, zstd, gzip or none.
	Compression string `yaml:"compression"`
	Topics      Topics `yaml:"topics"`
}

// Topics says how the topics of tables and streams are made.
type Topics struct {
	// Partitions defaults to the broker's num.partitions.
	Partitions int32 `yaml:"partitions"`
	// ReplicationFactor defaults to the number of brokers, up to 3.
	ReplicationFactor int16 `yaml:"replication_factor"`
	// Config overrides rowcast's own settings for them. Those of durability go
	// to every new topic.
	Config map[string]string `yaml:"config"`
}

// durability returns the settings that decide whether Kafka keeps what it has
// acknowledged. Rows are only as safe as the state and the schemas beside them.
func (t Topics) durability() map[string]string {
	settings := map[string]string{}
	for _, key := range []string{"min.insync.replicas", "unclean.leader.election.enable", "flush.messages", "flush.ms"} {
		if value, ok := t.Config[key]; ok {
			settings[key] = value
		}
	}
	return settings
}

// Validate checks the block without connecting.
func (c Config) Validate() error {
	if len(c.Brokers) == 0 {
		return fault.Field("brokers", "name at least one broker, as in `brokers: [127.0.0.1:9092]`")
	}
	for i, broker := range c.Brokers {
		_, port, err := net.SplitHostPort(broker)
		if _, badPort := strconv.ParseUint(port, 10, 16); err != nil || badPort != nil {
			return fault.Under(fault.Field(strconv.Itoa(i), "write a broker as host:port, one to a list entry"), "brokers")
		}
	}
	if _, ok := codecs[c.Compression]; !ok {
		return fault.Field("compression", "use snappy, lz4, zstd, gzip or none, not %q", c.Compression)
	}
	if err := c.Topics.validate(); err != nil {
		return fault.Under(err, "topics")
	}
	if err := c.SASL.validate(); err != nil {
		return fault.Under(err, "sasl")
	}
	return fault.Under(c.TLS.Validate(), "tls")
}

func (t Topics) validate() error {
	if t.Partitions < 0 {
		return fault.Field("partitions", "use 1 or more, or leave it out for the broker's default")
	}
	if t.ReplicationFactor < 0 {
		return fault.Field("replication_factor", "use 1 or more, or leave it out")
	}
	if _, ok := t.Config["cleanup.policy"]; ok {
		return fault.Under(fault.Field("cleanup.policy", "remove cleanup.policy: it follows from whether each table has a key"), "config")
	}
	return nil
}

// Options returns the options of every client: brokers, security,
// compression and read_committed.
func (c Config) Options() ([]kgo.Opt, error) {
	opts := []kgo.Opt{
		kgo.SeedBrokers(c.Brokers...),
		kgo.ClientID("rowcast"),
		kgo.DisableClientMetrics(),
		kgo.FetchIsolationLevel(kgo.ReadCommitted()),
		codecs[c.Compression],
		kgo.BrokerMaxWriteBytes(maxWireBytes),
		kgo.BrokerMaxReadBytes(maxWireBytes),
		// A topic made a moment ago, or a leader that moved, should cost
		// milliseconds; the library's defaults wait seconds.
		kgo.MetadataMinAge(50 * time.Millisecond),
		kgo.ConcurrentTransactionsBackoff(2 * time.Millisecond),
		kgo.RetryBackoffFn(func(tries int) time.Duration { return 1250 * time.Microsecond << min(tries, 11) }),
	}
	tlsConfig, err := c.TLS.Client()
	if err != nil {
		return nil, err
	}
	if tlsConfig != nil {
		opts = append(opts, kgo.DialTLSConfig(tlsConfig))
	}
	if c.SASL != nil {
		opts = append(opts, kgo.SASL(c.SASL.mechanism()))
	}
	return opts, nil
}

// Client returns a client with Options, then extra. It connects on first use.
func (c Config) Client(extra ...kgo.Opt) (*kgo.Client, error) {
	opts, err := c.Options()
	if err != nil {
		return nil, err
	}
	return kgo.NewClient(append(opts, extra...)...)
}
