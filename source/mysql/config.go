package mysql

import (
	"cmp"
	"hash/maphash"
	"net"
	"strconv"
	"strings"

	"github.com/rowcast/rowcast/internal/fault"
	"github.com/rowcast/rowcast/internal/security"
	"github.com/rowcast/rowcast/schema"
)

// Config is the `source.mysql:` block of a pipeline.
type Config struct {
	// Address lists the servers to try, in order. More than one needs GTIDs.
	Address  Addresses       `yaml:"address"`
	User     string          `yaml:"user"`
	Password security.Secret `yaml:"password"`
	TLS      *security.TLS   `yaml:"tls"`
	// Tables and Exclude are globs over db.table, with * and ?.
	Tables  []string `yaml:"tables"`
	Exclude []string `yaml:"exclude"`
	// ServerID is the replica ID shown to the server. By default each process
	// draws one for each pipeline.
	ServerID uint32 `yaml:"server_id"`
	// StartAt makes a new pipeline start without a load: "now", a GTID set or
	// FILE:OFFSET.
	StartAt  string         `yaml:"start_at" bare:"load every existing row"`
	Snapshot SnapshotConfig `yaml:"snapshot"`
}

// SnapshotConfig limits what reading tables may cost the server.
type SnapshotConfig struct {
	// ChunkRows is the most rows that one SELECT reads; by default 20,000.
	// Chunks of wide rows are shorter.
	ChunkRows int `yaml:"chunk_rows"`
	// Workers is the number of SELECTs that run at once; by default 4.
	Workers int `yaml:"workers"`
	// MaxRowsPerSecond caps all reads of the pipeline together; zero is no cap.
	MaxRowsPerSecond int `yaml:"max_rows_per_second"`
}

// Addresses is one host:port, or a list of them.
type Addresses []string

const maxWorkers = 64

// Validate reports the first setting that cannot work.
func (c *Config) Validate() error {
	if len(c.Address) == 0 {
		return fault.Field("address", "set address to the server's host:port, such as 127.0.0.1:3306")
	}
	for _, address := range c.Address {
		host, port, err := net.SplitHostPort(address)
		if n, _ := strconv.ParseUint(port, 10, 32); err != nil || host == "" || n == 0 || n > 65535 {
			// It may be a URL or a DSN, with a password in it.
			return fault.Field("address", "write each address as host:port alone, such as 127.0.0.1:3306; user and password have keys of their own")
		}
	}
	if c.User == "" {
		return fault.Field("user", "set user to the MySQL account that rowcast reads with")
	}
	if len(c.Tables) == 0 {
		return fault.Field("tables", "list the tables to capture, such as [shop.*]")
	}
	return cmp.Or(
		fault.Each("tables", c.Tables, schema.CheckGlob),
		fault.Each("exclude", c.Exclude, schema.CheckGlob),
		validateStartAt(c.StartAt),
		fault.Under(c.TLS.Validate(), "tls"),
		fault.Under(c.Snapshot.validate(), "snapshot"),
	)
}

func validateStartAt(text string) error {
	if _, err := parseStart(text); err != nil {
		return fault.Field("start_at", "%v", err)
	}
	return nil
}

func (c SnapshotConfig) validate() error {
	switch {
	case c.ChunkRows < 0:
		return fault.Field("chunk_rows", "chunk_rows must be at least 1")
	case c.Workers < 0 || c.Workers > maxWorkers:
		return fault.Field("workers", "workers must be from 1 to %d", maxWorkers)
	case c.MaxRowsPerSecond < 0:
		return fault.Field("max_rows_per_second", "max_rows_per_second must be at least 1; leave it out for no cap")
	}
	return nil
}

var processSeed = maphash.MakeSeed()

// serverID keeps clear of the small numbers that people give to real servers.
// MariaDB ends the older of two connections that show one ID, which suits a
// pipeline's next attempt, and not another process with the same config.
func (c *Config) serverID(pipeline string) uint32 {
	hash := maphash.String(processSeed, pipeline+"\x00"+strings.Join(c.Tables, "\x00"))
	return cmp.Or(c.ServerID, 1<<30|uint32(hash>>34))
}
