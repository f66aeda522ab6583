package publish

import (
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/rowcast/rowcast/internal/fault"
	"github.com/rowcast/rowcast/internal/security"
	"github.com/rowcast/rowcast/schema"
)

// Config is the part of a pipeline's settings that shapes its topics.
type Config struct {
	// OnBreakingChange is block (the default) or accept.
	OnBreakingChange string `yaml:"on_breaking_change"`
	// OnLostPosition is block (the default) or resync.
	OnLostPosition string `yaml:"on_lost_position"`
	// HashSecret keys the HMAC of hash_columns.
	HashSecret security.Secret `yaml:"hash_secret"`
	// TableOptions is keyed by plain db.table.
	TableOptions map[string]TableOptions `yaml:"table_options"`
	Streams      []Stream                `yaml:"streams"`
}

// TableOptions are the settings of one table.
type TableOptions struct {
	IncludeColumns []string `yaml:"include_columns" bare:"publish every column"`
	ExcludeColumns []string `yaml:"exclude_columns"`
	HashColumns    []string `yaml:"hash_columns"`
	// Key serves a table with no primary key and no NOT NULL unique key.
	Key []string `yaml:"key"`
	// Reconcile, when false, leaves rows that change without events as they are.
	Reconcile *bool `yaml:"reconcile"`
}

// Stream is a topic that holds several tables' events under one entity's key.
type Stream struct {
	Topic string `yaml:"topic"`
	// Key names, for each db.table, the column that holds the entity.
	Key map[string]string `yaml:"key"`
	// Subjects is topic_record (the default) or record.
	Subjects string `yaml:"subjects"`
}

var legalTopic = regexp.MustCompile(`^[A-Za-z0-9_-][A-Za-z0-9._-]{0,199}$`)

// Validate checks what can be checked without the tables.
func (c Config) Validate() error {
	if !slices.Contains([]string{"", "block", "accept"}, c.OnBreakingChange) {
		return fault.Field("on_breaking_change", "use block or accept, not %q", c.OnBreakingChange)
	}
	if !slices.Contains([]string{"", "block", "resync"}, c.OnLostPosition) {
		return fault.Field("on_lost_position", "use block or resync, not %q", c.OnLostPosition)
	}
	for _, name := range slices.Sorted(maps.Keys(c.TableOptions)) {
		if err := c.TableOptions[name].validate(name, c.HashSecret); err != nil {
			return fault.Under(err, "table_options", name)
		}
	}
	for i, stream := range c.Streams {
		err := stream.validate()
		if slices.ContainsFunc(c.Streams[:i], func(s Stream) bool { return s.Topic == stream.Topic }) {
			err = fault.Field("topic", "two streams write to %s: merge them", stream.Topic)
		}
		if err != nil {
			return fault.Under(err, "streams", strconv.Itoa(i))
		}
	}
	return nil
}

func (o TableOptions) validate(table string, secret security.Secret) error {
	if err := schema.CheckTableName(table); err != nil {
		return err
	}
	switch {
	case len(o.IncludeColumns) > 0 && len(o.ExcludeColumns) > 0:
		return fault.Field("exclude_columns", "use include_columns or exclude_columns, not both")
	case o.IncludeColumns != nil && len(o.IncludeColumns) == 0:
		return fault.Field("include_columns", "list the columns to publish, or remove include_columns to publish all")
	case len(o.HashColumns) > 0 && secret == "":
		return fault.Field("hash_columns", "set hash_secret on the pipeline: without a secret, anyone can guess the hashed values")
	}
	return nil
}

func (s Stream) validate() error {
	switch {
	case !legalTopic.MatchString(s.Topic):
		return fault.Field("topic", "name a topic of up to 200 letters, digits, dots, dashes and underscores")
	case !slices.Contains([]string{"", "topic_record", "record"}, s.Subjects):
		return fault.Field("subjects", "use topic_record or record, not %q", s.Subjects)
	case len(s.Key) == 0:
		return fault.Field("key", "name each table and its entity column, as in `key: {shop.orders: customer_id}`")
	}
	for _, table := range slices.Sorted(maps.Keys(s.Key)) {
		if err := schema.CheckTableName(table); err != nil {
			return fault.Under(err, "key", table)
		}
		if s.Key[table] == "" {
			return fault.Under(fault.Field(table, "write this as db.table: column"), "key")
		}
	}
	return nil
}

// lookup finds a table's entry, in another case if need be: a server with
// lower_case_table_names reports names otherwise than people type them.
func lookup[T any](entries map[string]T, table string) (name string, entry T, ok bool) {
	if entry, ok = entries[table]; ok {
		return table, entry, true
	}
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		if strings.EqualFold(name, table) {
			return name, entries[name], true
		}
	}
	return "", entry, false
}

func (o TableOptions) reconciles() bool { return o.Reconcile == nil || *o.Reconcile }
