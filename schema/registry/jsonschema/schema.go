// Package jsonschema parses, prints and compares JSON Schemas, of draft 7 unless
// their $schema names another.
package jsonschema

import (
	compiled "github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/rowcast/rowcast/schema/registry/format"
)

// node is one subschema, with its $ref resolved.
type node = compiled.Schema

// Schema is a parsed JSON Schema.
type Schema struct {
	value format.Value
	root  *node
	// flaw is why a lenient source has no root.
	flaw error
}

// Parse reads a schema. A lenient source only has to be JSON.
func Parse(src format.Source) (*Schema, error) {
	value, err := format.ParseJSON(src.Text)
	if err != nil {
		return nil, err
	}
	s := &Schema{value: value}
	if s.root, s.flaw = link(src, value); s.flaw != nil && !src.Lenient {
		return nil, s.flaw
	}
	return s, nil
}

// Text prints compact JSON, with the members in the order they were written.
func (s *Schema) Text() string { return printed(&format.Printer{}, s.value) }

// Normalized is Text with the members sorted.
func (s *Schema) Normalized() string { return printed(&format.Printer{Sorted: true}, s.value) }

func printed(p *format.Printer, v format.Value) string {
	p.Value(v)
	return p.String()
}
