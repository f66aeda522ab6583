package elasticsearch

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/elastic/go-elasticsearch/v9/esapi"

	"github.com/rowcast/rowcast/internal/fault"
	"github.com/rowcast/rowcast/sink"
)

// send returns once each item of a bulk is stored, outdated or rejected.
func (w *writer) send(b *bulk) error {
	if err := w.ctx.Err(); err != nil {
		return err // a write that this bulk waited for may have failed
	}
	fault.Point("index.before-bulk")
	if err := w.sendItems(b, b.items); err != nil {
		return err
	}
	fault.Point("index.after-bulk")
	return nil
}

// sendItems tries again only what the server has plainly turned down. After any
// other failure the request may yet be carried out, and the attempt must end.
func (w *writer) sendItems(b *bulk, items []item) error {
	return sink.Retry(w.ctx, func() (done bool, err error) {
		body := b.bodyOf(items)
		failures, err := w.post(body, len(items))
		b.resent = b.resent || err != nil
		switch refused(err).Status {
		case http.StatusRequestEntityTooLarge:
			return true, w.split(b, items, len(body))
		case http.StatusTooManyRequests, http.StatusServiceUnavailable:
			return false, err
		}
		if err != nil || failures == nil {
			return true, err
		}
		var pushback error
		if items, pushback, err = w.judge(b, items, failures); err != nil || len(items) == 0 {
			return true, err
		}
		return false, pushback
	})
}

// split sends the halves of a request that was too large, and keeps later ones smaller.
func (w *writer) split(b *bulk, items []item, size int) error {
	if len(items) == 1 {
		return items[0].reject(w.ctx, items[0].record, fmt.Errorf("its document of %d bytes is larger than the server takes", size))
	}
	last := items[len(items)-1]
	if last.end-last.start < size/2 { // else that one is to blame
		w.bulkBytes.Store(min(w.bulkBytes.Load(), int64(size/2)))
	}
	if err := w.sendItems(b, items[:len(items)/2]); err != nil {
		return err
	}
	return w.sendItems(b, items[len(items)/2:])
}

// post returns each item's refusal, or nil if the server says that there is none.
func (w *writer) post(body []byte, count int) (failures []*refusal, err error) {
	req := esapi.BulkRequest{
		Body: bytes.NewReader(body), Header: http.Header{"Content-Type": {"application/x-ndjson"}},
		FilterPath: []string{"errors", "items.*.status", "items.*.error.type", "items.*.error.reason"},
	}
	err = w.store.client.stream(w.ctx, req, func(body io.Reader) error {
		const clean = `{"errors":false`
		reader := bufio.NewReader(body)
		if start, _ := reader.Peek(len(clean)); string(start) == clean {
			_, err := reader.WriteTo(io.Discard)
			return err
		}
		var answer struct {
			Items []map[string]struct {
				Status int
				Error  *refusal
			}
		}
		if err := json.NewDecoder(reader).Decode(&answer); err != nil {
			return err
		}
		for _, actions := range answer.Items {
			for _, outcome := range actions {
				if failures = append(failures, outcome.Error); outcome.Error != nil {
					outcome.Error.Status = outcome.Status
				}
			}
		}
		if len(failures) != count {
			return fmt.Errorf("the answer has %d items, and the request had %d", len(failures), count)
		}
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("send a bulk request: %w", err)
	}
	return failures, nil
}

// judge disposes of the items that failed, and returns those to try again, with the reason.
func (w *writer) judge(b *bulk, items []item, failures []*refusal) (again []item, pushback, err error) {
	gone := map[*target]bool{}
	for i, failure := range failures {
		it := items[i]
		if failure == nil || failure.Type == "version_conflict_engine_exception" {
			continue
		}
		// What stands in for a deleted index may refuse anything.
		if _, known := gone[it.target]; !known && failure.Status != http.StatusTooManyRequests {
			families, err := w.store.glance(w.ctx, []*sink.Topic{it.target.topic})
			if err != nil {
				return nil, nil, err
			}
			gone[it.target] = families[it.target.table.Index].newest().generation() != it.target.index.generation()
		}
		switch {
		case gone[it.target]:
			w.retire(it.target)
		case failure.blamesDocument():
			if err := it.reject(w.ctx, it.record, failure.withoutValues()); err != nil {
				return nil, nil, err
			}
		case !b.superseded(it): // sent later than its delete, it could come back from the dead
			again, pushback = append(again, it), fmt.Errorf("write to index %s: %w", it.target.index.name, failure)
		}
	}
	return again, pushback, nil
}

var documentFaults = []string{
	"mapper_parsing_exception", "document_parsing_exception", "strict_dynamic_mapping_exception", "mapper_exception",
	"illegal_argument_exception", "action_request_validation_exception", "x_content_parse_exception", "not_x_content_exception",
}

// blamesDocument tells a bad document from a closed index or a missing ingest pipeline.
func (r *refusal) blamesDocument() bool {
	return r.Status == http.StatusBadRequest && slices.Contains(documentFaults, r.Type) && !strings.HasPrefix(r.Reason, "pipeline with id")
}

var fieldInReason = regexp.MustCompile(`^(?:\[\d+:\d+\] )?(?:failed to parse field|object mapping for|mapping set to strict, dynamic introduction of) \[([^\]]{1,200})\]`)

// withoutValues keeps the field's name from a reason, which may quote its value.
func (r *refusal) withoutValues() error {
	text := "the index refused the document with " + r.Type
	if match := fieldInReason.FindStringSubmatch(r.Reason); match != nil {
		text += " in field " + match[1]
	}
	return errors.New(text)
}
