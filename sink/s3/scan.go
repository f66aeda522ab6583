package s3

import (
	"context"
	"errors"
	"io"
	"path"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/rowcast/rowcast/internal/fault"
	"github.com/rowcast/rowcast/internal/spill"
	"github.com/rowcast/rowcast/schema/avro"
	"github.com/rowcast/rowcast/sink"
)

// downloadsAhead is how many files are fetched while one is being read.
const downloadsAhead = 8

// scanner reads what a query engine would: every file in the table's folders,
// whatever the commits say. Records and files of each format all become JSON
// lines first, and so agree exactly when their values do.
type scanner struct {
	store    *Store
	topic    *sink.Topic
	expected *lineMaker
	parser   *lineParser
}

// Scanner reads a table's changes back from its files.
func (s *Store) Scanner(topic *sink.Topic) sink.Scanner {
	return &scanner{store: s, topic: topic, expected: newLineMaker(), parser: newLineParser(topic.Key)}
}

// Expect yields the changes that a record adds to the files.
func (s *scanner) Expect(r *sink.Record, yield func(sink.Row) error) error {
	if r.Tombstone() {
		return nil
	}
	return s.expected.lines(r, func(line []byte) error { return s.parser.parse(line, yield) })
}

// Scan yields every change in the folders of the current rows.
func (s *scanner) Scan(ctx context.Context, yield func(sink.Row) error) error {
	return s.store.withBucket(ctx, func(b *bucket) error {
		l, err := s.store.layout(ctx, b, s.topic.Name)
		if err != nil {
			return err
		}
		parser := newLineParser(s.topic.Key)
		for _, f := range l.live(s.topic.Key) {
			if err := scanFolder(ctx, b, f, func(line []byte) error { return parser.parse(line, yield) }); err != nil {
				return err
			}
		}
		return nil
	})
}

func scanFolder(ctx context.Context, b *bucket, f folder, yield func(line []byte) error) error {
	objects, err := b.list(ctx, f.Name+"/")
	if err != nil {
		return err
	}
	reader := fileReader{folder: f, maker: newLineMaker(), plans: map[string]*avro.Plan{}}
	turn := make(chan struct{}, 1)
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(downloadsAhead)
	for _, o := range objects {
		// Engines pass over these.
		if strings.Contains(o.key, "/_") || strings.Contains(o.key, "/.") || o.size == 0 {
			continue
		}
		group.Go(fault.Guard(func() error {
			file, err := spill.TempFile()
			if err != nil {
				return err
			}
			defer func() { _ = file.Close() }()
			if err := b.download(ctx, o, file); err != nil {
				return err
			}
			turn <- struct{}{}
			defer func() { <-turn }()
			var stopped error
			err = reader.read(path.Base(o.key), io.NewSectionReader(file, 0, o.size), func(line []byte) error {
				if stopped = ctx.Err(); stopped == nil {
					stopped = yield(line)
				}
				return stopped
			})
			if err != nil && (stopped == nil || errors.Is(stopped, errNotARow)) {
				return fault.Block(fault.ForeignData, "remove the file, and verify again", "cannot read %s: %v", b.url(o.key), err)
			}
			return err
		}))
	}
	return group.Wait()
}

// lineMaker turns a table's records into JSON lines.
type lineMaker struct {
	flattener flattener
	tables    map[*avro.Plan]*table
}

func newLineMaker() *lineMaker { return &lineMaker{tables: map[*avro.Plan]*table{}} }

func (m *lineMaker) lines(r *sink.Record, yield func(line []byte) error) error {
	if m.tables[r.Plan] == nil {
		m.tables[r.Plan] = compileTable(r.Plan, false, JSONLines)
	}
	lines, err := m.flattener.encode(m.tables[r.Plan], r, false)
	for _, line := range lines {
		if err := yield(line); err != nil {
			return err
		}
	}
	return err
}
