//go:build e2e

package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/rowcast/rowcast/test/rig"
)

func TestEntityStreamHoldsEachEntitysEventsInCommitOrder(t *testing.T) {
	t.Parallel()
	s := newShop(t, rig.Options{}, "CREATE TABLE customers (id INT PRIMARY KEY, name TEXT); CREATE TABLE orders (id INT PRIMARY KEY, customer_id BIGINT)")
	s.r.Config.Set("kafka.topics.partitions", 4)
	key := rig.Map{s.db.Qualified("customers"): "id", s.db.Qualified("orders"): "customer_id"}
	byTopic, byRecord := s.r.Name+".by-topic", s.r.Name+".by-record"
	s.p.Set("streams", []rig.Map{{"topic": byTopic, "key": key}, {"topic": byRecord, "key": key, "subjects": "record"}})
	s.load()
	s.db.Exec(`BEGIN;
		INSERT INTO customers VALUES (1, 'Ash'), (2, 'Birch');
		INSERT INTO orders VALUES (10, 1), (11, NULL);
		UPDATE customers SET name = 'Ashley' WHERE id = 1;
		COMMIT`)
	s.Kill()
	s.Start()
	s.converges(`ALTER TABLE orders ADD COLUMN note TEXT;
		UPDATE orders SET customer_id = 2 WHERE id = 10;
		DELETE FROM orders WHERE id = 10;
		DELETE FROM customers WHERE id = 1`)

	for _, stream := range []string{byTopic, byRecord} {
		events, partitions := map[string][]string{}, map[string][]int32{}
		for _, r := range s.ReadTopic(stream).Records {
			entity := r.Key["id"]
			events[entity] = append(events[entity], r.Source.Table+":"+r.Op)
			partitions[entity] = slices.Compact(append(partitions[entity], r.Partition))
		}
		equal(t, "entities", len(events), 2)
		equal(t, "customer 1", strings.Join(events["1"], " "), "customers:c orders:c customers:u orders:u customers:d")
		equal(t, "customer 2", strings.Join(events["2"], " "), "customers:c orders:u orders:d")
		equal(t, "partitions in use", len(partitions["1"])+len(partitions["2"]), 2)
	}

	subjects, err := s.Reader.Registry.Subjects(t.Context())
	s.r.Must(err)
	record := strings.ReplaceAll(s.p.Name, "-", "_") + "." + s.db.Qualified("orders") + ".Envelope"
	for _, subject := range []string{byTopic + "-" + record, record} {
		if !slices.Contains(subjects, subject) {
			t.Errorf("there is no subject %s among %v", subject, subjects)
		}
	}
}

// newFamily makes customers 7 and 8 with an order each, and a stream of both
// tables. onDelete is what the foreign key does.
func newFamily(t *testing.T, customerID, onDelete string) *shop {
	t.Helper()
	s := newShop(t, rig.Options{}, fmt.Sprintf(`CREATE TABLE customers (id INT PRIMARY KEY);
		CREATE TABLE orders (id INT PRIMARY KEY, customer_id %s, total INT NOT NULL, card TEXT,
			FOREIGN KEY (customer_id) REFERENCES customers (id) ON DELETE %s ON UPDATE CASCADE);
		INSERT INTO customers VALUES (7), (8);
		INSERT INTO orders VALUES (10, 7, 500, 'x'), (11, 8, 600, 'y')`, customerID, onDelete))
	s.r.Config.Set("kafka.topics.partitions", 1)
	s.p.Set("streams", []rig.Map{{"topic": s.r.Name + ".events", "key": rig.Map{s.db.Qualified("customers"): "id", s.db.Qualified("orders"): "customer_id"}}})
	return s
}

// streamed waits for the pipeline, and lists a table's records in the family's
// stream from the given one on, each as "entity:op(id, customer_id)".
func (s *shop) streamed(table string, from int) string {
	s.t.Helper()
	s.Wait(s.p)
	var events []string
	records := s.ReadTopic(s.r.Name + ".events").Records
	for i, r := range records {
		if r.Source.Table == table {
			events = append(events, r.Key["id"]+":"+summary(records[i:i+1], "id", "customer_id"))
		}
	}
	return strings.Join(events[from:], " ")
}

func TestCascadedDeleteKeepsItsRowAndEntityBesideAHiddenColumn(t *testing.T) {
	t.Parallel()
	s := newFamily(t, "INT NOT NULL", "CASCADE")
	s.p.Set("table_options", rig.Map{s.db.Qualified("orders"): rig.Map{"exclude_columns": []string{"card"}}})
	s.load()
	s.db.Exec("ALTER TABLE orders ADD COLUMN note TEXT; DELETE FROM customers WHERE id = 7")
	equal(t, "the topic", s.changes("orders", 2, "id", "customer_id", "total"), "d(10, 7, 500)")
	equal(t, "the stream", s.streamed("orders", 2), "7:d(10, 7)")
}

func TestRepairedRowAppearsUnderTheEntityThatItLeft(t *testing.T) {
	t.Parallel()
	s := newFamily(t, "INT", "SET NULL")
	s.load()
	s.db.Exec("DELETE FROM customers WHERE id = 7")
	equal(t, "set to NULL", s.streamed("orders", 2), "7:r(10, NULL)")
	s.db.Exec("UPDATE customers SET id = 9 WHERE id = 8")
	equal(t, "cascaded", s.streamed("orders", 3), "8:r(11, 9) 9:r(11, 9)")

	s.db.Exec("SET sql_log_bin = 0; UPDATE orders SET total = 1 WHERE id = 11; SET sql_log_bin = 1")
	s.Run("verify", s.p.Name, "--repair")
	equal(t, "repaired in its place", s.streamed("orders", 5), "9:r(11, 9)")

	s.db.Exec("INSERT INTO customers VALUES (5); SET binlog_row_image = 'MINIMAL'; UPDATE orders SET customer_id = 5 WHERE id = 11")
	equal(t, "moved by a partial row image", s.streamed("orders", 6), "9:r(11, 5) 5:r(11, 5)")
}

func TestStreamFollowsARenamedTableUntilAnotherTakesItsName(t *testing.T) {
	t.Parallel()
	s := newFamily(t, "INT", "SET NULL")
	warned := func() bool { return strings.Contains(s.OK("status"), "names "+s.db.Qualified("orders")) }
	s.load()
	s.converges("RENAME TABLE orders TO sales")
	s.converges("RENAME TABLE sales TO purchases")
	s.Kill()
	s.Start()
	s.db.Exec("INSERT INTO purchases VALUES (12, 7, 1, NULL)")
	equal(t, "the renamed table", s.streamed("purchases", 0), "7:r(10, 7) 8:r(11, 8) 7:c(12, 7)")
	equal(t, "a warning while the stream follows", warned(), false)

	s.converges("CREATE TABLE orders LIKE purchases")
	s.db.Exec("DELETE FROM purchases; INSERT INTO orders VALUES (13, 8, 1, NULL)")
	equal(t, "the table that gave the name up", s.streamed("purchases", 3), "")
	equal(t, "the table that took it", s.streamed("orders", 2), "7:d(10, 7) 8:d(11, 8) 8:c(13, 8)")

	s.converges("CREATE TABLE fresh LIKE orders; RENAME TABLE orders TO retired, fresh TO orders")
	equal(t, "a table that was swapped out", s.streamed("retired", 0), "")

	s.converges("DROP TABLE purchases, orders")
	equal(t, "a warning once the table is gone", warned(), true)
}
