package main

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/rowcast/rowcast/internal/api"
)

// mostLines bounds each list under the table; --json has everything.
const mostLines = 8

var stateColors = map[api.State]color{
	api.StateRunning: green, api.StateSnapshotting: green, api.StatePaused: yellow, api.StateRetrying: yellow, api.StateBlocked: red,
}

func (c *cli) status() *cobra.Command {
	short := "Show each worker's state, position, lag and cause"
	return c.withJSON(c.remote("status [PIPELINE]", short, &api.Args{}, func(ctx context.Context, client api.Client, args api.Args) error {
		ctx, cancel := context.WithTimeout(ctx, patience)
		defer cancel()
		status, err := api.GetStatus.Do(ctx, client, args)
		if err != nil {
			return err
		}
		return output(c, status, showStatus)
	}))
}

func showStatus(p *printer, status api.Status) {
	if len(status.Pipelines) == 0 {
		p.line("No pipelines.")
	} else {
		showWorkers(p, status)
	}
	for _, pipeline := range status.Pipelines {
		showDetails(p, pipeline)
	}
	if len(status.Nodes) > 1 {
		p.gap()
		var rows [][]cell
		for _, n := range status.Nodes {
			up := cell{span(time.Since(n.Started).Seconds()), plain}
			if n.Error != "" {
				up = cell{"no answer", red}
			}
			rows = append(rows, append(cells(n.ID, n.URL, n.Version), up))
		}
		p.table([]string{"NODE", "URL", "VERSION", "UP"}, rows)
	}
	if len(status.Warnings) > 0 {
		p.gap()
		p.warnings(status.Warnings)
	}
}

func showWorkers(p *printer, status api.Status) {
	var rows [][]cell
	add := func(name, kind string, w api.Worker, lag float64, written int64, position, node string) {
		row := append(cells(name, kind), cell{string(w.State), stateColors[w.State]})
		rows = append(rows, append(row, cells(span(time.Since(w.Since).Seconds()), span(lag), number(written), position, node)...))
	}
	for _, pipeline := range status.Pipelines {
		if s := pipeline.Source; s != nil {
			add(pipeline.Name, "mysql", s.Worker, s.LagSeconds, s.Rows, place(s.Position), s.Node)
		}
		for _, s := range pipeline.Sinks {
			position := ""
			if s.LagRecords > 0 {
				position = number(s.LagRecords) + " behind"
			}
			add(pipeline.Name+"/"+s.Name, s.Kind, s.Worker, s.LagSeconds, s.Rows, position, "")
		}
	}
	header := []string{"WORKER", "KIND", "STATE", "FOR", "LAG", "ROWS", "POSITION"}
	if len(status.Nodes) > 1 {
		header = append(header, "OWNER")
	}
	p.table(header, rows)
}

func showDetails(p *printer, pipeline api.Pipeline) {
	for name, w := range pipeline.Workers() {
		if w.Cause == "" {
			continue
		}
		p.gap()
		p.tinted(stateColors[w.State], "%s is %s: %s", api.WorkerName(pipeline.Name, name), w.State, w.Cause)
		if w.Fix != "" {
			p.line("  fix: %s", w.Fix)
		}
	}
	reads, notes := notesOf(pipeline)
	if len(reads)+len(notes)+len(pipeline.Warnings) == 0 {
		return
	}
	p.gap()
	p.line("%s:", pipeline.Name)
	for _, warning := range pipeline.Warnings {
		p.tinted(yellow, "  %s", warning)
	}
	for _, lines := range [][]string{reads, notes} {
		for _, line := range lines[:min(len(lines), mostLines)] {
			p.line("  %s", line)
		}
		if len(lines) > mostLines {
			p.tinted(faint, "  and %d more, which --json lists", len(lines)-mostLines)
		}
	}
}

func notesOf(pipeline api.Pipeline) (reads, notes []string) {
	deadLetters := func(worker string, n int64) {
		if n > 0 {
			notes = append(notes, fmt.Sprintf("%s; see `rowcast dlq list %s`", count(n, "dead letter"), api.WorkerName(pipeline.Name, worker)))
		}
	}
	if s := pipeline.Source; s != nil {
		for _, r := range s.Reads {
			reads = append(reads, r.Kind+" of "+r.Table+": "+progress(r))
		}
		if s.RetentionSeconds != nil {
			notes = append(notes, "MySQL keeps the position's binlog for another "+span(*s.RetentionSeconds))
		}
		notes = append(notes, s.Warnings...)
		deadLetters(api.SourceName, s.DeadLetters)
	}
	for _, s := range pipeline.Sinks {
		for _, note := range s.Notes {
			notes = append(notes, s.Name+": "+note)
		}
		deadLetters(s.Name, s.DeadLetters)
	}
	for _, t := range pipeline.Tables {
		if t.Held != "" {
			notes = append(notes, t.Table+" is held back: "+t.Held)
		}
		if t.PinnedID != 0 {
			notes = append(notes, fmt.Sprintf("%s is pinned to schema %d", t.Table, t.PinnedID))
		}
		for _, note := range t.Notes {
			notes = append(notes, t.Table+": "+note)
		}
	}
	return reads, notes
}

func progress(r api.Read) string {
	text := count(r.Rows, "row")
	if r.Percent > 0 {
		text += fmt.Sprintf(", %.0f%%", r.Percent)
	}
	if r.SecondsLeft > 0 {
		text += ", " + span(r.SecondsLeft) + " left"
	}
	return text
}
