package s3_test

import (
	"regexp"
	"testing"

	hamba "github.com/hamba/avro/v2"

	"github.com/rowcast/rowcast/schema"
	"github.com/rowcast/rowcast/sink/s3"
)

func (l *lake) hive(present version) (string, error) {
	return l.newStore().Hive(l.t.Context(), l.topic, must(l.plans.Get(l.t.Context(), present.value)))
}

func TestTablesWithUnusualNamesGetStatementsOfTheirOwn(t *testing.T) {
	t.Parallel()
	l := newLake(t)
	plan := must(l.plans.Get(t.Context(), l.version(idField, itemField).value))
	declared := regexp.MustCompile("(?:TABLE IF NOT EXISTS `|VIEW \")([a-z0-9_]+)[`\"] ")
	owners := map[string]string{}
	for _, table := range []string{"shop.a_b", "shop.a-b", "shop.a.b", "shop.a`b", "shop.订单", "shop.客户"} {
		l.topic.Table = table
		names := declared.FindAllStringSubmatch(must(l.newStore().Hive(t.Context(), l.topic, plan)), -1)
		requireEqual(t, len(names), 2)
		for _, name := range names {
			requireEqual(t, owners[name[1]], "")
			owners[name[1]] = table
		}
	}
	requireEqual(t, owners["shop_a_b"]+" "+owners["shop_a_b_changes"], "shop.a_b shop.a_b")
}

func TestTheSchemaOfAnAvroTableReadsAllFilesOfItsFolder(t *testing.T) {
	t.Parallel()
	l := newLake(t)
	l.cfg.Format = s3.Avro
	narrow, wide := l.version(idField, field("n", schema.WireInt), itemField), l.version(idField, field("n", schema.WireLong), itemField)
	shorter, text := l.version(idField, field("n", schema.WireLong)), l.version(idField, field("n", schema.WireString))
	requireReads := func(present version, written ...version) {
		t.Helper()
		parse := func(text string) hamba.Schema { return must(hamba.ParseWithCache(text, "", &hamba.SchemaCache{})) }
		literal := regexp.MustCompile(`'avro.schema.literal'='(.*)'`).FindStringSubmatch(must(l.hive(present)))[1]
		for _, v := range written {
			requireEqual(t, hamba.NewSchemaCompatibility().Compatible(parse(literal), parse(l.schemas[v.value-1])), nil)
		}
	}
	l.change(narrow, "c", nil, row{1, 1, "tea"})
	l.drain()
	requireReads(wide, narrow, wide) // before its first file
	l.change(wide, "c", nil, row{2, 1 << 40, "tea"})
	l.change(shorter, "c", nil, row{3, 1})
	l.change(narrow, "d", row{1, 1, "tea"}, nil) // as a repair sends it
	l.change(text, "c", nil, row{4, "one"})
	l.drain()
	requireReads(text, narrow, wide, shorter)
}

func TestNoViewJoinsFormatsThatSpellAColumnDifferently(t *testing.T) {
	t.Parallel()
	l := newLake(t)
	v := l.version(idField, field("item", schema.WireBytes))
	for _, format := range []s3.Format{s3.Avro, s3.Parquet} {
		l.cfg.Format = format
		l.insert(v, 1)
		l.drain()
	}
	requireMention(t, must(l.hive(v)), `"after"."item" AS "item"`, `SELECT "id", "item", `)

	l.cfg.Format = s3.JSONLines
	_, err := l.hive(v)
	requireMention(t, err, "column item", "rowcast rebuild shop/lake shop.orders")
	requireEqual(t, l.newStore().Rebuild(t.Context(), l.topic, []int64{2}), nil)
	l.drain()
	requireMention(t, must(l.hive(v)), `SELECT "id", "item", `)
}
