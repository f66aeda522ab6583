package s3

import (
	"context"
	"encoding/binary"
	"fmt"
	"os"
	"slices"

	"github.com/rowcast/rowcast/internal/spill"
)

const (
	// spoolMemoryLimit is how much of all partitions' rows is held in memory.
	spoolMemoryLimit = 24 << 20
	// spoolDiskLimit is the size of the spool's file at which everything is
	// committed, so that it can be emptied.
	spoolDiskLimit = 1 << 30
	// minExtent and maxExtent bound the pieces in which a queue goes to disk.
	minExtent = 8 << 10
	maxExtent = 256 << 10
)

// spool holds the rows that wait for their files, still in Avro's encoding.
// Since no file writer exists until a commit, memory does not grow with the
// number of tables, and a shortage of it never forces a small file.
type spool struct {
	file   *os.File
	size   int64
	memory int
	open   map[*queue]struct{}
}

// queue is the rows of one future file, each behind its length.
type queue struct {
	extents []extent
	tail    []byte
}

type extent struct {
	offset int64
	length int
}

func newSpool() (*spool, error) {
	file, err := spill.TempFile()
	return &spool{file: file, open: map[*queue]struct{}{}}, err
}

func (s *spool) add(q *queue, row []byte) error {
	if len(q.tail)+len(row) > s.share() {
		if err := s.write(q); err != nil {
			return err
		}
	}
	before := cap(q.tail)
	if before == 0 {
		s.open[q] = struct{}{}
	}
	q.tail = append(binary.AppendUvarint(q.tail, uint64(len(row))), row...)
	if s.memory += cap(q.tail) - before; s.memory <= spoolMemoryLimit {
		return nil
	}
	// The queues stay open, or their shares would grow and overflow again.
	for q := range s.open {
		if err := s.write(q); err != nil {
			return err
		}
		q.tail = nil
	}
	s.memory = 0
	return nil
}

// share is how much one queue gathers before it goes to disk. With many queues
// it is less, so that each can keep its buffer.
func (s *spool) share() int {
	return min(maxExtent, max(minExtent, spoolMemoryLimit/2/(len(s.open)+1)))
}

func (s *spool) write(q *queue) error {
	if len(q.tail) == 0 {
		return nil
	}
	if _, err := s.file.WriteAt(q.tail, s.size); err != nil {
		return fmt.Errorf("spool rows: %w", err)
	}
	q.extents = append(q.extents, extent{s.size, len(q.tail)})
	s.size += int64(len(q.tail))
	q.tail = q.tail[:0]
	return nil
}

// seal moves all of a queue to disk, where any goroutine may read it.
func (s *spool) seal(q *queue) error {
	err := s.write(q)
	s.drop(q)
	return err
}

func (s *spool) drop(q *queue) {
	s.memory -= cap(q.tail)
	q.tail = nil
	delete(s.open, q)
}

// reset frees the disk. No queue with rows on it may be read afterwards.
func (s *spool) reset() error {
	s.size = 0
	return s.file.Truncate(0)
}

// rowSource calls its argument with runs of rows, which are valid during the call.
type rowSource func(func(rows [][]byte) error) error

// rows reads a sealed queue.
func (s *spool) rows(ctx context.Context, q *queue) rowSource {
	return func(f func([][]byte) error) error {
		var buf []byte
		var rows [][]byte
		for _, e := range q.extents {
			if err := ctx.Err(); err != nil {
				return err
			}
			buf, rows = slices.Grow(buf[:0], e.length)[:e.length], rows[:0]
			if _, err := s.file.ReadAt(buf, e.offset); err != nil {
				return fmt.Errorf("read spooled rows: %w", err)
			}
			for rest := buf; len(rest) > 0; {
				length, n := binary.Uvarint(rest)
				rows, rest = append(rows, rest[n:n+int(length)]), rest[n+int(length):]
			}
			if err := f(rows); err != nil {
				return err
			}
		}
		return nil
	}
}
