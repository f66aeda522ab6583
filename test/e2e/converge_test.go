//go:build e2e

package e2e

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"testing"

	"github.com/rowcast/rowcast/internal/api"
	"github.com/rowcast/rowcast/test/rig"
)

func TestRefreshReadsATableOrSomeRowsAgain(t *testing.T) {
	t.Parallel()
	s := newShop(t, rig.Options{}, items+", (3, 30)")
	s.load()
	table := s.db.Qualified("items")
	s.db.Exec("SET sql_log_bin = 0; UPDATE items SET code = code + 1")

	s.OK("refresh", s.p.Name, table, "--where", "code > 25")
	equal(t, "with a condition", s.changes("items", 3, "id", "code"), "r(3, 31)")
	mentions(t, s.Fails("refresh", s.p.Name, table, "--where", "absent = 1"), "absent")
	mentions(t, s.Fails("refresh", s.p.Name, s.db.Qualified("absent")), "absent")

	s.db.Exec("SET sql_log_bin = 0; DELETE FROM items WHERE id = 2")
	s.OK("refresh", s.p.Name, table)
	s.RequireEqual(s.p)
}

func TestRefreshFindsDeletedRowsInOneScanAndAfterACrash(t *testing.T) {
	t.Parallel()
	const rows = 1000
	s := newShop(t, rig.Options{}, "CREATE TABLE items (id INT PRIMARY KEY, code INT); INSERT INTO items SELECT n, 10 * n FROM "+rig.Numbers(rows))
	s.load()
	s.db.Exec("SET sql_log_bin = 0; DELETE FROM items WHERE id = 2")
	before := s.rowsRead("items")
	s.OK("refresh", s.p.Name, s.db.Qualified("items"))
	equal(t, "after the load", s.changes("items", 2*rows-1, "id", "code"), "d(2, 20)")
	if read := s.rowsRead("items") - before; read < rows-1 || read > rows*3/2 {
		t.Errorf("a refresh of %d rows read %d", rows, read)
	}

	s.db.Exec("SET sql_log_bin = 0; DELETE FROM items WHERE id = 3")
	s.OK("refresh", s.p.Name, s.db.Qualified("items"))
	s.Kill()
	s.Start()
	s.RequireEqual(s.p)
}

// rowsRead returns how many of a table's rows the server has fetched so far.
func (s *shop) rowsRead(table string) int {
	s.t.Helper()
	n, err := strconv.Atoi(s.db.Value("SELECT count_fetch FROM performance_schema.table_io_waits_summary_by_table " +
		"WHERE object_schema = DATABASE() AND object_name = '" + table + "'"))
	s.r.Must(err)
	return n
}

func TestTableAddedToTheConfigLoadsAlone(t *testing.T) {
	t.Parallel()
	s := newShop(t, rig.Options{}, items+"; CREATE TABLE extra LIKE items; INSERT INTO extra VALUES (9, 90)")
	s.p.WithIndex().Set("source.mysql.exclude", []string{s.db.Qualified("ex*")})
	s.load()
	s.db.Exec("ALTER TABLE extra ADD COLUMN note TEXT; UPDATE extra SET note = 'unseen'")
	s.Wait(s.p)
	equal(t, "the topic of an excluded table", s.Copies(s.p, "extra").Names.Topic, "")

	s.p.Set("source.mysql.exclude", nil)
	s.Reload()
	s.RequireEqual(s.p)
	equal(t, "the added table", s.changes("extra", 0, "id"), "r(9)")
	equal(t, "the other table", s.changes("items", 0, "id"), "r(1) r(2)")
}

func TestCascadesFromAnUncapturedAncestorSendOnlyWhatChanged(t *testing.T) {
	t.Parallel()
	s := newShop(t, rig.Options{}, `CREATE TABLE regions (id INT PRIMARY KEY);
		CREATE TABLE stores (id INT PRIMARY KEY, region INT, FOREIGN KEY (region) REFERENCES regions (id) ON DELETE CASCADE);
		CREATE TABLE tills (id INT PRIMARY KEY, store INT, FOREIGN KEY (store) REFERENCES stores (id) ON DELETE CASCADE ON UPDATE CASCADE);
		INSERT INTO regions VALUES (1), (2);
		INSERT INTO stores SELECT n, IF(n = 1, 1, 2) FROM `+rig.Numbers(100)+`;
		INSERT INTO tills SELECT id, id FROM stores`)
	s.p.WithIndex().Set("source.mysql.tables", []string{s.db.Qualified("tills")})
	s.load()
	s.db.Exec("DELETE FROM regions WHERE id = 1")
	equal(t, "after a delete", s.changes("tills", 100, "id", "store"), "d(1, 1)")

	// The work that is owed outlives the daemon.
	s.db.Exec("UPDATE stores SET id = 200 WHERE id = 2")
	s.Kill()
	s.Start()
	equal(t, "after an update", s.changes("tills", 101, "id", "store"), "r(2, 200)")
	s.r.Must(s.Copies(s.p, "tills").Check())
}

func TestDroppedTableDeletesNothingAndReconcilingCanBeTurnedOff(t *testing.T) {
	t.Parallel()
	s := newShop(t, rig.Options{}, items+"; CREATE TABLE archive LIKE items; INSERT INTO archive SELECT * FROM items")
	s.p.Set("table_options", rig.Map{s.db.Qualified("archive"): rig.Map{"reconcile": false}})
	s.load()
	dropped := s.Copies(s.p, "items").Names.Topic
	s.db.Exec("TRUNCATE archive; DROP TABLE items")
	equal(t, "the truncated table", s.changes("archive", 0, "id"), "r(1) r(2)")
	equal(t, "the dropped table", summary(s.ReadTopic(dropped).Records, "id"), "r(1) r(2)")
}

func TestCascadesCostNoScanForEachParent(t *testing.T) {
	t.Parallel()
	const children, deletes = 5000, 50
	s := newShop(t, rig.Options{}, `CREATE TABLE parents (id INT PRIMARY KEY);
		CREATE TABLE children (id INT PRIMARY KEY, parent INT, FOREIGN KEY (parent) REFERENCES parents (id) ON DELETE CASCADE);
		INSERT INTO parents SELECT n FROM `+rig.Numbers(1000)+`;
		INSERT INTO children SELECT n, 1 + n % 1000 FROM `+rig.Numbers(children))
	s.load()
	before := s.rowsRead("children")
	for id := 1; id <= deletes; id++ {
		s.db.Exec(fmt.Sprint("DELETE FROM parents WHERE id = ", id))
	}
	s.Wait(s.p)
	if read := s.rowsRead("children") - before; before < children || read >= children {
		t.Errorf("the load read %d rows, and %d cascades read %d", before, deletes, read)
	}
	s.RequireEqual(s.p)
}

func TestStatusShowsTheProgressOfACappedLoad(t *testing.T) {
	t.Parallel()
	s := newShop(t, rig.Options{}, accounts(5000)+"; ANALYZE TABLE accounts")
	s.p.Set("source.mysql.snapshot", rig.Map{"chunk_rows": 10, "max_rows_per_second": 20})
	s.Start()
	s.r.Eventually(func() error {
		source := s.Status(s.p).Source
		if source.State != api.StateSnapshotting || len(source.Reads) != 1 {
			return fmt.Errorf("no load is shown: %+v", source)
		}
		if read := source.Reads[0]; read.Rows == 0 || read.Percent <= 0 || read.Percent >= 100 || read.SecondsLeft < 10 {
			return fmt.Errorf("the load shows %+v", read)
		}
		return nil
	})

	// The stream does not wait for the load.
	s.db.Exec("INSERT INTO accounts VALUES (1, 0, 0, NULL)")
	s.r.Eventually(func() error {
		if !slices.ContainsFunc(s.Topic(s.p, "accounts").Records, hasID("1")) {
			return errors.New("the insert is not published")
		}
		return nil
	})
	equal(t, "the state", s.Status(s.p).Source.State, api.StateSnapshotting)
}
