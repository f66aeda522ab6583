//go:build e2e && full

package e2e

import (
	"testing"

	"github.com/rowcast/rowcast/test/lake"
	"github.com/rowcast/rowcast/test/rig"
	"github.com/rowcast/rowcast/test/servers"
)

var otherServers = []servers.Version{servers.MySQL80, servers.MySQL96, servers.MariaDB}

func TestCasesInChunksOfTwo(t *testing.T) {
	t.Parallel()
	runCases(t, rig.Options{}, caseRun{chunkRows: 2, files: true, then: lake.RequireEnginesAgree})
}

func TestOtherServers(t *testing.T) {
	t.Parallel()
	for _, version := range otherServers {
		t.Run(string(version), func(t *testing.T) {
			t.Parallel()
			// A zone that is neither the daemon's nor UTC.
			o := ownMySQL(t, servers.MySQLOptions{Version: version, Flags: []string{"--default-time-zone=+05:45"}})
			t.Run("cases", func(t *testing.T) { runCases(t, o, caseRun{}) })
			if version != servers.MySQL80 {
				// Sinks see only the topics, so they need just the cases that 8.4 cannot run.
				t.Run("sinks", func(t *testing.T) {
					runCases(t, o, caseRun{index: true, files: true, except: rig.Cases(t, servers.MySQL84), then: lake.RequireEnginesAgree})
				})
			}
			if version == servers.MariaDB {
				t.Run("foreign keys", func(t *testing.T) { foreignKeysWithoutAnIndex(t, o) })
				if err := o.MySQL.Exec(t.Context(), "SET GLOBAL log_bin_compress = ON, GLOBAL log_bin_compress_min_len = 10"); err != nil {
					t.Fatal(err)
				}
			}
			t.Run("chunks", func(t *testing.T) { runCases(t, o, caseRun{chunkRows: 2}) })
			t.Run("kills", func(t *testing.T) { loadThroughKills(t, newShop(t, o, accounts(2000))) })
			t.Run("xa", func(t *testing.T) { xaAcrossRestart(t, o) })
			t.Run("keys", func(t *testing.T) { awkwardKeysLoseNoRow(t, o) })
		})
	}
}

// MariaDB moves such a key to another column when names are traded, and it
// cascades there once it has an index again.
func foreignKeysWithoutAnIndex(t *testing.T, o rig.Options) {
	const child = " (id INT PRIMARY KEY, a INT, b INT, KEY k (a), FOREIGN KEY (a) REFERENCES parents (id) ON DELETE CASCADE);"
	s := newShop(t, o, `CREATE TABLE parents (id INT PRIMARY KEY); CREATE TABLE swapped`+child+` CREATE TABLE shifted`+child+`
		INSERT INTO parents VALUES (1), (2);
		INSERT INTO swapped VALUES (1, 1, 2), (2, 2, 1);
		INSERT INTO shifted SELECT * FROM swapped`)
	s.load()
	s.converges(`SET foreign_key_checks = 0;
		ALTER TABLE swapped DROP KEY k;
		ALTER TABLE swapped RENAME COLUMN a TO b, RENAME COLUMN b TO a;
		ALTER TABLE swapped ADD KEY (a);
		ALTER TABLE shifted DROP KEY k;
		ALTER TABLE shifted RENAME COLUMN a TO b, RENAME COLUMN b TO c;
		ALTER TABLE shifted ADD KEY (c)`)
	s.converges("DELETE FROM parents WHERE id = 1")
	equal(t, "the children that are left", s.db.Value("SELECT GROUP_CONCAT(id) FROM (SELECT id FROM swapped UNION ALL SELECT id FROM shifted) c"), "1,1")
}
