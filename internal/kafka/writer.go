package kafka

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/rowcast/rowcast/internal/fault"
)

const (
	// TransactionTimeout is how long a broker lets a transaction stay open.
	TransactionTimeout = time.Minute
	// stopGrace is how long a commit may go on after its context has ended.
	stopGrace = 3 * time.Second
	// brokerRetry is how long a broker, from Kafka 4.0 on, sits on a record that
	// comes while the last transaction's markers are still being written. It is
	// the default of add.partitions.to.txn.retry.backoff.ms.
	brokerRetry = 20 * time.Millisecond
	// askTimeout ends a question about those markers. It is far above brokerRetry
	// because a request that is given up costs its connection.
	askTimeout = time.Second
)

// Writer produces in transactions under one transactional ID. It is for one
// goroutine. After any error, whether the transaction committed is unknown:
// close the Writer, open another, and read the log again.
type Writer struct {
	cl      *kgo.Client
	id      string
	open    bool
	failure atomic.Pointer[error]
	promise func(*kgo.Record, error)
	// askUntil is how long it pays to ask whether the last transaction is complete.
	askUntil time.Time
}

// OpenWriter fences every earlier Writer with this ID and settles its open
// transaction. Read the log after this call, not before. Under a context from
// Elect it first confirms the lead, because the newest Writer always wins.
func (c Config) OpenWriter(ctx context.Context, id string, extra ...kgo.Opt) (*Writer, error) {
	if confirm, ok := ctx.Value(confirmKey{}).(func(context.Context) error); ok {
		if err := confirm(ctx); err != nil {
			return nil, err
		}
	}
	cl, err := c.Client(append([]kgo.Opt{
		kgo.TransactionalID(id), kgo.TransactionTimeout(TransactionTimeout), kgo.RecordDeliveryTimeout(TransactionTimeout),
		kgo.ProducerLinger(0), kgo.UnknownTopicRetries(10), kgo.ProducerBatchMaxBytes(12 << 20),
	}, extra...)...)
	if err != nil {
		return nil, err
	}
	if _, _, err := cl.ProducerID(ctx); err != nil {
		cl.Close()
		return nil, fmt.Errorf("take transactional ID %s: %w", id, err)
	}
	w := &Writer{cl: cl, id: id}
	w.promise = w.Done
	return w, nil
}

// Client returns the Writer's client, for requests other than produce.
func (w *Writer) Client() *kgo.Client { return w.cl }

// Produce adds a record to the transaction, beginning one if need be. The
// record belongs to the Writer until Commit returns, and Commit reports its error.
func (w *Writer) Produce(ctx context.Context, r *kgo.Record) { w.ProduceThen(ctx, r, w.promise) }

// ProduceThen is Produce for a caller that reuses records: promise runs once
// the record is free again. It must not block, and must call Done.
func (w *Writer) ProduceThen(ctx context.Context, r *kgo.Record, promise func(*kgo.Record, error)) {
	if !w.open {
		w.open = true
		w.awaitMarkers(ctx)
		w.fail(w.cl.BeginTransaction())
	}
	w.cl.Produce(ctx, r, promise)
}

// awaitMarkers saves a transaction that closely follows another the broker's
// retry, since markers take a fraction of that. It only bears on speed.
func (w *Writer) awaitMarkers(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	for pause := 100 * time.Microsecond; time.Now().Before(w.askUntil); pause *= 2 {
		req := kmsg.NewPtrDescribeTransactionsRequest()
		req.TransactionalIDs = []string{w.id}
		resp, err := req.RequestWith(ctx, w.cl)
		if err != nil || len(resp.TransactionStates) == 0 || resp.TransactionStates[0].State != "PrepareCommit" {
			return
		}
		time.Sleep(pause)
	}
}

// Done notes the fate of a record. A failed record does not fail its
// transaction in the client, so the Writer keeps the first error itself.
func (w *Writer) Done(r *kgo.Record, err error) {
	if err != nil {
		w.fail(fmt.Errorf("write to topic %s: %w", r.Topic, err))
	}
}

func (w *Writer) fail(err error) {
	if err != nil {
		kept := err
		w.failure.CompareAndSwap(nil, &kept)
	}
}

// Err returns the first error of any record or transaction.
func (w *Writer) Err() error {
	if err := w.failure.Load(); err != nil {
		return *err
	}
	return nil
}

// Commit ends the transaction, if one is open.
func (w *Writer) Commit(ctx context.Context) error {
	if !w.open {
		return w.Err()
	}
	ctx, cancel := WithGrace(ctx)
	defer cancel()
	ctx, cancel = context.WithTimeout(ctx, TransactionTimeout)
	defer cancel()
	w.fail(w.cl.Flush(ctx))
	if w.Err() == nil {
		w.open = false
		fault.Point("kafka.flushed")
		// Counted from here, so that a distant broker is not asked at all.
		w.askUntil = time.Now().Add(brokerRetry)
		if err := w.cl.EndTransaction(ctx, kgo.TryCommit); err != nil {
			w.fail(fmt.Errorf("commit a transaction: %w", err))
		}
	}
	return w.Err()
}

// Close aborts an open transaction, which would hold readers back until the
// next Writer opens, and frees the client.
func (w *Writer) Close() {
	if w.open {
		ctx, cancel := context.WithTimeout(context.Background(), stopGrace)
		if w.cl.AbortBufferedRecords(ctx) == nil {
			_ = w.cl.EndTransaction(ctx, kgo.TryAbort) // else the next Writer or the time-out aborts it
		}
		cancel()
	}
	w.cl.Close()
}

// WithGrace returns a context that ends a few seconds after ctx, so that a
// stop lets a commit finish and yet does not wait for a dead broker.
func WithGrace(ctx context.Context) (context.Context, context.CancelFunc) {
	late, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() { time.AfterFunc(stopGrace, cancel) })
	return late, func() { stop(); cancel() }
}
