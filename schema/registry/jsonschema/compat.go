package jsonschema

import (
	"slices"

	compiled "github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/rowcast/rowcast/schema/registry/format"
)

// The schemas true and false.
var (
	anything = &node{}
	nothing  = &node{Bool: new(false)}
)

func isNothing(n *node) bool { return n != nil && n.Bool != nil && !*n.Bool }

// Reads looks for each demand of this schema that the writer does not make too.
// Annotations, format among them, demand nothing.
func (s *Schema) Reads(writer format.Schema) format.Problems {
	w := writer.(*Schema)
	if problems := format.Incomparable(s.flaw, w.flaw); problems != nil {
		return problems
	}
	var c checker
	return c.Verdict(c.reads(s.root, w.root))
}

// part is a subschema, or with own set only what it demands by itself, without
// those that it includes.
type part struct {
	*node
	own bool
}

type checker struct{ format.Memo[part] }

// included returns the subschemas that a value of n must satisfy as well.
func (c *checker) included(n *node) []*node {
	c.Spend(len(n.AllOf) / 16)
	targets := []*node{n.Ref, n.RecursiveRef}
	if n.DynamicRef != nil {
		targets = append(targets, n.DynamicRef.Ref)
	}
	return append(slices.DeleteFunc(targets, func(n *node) bool { return n == nil }), n.AllOf...)
}

// reads takes nil, on either side, for the schema that allows anything.
func (c *checker) reads(r, w *node) format.Problems {
	if r == nil || isNothing(w) || !c.Spend(1) {
		return nil
	}
	if w == nil {
		w = anything
	}
	return c.Compare(part{node: r}, part{node: w}, func() format.Problems {
		found := slices.Clone(c.own(r, w))
		for _, n := range c.included(r) {
			found.Add("", c.reads(n, w))
		}
		return found
	})
}

// own finds r's own demands in w, in one of the subschemas that w includes, or
// in each of w's branches.
func (c *checker) own(r, w *node) format.Problems {
	if isNothing(w) || !c.Spend(1) {
		return nil
	}
	return c.Compare(part{r, true}, part{node: w}, func() format.Problems {
		nearest := c.keywords(r, w)
		if nearest == nil {
			return nil
		}
		for _, n := range c.included(w) {
			if nearest = c.own(r, n); nearest == nil {
				return nil
			}
		}
		if isSum(r) {
			return nearest
		}
		for _, branches := range [][]*node{w.AnyOf, w.OneOf} {
			if len(branches) > 0 && !slices.ContainsFunc(branches, func(b *node) bool { return c.own(r, b) != nil }) {
				return nil
			}
		}
		return nearest
	})
}

func isSum(n *node) bool { return len(n.AnyOf)+len(n.OneOf) > 0 }

func (c *checker) keywords(r, w *node) (found format.Problems) {
	if isNothing(r) {
		return format.Problemf("TYPE_CHANGED", "the reader allows no value")
	}
	types := c.typesOf(w)
	if found = checkTypes(r, types); found != nil {
		return found
	}
	found.Add("", c.values(r, w))
	for _, kind := range []struct {
		types []string
		check func(r, w *node) format.Problems
	}{{[]string{"string"}, c.text}, {[]string{"number", "integer"}, c.number}, {[]string{"object"}, c.object}, {[]string{"array"}, c.array}} {
		if slices.ContainsFunc(kind.types, func(t string) bool { return slices.Contains(types, t) }) {
			found.Add("", kind.check(r, w))
		}
	}
	found.Add("anyOf", c.sum(r.AnyOf, w, w.AnyOf, w.OneOf))
	found.Add("oneOf", c.sum(r.OneOf, w, w.OneOf))
	if r.Not != nil && (w.Not == nil || c.reads(w.Not, r.Not) != nil) {
		found.Add("not", format.Problemf("NOT_TYPE_EXTENDED", "the reader rules out values that the writer allows"))
	}
	found.Add("", c.conditional(r, w))
	return found
}

func (c *checker) conditional(r, w *node) (found format.Problems) {
	if r.If == nil {
		return nil
	}
	then, otherwise := w, w
	if w.If != nil && c.reads(r.If, w.If) == nil && c.reads(w.If, r.If) == nil {
		then, otherwise = w.Then, w.Else
	}
	found.Add("then", c.reads(r.Then, then))
	found.Add("else", c.reads(r.Else, otherwise))
	return found
}

// sum checks a reader's branches against w, whose own may stand in any of the lists.
func (c *checker) sum(branches []*node, w *node, lists ...[]*node) format.Problems {
	if len(branches) == 0 {
		return nil
	}
	for _, own := range lists {
		if len(own) > 0 && c.paired(branches, own) {
			return nil
		}
	}
	// One branch may hold all of w, but may not stand for several of w's branches.
	several := len(w.AnyOf) > 1 || len(w.OneOf) > 1
	holds := func(w *node) bool {
		return slices.ContainsFunc(branches, func(b *node) bool {
			return (!several || isSum(b) || b.Ref != nil) && c.reads(b, w) == nil
		})
	}
	if holds(w) || (w.Types != nil && !slices.ContainsFunc(byType(w), func(one *node) bool { return !holds(one) })) {
		return nil
	}
	if several {
		return format.Problemf("COMBINED_TYPE_SUBSCHEMAS_CHANGED", "the writer's branches cannot each be paired with one of the reader's")
	}
	return format.Problemf("SUM_TYPE_NARROWED", "no branch of the reader reads all that the writer allows")
}

// byType splits a schema with a list of types into one for each.
func byType(n *node) (split []*node) {
	names := n.Types.ToStrings()
	if len(names) == 1 {
		return []*node{n}
	}
	for _, name := range names {
		one := *n
		one.Types = new(compiled.Types)
		one.Types.Add(name)
		split = append(split, &one)
	}
	return split
}

// paired reports whether each writer can have a reader to itself. It finds a
// maximum matching by augmenting paths.
func (c *checker) paired(readers, writers []*node) bool {
	partner := make([]int, len(readers)) // the writer's index plus one
	var place func(w int, tried map[int]bool) bool
	place = func(w int, tried map[int]bool) bool {
		// Branches mostly keep their order, so the search starts at the writer's own place.
		for i := range readers {
			r := (w + i) % len(readers)
			if !c.Spend(1) {
				return false
			}
			if tried[r] || c.reads(readers[r], writers[w]) != nil {
				continue
			}
			tried[r] = true
			if partner[r] == 0 || place(partner[r]-1, tried) {
				partner[r] = w + 1
				return true
			}
		}
		return false
	}
	for w := range writers {
		if !place(w, map[int]bool{}) {
			return false
		}
	}
	return true
}
