//go:build e2e && full

package lake

import (
	"testing"

	"github.com/rowcast/rowcast/internal/api"
	"github.com/rowcast/rowcast/test/rig"
)

// requireCurrent requires the view over each format, and `verify`, to find every row of a table.
func (s *shop) requireCurrent(table string) {
	s.t.Helper()
	s.Wait(s.p)
	RequireEnginesAgree(s.t, s.r, s.Daemon, s.p)
	var results []api.Verified
	s.Report(&results, "verify", s.p.Name, s.db.Qualified(table))
	for _, c := range results[0].Copies {
		if c.Equal != results[0].Rows || c.Differences() != 0 {
			s.t.Errorf("of %d rows, verify says %+v", results[0].Rows, c)
		}
	}
}

func TestRowsWithNullInTheirKeyAreCurrentToo(t *testing.T) {
	s := newShop(t, rig.Formats...)
	s.p.Set("table_options", rig.Map{s.db.Qualified("visits"): rig.Map{"key": []string{"page", "item"}}})
	s.db.Exec("INSERT INTO visits VALUES (1, 'tea'), (1, NULL), (2, NULL), (NULL, NULL), (3, 'null')")
	s.Start()
	s.Wait(s.p)
	s.db.Exec("DELETE FROM visits WHERE page = 2; INSERT INTO visits VALUES (3, NULL)")
	s.requireCurrent("visits")
}

func TestAKeyMayTakeANameThatWasUsedBefore(t *testing.T) {
	t.Parallel()
	for name, steps := range map[string][]string{
		"renamed and back": {"ALTER TABLE t RENAME COLUMN id TO oid", "DELETE FROM t WHERE oid = 1", "ALTER TABLE t RENAME COLUMN oid TO id"},
		"replaced, then renamed": {
			"ALTER TABLE t DROP PRIMARY KEY, ADD PRIMARY KEY (n)", "ALTER TABLE t DROP id, RENAME COLUMN n TO id", "DELETE FROM t WHERE id = 11",
		},
		"renamed, then replaced": {"ALTER TABLE t RENAME COLUMN id TO old, RENAME COLUMN n TO id", "ALTER TABLE t DROP PRIMARY KEY, ADD PRIMARY KEY (id)"},
		"dropped, and back":      {"ALTER TABLE t DROP PRIMARY KEY", "DELETE FROM t WHERE id = 1", "ALTER TABLE t ADD PRIMARY KEY (id)"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newShop(t, rig.Formats...)
			s.p.Set("on_breaking_change", "accept")
			s.db.Exec("CREATE TABLE t (id INT PRIMARY KEY, n INT NOT NULL); INSERT INTO t VALUES (1, 11), (2, 12), (3, 13)")
			s.Start()
			for _, step := range steps {
				s.Wait(s.p)
				s.db.Exec(step)
			}
			s.requireCurrent("t")
		})
	}
}
