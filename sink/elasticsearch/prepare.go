package elasticsearch

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/elastic/go-elasticsearch/v9/esapi"
	"golang.org/x/sync/errgroup"

	"github.com/rowcast/rowcast/internal/fault"
	"github.com/rowcast/rowcast/sink"
)

// parallelChanges lets the server make several indexes in one change of its state.
const parallelChanges = 16

// destination is a topic's indexes, beside what they should be.
type destination struct {
	topic *sink.Topic
	table Table
	family
	// want is the mapping of the table's present schema. Another producer's
	// topic has none, and its mapping follows its records.
	want properties
	// outdated says why the newest index cannot be written, if it cannot.
	outdated string
}

// survey judges the indexes of some topics, and changes nothing.
func (s *Store) survey(ctx context.Context, topics []*sink.Topic) ([]*destination, error) {
	families, err := s.describe(ctx, topics)
	if err != nil {
		return nil, err
	}
	// Read second, so that no index was made for a later schema than these.
	rows, err := s.feed.Rows(ctx, topics)
	if err != nil {
		return nil, err
	}
	all, taken := make([]*destination, len(topics)), map[string]string{}
	for i, topic := range topics {
		d := &destination{topic: topic, table: s.cfg.table(topic), family: families[s.alias(topic)]}
		if row := rows[topic.Name]; row != nil {
			d.want = mapRow(row, d.table)
		}
		for _, other := range []string{taken[d.table.Index], d.newest().label().Topic} {
			if other != "" && other != topic.Name {
				return nil, fault.Block(fault.BadConfig, "give one of them another `index` under elasticsearch.tables, or delete the index",
					"topics %s and %s would share index %s", other, topic.Name, d.table.Index)
			}
		}
		d.outdated = d.judge(s.label(topic))
		all[i], taken[d.table.Index] = d, topic.Name
	}
	return all, nil
}

func (d *destination) judge(want label) string {
	have := d.newest().label()
	_, misfits := d.newest().Mappings.Properties.compare(d.want)
	switch {
	case have.Format == 0:
		return "it does not exist"
	case have.TopicID != want.TopicID:
		return "the topic was made anew"
	case have.Shape != want.Shape:
		return "its settings have changed"
	case have.Partitions != want.Partitions && d.topic.Table == "":
		return "the topic has more partitions"
	case len(misfits) > 0:
		return "the type of " + strings.Join(misfits, ", ") + " has changed"
	}
	return ""
}

// missing returns what the newest index's mapping lacks.
func (d *destination) missing() properties {
	missing, _ := d.newest().Mappings.Properties.compare(d.want)
	return missing
}

// prepare makes the newest index of each destination one that can be written.
func (s *Store) prepare(ctx context.Context, all []*destination) error {
	var (
		renewed  []*sink.Topic
		unserved []string
	)
	for _, d := range all {
		if err := s.mayRenew(d); err != nil {
			return err
		}
		if d.outdated != "" {
			renewed = append(renewed, d.topic)
		}
		if !d.serves(d.table.Index) {
			unserved = append(unserved, d.table.Index)
		}
	}
	if err := s.vacant(ctx, unserved); err != nil {
		return err
	}
	var group errgroup.Group
	group.SetLimit(parallelChanges)
	for _, d := range all {
		group.Go(fault.Guard(func() error {
			if d.outdated != "" {
				return s.create(ctx, d)
			}
			return s.extend(ctx, d.newest(), d.missing())
		}))
	}
	if err := group.Wait(); err != nil || renewed == nil {
		return err
	}
	families, err := s.describe(ctx, renewed)
	if err != nil {
		return err
	}
	for _, d := range all {
		if d.outdated == "" {
			continue
		}
		d.family = families[d.table.Index]
		if d.outdated = d.judge(s.label(d.topic)); d.outdated != "" {
			return fmt.Errorf("index %s changed while it was made: %s", d.table.Index, d.outdated)
		}
	}
	return nil
}

// mayRenew refuses a new index that would lack documents, or undo another daemon's.
func (s *Store) mayRenew(d *destination) error {
	if d.outdated == "" {
		return nil
	}
	switch newest := d.newest(); {
	case d.topic.Trimmed && d.topic.Table != "":
		return d.topic.Incomplete(s.env.Name)
	case d.topic.Trimmed && newest.label().Format != 0:
		return fault.Block(fault.FellBehind, "run `rowcast rebuild "+s.env.Name+" "+d.topic.Name+"` to go on with what the topic still has",
			"index %s must be filled again, since %s, and retention has deleted a part of topic %s", d.table.Index, d.outdated, d.topic.Name)
	case s.overtaken(d):
		return fmt.Errorf("index %s was made by a daemon with other settings or another Kafka; give all daemons one config", newest.name)
	}
	return nil
}

// create makes the destination's next index. Of two daemons that try, one does.
func (s *Store) create(ctx context.Context, d *destination) error {
	name := d.table.Index + s.infix() + strconv.Itoa(d.newest().number+1)
	if len(d.family) > 0 {
		s.env.Log.Info("filling a new index", "index", name, "cause", d.outdated)
	}
	settings := Object{"index.mapping.total_fields.limit": 4 * maxFields}
	maps.Copy(settings, d.table.Settings)
	settings["index.hidden"] = true

	fields, meta, mappings := Object{}, Object{}, Object{"dynamic": false}
	for name, p := range d.want {
		fields[name] = p
	}
	maps.Copy(fields, d.table.properties())
	own, _ := d.table.Mappings["_meta"].(Object)
	maps.Copy(meta, own)
	meta["rowcast"] = s.label(d.topic)
	maps.Copy(mappings, d.table.Mappings)
	mappings["properties"], mappings["_meta"] = fields, meta

	err := s.client.do(ctx, esapi.IndicesCreateRequest{Index: name, Body: jsonBody(Object{"settings": settings, "mappings": mappings})})
	if err == nil || refused(err).Type == "resource_already_exists_exception" {
		fault.Point("index.created")
		return nil
	}
	return blockIfInvalid(fmt.Errorf("make index %s: %w", name, err), "mend the sink's settings and mappings, or raise the server's limit")
}

// extend adds properties to an index's mapping.
func (s *Store) extend(ctx context.Context, x *index, missing properties) error {
	if len(missing) == 0 {
		return nil
	}
	err := s.client.do(ctx, esapi.IndicesPutMappingRequest{Index: []string{x.name}, Body: jsonBody(Object{"properties": missing})})
	if err == nil {
		x.Mappings.Properties = x.Mappings.Properties.join(missing)
		return nil
	}
	err = fmt.Errorf("map %s in index %s: %w", strings.Join(slices.Sorted(maps.Keys(missing)), ", "), x.name, err)
	// Any other refusal may mean that another daemon has mapped the field first.
	if strings.HasPrefix(refused(err).Reason, "Limit of") {
		return blockIfInvalid(err, "raise that limit under elasticsearch.settings")
	}
	return err
}
