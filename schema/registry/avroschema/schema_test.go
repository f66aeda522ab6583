package avroschema_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/rowcast/rowcast/schema/registry/avroschema"
	"github.com/rowcast/rowcast/schema/registry/format"
	"github.com/rowcast/rowcast/schema/registry/format/formattest"
)

var language = formattest.Language[*avroschema.Schema](avroschema.Parse)

func record(name, fields string) string {
	return `{"type":"record","name":"` + name + `","fields":[` + fields + `]}`
}

var changes = []formattest.Change{
	{"int to long", `"int"`, `"long"`, "", "TYPE_MISMATCH"},
	{"long to float", `"long"`, `"float"`, "", "TYPE_MISMATCH"},
	{"float to double", `"float"`, `"double"`, "", "TYPE_MISMATCH"},
	{"string to bytes", `"string"`, `"bytes"`, "", ""},
	{"logical types are ignored", `{"type":"bytes","logicalType":"decimal","precision":4,"scale":1}`, `{"type":"bytes","logicalType":"decimal","precision":4,"scale":2}`, "", ""},
	{"another namespace", record("a.R", ""), record("b.R", ""), "", ""},
	{"renamed with an alias", record("a.R", ""), `{"type":"record","name":"a.S","aliases":["R"],"fields":[]}`, "", "NAME_MISMATCH"},
	{"fixed size", `{"type":"fixed","name":"F","size":1}`, `{"type":"fixed","name":"F","size":2}`, "FIXED_SIZE_MISMATCH", "FIXED_SIZE_MISMATCH"},
	{"field added", record("R", ""), record("R", `{"name":"a","type":"int"}`), "at 'a', the reader's field has no default", ""},
	{"field added with a default", record("R", ""), record("R", `{"name":"a","type":["null","int"],"default":null}`), "", ""},
	{"field renamed with an alias", record("R", `{"name":"a","type":"int"}`), record("R", `{"name":"b","type":"int","aliases":["a"]}`), "", "at 'a'"},
	{"symbol added", `{"type":"enum","name":"E","symbols":["A"]}`, `{"type":"enum","name":"E","symbols":["A","B"]}`, "", "lacks B"},
	{"symbol added to an enum with a default", `{"type":"enum","name":"E","symbols":["A"],"default":"A"}`, `{"type":"enum","name":"E","symbols":["A","B"]}`, "", ""},
	{"items", `{"type":"array","items":"int"}`, `{"type":"array","items":"long"}`, "", "at 'items'"},
	{"values", `{"type":"map","values":"int"}`, `{"type":"map","values":"long"}`, "", "at 'values'"},
	{"branch added", `["null","int"]`, `["null","long","string"]`, "", "MISSING_UNION_BRANCH"},
	{"recursive", record("R", `{"name":"n","type":["null","R"]},{"name":"v","type":"int"}`), record("R", `{"name":"n","type":["null","R"]},{"name":"v","type":"long"}`), "", "at 'v'"},
}

func TestChanges(t *testing.T) { language.Compare(t, changes) }

func FuzzSchema(f *testing.F) { language.Fuzz(f, changes) }

func TestRefusals(t *testing.T) {
	for text, want := range map[string]string{
		`"integer"`:                           "not defined",
		`["int","int"]`:                       "twice",
		`[["int"]]`:                           "another union",
		`{"type":"array"}`:                    `no "items"`,
		`{"type":"fixed","name":"F"}`:         `"size"`,
		record("R", `{"type":"int"}`):         "no name",
		record(strings.Repeat("R", 2000), ""): "longer than 1024",
		record("R", `{"name":"a","type":"int","default":3000000000}`): "not a valid int",
		record("R", `{"name":"a","type":`+record("R", "")+`}`):        "defined twice",
		`{"type":"enum","name":"E","symbols":["A"],"default":"B"}`:    "not one of the symbols",
	} {
		language.Refuses(t, text, want)
	}
}

func TestSharedTypesAreComparedOnce(t *testing.T) {
	// There are 2^2000 paths to the first record.
	ladder := func(first string) format.Schema {
		rungs := formattest.Repeat(2000, record("R<j>", `{"name":"a","type":"R<i>"},{"name":"b","type":["null","R<i>"]}`), ",")
		return language.Parse(t, "["+record("R0", `{"name":"v","type":"`+first+`"}`)+","+rungs+"]")
	}
	formattest.Verdict(t, "wider", ladder("long").Reads(ladder("int")), "")
	formattest.Verdict(t, "narrower", ladder("int").Reads(ladder("long")), "TYPE_MISMATCH")
}

func TestEndlessComparisonIsCutShort(t *testing.T) {
	// Each record reads any of the other side's, so every pair has to be visited.
	fan := func(side string) format.Schema {
		fields := formattest.Repeat(40, `{"name":"f<i>","type":"int"}`, ",")
		if side == "r" {
			fields += `,{"name":"missing","type":"int"}`
		}
		return language.Parse(t, "["+formattest.Repeat(300, record(fmt.Sprint(side, "<i>.R"), fields), ",")+"]")
	}
	formattest.Verdict(t, "every pair", fan("r").Reads(fan("w")), "TOO_COMPLEX")
}

func TestLongNamesCountAsSteps(t *testing.T) {
	writers := "[" + formattest.Repeat(1000, record("w<i>.R", ""), ",") + "]"
	reader := record("R", `{"name":"`+strings.Repeat("n", 1<<20)+`","type":"int","default":0}`)
	formattest.Verdict(t, "a long field", language.Parse(t, reader).Reads(language.Parse(t, writers)), "TOO_COMPLEX")
}

func TestLongNamespaceIsNotRepeatedWithoutBound(t *testing.T) {
	space := strings.Repeat("n", 1000)
	for what, text := range map[string]string{
		"aliases":     `{"type":"fixed","size":1,"name":"` + space + `.F","aliases":[` + formattest.Repeat(5000, `"a<i>"`, ",") + `]}`,
		"uses":        record(space+".R", formattest.Repeat(5000, `{"name":"f<i>","type":"R"}`, ",")),
		"definitions": record(space+".R", formattest.Repeat(5000, `{"name":"f<i>","type":`+record("R<i>", "")+`}`, ",")),
	} {
		s := language.Parse(t, text)
		if normal, canonical := len(s.Normalized()), len(s.Canonical()); max(normal, canonical) > 2*len(text) {
			t.Errorf("%s: %d bytes print as %d and %d", what, len(text), normal, canonical)
		}
		if language.Parse(t, s.Normalized()).Canonical() != s.Canonical() {
			t.Errorf("%s: the normalized text is another schema", what)
		}
	}
}

func TestCanonicalTextTellsNamespacesApart(t *testing.T) {
	fixed := func(name string) string { return `{"type":"fixed","size":1,"name":"` + name + `"}` }
	types := format.Import{Name: "types", Text: "[" + fixed("F") + "," + fixed("a.F") + "]"}
	uses := func(name string) string { return record("a.R", `{"name":"f","type":"`+name+`"}`) }
	canonical := func(name string) string { return language.Parse(t, uses(name), types).Canonical() }
	if canonical("F") != canonical("a.F") || canonical("F") == canonical(".F") {
		t.Errorf("F is %s, a.F is %s, and .F is %s", canonical("F"), canonical("a.F"), canonical(".F"))
	}
	language.Parse(t, uses("a.F"), types, format.Import{Name: "R", Text: uses("F")})
	language.Refuses(t, uses(".F"), "defined differently", types, format.Import{Name: "R", Text: uses("F")})
}
