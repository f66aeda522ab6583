package s3

import (
	"context"
	"errors"
	"fmt"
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
// whatever the commits say. Records and files of each format all become
// jsonRows first, and so agree exactly when their values do.
type scanner struct {
	store    *Store
	topic    *sink.Topic
	records  *recordReader
	expected *rowMaker
}

// Scanner reads a table's changes back from its files.
func (s *Store) Scanner(topic *sink.Topic) sink.Scanner {
	return &scanner{store: s, topic: topic, records: newRecordReader(), expected: newRowMaker(topic.Key)}
}

// Expect yields the changes that a record adds to the files.
func (s *scanner) Expect(r *sink.Record, yield func(sink.Row) error) error {
	if r.Tombstone() {
		return nil
	}
	return s.records.read(r, func(row jsonRow) error {
		if column := s.expected.lacking(row); column != "" { // to pass over it would compare nothing with nothing
			return fmt.Errorf("%w: its row lacks %s, which is in the key", avro.ErrUndecodable, column)
		}
		return s.expected.convert(row, yield)
	})
}

// Scan yields every change in the folders of the current rows.
func (s *scanner) Scan(ctx context.Context, yield func(sink.Row) error) error {
	return s.store.withBucket(ctx, func(b *bucket) error {
		l, err := s.store.layout(ctx, b, s.topic.Name)
		if err != nil {
			return err
		}
		maker := newRowMaker(s.topic.Key)
		current := func(row sink.Row) error {
			if row.Seq < s.topic.KeySince {
				return nil
			}
			return yield(row)
		}
		for _, f := range l.live(s.topic) {
			if err := scanFolder(ctx, b, f, func(row jsonRow) error { return maker.convert(row, current) }); err != nil {
				return err
			}
		}
		return nil
	})
}

func scanFolder(ctx context.Context, b *bucket, f folder, yield func(jsonRow) error) error {
	objects, err := b.list(ctx, f.Name+"/")
	if err != nil {
		return err
	}
	reader := fileReader{folder: f, records: newRecordReader(), plans: map[string]*avro.Plan{}}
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
			err = reader.read(path.Base(o.key), io.NewSectionReader(file, 0, o.size), func(row jsonRow) error {
				if stopped = ctx.Err(); stopped == nil {
					stopped = yield(row)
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

// recordReader finds the rows that a table's records add to the files.
type recordReader struct {
	flattener flattener
	versions  map[*avro.Plan]*recordVersion
	line      []byte
}

// recordVersion is what the records of one schema share.
type recordVersion struct {
	table *table
	row   jsonRow
}

func newRecordReader() *recordReader { return &recordReader{versions: map[*avro.Plan]*recordVersion{}} }

func (rr *recordReader) read(r *sink.Record, yield func(jsonRow) error) (err error) {
	v := rr.version(r.Plan)
	for _, flat := range rr.flattener.flatten(v.table, r, false) {
		if rr.line, err = v.table.appendJSON(rr.line[:0], flat, v.row.values); err != nil {
			return err
		}
		if err := yield(v.row); err != nil {
			return err
		}
	}
	return nil
}

func (rr *recordReader) version(plan *avro.Plan) *recordVersion {
	v := rr.versions[plan]
	if v == nil {
		t := compileTable(plan, false, JSONLines)
		var names []string
		for _, c := range t.columns {
			names = append(names, c.name)
		}
		v = &recordVersion{t, newJSONRow(names)}
		rr.versions[plan] = v
	}
	return v
}
