package elasticsearch

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"time"

	"encoding/json/jsontext"
	"github.com/elastic/go-elasticsearch/v9/esapi"

	"github.com/rowcast/rowcast/schema/avro"
	"github.com/rowcast/rowcast/sink"
)

const (
	scrollFor = 5 * time.Minute
	pageSize  = 2000
)

// scanner reads what a search of the alias finds.
type scanner struct {
	client    *client
	topic     *sink.Topic
	table     Table
	documents map[*avro.Type]*avro.Document
	expected  sink.Row
}

// Scanner reads a topic's documents back.
func (s *Store) Scanner(topic *sink.Topic) sink.Scanner {
	return &scanner{client: s.client, topic: topic, table: s.cfg.table(topic), documents: map[*avro.Type]*avro.Document{}}
}

func (s *scanner) Expect(r *sink.Record, yield func(sink.Row) error) error {
	do, err := actionOf(s.topic, r)
	if do == ignore {
		return err
	}
	row := &s.expected
	row.Seq, row.Deleted, row.Doc = r.Seq, do == remove, row.Doc[:0]
	if row.ID, err = appendID(row.ID[:0], r); err != nil {
		return err
	}
	if do == upsert {
		t, data := rowOf(r)
		if s.documents[t] == nil {
			s.documents[t] = newDocument(t, s.table, nil)
		}
		if row.Doc, err = s.documents[t].Append(row.Doc, data); err != nil {
			return fmt.Errorf("%w: %w", avro.ErrUndecodable, err)
		}
	}
	return yield(*row)
}

// Scan filters nothing on the server, which would round the numbers in _source.
func (s *scanner) Scan(ctx context.Context, yield func(sink.Row) error) error {
	alias := []string{s.table.Index}
	if err := s.client.do(ctx, esapi.IndicesRefreshRequest{Index: alias, IgnoreUnavailable: new(true)}); err != nil {
		return err
	}
	p := page{yield: yield}
	defer func() {
		if p.scroll != "" { // it expires if this fails
			_ = s.client.do(ctx, esapi.ClearScrollRequest{Body: jsonBody(Object{"scroll_id": p.scroll})})
		}
	}()
	var req esapi.Request = esapi.SearchRequest{
		Index: alias, IgnoreUnavailable: new(true), Scroll: scrollFor, AllowPartialSearchResults: new(false),
		Body: jsonBody(Object{"size": pageSize, "sort": "_doc", "version": true}),
	}
	for {
		p.hits = 0
		if err := s.client.stream(ctx, req, p.read); err != nil || p.hits == 0 {
			return err
		}
		req = esapi.ScrollRequest{Scroll: scrollFor, Body: jsonBody(Object{"scroll_id": p.scroll})}
	}
}

// page reads an answer one hit at a time, since documents may be large.
type page struct {
	yield  func(sink.Row) error
	scroll string
	hits   int
	in     jsontext.Decoder
	hit    sink.Row
}

func (p *page) read(body io.Reader) error {
	// A document is compared as it is, whatever another program has put there.
	p.in.Reset(body, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	return p.members(func(name []byte) error {
		switch string(name) {
		case `"_scroll_id"`:
			token, err := p.in.ReadToken()
			if err == nil {
				p.scroll = token.String()
			}
			return err
		case `"_shards"`:
			return p.member(`"failed"`, p.readFailures)
		case `"hits"`:
			return p.member(`"hits"`, func() error { return p.elements(p.readHit) })
		}
		return p.in.SkipValue()
	})
}

func (p *page) readFailures() error {
	failed, err := p.in.ReadValue()
	if err == nil && string(failed) != "0" {
		return errors.New("some shards of the index did not answer")
	}
	return err
}

func (p *page) readHit() error {
	p.hit = sink.Row{ID: p.hit.ID[:0], Doc: p.hit.Doc[:0]}
	if err := p.members(p.readPart); err != nil {
		return err
	}
	p.hits++
	return p.yield(p.hit)
}

// readPart reads a member of a hit.
func (p *page) readPart(name []byte) error {
	switch string(name) {
	case `"_id"`:
		token, err := p.in.ReadToken()
		p.hit.ID = append(p.hit.ID, token.String()...)
		return err
	case `"_version"`:
		value, err := p.in.ReadValue()
		if err == nil {
			p.hit.Seq, err = strconv.ParseInt(string(value), 10, 64)
		}
		return err
	case `"_source"`:
		value, err := p.in.ReadValue()
		p.hit.Doc = append(p.hit.Doc, value...)
		return err
	}
	return p.in.SkipValue()
}

// elements calls read until the array or object that comes next has ended.
func (p *page) elements(read func() error) error {
	_, err := p.in.ReadToken()
	for err == nil && p.in.PeekKind() != ']' && p.in.PeekKind() != '}' {
		err = read()
	}
	if err == nil {
		_, err = p.in.ReadToken()
	}
	return err
}

// members has read take each value of the object that comes next. The name is
// in its quotes, and holds only until then.
func (p *page) members(read func(name []byte) error) error {
	return p.elements(func() error {
		name, err := p.in.ReadValue()
		if err != nil {
			return err
		}
		return read(name)
	})
}

// member has read take one value of the object that comes next, and skips the others.
func (p *page) member(wanted string, read func() error) error {
	return p.members(func(name []byte) error {
		if string(name) == wanted {
			return read()
		}
		return p.in.SkipValue()
	})
}
