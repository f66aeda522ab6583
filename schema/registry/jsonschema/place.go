package jsonschema

import (
	"strconv"
	"strings"
)

// object is a JSON object as the library decodes it.
type object = map[string]any

// place is a JSON value in its document. Each way to it leads to the same place.
type place struct {
	value any
	// name is the step from parent, or the URL of a document.
	name     string
	parent   *place
	children map[string]*place

	// in is set once the value has been checked as a subschema.
	in   *resource
	node *node
}

func (p *place) isObject() bool {
	_, ok := p.value.(object)
	return ok
}

// child returns a member, or an item by its index, and nil if there is none.
func (p *place) child(name string) *place {
	child := &place{name: name, parent: p}
	found := false
	switch v := p.value.(type) {
	case object:
		child.value, found = v[name]
	case []any:
		if i, err := strconv.Atoi(name); err == nil && i >= 0 && i < len(v) {
			child.value, child.name, found = v[i], strconv.Itoa(i), true
		}
	}
	if known := p.children[child.name]; known != nil || !found {
		return known
	}
	if p.children == nil {
		p.children = map[string]*place{}
	}
	p.children[child.name] = child
	return child
}

// items returns those of a list.
func (p *place) items() []*place {
	list, _ := p.value.([]any)
	items := make([]*place, len(list))
	for i := range items {
		items[i] = p.child(strconv.Itoa(i))
	}
	return items
}

var unescapeStep = strings.NewReplacer("~1", "/", "~0", "~")

// follow returns where a JSON Pointer leads, or nil.
func (p *place) follow(pointer string) *place {
	for _, step := range strings.Split(pointer, "/")[1:] {
		if p = p.child(unescapeStep.Replace(step)); p == nil {
			break
		}
	}
	return p
}

func (p *place) String() string {
	switch {
	case p.parent != nil:
		return p.parent.String() + "/" + p.name
	case p.name == rootURL:
		return "#"
	}
	return strings.TrimPrefix(p.name, rootFolder) + "#"
}
