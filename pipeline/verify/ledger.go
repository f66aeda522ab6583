package verify

import (
	"bytes"
	"context"
	"encoding/binary"

	"github.com/rowcast/rowcast/internal/spill"
)

// sorterBytes is the memory of each of the two or three sorters in use at once.
const sorterBytes = 12 << 20

// side says who an entry speaks for.
type side byte

const (
	inTable side = iota
	inCopy
	deleted // from the copy
	inFlux
	// suspected marks, in the topic's ledger, a key that differs in a store.
	suspected
)

// entry is what one source says of one row. Sorting the entries by the row's
// ID brings together all that is known of it.
type entry struct {
	side      side
	partition int32 // -1 in a store
	offset    int64
	seq       int64
	digest    []byte
	// key is, in a store's ledger, the table's key or the members of the
	// store's document that hold it.
	key []byte
}

func (e *entry) appendTo(dst []byte) []byte {
	dst = binary.AppendVarint(append(dst, byte(e.side)), int64(e.partition))
	dst = binary.AppendVarint(binary.AppendVarint(dst, e.offset), e.seq)
	return append(append(binary.AppendVarint(dst, int64(len(e.digest))), e.digest...), e.key...)
}

func parseEntry(data []byte) entry {
	e := entry{side: side(data[0])}
	data = data[1:]
	var numbers [4]int64
	for i := range numbers {
		var size int
		numbers[i], size = binary.Varint(data)
		data = data[size:]
	}
	e.partition, e.offset, e.seq = int32(numbers[0]), numbers[1], numbers[2]
	e.digest, e.key = data[:numbers[3]], data[numbers[3]:]
	return e
}

// set copies from into e's own memory.
func (e *entry) set(from *entry) {
	digest, key := e.digest[:0], e.key[:0]
	*e = *from
	digest, key = append(digest, from.digest...), append(key, from.key...)
	e.digest, e.key = digest, key
}

// ledger gathers entries in bounded memory.
type ledger struct {
	sorter *spill.Sorter
	buffer []byte
}

func newLedger() *ledger { return &ledger{sorter: spill.NewSorter(sorterBytes)} }

func (l *ledger) add(id []byte, e *entry) error {
	l.buffer = e.appendTo(l.buffer[:0])
	return l.sorter.Add(id, l.buffer)
}

// fold passes next the values of each key in the order they were added, and
// then calls done.
func fold(ctx context.Context, sorter *spill.Sorter, next func(id, value []byte), done func(id []byte) error) error {
	var id []byte
	started := false
	for record, err := range sorter.Sorted() {
		if err == nil && started && !bytes.Equal(id, record.Key) {
			err = done(id)
		}
		if err == nil {
			err = ctx.Err()
		}
		if err != nil {
			return err
		}
		id, started = append(id[:0], record.Key...), true
		next(id, record.Value)
	}
	if !started {
		return nil
	}
	return done(id)
}

func discard(sorter *spill.Sorter) { _ = sorter.Close() } // nothing in it is needed again

// standing is the fold of one row's entries.
type standing struct {
	wanted, held, flux, suspect bool
	want, have                  entry
	// inTable and inCopy count a keyless table's equal rows.
	inTable, inCopy int64
}

func (s *standing) reset() {
	*s = standing{want: s.want, have: s.have}
}

// take ignores what a keyless copy held up to its truncation.
func (s *standing) take(e *entry, truncated int64) {
	switch e.side {
	case inTable:
		s.wanted = true
		s.inTable++
		s.want.set(e)
	case inFlux:
		s.flux = true
	case suspected:
		s.suspect = true
	default:
		if e.seq > truncated && e.side == inCopy {
			s.inCopy++
		} else if e.seq > truncated {
			s.inCopy--
		}
		// A partition has its own order. Between partitions, and in a store, seq decides.
		if !s.held || e.seq >= s.have.seq || e.partition >= 0 && e.partition == s.have.partition {
			s.held = true
			s.have.set(e)
		}
	}
}

func (s *standing) live() bool { return s.held && s.have.side == inCopy }
