package registry

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/rowcast/rowcast/internal/api"
	"github.com/rowcast/rowcast/internal/fault"
	"github.com/rowcast/rowcast/internal/kafka"
	"github.com/rowcast/rowcast/schema/registry/store"
)

// confluentTopic is where Confluent's registry, and those like it, keep their log.
const confluentTopic = "_schemas"

// survey is what a Kafka cluster holds of registries.
type survey struct {
	cluster string
	// topicID is that of our log; "" if it does not exist.
	topicID string
	// hidden says that we may not know whether confluentTopic exists.
	hidden bool
}

// survey blocks on a cluster that has another registry.
func (r *Registry) survey(ctx context.Context, cl *kgo.Client) (survey, error) {
	// kadm fails a whole request for one forbidden topic, so each has its own.
	admin := kadm.NewClient(cl)
	own, err := admin.Metadata(ctx, r.cfg.topic())
	if err != nil {
		return survey{}, fmt.Errorf("describe topic %s: %w", r.cfg.topic(), err)
	}
	found := survey{cluster: own.Cluster}
	if own.Topics.Has(r.cfg.topic()) {
		found.topicID = own.Topics[r.cfg.topic()].ID.String()
	}
	if r.cfg.topic() == confluentTopic || r.cfg.AllowSecondRegistry {
		return found, nil
	}
	others, err := admin.ListTopics(ctx, confluentTopic)
	if found.hidden = errors.Is(err, kerr.TopicAuthorizationFailed); err != nil && !found.hidden {
		return survey{}, fmt.Errorf("describe topic %s: %w", confluentTopic, err)
	}
	if !others.Has(confluentTopic) {
		return found, nil
	}
	return survey{}, fault.Block(fault.BadConfig,
		"set registry.url to use that registry, or registry.allow_second_registry: true if no consumer reads topics of both",
		"the Kafka cluster has another schema registry's topic, %s, and with two registries one ID would name two schemas", confluentTopic)
}

// Check tries what Run needs of Kafka, and changes nothing. It needs no Run.
func (r *Registry) Check(ctx context.Context) []api.Finding {
	subject := "registry topic " + r.cfg.topic()
	findings, err := r.check(ctx, subject)
	if err != nil {
		fix := "check kafka.brokers, and that this user may create, describe, read and write the topic"
		return append(findings, api.Failed(subject, err, fix))
	}
	return findings
}

func (r *Registry) check(ctx context.Context, subject string) (findings []api.Finding, err error) {
	cl, err := r.kafka.Client()
	if err != nil {
		return nil, err
	}
	defer cl.Close()
	found, err := r.survey(ctx, cl)
	if err != nil {
		return nil, err
	}
	if found.hidden {
		findings = append(findings, api.Finding{
			Subject: "topic " + confluentTopic, Level: api.LevelWarning, Message: "rowcast may not see whether another schema registry uses this cluster",
			Fix: "grant Describe on topic " + confluentTopic + ", or set registry.allow_second_registry: true",
		})
	}
	message := "can be made"
	if found.topicID == "" {
		err = r.kafka.ValidateTopics(ctx, cl, kafka.LogSpec(), r.cfg.topic())
	} else {
		message, err = "exists, compacted, with one partition", r.kafka.EnsureLog(ctx, cl, r.cfg.topic())
	}
	if err != nil {
		return findings, err
	}
	return append(findings, api.Finding{Subject: subject, Level: api.LevelOK, Message: message}), nil
}

// Check asks each node for its config.
func (c *Client) Check(ctx context.Context) (findings []api.Finding) {
	for i, node := range c.nodes {
		var config store.Config
		err := coded(node.Do(ctx, http.MethodGet, "/config", nil, &config))
		finding := api.Finding{Subject: "registry " + c.urls[i], Level: api.LevelError}
		switch status := store.CodeOf(err).Status(); {
		case err == nil:
			finding.Level, finding.Message = api.LevelOK, "answers; its compatibility level is "+string(config.Level)
		case status == http.StatusForbidden:
			finding.Level, finding.Message = api.LevelWarning, err.Error()
			finding.Fix = "make sure that this user may read and write the subjects of rowcast's topics"
		case status == http.StatusUnauthorized:
			finding.Message, finding.Fix = err.Error(), "set registry.user and registry.password, or registry.token"
		default:
			finding.Message, finding.Fix = err.Error(), "check registry.url, and registry.tls if it has its own authority"
		}
		findings = append(findings, finding)
	}
	return findings
}
