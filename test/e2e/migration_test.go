//go:build e2e

package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/rowcast/rowcast/internal/api"
	"github.com/rowcast/rowcast/test/rig"
)

func TestMigrationIsJudgedWhole(t *testing.T) {
	t.Parallel()
	s := newShop(t, rig.Options{}, `CREATE TABLE people (id INT PRIMARY KEY, age INT); CREATE TABLE orders (id INT PRIMARY KEY, total INT);
		CREATE TABLE scratch (id INT); INSERT INTO orders VALUES (1, 1), (2, 2); ANALYZE TABLE orders`)
	s.p.Set("source.mysql.exclude", s.db.Qualified("scratch"))
	s.load()
	// check gives the status, then each table with a ! for each break and * before the rows sent again.
	check := func(migration string) string {
		t.Helper()
		var impacts []api.Impact
		words := []string{fmt.Sprint(s.Report(&impacts, "schemas", "check", s.p.Name, migration))}
		for _, i := range impacts {
			word := strings.TrimPrefix(i.Table, s.db.Name+".") + strings.Repeat("!", len(i.Breaking))
			if i.ResentRows > 0 {
				word = fmt.Sprint(word, "*", i.ResentRows)
			}
			words = append(words, word)
		}
		return strings.Join(words, " ")
	}
	const (
		retype   = "ALTER TABLE orders MODIFY total VARCHAR(20);"
		replace  = "ALTER TABLE people ADD years TEXT; UPDATE people SET years = age; ALTER TABLE people DROP age; ALTER TABLE people RENAME COLUMN years TO age;"
		newKey   = "CREATE TABLE tags (id INT PRIMARY KEY, n INT NOT NULL); ALTER TABLE tags DROP PRIMARY KEY, ADD PRIMARY KEY (n); ALTER TABLE tags ADD note TEXT;"
		thenMore = retype + "ALTER TABLE orders ADD note TEXT;"
	)
	for migration, want := range map[string]string{
		"ALTER TABLE people ADD note TEXT; " + retype: "1 people orders!*2",
		thenMore: "1 orders!*2 orders",
		replace:  "0 people people people",
		newKey:   "1 tags tags! tags",
		"RENAME TABLE orders TO sales; ALTER TABLE sales MODIFY total TEXT": "1 sales*2 orders sales!*2",
		"-- up; really\r\nUSE " + s.db.Name + ";\r\nSET foreign_key_checks = 0; BEGIN; ALTER TABLE scratch ADD n INT;; ALTER TABLE people ADD note TEXT COMMENT 'a;b'; COMMIT;\r\n": "0 people",
	} {
		equal(t, migration, check(migration), want)
	}
	for migration, says := range map[string]string{
		"ALTER TABLE people DROP age; ALTER TABLE people DROP age": "statement 2 of 2",
		retype + "ALTER TABLE peple DROP age":                      "peple",
		retype + "PREPARE s FROM @ddl":                             "PREPARE",
		retype + "RENAME TABLE people TO gone, scratch TO people":  "not understood",
		"ALTER TABLE scratch ADD n INT; DELETE FROM people":        "captured table",
	} {
		mentions(t, s.Fails("schemas", "check", s.p.Name, migration), says)
	}
	mentions(t, s.Fails("schemas", "accept", s.p.Name, retype+"ALTER TABLE orders MODIFY total BLOB; ALTER TABLE orders MODIFY total TEXT; ALTER TABLE orders MODIFY total BLOB"), "in parts")

	s.OK("schemas", "accept", s.p.Name, replace+newKey+thenMore)
	equal(t, "once accepted", check(replace+newKey+thenMore), "0 people people people tags tags! tags orders!*2 orders")
	s.db.Exec(replace + newKey + thenMore)
	s.Wait(s.p)
	equal(t, "versions of orders", len(s.history("orders")), 3)
}
