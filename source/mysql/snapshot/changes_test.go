package snapshot

import (
	"encoding/binary"
	"slices"
	"testing"

	"github.com/rowcast/rowcast/schema"
	"github.com/rowcast/rowcast/source"
	"github.com/rowcast/rowcast/source/mysql/link"
)

// counter is an emitter that counts row images.
type counter struct {
	source.Emitter
	images int
}

func (c *counter) Rows(b *source.Batch) error {
	c.images += b.Images()
	return nil
}

func TestChangesOvertakeAPassUntilTooManyKeysHaveChanged(t *testing.T) {
	table := Table{Table: &schema.Table{Columns: []schema.Column{{Name: "id"}}}, Key: []int{0}}
	rows := func(from, to int64) *chunk {
		c := newChunk(table)
		for id := from; id < to; id++ {
			c.batch.Data = binary.AppendVarint(c.batch.Data, id)
			c.batch.Ends = append(c.batch.Ends, uint32(len(c.batch.Data)))
		}
		return c
	}
	out, w := new(counter), &window{table: table, pass: new(pass)}
	r := &Reader{out: out, windows: []*window{w}}
	defer w.pass.held.Close()
	for _, c := range []*chunk{rows(0, mostOvertaken), rows(mostOvertaken, mostOvertaken+1), rows(0, 1)} {
		if err := r.Rows(&c.batch, link.Point{}); err != nil {
			t.Fatal(err)
		}
	}
	if out.images != mostOvertaken || w.pass.held.Len() != 2 {
		t.Errorf("%d rows went ahead, and %d batches wait", out.images, w.pass.held.Len())
	}

	read := rows(mostOvertaken-2, mostOvertaken+2)
	r.dropOvertaken(w, read)
	if want := rows(mostOvertaken, mostOvertaken+2); !slices.Equal(read.batch.Data, want.batch.Data) {
		t.Errorf("the pass keeps the rows %x, want %x", read.batch.Data, want.batch.Data)
	}
}
