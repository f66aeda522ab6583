// Package format holds what the registry's schema languages share: their
// contract, their limits, and JSON that keeps its order.
package format

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// Limits on one schema.
const (
	// MaxText is the longest schema text, in bytes.
	MaxText = 4 << 20
	// MaxNesting is how deep brackets may nest in a schema text.
	MaxNesting = 200
	// MaxName is the longest full name of a type, in bytes. Each use looks it
	// up and may print it, so a long one could make a small schema costly.
	MaxName = 1024
	// MaxProblems is how many problems one comparison reports.
	MaxProblems = 20
)

// Schema is a parsed schema. It is safe for concurrent use.
type Schema interface {
	// Text prints the schema as the registry stores it.
	Text() string
	// Normalized prints it so that differences of mere spelling vanish.
	Normalized() string
	// Reads returns the reasons why this schema cannot read data written with
	// writer, which is in the same language.
	Reads(writer Schema) Problems
}

// Source is a schema text with all that it refers to. Parsers read nothing
// else: no file, and no URL.
type Source struct {
	Text string
	// Imports lists the references, direct or not, each after those it uses.
	Imports []Import
	// Lenient leaves out the checks that only a new schema has to pass.
	Lenient bool
}

// Import is the text of a referenced schema, under the name that it is known by.
type Import struct {
	Name, Text string
}

// Problem is one reason why a reader cannot read a writer's data.
type Problem struct {
	// Kind is a stable name for the rule, such as TYPE_MISMATCH.
	Kind   string
	Reason string
	path   *step
}

// step is a linked path, so that results can be shared between the many places
// that use one type.
type step struct {
	name string
	next *step
}

// Recursive types can make a path far longer than both schemas.
const (
	maxShownSteps = 64
	maxShownName  = 256
)

func (p Problem) String() string {
	var path []string
	for s := p.path; s != nil; s = s.next {
		path = append(path, fmt.Sprintf("%.*s", maxShownName, s.name))
	}
	if len(path) > maxShownSteps {
		path = slices.Replace(path, maxShownSteps/2, len(path)-maxShownSteps/2, "(…)")
	}
	if path == nil {
		return fmt.Sprintf("%s (%s)", p.Reason, p.Kind)
	}
	return fmt.Sprintf("at '%s', %s (%s)", strings.Join(path, "."), p.Reason, p.Kind)
}

// Problems holds at most MaxProblems.
type Problems []Problem

// Problemf returns a list of one problem.
func Problemf(kind, format string, args ...any) Problems {
	return Problems{{Kind: kind, Reason: fmt.Sprintf(format, args...)}}
}

// Add appends the problems found below name, or in the same place if it is empty.
func (ps *Problems) Add(name string, found Problems) {
	for _, p := range found[:min(len(found), MaxProblems-len(*ps))] {
		if name != "" {
			p.path = &step{name, p.path}
		}
		*ps = append(*ps, p)
	}
}

// Incomparable reports the first of the flaws that two lenient sources had, if any.
func Incomparable(reader, writer error) Problems {
	if flaw := cmp.Or(reader, writer); flaw != nil {
		return Problemf("INVALID_SCHEMA", "a schema that was stored unchecked cannot be compared: %.500v", flaw)
	}
	return nil
}
