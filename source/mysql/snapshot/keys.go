package snapshot

import (
	"context"
	"errors"

	"github.com/rowcast/rowcast/source"
	"github.com/rowcast/rowcast/source/mysql/link"
	"github.com/rowcast/rowcast/source/mysql/value"
)

// A list of keys is kept within what the optimiser turns into lookups, and what
// the server takes as one statement.
const (
	keysAtOnce     = 1000
	keyBytesAtOnce = 1 << 20
)

// firstKeys returns the keys of the next statement: at least one, and up to most.
func firstKeys(keys [][]byte, most int) [][]byte {
	size := 0
	for i, key := range keys {
		if size += len(key); i == most || i > 0 && size > keyBytesAtOnce {
			return keys[:i]
		}
	}
	return keys
}

// readKeys reads the rows of the request's keys. It is not resumed part of the
// way, since reading a key twice does no harm.
func (j *job) readKeys(ctx context.Context) error {
	total := int64(len(j.Keys))
	e := &effort{rows: min(keysAtOnce, j.chunkRows)}
	for done := false; !done; {
		asked := firstKeys(j.Keys, e.rows)
		err := j.fetch(ctx, e, func(s *session, t Table, c *chunk) error {
			cut, err := j.selectKeys(ctx, s, t, c, asked)
			if cut && len(asked) > 1 {
				e.rows = max(1, min(c.rows, len(asked))/2)
				return errVoid
			}
			return err
		}, func(c *chunk) source.Progress {
			j.Keys = j.Keys[len(asked):]
			done = len(j.Keys) == 0
			return source.Progress{Request: j.ID, Rows: int64(c.rows), Estimate: total, Done: done}
		})
		if err != nil && !errors.Is(err, errVoid) {
			return err
		}
	}
	return nil
}

func (j *job) selectKeys(ctx context.Context, s *session, t Table, c *chunk, asked [][]byte) (cut bool, err error) {
	if len(asked) == 0 {
		return false, nil
	}
	q, err := value.NewQuery(t.Table, t.Omit, t.Key)
	if err != nil {
		return false, err
	}
	in, err := q.In(asked)
	if err != nil {
		return false, err
	}
	query := "SELECT " + q.Columns() + " FROM " + link.Name(t.ID) + where(in, j.filter())
	if cut, err = j.selectRows(ctx, s, query, c, func(row []byte) error { return q.Append(&c.batch, row) }); err != nil {
		return false, err
	}
	// The server's collation may have found another spelling of a key.
	found := make(map[string]bool, c.rows)
	for image := range c.rows {
		found[string(c.batch.AppendKey(nil, image, t.Key))] = true
	}
	for _, key := range asked {
		if !found[string(key)] {
			c.missing = append(c.missing, key)
		}
	}
	return cut, nil
}
