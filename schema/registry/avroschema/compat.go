package avroschema

import (
	"slices"
	"strings"

	"github.com/rowcast/rowcast/schema/registry/format"
)

// promotions lists, for a reader's type, the other types that it reads.
var promotions = map[string][]string{
	"long":   {"int"},
	"float":  {"int", "long"},
	"double": {"int", "long", "float"},
	"bytes":  {"string"},
	"string": {"bytes"},
}

// Reads applies Avro's resolution rules. Like Java's checker, it ignores
// logical types.
func (s *Schema) Reads(writer format.Schema) format.Problems {
	var c checker
	return c.Verdict(c.reads(s.root, writer.(*Schema).root))
}

type checker struct{ format.Memo[*node] }

func (c *checker) reads(r, w *node) (found format.Problems) {
	switch {
	case !c.Spend(1):
	case w.kind == kindUnion:
		for _, branch := range w.branches {
			found.Add("", c.reads(r, branch))
		}
	case r.kind == kindUnion:
		return c.union(r, w)
	case r.kind == w.kind && !matches(r, w):
		return format.Problemf("NAME_MISMATCH", "the reader's %s has neither the name of the writer's %s nor an alias for it", r, w)
	case !matches(r, w):
		return format.Problemf("TYPE_MISMATCH", "the reader's %s cannot read the writer's %s", r, w)
	case r.element != nil:
		found.Add(elementKey(r), c.reads(r.element, w.element))
	case r.kind == kindRecord:
		return c.Compare(r, w, func() format.Problems { return c.record(r, w) })
	case r.kind == kindEnum:
		return c.Compare(r, w, func() format.Problems { return c.enum(r, w) })
	case r.size != w.size:
		return format.Problemf("FIXED_SIZE_MISMATCH", "the reader's %s has %d bytes and the writer's has %d", r, r.size, w.size)
	}
	return found
}

// matches reports whether r may read w, without looking inside them.
func matches(r, w *node) bool {
	if r.kind != w.kind {
		return slices.Contains(promotions[r.kind], w.kind)
	}
	return r.name.local == w.name.local || r.aliased[w.name]
}

// union reports the problems of the branch that came nearest, since those name
// the field to mend.
func (c *checker) union(r, w *node) format.Problems {
	// Passing over a branch costs far less than a step.
	c.Spend(len(r.branches) / 32)
	var nearest format.Problems
	for _, branch := range r.branches {
		if !matches(branch, w) {
			continue
		}
		if nearest = c.reads(branch, w); nearest == nil {
			return nil
		}
	}
	if nearest != nil {
		return nearest
	}
	return format.Problemf("MISSING_UNION_BRANCH", "no branch of the reader's union reads the writer's %s", w)
}

func (c *checker) record(r, w *node) (found format.Problems) {
	for _, f := range r.fields {
		if !c.Spend(1+len(f.aliases)) || !c.SpendOn(f.name) || !c.SpendOn(f.aliases...) {
			break
		}
		found.Add(f.name, c.field(f, w))
	}
	return found
}

func (c *checker) field(f *field, w *node) format.Problems {
	source := w.byName[f.name]
	for _, alias := range f.aliases {
		other := w.byName[alias]
		if other == nil || other == source {
			continue
		}
		if source != nil {
			return format.Problemf("AMBIGUOUS_ALIAS", "the reader's field matches both %s and %s of the writer", source.name, other.name)
		}
		source = other
	}
	switch {
	case source != nil:
		return c.reads(f.typ, source.typ)
	case f.fallback.Kind == format.Absent:
		return format.Problemf("READER_FIELD_MISSING_DEFAULT_VALUE", "the reader's field has no default and the writer lacks it")
	}
	return nil
}

func (c *checker) enum(r, w *node) format.Problems {
	if r.fallback.Kind != format.Absent || !c.Spend((len(r.symbols)+len(w.symbols))/2) || !c.SpendOn(r.symbols...) || !c.SpendOn(w.symbols...) {
		return nil
	}
	known := make(map[string]bool, len(r.symbols))
	for _, symbol := range r.symbols {
		known[symbol] = true
	}
	missing := slices.DeleteFunc(slices.Clone(w.symbols), func(symbol string) bool { return known[symbol] })
	if len(missing) == 0 {
		return nil
	}
	return format.Problemf("MISSING_ENUM_SYMBOLS", "the reader's %s has no default and lacks %s", r, strings.Join(missing[:min(len(missing), format.MaxProblems)], ", "))
}
