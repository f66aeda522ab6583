// Command report turns the output of the benchmarks into Markdown tables and a chart.
//
//	report bin/peers.txt                 prints the tables of that suite
//	report -docs docs results/*.txt      rewrites the tables and the chart in docs
//
// A file is named after its suite: peers.txt, bench.txt or sweep.txt.
package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

func main() {
	docs := flag.String("docs", "", "rewrite performance.md and performance.svg in this `folder`")
	flag.Parse()
	if err := report(flag.Args(), *docs); err != nil {
		fmt.Fprintln(os.Stderr, "report:", err)
		os.Exit(1)
	}
}

// report makes the tables of each file's suite from that file alone, so that
// every ratio is from one run.
func report(paths []string, docs string) error {
	for _, path := range paths {
		tables := suites[strings.TrimSuffix(filepath.Base(path), ".txt")]
		if tables == nil {
			return fmt.Errorf("%s is not named after a suite", path)
		}
		output, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		r := parse(string(output))
		if docs == "" {
			for _, t := range tables {
				fmt.Print("\n", t.render(r))
			}
		} else if err := rewrite(docs, tables, r); err != nil {
			return err
		}
	}
	return nil
}

func rewrite(docs string, tables []table, r results) error {
	page := filepath.Join(docs, "performance.md")
	old, err := os.ReadFile(page)
	if err != nil {
		return err
	}
	text := string(old)
	for _, t := range tables {
		if text, err = replaceTable(text, t.name, t.render(r)); err != nil {
			return fmt.Errorf("%s: %w", page, err)
		}
	}
	for _, race := range races {
		if r[race.benchmark+"/debezium"] == nil {
			return os.WriteFile(page, []byte(text), 0o644) // too little for a chart
		}
	}
	return errors.Join(os.WriteFile(page, []byte(text), 0o644), os.WriteFile(filepath.Join(docs, "performance.svg"), []byte(chart(r)), 0o644))
}

// replaceTable puts a table between the comments <!-- NAME --> and <!-- end --> of a page.
func replaceTable(page, name, table string) (string, error) {
	begin, end := "<!-- "+name+" -->\n", "<!-- end -->"
	before, rest, begun := strings.Cut(page, begin)
	_, after, ended := strings.Cut(rest, end)
	if !begun || !ended {
		return "", fmt.Errorf("no place is marked for the table %q", name)
	}
	return before + begin + table + end + after, nil
}
