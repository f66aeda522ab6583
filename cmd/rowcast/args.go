package main

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/rowcast/rowcast/internal/api"
)

// placeholders returns the arguments in a usage line, and how many are required.
func placeholders(cmd *cobra.Command) (names []string, required int) {
	for _, word := range strings.Fields(cmd.Use)[1:] {
		if optional, ok := strings.CutPrefix(word, "["); ok {
			word = strings.TrimSuffix(optional, "]")
		} else {
			required++
		}
		names = append(names, word)
	}
	return names, required
}

func checkArgs(cmd *cobra.Command, args []string) error {
	names, required := placeholders(cmd)
	switch {
	case len(args) < required:
		return fmt.Errorf("%s is missing", names[len(args)])
	case len(args) > len(names):
		return fmt.Errorf("unexpected argument %q; put a value that has spaces in quotes", args[len(names)])
	}
	return nil
}

var sqlComment = regexp.MustCompile(`^--+\s`)

// shieldComments keeps a migration that begins with a comment from being read as a flag.
func shieldComments(words []string) []string {
	words = slices.Clone(words)
	for i, word := range words {
		if sqlComment.MatchString(word) {
			words[i] = " " + word
		}
	}
	return words
}

// bind gives each word of the command line the meaning of its placeholder.
func bind(cmd *cobra.Command, words []string, args *api.Args) error {
	names, _ := placeholders(cmd)
	for i, word := range words {
		valid := word != ""
		switch name := names[i]; name {
		case "PIPELINE", "PIPELINE/SINK", "PIPELINE[/SINK]":
			pipeline, worker, slash := strings.Cut(word, "/")
			args.Pipeline, args.Worker = pipeline, cmp.Or(worker, args.Worker)
			valid = pipeline != "" && slash == (worker != "") && (name == "PIPELINE[/SINK]" || slash == (name == "PIPELINE/SINK"))
		case "DB.TABLE":
			args.Table, valid = word, strings.Contains(word, ".") || valid && cmd.Name() == "rebuild" // which also takes a topic
		case "STATEMENT":
			args.Statement = word
		case "TOPIC":
			args.Topic = word
		case "ID":
			id, err := strconv.ParseInt(word, 10, 32)
			args.SchemaID, valid = int32(id), err == nil && id > 0
		}
		if !valid {
			return usagef("expected %s, not %q", names[i], word)
		}
	}
	return nil
}

// complete offers the names that the daemon knows.
func (c *cli) complete(cmd *cobra.Command, words []string, _ string) ([]string, cobra.ShellCompDirective) {
	names, _ := placeholders(cmd)
	client, err := c.client()
	if err != nil || len(words) >= len(names) {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	ctx, cancel := context.WithTimeout(cmd.Context(), 2*time.Second)
	defer cancel()
	var args api.Args
	_ = bind(cmd, words, &args)
	status, _ := api.GetStatus.Do(ctx, client, api.Args{Pipeline: args.Pipeline}) // no daemon, no offers
	offers := map[string][]string{}
	add := func(offer string, names ...string) {
		for _, name := range names {
			offers[name] = append(offers[name], offer)
		}
	}
	for _, p := range status.Pipelines {
		add(p.Name, "PIPELINE", "PIPELINE[/SINK]")
		for _, s := range p.Sinks {
			add(p.Name+"/"+s.Name, "PIPELINE/SINK", "PIPELINE[/SINK]")
		}
		for _, t := range p.Tables {
			add(t.Table, "DB.TABLE")
			add(t.Topic, "TOPIC")
		}
	}
	return offers[names[len(words)]], cobra.ShellCompDirectiveNoFileComp
}
