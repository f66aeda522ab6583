// Package avroschema parses, prints and compares Avro schemas as Apache Avro's
// Java library does, which is what Confluent's registry runs. Unlike a decoder's
// parser, it keeps every doc, alias, default and property as written.
package avroschema

import (
	"strings"

	"github.com/rowcast/rowcast/schema/registry/format"
)

// The kinds of type that are not primitive.
const (
	kindRecord = "record"
	kindEnum   = "enum"
	kindFixed  = "fixed"
	kindArray  = "array"
	kindMap    = "map"
	kindUnion  = "union"
)

func isPrimitive(kind string) bool {
	switch kind {
	case "null", "boolean", "int", "long", "float", "double", "bytes", "string":
		return true
	}
	return false
}

// Schema is a parsed Avro schema.
type Schema struct {
	root *node
	// imported holds the types that references define.
	imported map[name]*node
	// nameBytes is the length of all the names in the text, were each spelled in full.
	nameBytes int
}

// node is one type. Every use of a named type points at the same node.
type node struct {
	kind  string
	props []format.Member

	name    name
	aliases []name
	aliased map[name]bool
	doc     format.Value

	isError bool
	fields  []*field
	byName  map[string]*field

	symbols  []string
	fallback format.Value

	size     int64
	element  *node
	branches []*node
}

func (n *node) named() bool { return n.kind == kindRecord || n.kind == kindEnum || n.kind == kindFixed }

func (n *node) String() string {
	if n.named() {
		return n.kind + " " + n.name.String()
	}
	return n.kind
}

type field struct {
	name     string
	typ      *node
	doc      format.Value
	fallback format.Value
	order    string
	aliases  []string
	props    []format.Member
}

type name struct{ space, local string }

// qualify places text in space, unless it has a namespace of its own.
func qualify(text, space string) name {
	if own, local, ok := strings.CutLast(text, "."); ok {
		return name{own, local}
	}
	return name{space, text}
}

func (n name) size() int { return len(n.space) + len(n.local) }

func (n name) String() string {
	if n.space == "" {
		return n.local
	}
	return n.space + "." + n.local
}
