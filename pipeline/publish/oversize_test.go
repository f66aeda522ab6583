package publish

import (
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/rowcast/rowcast/internal/fault"
	"github.com/rowcast/rowcast/schema"
	"github.com/rowcast/rowcast/source"
)

// vanishing is a source whose log inserts one large row. On a later run, the
// row is gone without an event.
type vanishing struct {
	counter
	reads chan source.ReadRequest
}

func (v *vanishing) Run(ctx context.Context, from source.Resume, out source.Emitter) error {
	definition := change(source.Created, "items", "id body")
	definition.Table.Columns[1].Type = schema.Type{Kind: schema.Blob, Length: 1 << 20}
	if from.Position != nil {
		definition.Kind = source.Resumed
	}
	if _, err := out.Define(source.Origin{}, []source.Change{definition}); err != nil {
		return err
	}
	var err error
	if from.Position == nil {
		body := make([]byte, 100_000)
		_, _ = rand.Read(body)
		row := schema.AppendBytes([]byte{2}, body)
		err = out.Rows(&source.Batch{Table: definition.Table, Op: source.Create, Data: row, Ends: []uint32{1, uint32(len(row))}})
	} else {
		out.Suspect(definition.ID, source.Hint{})
	}
	err = errors.Join(err, out.Commit(offset(1), source.CaughtUp))
	for close(v.caughtUp); err == nil; {
		select {
		case r := <-v.reads:
			if err = out.Missing(r.ID, source.Origin{}, r.Keys); err == nil {
				out.Progress(source.Progress{Request: r.ID, Done: true})
				err = out.Commit(offset(1), source.CaughtUp)
			}
		case <-ctx.Done():
			return nil
		}
	}
	return err
}

func (v *vanishing) Read(ctx context.Context, r source.ReadRequest) error {
	select {
	case v.reads <- r:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func TestRepairsDeleteThatNoLongerFitsBlocksUntilSkipped(t *testing.T) {
	const topic = "p.shop.items"
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	_, o := counting(t, 0, nil)
	o.NewSource = func() source.Source {
		return &vanishing{counter{caughtUp: make(chan struct{})}, make(chan source.ReadRequest)}
	}
	must(settle(t, o))
	cl, err := o.Kafka.Client()
	must(err)
	defer cl.Close()
	_, err = kadm.NewClient(cl).AlterTopicConfigs(t.Context(), []kadm.AlterConfig{{Name: "max.message.bytes", Value: new("50000")}}, topic)
	must(err)

	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
	defer cancel()
	c := New(o)
	var settling sync.WaitGroup
	settling.Go(func() { _ = c.Settle(ctx) }) // so that the comparison is not put off
	err = c.Run(ctx)
	if settling.Wait(); !fault.Is(err, fault.RowTooLarge) || !strings.Contains(err.Error(), `shop.items with key {"id":1}`) {
		t.Fatalf("got %v, want a block that names the row", err)
	}
	must(c.Skip(ctx))
	must(settle(t, o))

	var tombstones []bool
	must(o.Kafka.ReadLog(ctx, topic, func(r *kgo.Record) error { tombstones = append(tombstones, r.Value == nil); return nil }))
	letters, err := c.DeadLetters(ctx)
	if err != nil || len(letters) != 1 || !slices.Equal(tombstones, []bool{false, true}) {
		t.Errorf("got the tombstones %v and the dead letters %v, %v", tombstones, letters, err)
	}
}
