package publish

import (
	"context"
	"slices"

	"github.com/rowcast/rowcast/internal/api"
	"github.com/rowcast/rowcast/internal/kafka"
	"github.com/rowcast/rowcast/pipeline/state"
	"github.com/rowcast/rowcast/source"
)

// Check tries the source and the making of the topics, and says what each
// matched table would become. It changes nothing, and needs no Registry.
func (c *Capture) Check(ctx context.Context) ([]api.Finding, []*state.Table) {
	findings, definitions := c.opts.Inspector.Check(ctx)
	failed := func(subject string, err error) { findings = append(findings, api.Failed(subject, err, "")) }
	stored, unreachable := c.stored(ctx)
	if unreachable != nil {
		failed("state", unreachable)
		stored = state.New()
	}
	changes := make([]source.Change, len(definitions))
	for i, t := range definitions {
		changes[i] = source.Change{ID: t.ID, Kind: source.Found, Table: t}
	}
	plans, err := c.plan(ctx, stored, changes)
	if err != nil {
		failed("tables", err)
	}
	var tables []*state.Table
	planned, names := tableSet{}, map[topicKind][]string{keylessTopic: {ChangesTopic(c.opts.Pipeline)}}
	for _, p := range plans {
		tables, planned[p.ID] = append(tables, p.next), p.next
		if p.publishes() {
			names[kindOf(p.next)] = append(names[kindOf(p.next)], p.next.Topic)
		}
	}
	if len(plans) > 0 {
		for _, stray := range c.opts.Config.strays(planned) {
			findings = append(findings, api.Finding{Subject: "tables", Level: api.LevelWarning, Message: stray, Fix: "mend its spelling, or add it to `tables`"})
		}
	}
	for _, stream := range c.opts.Config.Streams {
		names[streamTopic] = append(names[streamTopic], stream.Topic)
	}
	if unreachable != nil {
		return findings, tables
	}
	if err := c.validateTopics(ctx, names); err != nil {
		failed("topics", err)
	} else {
		findings = append(findings, api.Finding{Subject: "topics", Level: api.LevelOK, Message: "exist or can be made"})
	}
	return findings, tables
}

func (c *Capture) validateTopics(ctx context.Context, names map[topicKind][]string) error {
	cfg := c.opts.Kafka
	cl, err := cfg.Client()
	if err != nil {
		return err
	}
	defer cl.Close()
	changes, err := kafka.DescribeTopics(ctx, cl, ChangesTopic(c.opts.Pipeline))
	if len(changes) > 0 {
		err = c.claimName(ctx, cl)
	}
	if err != nil {
		return err
	}
	validate := func(spec kafka.Spec, names ...string) error {
		for batch := range slices.Chunk(names, 200) {
			found, err := kafka.DescribeTopics(ctx, cl, batch...)
			batch = slices.DeleteFunc(batch, func(name string) bool { _, ok := found[name]; return ok })
			if err == nil && len(batch) > 0 {
				err = cfg.ValidateTopics(ctx, cl, spec, batch...)
			}
			if err != nil {
				return err
			}
		}
		return nil
	}
	for kind, topics := range names {
		if err := validate(kind.spec(cfg.Topics), topics...); err != nil {
			return err
		}
	}
	return validate(kafka.LogSpec(), state.Topic(c.opts.Cluster, c.opts.Pipeline))
}
