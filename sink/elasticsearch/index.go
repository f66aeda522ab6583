package elasticsearch

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/elastic/go-elasticsearch/v9/esapi"

	"github.com/rowcast/rowcast/internal/fault"
	"github.com/rowcast/rowcast/sink"
)

// labelFormat is the version of the label that this release writes.
const labelFormat = 1

// label is kept in an index's _meta, and says what it is filled from.
type label struct {
	Format     int    `json:"format"`
	Sink       string `json:"sink"`
	Topic      string `json:"topic"`
	TopicID    string `json:"topic_id"`
	Partitions int32  `json:"partitions"`
	// Shape is a digest of the settings that decide what the index holds.
	Shape string `json:"shape"`
}

// index is one generation behind an alias, as the server describes it.
type index struct {
	name   string
	number int

	Aliases  map[string]Object `json:"aliases"`
	Settings struct {
		Index struct {
			UUID string `json:"uuid"`
			// Hidden keeps an index out of wildcards until it has been filled.
			Hidden string `json:"hidden"`
		} `json:"index"`
	} `json:"settings"`
	Mappings struct {
		Meta struct {
			// Label is zero in a stray: what a late write makes of a deleted index.
			Label label `json:"rowcast"`
		} `json:"_meta"`
		Properties properties `json:"properties"`
	} `json:"mappings"`
}

func (x *index) label() label { return x.Mappings.Meta.Label }
func (x *index) hidden() bool { return x.Settings.Index.Hidden == "true" }

// generation tells the index from an earlier one of its name.
func (x *index) generation() string { return x.Settings.Index.UUID }

// family is the indexes behind one alias, oldest first.
type family []*index

// newest returns the index that is written, or the zero one.
func (f family) newest() *index {
	if len(f) == 0 {
		return &index{}
	}
	return f[len(f)-1]
}

// swapped reports whether nothing is left of a rebuild.
func (f family) swapped() bool { return len(f) == 1 && !f[0].hidden() }

func (f family) serves(alias string) bool {
	return slices.ContainsFunc(f, func(x *index) bool { return x.Aliases[alias] != nil })
}

func shortDigest(text []byte) string {
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:4])
}

// infix stands between an alias and a number in the names of the sink's indexes.
func (s *Store) infix() string { return ".rowcast-" + shortDigest([]byte(s.env.Owner)) + "-" }

func (s *Store) alias(topic *sink.Topic) string {
	return cmp.Or(s.cfg.Tables[topic.Subject()].Index, topic.Index)
}

func (s *Store) label(topic *sink.Topic) label {
	table := s.cfg.table(topic)
	shape, _ := json.Marshal(Object{ // Validate has tried the user's parts
		"settings": table.Settings, "mappings": table.Mappings, "json": table.JSONColumns, "view": s.feed.View(topic),
	})
	return label{
		Format: labelFormat, Sink: s.env.Owner, Topic: topic.Name, TopicID: topic.ID, Partitions: topic.Partitions,
		Shape: shortDigest(shape),
	}
}

// patterns match the indexes of some topics, and perhaps others of the sink.
func (s *Store) patterns(topics []*sink.Topic) []string {
	patterns, rest := make([]string, len(topics)), s.infix()+"*"
	for i, topic := range topics {
		patterns[i] = s.alias(topic) + rest
	}
	if len(inRequests(patterns)) != 1 {
		return []string{"*" + rest}
	}
	return patterns
}

// describe returns, by alias, the families of some topics.
func (s *Store) describe(ctx context.Context, topics []*sink.Topic) (map[string]family, error) {
	return s.families(ctx, esapi.IndicesGetRequest{Index: s.patterns(topics), ExpandWildcards: []string{"all"}})
}

// glance is describe without aliases and mappings, for frequent use.
func (s *Store) glance(ctx context.Context, topics []*sink.Topic) (map[string]family, error) {
	return s.families(ctx, esapi.IndicesGetSettingsRequest{
		Index: s.patterns(topics), Name: []string{"index.uuid", "index.hidden"}, ExpandWildcards: []string{"all"},
	})
}

func (s *Store) families(ctx context.Context, req esapi.Request) (map[string]family, error) {
	indexes, err := fetch[map[string]*index](ctx, s.client, req)
	if err != nil {
		return nil, fmt.Errorf("list the indexes: %w", err)
	}
	families, infix := map[string]family{}, s.infix()
	for name, x := range indexes {
		alias, suffix, _ := strings.Cut(name, infix)
		number, _ := strconv.Atoi(suffix)
		if x == nil || strconv.Itoa(number) != suffix {
			continue // a copy that someone made
		}
		if format := x.label().Format; format > labelFormat {
			return nil, fault.Block(fault.NewerFormat, "run the release of rowcast that made it, or a later one",
				"index %s has format %d, and this release reads up to %d", name, format, labelFormat)
		}
		x.name, x.number = name, number
		families[alias] = append(families[alias], x)
	}
	for _, f := range families {
		slices.SortFunc(f, func(a, b *index) int { return a.number - b.number })
	}
	return families, nil
}

// vacant blocks if an index that is not of its family answers to one of the aliases.
func (s *Store) vacant(ctx context.Context, aliases []string) error {
	for _, names := range inRequests(aliases) {
		found, err := fetch[map[string]index](ctx, s.client, esapi.IndicesGetAliasRequest{Index: names, IgnoreUnavailable: new(true)})
		if err != nil {
			return fmt.Errorf("look for index %s: %w", names[0], err)
		}
		for name, x := range found {
			own, _, ours := strings.Cut(name, s.infix())
			if !ours {
				return fault.Block(fault.ForeignData, "delete that index, or give the table another `index` under elasticsearch.tables",
					"index %s, which %s did not make, has a name or an alias that it needs", name, s.env.Name)
			}
			if i := slices.IndexFunc(names, func(alias string) bool { return alias != own && x.Aliases[alias] != nil }); i >= 0 {
				return fault.Block(fault.ForeignData, "take that alias away, or give the table another `index` under elasticsearch.tables",
					"index %s was given the alias %s, which %s needs for another index", name, names[i], s.env.Name)
			}
		}
	}
	return nil
}
