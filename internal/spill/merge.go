package spill

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"io"
	"slices"
)

// run reads what a buffer wrote.
type run struct {
	number int
	in     *bufio.Reader
	buf    []byte
	head   Record
}

func (r *run) next() error {
	split, err := binary.ReadUvarint(r.in)
	if err != nil {
		return err
	}
	length, err := binary.ReadUvarint(r.in)
	if err != nil {
		return err
	}
	r.buf = slices.Grow(r.buf[:0], int(length))[:length]
	r.head = Record{r.buf[:split], r.buf[split:]}
	_, err = io.ReadFull(r.in, r.buf)
	return err
}

// merge is a heap of runs by their heads. With container/heap's calls through
// an interface, it would take half of all the time of reading.
type merge []place

type place struct {
	prefix uint64
	*run
}

func (p place) before(q place) bool {
	if p.prefix != q.prefix {
		return p.prefix < q.prefix
	}
	return p.winsTie(q.run)
}

func (r *run) winsTie(other *run) bool {
	return cmp.Or(bytes.Compare(r.head.Key, other.head.Key), cmp.Compare(r.number, other.number)) < 0
}

// sink moves the run at i down to its place.
func (m merge) sink(i int) {
	for child := 2*i + 1; child < len(m); i, child = child, 2*child+1 {
		if child+1 < len(m) && m[child+1].before(m[child]) {
			child++
		}
		if !m[child].before(m[i]) {
			return
		}
		m[i], m[child] = m[child], m[i]
	}
}

// mergeRuns yields the records of runs, none of which is empty, in order.
func mergeRuns(runs []*run, yield func(Record) bool) error {
	m := make(merge, len(runs))
	for i, r := range slices.Backward(runs) {
		if err := r.next(); err != nil {
			return err
		}
		m[i] = place{prefixOf(r.head.Key), r}
		m.sink(i)
	}
	for len(m) > 0 && yield(m[0].head) {
		switch err := m[0].next(); {
		case err == nil:
			m[0].prefix = prefixOf(m[0].head.Key)
		case errors.Is(err, io.EOF):
			m[0] = m[len(m)-1]
			m = m[:len(m)-1]
		default:
			return err
		}
		m.sink(0)
	}
	return nil
}
