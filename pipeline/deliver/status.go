package deliver

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/rowcast/rowcast/internal/api"
	"github.com/rowcast/rowcast/pipeline/state"
	"github.com/rowcast/rowcast/sink/consume"
)

// progress is the cluster's part of the last Status, which many may ask for at once.
type progress struct {
	mu   sync.Mutex
	at   time.Time
	last api.Delivery
	err  error
}

// Status returns Counts with the lag and notes of the whole cluster. Beside an
// error it still returns Counts.
func (s *Sink) Status(ctx context.Context) (api.Delivery, error) {
	p := &s.progress
	p.mu.Lock()
	defer p.mu.Unlock()
	if time.Since(p.at) > time.Second {
		ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
		defer cancel()
		p.last, p.err = s.measure(ctx)
		p.at = time.Now()
	}
	d := s.Counts()
	d.LagRecords, d.LagSeconds, d.Notes = p.last.LagRecords, p.last.LagSeconds, p.last.Notes
	return d, p.err
}

// forget makes the next Status look again, after a command that changes it.
func (p *progress) forget() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.at = time.Time{}
}

func (s *Sink) measure(ctx context.Context) (api.Delivery, error) {
	standing, err := s.survey(ctx, "")
	if err != nil {
		return api.Delivery{}, err
	}
	records, age, err := standing.Lag(ctx, s.admin)
	return api.Delivery{LagRecords: records, LagSeconds: age.Seconds(), Notes: s.notes(standing)}, err
}

func (s *Sink) notes(standing *consume.Standing) []string {
	var tables []api.Table
	for _, t := range slices.DeleteFunc(s.catalog.tables(), func(t *state.Table) bool { return !t.Live() }) {
		tables = append(tables, t.Describe())
	}
	notes := s.omissions(tables)
	for _, name := range s.cfg.Topics {
		if standing.Topics[name] == nil {
			notes = append(notes, "topic "+name+" does not exist")
		}
	}
	filling := map[string]bool{}
	for id, place := range standing.Places {
		if place.Format != 0 && place.Committed < place.Fill {
			filling[standing.Topics[id.Topic].Subject()] = true
		}
	}
	if len(filling) > 0 {
		notes = append(notes, "filling from the topic: "+some(slices.Sorted(maps.Keys(filling))))
	}
	return notes
}

// omissions says what the sink was asked for and does not store.
func (s *Sink) omissions(tables []api.Table) (notes []string) {
	unknown := map[string]bool{}
	for _, name := range s.cfg.subjects() {
		unknown[name] = true
	}
	var keyless []string
	taken := 0
	for _, t := range tables {
		if !s.takes(t.Table) {
			continue
		}
		delete(unknown, t.Table)
		if taken++; s.index != nil && len(t.Key) == 0 {
			keyless = append(keyless, t.Table)
		}
	}
	if len(keyless) > 0 {
		notes = append(notes, "not indexed, for want of a key: "+some(keyless)+"; set `key` in the pipeline's table_options")
	}
	if len(unknown) > 0 && len(tables) > 0 {
		notes = append(notes, "has settings for tables that are not captured: "+some(slices.Sorted(maps.Keys(unknown))))
	}
	if taken == 0 && len(tables) > 0 && (len(s.cfg.Topics) == 0 || len(s.cfg.Tables) > 0) {
		notes = append(notes, "its `tables` and `exclude` leave none of the captured tables")
	}
	return notes
}

// some lists the first few names.
func some(names []string) string {
	const most = 10
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}
