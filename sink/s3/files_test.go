package s3_test

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rowcast/rowcast/schema"
	"github.com/rowcast/rowcast/sink"
	"github.com/rowcast/rowcast/sink/s3"
	"github.com/rowcast/rowcast/test/rig/readback"
)

// requireScanAgrees requires what `verify` reads of the files to be what it
// expects of the topic.
func (l *lake) requireScanAgrees() {
	l.t.Helper()
	var got, want []string
	into := func(list *[]string) func(sink.Row) error {
		return func(r sink.Row) error {
			*list = append(*list, fmt.Sprintf("%d %t %t %s %s", r.Seq, r.Deleted, r.Truncate, r.ID, r.Doc))
			return nil
		}
	}
	scanner := l.newStore().Scanner(l.topic)
	requireEqual(l.t, scanner.Scan(l.t.Context(), into(&got)), nil)
	for _, r := range l.log {
		requireEqual(l.t, scanner.Expect(new(l.decode(r)), into(&want)), nil)
	}
	slices.Sort(got)
	slices.Sort(want)
	requireEqual(l.t, got, want)
}

func TestEveryTypeIsExact(t *testing.T) {
	decimal := func(precision, scale int) schema.Shape {
		return schema.Shape{Wire: schema.WireDecimal, Precision: precision, Scale: scale}
	}
	of := func(wire schema.Wire) schema.Shape { return schema.Shape{Wire: wire} }
	long := strings.Repeat("é", 400)
	columns := []struct {
		mysql string
		shape schema.Shape
		cell  row
		want  string
	}{
		{"int", of(schema.WireInt), row{-1 << 31}, "-2147483648"},
		{"bigint", of(schema.WireLong), row{0}, "0"},
		{"decimal", decimal(9, 2), row{"\xff"}, "-0.01"},
		{"decimal", decimal(9, 2), row{strings.Repeat("\xff", 40) + "\xfe"}, "-0.02"},
		{"decimal", decimal(18, 0), row{"\x0d\xe0\xb6\xb3\xa7\x63\xff\xff"}, "999999999999999999"},
		{"bigint", decimal(20, 0), row{"\x00" + strings.Repeat("\xff", 8)}, "18446744073709551615"},
		{"decimal", decimal(38, 30), row{"\x80"}, "-0.000000000000000000000000000128"},
		{"decimal", decimal(65, 1), row{"\x80" + strings.Repeat("\x00", 19)}, "-73075081866545145910184241635814150982796627148.8"},
		{"float", of(schema.WireFloat), row{[]byte{0xcd, 0xcc, 0xcc, 0x3d}}, "0.10000000149011612"},
		{"double", of(schema.WireDouble), row{[]byte{1, 0, 0, 0, 0, 0, 0, 0}}, "5e-324"},
		{"boolean", of(schema.WireBoolean), row{[]byte{0}}, "false"},
		{"date", of(schema.WireDate), row{2932896}, "9999-12-31"},
		{"datetime", of(schema.WireLocalTimestamp), row{-1}, "1969-12-31 23:59:59.999999"},
		{"timestamp", of(schema.WireTimestamp), row{1_000_001}, "1970-01-01 00:00:01.000001"},
		{"time", of(schema.WireLong), row{-3020399000000}, "-3020399000000"},
		{"varchar", of(schema.WireString), row{""}, `""`},
		{"text", of(schema.WireString), row{"\"\n" + long}, `"\"\n` + long + `"`},
		{"blob", of(schema.WireBytes), row{strings.Repeat("\xff", 200)}, "0x" + strings.Repeat("ff", 200)},
		{"vector", of(schema.WireVector), row{2, []byte{0, 0, 0x80, 0x3f, 0, 0, 0x20, 0xc0}, 0}, "[1 -2.5]"},
		{"point", of(schema.WireGeometry), row{4326, "\x01\x01"}, "srid 4326 0x0101"},
	}
	eachFormat(t, func(t *testing.T, l *lake) {
		fields, full, empty, want := []schema.Field{idField}, row{1}, row{2}, readback.Row{"id": "1"}
		var types []string
		for i, c := range columns {
			f := schema.Field{Name: fmt.Sprint("c", i), Shape: c.shape, MySQLType: c.mysql}
			f.Optional, want[f.Name] = true, c.want
			fields, types = append(fields, f), append(types, f.Name, c.mysql)
			full, empty = append(full, optional(c.cell)), append(empty, optional(nil))
		}
		v := l.version(fields...)
		l.change(v, "c", nil, full)
		l.change(v, "c", nil, empty, "after.c10", "1987-00-00")
		l.change(v, "d", full, nil)
		l.drain()
		changes := l.files(types...).Changes()
		requireEqual(t, []readback.Row{changes[0].After, changes[1].After, changes[2].Before},
			[]readback.Row{want, {"id": "2", "c10": "1987-00-00"}, want})
		l.requireScanAgrees()
	})
}

func TestAKeylessTableFoldsAsAMultiset(t *testing.T) {
	eachFormat(t, func(t *testing.T, l *lake) {
		l.topic.Key = nil
		v := l.version(idField)
		l.change(v, "c", nil, row{9})
		l.change(v, "t", nil, nil)
		l.change(v, "r", nil, row{1})
		l.change(v, "r", nil, row{1})
		l.change(v, "u", row{1}, row{2})
		l.drain()
		requireEqual(t, readback.Diff([]readback.Row{{"id": "1"}, {"id": "2"}}, must(l.files().Rows(nil, 0))), nil)
		l.requireScanAgrees()
	})
}

func TestVersionsThatAlternateDoNotRotate(t *testing.T) {
	eachFormat(t, func(t *testing.T, l *lake) {
		narrow, wide := l.version(idField), l.version(idField, itemField)
		for id := range 50 {
			l.change(narrow, "c", nil, row{id})
			l.change(wide, "u", row{id, ""}, row{id, "tea"})
		}
		l.drain()
		l.requireOnce()
		requireEqual(t, len(l.files().In("shop.orders")), 2)
		l.requireScanAgrees()
	})
}

func TestNoFolderMixesTypes(t *testing.T) {
	t.Parallel()
	// In a script, a and b are rows of two types, A and B their deletes, and | a flush.
	for script, want := range map[string][]string{
		"ab":      {"c1", "c2"},
		"aba":     {"c1", "c2", "c3"},
		"a|b|a":   {"c1", "c2", "c3"},
		"aB|b":    {"c1", "d2 c3"},
		"a|b|A|b": {"c1 d3", "c2 c4"},
		"b|A|b":   {"c1 c3", "d2"},
		"abAbAbA": {"c1 d3 d5 d7", "c2 c4 c6"},
	} {
		t.Run(script, func(t *testing.T) {
			t.Parallel()
			l := newLake(t)
			versions := map[string]version{"a": l.version(idField, itemField), "b": l.version(idField, field("item", schema.WireBytes))}
			for step := range strings.SplitSeq(script+"|", "") {
				r := row{int(l.seq) + 1, "tea"}
				if v, isRow := versions[step]; isRow {
					l.change(v, "c", nil, r)
				} else if v, isDelete := versions[strings.ToLower(step)]; isDelete {
					l.change(v, "d", r, nil)
				} else {
					l.drain()
				}
			}
			folders := l.folders()
			requireEqual(t, len(folders), len(want))
			for i, changes := range want {
				requireEqual(t, folders["shop.orders"+[]string{"", ".v2", ".v3"}[i]], changes)
			}
			if files := len(l.files()); files > 4 {
				t.Errorf("there are %d files", files)
			}
		})
	}
}

func TestFilesAreDatedInUTC(t *testing.T) {
	t.Parallel()
	l := newLake(t)
	v := l.version(idField, itemField)
	for _, millis := range []int64{-1, 86_399_999, 86_400_000} {
		l.now = time.UnixMilli(millis)
		l.insert(v, 1)
	}
	l.drain()
	var days []string
	for _, f := range l.files() {
		days = append(days, path.Base(path.Dir(f.Key)))
	}
	requireEqual(t, days, []string{"dt=1969-12-31", "dt=1970-01-01", "dt=1970-01-02"})
	requireMention(t, must(l.newStore().Hive(t.Context(), l.topic, must(l.plans.Get(t.Context(), v.value)))),
		"'projection.dt.range'='1968-12-31,NOW+1DAY'", "LOCATION 's3://lake/cdc/shop.orders/'")
}

func TestRotation(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		interval time.Duration
		bytes    int64
		durable  int64
	}{"by the clock on a quiet topic": {interval: 50 * time.Millisecond, durable: 5}, "by size": {bytes: 30, durable: 4}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			l := newLake(t)
			l.cfg.FlushInterval, l.cfg.FlushBytes = c.interval, c.bytes
			l.insert(l.version(idField, itemField), 5)
			w := l.start()
			must(0, w.read())
			for deadline := time.Now().Add(time.Minute); must(w.Flush(t.Context(), false))[w.partition()] < c.durable; time.Sleep(time.Millisecond) {
				if time.Now().After(deadline) {
					t.Fatal("nothing was flushed")
				}
			}
			requireEqual(t, int64(len(l.files().Changes())), c.durable)
		})
	}
}

func TestDroppedRowsAreLeftToTheNextOwner(t *testing.T) {
	t.Parallel()
	l := newLake(t)
	l.insert(l.version(idField, itemField), 3)
	w := l.start()
	must(0, w.read())
	w.Drop([]sink.Partition{w.partition()})
	requireEqual(t, w.flush(), nil)
	requireEqual(t, l.keys(""), nil)
}

func TestARebuildHoldsOnlyCurrentRows(t *testing.T) {
	eachFormat(t, func(t *testing.T, l *lake) {
		v := l.version(idField, itemField)
		l.change(v, "c", nil, row{1, "secret"})
		l.change(v, "c", nil, row{2, "secret"})
		l.change(v, "u", row{1, "secret"}, row{1, "tea"})
		l.change(v, "d", row{2, "secret"}, nil)
		l.drain()
		w, store := l.start(), l.newStore()
		requireEqual(t, store.Rebuild(t.Context(), l.topic, []int64{int64(len(l.log))}), nil)
		requireEqual[error](t, w.flush(), &sink.Stale{Topics: []string{"shop.orders"}})
		w.Drop([]sink.Partition{w.partition()})
		l.change(v, "c", nil, row{3, "mug"})
		requireEqual(t, errors.Join(w.open(), w.read(), w.flush()), nil)
		requireEqual(t, must(store.Generations(t.Context(), []*sink.Topic{l.topic}))["shop.orders"], w.resume.Generation)
		requireEqual(t, l.folders(), map[string]string{"shop.orders": "c1 c2 u1 d2", "shop.orders.v2": "r1 c3"})
		if text := fmt.Sprint(l.files().In("shop.orders.v2").Changes()); strings.Contains(text, "secret") {
			t.Fatalf("the new folder holds %s", text)
		}
	})
}

func TestARowThatWouldSpoilItsFileIsRejected(t *testing.T) {
	t.Parallel()
	l := newLake(t)
	v := l.version(idField, schema.Field{Name: "price", Wire: schema.WireDecimal, Precision: 2})
	l.change(v, "c", nil, row{1, "\x63"})
	l.change(v, "c", nil, row{2, "\x64"})
	requireEqual(t, l.drain().rejected, []string{"1: column price: a decimal has more digits than its type allows"})
	requireEqual(t, l.folders(), map[string]string{"shop.orders": "c1"})
}

func TestNamesStayText(t *testing.T) {
	t.Parallel()
	l := newLake(t)
	l.cfg.Prefix, l.cfg.Format = "a+b c/é%2F'?#", s3.JSONLines
	l.reader.Prefix = l.cfg.Prefix + "/"
	v := l.version(idField, schema.Field{Name: "dt_", Column: "dt", Shape: itemField.Shape}, schema.Field{Name: "a_b", Column: "a`\"b", Shape: itemField.Shape})
	l.change(v, "c", nil, row{1, "x", "y"})
	l.drain()
	requireEqual(t, l.files("dt_", "text", "a`\"b", "text").Changes()[0].After, readback.Row{"id": "1", "dt_": `"x"`, "a`\"b": `"y"`})
	requireMention(t, must(l.newStore().Hive(t.Context(), l.topic, must(l.plans.Get(t.Context(), v.value)))),
		"`a``\"b` string", `"a`+"`"+`""b"`, `%2F\'?#/shop.orders/'`)
}
