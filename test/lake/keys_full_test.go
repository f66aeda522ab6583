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
