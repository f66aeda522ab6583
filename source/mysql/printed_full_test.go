//go:build e2e && full

package mysql_test

import (
	"fmt"
	"testing"

	"github.com/rowcast/rowcast/test/rig"
	"github.com/rowcast/rowcast/test/servers"
)

func TestTablesThatTheirStatementsMisdescribe(t *testing.T) {
	t.Parallel()
	common := []string{
		"SET sql_mode = ANSI; CREATE TABLE %[1]s (id INT PRIMARY KEY, s TEXT) CHARSET latin1 SELECT * FROM origin",
		`SET sql_mode = NO_BACKSLASH_ESCAPES; CREATE TABLE %[1]s (id INT PRIMARY KEY, slash ENUM('a\b') NOT NULL) SELECT * FROM origin`,
		"CREATE TABLE %[1]s (PRIMARY KEY (id)) ENGINE=MyISAM SELECT * FROM origin",
		"CREATE TEMPORARY TABLE t%[1]s LIKE origin; CREATE TABLE %[1]s LIKE t%[1]s",
		"CREATE TEMPORARY TABLE t%[1]s (id INT PRIMARY KEY, s TEXT, mood INT) CHARSET cp1250; CREATE TABLE %[1]s LIKE t%[1]s",
		"SET NAMES latin1; CREATE TABLE %[1]s (id INT PRIMARY KEY, e ENUM('é') NOT NULL) ENGINE=MyISAM SELECT * FROM origin",
		"SET NAMES utf8mb3; CREATE TABLE %[1]s (id INT PRIMARY KEY, s TEXT, mood ENUM('😀') CHARSET utf8mb4)",
		"SET NAMES binary; CREATE TABLE %[1]s (id INT PRIMARY KEY, s TEXT, mood ENUM('é') CHARSET latin1)",
		"SET NAMES latin1; CREATE TABLE %[1]s (id INT PRIMARY KEY, s TEXT, mood ENUM('é') CHARSET binary)",
		"SET character_set_connection = latin1; CREATE TABLE %[1]s (id INT PRIMARY KEY, s TEXT, mood ENUM('Ж') CHARSET utf8mb4)",
	}
	for version, own := range map[servers.Version][]string{
		servers.MySQL84: nil,
		servers.MariaDB: {
			"SET sql_mode = ORACLE; CREATE TABLE %[1]s (id INT PRIMARY KEY, s TEXT) CHARSET latin1 SELECT * FROM origin",
			"SET sql_mode = MYSQL40; CREATE TABLE %[1]s (id INT PRIMARY KEY, s TEXT CHARSET latin1) SELECT * FROM origin",
		},
	} {
		t.Run(string(version), func(t *testing.T) {
			// With GTIDs, MySQL refuses CREATE TABLE ... SELECT in MyISAM.
			r := rig.New(t, rig.Options{MySQL: servers.Own(t, servers.StartMySQL, servers.MySQLOptions{Version: version, NoGTID: true})})
			db := r.Database("shop")
			db.Exec("CREATE TABLE origin (id INT PRIMARY KEY, s TEXT, mood ENUM('😀') CHARSET utf8mb4); INSERT INTO origin VALUES (1, 'é', 1)")
			p := r.Pipeline("shop", db)
			d := r.Start()
			d.Wait(p)
			for i, create := range append(own, common...) {
				db.Exec(fmt.Sprintf(create, fmt.Sprint("made", i)))
				d.Wait(p)
				db.Exec(fmt.Sprintf("INSERT INTO made%d (id, s, mood) VALUES (2, 'é', 1)", i))
			}
			d.RequireEqual(p)
		})
	}
}
