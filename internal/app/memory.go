package app

import (
	"context"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync/atomic"
)

// The soft limit covers what the Go runtime maps. The program's own pages add
// some 35 MB to the resident size.
const (
	baseBudget = 80 << 20
	sinkBudget = 110 << 20
)

// memory keeps the runtime's soft limit at the budget, or as far above the live
// heap as the collector needs to stay cheap: a large event, or many tables, cost
// memory instead of a collector that never stops.
type memory struct{ budget atomic.Int64 }

func (m *memory) setBudget(hasSinks bool) {
	budget := int64(baseBudget)
	if hasSinks {
		budget += sinkBudget
	}
	m.budget.Store(budget)
}

// govern works until ctx ends. GOMEMLIMIT leaves the matter to the user.
func (m *memory) govern(ctx context.Context) {
	if os.Getenv("GOMEMLIMIT") == "" {
		m.adjust(ctx)
	}
}

// adjust runs again after the next collection, which frees its sentinel.
func (m *memory) adjust(ctx context.Context) {
	if ctx.Err() != nil {
		return
	}
	samples := []metrics.Sample{
		{Name: "/gc/heap/live:bytes"},
		{Name: "/memory/classes/total:bytes"},
		{Name: "/memory/classes/heap/objects:bytes"},
		{Name: "/memory/classes/heap/free:bytes"},
		{Name: "/memory/classes/heap/released:bytes"},
	}
	metrics.Read(samples)
	size := func(i int) int64 { return int64(samples[i].Value.Uint64()) }
	debug.SetMemoryLimit(softLimit(m.budget.Load(), size(0), size(1)-size(2)-size(3)-size(4)))
	runtime.AddCleanup(new(*byte), m.adjust, ctx)
}

func softLimit(budget, live, overhead int64) int64 { return max(budget, live+live/2+overhead) }
