//go:build e2e

package differential

import (
	"fmt"
	"slices"
	"strings"

	"github.com/rowcast/rowcast/internal/kafka"
	"github.com/rowcast/rowcast/pipeline/state"
	"github.com/rowcast/rowcast/schema"
	"github.com/rowcast/rowcast/test/chains"
	"github.com/rowcast/rowcast/test/rig"
	"github.com/rowcast/rowcast/test/rig/readback"
)

// A moment is what SELECT gave when a table's topic was complete up to an offset.
type moment struct {
	topic string
	end   int64
	rows  []readback.Row
	// written is what SELECT gave after the writes that came before the ALTER.
	written []readback.Row
	// reread is where the topic ended then, if those writes may not have been streamed.
	reread int64
}

// write has each chain write. A table whose rows are read again, as MariaDB
// logs them wrongly, gets the time for that before its next ALTER.
func (b *batch) write() {
	b.each((*follower).write)
	if b.daemon == nil || !slices.ContainsFunc(b.followers, (*follower).mayReread) {
		return
	}
	b.wait()
	ends, err := b.rig.Admin().ListEndOffsets(b.Context())
	b.rig.Must(err)
	for _, f := range b.followers {
		if f.mayReread() {
			f.reread = ends[f.moments[len(f.moments)-1].topic][0].Offset
		}
	}
}

func (f *follower) mayReread() bool {
	columns := f.chain.Table.Columns
	numbered := slices.ContainsFunc(columns, func(c chains.Column) bool { return strings.Contains(c.Extra, "auto_increment") })
	return f.server.MariaDB && slices.ContainsFunc(columns, func(c chains.Column) bool {
		kind := catalogType(c).Kind
		large := kind == schema.Text || kind == schema.Blob || kind == schema.Geometry
		return c.Generated() && (numbered || large && f.chain.Table.Versioned)
	})
}

// settle waits for the daemon, checks the definitions that it has stored, and
// notes where each topic ends.
func (b *batch) settle() {
	if b.daemon == nil {
		return
	}
	b.wait()
	stored, err := state.Read(b.Context(), kafka.Config{Brokers: b.rig.Kafka().Direct}, state.Topic(b.rig.Name, b.pipeline.Name))
	b.rig.Must(err)
	ends, err := b.rig.Admin().ListEndOffsets(b.Context())
	b.rig.Must(err)
	b.each(func(f *follower) error {
		table := stored.Tables[schema.TableID{DB: b.server.Database, Name: f.chain.Table.Name}]
		if table == nil || !table.Live() {
			return fmt.Errorf("the table is not published: %+v", table)
		}
		f.moments = append(f.moments, moment{table.Topic, ends[table.Topic][0].Offset, f.rows, f.written, f.reread})
		f.reread = 0
		return f.agrees("the daemon", table.Definition, f.found() || f.printed)
	})
}

// compareTopics replays the chain's topics to each of its moments. A table that
// was renamed has several.
func (f *follower) compareTopics() error {
	topics := map[string]*readback.Topic{}
	for i, m := range f.moments {
		if topics[m.topic] == nil {
			topics[m.topic] = f.daemon.ReadTopic(m.topic)
			if err := topics[m.topic].CheckOnce(); err != nil {
				return err
			}
		}
		// An ALTER may have all rows read again, which would cover up a wrong value from the binlog.
		if i > 0 {
			previous := f.moments[i-1]
			end := max(previous.end, m.reread)
			for _, r := range topics[previous.topic].Records {
				if r.Streamed() && r.Op != "t" && (r.Offset < m.end || m.topic != previous.topic) {
					end = max(end, r.Offset+1)
				}
			}
			if err := f.compareTopic(topics[previous.topic], end, m.written); err != nil {
				return fmt.Errorf("the topic before ALTER %d: %w", i, err)
			}
		}
		if err := f.compareTopic(topics[m.topic], m.end, m.rows); err != nil {
			return fmt.Errorf("the topic after ALTER %d: %w", i, err)
		}
	}
	return nil
}

func (f *follower) compareTopic(topic *readback.Topic, end int64, want []readback.Row) error {
	f.topicStates.Add(1)
	f.tally.rows.Add(int64(len(want)))
	part := readback.Topic{Records: slices.DeleteFunc(slices.Clone(topic.Records), func(r readback.Record) bool { return r.Offset >= end })}
	got, err := part.Rows()
	if err != nil {
		return err
	}
	return readback.Diff(want, got)
}

// wait shows the script of the chain that stopped the pipeline, if one did.
func (b *batch) wait() {
	result := b.daemon.Run("wait", b.pipeline.Name, "--timeout", rig.Patience.String())
	b.each(func(f *follower) error {
		if strings.Contains(result.Stderr, fmt.Sprintf(".t%d_", f.seed)) {
			return result.Err()
		}
		return nil
	})
	b.rig.Must(result.Err())
}
