// Command rowcast is the daemon, and the commands that operate it.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"
)

// The exit statuses.
const (
	exitOK     = 0
	exitFailed = 1
	exitUsage  = 2
)

// errFound ends a command whose report has shown a difference or a fault.
var errFound = errors.New("found a difference")

// usageError is a wrong command line that cobra cannot tell by itself.
type usageError struct{ error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal ends the process at once
	os.Exit(execute(ctx, os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
}

func execute(ctx context.Context, args []string, in io.Reader, out, errOut io.Writer) int {
	c := &cli{in: in, out: out, errOut: errOut}
	root := c.root()
	root.SetArgs(shieldComments(args))
	cmd, err := root.ExecuteContextC(ctx)
	_, misused := errors.AsType[usageError](err)
	switch {
	case err == nil:
		return exitOK
	case misused || !c.began:
		fmt.Fprintf(errOut, "rowcast: %v\nUsage: %s\nRun '%s --help' for more.\n", err, cmd.UseLine(), cmd.CommandPath())
		return exitUsage
	case ctx.Err() != nil:
		fmt.Fprintln(errOut, "rowcast: interrupted")
	case !errors.Is(err, errFound):
		fmt.Fprintf(errOut, "rowcast: %s\n", printableLines(err.Error()))
	}
	return exitFailed
}

// cli holds the streams and the flags that all commands share.
type cli struct {
	in          io.Reader
	out, errOut io.Writer
	file, url   string
	json        bool
	// began is set once the command line has been accepted.
	began bool
}

func (c *cli) root() *cobra.Command {
	root := group("rowcast", "Stream MySQL's changes through Kafka to Elasticsearch and S3, exactly once")
	root.Version, root.SilenceErrors, root.SilenceUsage = release(), true, true
	root.SetVersionTemplate("rowcast {{.Version}}\n")
	root.SetIn(c.in)
	root.SetOut(c.out)
	root.SetErr(c.errOut)
	root.PersistentFlags().StringVarP(&c.file, "config", "c", os.Getenv("ROWCAST_CONFIG"), "the config `FILE`; by default $ROWCAST_CONFIG, or else "+defaultFile)
	for _, section := range []struct {
		title    string
		commands []*cobra.Command
	}{
		{"Start:", []*cobra.Command{c.initialize(), c.check(), c.run()}},
		{"Watch:", []*cobra.Command{c.status(), c.wait(), c.tail()}},
		{"Operate:", []*cobra.Command{c.pause(), c.resume(), c.restart(), c.reload(), c.forget(), c.schemas()}},
		{"Compare and mend:", []*cobra.Command{c.verify(), c.refresh(), c.resync(), c.skip(), c.rebuild(), c.dlq()}},
	} {
		root.AddGroup(&cobra.Group{ID: section.title, Title: section.title})
		for _, cmd := range section.commands {
			cmd.GroupID = section.title
			root.AddCommand(cmd)
		}
	}
	root.AddCommand(c.version())
	return root
}

func init() { cobra.EnableCommandSorting = false }

// group is a command that only holds others.
func group(name, short string, commands ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{Use: name + " COMMAND", Short: short, DisableFlagsInUseLine: true, SuggestionsMinimumDistance: 2}
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		if len(args) == 0 {
			return nil
		}
		if near := cmd.SuggestionsFor(args[0]); len(near) > 0 {
			return fmt.Errorf("unknown command %q; did you mean %q?", args[0], near[0])
		}
		return fmt.Errorf("unknown command %q", args[0])
	}
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if cmd.HasParent() {
			return usagef("name a command")
		}
		return cmd.Help()
	}
	cmd.AddCommand(commands...)
	return cmd
}

// command builds a command from its usage line, which also decides its arguments.
func (c *cli) command(use, short string, run func(ctx context.Context, args []string) error) *cobra.Command {
	return &cobra.Command{
		Use: use, Short: short, Args: checkArgs, ValidArgsFunction: c.complete,
		RunE: func(cmd *cobra.Command, args []string) error {
			c.began = true
			return run(cmd.Context(), args)
		},
	}
}

func (c *cli) withJSON(cmd *cobra.Command) *cobra.Command {
	cmd.Flags().BoolVar(&c.json, "json", false, "print JSON")
	return cmd
}
