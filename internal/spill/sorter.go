package spill

import (
	"bufio"
	"fmt"
	"io"
	"iter"
	"os"

	"golang.org/x/sync/errgroup"

	"github.com/rowcast/rowcast/internal/fault"
)

// Record is a key and its value.
type Record struct{ Key, Value []byte }

// Sorter orders any number of records by key. Records with equal keys keep the
// order in which they were added.
type Sorter struct {
	limit   int
	filling buffer

	// While one buffer fills, writer sorts and writes the other, and owns the fields below.
	writer   errgroup.Group
	draining buffer
	file     *os.File // nil until the first run
	ends     []int64  // of each run in the file
}

// NewSorter returns a Sorter that holds about limit bytes in memory, and
// keeps sorted runs in a scratch file. The limit and the largest record
// together must be below 4 GiB.
func NewSorter(limit int) *Sorter { return &Sorter{limit: limit} }

// Add copies a record.
func (s *Sorter) Add(key, value []byte) error {
	if s.filling.add(key, value); s.filling.size() < s.limit/2 {
		return nil
	}
	return s.startRun()
}

func (s *Sorter) startRun() error {
	err := s.writer.Wait()
	if err == nil && s.file == nil {
		s.file, err = TempFile()
	}
	if err != nil || len(s.filling.spans) == 0 {
		return err
	}
	s.filling, s.draining = s.draining, s.filling
	s.writer.Go(fault.Guard(func() error {
		if err := s.draining.drain(s.file); err != nil {
			return fmt.Errorf("write a sorted run: %w", err)
		}
		end, err := s.file.Seek(0, io.SeekCurrent)
		s.ends = append(s.ends, end)
		return err
	}))
	return nil
}

// Sorted yields the records in order, or ends with an error. A record's bytes
// are valid until the next is yielded.
func (s *Sorter) Sorted() iter.Seq2[Record, error] {
	return func(yield func(Record, error) bool) {
		if s.file == nil {
			s.filling.sort()
			for _, at := range s.filling.spans {
				if !yield(s.filling.record(at), nil) {
					break
				}
			}
			return
		}
		runs, err := s.openRuns()
		if err == nil {
			err = mergeRuns(runs, func(r Record) bool { return yield(r, nil) })
		}
		if err != nil {
			yield(Record{}, fmt.Errorf("sort: %w", err))
		}
	}
}

func (s *Sorter) openRuns() ([]*run, error) {
	if err := s.startRun(); err != nil {
		return nil, err
	}
	if err := s.writer.Wait(); err != nil {
		return nil, err
	}
	s.filling, s.draining = buffer{}, buffer{}
	runs := make([]*run, len(s.ends))
	var start int64
	for i, end := range s.ends {
		in := io.NewSectionReader(s.file, start, end-start)
		runs[i], start = &run{number: i, in: bufio.NewReaderSize(in, min(s.limit/len(runs), 64<<10))}, end
	}
	return runs, nil
}

// Close frees the scratch file.
func (s *Sorter) Close() error {
	if s.file == nil {
		return nil
	}
	_ = s.writer.Wait() // its run is no longer wanted
	return s.file.Close()
}
