package avroschema

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/rowcast/rowcast/schema/registry/format"
)

// Members that Avro gives a meaning; all others are properties.
var (
	typeKeys  = []string{"type", "name", "namespace", "doc", "aliases", "fields", "symbols", "items", "values", "size"}
	enumKeys  = append([]string{"default"}, typeKeys...)
	fieldKeys = []string{"name", "type", "doc", "default", "order", "aliases"}
)

// comments matches the comments that Java's parser allows, and strings, to pass over them.
var comments = regexp.MustCompile(`("(?:[^"\\]|\\.)*"?)|//[^\r\n]*|(?s:/\*.*?(?:\*/|$))`)

// Parse reads a schema. A lenient source may have illegal names and defaults.
func Parse(src format.Source) (*Schema, error) {
	imported := map[name]*node{}
	for _, imp := range src.Imports {
		p := parser{imported: imported, lenient: true}
		if _, err := p.document(imp.Text); err != nil {
			return nil, fmt.Errorf("reference %s: %w", imp.Name, err)
		}
		maps.Copy(imported, p.defined)
	}
	p := parser{imported: imported, lenient: src.Lenient}
	root, err := p.document(src.Text)
	if err != nil {
		return nil, err
	}
	return &Schema{root: root, imported: imported, nameBytes: p.nameBytes}, nil
}

// parser reads one text.
type parser struct {
	imported, defined map[name]*node
	records           []*node
	nameBytes         int
	lenient           bool
}

func (p *parser) document(text string) (*node, error) {
	v, err := format.ParseJSON(text)
	if err != nil {
		v, err = format.ParseJSON(comments.ReplaceAllString(text, "$1 "))
	}
	if err != nil {
		return nil, err
	}
	p.defined = map[name]*node{}
	root, err := p.parse(v, "")
	if err != nil {
		return nil, err
	}
	for name, n := range p.defined {
		if earlier := p.imported[name]; earlier != nil && definition(earlier) != definition(n) {
			return nil, fmt.Errorf("%s is defined differently by a reference", name)
		}
	}
	if !p.lenient {
		err = checkDefaults(p.records)
	}
	return root, err
}

func (p *parser) parse(v format.Value, space string) (*node, error) {
	if v.Kind == format.String {
		return p.find(v.Text, space)
	}
	if v.Kind == format.Array {
		return p.union(v, space)
	}
	kind := v.Get("type")
	if kind.Kind != format.String {
		return nil, errors.New(`a type must be a name, a list, or an object whose "type" is a name`)
	}
	n := &node{kind: kind.Text, props: properties(v, typeKeys)}
	var err error
	switch kind.Text {
	case kindRecord, "error":
		n.kind, n.isError = kindRecord, kind.Text == "error"
		err = p.define(n, v, space, p.record)
	case kindEnum:
		err = p.define(n, v, space, p.enum)
	case kindFixed:
		err = p.define(n, v, space, fixed)
	case kindArray, kindMap:
		key := elementKey(n)
		if v.Get(key).Kind == format.Absent {
			return nil, fmt.Errorf("the %s has no %q", n.kind, key)
		}
		n.element, err = p.parse(v.Get(key), space)
	default:
		if !isPrimitive(n.kind) {
			return p.find(n.kind, space)
		}
	}
	return n, err
}

func elementKey(n *node) string {
	if n.kind == kindMap {
		return "values"
	}
	return "items"
}

func (p *parser) find(text, space string) (*node, error) {
	if isPrimitive(text) {
		return &node{kind: text}, nil
	}
	for _, name := range []name{qualify(text, space), qualify(text, "")} {
		if n := cmp.Or(p.defined[name], p.imported[name]); n != nil {
			p.nameBytes += name.size()
			return n, nil
		}
	}
	return nil, fmt.Errorf("the type %q is not defined", text)
}

func (p *parser) union(v format.Value, space string) (*node, error) {
	n, seen := &node{kind: kindUnion}, map[name]bool{}
	for _, item := range v.Items {
		branch, err := p.parse(item, space)
		if err != nil {
			return nil, err
		}
		key := branch.name
		if !branch.named() {
			key = name{local: branch.kind}
		}
		switch {
		case branch.kind == kindUnion:
			return nil, errors.New("a union holds another union")
		case seen[key]:
			return nil, fmt.Errorf("a union holds %s twice", branch)
		}
		seen[key] = true
		n.branches = append(n.branches, branch)
	}
	return n, nil
}

// define reads what named types share, and then the rest with body.
func (p *parser) define(n *node, v format.Value, space string, body func(*node, format.Value) error) error {
	local := v.Get("name")
	if local.Kind != format.String {
		return fmt.Errorf("the %s has no name", n.kind)
	}
	if own := v.Get("namespace"); own.Kind == format.String {
		space = own.Text
	}
	n.name, n.doc = qualify(local.Text, space), optionalText(v, "doc")
	switch {
	case n.name.size() > format.MaxName:
		return fmt.Errorf("the name of a %s is longer than %d bytes", n.kind, format.MaxName)
	case n.name.space == "" && isPrimitive(n.name.local):
		return fmt.Errorf("a %s cannot be named %q", n.kind, n.name)
	case p.defined[n.name] != nil:
		return fmt.Errorf("%s is defined twice", n.name)
	}
	for part := range strings.SplitSeq(n.name.String(), ".") {
		if err := p.checkName(part); err != nil {
			return fmt.Errorf("%s: %w", n, err)
		}
	}
	aliases, err := texts(v, "aliases")
	if err != nil {
		return fmt.Errorf("%s: %w", n, err)
	}
	n.aliased = make(map[name]bool, len(aliases))
	for _, text := range aliases {
		alias := qualify(text, n.name.space)
		n.aliases, n.aliased[alias] = append(n.aliases, alias), true
		p.nameBytes += alias.size()
	}
	p.nameBytes += n.name.size()
	p.defined[n.name] = n
	if err := body(n, v); err != nil {
		return fmt.Errorf("%s: %w", n, err)
	}
	return nil
}

func (p *parser) record(n *node, v format.Value) error {
	fields := v.Get("fields")
	if fields.Kind != format.Array {
		return errors.New(`"fields" must be a list`)
	}
	n.byName = make(map[string]*field, len(fields.Items))
	p.records = append(p.records, n)
	for _, item := range fields.Items {
		name := item.Get("name")
		if name.Kind != format.String {
			return errors.New("a field has no name")
		}
		if n.byName[name.Text] != nil {
			return fmt.Errorf("two fields are named %q", name.Text)
		}
		f := &field{name: name.Text}
		if err := p.field(f, item, n.name.space); err != nil {
			return fmt.Errorf("field %s: %w", f.name, err)
		}
		n.fields, n.byName[f.name] = append(n.fields, f), f
	}
	return nil
}

func (p *parser) field(f *field, v format.Value, space string) (err error) {
	if err := p.checkName(f.name); err != nil {
		return err
	}
	if f.typ, err = p.parse(v.Get("type"), space); err != nil {
		return err
	}
	f.doc, f.fallback, f.props = optionalText(v, "doc"), v.Get("default"), properties(v, fieldKeys)
	if order := v.Get("order"); order.Kind != format.Absent {
		switch text := strings.ToLower(order.Text); text {
		case "ascending":
		case "descending", "ignore":
			f.order = text
		default:
			return errors.New(`"order" must be ascending, descending or ignore`)
		}
	}
	f.aliases, err = texts(v, "aliases")
	return err
}

func (p *parser) enum(n *node, v format.Value) (err error) {
	if n.symbols, err = texts(v, "symbols"); err != nil {
		return err
	}
	if all := v.Get("symbols"); all.Kind != format.Array || len(all.Items) != len(n.symbols) {
		return errors.New(`"symbols" must be a list without repeats`)
	}
	for _, symbol := range n.symbols {
		if err := p.checkName(symbol); err != nil {
			return err
		}
	}
	n.props, n.fallback = properties(v, enumKeys), optionalText(v, "default")
	if n.fallback.Kind != format.Absent && !slices.Contains(n.symbols, n.fallback.Text) {
		return fmt.Errorf("the default %q is not one of the symbols", n.fallback.Text)
	}
	return nil
}

func fixed(n *node, v format.Value) (err error) {
	size := v.Get("size")
	n.size, err = strconv.ParseInt(size.Text, 10, 32)
	if size.Kind != format.Number || err != nil || n.size < 0 {
		return errors.New(`"size" must be a whole number of bytes`)
	}
	return nil
}

func (p *parser) checkName(text string) error {
	legal := text != ""
	for i, r := range text {
		legal = legal && (r == '_' || unicode.IsLetter(r) || (i > 0 && unicode.IsDigit(r)))
	}
	if !legal && !p.lenient {
		return fmt.Errorf("%q is not a legal name: use letters, digits and underscores, and no digit first", text)
	}
	return nil
}

func optionalText(v format.Value, key string) format.Value {
	if member := v.Get(key); member.Kind == format.String {
		return member
	}
	return format.Value{}
}

// texts returns the distinct strings of an optional list.
func texts(v format.Value, key string) ([]string, error) {
	list := v.Get(key)
	if list.Kind == format.Absent {
		return nil, nil
	}
	if list.Kind != format.Array || slices.ContainsFunc(list.Items, func(item format.Value) bool { return item.Kind != format.String }) {
		return nil, fmt.Errorf("%q must be a list of strings", key)
	}
	var distinct []string
	seen := map[string]bool{}
	for _, item := range list.Items {
		if !seen[item.Text] {
			distinct, seen[item.Text] = append(distinct, item.Text), true
		}
	}
	return distinct, nil
}

func properties(v format.Value, reserved []string) (props []format.Member) {
	for _, m := range v.Members {
		if !slices.Contains(reserved, m.Name) {
			props = append(props, m)
		}
	}
	return props
}
