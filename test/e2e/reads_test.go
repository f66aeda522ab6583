//go:build e2e

package e2e

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rowcast/rowcast/test/rig"
	"github.com/rowcast/rowcast/test/rig/readback"
	"github.com/rowcast/rowcast/test/servers"
)

// An awkwardKey is a table with the columns a and b, about whose key a server's
// index, its sort and its comparisons may disagree.
type awkwardKey struct {
	table, columns, values string
	rows                   int
	// then follows the filling of the table, which it calls {t}.
	then string
}

const point = "ST_GeomFromText(CONCAT('POINT(', n, ' 1)'))"

var awkwardKeys = []awkwardKey{
	// ß sorts as ss, so the prefixes are in another order than the values.
	{table: "expanded", columns: "a VARCHAR(9) COLLATE utf8mb4_unicode_ci, b INT, PRIMARY KEY (a(3))", rows: 40,
		values: "CONCAT(CHAR(96 + (n + 1) DIV 2 USING ascii), IF(n % 2, 'ssz', 'ßa')), n"},
	// A sort looks at the start of a long value, and a comparison at all of it.
	{table: "long_text", columns: "a TEXT CHARSET latin1, b INT, PRIMARY KEY (a(9), b)", rows: 20, values: "CONCAT(REPEAT('x', 20000), 99 - n), n"},
	{table: "long_blob", columns: "a BLOB, b INT, PRIMARY KEY (a(9), b)", rows: 20, values: "CONCAT(REPEAT('x', 20000), 99 - n), n"},
	{table: "short_blob", columns: "a TINYBLOB NOT NULL, b INT, UNIQUE (a(255))", rows: 20, values: "CHAR(n * 6), n"},
	// The server must sort these, although the index is whole.
	{table: "mixed", columns: "a VARCHAR(700) COLLATE utf8mb4_unicode_520_ci, b INT, PRIMARY KEY (a DESC, b)", rows: 20,
		values: "CONCAT(REPEAT('ﷺ', 690), 99 - n), n"},
	{table: "in_memory", columns: "a VARCHAR(9) COLLATE latin1_german2_ci, b INT, PRIMARY KEY (a, b)", rows: 20,
		values: "CONCAT(REPEAT('ß', 7), 99 - n), n", then: "ALTER TABLE {t} ENGINE=MEMORY"},
	// These are more keys than MariaDB takes before it makes a table of an IN list.
	{table: "many_texts", columns: "a VARCHAR(9) COLLATE latin1_bin, b BIGINT UNSIGNED, PRIMARY KEY (a, b)", rows: 1100,
		values: "ELT(1 + n % 3, 'é', 'É', 'e'), 18446744073709551615 - n DIV 3"},
	{table: "many_times", columns: "a DATETIME(3), b TIME(1), PRIMARY KEY (a, b)", rows: 1100,
		values: "ELT(1 + n % 3, '0000-00-00', '2023-02-30', '2024-01-01 01:02:03.456'), SEC_TO_TIME(n DIV 3 - 99.5)"},
	{table: "many_numbers", columns: "a FLOAT(7,2), b DECIMAL(30,20), PRIMARY KEY (a, b)", rows: 1100,
		values: "n % 7 / 10, 1 + n * 0.00000000000000000001"},
	{table: "many_bits", columns: "a BIT(64), b YEAR, PRIMARY KEY (a, b)", rows: 1100, values: "18446744073709551615 - n DIV 2, IF(n % 2, 0, 2000)"},
}

var awkwardMySQLKeys = []awkwardKey{
	{table: "ligatures", columns: "a VARCHAR(700) COLLATE utf8mb4_0900_as_cs, b INT, PRIMARY KEY (a DESC, b)", rows: 20,
		values: "CONCAT(REPEAT('ﷺ', 690), IF(n % 2, 'a', 'A')), n"},
	{table: "wide", columns: "a INT, b INT, PRIMARY KEY (a DESC, b)", rows: 5, values: "n, n",
		then: "ALTER TABLE {t} ADD j JSON; UPDATE {t} SET j = JSON_ARRAY(REPEAT('x', 400000))"},
}

var awkwardMariaDBKeys = []awkwardKey{
	// InnoDB now takes the key for the primary one and the server does not, so a sort loses every row.
	{table: "shapes", columns: "a INT NOT NULL UNIQUE, b GEOMETRY NOT NULL, UNIQUE u (a, b(8))", rows: 20, values: "n, " + point, then: "DROP INDEX a ON {t}"},
	{table: "shapes_indexed", columns: "a INT NOT NULL UNIQUE, b GEOMETRY NOT NULL, UNIQUE u (b(25), a), KEY w (v), KEY x (a)", rows: 1100,
		values: "n, " + point, then: "DROP INDEX a ON {t}"},
	{table: "hashed", columns: "a TEXT NOT NULL, b INT, UNIQUE (a)", rows: 20, values: "CONCAT(REPEAT('x', 20000), 99 - n), n"},
	{table: "hashed_json", columns: "a JSON NOT NULL, b INT, UNIQUE (a)", rows: 20, values: "JSON_ARRAY(REPEAT('x', 20000), 99 - n), n"},
	{table: "hashed_varchar", columns: "a VARCHAR(30000) CHARSET latin1 NOT NULL, b INT, UNIQUE (a)", rows: 20, values: "CONCAT(REPEAT('x', 20000), 99 - n), n"},
	{table: "levels", columns: "a VARCHAR(700) CHARSET utf8mb4 COLLATE uca1400_as_cs, b INT, PRIMARY KEY (a DESC, b)", rows: 20,
		values: "CONCAT(REPEAT('ﷺ', 690), IF(n % 2, 'a', 'A')), n"},
	{table: "centuries", columns: "a YEAR, b INT, PRIMARY KEY (a, b)", rows: 40, values: "1901 + n * 5, n", then: "ALTER TABLE {t} MODIFY a YEAR(2)"},
	{table: "many_addresses", columns: "a UUID, b INET6, PRIMARY KEY (a, b)", rows: 1100,
		values: "CONCAT(LEFT(MD5(n), 12), '1000a', RIGHT(MD5(n), 15)), CONCAT('::', n)"},
}

func TestAwkwardKeysLoseNoRow(t *testing.T) {
	t.Parallel()
	awkwardKeysLoseNoRow(t, rig.Options{})
}

// Each table is loaded, in small chunks if it is small, and then has every row read by its key.
func awkwardKeysLoseNoRow(t *testing.T, o rig.Options) {
	r := rig.New(t, o)
	keys := slices.Concat(awkwardKeys, awkwardMySQLKeys)
	if r.MySQL().Version == servers.MariaDB {
		keys = slices.Concat(awkwardKeys, awkwardMariaDBKeys)
	}
	small, large := r.Database("small"), r.Database("large")
	pipelines := map[*rig.Database]*rig.Pipeline{
		small: r.Pipeline("small", small).Set("source.mysql.snapshot.chunk_rows", 3), large: r.Pipeline("large", large),
	}
	databaseOf := func(k awkwardKey) *rig.Database {
		if k.rows < 100 {
			return small
		}
		return large
	}
	const lenient = "SET sql_mode = 'ALLOW_INVALID_DATES'; "
	for _, k := range keys {
		setup := fmt.Sprintf("CREATE TABLE {t} (v INT, %s); INSERT INTO {t} SELECT 0, %s FROM %s; %s", k.columns, k.values, rig.Numbers(k.rows), k.then)
		databaseOf(k).Exec(lenient + strings.ReplaceAll(setup, "{t}", k.table))
	}
	d := r.Start()
	requireRows := func(after, v string) {
		for _, p := range pipelines {
			d.Wait(p)
		}
		for _, k := range keys {
			rows, err := d.Topic(pipelines[databaseOf(k)], k.table).Rows()
			r.Must(err)
			stale := slices.ContainsFunc(rows, func(row readback.Row) bool { return row["v"] != v })
			if len(rows) != k.rows || stale {
				t.Errorf("after %s the topic of %s has %d rows of %d; stale ones: %t", after, k.table, len(rows), k.rows, stale)
			}
		}
	}
	requireRows("the load", "0")
	for _, k := range keys {
		databaseOf(k).Exec(lenient + "SET sql_log_bin = 0; UPDATE " + k.table + " SET v = 1")
	}
	for _, p := range pipelines {
		d.Run("verify", p.Name, "--repair")
	}
	requireRows("a repair", "1")
	for _, p := range pipelines {
		d.OK("verify", p.Name)
	}
}

func TestChangesGoAheadOfALoadInOnePass(t *testing.T) {
	t.Parallel()
	s := newShop(t, rig.Options{}, accounts(2000)+
		"; ALTER TABLE accounts MODIFY note VARCHAR(40) NOT NULL DEFAULT '', DROP PRIMARY KEY, ADD PRIMARY KEY (id, note(2))")
	// This would keep LOCK TABLES out.
	open, err := s.db.Pool.BeginTx(t.Context(), nil)
	s.r.Must(err)
	defer func() { _ = open.Rollback() }()
	_, err = open.Exec("INSERT INTO accounts VALUES (-100, 0, 0, '')")
	s.r.Must(err)

	s.p.Set("source.mysql.snapshot.max_rows_per_second", 1)
	s.Start()
	s.r.Eventually(func() error {
		if reads := s.Status(s.p).Source.Reads; len(reads) == 0 || reads[0].Rows == 0 {
			return fmt.Errorf("the load has not begun: %+v", reads)
		}
		return nil
	})
	s.db.Exec("UPDATE accounts SET version = 1 WHERE id = 4000")
	s.r.Eventually(func() error {
		if !slices.ContainsFunc(s.Topic(s.p, "accounts").Records, func(r readback.Record) bool { return r.Op == "u" }) {
			return errors.New("the update waits for the load")
		}
		return nil
	})

	s.Kill()
	s.p.Set("source.mysql.snapshot.max_rows_per_second", 1000)
	w := s.write(2000, 5*time.Millisecond)
	s.load()
	w.stop()
	s.RequireEqual(s.p)
	s.r.Must(s.Topic(s.p, "accounts").CheckChain())
}
