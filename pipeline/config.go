package pipeline

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/rowcast/rowcast/internal/api"
	"github.com/rowcast/rowcast/internal/fault"
	"github.com/rowcast/rowcast/pipeline/deliver"
	"github.com/rowcast/rowcast/pipeline/publish"
	"github.com/rowcast/rowcast/source/mysql"
)

// Config is one entry of `pipelines:`.
type Config struct {
	Name    string        `yaml:"name"`
	Capture CaptureConfig `yaml:",inline"`
	// VerifyInterval compares every table at each multiple of it; zero is never.
	VerifyInterval time.Duration    `yaml:"verify_interval"`
	Sinks          []deliver.Config `yaml:"sinks"`
}

// CaptureConfig holds the settings whose change restarts the source.
type CaptureConfig struct {
	Source  *Source        `yaml:"source"`
	Publish publish.Config `yaml:",inline"`
}

// Source is the `source:` block.
type Source struct {
	MySQL *mysql.Config `yaml:"mysql"`
}

// Names become parts of topics, groups, indexes and URLs, between dots.
var legalName = regexp.MustCompile(`^[A-Za-z0-9][\w-]{0,63}$`)

// CheckName checks the name of a pipeline or a cluster, which is set under key.
func CheckName(key, name string) error {
	if !legalName.MatchString(name) {
		return fault.Field(key, "expected a name of 1 to 64 ASCII letters, digits, dashes and underscores that begins with a letter or digit, not %q", name)
	}
	return nil
}

// Validate reports the first setting that cannot work.
func (c Config) Validate() error {
	if err := CheckName("name", c.Name); err != nil {
		return err
	}
	if err := c.validateSource(); err != nil {
		return err
	}
	for i, s := range c.Sinks {
		if err := c.validateSink(s, c.Sinks[:i]); err != nil {
			return fault.Under(err, "sinks", strconv.Itoa(i))
		}
	}
	return nil
}

func (c Config) validateSource() error {
	source, p := c.Capture.Source, c.Capture.Publish
	switch {
	case source == nil && len(c.Sinks) == 0:
		return fault.Field("source", "a pipeline needs a source, or sinks that name their topics")
	case source == nil && (c.VerifyInterval != 0 || len(p.TableOptions)+len(p.Streams) > 0):
		return fault.Field("source", "verify_interval, table_options and streams need a source")
	case source == nil:
		return nil
	case source.MySQL == nil:
		return fault.Field("source", "add a `mysql:` block below it")
	case c.VerifyInterval != 0 && c.VerifyInterval < time.Second:
		return fault.Field("verify_interval", "use 1s or more, such as 24h, or leave it out")
	}
	if err := source.MySQL.Validate(); err != nil {
		return fault.Under(err, "source", "mysql")
	}
	return p.Validate()
}

func (c Config) validateSink(s deliver.Config, earlier []deliver.Config) error {
	switch {
	case s.Name == api.SourceName || s.Name == "topic":
		return fault.Field("name", "%q names the pipeline's own %[1]s in reports; choose another", s.Name)
	case slices.ContainsFunc(earlier, func(e deliver.Config) bool { return strings.EqualFold(e.Name, s.Name) }):
		return fault.Field("name", "two sinks are named %q; rename one", s.Name)
	case c.Capture.Source == nil && len(s.Topics) == 0:
		return fault.Field("topics", "the pipeline has no source, so the sink must name its topics")
	}
	return s.Validate()
}

// Workers lists api.SourceName, if there is a source, and then the sinks' names.
func (c Config) Workers() []string {
	var names []string
	if c.Capture.Source != nil {
		names = append(names, api.SourceName)
	}
	for _, s := range c.Sinks {
		names = append(names, s.Name)
	}
	return names
}

// Sink returns the settings of the named sink.
func (c Config) Sink(name string) (deliver.Config, bool) {
	i := slices.IndexFunc(c.Sinks, func(s deliver.Config) bool { return s.Name == name })
	if i < 0 {
		return deliver.Config{}, false
	}
	return c.Sinks[i], true
}
