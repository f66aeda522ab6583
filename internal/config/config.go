// Package config reads the daemon's YAML file. It is strict: a misspelt key
// could publish the column that it was meant to hide.
package config

import (
	"cmp"
	"fmt"
	"io"
	"log/slog"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strconv"

	"go.yaml.in/yaml/v4"

	"github.com/rowcast/rowcast/internal/fault"
	"github.com/rowcast/rowcast/internal/kafka"
	"github.com/rowcast/rowcast/internal/server"
	"github.com/rowcast/rowcast/pipeline"
	"github.com/rowcast/rowcast/schema"
	"github.com/rowcast/rowcast/schema/registry"
)

// The defaults of `api.listen`, `registry.listen` and `cluster`.
const (
	DefaultAPI      = "127.0.0.1:8083"
	DefaultRegistry = "127.0.0.1:8081"
	DefaultCluster  = "rowcast"
)

const maxFileBytes = 8 << 20

// Config is the whole file.
type Config struct {
	Kafka    kafka.Config  `yaml:"kafka"`
	Registry Registry      `yaml:"registry"`
	API      server.Config `yaml:"api"`
	Cluster  string        `yaml:"cluster"`
	// Node is this daemon's name in the cluster; by default HOSTNAME-PORT.
	Node      string            `yaml:"node"`
	Log       Log               `yaml:"log"`
	Pipelines []pipeline.Config `yaml:"pipelines"`
}

// Registry is the `registry:` block.
type Registry struct {
	Listen          string        `yaml:"listen"`
	Advertise       string        `yaml:"advertise"`
	Users           []server.User `yaml:"users"`
	registry.Config `yaml:",inline"`
}

// Listener returns the settings of the built-in registry's listener.
func (r Registry) Listener() server.Config {
	return server.Config{Listen: cmp.Or(r.Listen, DefaultRegistry), Advertise: r.Advertise, TLS: r.TLS, Users: r.Users}
}

// Log is the `log:` block.
type Log struct {
	Level slog.Level `yaml:"level"`
	// Format is text (the default) or json.
	Format string `yaml:"format"`
}

// Load reads and validates a file. A fault in it is an *Error.
func Load(file string) (*Config, error) {
	text, err := read(file)
	if err != nil {
		return nil, err
	}
	return Parse(file, text)
}

// Parse is Load for text that errors attribute to file.
func Parse(file string, text []byte) (*Config, error) {
	root, err := parse(file, text)
	if err != nil {
		return nil, err
	}
	return build(file, root, (*Config).validate)
}

// LoadAPI reads the `api:` block alone, so that a command finds the daemon
// without the daemon's variables, and while the rest of the file is wrong.
func LoadAPI(file string) (server.Config, error) {
	text, err := read(file)
	if err != nil {
		return server.Config{}, err
	}
	root, err := parse(file, text)
	if err != nil {
		return server.Config{}, err
	}
	entries, err := newDecoder(file).entries(root, nil, 0)
	if err != nil {
		return server.Config{}, err
	}
	root.Content = nil
	if i := slices.IndexFunc(entries, func(e entry) bool { return e.key.Value == "api" }); i >= 0 {
		root.Content = []*yaml.Node{entries[i].key, entries[i].value}
	}
	cfg, err := build(file, root, func(c *Config) error { return fault.Under(c.API.Validate(), "api") })
	if err != nil {
		return server.Config{}, err
	}
	return cfg.API, nil
}

func read(file string) ([]byte, error) {
	f, err := os.Open(file)
	if os.IsNotExist(err) {
		return nil, fmt.Errorf("%w; name the config with -c, or write one with `rowcast init`", err)
	}
	if err != nil {
		return nil, err
	}
	defer f.Close()
	text, err := io.ReadAll(io.LimitReader(f, maxFileBytes+1))
	if len(text) > maxFileBytes {
		return nil, fmt.Errorf("%s is larger than %d MiB, the limit of a config", file, maxFileBytes>>20)
	}
	return text, err
}

func build(file string, root *yaml.Node, validate func(*Config) error) (*Config, error) {
	cfg, d := &Config{}, newDecoder(file)
	if err := d.decode(root, reflect.ValueOf(cfg).Elem(), nil); err != nil {
		return nil, err
	}
	cfg.API.Listen, cfg.Cluster = cmp.Or(cfg.API.Listen, DefaultAPI), cmp.Or(cfg.Cluster, DefaultCluster)
	if err := validate(cfg); err != nil {
		return nil, d.locate(err)
	}
	return cfg, nil
}

func (c *Config) validate() error {
	return cmp.Or(
		fault.Under(c.Kafka.Validate(), "kafka"),
		fault.Under(c.API.Validate(), "api"),
		fault.Under(c.Registry.validate(), "registry"),
		pipeline.CheckName("cluster", c.Cluster),
		c.validateNode(),
		fault.Under(c.Log.validate(), "log"),
		c.validatePipelines(),
	)
}

func (r Registry) validate() error {
	if err := r.Validate(); err != nil {
		return err
	}
	if !r.External() {
		return r.Listener().Validate()
	}
	if r.Listen != "" || r.Advertise != "" || len(r.Users) > 0 {
		return fault.Field("url", "url names an existing registry, while listen, advertise and users are for the built-in one; remove one or the other")
	}
	return nil
}

func (c *Config) validateNode() error {
	if len(c.Node) > maxNodeName || NodeName(c.Node) != c.Node {
		return fault.Field("node", "use at most %d letters, digits, dots, dashes and underscores", maxNodeName)
	}
	return nil
}

func (l Log) validate() error {
	if l.Format != "" && l.Format != "text" && l.Format != "json" {
		return fault.Field("format", "use text or json, not %q", l.Format)
	}
	return nil
}

func (c *Config) validatePipelines() error {
	names := map[string]string{}
	for i, p := range c.Pipelines {
		err := p.Validate()
		if other, taken := names[schema.Collides(p.Name)]; taken && err == nil {
			err = fault.Field("name", "an earlier pipeline is named %q; rename one", other)
		}
		if err != nil {
			return fault.Under(err, "pipelines", strconv.Itoa(i))
		}
		names[schema.Collides(p.Name)] = p.Name
	}
	return nil
}

// Kafka limits the IDs of static members as it does the names of topics.
const maxNodeName = 128

var notInNodeName = regexp.MustCompile(`[^\w.-]`)

// NodeName makes text fit to name a node.
func NodeName(text string) string { return notInNodeName.ReplaceAllString(text, "-") }

// Pipeline returns the settings of the named pipeline.
func (c *Config) Pipeline(name string) (pipeline.Config, bool) {
	i := slices.IndexFunc(c.Pipelines, func(p pipeline.Config) bool { return p.Name == name })
	if i < 0 {
		return pipeline.Config{}, false
	}
	return c.Pipelines[i], true
}
