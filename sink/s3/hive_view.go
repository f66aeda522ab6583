package s3

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/rowcast/rowcast/sink"
)

// createView folds the changes that selects read into the table's rows. first
// has the names that the key's columns began with.
func createView(topic *sink.Topic, t *table, first, selects []string) string {
	var names []string
	for _, c := range t.columns[:t.own] {
		names = append(names, doubleQuote(c.name))
	}
	columns := strings.Join(names, ", ")
	fold := foldKeyless(columns)
	if len(topic.Key) > 0 {
		fold = foldByKey(columns, topic, first, t)
	}
	return fmt.Sprintf("-- The current rows, in the SQL of Athena and Trino.\nCREATE OR REPLACE VIEW %s AS\nWITH changes AS (\n  %s\n)\n%s;\n",
		doubleQuote(sqlName(topic.Table)), strings.Join(selects, "\n  UNION ALL\n  "), fold)
}

// foldByKey keeps each key's last change. A zero date is null, so in a key its
// text stands for it. A row with neither is older than the column's name, unless
// the column is nullable and no such row is left.
func foldByKey(columns string, topic *sink.Topic, first []string, t *table) string {
	var parts, present []string
	for i, f := range t.plan.Row.Fields {
		if !slices.Contains(topic.Key, f.Column) {
			continue
		}
		c := t.columns[i]
		part := doubleQuote(c.name)
		if c.kind == kindDate || c.kind == kindTimestamp {
			part = fmt.Sprintf("coalesce(CAST(%s AS varchar)", part)
			for _, entry := range []string{c.name, "after." + f.Name, "before." + f.Name} {
				part += fmt.Sprintf(`, CASE WHEN contains(map_keys("_verbatim"), '%s') THEN "_verbatim"['%[1]s'] END`, strings.ReplaceAll(entry, "'", "''"))
			}
			part += ")"
		}
		if parts = append(parts, part); c.source == c.value || topic.KeySince == 0 && !slices.Contains(first, f.Column) {
			present = append(present, part+" IS NOT NULL")
		}
	}
	if topic.KeySince > 0 {
		present = append(present, fmt.Sprintf(`"_seq" >= %d`, topic.KeySince))
	}
	return fmt.Sprintf(`SELECT %s FROM (
  SELECT *, row_number() OVER (PARTITION BY %s ORDER BY "_seq" DESC) AS "_op_rank"
  FROM changes WHERE %s
) ranked WHERE "_op_rank" = 1 AND "_op" <> 'd'`, columns, strings.Join(parts, ", "), cmp.Or(strings.Join(present, " AND "), "true"))
}

// foldKeyless keeps, of equal rows since the last truncation, as many as were
// added and not deleted.
func foldKeyless(columns string) string {
	return fmt.Sprintf(`SELECT %[1]s FROM (
  SELECT *, row_number() OVER (PARTITION BY %[1]s ORDER BY "_seq") AS "_op_rank",
    sum(CASE WHEN "_op" = 'd' THEN -1 ELSE 1 END) OVER (PARTITION BY %[1]s) AS "_op_count"
  FROM changes WHERE "_seq" > (SELECT coalesce(max("_seq"), 0) FROM changes WHERE "_op" = 't')
) ranked WHERE "_op_rank" <= "_op_count"`, columns)
}

// selectChanges reads a folder as flat rows of the present columns.
func selectChanges(table string, f folder, t *table) []string {
	if f.Format != Avro {
		cells := presentCells(f, t, func(i int) (string, string) { return t.columns[i].name, doubleQuote(t.columns[i].name) })
		return []string{fmt.Sprintf(`SELECT %s, "_op", "_seq", "_verbatim" FROM %s`, cells, doubleQuote(table))}
	}
	image := func(name, op, when string) string {
		fields := t.plan.Row.Fields
		cells := presentCells(f, t, func(i int) (string, string) {
			return fields[i].Name, doubleQuote(name) + "." + doubleQuote(fields[i].Name)
		})
		return fmt.Sprintf(`SELECT %s, %s AS "_op", "source"."seq" AS "_seq", "verbatim" AS "_verbatim" FROM %s WHERE %s`, cells, op, doubleQuote(table), when)
	}
	deletes := `"op" = 'd'`
	if len(f.Key) == 0 {
		deletes = `"op" IN ('d', 'u')`
	}
	return []string{image("after", `"op"`, `"op" <> 'd'`), image("before", "'d'", deletes)}
}

// respelled returns a column that a folder of another format holds in another
// form, such as a date or bytes as text. No cast turns one into the other.
func respelled(f folder, t *table) string {
	known := f.byName()
	for i, want := range t.shape.Columns {
		name := t.columns[i].name
		if f.Format == Avro {
			name = t.plan.Row.Fields[i].Name
		}
		if have := known[strings.ToLower(name)]; have.Type == want.Type && have.Hive != want.Hive {
			return t.columns[i].name
		}
	}
	return ""
}

var trinoTypes = map[string]string{"string": "varchar", "binary": "varbinary", "float": "real"}

// presentCells lists the present columns as a folder holds them. locate gives
// the i-th one's name in the folder, and the expression that reads it.
func presentCells(f folder, t *table, locate func(i int) (name, cell string)) string {
	known := f.byName()
	cells := make([]string, t.own)
	for i, want := range t.shape.Columns {
		name, cell := locate(i)
		switch have, ok := known[strings.ToLower(name)]; {
		case ok && have.Hive == want.Hive:
		case ok && castable(have.Hive, want.Hive):
			cell = fmt.Sprintf("TRY_CAST(%s AS %s)", cell, cmp.Or(trinoTypes[want.Hive], want.Hive))
		default:
			cell = "NULL"
		}
		if cells[i] = cell; cell != doubleQuote(t.columns[i].name) {
			cells[i] += " AS " + doubleQuote(t.columns[i].name)
		}
	}
	return strings.Join(cells, ", ")
}

// castable reports whether Trino has a cast between two types. Any other
// change of type converts the values, and sends every row again.
func castable(from, to string) bool {
	numeric := func(t string) bool {
		return t == "bigint" || t == "float" || t == "double" || strings.HasPrefix(t, "decimal")
	}
	scalar := func(t string) bool { return !strings.Contains(t, "<") && t != "binary" }
	return numeric(from) && numeric(to) || from == "string" && scalar(to) || to == "string" && scalar(from)
}
