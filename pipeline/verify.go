package pipeline

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/rowcast/rowcast/internal/api"
	"github.com/rowcast/rowcast/internal/fault"
	"github.com/rowcast/rowcast/internal/kafka"
	"github.com/rowcast/rowcast/pipeline/deliver"
	"github.com/rowcast/rowcast/pipeline/publish"
	"github.com/rowcast/rowcast/pipeline/verify"
)

// Verify compares one table, or all for "", with its topic and its sinks. It
// needs the source's owner.
func (p *Pipeline) Verify(ctx context.Context, table string, repair bool) ([]api.Verified, error) {
	results := []api.Verified{}
	err := p.Watching(ctx, "", func(ctx context.Context) error {
		return p.asOwner(ctx, func(ctx context.Context, t *tenure) error {
			// The list of tables is whole only once the source has caught up.
			if err := p.env.Wait(ctx, p.name, ""); err != nil {
				return err
			}
			tables, err := toVerify(ctx, t.capture, table)
			if err != nil {
				return err
			}
			for _, chosen := range tables {
				result, err := p.verifyTable(ctx, t, chosen, repair)
				if err != nil {
					return err
				}
				t.verified.Store(result.Table, result)
				results = append(results, result)
			}
			return nil
		})
	})
	return results, err
}

// toVerify returns the tables under the names that the sinks know them by.
func toVerify(ctx context.Context, c *publish.Capture, named string) ([]api.Table, error) {
	tables := c.Tables()
	if named == "" {
		return slices.DeleteFunc(tables, func(t api.Table) bool { return t.Held != "" || t.Dropped || t.SchemaID == 0 }), nil
	}
	named, err := c.Spell(ctx, named)
	if i := slices.IndexFunc(tables, func(t api.Table) bool { return t.Table == named }); i >= 0 {
		return tables[i : i+1], err
	}
	return []api.Table{{Table: named}}, err // the Capture says why it cannot be compared
}

func (p *Pipeline) verifyTable(ctx context.Context, t *tenure, table api.Table, repair bool) (api.Verified, error) {
	compare := func(repair bool) (api.Verification, error) {
		stores, err := p.stores(ctx, table.Table)
		if err != nil {
			return api.Verification{}, err
		}
		return t.capture.Verify(ctx, table.Table, stores, func(ctx context.Context) error { return p.env.Wait(ctx, p.name, table.Topic) }, repair)
	}
	first, err := compare(repair)
	result := api.Verified{Verification: first}
	if err == nil && repair && !first.Equal() {
		var second api.Verification
		second, err = compare(false)
		result.Repaired = second.Equal()
	}
	result.Time = time.Now()
	return result, err
}

func (p *Pipeline) stores(ctx context.Context, table string) (stores []verify.Store, err error) {
	for _, cfg := range p.Config().Sinks {
		err = p.Sink(ctx, cfg.Name, func(ctx context.Context, sink *deliver.Sink) error {
			store, takes, err := sink.Store(ctx, table)
			if takes {
				stores = append(stores, store)
			}
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	return stores, nil
}

// Verified lists each table's last comparison. It needs the source's owner.
func (p *Pipeline) Verified(ctx context.Context) ([]api.Verified, error) {
	results := []api.Verified{}
	err := p.asOwner(ctx, func(_ context.Context, t *tenure) error {
		for _, result := range t.verified.Range {
			results = append(results, result.(api.Verified))
		}
		return nil
	})
	slices.SortFunc(results, func(a, b api.Verified) int { return cmp.Compare(a.Table, b.Table) })
	return results, err
}

// verifyOnSchedule goes by the clock, so that restarts and changes of owner do
// not put a comparison off for ever.
func (p *Pipeline) verifyOnSchedule(ctx context.Context) {
	for last := time.Now(); kafka.Sleep(ctx, time.Second) == nil; last = time.Now() {
		interval := p.Config().VerifyInterval
		if interval == 0 || !time.Now().Truncate(interval).After(last) {
			continue
		}
		err := fault.Guard(func() error { return p.verifyAndLog(ctx) })()
		if err != nil && !errors.Is(err, ErrElsewhere) && ctx.Err() == nil {
			p.env.Log.Warn("the scheduled comparison failed", "cause", err)
		}
	}
}

func (p *Pipeline) verifyAndLog(ctx context.Context) error {
	results, err := p.Verify(ctx, "", false)
	for _, result := range results {
		if result.Differs() {
			p.env.Log.Error("copies differ", "table", result.Table, "rows", result.Differences(),
				"fix", "run `rowcast verify "+p.name+" "+result.Table+" --repair`")
		}
	}
	if err == nil {
		p.env.Log.Info("compared", "tables", len(results))
	}
	return err
}
