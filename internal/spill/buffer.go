package spill

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/binary"
	"io"
	"slices"
	"unsafe"
)

// buffer holds the records of one future run.
type buffer struct {
	slab  []byte
	spans []span
	spare []span // for the radix sort
}

// span locates a record in the slab: the key, and the value right after it.
type span struct {
	prefix            uint64
	start, split, end uint32
}

// prefixOf returns a number that orders keys as their first eight bytes do.
func prefixOf(key []byte) uint64 {
	var first [8]byte
	copy(first[:], key)
	return binary.BigEndian.Uint64(first[:])
}

func (b *buffer) add(key, value []byte) {
	start := len(b.slab)
	b.slab = append(append(b.slab, key...), value...)
	b.spans = append(b.spans, span{prefixOf(key), uint32(start), uint32(start + len(key)), uint32(len(b.slab))})
}

func (b *buffer) size() int { return len(b.slab) + 2*len(b.spans)*int(unsafe.Sizeof(span{})) }

func (b *buffer) record(at span) Record {
	return Record{b.slab[at.start:at.split], b.slab[at.split:at.end]}
}

// sort orders the spans by their prefixes without comparing them, and then by
// the whole key where prefixes are equal.
func (b *buffer) sort() {
	var varying uint64
	for _, at := range b.spans {
		varying |= at.prefix ^ b.spans[0].prefix
	}
	for shift := 0; shift < 64; shift += 8 {
		if byte(varying>>shift) != 0 {
			b.sortByByte(shift)
		}
	}
	byKey := func(x, y span) int {
		if order := bytes.Compare(b.record(x).Key, b.record(y).Key); order != 0 {
			return order
		}
		return cmp.Or(cmp.Compare(x.start, y.start), cmp.Compare(x.end, y.end))
	}
	for rest := b.spans; len(rest) > 0; {
		equal := 1
		for equal < len(rest) && rest[equal].prefix == rest[0].prefix {
			equal++
		}
		if equal > 1 {
			slices.SortFunc(rest[:equal], byKey)
		}
		rest = rest[equal:]
	}
}

func (b *buffer) sortByByte(shift int) {
	var next [256]int
	for _, at := range b.spans {
		next[byte(at.prefix>>shift)]++
	}
	sum := 0
	for i, count := range next {
		next[i], sum = sum, sum+count
	}
	sorted := slices.Grow(b.spare[:0], len(b.spans))[:len(b.spans)]
	for _, at := range b.spans {
		place := &next[byte(at.prefix>>shift)]
		sorted[*place] = at
		*place++
	}
	b.spans, b.spare = sorted, b.spans
}

// drain writes the records in order, each behind its key's length and its own.
func (b *buffer) drain(to io.Writer) error {
	b.sort()
	w := bufio.NewWriterSize(to, 256<<10)
	for _, at := range b.spans {
		header := binary.AppendUvarint(w.AvailableBuffer(), uint64(at.split-at.start))
		// A bufio.Writer keeps its first error for Flush.
		_, _ = w.Write(binary.AppendUvarint(header, uint64(at.end-at.start)))
		_, _ = w.Write(b.slab[at.start:at.end])
	}
	b.slab, b.spans = b.slab[:0], b.spans[:0]
	return w.Flush()
}
