package pipeline

import (
	"context"

	"github.com/rowcast/rowcast/internal/api"
	"github.com/rowcast/rowcast/pipeline/deliver"
	"github.com/rowcast/rowcast/pipeline/state"
	"github.com/rowcast/rowcast/source/mysql"
)

// Check tries what each worker needs, and changes nothing. Of env it uses only
// Cluster, Kafka and Log. With kafkaDown it leaves out what would wait for Kafka.
func Check(ctx context.Context, env Env, cfg Config, kafkaDown bool) []api.Section {
	var sections []api.Section
	var tables []*state.Table
	source := api.Section{Name: "pipeline " + cfg.Name}
	if cfg.Capture.Source != nil {
		if kafkaDown {
			source.Findings, _ = mysql.NewInspector(*cfg.Capture.Source.MySQL).Check(ctx)
		} else {
			source.Findings, tables = newCapture(env, cfg.Name, cfg.Capture).Check(ctx)
		}
		for _, t := range tables {
			source.Tables = append(source.Tables, t.Describe())
		}
		sections = append(sections, source)
	}
	for _, settings := range cfg.Sinks {
		section := api.Section{Name: "sink " + api.WorkerName(cfg.Name, settings.Name)}
		if sink, err := deliver.New(settings, sinkOptions(env, cfg, settings.Name)); err != nil {
			section.Findings = []api.Finding{api.Failed("settings", err, "")}
		} else {
			section.Findings = sink.Check(ctx, tables)
			sink.Close()
		}
		sections = append(sections, section)
	}
	return sections
}
