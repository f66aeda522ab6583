package s3

import (
	"context"
	"fmt"
	"hash/crc32"
	"math"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/rowcast/rowcast/internal/fault"
	"github.com/rowcast/rowcast/schema/avro"
	"github.com/rowcast/rowcast/sink"
)

// Hive returns the statements that put a table over each of a topic's folders,
// with partition projection for Athena, and a view of the current rows over
// those. plan is the table's present schema; its folder need not exist yet.
func (s *Store) Hive(ctx context.Context, topic *sink.Topic, plan *avro.Plan) (text string, err error) {
	err = s.withBucket(ctx, func(b *bucket) error {
		l, err := s.layout(ctx, b, topic.Name)
		if err == nil {
			text, err = s.hiveText(ctx, b, l, topic, compileTable(plan, false, s.cfg.format()))
		}
		return err
	})
	return text, err
}

func (s *Store) hiveText(ctx context.Context, b *bucket, l layout, topic *sink.Topic, t *table) (string, error) {
	for _, column := range topic.Key {
		if !slices.ContainsFunc(t.plan.Row.Fields, func(f avro.Field) bool { return f.Column == column }) {
			return "", fault.Block(fault.BadConfig, "pin a schema that has that column, or none",
				"the files of %s are written without %s, which is in its key", topic.Table, column)
		}
	}
	present := t.shape
	present.Key = firstNames(l.live(topic), topic.Key)
	if _, changed := l.place(topic.Name, demand{present, math.MaxInt64, true}); changed != nil {
		l = *changed
	}
	var text strings.Builder
	var selects []string
	for _, f := range l.live(topic) {
		if column := respelled(f, t); column != "" {
			return "", fault.Block(fault.BadConfig, "run `rowcast rebuild "+s.env.Name+" "+topic.Table+"` to have all rows in one format",
				"column %s has one form in the %s files of %s and another in %s, and no view can join them", column, f.Format, b.url(f.Name), present.Format)
		}
		name := sqlName(topic.Table) + "_changes" + strings.ReplaceAll(versionSuffix.FindString(f.Name), ".", "_")
		since, err := firstDay(ctx, b, f)
		if err != nil {
			return "", err
		}
		text.WriteString(createTable(name, f, b.url(f.Name+"/"), since))
		selects = append(selects, selectChanges(name, f, t)...)
	}
	text.WriteString(createView(topic, t, present.Key, selects))
	return text.String(), nil
}

// firstDay returns where a folder's projection starts. Athena would pass over
// earlier days in silence, so it leaves a year for partitions that lag.
func firstDay(ctx context.Context, b *bucket, f folder) (time.Time, error) {
	day, prefix := time.Now().UTC(), f.Name+"/"+dateColumn+"="
	objects, _, err := b.page(ctx, prefix, "", 1)
	for _, o := range objects {
		if first, err := time.Parse(time.DateOnly, path.Dir(strings.TrimPrefix(o.key, prefix))); err == nil && first.Before(day) {
			day = first
		}
	}
	return day.AddDate(-1, 0, 0), err
}

var outsideSQLName = regexp.MustCompile(`[^a-z0-9_]`)

// sqlName keeps to the characters that every metastore takes in a table's name.
// A digest tells apart the tables whose names lose more than their dot by that.
func sqlName(table string) string {
	lower := strings.ToLower(table)
	name := outsideSQLName.ReplaceAllString(lower, "_")
	if name != strings.Replace(lower, ".", "_", 1) {
		name += fmt.Sprintf("_%08x", crc32.ChecksumIEEE([]byte(table)))
	}
	return name
}

// backquote quotes a name for Hive, and doubleQuote for Trino.
func backquote(name string) string   { return "`" + strings.ReplaceAll(name, "`", "``") + "`" }
func doubleQuote(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }

var hiveEscapes = strings.NewReplacer(`\`, `\\`, `'`, `\'`)

func hiveString(s string) string { return "'" + hiveEscapes.Replace(s) + "'" }

var storageClauses = map[Format]string{
	Parquet:   "STORED AS PARQUET",
	Avro:      "STORED AS AVRO",
	JSONLines: "ROW FORMAT SERDE 'org.apache.hive.hcatalog.data.JsonSerDe'\nSTORED AS TEXTFILE",
}

func createTable(name string, f folder, location string, since time.Time) string {
	properties := []string{
		"'projection.enabled'='true'",
		"'projection.dt.type'='date'",
		"'projection.dt.format'='yyyy-MM-dd'",
		"'projection.dt.range'='" + since.Format(time.DateOnly) + ",NOW+1DAY'",
		"'storage.location.template'=" + hiveString(location+"dt=${dt}/"),
	}
	if f.Format == Avro {
		properties = append(properties, "'avro.schema.literal'="+hiveString(f.Schema))
	}
	return fmt.Sprintf("CREATE EXTERNAL TABLE IF NOT EXISTS %s (\n  %s\n)\nPARTITIONED BY (`dt` string)\n%s\nLOCATION %s\nTBLPROPERTIES (\n  %s\n);\n\n",
		backquote(name), strings.Join(hiveColumns(f), ",\n  "), storageClauses[f.Format], hiveString(location), strings.Join(properties, ",\n  "))
}

func hiveColumns(f folder) []string {
	var columns []string
	if f.Format == Avro {
		for _, c := range f.Columns {
			columns = append(columns, backquote(c.Name)+":"+c.Hive)
		}
		row := "struct<" + strings.Join(columns, ",") + ">"
		return []string{
			"`before` " + row, "`after` " + row,
			"`source` struct<`version`:string,`connector`:string,`name`:string,`ts_ms`:bigint,`snapshot`:string,`db`:string," +
				"`table`:string,`server_id`:bigint,`gtid`:string,`file`:string,`pos`:bigint,`row`:int,`seq`:bigint>",
			"`op` string", "`ts_ms` bigint", "`verbatim` map<string,string>",
		}
	}
	for _, c := range slices.Concat(f.Columns, compileChangeColumns(f.Format)) {
		columns = append(columns, backquote(c.Name)+" "+c.Hive)
	}
	return columns
}

func compileChangeColumns(format Format) []typedName {
	var columns []typedName
	for _, c := range compileTable(nil, false, format).columns {
		columns = append(columns, c.typedName(c.name, format))
	}
	return columns
}
