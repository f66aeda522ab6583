package deliver

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strconv"

	"github.com/rowcast/rowcast/internal/fault"
	"github.com/rowcast/rowcast/schema"
	"github.com/rowcast/rowcast/sink/elasticsearch"
	"github.com/rowcast/rowcast/sink/s3"
)

// The values of on_error.
const (
	onErrorBlock      = "block"
	onErrorDeadLetter = "dead_letter"
)

// Config is one entry of `sinks:`.
type Config struct {
	Name string `yaml:"name"`
	// Tables and Exclude are globs over db.table. The default is every table.
	Tables  []string `yaml:"tables" bare:"not limit the tables"`
	Exclude []string `yaml:"exclude"`
	// Topics are other producers' topics of framed Avro. A sink that names them
	// takes tables only if it has Tables too.
	Topics []string `yaml:"topics" bare:"name no topic"`
	// TableOptions is keyed by db.table, or by one of Topics.
	TableOptions map[string]TableOptions `yaml:"table_options"`
	// OnError is block, the default, or dead_letter.
	OnError string `yaml:"on_error"`

	Elasticsearch *elasticsearch.Config `yaml:"elasticsearch"`
	S3            *s3.Config            `yaml:"s3"`
}

// TableOptions says how a sink reads one table.
type TableOptions struct {
	IncludeColumns []string `yaml:"include_columns" bare:"store every column"`
	ExcludeColumns []string `yaml:"exclude_columns"`
	// Pin is the ID of the schema as which every record is read.
	Pin int32 `yaml:"pin"`
}

// Kind returns the key of the sink's store.
func (c Config) Kind() string {
	if c.S3 != nil {
		return "s3"
	}
	return "elasticsearch"
}

var (
	legalName  = regexp.MustCompile(`^[A-Za-z0-9][\w-]{0,63}$`)
	legalTopic = regexp.MustCompile(`^[\w.-]{1,249}$`)
)

// Validate reports the first setting that cannot work.
func (c Config) Validate() error {
	switch {
	case !legalName.MatchString(c.Name):
		return fault.Field("name", "name the sink with 1 to 64 ASCII letters, digits, dashes and underscores, beginning with a letter or digit")
	case c.Elasticsearch == nil && c.S3 == nil:
		return fault.Field("elasticsearch", "add an `elasticsearch:` or an `s3:` block to the sink")
	case c.Elasticsearch != nil && c.S3 != nil:
		return fault.Field("s3", "a sink has one store; make this block a sink of its own")
	case c.OnError != "" && c.OnError != onErrorBlock && c.OnError != onErrorDeadLetter:
		return fault.Field("on_error", "use block or dead_letter, not %q", c.OnError)
	}
	if err := c.validateChoice(); err != nil {
		return err
	}
	if c.S3 != nil {
		return fault.Under(c.S3.Validate(), "s3")
	}
	for _, name := range slices.Sorted(maps.Keys(c.Elasticsearch.Tables)) {
		if err := c.validateSubject(name); err != nil {
			return fault.Under(err, "elasticsearch", "tables")
		}
	}
	return fault.Under(c.Elasticsearch.Validate(), "elasticsearch")
}

func (c Config) validateChoice() error {
	switch takesAll := len(c.Tables)+len(c.Topics) == 0; {
	case takesAll && c.Tables != nil:
		return fault.Field("tables", "list the tables to take, or remove tables to take all")
	case takesAll && c.Topics != nil:
		return fault.Field("topics", "list the topics to take, or remove topics to take every table")
	}
	if err := cmp.Or(fault.Each("tables", c.Tables, schema.CheckGlob), fault.Each("exclude", c.Exclude, schema.CheckGlob)); err != nil {
		return err
	}
	for i, topic := range c.Topics {
		if !legalTopic.MatchString(topic) || slices.Index(c.Topics, topic) < i {
			return fault.Under(fault.Field(strconv.Itoa(i), "name each topic once and in full, in letters, digits, dots, dashes and underscores"), "topics")
		}
	}
	for _, name := range slices.Sorted(maps.Keys(c.TableOptions)) {
		err := c.validateSubject(name)
		switch o := c.TableOptions[name]; {
		case o.IncludeColumns != nil && (o.ExcludeColumns != nil || len(o.IncludeColumns) == 0):
			err = fault.Under(fault.Field("include_columns", "list some columns in either include_columns or exclude_columns"), name)
		case o.Pin < 0:
			err = fault.Under(fault.Field("pin", "give a schema ID that `rowcast schemas history` lists"), name)
		}
		if err != nil {
			return fault.Under(err, "table_options")
		}
	}
	return nil
}

func (c Config) validateSubject(name string) error {
	if slices.Contains(c.Topics, name) {
		return nil
	}
	if err := schema.CheckTableName(name); err != nil {
		return fault.Under(err, name)
	}
	if !c.chooser()(name) {
		return fault.Field(name, "name a db.table that this sink takes, or one of its topics")
	}
	return nil
}

// chooser returns a function that reports whether the sink takes a db.table.
func (c Config) chooser() func(table string) bool {
	include, exclude := schema.Globs(c.Tables...), schema.Globs(c.Exclude...)
	all := len(c.Tables)+len(c.Topics) == 0
	return func(table string) bool { return (all || include.MatchString(table)) && !exclude.MatchString(table) }
}
