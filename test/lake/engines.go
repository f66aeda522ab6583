// Package lake tests the S3 sink through the daemon, and has DuckDB and pyarrow
// read its files.
package lake

import (
	"bytes"
	_ "embed"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/rowcast/rowcast/test/rig"
	"github.com/rowcast/rowcast/test/rig/readback"
	"github.com/rowcast/rowcast/test/servers"
)

//go:embed engines.py
var script string

// job is one table in one format, as engines.py takes it.
type job struct {
	Table   string
	Format  rig.Format
	SQL     string
	Columns []readback.Column
	Rows    []readback.Row
}

// RequireEnginesAgree has DuckDB and pyarrow read the files of each table
// through the statements of `rowcast schemas hive`, and requires MySQL's rows.
// The pipeline has a sink for every format, and has been waited for.
func RequireEnginesAgree(t *testing.T, r *rig.Rig, d *rig.Daemon, p *rig.Pipeline) {
	t.Helper()
	// pyarrow 27 refuses a JSON line over 1 MB or an integer past 64 bits, and the cases have both.
	interpreter, err := servers.Python(t.Context(), "lake-readers", "duckdb==2.0.1", "pyarrow==26.0.1", "fastavro==1.16.0", "cramjam==2.16.0")
	r.Must(err)
	dir := t.TempDir()
	var jobs []job
	for _, c := range d.AllCopies(p) {
		rows, err := c.Table.Select(t.Context(), p.Databases[0].Pool)
		r.Must(err)
		for _, format := range rig.Formats {
			files, err := r.Lake(format).Files(t.Context(), c.Names.Topic, readback.Layout{Table: c.Table})
			r.Must(err)
			for _, f := range files {
				path := filepath.Join(dir, r.Name, f.Key)
				r.Must(os.MkdirAll(filepath.Dir(path), 0o750))
				r.Must(os.WriteFile(path, f.Data, 0o600))
			}
			sql := d.OK("schemas", "hive", p.Name, c.Table.String(), "--sink", string(format))
			jobs = append(jobs, job{c.Table.String(), format, sql, c.Table.Columns, c.Table.AsDocuments(rows)})
		}
	}
	input, err := json.Marshal(jobs)
	r.Must(err)
	python := exec.CommandContext(t.Context(), interpreter, "-I", "-c", script)
	python.Dir, python.Stdin = dir, bytes.NewReader(input)
	if out, err := python.CombinedOutput(); err != nil {
		t.Errorf("the engines do not read MySQL's rows: %v\n%s", err, out)
	}
}
