package jsonschema

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"math/big"
	"slices"

	compiled "github.com/santhosh-tekuri/jsonschema/v6"
)

// node returns the node of a subschema that has been checked, and nil for nil.
// It has the keywords that a comparison reads.
func (l *linker) node(p *place) *node {
	switch {
	case p == nil || l.err != nil:
		return nil
	case p.value == false:
		return nothing
	case !p.isObject():
		return anything
	case p.node != nil:
		return p.node
	}
	p.node = new(node)
	k := keywords{l, p, p.value.(object), p.in.draft.version}
	if p.node.Ref = k.ref("$ref"); !p.in.draft.overrides(k.values) {
		k.scalar(p.node)
		k.object(p.node)
		k.array(p.node)
		k.combined(p.node)
	}
	return p.node
}

// keywords reads those of one subschema.
type keywords struct {
	linker  *linker
	place   *place
	values  object
	version int
}

func (k keywords) scalar(n *node) {
	if types := k.values["type"]; types != nil {
		n.Types = new(compiled.Types)
		for _, name := range texts(types) {
			n.Types.Add(name)
		}
	}
	if values, ok := k.values["enum"].([]any); ok {
		n.Enum = &compiled.Enum{Values: values}
	}
	if value, ok := k.values["const"]; ok && k.version >= 6 {
		n.Const = &value
	}
	if value, ok := k.values["default"]; ok {
		n.Default = &value
	}
	n.Minimum, n.ExclusiveMinimum = k.bounds("minimum", "exclusiveMinimum")
	n.Maximum, n.ExclusiveMaximum = k.bounds("maximum", "exclusiveMaximum")
	n.MultipleOf, n.MinLength, n.MaxLength = k.number("multipleOf"), k.count("minLength"), k.count("maxLength")
	if text, ok := k.values["pattern"].(string); ok {
		n.Pattern = k.linker.patterns.known[text]
	}
}

func (k keywords) object(n *node) {
	n.Properties, n.AdditionalProperties = k.named("properties"), k.additional("additionalProperties")
	n.PatternProperties = map[compiled.Regexp]*node{}
	for text, schema := range k.named("patternProperties") {
		n.PatternProperties[k.linker.patterns.known[text]] = schema
	}
	n.Required, n.MinProperties, n.MaxProperties = texts(k.values["required"]), k.count("minProperties"), k.count("maxProperties")
	n.Dependencies = object{}
	for name, schema := range k.named("dependencies") {
		n.Dependencies[name] = schema
	}
	for name, names := range k.lists("dependencies") {
		n.Dependencies[name] = names
	}
	if k.version >= 6 {
		n.PropertyNames = k.one("propertyNames")
	}
	if k.version >= 2019 {
		n.DependentRequired, n.DependentSchemas = k.lists("dependentRequired"), k.named("dependentSchemas")
		n.UnevaluatedProperties = k.one("unevaluatedProperties")
	}
}

func (k keywords) array(n *node) {
	n.MinItems, n.MaxItems, n.UniqueItems = k.count("minItems"), k.count("maxItems"), k.values["uniqueItems"] == true
	switch _, tuple := k.values["items"].([]any); {
	case k.version >= 2020:
		n.PrefixItems, n.Items2020 = k.list("prefixItems"), k.one("items")
	case tuple:
		n.Items, n.AdditionalItems = k.list("items"), k.additional("additionalItems")
	default:
		n.Items = k.one("items")
	}
	if k.version >= 6 {
		n.Contains = k.one("contains")
	}
	if k.version >= 2019 {
		n.MinContains, n.MaxContains, n.UnevaluatedItems = k.count("minContains"), k.count("maxContains"), k.one("unevaluatedItems")
	}
}

func (k keywords) combined(n *node) {
	n.AllOf, n.AnyOf, n.OneOf, n.Not = k.list("allOf"), k.list("anyOf"), k.list("oneOf"), k.one("not")
	if condition := k.values["if"]; k.version >= 7 && condition != nil {
		if n.If = k.one("if"); condition != false {
			n.Then = k.one("then")
		}
		if condition != true {
			n.Else = k.one("else")
		}
	}
	if k.version >= 2019 {
		n.RecursiveRef = k.ref("$recursiveRef")
	}
	if k.version >= 2020 {
		n.DynamicRef = &compiled.DynamicRef{Ref: k.ref("$dynamicRef")}
	}
}

func (k keywords) ref(keyword string) *node {
	ref, ok := k.values[keyword].(string)
	if !ok || k.linker.err != nil {
		return nil
	}
	n, err := k.linker.resolve(k.place.in, ref)
	if err != nil && k.linker.err == nil {
		k.linker.err = fmt.Errorf("%.200s: %s %.200q: %w", k.place, keyword, ref, err)
	}
	return n
}

func (k keywords) one(keyword string) *node {
	if k.values[keyword] == nil {
		return nil
	}
	return k.linker.node(k.place.child(keyword))
}

// additional is one for a keyword that the library gives as a bool, if it is one.
func (k keywords) additional(keyword string) any {
	if allowed, ok := k.values[keyword].(bool); ok {
		return allowed
	}
	return k.one(keyword)
}

func (k keywords) list(keyword string) (nodes []*node) {
	if k.values[keyword] == nil {
		return nil
	}
	for _, item := range k.place.child(keyword).items() {
		nodes = append(nodes, k.linker.node(item))
	}
	return nodes
}

func (k keywords) named(keyword string) map[string]*node {
	members, _ := k.values[keyword].(object)
	nodes := make(map[string]*node, len(members))
	for _, name := range slices.Sorted(maps.Keys(members)) {
		nodes[name] = k.linker.node(k.place.child(keyword).child(name))
	}
	return nodes
}

// lists returns the members of an object that are lists of names.
func (k keywords) lists(keyword string) map[string][]string {
	members, _ := k.values[keyword].(object)
	lists := map[string][]string{}
	for name, value := range members {
		if list, ok := value.([]any); ok {
			lists[name] = texts(list)
		}
	}
	return lists
}

// texts returns a string, or those of a list.
func texts(value any) (all []string) {
	switch value := value.(type) {
	case string:
		return []string{value}
	case []any:
		for _, item := range value {
			all = append(all, texts(item)...)
		}
	}
	return all
}

func (k keywords) number(keyword string) *big.Rat {
	if n, ok := k.values[keyword].(json.Number); ok {
		return exact(n)
	}
	return nil
}

// bounds also reads draft 4, where true makes the other keyword exclusive.
func (k keywords) bounds(keyword, exclusiveKeyword string) (inclusive, exclusive *big.Rat) {
	if k.values[exclusiveKeyword] == true {
		return nil, k.number(keyword)
	}
	return k.number(keyword), k.number(exclusiveKeyword)
}

func (k keywords) count(keyword string) *int {
	switch n := k.number(keyword); {
	case n == nil:
		return nil
	case n.Num().IsInt64():
		return new(int(n.Num().Int64()))
	}
	return new(math.MaxInt)
}
