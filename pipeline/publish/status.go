package publish

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/rowcast/rowcast/internal/api"
	"github.com/rowcast/rowcast/pipeline/state"
)

// Status returns the source's progress, without waiting for anything.
func (c *Capture) Status() api.Capture {
	status := api.Capture{Rows: c.rows.Load(), Bytes: c.bytes.Load(), DeadLetters: c.deadLetters.Load()}
	s := c.latest()
	var lag time.Duration
	if s != nil {
		lag = s.describeProgress(&status)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if status.Connected {
		c.freshAt = time.Now().Add(-lag)
	}
	status.LagSeconds = time.Since(c.freshAt).Round(time.Millisecond).Seconds()
	status.ThinRows += c.thinRows
	return status
}

func (s *session) describeProgress(status *api.Capture) (lag time.Duration) {
	from := s.source.Status()
	status.ThinRows, status.Warnings = from.ThinRows, slices.Clone(from.Warnings)
	if from.Retention != nil {
		status.RetentionSeconds = new(from.Retention.Seconds())
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	o := s.outbox
	status.Connected = o.connected && s.live.Err() == nil
	if o.position != nil {
		status.Position = api.Position{File: o.position.File, Offset: o.position.Offset, GTIDs: o.position.GTIDs}
	}
	for _, t := range s.queue.tasks {
		read := t.describe()
		status.Reads, status.Loading = append(status.Reads, read), status.Loading || read.Kind == "load"
	}
	status.Warnings = append(status.Warnings, s.queue.warnings...)
	if status.Connected {
		status.Warnings = append(status.Warnings, s.opts.Config.strays(s.state.Tables)...)
	}
	if !o.oldest.IsZero() {
		return from.Lag + time.Since(o.oldest)
	}
	return from.Lag
}

// strays lists the settings that name no table on which they could act.
func (c Config) strays(tables tableSet) []string {
	var warnings []string
	for _, name := range slices.Sorted(maps.Keys(c.unmatched(tables))) {
		warnings = append(warnings, fmt.Sprintf("table_options names %s, which is not a captured table", name))
	}
	for _, stream := range c.Streams {
		missing := maps.Clone(stream.Key)
		for _, t := range tables {
			if !t.Dropped && !t.Released && t.Held == "" {
				name, _, _ := stream.entryOf(t)
				delete(missing, name)
			}
		}
		for _, name := range slices.Sorted(maps.Keys(missing)) {
			warnings = append(warnings, fmt.Sprintf("stream %s names %s, which is not a published table", stream.Topic, name))
		}
	}
	return warnings
}

// refreshReason marks the loads that an operator asked for.
const refreshReason = "asked for"

func (t *task) describe() api.Read {
	read := api.Read{Table: t.Table.String(), Kind: "load", Reason: t.Reason, Rows: t.Rows, Estimate: t.estimate}
	switch {
	case t.Paced || t.Kind == state.Compare:
		read.Kind = "reconcile"
	case t.Reason == refreshReason:
		read.Kind = "refresh"
	}
	if t.estimate > 0 && t.Where == "" {
		// The estimate is InnoDB's, and may be low.
		read.Percent = min(100*float64(t.Rows)/float64(t.estimate), 99)
		if t.run != nil && t.run.rows > 0 {
			read.SecondsLeft = time.Since(t.run.began).Seconds() * float64(max(t.estimate-t.Rows, 0)) / float64(t.run.rows)
		}
	}
	return read
}

// Tables lists the captured tables as this node last knew them. It is empty
// until the first attempt has read the state.
func (c *Capture) Tables() []api.Table {
	s := c.latest()
	if s == nil {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	var tables []api.Table
	for _, t := range s.state.Sorted() {
		if !t.Released {
			tables = append(tables, t.Describe())
		}
	}
	return tables
}
