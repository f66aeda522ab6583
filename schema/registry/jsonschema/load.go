package jsonschema

import (
	"errors"
	"fmt"
	"strings"

	compiled "github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/rowcast/rowcast/schema/registry/format"
)

const (
	// MaxSubschemas bounds a schema together with its references.
	MaxSubschemas = 10_000
	// maxValues bounds all their JSON values.
	maxValues = 100_000
	// pathShare is the length of path for which a subschema counts once more.
	pathShare = 256
	// maxSpellings is under how many URLs one reference may be loaded. A
	// relative $ref can lead to its own text under ever longer ones.
	maxSpellings = 16
)

// loader answers every URL from a schema's references, within the limits.
type loader struct {
	imports []format.Import
	loads   map[string]int

	subschemas, values int
}

func (l *loader) load(url string) (any, error) {
	doc, found := l.find(url)
	if !found {
		return nil, errors.New("no reference has that name, and the registry fetches nothing")
	}
	if l.loads[doc.Name]++; l.loads[doc.Name] > maxSpellings {
		return nil, fmt.Errorf("reference %s is reached by more than %d URLs", doc.Name, maxSpellings)
	}
	value, err := format.ParseJSON(doc.Text)
	if err != nil {
		return nil, fmt.Errorf("reference %s: %w", doc.Name, err)
	}
	return l.admit(doc.Text, value)
}

// admit counts a text, whose value is given, and decodes it as the library does.
func (l *loader) admit(text string, value format.Value) (any, error) {
	if l.weigh(value, 0); l.subschemas > MaxSubschemas || l.values > maxValues {
		return nil, fmt.Errorf("the schema and its references have more than %d subschemas or %d values", MaxSubschemas, maxValues)
	}
	return compiled.UnmarshalJSON(strings.NewReader(text))
}

// find returns the text whose name is the longest end of url. A reference is
// named as its $ref is written, and url is that $ref made absolute.
func (l *loader) find(url string) (best format.Import, found bool) {
	longest := 0
	for _, imp := range l.imports {
		name, _, _ := strings.Cut(imp.Name, "#")
		name = strings.TrimLeft(name, "./")
		if before, ok := strings.CutSuffix(url, name); ok && len(name) > longest && (before == "" || strings.HasSuffix(strings.TrimRight(before, "."), "/")) {
			best, longest = imp, len(name)
		}
	}
	return best, longest > 0
}

// weigh counts the values in v, and those of them that may be subschemas.
func (l *loader) weigh(v format.Value, path int) {
	l.values++
	if v.Kind == format.Object || v.Kind == format.Bool {
		l.subschemas += 1 + path/pathShare
	}
	for _, item := range v.Items {
		l.weigh(item, path+1)
	}
	for _, m := range v.Members {
		l.weigh(m.Value, path+1+len(m.Name))
	}
}
