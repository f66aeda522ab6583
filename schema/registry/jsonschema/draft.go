package jsonschema

import (
	"maps"
	"slices"
	"strings"
	"sync"

	compiled "github.com/santhosh-tekuri/jsonschema/v6"
)

// draft is a version of JSON Schema.
type draft struct {
	// version is 4, 6 or 7, or a year.
	version int
	meta    func() *node
}

var (
	draft7    = newDraft(7, compiled.Draft7)
	draft2020 = newDraft(2020, compiled.Draft2020)
	// drafts is by the path of each one's URL.
	drafts = map[string]*draft{
		"draft-04/schema": newDraft(4, compiled.Draft4), "draft-06/schema": newDraft(6, compiled.Draft6), "draft-07/schema": draft7,
		"draft/2019-09/schema": newDraft(2019, compiled.Draft2019), "draft/2020-12/schema": draft2020, "schema": draft2020,
	}
)

func newDraft(version int, d *compiled.Draft) *draft {
	return &draft{version, sync.OnceValue(func() *node { return newMetaCompiler().MustCompile(d.String()) })}
}

// newMetaCompiler returns a compiler of the meta-schemas that the library
// carries, and of nothing else. They leave it to patterns to judge a pattern.
func newMetaCompiler() *compiled.Compiler {
	c := compiled.NewCompiler()
	c.AssertFormat()
	c.UseLoader(compiled.SchemeURLLoader{})
	c.UseRegexpEngine(func(text string) (compiled.Regexp, error) { return lazily(text), nil })
	return c
}

// standardPath returns the path of a URL at json-schema.org, and "" for any other.
func standardPath(url string) string {
	for _, scheme := range []string{"http://", "https://", ""} {
		if path, ok := strings.CutPrefix(url, scheme+"json-schema.org/"); ok {
			return path
		}
	}
	return ""
}

// overrides reports whether a schema's $ref voids the keywords beside it.
func (d *draft) overrides(schema object) bool { return d.version < 2019 && schema["$ref"] != nil }

// id returns the two parts of a schema's $id.
func (d *draft) id(schema object) (url, fragment string) {
	keyword := "$id"
	if d.version == 4 {
		keyword = "id"
	}
	if id, ok := schema[keyword].(string); ok && !d.overrides(schema) {
		url, fragment, _ = strings.Cut(id, "#")
	}
	return url, fragment
}

// holder is a keyword whose value is a subschema or a list of them, or with
// named set an object of them.
type holder struct {
	keyword string
	since   int
	named   bool
}

var holders = []holder{
	{"definitions", 4, true}, {"properties", 4, true}, {"patternProperties", 4, true}, {"dependencies", 4, true},
	{"$defs", 2019, true}, {"dependentSchemas", 2019, true},
	{"allOf", 4, false}, {"anyOf", 4, false}, {"oneOf", 4, false}, {"not", 4, false},
	{"additionalProperties", 4, false}, {"items", 4, false}, {"additionalItems", 4, false},
	{"propertyNames", 6, false}, {"contains", 6, false}, {"if", 7, false}, {"then", 7, false}, {"else", 7, false},
	{"unevaluatedProperties", 2019, false}, {"unevaluatedItems", 2019, false}, {"contentSchema", 2019, false}, {"prefixItems", 2020, false},
}

// split returns a schema without the objects that are its subschemas, and their places.
func (d *draft) split(p *place) (own any, below []*place) {
	schema, ok := p.value.(object)
	if !ok {
		return p.value, nil
	}
	schema = maps.Clone(schema)
	for _, h := range holders {
		if d.version < h.since || schema[h.keyword] == nil || d.version >= 2020 && h.keyword == "additionalItems" {
			continue
		}
		switch held := p.child(h.keyword); value := held.value.(type) {
		case object:
			rest := object{}
			if schema[h.keyword] = rest; !h.named {
				below = append(below, held)
				continue
			}
			for _, name := range slices.Sorted(maps.Keys(value)) {
				if member := held.child(name); member.isObject() {
					below = append(below, member)
				} else {
					rest[name] = member.value
				}
			}
		case []any:
			rest := slices.Clone(value)
			for i, item := range held.items() {
				if item.isObject() {
					rest[i], below = object{}, append(below, item)
				}
			}
			schema[h.keyword] = rest
		}
	}
	return schema, below
}
