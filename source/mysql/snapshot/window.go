package snapshot

import (
	"bytes"
	"slices"
	"unsafe"

	"github.com/rowcast/rowcast/schema"
	"github.com/rowcast/rowcast/source"
	"github.com/rowcast/rowcast/source/mysql/link"
)

const (
	// notedLimit bounds the keys and hints that one window holds. Room for keys
	// grows to mostNoted where windows overrun.
	notedLimit = 1 << 20
	mostNoted  = 32 << 20
	// mostOverruns is enough for any chunk to have shrunk to one row.
	mostOverruns = 8
	// siftedAtOnce bounds the set that is made of noted keys.
	siftedAtOnce = 1 << 17
)

// effort sizes the chunks and windows of one worker.
type effort struct {
	rows, overruns int
}

func (e *effort) room() int { return min(notedLimit<<e.overruns, mostNoted) }

// retreat follows an overrun, and reports whether another try is worth making.
func (e *effort) retreat() bool {
	e.rows, e.overruns = max(1, e.rows/4), e.overruns+1
	return e.overruns <= mostOverruns
}

// window follows what the stream does to a table while a chunk of it is on its
// way. While it is open only the stream's goroutine touches it.
type window struct {
	table Table
	// low is how far the stream had read when the window opened.
	low source.Position
	// void is set when the rows that were read must not be used.
	void bool
	// merging is set when the rows are to go into the stream by key.
	merging bool
	noted   keys
	// overrun is set when noted outgrew room before the rows had been read.
	room    int
	overrun bool
	// chunk is set once the rows have been read.
	chunk *chunk
	// hints are the suspicions raised meanwhile. They are raised again after the
	// rows, which may be older.
	hints     []source.Hint
	hintBytes int
	pass      *pass
}

// keys is a list of keys in one slab.
type keys struct {
	data []byte
	ends []uint32
}

func (k *keys) add(b *source.Batch, image int, columns []int) {
	k.data = b.AppendKey(k.data, image, columns)
	k.ends = append(k.ends, uint32(len(k.data)))
}

func (k *keys) size() int { return len(k.data) + 4*len(k.ends) }

// Rows passes the stream's rows on to the emitter, and notes them for the reads
// that are under way. end is the end of their transaction, or any place in it.
func (r *Reader) Rows(b *source.Batch, end link.Point) error {
	var deferring *pass
	for _, w := range r.windows {
		if w.table.Table != b.Table || w.void {
			continue
		}
		if w.pass != nil && !r.overtake(w, b) {
			deferring = w.pass
		} else if w.merging {
			r.note(w, b)
		}
	}
	if deferring != nil {
		return deferring.hold(b, end)
	}
	return r.out.Rows(b)
}

func (r *Reader) note(w *window, b *source.Batch) {
	for image := range b.Images() {
		w.noted.add(b, image, w.table.Key)
	}
	switch {
	case w.noted.size() <= w.room:
	case w.chunk != nil:
		r.sift(w)
	default:
		w.void, w.overrun, w.noted = true, true, keys{}
	}
}

// sift drops from a window's chunk the rows and missing keys that were noted.
func (r *Reader) sift(w *window) {
	changed := func(key []byte) bool {
		_, found := r.changed[string(key)]
		return found
	}
	c, start := w.chunk, uint32(0)
	for ends := range slices.Chunk(w.noted.ends, siftedAtOnce) {
		for _, end := range ends {
			key := unsafe.String(unsafe.SliceData(w.noted.data[start:]), end-start) //nolint:gosec // the set is emptied before the slab is written again
			r.changed[key] = struct{}{}
			start = end
		}
		c.missing = slices.DeleteFunc(c.missing, changed)
		c.dropRows(func(image int) bool {
			r.key = c.batch.AppendKey(r.key[:0], image, w.table.Key)
			return changed(r.key)
		})
		clear(r.changed)
	}
	w.noted = keys{w.noted.data[:0], w.noted.ends[:0]}
}

// Suspect passes a suspicion on to the emitter.
func (r *Reader) Suspect(id schema.TableID, hint source.Hint) {
	r.out.Suspect(id, hint)
	for _, w := range r.windows {
		if w.table.ID != id || w.hintBytes > notedLimit || !w.merging && w.pass == nil {
			continue
		}
		kept := source.Hint{Columns: hint.Columns}
		for _, tuple := range hint.Values {
			kept.Values = append(kept.Values, bytes.Clone(tuple))
			w.hintBytes += len(tuple) + 100
		}
		if w.hints = append(w.hints, kept); hint.Columns == nil || w.hintBytes > notedLimit {
			w.hints, w.hintBytes = []source.Hint{{}}, notedLimit+1
		}
	}
}

// Void spoils the reads of a table that is about to be redefined.
func (r *Reader) Void(id schema.TableID) error {
	for _, w := range r.windows {
		if w.table.ID == id {
			if w.void = true; w.pass != nil {
				if err := r.release(w, nil); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// shut stops following a window.
func (r *Reader) shut(w *window) {
	r.windows = slices.DeleteFunc(r.windows, func(open *window) bool { return open == w })
}

// conclude commits a window's rows.
func (r *Reader) conclude(w *window, p source.Progress) error {
	r.shut(w)
	for _, hint := range w.hints {
		r.out.Suspect(w.table.ID, hint)
	}
	r.out.Progress(p)
	if p.Done && r.active.Load() == 1 {
		return r.stream.Commit(source.CaughtUp)
	}
	return r.stream.Commit(source.Between)
}
