package jsonschema

import (
	"cmp"
	"maps"
	"slices"
	"strconv"

	"github.com/rowcast/rowcast/schema/registry/format"
)

// subschema reads a keyword that the library gives as nil, a bool or a subschema.
func subschema(keyword any) *node {
	if allowed, ok := keyword.(bool); ok && !allowed {
		return nothing
	}
	n, _ := keyword.(*node)
	return n
}

// content is what an object's schema says of its properties.
type content struct {
	named    map[string]*node
	patterns map[string]patterned
	// ordered holds the patterns by their text.
	ordered []patterned
	// rest covers all others; nil leaves them open.
	rest *node
}

type patterned struct {
	*pattern
	schema *node
}

func contentOf(n *node) content {
	c := content{named: n.Properties, patterns: map[string]patterned{}, rest: cmp.Or(subschema(n.AdditionalProperties), n.UnevaluatedProperties)}
	for re, schema := range n.PatternProperties {
		c.patterns[re.String()] = patterned{re.(*pattern), schema}
	}
	c.ordered = slices.SortedFunc(maps.Values(c.patterns), func(a, b patterned) int { return cmp.Compare(a.text, b.text) })
	return c
}

// guesses returns "", and each pattern that cannot be run and so may match any name.
func guesses(objects ...content) []string {
	texts := []string{""}
	for _, object := range objects {
		for _, p := range object.ordered {
			if p.program == nil {
				texts = append(texts, p.text)
			}
		}
	}
	slices.Sort(texts)
	return slices.Compact(texts)
}

// covering returns the subschemas that a property has to satisfy, if the guessed pattern matches it.
func (c *checker) covering(object content, name, guess string) (covers []*node) {
	if n := object.named[name]; n != nil {
		covers = append(covers, n)
	}
	for _, p := range object.ordered {
		if c.Spend(1+p.size*(1+len(name)/32)/4) && (p.text == guess || p.MatchString(name)) {
			covers = append(covers, p.schema)
		}
	}
	if covers == nil {
		return []*node{object.rest}
	}
	return covers
}

func (c *checker) object(r, w *node) format.Problems {
	found := counts("Properties", r.MinProperties, w.MinProperties, r.MaxProperties, w.MaxProperties)
	read, written := contentOf(r), contentOf(w)
	names := keysOfBoth(c, read.named, written.named)
	for _, guess := range guesses(read, written) {
		for _, name := range names {
			if !c.Spend(1) {
				return nil
			}
			writers := c.covering(written, name, guess)
			for _, reader := range c.covering(read, name, guess) {
				found.Add(name, c.member("property", reader, writers...))
			}
		}
		if found != nil || !c.Spend(1) {
			break
		}
	}
	for _, text := range keysOfBoth(c, read.patterns, written.patterns) {
		found.Add(text, c.member("property", cmp.Or(read.patterns[text].schema, read.rest), cmp.Or(written.patterns[text].schema, written.rest)))
	}
	found.Add("additionalProperties", c.member("property", read.rest, written.rest))
	found.Add("propertyNames", c.reads(r.PropertyNames, w.PropertyNames))
	for _, name := range c.without(r.Required, w.Required) {
		if property := r.Properties[name]; property == nil || property.Default == nil {
			found.Add(name, format.Problemf("REQUIRED_ATTRIBUTE_ADDED", "the reader requires the property, without a default, and the writer does not"))
		}
	}
	found.Add("dependencies", c.dependencies(r, w))
	return found
}

// member checks a property or an item, of which the writer may make several demands.
func (c *checker) member(noun string, reader *node, writers ...*node) (found format.Problems) {
	for _, writer := range writers {
		if found = c.reads(reader, writer); found == nil {
			return nil
		}
	}
	switch {
	case isNothing(reader):
		return format.Problemf("CLOSED_CONTENT_MODEL", "the reader allows no such %s and the writer does", noun)
	case writers[0] == nil:
		return format.Problemf("OPEN_CONTENT_MODEL", "the reader restricts the %s, and the writer, being open, allows any value for it", noun)
	}
	return found
}

func (c *checker) dependencies(r, w *node) (found format.Problems) {
	required := func(n *node, name string) []string {
		names, _ := n.Dependencies[name].([]string)
		return slices.Concat(names, n.DependentRequired[name])
	}
	schema := func(n *node, name string) *node {
		return cmp.Or(subschema(n.Dependencies[name]), n.DependentSchemas[name])
	}
	for _, name := range keysOfBoth(c, r.Dependencies, r.DependentRequired) {
		if added := c.without(required(r, name), required(w, name)); len(added) > 0 {
			found.Add(name, format.Problemf("DEPENDENCY_ARRAY_EXTENDED", "the reader requires %s with the property and the writer does not", added[0]))
		}
	}
	for _, name := range keysOfBoth(c, r.Dependencies, r.DependentSchemas) {
		found.Add(name, c.reads(schema(r, name), schema(w, name)))
	}
	return found
}

func keysOfBoth[A, B any](c *checker, a map[string]A, b map[string]B) []string {
	keys := slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b))
	if !c.Spend(len(keys)) || !c.SpendOn(keys...) {
		return nil
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}

// without returns the names that are not among others.
func (c *checker) without(names, others []string) []string {
	if !c.Spend(1+len(names)+len(others)) || !c.SpendOn(names...) || !c.SpendOn(others...) {
		return nil
	}
	known := make(map[string]bool, len(others))
	for _, name := range others {
		known[name] = true
	}
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return known[name] })
}

// itemsOf returns the subschemas of an array's first items, and that of the rest.
func itemsOf(n *node) (first []*node, rest *node) {
	if tuple, ok := n.Items.([]*node); ok {
		return tuple, cmp.Or(subschema(n.AdditionalItems), n.UnevaluatedItems)
	}
	return n.PrefixItems, cmp.Or(subschema(n.Items), n.Items2020, n.UnevaluatedItems)
}

func (c *checker) array(r, w *node) format.Problems {
	found := counts("Items", r.MinItems, w.MinItems, r.MaxItems, w.MaxItems)
	if r.UniqueItems && !w.UniqueItems {
		found.Add("", format.Problemf("UNIQUE_ITEMS_ADDED", "the reader has uniqueItems and the writer does not"))
	}
	read, readRest := itemsOf(r)
	written, writtenRest := itemsOf(w)
	at := func(first []*node, rest *node, i int) *node {
		if i < len(first) {
			return first[i]
		}
		return rest
	}
	for i := 0; i < max(len(read), len(written)) && c.Spend(1); i++ {
		found.Add(strconv.Itoa(i), c.member("item", at(read, readRest, i), at(written, writtenRest, i)))
	}
	found.Add("items", c.member("item", readRest, writtenRest))
	found.Add("contains", c.contains(r, w))
	return found
}

func (c *checker) contains(r, w *node) format.Problems {
	switch {
	case r.Contains == nil:
		return nil
	case w.Contains == nil:
		return format.Problemf("BOUND_ADDED", "the reader has contains and the writer does not")
	}
	one := new(1)
	found := counts("Contains", cmp.Or(r.MinContains, one), cmp.Or(w.MinContains, one), r.MaxContains, w.MaxContains)
	found.Add("", c.reads(r.Contains, w.Contains))
	return found
}
