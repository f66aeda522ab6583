package main

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rowcast/rowcast/internal/api"
)

func (c *cli) schemas() *cobra.Command {
	var hive api.Args
	hiveCmd := report(c, "hive PIPELINE DB.TABLE", "Print the Hive table over a table's files", api.GetHive, &hive,
		func(p *printer, h api.Hive) { p.line("%s", strings.TrimSpace(h.SQL)) }, nil)
	hiveCmd.Flags().StringVar(&hive.Worker, "sink", "", "the `NAME` of the S3 sink; by default the first that holds the table")
	return group("schemas", "See and steer the versions of tables",
		report(c, "history PIPELINE DB.TABLE", "List each DDL with its position, subject version, ID and difference", api.GetHistory, &api.Args{}, showHistory, nil),
		report(c, "check PIPELINE STATEMENT", "Say what an ALTER or a migration would do, before it is run", api.CheckAlter, &api.Args{}, showImpacts, wouldBlock),
		c.action("accept PIPELINE [STATEMENT]", "Let the waiting breaking change through, or a coming one", api.Accept, &api.Args{}),
		c.action("pin PIPELINE DB.TABLE ID", "Write a table's rows under an earlier schema again", api.Pin, &api.Args{}),
		c.action("unpin PIPELINE DB.TABLE", "Write a table's rows under its current schema again", api.Unpin, &api.Args{}),
		hiveCmd,
	)
}

func showHistory(p *printer, versions []api.Version) {
	for _, v := range versions {
		p.gap()
		p.line("Version %d of %s, %s, at %s", v.Version, v.Table, moment(v.Time), place(v.Position))
		p.tinted(faint, "  schema ID %d, version %d of subject %s", v.SchemaID, v.SubjectVersion, v.Subject)
		p.line("  %s", strings.ReplaceAll(v.DDL, "\n", "\n  "))
		showDiff(p, v.Diff, v.Breaking)
	}
}

func showDiff(p *printer, diff, breaking []string) {
	colors := map[string]color{"+": green, "-": red, "~": yellow}
	for _, line := range diff {
		p.tinted(colors[line[:min(len(line), 1)]], "  %s", line)
	}
	for _, reason := range breaking {
		p.tinted(red, "  breaking: %s", reason)
	}
}

func blocks(i api.Impact) bool { return len(i.Breaking) > 0 && !i.Accepted }

func wouldBlock(impacts []api.Impact) bool { return slices.ContainsFunc(impacts, blocks) }

func showImpacts(p *printer, impacts []api.Impact) {
	if len(impacts) == 0 {
		p.line("The statement changes no captured table.")
	}
	for _, i := range impacts {
		p.gap()
		switch {
		case blocks(i):
			p.tinted(red, "%s: breaking; the pipeline would block until `rowcast schemas accept`", i.Table)
		case len(i.Breaking) > 0:
			p.tinted(yellow, "%s: breaking, and accepted", i.Table)
		default:
			p.tinted(green, "%s: compatible", i.Table)
		}
		showDiff(p, i.Diff, i.Breaking)
		switch {
		case i.ResentRows > 0:
			p.line("  about %s would be sent again", count(i.ResentRows, "row"))
		case i.Reconciles:
			p.line("  the table would be compared with its topic, and the rows that differ sent again")
		default:
			p.line("  no row would be sent again")
		}
	}
}
