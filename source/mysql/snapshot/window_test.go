package snapshot

import (
	"encoding/binary"
	"fmt"
	"slices"
	"testing"

	"github.com/rowcast/rowcast/schema"
	"github.com/rowcast/rowcast/source"
)

func TestSiftDropsWhatTheStreamChangedAndKeepsTheRestWhole(t *testing.T) {
	table := Table{
		Table: &schema.Table{Columns: []schema.Column{{Type: schema.Type{Kind: schema.Int}}, {Type: schema.Type{Kind: schema.Date}}}},
		Key:   []int{0},
	}
	key := func(n int64) []byte { return binary.AppendVarint(nil, n) }
	fill := func(b *source.Batch, keys ...int64) *source.Batch {
		b.Table = table.Table
		for image, n := range keys {
			b.Data = append(append(b.Data, key(n)...), 0)
			b.Ends = append(b.Ends, uint32(len(b.Data)-1), uint32(len(b.Data)))
			b.Verbatim = append(b.Verbatim, source.Verbatim{Image: image, Column: 1, Text: fmt.Sprint(n)})
		}
		return b
	}
	r, w := &Reader{changed: map[string]struct{}{}}, &window{table: table, chunk: newChunk(table), room: notedLimit}
	got := fill(&w.chunk.batch, 1, 200, 3, 40000, 5)
	w.chunk.missing = [][]byte{key(6), key(7)}
	r.note(w, fill(new(source.Batch), 200, 1, 7, 9))
	r.sift(w)

	want := fill(new(source.Batch), 3, 40000, 5)
	if !slices.Equal(got.Data, want.Data) || !slices.Equal(got.Ends, want.Ends) || !slices.Equal(got.Verbatim, want.Verbatim) {
		t.Errorf("got %v, want %v", got, want)
	}
	if !slices.EqualFunc(w.chunk.missing, [][]byte{key(6)}, slices.Equal) {
		t.Errorf("the missing keys are %v", w.chunk.missing)
	}
}

func TestOverrunsShrinkTheChunkAndGrowTheWindowUpToAnEnd(t *testing.T) {
	e := &effort{rows: defaultChunkRows}
	var rooms []int
	for again := true; again; again = e.retreat() {
		rooms = append(rooms, e.room()>>20)
	}
	if want := []int{1, 2, 4, 8, 16, 32, 32, 32, 32}; !slices.Equal(rooms, want) || e.rows != 1 {
		t.Errorf("the windows had %v MiB and the last chunk %d rows, want %v and 1", rooms, e.rows, want)
	}
}
