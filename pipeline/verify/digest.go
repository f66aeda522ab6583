package verify

import (
	"bytes"
	"encoding/binary"
	"hash/maphash"
	"math"
	"math/bits"
	"slices"
	"strings"

	"github.com/rowcast/rowcast/schema/avro"
)

// A digest stands for a row: a sum over its columns that are not null, then
// the number and a short hash of each, which tell which ones differ. Neither
// the order of the columns nor their version's encoding matters.
const (
	sumSize   = 8
	entrySize = 2 + 4
)

// maxColumns is twice what MySQL allows. A damaged store's other names share
// the last number.
const maxColumns = 8192

// digester makes the digests of one copy and of the rows it is compared with.
type digester struct {
	seed    maphash.Seed
	numbers map[string]int
	names   []string
	// closed leaves out the columns that have not been met yet.
	closed  bool
	layouts map[*avro.Type][]column
	digest  []byte
	sum     uint64
	wide    [8]byte
}

// column is a field of one version of the row.
type column struct {
	number  int // -1 for one that is left out
	meaning uint64
}

func newDigester() *digester {
	return &digester{seed: maphash.MakeSeed(), numbers: map[string]int{}, layouts: map[*avro.Type][]column{}}
}

// number returns -1 for a column that is left out.
func (d *digester) number(name []byte) int {
	n, known := d.numbers[string(name)]
	switch {
	case known:
		return n
	case d.closed:
		return -1
	case len(d.names) < maxColumns:
		d.numbers[string(name)] = len(d.names)
		d.names = append(d.names, string(name))
	}
	return len(d.names) - 1
}

// numberAfter is number, and spares the search if names come in the order in
// which they were first met.
func (d *digester) numberAfter(previous int, name []byte) int {
	if next := previous + 1; next < len(d.names) && d.names[next] == string(name) {
		return next
	}
	return d.number(name)
}

func (d *digester) begin() { d.digest, d.sum = append(d.digest[:0], make([]byte, sumSize)...), 0 }

func (d *digester) add(c column, value []byte) {
	if c.number < 0 {
		return
	}
	// Multiplying ties the value to its column, so that two cannot trade places.
	high, low := bits.Mul64(maphash.Bytes(d.seed, value)^c.meaning, 0x9E3779B97F4A7C15*uint64(2*c.number+1))
	hash := high ^ low
	d.sum += hash
	d.digest = binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint16(d.digest, uint16(c.number)), uint32(hash))
}

// end returns the digest, which holds until the next begin.
func (d *digester) end() []byte {
	binary.LittleEndian.PutUint64(d.digest, d.sum)
	return d.digest
}

// meaning is what a field's bytes stand for. Widening keeps it.
type meaning struct {
	kind    avro.Kind
	logical avro.Logical
	scale   int
}

func meaningOf(t *avro.Type) meaning {
	t, _ = t.Optional()
	m := meaning{t.Kind, t.Logical, t.Scale}
	switch t.Kind {
	case avro.Int:
		m.kind = avro.Long
	case avro.Float:
		m.kind = avro.Double
	}
	return m
}

// content reads a value of a type that is no union, in the encoding of its
// widest form. It is empty only for null.
func content(r *avro.Reader, t *avro.Type, wide *[8]byte) []byte {
	if t.Kind == avro.Float {
		return binary.LittleEndian.AppendUint64(wide[:0], math.Float64bits(float64(r.Float())))
	}
	return r.Cell(t)
}

func (d *digester) layout(row *avro.Type) []column {
	columns, known := d.layouts[row]
	if !known {
		for _, f := range row.Fields {
			columns = append(columns, column{d.number([]byte(f.Name)), maphash.Comparable(d.seed, meaningOf(f.Type))})
		}
		d.layouts[row] = columns
	}
	return columns
}

// addRow adds the fields of a record.
func (d *digester) addRow(row *avro.Type, data []byte) error {
	r := avro.NewReader(data)
	for i, c := range d.layout(row) {
		if t := r.Branch(row.Fields[i].Type); t.Kind != avro.Null {
			d.add(c, content(&r, t, &d.wide))
		}
	}
	return r.End()
}

// addVerbatim adds the text of a date, whatever the scale it was printed at.
func (d *digester) addVerbatim(field, text []byte) {
	if bytes.IndexByte(text, '.') >= 0 {
		text = bytes.TrimSuffix(bytes.TrimRight(text, "0"), []byte("."))
	}
	d.add(column{number: d.number(field)}, text)
}

// ofImage returns the digest of a record's before or after, named by prefix as
// its verbatim names it.
func (d *digester) ofImage(c *change, image []byte, prefix string) []byte {
	d.begin()
	_ = d.addRow(c.plan.Row, image) // checked when it was located
	if c.Verbatim != nil {
		r := avro.NewReader(c.Verbatim)
		for n := r.Block(); n > 0; n = r.Block() {
			for range n {
				name, text := r.Bytes(), r.Bytes()
				if field, ok := bytes.CutPrefix(name, []byte(prefix)); ok {
					d.addVerbatim(field, text)
				}
			}
		}
	}
	return d.end()
}

// differing names the columns on which two digests differ.
func (d *digester) differing(a, b []byte) (names []string) {
	hashes := map[uint16]uint32{}
	for _, digest := range [][]byte{a, b} {
		for entry := range slices.Chunk(digest[sumSize:], entrySize) {
			hashes[binary.LittleEndian.Uint16(entry)] ^= binary.LittleEndian.Uint32(entry[2:])
		}
	}
	for number, rest := range hashes {
		if rest != 0 {
			names = append(names, d.names[number])
		}
	}
	slices.SortFunc(names, strings.Compare)
	return names
}
