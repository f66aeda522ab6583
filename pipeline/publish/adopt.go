package publish

import (
	"context"
	"errors"
	"slices"
	"strconv"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/rowcast/rowcast/internal/fault"
	"github.com/rowcast/rowcast/internal/kafka"
	"github.com/rowcast/rowcast/schema"
	"github.com/rowcast/rowcast/schema/avro"
	"github.com/rowcast/rowcast/sink"
	"github.com/rowcast/rowcast/sink/consume"
)

// lastOffsets is how far back a partition is first read to learn who wrote it.
const lastOffsets = 16

// adopt looks into the topics that the state does not know. It goes on in one
// that this pipeline wrote before, above its last seq, and refuses any other.
func (e *emitter) adopt(plans []*plan, streams []string) error {
	owners, partitioner := map[string]*plan{}, newPartitioner()
	names := slices.DeleteFunc(streams, func(name string) bool { return e.state.Streams[name].TopicID == e.topics[name].ID })
	for _, p := range plans {
		if p.next.TopicID != e.topics[p.next.Topic].ID {
			owners[p.next.Topic], names = p, append(names, p.next.Topic)
		}
	}
	return e.eachLastRecord(e.live, e.log.Client(), names, func(r *kgo.Record) error {
		p := owners[r.Topic]
		seq, err := e.ownSeq(r, p)
		if err != nil {
			return err
		}
		if e.seq = max(e.seq, seq); p != nil {
			p.oldKeyID, _, _ = avro.Unframe(r.Key) // stays 0 in a keyless topic
			p.misplaced = p.misplaced || r.Key != nil && int(r.Partition) != partitioner.Partition(r, int(e.topics[r.Topic].Partitions))
			p.adopting()
		}
		return nil
	})
}

// ownSeq returns the seq of a record of this pipeline, and of p's table if p is given.
func (e *emitter) ownSeq(r *kgo.Record, p *plan) (int64, error) {
	foreign := fault.Block(fault.ForeignData, "give the pipeline another name, or delete the topic if its records are not needed",
		"topic %s holds records of another producer, such as that at offset %d of partition %d", r.Topic, r.Offset, r.Partition)
	if r.Value == nil {
		seq, err := strconv.ParseInt(header(r, schema.SeqHeader), 10, 64)
		if err != nil {
			return 0, foreign
		}
		return seq, nil
	}
	plan, data, err := e.plans.Unframe(e.live, r.Value)
	if err != nil && !errors.Is(err, avro.ErrUndecodable) {
		return 0, err
	}
	if err != nil || !plan.Envelope || plan.Type.Field("source") < 0 {
		return 0, foreign
	}
	at := plan.Type.Field("source")
	origin := plan.Type.Fields[at].Type
	cells, err := plan.Type.Cells(nil, data)
	if err != nil || origin.Name != schema.SourceRecord {
		return 0, foreign
	}
	if cells, err = origin.Cells(nil, cells[at]); err != nil {
		return 0, foreign
	}
	holds := func(field, want string) bool {
		return string(cells[origin.Field(field)]) == string(schema.AppendBytes(nil, want))
	}
	if !holds("name", e.opts.Pipeline) || p != nil && (!holds("db", p.ID.DB) || !holds("table", p.ID.Name)) {
		return 0, foreign
	}
	if p != nil {
		p.noteExposed(plan.Row)
	}
	change, err := plan.Locate(data)
	return change.Seq, err
}

// noteExposed notes the hidden columns that an earlier run wrote in the clear.
func (p *plan) noteExposed(row *avro.Type) {
	for _, f := range row.Fields {
		if hidden(p.next, f.Column) && f.MySQLType != string(schema.Hashed) {
			p.next.Exposed = union(p.next.Exposed, []string{f.Column})
		}
	}
}

func header(r *kgo.Record, key string) string {
	for _, h := range r.Headers {
		if h.Key == key {
			return string(h.Value)
		}
	}
	return ""
}

// eachLastRecord yields the last few records of each partition of the topics.
func (c *Capture) eachLastRecord(ctx context.Context, admin *kgo.Client, topics []string, each func(*kgo.Record) error) error {
	if len(topics) == 0 {
		return nil
	}
	adm := kadm.NewClient(admin)
	ends, err := kafka.Offsets(ctx, adm.ListEndOffsets, topics...)
	if err != nil {
		return err
	}
	starts, err := kafka.Offsets(ctx, adm.ListStartOffsets, topics...)
	if err != nil {
		return err
	}
	client, err := c.opts.Kafka.Options()
	if err != nil {
		return err
	}
	var unread []sink.Span
	ends.Each(func(end kadm.ListedOffset) {
		start, _ := starts.Lookup(end.Topic, end.Partition)
		unread = append(unread, sink.Span{Topic: end.Topic, Number: end.Partition, From: start.Offset, To: end.Offset})
	})
	// Compaction leaves nothing of deleted rows, so the last record may lie far back.
	for width := int64(lastOffsets); len(unread) > 0; width *= lastOffsets {
		windows := slices.Clone(unread)
		for i, span := range unread {
			windows[i].From = max(span.From, span.To-width)
			unread[i].To = windows[i].From
		}
		// Another producer's open transaction must be seen, not waited for.
		err := consume.Peek(ctx, client, windows, func(i int, r *kgo.Record) error {
			unread[i].To = unread[i].From
			return each(r)
		})
		if err != nil {
			return err
		}
		unread = slices.DeleteFunc(unread, func(span sink.Span) bool { return span.From >= span.To })
	}
	return nil
}
