//go:build e2e

package e2e

import (
	"strings"
	"testing"

	"github.com/rowcast/rowcast/internal/api"
	"github.com/rowcast/rowcast/test/rig"
)

func TestCheckWarnsOfAnExclusionThatLeavesNothingOut(t *testing.T) {
	t.Parallel()
	s := newShop(t, rig.Options{}, "CREATE TABLE people (id INT PRIMARY KEY); CREATE TABLE sessions (id INT PRIMARY KEY)")
	s.p.Set("source.mysql.exclude", []string{s.db.Qualified("peple"), s.db.Qualified("sess*")})
	s.WriteConfig()
	report := s.OK("check")
	mentions(t, report, "peple matches none")
	equal(t, "warnings of exclusions", strings.Count(report, "matches none"), 1)
}

func TestCommandsTakeATableInAnyCase(t *testing.T) {
	t.Parallel()
	s := newShop(t, rig.Options{}, `CREATE TABLE people (id INT PRIMARY KEY); INSERT INTO people VALUES (1);
		CREATE TABLE tags (id INT PRIMARY KEY); CREATE TABLE Tags (id INT PRIMARY KEY)`)
	s.p.WithFiles(rig.JSONLines)
	s.load()
	exact, other := s.db.Qualified("people"), s.db.Qualified("People")
	var verified []api.Verified
	equal(t, "the status of verify", s.Report(&verified, "verify", s.p.Name, other), 0)
	equal(t, "the table", verified[0].Table, exact)
	equal(t, "copies compared", len(verified[0].Copies), 2)
	equal(t, "the Hive table", s.OK("schemas", "hive", s.p.Name, other), s.OK("schemas", "hive", s.p.Name, exact))
	mentions(t, s.OK("rebuild", s.p.Name+"/jsonl", other), exact)

	s.OK("verify", s.p.Name, s.db.Qualified("Tags"))
	for _, command := range []string{"verify", "refresh"} {
		mentions(t, s.Fails(command, s.p.Name, s.db.Qualified("TAGS")), s.db.Qualified("Tags"), s.db.Qualified("tags"))
	}
}
