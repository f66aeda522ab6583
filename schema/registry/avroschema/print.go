package avroschema

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/rowcast/rowcast/schema/registry/format"
)

// Text prints compact JSON, in which referenced types appear by name.
func (s *Schema) Text() string { return (&printer{imported: s.imported}).print(s.root) }

// Normalized is Text with properties and aliases sorted, and with full names
// unless they alone would make it longer than a schema may be.
func (s *Schema) Normalized() string {
	return (&printer{imported: s.imported, normal: true, full: s.nameBytes <= format.MaxText}).print(s.root)
}

// Resolved is Text with each referenced type defined where it is first used.
func (s *Schema) Resolved() string { return new(printer).print(s.root) }

// Canonical is resolved and sorted: two texts that mean one schema have the same.
func (s *Schema) Canonical() string { return (&printer{normal: true}).print(s.root) }

// definition prints a named type without the definitions of those that it uses.
func definition(n *node) string { return (&printer{normal: true, shallow: true}).print(n) }

type printer struct {
	format.Printer
	imported        map[name]*node
	written         map[name]bool
	normal, shallow bool
	// full repeats the namespace in every name.
	full bool
}

func (p *printer) print(root *node) string {
	p.Sorted, p.Number, p.written = p.normal, javaNumber, map[name]bool{}
	p.node(root, "")
	return p.String()
}

func (p *printer) node(n *node, space string) {
	switch {
	case n.named() && (p.written[n.name] || p.imported[n.name] == n || (p.shallow && len(p.written) > 0)):
		p.Quote(p.spell(n.name, space))
	case n.named():
		p.written[n.name] = true
		p.named(n, space)
	case n.kind == kindUnion:
		p.List(len(n.branches), func(i int) { p.node(n.branches[i], space) })
	case n.element == nil && len(n.props) == 0:
		p.Quote(n.kind)
	default:
		p.WriteByte('{')
		p.text("type", n.kind)
		if n.element != nil {
			p.Key(elementKey(n))
			p.node(n.element, space)
		}
		p.Members(n.props)
		p.WriteByte('}')
	}
}

func (p *printer) named(n *node, space string) {
	p.WriteByte('{')
	if n.isError {
		p.text("type", "error")
	} else {
		p.text("type", n.kind)
	}
	if p.full && n.name.space != "" {
		p.text("name", n.name.String())
	} else {
		p.text("name", n.name.local)
		if n.name.space != space {
			p.text("namespace", n.name.space)
		}
	}
	p.optional("doc", n.doc)
	switch n.kind {
	case kindRecord:
		p.Key("fields")
		p.List(len(n.fields), func(i int) { p.field(n.fields[i], n.name.space) })
	case kindEnum:
		p.Key("symbols")
		p.List(len(n.symbols), func(i int) { p.Quote(n.symbols[i]) })
		p.optional("default", n.fallback)
	case kindFixed:
		p.Key("size")
		p.WriteString(strconv.FormatInt(n.size, 10))
	}
	p.Members(n.props)
	var aliases []string
	for _, alias := range n.aliases {
		if alias.space == "" && n.name.space != "" {
			aliases = append(aliases, "."+alias.local)
		} else {
			aliases = append(aliases, p.spell(alias, n.name.space))
		}
	}
	p.aliases(aliases)
	p.WriteByte('}')
}

func (p *printer) field(f *field, space string) {
	p.WriteByte('{')
	p.text("name", f.name)
	p.Key("type")
	p.node(f.typ, space)
	p.optional("doc", f.doc)
	p.optional("default", f.fallback)
	if f.order != "" {
		p.text("order", f.order)
	}
	p.aliases(f.aliases)
	p.Members(f.props)
	p.WriteByte('}')
}

// spell returns the text that means n inside space.
func (p *printer) spell(n name, space string) string {
	rival := name{space, n.local}
	switch {
	case n.space == "" && space != "" && (p.shallow || p.written[rival] || p.imported[rival] != nil):
		return "." + n.local
	case n.space == space && !p.full && !isPrimitive(n.local):
		return n.local
	}
	return n.String()
}

func (p *printer) aliases(aliases []string) {
	if len(aliases) == 0 {
		return
	}
	if p.normal {
		aliases = slices.Compact(slices.Sorted(slices.Values(aliases)))
	}
	p.Key("aliases")
	p.List(len(aliases), func(i int) { p.Quote(aliases[i]) })
}

func (p *printer) text(key, value string) {
	p.Key(key)
	p.Quote(value)
}

func (p *printer) optional(key string, v format.Value) {
	if v.Kind != format.Absent {
		p.Key(key)
		p.Value(v)
	}
}

// javaNumber spells a fraction as Java's Double.toString does.
func javaNumber(literal string) string {
	if !strings.ContainsAny(literal, ".eE") {
		return literal
	}
	f, err := strconv.ParseFloat(literal, 64)
	if err != nil {
		return literal
	}
	digits, suffix := strconv.FormatFloat(f, 'f', -1, 64), ""
	if size := math.Abs(f); f != 0 && (size < 1e-3 || size >= 1e7) {
		mantissa, exponent, _ := strings.Cut(strconv.FormatFloat(f, 'e', -1, 64), "e")
		power, _ := strconv.Atoi(exponent)
		digits, suffix = mantissa, "E"+strconv.Itoa(power)
	}
	if !strings.Contains(digits, ".") {
		digits += ".0"
	}
	return digits + suffix
}
