package avro

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"maps"
	"slices"

	"github.com/rowcast/rowcast/schema"
)

// defaultCell encodes a field's default.
func (f *Field) defaultCell() ([]byte, error) {
	if !f.hasFallback {
		return nil, errors.New("the record lacks it, and it has no default")
	}
	e := defaultEncoder{budget: baseBudget}
	if !e.value(f.Type, f.fallback) {
		return nil, errors.New("its default does not fit its type")
	}
	return e.cell, nil
}

type defaultEncoder struct {
	cell []byte
	// budget ends a record's default that leads back to itself.
	budget int
}

func (e *defaultEncoder) long(n int) { e.cell = binary.AppendVarint(e.cell, int64(n)) }

// value appends a JSON value as the type, and reports whether it is one.
func (e *defaultEncoder) value(t *Type, node any) bool {
	if e.budget--; e.budget < 0 {
		return false
	}
	if t.Kind == Union {
		start := len(e.cell)
		for i, branch := range t.Branches {
			e.cell = e.cell[:start]
			if e.long(i); e.value(branch, node) {
				return true
			}
		}
		return false
	}
	switch node := node.(type) {
	case bool:
		e.cell = append(e.cell, map[bool]byte{true: 1}[node])
		return t.Kind == Boolean
	case json.Number:
		return e.number(t, node)
	case string:
		return e.text(t, node)
	case []any:
		for _, item := range node {
			if e.long(1); t.Kind != Array || !e.value(t.Elem, item) {
				return false
			}
		}
		e.long(0)
		return t.Kind == Array
	case map[string]any:
		return e.object(t, node)
	default:
		return t.Kind == Null
	}
}

func (e *defaultEncoder) number(t *Type, literal json.Number) bool {
	f, err := literal.Float64()
	switch t.Kind {
	case Float:
		e.cell = appendSingle(e.cell, float32(f))
	case Double:
		e.cell = appendDouble(e.cell, f)
	default:
		n, err := literal.Int64()
		e.cell = binary.AppendVarint(e.cell, n)
		return err == nil && (t.Kind == Long || t.Kind == Int && n == int64(int32(n)))
	}
	return err == nil
}

func (e *defaultEncoder) text(t *Type, s string) bool {
	switch t.Kind {
	case String:
		e.cell = schema.AppendBytes(e.cell, s)
		return true
	case Enum:
		e.long(slices.Index(t.Symbols, s))
		return slices.Contains(t.Symbols, s)
	default:
		points := []rune(s) // one for each byte
		if t.Kind == Bytes {
			e.long(len(points))
		}
		for _, point := range points {
			e.cell = append(e.cell, byte(point))
		}
		return t.Kind == Bytes || t.Kind == Fixed && t.Size == len(points)
	}
}

func (e *defaultEncoder) object(t *Type, node map[string]any) bool {
	if t.Kind == Map {
		for _, key := range slices.Sorted(maps.Keys(node)) {
			e.long(1)
			if e.cell = schema.AppendBytes(e.cell, key); !e.value(t.Elem, node[key]) {
				return false
			}
		}
		e.long(0)
		return true
	}
	for _, f := range t.Fields {
		value, ok := node[f.Name]
		if !ok {
			value, ok = f.fallback, f.hasFallback
		}
		if !ok || !e.value(f.Type, value) {
			return false
		}
	}
	return t.Kind == Record
}
