package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/rowcast/rowcast/internal/api"
	"github.com/rowcast/rowcast/internal/config"
	"github.com/rowcast/rowcast/internal/kafka"
)

const defaultFile = "rowcast.yaml"

func (c *cli) path() string { return cmp.Or(c.file, defaultFile) }

// client finds the daemon. The file's credentials go to --api only when the
// file was named too.
func (c *cli) client() (api.Client, error) {
	address := c.url
	if address != "" && !strings.Contains(address, "://") {
		address = "http://" + address
	}
	if u, err := url.Parse(address); err != nil || address != "" && u.Host == "" {
		return api.Client{}, usagef("--api takes a URL, such as http://127.0.0.1:8083")
	}
	if address != "" && c.file == "" {
		return api.Client{URL: address}, nil
	}
	listener, err := config.LoadAPI(c.path())
	if errors.Is(err, fs.ErrNotExist) && c.file == "" {
		return api.Client{URL: "http://" + config.DefaultAPI}, nil
	}
	if err != nil {
		return api.Client{}, err
	}
	transport, err := listener.Transport(address == "")
	return api.Client{URL: cmp.Or(address, listener.LocalURL()), Transport: transport}, err
}

// remote builds a command that talks to a daemon. Flags may fill args.
func (c *cli) remote(use, short string, args *api.Args, run func(context.Context, api.Client, api.Args) error) *cobra.Command {
	var cmd *cobra.Command
	cmd = c.command(use, short, func(ctx context.Context, words []string) error {
		if err := bind(cmd, words, args); err != nil {
			return err
		}
		client, err := c.client()
		if err != nil {
			return err
		}
		err = whileAnswering(ctx, client, func(ctx context.Context) error { return run(ctx, client, *args) })
		if failed, ok := errors.AsType[*url.Error](err); ok {
			u, _ := url.Parse(client.URL)
			return fmt.Errorf("no answer from the daemon at %s: %w; is `rowcast run` running, and does -c or --api name it?", u.Host, failed.Err)
		}
		return err
	})
	cmd.Flags().StringVar(&c.url, "api", os.Getenv("ROWCAST_API"), "the daemon's `URL`; by default $ROWCAST_API, or else the config's api.listen")
	cmd.Flags().Lookup("api").DefValue = "" // it may hold a password
	return cmd
}

// patience ends the wait for a frozen daemon. One that runs answers within
// seconds, whatever else is down.
var patience = 30 * time.Second

// whileAnswering calls f, which may take any time, and gives up once the daemon
// no longer answers a health check either.
func whileAnswering(ctx context.Context, client api.Client, f func(context.Context) error) error {
	ctx, cancel := context.WithCancel(ctx)
	var watching sync.WaitGroup
	frozen := false
	watching.Go(func() {
		defer cancel()
		for !frozen && kafka.Sleep(ctx, patience/6) == nil {
			probe, stop := context.WithTimeout(ctx, patience)
			client.Ping(probe)
			frozen = errors.Is(probe.Err(), context.DeadlineExceeded)
			stop()
		}
	})
	err := f(ctx)
	cancel()
	if watching.Wait(); frozen {
		return &url.Error{Err: fmt.Errorf("it was silent for %s, and may yet carry the command out", patience)}
	}
	return err
}

// report builds a command that makes one call and shows its answer. found, if
// not nil, says whether the answer is a difference.
func report[T any](c *cli, use, short string, call api.Call[T], args *api.Args, show func(*printer, T), found func(T) bool) *cobra.Command {
	return c.withJSON(c.remote(use, short, args, func(ctx context.Context, client api.Client, args api.Args) error {
		answer, err := call.Do(ctx, client, args)
		if err != nil {
			return err
		}
		if err := output(c, answer, show); err != nil || found == nil || !found(answer) {
			return err
		}
		return errFound
	}))
}

// action builds a command whose answer is one sentence.
func (c *cli) action(use, short string, call api.Call[api.Done], args *api.Args) *cobra.Command {
	return report(c, use, short, call, args, showDone, nil)
}

func showDone(p *printer, done api.Done) {
	p.line("%s", done.Message)
	p.warnings(done.Warnings)
}
