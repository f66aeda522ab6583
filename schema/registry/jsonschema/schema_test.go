package jsonschema_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rowcast/rowcast/schema/registry/format"
	"github.com/rowcast/rowcast/schema/registry/format/formattest"
	"github.com/rowcast/rowcast/schema/registry/jsonschema"
	"github.com/rowcast/rowcast/test/allocs"
)

func TestPrinting(t *testing.T) {
	s := language.Parse(t, "{ \"type\": \"number\",\r\n \"maximum\": 1.50, \"title\": \"\\u00e9<\" }")
	if got := s.Text() + s.Normalized(); got != `{"type":"number","maximum":1.50,"title":"é<"}{"maximum":1.50,"title":"é<","type":"number"}` {
		t.Error(got)
	}
}

func TestRefusals(t *testing.T) {
	for text, want := range map[string]string{
		`{`: "not JSON",
		`{"enum":[` + formattest.Repeat(100_000, "<i>", ",") + `]}`:                                           "100000 values",
		`{"anyOf":[` + formattest.Repeat(100, `{"pattern":"<i>`+strings.Repeat("a", 900)+`"}`, ",") + `]}`:    "bytes in all",
		object(formattest.Repeat(10, `"p<i>":{"$id":"<i>"}`, ","), `"$id":"`+strings.Repeat("u", 1<<20)+`/"`): "URLs of $ids",
		`{"$ref":"#/x","x":{"not":{"type":1}}}`:                                                               "#/x/not: not a valid schema",
		object(`"a":{"$id":"x"},"b":{"$id":"x"}`, ""):                                                         "its $id is that of #/properties/a",
		object(`"a":{"$id":"#x"},"b":{"$id":"#x"}`, ""):                                                       "its anchor is that of",
		`{"$schema":"registry:///schema"}`:                                                                    "leads to no draft",
		`[]`:                                                                                                  "got array",
		`{"type":"text"}`:                                                                                     "at '/type'",
		`{"pattern":"("}`:                                                                                     "missing closing",
		`{"$ref":"#/definitions/no"}`:                                                                         "not found",
		`{"maximum":1e9999}`:                                                                                  "digits",
		strings.Repeat(`{"not":`, 201) + `{}` + strings.Repeat("}", 201):                                      "nests deeper",
		object(formattest.Repeat(jsonschema.MaxSubschemas, `"p<i>":{}`, ","), ""):                             "subschemas",
		object(`"`+strings.Repeat("k", 1<<20)+`":`+object(`"a":{},"b":{},"c":{},"d":{}`, ""), ""): "subschemas",
	} {
		language.Refuses(t, text, want)
	}
	language.Refuses(t, `{`+draft2020+`"$ref":"x","$dynamicRef":"x"}`, "fetches nothing", format.Import{Name: "x", Text: `{"$schema":"urn:none"}`})
	language.Refuses(t, object(`"a":{"$ref":"n.json"}`, `"$id":"urn:example:root"`), "fetches nothing")
	language.Refuses(t, `{"$ref":"a/x.json"}`, "more than 16 URLs", format.Import{Name: "a/x.json", Text: `{"$ref":"a/x.json"}`})
}

func TestReferencesAreFoundByName(t *testing.T) {
	for _, c := range []struct{ id, name string }{
		{"", "n.json"}, {"", "./sub/n.json"}, {"", "../n.json"}, {"", "https://example.com/n"}, {"", "urn:example:n"},
		{`"$id":"https://example.com/a/root.json",`, "n.json"}, {`"$id":"https://example.com/a/root.json",`, "../b/n.json"},
		{`"$id":"urn:example:root",`, "n.json"}, {`"$id":"urn:example:root",`, "urn:example:n"},
	} {
		text := fmt.Sprintf(`{%s"properties":{"a":{"$ref":"%s#/definitions/n"}}}`, c.id, c.name)
		with := func(n string) format.Schema {
			return language.Parse(t, text, format.Import{Name: "json", Text: "false"}, format.Import{Name: c.name, Text: `{"definitions":{"n":` + n + `}}`})
		}
		formattest.Verdict(t, text, with(number).Reads(with(integer)), "")
		formattest.Verdict(t, text, with(integer).Reads(with(number)), "at 'a'")
	}
}

func TestNothingIsFetched(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the server was called") }))
	defer server.Close()
	path := filepath.Join(t.TempDir(), "s.json")
	if err := os.WriteFile(path, []byte(str), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, url := range []string{server.URL + "/s.json", "file://" + path, path} {
		language.Refuses(t, `{"$ref":"`+url+`"}`, "fetches nothing")
		language.Refuses(t, `{"$schema":"`+url+`"}`, "fetches nothing")
	}
}

func TestInvalidSchemaIsImportedButNotCompared(t *testing.T) {
	s, err := jsonschema.Parse(format.Source{Text: `{"required": true}`, Lenient: true})
	if err != nil || s.Text() != `{"required":true}` {
		t.Fatal(err)
	}
	formattest.Verdict(t, "reading it", language.Parse(t, `{}`).Reads(s), "INVALID_SCHEMA")
}

func TestSharedDefinitionsAreComparedOnce(t *testing.T) {
	// There are 2^200 paths to the last definition.
	ladder := func(last string) format.Schema {
		rungs := formattest.Repeat(200, `"d<i>":{"anyOf":[{"items":{"$ref":"#/definitions/d<j>"}},{"properties":{"a":{"$ref":"#/definitions/d<j>"}}}]}`, ",")
		return language.Parse(t, `{"$ref":"#/definitions/d0","definitions":{`+rungs+`,"d200":`+last+`}}`)
	}
	formattest.Verdict(t, "wider", ladder(number).Reads(ladder(integer)), "")
	formattest.Verdict(t, "narrower", ladder(integer).Reads(ladder(number)), "cannot each be paired")
}

func TestEachKindOfRefLeadsToItsTarget(t *testing.T) {
	for _, c := range []struct{ ref, rest string }{
		{"#/definitions/a~1b~0%20c", `"definitions":{"a/b~ c":{%s}}`},
		{"#/components/1", `"components":[7,{%s}]`},
		{"#n", `"definitions":{"x":{"$id":"#n",%s}}`},
		{"#n", `"$schema":"http://json-schema.org/draft-04/schema#","definitions":{"x":{"id":"#n",%s}}`},
		{"#n", draft2020 + `"$defs":{"x":{"$anchor":"n",%s}}`},
		{"sub/x#/not", `"$id":"https://example.com/root","definitions":{"x":{"$id":"sub/x","not":{"$ref":"y"}},"y":{"$id":"sub/y",%s}}`},
		{"#/definitions/x", `"$id":"urn:example:root","definitions":{"x":{%s}}`},
	} {
		with := func(n string) format.Schema {
			return language.Parse(t, object(`"a":{"$ref":"`+c.ref+`"}`, fmt.Sprintf(c.rest, `"type":"`+n+`"`)))
		}
		formattest.Verdict(t, c.rest, with("number").Reads(with("integer")), "")
		formattest.Verdict(t, c.rest, with("integer").Reads(with("number")), "at 'a'")
	}
	count := language.Parse(t, `{"$ref":"http://json-schema.org/draft-07/schema#/definitions/nonNegativeInteger"}`)
	formattest.Verdict(t, "a meta-schema", count.Reads(language.Parse(t, integer)), "minimum")
}

// costliest holds schemas near the limits, each built to make one step slow.
func costliest() map[string]string {
	const most = jsonschema.MaxSubschemas - 10
	repeat := formattest.Repeat
	// Many branches of a fan are tried against many.
	fan := func(branch string) string {
		return `{"anyOf":[` + repeat(700, `{"anyOf":[`+branch+`]}`, ",") + `]}`
	}
	var nested []string
	for depth := 50; depth > 0; depth-- {
		nested = append(nested, `{"$ref":"#/x`+strings.Repeat("/not", depth)+`"}`)
	}
	return map[string]string{
		"properties":       object(repeat(most, `"p<i>":`+str, ","), ""),
		"draft 2020":       `{` + draft2020 + `"allOf":[` + repeat(most, `{"minLength":<i>}`, ",") + `]}`,
		"ids":              object(repeat(most/3, `"p<i>":{"$id":"s<i>"}`, ","), ""),
		"unknown keywords": object(repeat(999, `"p<i>":{"$ref":"#/x/d<i>"}`, ",")+","+repeat(7900, `"q<i>":{}`, ","), `"x":{`+repeat(999, `"d<i>":`+str, ",")+`}`),
		"nested targets":   `{"allOf":[` + strings.Join(nested, ",") + `],"x":` + strings.Repeat(`{"not":`, 50) + object(repeat(9000, `"p<i>":`+str, ","), "") + strings.Repeat("}", 50) + `}`,
		"long numbers":     fan(`{"minimum":<i>e-999,"maximum":<i>e-999,"multipleOf":<j>e-999}`),
		"long enums":       fan(`{"enum":[` + repeat(100, "<j>e-998", ",") + `,"<i>"]}`),
		"many patterns":    `{"properties":{` + repeat(4900, `"p<i>":{}`, ",") + `},"patternProperties":{` + repeat(4900, `"q<i>":{}`, ",") + `}}`,
		"slow patterns":    `{"properties":{` + repeat(4000, `"`+strings.Repeat("a", 27)+`<i>":{}`, ",") + `},"patternProperties":{` + repeat(100, `"(a?){300}b<i>":{}`, ",") + `}}`,
		"folded ranges":    `{"allOf":[` + repeat(2000, `{"pattern":"(?i)[B-\\x{1E900}]<i>"}`, ",") + `]}`,
		"classes":          `{"allOf":[` + repeat(60, `{"pattern":"(?i)`+strings.Repeat(`\\pL`, 330)+`<i>"}`, ",") + `]}`,
	}
}

func TestParsingTakesEachSubschemaOnce(t *testing.T) {
	for _, name := range []string{"properties", "ids", "unknown keywords", "nested targets", "folded ranges"} {
		text := costliest()[name]
		t.Run(name, func(t *testing.T) {
			allocs.Limit(t, 400, len(text))
			language.Parse(t, text)
		})
	}
}

func TestLongNamesAndNumbersCountAsSteps(t *testing.T) {
	for name, shared := range map[string]string{
		"required": `{"required":["` + strings.Repeat("n", 1<<20) + `"]}`,
		"pattern":  `{"pattern":"` + strings.Repeat("n", 1<<20) + `"}`,
		"numbers":  `{"minimum":1e-999,"maximum":1e999,"exclusiveMinimum":1e-999,"exclusiveMaximum":1e999,"multipleOf":1e-999}`,
	} {
		reader := language.Parse(t, `{"additionalProperties":`+shared+`}`)
		writer := language.Parse(t, object(formattest.Repeat(4000, `"p<i>":{}`, ","), ""))
		formattest.Verdict(t, name, reader.Reads(writer), "TOO_COMPLEX")
	}
}

func BenchmarkCostliest(b *testing.B) {
	for name, text := range costliest() {
		b.Run(name+"/parse", func(b *testing.B) {
			for b.Loop() {
				language.Parse(b, text)
			}
		})
		b.Run(name+"/compare", func(b *testing.B) {
			reader, writer := language.Parse(b, text), language.Parse(b, text)
			for b.Loop() {
				reader.Reads(writer)
			}
		})
	}
}

func TestPatternThatIsNotRunMayMatchAnyProperty(t *testing.T) {
	for _, pattern := range []string{`^(?!b)a`, `(?i)^[a-\\x{1E900}]`, "a|" + strings.Repeat("b", 1000)} {
		patterned := language.Parse(t, `{"properties":{"a":{}},"patternProperties":{"`+pattern+`":`+integer+`},"additionalProperties":false}`)
		named := language.Parse(t, `{"properties":{"a":`+str+`},"additionalProperties":false}`)
		formattest.Verdict(t, pattern, patterned.Reads(named), "at 'a'")
		formattest.Verdict(t, pattern, patterned.Reads(patterned), "")
	}
}
