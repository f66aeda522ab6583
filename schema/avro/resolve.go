package avro

import (
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/rowcast/rowcast/schema"
)

// Resolution rewrites values of one schema as values of another, by Avro's
// rules. It is stricter in one way: logical types, and a decimal's scale, must
// agree, since the same number would mean something else. It is safe for
// concurrent use.
type Resolution struct {
	from, to *Type
	// err is why this pair does not resolve. Inside a union it fails only the
	// values that take the branch.
	err error
	// branch is the index to write first, or -1.
	branch int64
	// inner has one entry for each of the writer's branches, each of the
	// reader's fields, or the element.
	inner []*Resolution
	// sources holds the writer's index for each of the reader's fields, or the
	// reader's for each of the writer's symbols; -1 where there is none.
	sources   []int
	fallbacks [][]byte
	// keys, if set, renames a map's keys and drops those that it lacks.
	keys map[string]string
}

type resolver map[[2]*Type]*Resolution

func (seen resolver) resolve(from, to *Type) *Resolution {
	if s, ok := seen[[2]*Type{from, to}]; ok {
		return s
	}
	s := &Resolution{from: from, to: to, branch: -1}
	seen[[2]*Type{from, to}] = s
	switch {
	case from.Kind == Union:
		for _, branch := range from.Branches {
			s.inner = append(s.inner, seen.resolve(branch, to))
		}
		if len(s.inner) > 0 && !slices.ContainsFunc(s.inner, func(b *Resolution) bool { return b.err == nil }) {
			s.err = s.inner[len(s.inner)-1].err
		}
	case to.Kind == Union && bestBranch(from, to) >= 0:
		s.branch = int64(bestBranch(from, to))
		s.inner = []*Resolution{seen.resolve(from, to.Branches[s.branch])}
		s.err = s.inner[0].err
	case !matches(from, to):
		s.err = fmt.Errorf("%s cannot be read as %s", from.describe(), to.describe())
	case from.Kind == Record:
		seen.resolveFields(s)
	case from.Kind == Enum:
		for _, symbol := range from.Symbols {
			if !slices.Contains(to.Symbols, symbol) {
				symbol = to.Fallback
			}
			s.sources = append(s.sources, slices.Index(to.Symbols, symbol))
		}
	case from.Elem != nil:
		s.inner = []*Resolution{seen.resolve(from.Elem, to.Elem)}
		s.err = s.inner[0].err
	}
	return s
}

func (seen resolver) resolveFields(s *Resolution) {
	n := len(s.to.Fields)
	s.inner, s.sources, s.fallbacks = make([]*Resolution, n), make([]int, n), make([][]byte, n)
	for i := range s.to.Fields {
		f := &s.to.Fields[i]
		var err error
		if s.sources[i] = s.from.Source(f); s.sources[i] >= 0 {
			s.inner[i] = seen.resolve(s.from.Fields[s.sources[i]].Type, f.Type)
			err = s.inner[i].err
		} else {
			s.fallbacks[i], err = f.defaultCell()
		}
		if err != nil {
			s.err = fmt.Errorf("field %s: %w", f.Name, err)
			return
		}
	}
}

// Source returns the index of the field in a writer's record that fills a reader's
// field, or -1. A writer's alias counts too, so that a reader pinned before a
// rename still gets the column.
func (t *Type) Source(f *Field) int {
	for _, name := range append([]string{f.Name}, f.Aliases...) {
		if i := t.Field(name); i >= 0 {
			return i
		}
	}
	return slices.IndexFunc(t.Fields, func(w Field) bool { return slices.Contains(w.Aliases, f.Name) })
}

// bestBranch prefers a branch of the same type to one that needs a promotion.
func bestBranch(from, union *Type) int {
	same := func(b *Type) bool { return b.Kind == from.Kind && b.Name == from.Name && matches(from, b) }
	if i := slices.IndexFunc(union.Branches, same); i >= 0 {
		return i
	}
	return slices.IndexFunc(union.Branches, func(b *Type) bool { return matches(from, b) })
}

func matches(from, to *Type) bool {
	if from.Logical != to.Logical || from.Scale != to.Scale || from.Size != to.Size {
		return false
	}
	switch from.Kind {
	case Int, Long, Float:
		return from.Kind <= to.Kind && to.Kind <= Double
	case Bytes, String:
		return to.Kind == Bytes || to.Kind == String
	default:
		named := func(name string) bool { return shortName(name) == shortName(from.Name) }
		return from.Kind == to.Kind && (named(to.Name) || slices.ContainsFunc(to.Aliases, named))
	}
}

func shortName(full string) string { return full[strings.LastIndexByte(full, '.')+1:] }

func (t *Type) describe() string {
	switch inner, optional := t.Optional(); {
	case optional:
		return "optional " + inner.describe()
	case t.Logical == Decimal:
		return fmt.Sprintf("decimal(%d,%d)", t.Precision, t.Scale)
	case t.Logical != "":
		return string(t.Logical)
	default:
		return strings.TrimSpace(t.Kind.String() + " " + t.Name)
	}
}

// Append appends data, a value of the writer's schema, as one of the reader's.
func (s *Resolution) Append(dst, data []byte) ([]byte, error) {
	r := NewReader(data)
	dst = s.convert(dst, &r)
	return dst, r.End()
}

func (s *Resolution) convert(dst []byte, r *Reader) []byte {
	switch {
	case s.err != nil:
		r.fail(s.err)
	case s.from.Kind == Union:
		if i := r.index(len(s.inner)); i >= 0 {
			dst = s.inner[i].convert(dst, r)
		}
	case s.branch >= 0:
		dst = s.inner[0].convert(binary.AppendVarint(dst, s.branch), r)
	case s.from.Kind < Array:
		dst = s.convertScalar(dst, r)
	case r.enter():
		if s.from.Kind == Record {
			dst = s.convertFields(dst, r)
		} else {
			dst = s.convertItems(dst, r)
		}
		r.depth--
	}
	return dst
}

func (s *Resolution) convertScalar(dst []byte, r *Reader) []byte {
	switch from, to := s.from, s.to; {
	case from.Kind == Enum:
		i := r.index(len(s.sources))
		if i >= 0 && s.sources[i] >= 0 {
			return binary.AppendVarint(dst, int64(s.sources[i]))
		}
		r.fail(fmt.Errorf("enum %s lacks a symbol, and has no default", to.Name))
		return dst
	case from.Kind == Float && to.Kind == Double:
		return appendDouble(dst, float64(r.Float()))
	case from.Kind != to.Kind && to.Kind == Double:
		return appendDouble(dst, float64(r.Long()))
	case from.Kind != to.Kind && to.Kind == Float:
		return appendSingle(dst, float32(r.Long()))
	case from.Precision > to.Precision:
		if peek := *r; !FitsPrecision(peek.Raw(from), to.Precision) {
			r.fail(fmt.Errorf("a value has too many digits for %s", to.describe()))
		}
	}
	return append(dst, r.Cell(s.from)...)
}

func appendSingle(dst []byte, f float32) []byte {
	return binary.LittleEndian.AppendUint32(dst, math.Float32bits(f))
}

func appendDouble(dst []byte, f float64) []byte {
	return binary.LittleEndian.AppendUint64(dst, math.Float64bits(f))
}

// convertFields goes back to the record's start for a field that is out of
// order, which is rare and needs no table of positions.
func (s *Resolution) convertFields(dst []byte, r *Reader) []byte {
	start, next := r.at, 0
	seek := func(field int) {
		if field < next && r.err == nil {
			r.at, next = start, 0
		}
		for ; next < field; next++ {
			r.Skip(s.from.Fields[next].Type)
		}
	}
	for i, source := range s.sources {
		if source < 0 {
			dst = append(dst, s.fallbacks[i]...)
			continue
		}
		seek(source)
		dst = s.inner[i].convert(dst, r)
		next++
	}
	seek(len(s.from.Fields))
	return dst
}

func (s *Resolution) convertItems(dst []byte, r *Reader) []byte {
	start, count := len(dst), int64(0)
	for n := r.Block(); n > 0; n = r.Block() {
		for ; n > 0 && r.err == nil; n-- {
			if s.from.Kind == Map {
				key := r.Bytes()
				if s.keys == nil {
					dst = schema.AppendBytes(dst, key)
				} else if renamed, ok := s.keys[string(key)]; ok {
					dst = schema.AppendBytes(dst, renamed)
				} else {
					r.Skip(s.from.Elem)
					continue
				}
			}
			dst = s.inner[0].convert(dst, r)
			count++
		}
	}
	if count > 0 {
		var room [binary.MaxVarintLen64]byte
		dst = slices.Insert(dst, start, binary.AppendVarint(room[:0], count)...)
	}
	return append(dst, 0)
}
