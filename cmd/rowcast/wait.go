package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/rowcast/rowcast/internal/api"
	"github.com/rowcast/rowcast/internal/kafka"
)

const (
	// startGrace lets `rowcast run & rowcast wait` work.
	startGrace = 3 * time.Second
	drawEvery  = 250 * time.Millisecond
	barWidth   = 24
)

func (c *cli) wait() *cobra.Command {
	var timeout time.Duration
	short := "Return when all that MySQL has committed is in Kafka and in every sink"
	cmd := c.remote("wait PIPELINE", short, &api.Args{}, func(ctx context.Context, client api.Client, args api.Args) error {
		if timeout < 0 {
			return usagef("--timeout cannot be negative")
		}
		limited := ctx
		if timeout > 0 {
			var cancel context.CancelFunc
			limited, cancel = context.WithTimeout(ctx, timeout)
			defer cancel()
		}
		done, err := c.await(limited, client, args)
		if err != nil && errors.Is(limited.Err(), context.DeadlineExceeded) {
			_, busy := outstanding(ctx, client, args)
			return fmt.Errorf("%s has not caught up after %s: %s", args.Pipeline, timeout, busy)
		}
		if err != nil {
			return err
		}
		return output(c, done, showDone)
	})
	cmd.Flags().DurationVar(&timeout, "timeout", 0, "fail after `D`, such as 90s or 10m; by default never")
	return c.withJSON(cmd)
}

func (c *cli) await(ctx context.Context, client api.Client, args api.Args) (api.Done, error) {
	var drawing sync.WaitGroup
	defer drawing.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	if width := terminalWidth(c.errOut); width > 0 {
		drawing.Go(func() {
			for kafka.Sleep(ctx, drawEvery) == nil {
				bar, busy := outstanding(ctx, client, args)
				if line := []rune(printable(bar + busy)); ctx.Err() == nil {
					fmt.Fprint(c.errOut, "\r\x1b[K", string(line[:min(len(line), width-1)]))
				}
			}
			fmt.Fprint(c.errOut, "\r\x1b[K")
		})
	}
	for began := time.Now(); ; {
		done, err := api.Wait.Do(ctx, client, args)
		if !errors.Is(err, syscall.ECONNREFUSED) || time.Since(began) > startGrace || kafka.Sleep(ctx, 20*time.Millisecond) != nil {
			return done, err
		}
	}
}

// outstanding says in one line what the pipeline is busy with, and draws a bar for its reads.
func outstanding(ctx context.Context, client api.Client, args api.Args) (bar, busy string) {
	ctx, cancel := context.WithTimeout(ctx, 3*time.Second)
	defer cancel()
	args.Brief = true
	status, err := api.GetStatus.Do(ctx, client, args)
	if err != nil || len(status.Pipelines) == 0 {
		return "", "the daemon gives no status"
	}
	return busyWith(status.Pipelines[0])
}

func busyWith(p api.Pipeline) (bar, busy string) {
	for name, w := range p.Workers() {
		if w.Cause != "" {
			return "", w.Trouble(api.WorkerName(p.Name, name))
		}
	}
	if p.Source != nil && len(p.Source.Reads) > 0 {
		var all api.Read
		for _, r := range p.Source.Reads {
			all.Rows, all.Estimate, all.SecondsLeft = all.Rows+r.Rows, all.Estimate+max(r.Estimate, r.Rows), max(all.SecondsLeft, r.SecondsLeft)
		}
		all.Percent = min(99, 100*float64(all.Rows)/float64(max(all.Estimate, 1)))
		filled := int(all.Percent * barWidth / 100)
		bar = "[" + strings.Repeat("#", filled) + strings.Repeat("-", barWidth-filled) + "] "
		return bar, fmt.Sprintf("reading %s: %s", count(int64(len(p.Source.Reads)), "table"), progress(all))
	}
	var parts []string
	if s := p.Source; s != nil {
		parts = append(parts, fmt.Sprintf("the source is %s, %s behind", s.State, span(s.LagSeconds)))
	}
	for _, s := range p.Sinks {
		parts = append(parts, fmt.Sprintf("%s is %s, %s behind", s.Name, s.State, count(s.LagRecords, "record")))
	}
	return "", strings.Join(parts, "; ")
}
