package jsonschema

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"sync"

	compiled "github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/rowcast/rowcast/schema/registry/format"
)

const (
	// rootURL is where a schema without an $id is taken to be.
	rootURL    = rootFolder + "schema"
	rootFolder = "registry:///"
	// maxURLBytes bounds the $ids and $refs of a schema, once they are absolute.
	maxURLBytes = 8 << 20
)

// resource is a document, or a subschema with an $id.
type resource struct {
	url     string
	draft   *draft
	root    *place
	anchors map[string]*place
	// siblings holds the resources of its document, by URL.
	siblings map[string]*resource
}

// linker makes the nodes of a schema, and visits each subschema once. The
// library's compiler takes a time that grows with the square of their number.
type linker struct {
	loader
	patterns  patterns
	documents map[string]*place
	meta      func() *compiled.Compiler
	urlBytes  int
	// err is the first failure to make a node.
	err error
}

// link returns the root of a source, whose text has the given value.
func link(src format.Source, value format.Value) (*node, error) {
	l := &linker{
		imports: src.Imports, loads: map[string]int{}, patterns: patterns{known: map[string]*pattern{}},
		documents: map[string]*place{}, meta: sync.OnceValue(newMetaCompiler),
	}
	decoded, err := l.admit(src.Text, value)
	if err != nil {
		return nil, err
	}
	root, err := l.open(rootURL, decoded)
	if err != nil {
		return nil, err
	}
	if n := l.node(root); l.err == nil {
		return n, nil
	}
	return nil, l.err
}

// open checks a document.
func (l *linker) open(url string, value any) (*place, error) {
	root := &place{value: value, name: url}
	l.documents[url] = root
	return root, l.check(root, &resource{url: url, draft: draft7, siblings: map[string]*resource{}})
}

func (l *linker) document(url string) (*place, error) {
	if root := l.documents[url]; root != nil {
		return root, nil
	}
	value, err := l.load(url)
	if err != nil {
		return nil, err
	}
	return l.open(url, value)
}

// check validates a subschema of outer and those below it, and notes their $ids and anchors.
func (l *linker) check(p *place, outer *resource) error {
	if p.in != nil {
		return nil
	}
	below, err := l.checkOwn(p, outer)
	if err != nil {
		return fmt.Errorf("%.200s: %w", p, err)
	}
	for _, sub := range below {
		if err := l.check(sub, p.in); err != nil {
			return err
		}
	}
	return nil
}

func (l *linker) checkOwn(p *place, outer *resource) (below []*place, err error) {
	schema, _ := p.value.(object)
	if p.in, err = l.resourceOf(p, schema, outer); err != nil {
		return nil, err
	}
	own, below := p.in.draft.split(p)
	if invalid, ok := errors.AsType[*compiled.ValidationError](p.in.draft.meta().Validate(own)); ok {
		// The library lists the causes on indented lines.
		first := cmp.Or(append(invalid.Causes, invalid)...)
		return nil, fmt.Errorf("not a valid schema: %s", strings.Join(strings.Fields(first.Error()), " "))
	}
	return below, cmp.Or(l.patterns.check(schema), p.in.noteAnchors(p, schema))
}

// resourceOf returns the resource that p begins, or else outer.
func (l *linker) resourceOf(p *place, schema object, outer *resource) (*resource, error) {
	d, err := l.draftOf(schema, outer.draft)
	id, _ := cmp.Or(d, outer.draft).id(schema)
	if id == "" && p.parent != nil { // its $schema counts for nothing
		d, err = outer.draft, nil
		if id, _ = d.id(schema); id == "" {
			return outer, nil
		}
	}
	if err != nil {
		return nil, err
	}
	r := &resource{draft: d, root: p, anchors: map[string]*place{}, siblings: outer.siblings}
	if r.url, err = l.absolute(outer.url, id); err != nil {
		return nil, err
	}
	if other := r.siblings[r.url]; other != nil {
		return nil, fmt.Errorf("its $id is that of %.200s", other.root)
	}
	r.siblings[r.url] = r
	return r, nil
}

// draftOf follows $schema, which may name a reference that has its own.
func (l *linker) draftOf(schema object, fallback *draft) (*draft, error) {
	name, ok := schema["$schema"].(string)
	if !ok {
		return fallback, nil
	}
	name, _, _ = strings.Cut(name, "#")
	if d := drafts[standardPath(name)]; d != nil {
		return d, nil
	}
	meta, err := l.document(name)
	switch {
	case err != nil:
		return nil, fmt.Errorf("$schema %.200q: %w", name, err)
	case meta.in == nil:
		return nil, errors.New("its $schema leads to no draft")
	}
	return meta.in.draft, nil
}

func (r *resource) noteAnchors(p *place, schema object) error {
	var names []any
	switch _, fragment := r.draft.id(schema); {
	case r.draft.version >= 2020:
		names = []any{schema["$anchor"], schema["$dynamicAnchor"]}
	case r.draft.version >= 2019:
		names = []any{schema["$anchor"]}
	case !isPointer(fragment):
		name, _ := url.PathUnescape(fragment) // what cannot be unescaped cannot be referred to
		names = []any{name}
	}
	for _, name := range names {
		if name, ok := name.(string); ok {
			if other := r.anchors[name]; other != nil && other != p {
				return fmt.Errorf("its anchor is that of %.200s", other)
			}
			r.anchors[name] = p
		}
	}
	return nil
}

func isPointer(fragment string) bool { return fragment == "" || fragment[0] == '/' }

// absolute resolves a URL that has no fragment.
func (l *linker) absolute(base, relative string) (string, error) {
	if relative == "" {
		return base, nil
	}
	if l.urlBytes += len(base) + len(relative); l.urlBytes > maxURLBytes {
		return "", fmt.Errorf("the URLs of $ids and $refs have more than %d bytes in all", maxURLBytes)
	}
	u, err := url.Parse(base)
	if err == nil {
		u, err = u.Parse(relative)
	}
	if err != nil {
		return "", err
	}
	return u.String(), nil
}

// resolve returns the node that a $ref within from names.
func (l *linker) resolve(from *resource, ref string) (*node, error) {
	relative, escaped, _ := strings.Cut(ref, "#")
	fragment, err := url.PathUnescape(escaped)
	if err != nil {
		return nil, err
	}
	if relative == "" {
		return l.within(from, fragment)
	}
	address, err := l.absolute(from.url, relative)
	if err != nil {
		return nil, err
	}
	if r := from.siblings[address]; r != nil {
		return l.within(r, fragment)
	}
	if standardPath(address) != "" && l.documents[address] == nil {
		if n, err := l.meta().Compile(address + "#" + escaped); err == nil {
			return n, nil
		}
	}
	root, err := l.document(address)
	if err != nil {
		return nil, err
	}
	return l.within(root.in, fragment)
}

func (l *linker) within(r *resource, fragment string) (*node, error) {
	target := r.anchors[fragment]
	if isPointer(fragment) {
		target = r.root.follow(fragment)
	}
	if target == nil {
		return nil, errors.New("its target is not found")
	}
	// A pointer may lead below a keyword that the draft does not know.
	outer := target
	for outer.in == nil {
		outer = outer.parent
	}
	if err := l.check(target, outer.in); err != nil {
		return nil, err
	}
	return l.node(target), nil
}
