//go:build e2e

package value_test

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/rowcast/rowcast/source"
	"github.com/rowcast/rowcast/source/mysql/value"
)

func testThinImages(h *harness) {
	t := h.create("thin", "(day DATE, id INT, n INT, body TEXT, PRIMARY KEY (day, id))")
	h.exec("INSERT INTO thin VALUES ('1987-00-00', 1, 1, 'text')")
	h.events()
	h.exec("SET binlog_row_image = MINIMAL; UPDATE thin SET id = 2, n = NULL; SET binlog_row_image = NOBLOB; DELETE FROM thin")
	events := h.events()
	b, _ := h.decode(t, events)
	h.requireRows("thin images", b, [][]string{
		{"1987-00-00", "1", "absent", "absent"}, {"1987-00-00", "2", "NULL", "absent"}, {"1987-00-00", "2", "NULL", "absent"},
	})
	if !value.Has(b, 1, []int{0, 1}) || value.Has(b, 1, []int{0, 3}) {
		h.Error("Has does not tell the key from the missing column")
	}
	for omit, want := range map[bool]bool{false: true, true: false} {
		var rows value.Rows
		h.ok(rows.Reset(must(value.Compile(t, []bool{3: omit}, events[1].tableMap))(h), value.Delete, events[1].body))
		if rows.Thin() != want {
			h.Errorf("with the missing column omitted: %t, Thin is %t", omit, !want)
		}
	}
}

func testPrematureColumns(h *harness) {
	t := h.create("invoices", "(twice INT AS (id * 2), id INT AUTO_INCREMENT PRIMARY KEY, n INT, more INT AS (twice + 1))")
	h.exec("INSERT INTO invoices (n) VALUES (1); UPDATE invoices SET n = 2")
	events := h.events()
	b, _ := h.decode(t, events)
	h.requireRows("what the server logs", b, [][]string{{"0", "1", "1", "1"}, {"2", "1", "1", "3"}, {"2", "1", "2", "3"}})
	for _, c := range []struct {
		event int
		omit  []bool
		want  bool
	}{{0, nil, true}, {0, []bool{true, 3: false}, true}, {0, []bool{true, 3: true}, false}, {1, nil, false}} {
		var rows value.Rows
		e := events[c.event]
		h.ok(rows.Reset(must(value.Compile(t, c.omit, e.tableMap))(h), e.kind, e.body))
		if rows.Thin() != c.want {
			h.Errorf("Thin is %t for event %d without the columns %v", !c.want, c.event, c.omit)
		}
	}
}

func testOverwrittenColumns(h *harness) {
	t := h.create("notes", "(id INT PRIMARY KEY, n INT, spelt TEXT AS (n)) WITH SYSTEM VERSIONING")
	h.exec("INSERT INTO notes (id, n) VALUES (1, 11)")
	h.events()
	h.exec("UPDATE notes SET n = 22; REPLACE INTO notes (id, n) VALUES (1, 33)")
	events := h.events()
	b, _ := h.decode(t, events)
	var logged []string
	for image := range b.Images() {
		logged = append(logged, strings.Join(render(b, image)[1:3], "="))
	}
	if want := []string{"11=22", "22=22", "22=22", "33=22"}; !slices.Equal(logged, want) {
		h.Errorf("the server logs %v, want %v", logged, want)
	}
	for _, e := range events {
		for _, omit := range []bool{false, true} {
			var rows value.Rows
			h.ok(rows.Reset(must(value.Compile(t, []bool{2: omit, 4: true}, e.tableMap))(h), e.kind, e.body))
			if rows.Thin() == omit {
				h.Errorf("with the column omitted: %t, Thin is %t", omit, omit)
			}
		}
	}
}

func testShortYears(h *harness) {
	t := h.fill("years", []sample{{"YEAR(2)", []string{"1950", "2050", "0", "1800", "70"}}})
	want := [][]string{{"0", "1950"}, {"1", "2050"}, {"2", "2000"}, {"3", "0"}, {"4", "1970"}, {"5", "NULL"}}
	logged, _ := h.decode(t, h.events())
	h.requireRows("the binlog", logged, want)
	h.requireRows("the snapshot", h.snapshot(t, "ORDER BY id"), want)
	h.checkKey(t, []int{1, 0}, "")
}

func testLabels(h *harness) {
	t := h.create("moods", "(id INT PRIMARY KEY, mood ENUM('plain', '😀'))")
	t.Columns[1].Type.Labels[1] = "?"
	h.exec("INSERT INTO moods VALUES (1, 1), (2, 2); SET GLOBAL binlog_row_metadata = FULL")
	h.exec("INSERT INTO moods VALUES (3, 1), (4, 2); SET GLOBAL binlog_row_metadata = DEFAULT")
	b := &source.Batch{Table: t}
	for i, e := range h.events() {
		plan := must(value.Compile(t, nil, e.tableMap))(h)
		plan.Doubt(1, 1)
		var rows value.Rows
		h.ok(errors.Join(rows.Reset(plan, e.kind, e.body), rows.Next(b)))
		err := rows.Next(b)
		if doubt, ok := errors.AsType[*value.LabelError](err); i == 0 && (!ok || *doubt != value.LabelError{Column: 1, Label: 1}) {
			h.Errorf("a doubted label gives %v", err)
		}
	}
	h.requireRows("labels", b, [][]string{{"1", "plain"}, {"3", "plain"}, {"4", "😀"}})
}

func testVersioning(h *harness) {
	for name, period := range map[string]string{
		"hidden":   "",
		"declared": ", e TIMESTAMP(6) GENERATED ALWAYS AS ROW END, s TIMESTAMP(6) GENERATED ALWAYS AS ROW START, PERIOD FOR SYSTEM_TIME (s, e)",
		"mimicked": ", last TIMESTAMP(6) NULL DEFAULT '2038-01-19 03:14:07.999999', copied TIMESTAMP(6) AS (last)",
	} {
		t := h.create(name, "(id INT PRIMARY KEY, n INT"+period+") WITH SYSTEM VERSIONING")
		h.exec(strings.ReplaceAll("INSERT INTO # (id, n) VALUES (1, 1); UPDATE # SET n = 2; DELETE FROM #; DELETE HISTORY FROM #", "#", name))
		b, ops := h.decode(t, h.events())
		var values []string
		for image := range b.Images() {
			values = append(values, render(b, image)[1])
		}
		if ops != "cu-d--" || !slices.Equal(values, []string{"1", "1", "2", "2"}) {
			h.Errorf("a %s period gives the operations %s and the values %v", name, ops, values)
		}
	}
}

func testJSON(h *harness) {
	random := rand.New(rand.NewPCG(7, 8))
	doubles := repeated(3000, func() string {
		return fmt.Sprintf("%.*e", random.IntN(18), (random.Float64()-0.5)*math.Pow10(random.IntN(44)-22))
	})
	var controls strings.Builder
	for c := range 0x80 {
		fmt.Fprintf(&controls, `\\u%04x`, c)
	}
	var decimals []string
	for _, s := range numbers(random) {
		for _, v := range s.values {
			if strings.HasPrefix(s.sqlType, "DECIMAL") && !strings.Contains(s.sqlType, "ZEROFILL") {
				decimals = append(decimals, "CAST("+v+" AS "+s.sqlType+")", v)
			}
		}
	}
	t := h.fill("documents", []sample{{"JSON", []string{
		`'true'`, `'false'`, `'""'`, `'{}'`, `'[]'`, `'-1'`, `'{"zebra": 1, "b": 2, "aa": 3, "A": 4, "": [[{}]]}'`,
		`'[32767, 32768, -32769, 65536, 2147483648, -2147483649, -9223372036854775808, 18446744073709551615]'`,
		`'[0.0, -0.0, 1e14, 1e15, 1e16, 999999999999999.9, 1234567890123456.7, 1e-15, 9e-16, -1.2345678901234567e-15, 1e300, 5e-324]'`,
		"'[" + strings.Join(doubles, ",") + "]'", `'{"` + controls.String() + `": "` + controls.String() + ` é 😀 \\u2028"}'`,
		"JSON_ARRAY(" + strings.Join(decimals, ",") + ", 1/3, 1.5*2.25, 0.0*-1)",
		"JSON_ARRAY(DATE '2021-07-04', TIMESTAMP '2021-07-04 05:06:07.00089', TIME '-838:59:59', TIME '-00:00:00.5', CAST(0 AS DATETIME), NOW())",
		"JSON_ARRAY(X'', X'CAFE', CAST(REPEAT('x', 57) AS BINARY), CAST(REPEAT('x', 200) AS BINARY), b'101', CAST(3 AS UNSIGNED), POINT(1, 2))",
		"JSON_OBJECT('filler', REPEAT('x', 70000), 'small', 7, 'wide', -70000, 'unsigned', CAST(70000 AS UNSIGNED), 'yes', TRUE)",
		"CONCAT(REPEAT('[', 100), REPEAT(']', 100))",
	}}})
	h.requireBothWays(t)

	// Old rows have an empty value in a new NOT NULL column.
	h.exec("CREATE TABLE grown (id INT PRIMARY KEY); INSERT INTO grown VALUES (1); ALTER TABLE grown ADD j JSON NOT NULL")
	t = h.create("copied", "(id INT PRIMARY KEY, j JSON NOT NULL)")
	h.events()
	h.exec("INSERT INTO copied SELECT * FROM grown")
	h.requireBothWays(t)
}

func testPartialJSON(h *harness) {
	t := h.create("edited", "(id INT PRIMARY KEY, other JSON, n INT, doc JSON)")
	const start = `JSON_OBJECT('a', JSON_ARRAY(1, 'two', JSON_OBJECT('k', 3.50), 4), 'b c', JSON_OBJECT('é', 'some text'), 'n', 1, 'zzz', REPEAT('x', 3000))`
	paths := []string{
		"$.a", "$.a[0]", "$.a[1]", "$.a[2].k", "$.a[last]", "$.a[last-1]", "$.a[last - 9]", "$.a[9]", "$.n[0]", "$.n[1]", "$.n", "$.added", "$.A",
		`$."b c".é`, `$."b c"."q\\"\\n.["`, `$.""`, "$[0].n", "$.last",
	}
	values := []string{"7", "'t'", "'a longer piece of text'", "1.25", "1e20", "JSON_OBJECT('k', JSON_ARRAY())", "JSON_ARRAY(1, 2)", "NULL", "DATE '2020-01-02'"}
	random := rand.New(rand.NewPCG(9, 10))
	edit := func(column string) string {
		for range 1 + random.IntN(3) {
			path := paths[random.IntN(len(paths))]
			if function := []string{"SET", "SET", "REPLACE", "REMOVE"}[random.IntN(4)]; function == "REMOVE" {
				column = fmt.Sprintf("JSON_REMOVE(%s, '%s')", column, path)
			} else {
				column = fmt.Sprintf("JSON_%s(%s, '%s', %s)", function, column, path, values[random.IntN(len(values))])
			}
		}
		return column
	}
	h.exec("SET binlog_row_value_options = PARTIAL_JSON; BEGIN; INSERT INTO edited VALUES (1, NULL, 0, NULL)")
	want := h.selected(t, "")
	for i := range 600 {
		change := "doc = " + edit("doc")
		if i%10 == 0 {
			change = "doc = " + start + ", other = " + []string{"NULL", start}[i/10%2]
		} else if i%3 == 0 {
			change += ", other = " + edit("other")
		}
		h.exec("UPDATE edited SET n = n + 1, " + change)
		want = append(append(want, want[len(want)-1]), h.selected(t, "")...)
	}
	h.exec("COMMIT")
	events := h.events()
	b, _ := h.decode(t, events)
	h.requireRows("partial updates", b, want)
	if partial := slices.DeleteFunc(events, func(e event) bool { return e.kind != value.PartialUpdate }); len(partial) < 300 {
		h.Errorf("only %d events were partial", len(partial))
	}

	h.exec("SET binlog_row_image = MINIMAL; UPDATE edited SET doc = JSON_SET(doc, '$.zzz', 'y')")
	b, _ = h.decode(t, h.events())
	h.requireRows("a diff in a thin image", b, slices.Repeat([][]string{{"1", "absent", "absent", "absent"}}, 2))
}
