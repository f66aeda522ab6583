package snapshot

import (
	"hash/maphash"

	"github.com/rowcast/rowcast/source"
	"github.com/rowcast/rowcast/source/mysql/link"
	"github.com/rowcast/rowcast/source/mysql/spill"
)

// mostOvertaken bounds the memory of a pass to some 20 MB.
const mostOvertaken = 400_000

// pass keeps a table's changes in order with the rows of its one statement.
//
// Where there is a key, changes go ahead, and the statement's rows for their keys
// are dropped. Without one, or once too many keys have changed, they wait on disk.
// A crash loses those, and then the next pass holds their effect.
type pass struct {
	overtaken map[digest]struct{}
	held      spill.Queue[heldBatch]
}

// digest stands for a key, which may be long. It is wide enough never to collide.
type digest [2]uint64

var digestSeeds = [2]maphash.Seed{maphash.MakeSeed(), maphash.MakeSeed()}

func (r *Reader) digestOf(b *source.Batch, image int, columns []int) digest {
	r.key = b.AppendKey(r.key[:0], image, columns)
	return digest{maphash.Bytes(digestSeeds[0], r.key), maphash.Bytes(digestSeeds[1], r.key)}
}

// overtake notes the keys of changes that go ahead of a pass, or reports false
// if they must wait.
func (r *Reader) overtake(w *window, b *source.Batch) bool {
	p := w.pass
	if w.table.Key == nil || len(p.overtaken) >= mostOvertaken {
		return false
	}
	if p.overtaken == nil {
		p.overtaken = map[digest]struct{}{}
	}
	for image := range b.Images() {
		p.overtaken[r.digestOf(b, image, w.table.Key)] = struct{}{}
	}
	return true
}

// dropOvertaken removes from a chunk of a pass the rows that the stream has changed.
func (r *Reader) dropOvertaken(w *window, c *chunk) {
	if len(w.pass.overtaken) == 0 {
		return
	}
	c.dropRows(func(image int) bool {
		_, changed := w.pass.overtaken[r.digestOf(&c.batch, image, w.table.Key)]
		return changed
	})
}

type heldBatch struct {
	Batch source.Batch
	End   link.Point
}

func (p *pass) hold(b *source.Batch, end link.Point) error {
	held := heldBatch{*b, end}
	held.Batch.Table = nil
	return p.held.Add(&held)
}

// release emits the changes that a pass held back: all, or those up to a place.
func (r *Reader) release(w *window, through *link.Point) error {
	queue := w.pass.held
	defer queue.Close()
	w.pass.held = spill.Queue[heldBatch]{}
	for queue.Len() > 0 {
		var held heldBatch
		if err := queue.Take(&held); err != nil {
			return err
		}
		held.Batch.Table = w.table.Table
		var err error
		if through != nil && through.Before(held.End) {
			err = w.pass.hold(&held.Batch, held.End)
		} else if err = r.out.Rows(&held.Batch); err == nil {
			err = r.stream.Commit(source.Within)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
