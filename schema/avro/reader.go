package avro

import (
	"encoding/binary"
	"errors"
	"math"
)

// Errors in data. None repeats a value.
var (
	errShort    = errors.New("the Avro data ends early")
	errTrailing = errors.New("bytes follow the Avro value")
	errRange    = errors.New("a number, length or index in the Avro data is out of range")
	errDepth    = errors.New("the Avro data is nested more than 100 deep")
	errSparse   = errors.New("the Avro data holds too many empty values for its size")
)

const (
	maxDepth = 100
	// A null or an empty record takes no bytes, so a few bytes could stand for
	// billions. Items and records are therefore counted against the data's size.
	baseBudget    = 1 << 16
	budgetPerByte = 8
)

var nullType = &Type{Kind: Null}

// Reader is a cursor over Avro's binary encoding. The first error sticks, and
// every later call returns a zero value.
type Reader struct {
	data   []byte
	at     int
	depth  int
	budget int
	err    error
}

// NewReader returns a Reader at the start of data.
func NewReader(data []byte) Reader {
	return Reader{data: data, budget: baseBudget + budgetPerByte*len(data)}
}

// Err returns the first error.
func (r *Reader) Err() error { return r.err }

// End is Err, and also fails if bytes are left.
func (r *Reader) End() error {
	if r.at != len(r.data) {
		r.fail(errTrailing)
	}
	return r.err
}

func (r *Reader) fail(err error) {
	if r.err == nil {
		r.err = err
	}
	r.at = len(r.data)
}

// Long reads a long.
func (r *Reader) Long() int64 {
	u, n := binary.Uvarint(r.data[r.at:]) // inlined, which Varint is not
	switch {
	case n > 0:
		r.at += n
	case n == 0:
		r.fail(errShort)
	default:
		r.fail(errRange)
	}
	return int64(u>>1) ^ -int64(u&1)
}

// Int reads an int.
func (r *Reader) Int() int32 {
	n := r.Long()
	if n != int64(int32(n)) {
		r.fail(errRange)
		return 0
	}
	return int32(n)
}

// Bool reads a boolean.
func (r *Reader) Bool() bool {
	b := r.Fixed(1)
	if len(b) == 1 && b[0] > 1 {
		r.fail(errRange)
	}
	return len(b) == 1 && b[0] == 1
}

// Float reads a float.
func (r *Reader) Float() float32 {
	if b := r.Fixed(4); b != nil {
		return math.Float32frombits(binary.LittleEndian.Uint32(b))
	}
	return 0
}

// Double reads a double.
func (r *Reader) Double() float64 {
	if b := r.Fixed(8); b != nil {
		return math.Float64frombits(binary.LittleEndian.Uint64(b))
	}
	return 0
}

// Bytes reads bytes or a string, and returns a part of the data.
func (r *Reader) Bytes() []byte { return r.take(r.Long()) }

// Fixed returns the next n bytes of the data.
func (r *Reader) Fixed(n int) []byte { return r.take(int64(n)) }

func (r *Reader) take(n int64) []byte {
	if uint64(n) > uint64(len(r.data)-r.at) {
		r.fail(errShort)
		return nil
	}
	start := r.at
	r.at += int(n)
	return r.data[start:r.at:r.at]
}

// Raw reads a value of a bytes, string or fixed type, such as a decimal.
func (r *Reader) Raw(t *Type) []byte {
	if t.Kind == Fixed {
		return r.Fixed(t.Size)
	}
	return r.Bytes()
}

// index reads a number below n, or fails and returns -1.
func (r *Reader) index(n int) int { return r.below(n, r.Long()) }

func (r *Reader) below(n int, i int64) int {
	if r.err != nil || uint64(i) >= uint64(n) {
		r.fail(errRange)
		return -1
	}
	return int(i)
}

// Symbol reads a value of an enum.
func (r *Reader) Symbol(t *Type) string {
	if i := r.index(len(t.Symbols)); i >= 0 {
		return t.Symbols[i]
	}
	return ""
}

// Branch reads a union's index and returns the type that follows. For any
// other type it reads nothing and returns t.
func (r *Reader) Branch(t *Type) *Type {
	if t.Kind != Union {
		return t
	}
	return r.branch(t)
}

// branch is apart so that Branch is inlined.
func (r *Reader) branch(t *Type) *Type {
	if i := r.below(len(t.Branches), r.Long()); i >= 0 {
		return t.Branches[i]
	}
	return nullType
}

// Block returns the number of items in the next block of an array or a map; 0
// ends it. Each item of a map starts with a string.
func (r *Reader) Block() int {
	n := r.Long()
	if n < 0 {
		n = -n
		r.Long() // the block's size in bytes
	}
	if !r.spend(n) {
		return 0
	}
	return int(n)
}

func (r *Reader) spend(n int64) bool {
	if uint64(n) > uint64(r.budget) {
		r.fail(errSparse)
		return false
	}
	r.budget -= int(n)
	return r.err == nil
}

// enter guards the descent into a record, array or map. After true, the caller
// must lower depth again.
func (r *Reader) enter() bool {
	if r.depth == maxDepth {
		r.fail(errDepth)
	}
	if !r.spend(1) {
		return false
	}
	r.depth++
	return true
}

// Cell passes over a value and returns its encoding.
func (r *Reader) Cell(t *Type) []byte {
	start := r.at
	r.Skip(t)
	return r.data[start:r.at:r.at]
}

// Skip checks a value and passes over it.
func (r *Reader) Skip(t *Type) {
	switch t = r.Branch(t); t.Kind {
	case Null:
	case Boolean:
		r.Bool()
	case Int:
		r.Int()
	case Long:
		r.Long()
	case Float:
		r.take(4)
	case Double:
		r.take(8)
	case Bytes, String:
		r.Bytes()
	case Fixed:
		r.Fixed(t.Size)
	case Enum:
		r.index(len(t.Symbols))
	default:
		if r.enter() {
			r.skipMembers(t)
			r.depth--
		}
	}
}

func (r *Reader) skipMembers(t *Type) {
	for i := range t.Fields {
		r.Skip(t.Fields[i].Type)
	}
	if t.Elem == nil {
		return
	}
	for n := r.Block(); n > 0; n = r.Block() {
		for ; n > 0 && r.err == nil; n-- {
			if t.Kind == Map {
				r.Bytes()
			}
			r.Skip(t.Elem)
		}
	}
}
