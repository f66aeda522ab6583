package verify

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"sync"

	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/sync/errgroup"

	"github.com/rowcast/rowcast/internal/api"
	"github.com/rowcast/rowcast/internal/fault"
	"github.com/rowcast/rowcast/schema/avro"
	"github.com/rowcast/rowcast/sink"
)

// comparison is one run of Verify.
type comparison struct {
	Table
	opener
	forger *forger
	topic  *target
	stores []*target
	// The stores share a ledger, so that memory does not grow with their number.
	topicLedger, storeLedger *ledger
	// scanning guards storeLedger while stores are scanned.
	scanning sync.Mutex
	// first is where the topic ended before the table was read.
	first offsets
	rows  int64
}

// target is one copy of the table.
type target struct {
	Store
	*digester
	ledger *ledger
	// prefix starts the copy's IDs in its ledger.
	prefix, id []byte
	keyless    bool
	// record and keyMembers are reused for each row.
	record     sink.Record
	keyMembers []byte
	// truncated is the seq of a keyless copy's last `t`. With reloading, that
	// came while the table was read, and puts every row in flux.
	truncated int64
	reloading bool
	report    api.Copy
}

func newComparison(ctx context.Context, t Table, stores []Store) (*comparison, error) {
	f, err := newForger(ctx, &t)
	if err != nil {
		return nil, fmt.Errorf("compare %s: %w", t.Name, err)
	}
	c := &comparison{Table: t, plans: t.Plans, forger: f, topicLedger: newLedger(), storeLedger: newLedger()}
	newTarget := func(s Store, l *ledger, prefix []byte) *target {
		return &target{
			Store: s, digester: newDigester(), ledger: l, prefix: prefix, keyless: t.KeyID == 0,
			truncated: math.MinInt64, report: api.Copy{Sink: s.Name, Topic: t.Topic},
		}
	}
	c.topic = newTarget(Store{}, c.topicLedger, nil)
	c.topic.layout(f.envelope.Row)
	for i, s := range stores {
		c.stores = append(c.stores, newTarget(s, c.storeLedger, binary.BigEndian.AppendUint16(nil, uint16(i))))
	}
	return c, nil
}

func (c *comparison) close() {
	discard(c.topicLedger.sorter)
	discard(c.storeLedger.sorter)
}

// note files an entry under its row's ID. A keyless row's is its content.
func (t *target) note(id []byte, e entry) error {
	if t.keyless {
		id, e.digest = e.digest[:sumSize], nil
	}
	t.id = append(append(t.id[:0], t.prefix...), id...)
	return t.ledger.add(t.id, &e)
}

// gather reads the table and its copies. It settles first too: a record past
// the noted end then shows a change that is newer than whatever made the caller
// suspect the table, and so puts its key right.
func (c *comparison) gather(ctx context.Context) (err error) {
	if err := c.Settle(ctx); err != nil {
		return err
	}
	if _, c.first, err = c.extent(ctx); err != nil {
		return err
	}
	err = c.Scan(ctx, func(key, row []byte, verbatim []Verbatim) error { return c.noteRow(ctx, key, row, verbatim) })
	if err != nil {
		return err
	}
	if err := c.Settle(ctx); err != nil {
		return err
	}
	if c.Deliver != nil && c.stores != nil {
		if err := c.Deliver(ctx); err != nil {
			return err
		}
	}
	c.topic.closed = c.Pinned
	for _, store := range c.stores {
		store.closed = c.Pinned
	}
	if err := c.scanStores(ctx); err != nil {
		return err
	}
	return c.readAll(ctx, func(key []byte, r *kgo.Record) error { return c.noteRecord(ctx, key, r) })
}

// scanStores reads two stores at once, since a search server leaves its reader
// idle for most of the time.
func (c *comparison) scanStores(ctx context.Context) error {
	scans, ctx := errgroup.WithContext(ctx)
	scans.SetLimit(2)
	for _, store := range c.stores {
		scans.Go(fault.Guard(func() error {
			if err := store.Scanner.Scan(ctx, func(row sink.Row) error { return c.noteStored(store, row) }); err != nil {
				return fmt.Errorf("read %s from sink %s: %w", c.Name, store.Name, err)
			}
			return nil
		}))
	}
	return scans.Wait()
}

// noteRow files a row of the table, as each copy should hold it.
func (c *comparison) noteRow(ctx context.Context, key, row []byte, verbatim []Verbatim) error {
	c.rows++
	c.topic.begin()
	if err := c.topic.addRow(c.forger.envelope.Row, row); err != nil {
		return fmt.Errorf("a row of %s does not fit schema %d: %w", c.Name, c.SchemaID, err)
	}
	for _, v := range verbatim {
		c.topic.addVerbatim([]byte(v.Field), []byte(v.Text))
	}
	if err := c.topic.note(key, entry{side: inTable, digest: c.topic.end()}); err != nil || c.stores == nil {
		return err
	}
	record := c.forger.record(key, row, verbatim)
	for _, store := range c.stores {
		err := store.expect(ctx, record, func(row sink.Row) error {
			return store.note(row.ID, entry{side: inTable, digest: store.ofDocument(row.Doc), key: key})
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// expect yields the rows that a store makes of a record.
func (t *target) expect(ctx context.Context, r *kgo.Record, yield func(sink.Row) error) error {
	defer t.Decoder.Reset()
	err := t.Decoder.Decode(ctx, r, &t.record)
	if err == nil {
		err = t.Scanner.Expect(&t.record, yield)
	}
	if err != nil {
		return fmt.Errorf("sink %s: %w", t.Name, err)
	}
	return nil
}

func (c *comparison) noteStored(store *target, row sink.Row) error {
	if row.Truncate {
		store.truncated = max(store.truncated, row.Seq)
		return nil
	}
	e := entry{side: deleted, partition: -1, seq: row.Seq, digest: store.ofDocument(row.Doc)}
	if !row.Deleted {
		store.keyMembers = c.forger.appendKeyMembers(store.keyMembers[:0], row.Doc)
		e.side, e.key = inCopy, store.keyMembers
	}
	c.scanning.Lock()
	defer c.scanning.Unlock()
	return store.note(row.ID, e)
}

func (c *comparison) noteRecord(ctx context.Context, key []byte, r *kgo.Record) error {
	flux := r.Offset >= c.first[r.Partition]
	if flux {
		if err := c.noteFluxInStores(ctx, r); err != nil {
			return err
		}
		if !c.topic.keyless {
			return c.topic.note(key, entry{side: inFlux})
		}
	}
	ch, err := c.open(ctx, r)
	if err != nil {
		return err
	}
	if c.topic.keyless {
		return c.noteKeyless(&ch, r.Offset, flux)
	}
	e := entry{side: deleted, partition: r.Partition, offset: r.Offset, seq: ch.Seq}
	switch {
	case ch.live && ch.plan != nil:
		e.side, e.digest = inCopy, c.topic.ofImage(&ch, ch.After, "after.")
	case ch.live:
		e.side = inCopy
	}
	return c.topic.note(key, e)
}

// noteKeyless takes the offset for a seq, since the topic has one partition.
func (c *comparison) noteKeyless(ch *change, offset int64, flux bool) error {
	t := c.topic
	if ch.Op == 't' {
		t.truncated, t.reloading = offset, flux
		return nil
	}
	note := func(image []byte, prefix string, as side) error {
		if image == nil {
			return nil
		}
		if flux {
			as = inFlux
		}
		return t.note(nil, entry{side: as, seq: offset, digest: t.ofImage(ch, image, prefix)})
	}
	return errors.Join(note(ch.Before, "before.", deleted), note(ch.After, "after.", inCopy))
}

func (c *comparison) noteFluxInStores(ctx context.Context, r *kgo.Record) error {
	for _, store := range c.stores {
		err := store.expect(ctx, r, func(row sink.Row) error {
			store.reloading = store.reloading || row.Truncate
			return store.note(row.ID, entry{side: inFlux, digest: store.ofDocument(row.Doc)})
		})
		if err != nil && !errors.Is(err, avro.ErrUndecodable) { // the sink could not read it either
			return err
		}
	}
	return nil
}
