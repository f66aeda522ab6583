package value

import (
	"fmt"
	"slices"

	"github.com/rowcast/rowcast/source"
)

// Event is a kind of rows event.
type Event uint8

// The kinds of rows event. The updates have two images for each row.
const (
	Write Event = iota
	Delete
	Update
	// PartialUpdate is PARTIAL_UPDATE_ROWS, which may log JSON as a diff.
	PartialUpdate
)

// Rows reads a rows event one row at a time. It is for one goroutine, and is
// meant to be used again: the zero value is ready for Reset.
type Rows struct {
	plan    *Plan
	event   Event
	data    []byte
	images  []imageShape
	scratch scratch
	// documents holds the JSON values of the row's before image, by column.
	documents [][]byte
}

// imageShape says which columns the event's before or after images hold.
type imageShape struct {
	present   bitmap
	nullsSize int
	thin      bool
}

// Reset starts on an event. body runs from its column count to its end,
// without the checksum, and must stay unchanged while its rows are read.
func (r *Rows) Reset(p *Plan, event Event, body []byte) error {
	r.plan, r.event, r.data, r.images = p, event, nil, r.images[:0]
	in := reader{data: body}
	if n := in.packed(); n != len(p.fields) {
		return fmt.Errorf("the rows event has %d columns, and its TABLE_MAP has %d", n, len(p.fields))
	}
	count := 1
	if event >= Update {
		count = 2
	}
	for range count {
		present := bitmap(in.take(bitmapSize(len(p.fields))))
		if in.short {
			return fmt.Errorf("rows event: %w", errShort)
		}
		r.images = append(r.images, p.shape(present))
	}
	if len(in.data) > 0 && !slices.ContainsFunc(r.images, func(s imageShape) bool { return s.nullsSize > 0 }) {
		return fmt.Errorf("the rows event has %d bytes of rows and no columns", len(in.data))
	}
	r.data = in.data
	r.documents = slices.Grow(r.documents[:0], len(p.fields))[:len(p.fields)]
	return nil
}

func (p *Plan) shape(present bitmap) imageShape {
	shape, held := imageShape{present: present}, 0
	for i := range p.fields {
		if present.has(i) {
			held++
		} else if p.fields[i].encode != nil {
			shape.thin = true
		}
	}
	shape.nullsSize = bitmapSize(held)
	return shape
}

// Thin reports whether the event's images lack a column that is not omitted,
// as under binlog_row_image=MINIMAL or NOBLOB, or lack its true value, as
// MariaDB's do for some generated columns. See Has.
func (r *Rows) Thin() bool {
	return r.plan.mislogged[r.event] || slices.ContainsFunc(r.images, func(s imageShape) bool { return s.thin })
}

// More reports whether a row is left.
func (r *Rows) More() bool { return len(r.data) > 0 }

// Op returns what happened to the next row. That is the event's own operation,
// except under MariaDB's system versioning: an update that ends a row's
// period is a Delete, and a row of history has none, 0.
func (r *Rows) Op() source.Op {
	if r.plan.rowEnd >= 0 {
		return r.versionedOp()
	}
	return eventOps[r.event]
}

var eventOps = [...]source.Op{Write: source.Create, Delete: source.Delete, Update: source.Update, PartialUpdate: source.Update}

// Next appends the images that Op calls for to b, whose Table must have the
// plan's columns. A column that an after image lacks was not changed, and gets
// its cell from before. After an error b and r are as they were.
func (r *Rows) Next(b *source.Batch) error {
	op, start, data := r.Op(), extentOf(b), r.data
	for image := range r.images {
		var err error
		if op == 0 || op == source.Delete && image == 1 || op == source.Create && image < len(r.images)-1 {
			data, _, err = r.skipImage(image, data)
		} else {
			data, err = r.appendImage(b, image, data, op == source.Update && image == 1)
		}
		if err != nil {
			return start.undo(b, err)
		}
	}
	r.finish(data)
	return nil
}

// finish moves to the next row, and lets go of an event that has none.
func (r *Rows) finish(rest []byte) {
	if r.data = rest; len(rest) == 0 {
		r.data = nil
		clear(r.documents)
	}
}

// Skip passes over the next row without looking at its values.
func (r *Rows) Skip() (err error) {
	data := r.data
	for image := range r.images {
		if data, _, err = r.skipImage(image, data); err != nil {
			return fmt.Errorf("rows event: %w", err)
		}
	}
	r.finish(data)
	return nil
}

// skipImage also reports whether the image is a row of history.
func (r *Rows) skipImage(image int, data []byte) (rest []byte, history bool, err error) {
	_, nulls, rest, ok := r.openImage(image, data)
	for i, held := 0, 0; ok && i < len(r.plan.fields); i++ {
		if !r.images[image].present.has(i) {
			continue
		}
		if held++; nulls.has(held - 1) {
			continue
		}
		var raw []byte
		if raw, rest, ok = r.plan.fields[i].cut(rest); ok && i == r.plan.rowEnd {
			history = !isEndOfTime(raw)
		}
	}
	if !ok {
		return nil, false, errShort
	}
	return rest, history, nil
}

// partialJSON is the option of an after image that has a bit for each JSON
// column, set if the column holds a diff.
const partialJSON = 1

// openImage reads the bitmaps with which an image starts.
func (r *Rows) openImage(image int, data []byte) (diffs, nulls bitmap, rest []byte, ok bool) {
	in := reader{data: data}
	if r.event == PartialUpdate && image == 1 && in.packed()&partialJSON != 0 {
		diffs = in.take(bitmapSize(r.plan.jsonColumns(len(r.plan.fields))))
	}
	nulls = in.take(r.images[image].nullsSize)
	return diffs, nulls, in.data, !in.short
}

// jsonColumns counts the JSON columns before end.
func (p *Plan) jsonColumns(end int) (n int) {
	for i := range p.fields[:end] {
		if p.fields[i].json {
			n++
		}
	}
	return n
}

func (r *Rows) appendImage(b *source.Batch, image int, data []byte, follows bool) (rest []byte, err error) {
	diffs, nulls, data, ok := r.openImage(image, data)
	if !ok {
		return nil, errShort
	}
	present, fields, held := r.images[image].present, r.plan.fields, 0
	for i := range fields {
		f := &fields[i]
		var raw []byte
		switch {
		case !present.has(i):
			if follows {
				repeatCell(b, i)
			}
		case nulls.has(held):
			if held++; f.encode != nil {
				err = f.appendNull(b)
			}
		default:
			held++
			switch raw, data, ok = f.cut(data); {
			case !ok:
				err = errShort
			case f.encode == nil:
			case follows && diffs != nil && f.json && diffs.has(r.plan.jsonColumns(i)):
				err = r.appendPatched(b, i, raw)
			default:
				err = f.appendCell(&r.scratch, b, raw)
			}
		}
		if err != nil {
			return nil, err
		}
		if f.json {
			r.documents[i] = raw
		}
		b.Ends = append(b.Ends, uint32(len(b.Data)))
	}
	return data, nil
}

// repeatCell appends a column's cell of the last whole image.
func repeatCell(b *source.Batch, column int) {
	last := b.Images() - 1
	b.Data = append(b.Data, b.Cell(last, column)...)
	for _, note := range b.Notes(last) {
		if note.Column == column {
			note.Image++
			b.Verbatim = append(b.Verbatim, note)
		}
	}
}

// appendPatched appends a JSON column that was logged as a diff. Its cell
// stays empty if the before image is too thin to hold the document.
func (r *Rows) appendPatched(b *source.Batch, column int, diff []byte) error {
	if !r.images[0].present.has(column) {
		return nil
	}
	f := r.plan.fields[column]
	f.encode = patchEncoder(r.documents[column])
	return f.appendCell(&r.scratch, b, diff)
}
