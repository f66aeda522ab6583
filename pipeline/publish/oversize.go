package publish

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/rowcast/rowcast/internal/api"
	"github.com/rowcast/rowcast/internal/fault"
	"github.com/rowcast/rowcast/source"
)

// The headers of a dead letter, as Kafka Connect names them.
const (
	letterTopic   = "__connect.errors.topic"
	letterStage   = "__connect.errors.stage"
	letterMessage = "__connect.errors.exception.message"
)

// SkippedTopic returns the topic that names the rows passed over by `skip`.
func SkippedTopic(pipeline string) string { return pipeline + ".skipped" }

// tooLarge blocks on a row that its topic cannot take or, once an operator has
// skipped it, writes a dead letter that names it. The row is known by its
// content, which is the same on every attempt and on every replica. at is nil for
// a row that did not come from the log.
func (e *emitter) tooLarge(enc *encoder, at *source.Origin, key extent, images []byte, size int) error {
	name := fmt.Sprintf("a row of %s", enc.table.ID)
	var framed []byte
	if key != (extent{}) {
		framed = slices.Clone(e.unit.bytes(key))
		name = fmt.Sprintf("the row of %s with key %.200s", enc.table.ID, e.keyJSON(e.live, framed))
	}
	if at != nil {
		name += fmt.Sprintf(" at %s:%d", at.File, at.Pos)
	}
	cause := fmt.Sprintf("%s makes a record of %d bytes, and topic %s takes %d", name, size, enc.to.topic, enc.to.maxRecord)
	digest := fmt.Sprintf("%s/%.16x", enc.to.topic, sha256.Sum256(images))
	if !slices.Contains(e.state.Control.SkipRows, digest) {
		e.mu.Lock()
		defer e.mu.Unlock()
		e.stuckRow = digest
		return fault.Block(fault.RowTooLarge, fmt.Sprintf("raise the topic's max.message.bytes and run `rowcast restart %[1]s`, "+
			"exclude the large column, or run `rowcast skip %[1]s`", e.opts.Pipeline), "%s", cause)
	}
	topic := SkippedTopic(e.opts.Pipeline)
	if err := e.ensure(keylessTopic, topic); err != nil {
		return err
	}
	e.opts.Log.Warn("row skipped", "cause", cause)
	e.unit.deadLetters++
	e.unit.extra = append(e.unit.extra, &kgo.Record{Topic: topic, Key: framed, Value: []byte(cause), Headers: []kgo.RecordHeader{
		{Key: letterTopic, Value: []byte(enc.to.topic)}, {Key: letterStage, Value: []byte("KAFKA_PRODUCE")}, {Key: letterMessage, Value: []byte(cause)},
	}})
	e.strict = true
	return nil
}

// keyJSON prints a framed key, in hex if its schema cannot be had.
func (c *Capture) keyJSON(ctx context.Context, framed []byte) string {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	if plan, data, err := c.plans.Unframe(ctx, framed); err == nil {
		if text, err := plan.Type.AppendJSON(nil, data); err == nil {
			return string(text)
		}
	}
	return fmt.Sprintf("%x", framed)
}

// DeadLetters lists the rows that `skip` passed over. They have no partition
// or offset, since they never reached their topic.
func (c *Capture) DeadLetters(ctx context.Context) ([]api.DeadLetter, error) {
	topic := SkippedTopic(c.opts.Pipeline)
	if found, err := c.describe(ctx, topic); err != nil || len(found) == 0 {
		return nil, err
	}
	var letters []api.DeadLetter
	err := c.opts.Kafka.ReadLog(ctx, topic, func(r *kgo.Record) error {
		letters = append(letters, api.DeadLetter{
			Topic: header(r, letterTopic), Partition: -1, Offset: -1, Key: c.keyJSON(ctx, r.Key),
			Time: r.Timestamp, Stage: header(r, letterStage), Reason: header(r, letterMessage),
		})
		return nil
	})
	return letters, err
}
