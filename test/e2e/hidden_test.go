//go:build e2e

package e2e

import (
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/rowcast/rowcast/internal/fault"
	"github.com/rowcast/rowcast/test/rig"
)

// Each hidden value holds "SECRET", or is this impossible date.
const (
	secretDate = "1987-00-13"
	customers  = `SET sql_mode = '';
		CREATE TABLE customers (id INT PRIMARY KEY, name VARCHAR(20), ssn VARCHAR(20), born DATE, email VARCHAR(40));
		INSERT INTO customers VALUES (1, 'Ash', 'SECRET-1', '` + secretDate + `', 'SECRET-ash@example.com')`
)

// requireNoSecret searches every topic of the deployment, the log and the reports.
func (s *shop) requireNoSecret() {
	s.t.Helper()
	places := map[string]string{"the log": s.Log(), "status": s.OK("status", "--json")}
	topics, err := s.r.Admin().ListTopics(s.t.Context())
	s.r.Must(err)
	for _, topic := range topics.Names() {
		if strings.Contains(topic, s.r.Name) {
			s.r.Must(s.Reader.Scan(s.t.Context(), topic, func(r *kgo.Record) error {
				places[topic] += fmt.Sprintf("%s %s %s\n", r.Key, r.Value, r.Headers)
				return nil
			}))
		}
	}
	for place, text := range places {
		for _, secret := range []string{"SECRET", secretDate, rig.Password} {
			if strings.Contains(text, secret) {
				s.t.Errorf("%s holds %q", place, secret)
			}
		}
	}
}

func TestHiddenColumnsStayHidden(t *testing.T) {
	t.Parallel()
	s := newShop(t, rig.Options{}, customers+"; CREATE TABLE cards (id INT PRIMARY KEY, brand TEXT, pan TEXT); INSERT INTO cards VALUES (1, 'visa', 'SECRET-4111')")
	options := rig.Map{
		s.db.Qualified("customers"): rig.Map{"exclude_columns": []string{"ssn", "born"}, "hash_columns": []string{"email"}},
		s.db.Qualified("cards"):     rig.Map{"include_columns": []string{"id", "brand"}},
	}
	s.p.WithIndex().WithFiles(rig.JSONLines).Set("hash_secret", "SECRET-pepper").Set("table_options", options)
	s.load()
	s.db.Exec(`SET sql_mode = '';
		UPDATE customers SET name = 'Ashley', ssn = 'SECRET-2';
		ALTER TABLE customers RENAME COLUMN ssn TO tax_id;
		INSERT INTO customers VALUES (2, 'Birch', 'SECRET-3', '` + secretDate + `', NULL), (3, 'Cedar', 'SECRET-4', NULL, 'SECRET-c');
		DELETE FROM customers WHERE id = 3;
		CREATE TABLE customers_bak SELECT * FROM customers;
		ALTER TABLE cards ADD COLUMN cvv TEXT;
		INSERT INTO cards VALUES (2, 'amex', 'SECRET-3782', 'SECRET-123')`)
	s.Wait(s.p)
	s.Start()
	s.db.Exec("UPDATE customers SET tax_id = 'SECRET-5' WHERE id = 1")
	s.Wait(s.p)
	s.requireNoSecret()

	mac := hmac.New(sha256.New, []byte("SECRET-pepper"))
	mac.Write([]byte("SECRET-ash@example.com"))
	hashed := strconv.Quote(fmt.Sprintf("%x", mac.Sum(nil)))
	records := s.Topic(s.p, "customers").Records
	equal(t, "the loaded row", records[0].After.String(), `{email=`+hashed+`, id=1, name="Ash"}`)
	equal(t, "the streamed before image", records[1].Before.String(), records[0].After.String())
	cards := s.Copies(s.p, "cards")
	cards.Table = cards.Table.Without("pan", "cvv")
	s.r.Must(cards.Check())
	s.OK("verify", s.p.Name)
	mentions(t, s.Copies(s.p, "customers_bak").Names.Held, "table_options")
	mentions(t, s.OK("status"), "customers_bak")

	options[s.db.Qualified("customers_bak")] = rig.Map{"include_columns": []string{"id", "name"}}
	s.Reload()
	s.Wait(s.p)
	backup := s.Copies(s.p, "customers_bak")
	backup.Table = backup.Table.Without("tax_id", "born", "email")
	s.r.Must(backup.Check())
	s.requireNoSecret()
}

func TestHidingAPublishedColumnLoadsTheTableAgain(t *testing.T) {
	t.Parallel()
	s := newShop(t, rig.Options{}, customers)
	s.p.WithIndex()
	s.load()
	s.p.Set("table_options", rig.Map{s.db.Qualified("customers"): rig.Map{"exclude_columns": []string{"ssn"}}})
	s.Reload()
	s.Wait(s.p)
	c := s.Copies(s.p, "customers")
	c.Table = c.Table.Without("ssn")
	s.r.Must(c.Check())
	mentions(t, s.OK("status"), "old values of ssn remain in the topic")
}

func TestWrongColumnOptionsPublishNothing(t *testing.T) {
	t.Parallel()
	s := newShop(t, rig.Options{}, customers)
	for _, wrong := range []string{"snn", "id"} {
		s.p.Set("table_options", rig.Map{s.db.Qualified("customers"): rig.Map{"exclude_columns": []string{wrong, "born", "email"}}})
		s.Start()
		s.blocks(fault.BadConfig, wrong, "customers")
		mentions(t, s.Fails("check"), wrong)
	}
	s.requireNoSecret()
}

func TestColumnCanBeHiddenFromItsFirstValue(t *testing.T) {
	t.Parallel()
	s := newShop(t, rig.Options{}, "CREATE TABLE people (id INT PRIMARY KEY); INSERT INTO people VALUES (1)")
	s.load()
	s.OK("pause", s.p.Name)
	s.db.Exec("ALTER TABLE people ADD COLUMN ssn TEXT; INSERT INTO people VALUES (2, 'SECRET')")
	s.p.Set("table_options", rig.Map{s.db.Qualified("people"): rig.Map{"exclude_columns": []string{"ssn"}}})
	s.Reload()
	s.OK("resume", s.p.Name)
	mentions(t, s.changes("people", 0, "id"), "c(2)")
	for _, r := range s.Topic(s.p, "people").Records {
		equal(t, "the columns of "+r.String(), len(r.After), 1)
	}
}

func TestOptionsMayChangeWithAMigrationThatIsNotReadYet(t *testing.T) {
	t.Parallel()
	s := newShop(t, rig.Options{}, residents)
	s.p.Set("table_options", s.excluding("people", "ssn"))
	s.load()
	for i, step := range []struct {
		migration string
		options   rig.Map
	}{
		{"ALTER TABLE people RENAME COLUMN ssn TO tax_id", s.excluding("people", "tax_id")},
		{"RENAME TABLE people TO clients", s.excluding("clients", "tax_id")},
		{"ALTER TABLE clients DROP COLUMN tax_id", nil},
	} {
		s.OK("pause", s.p.Name)
		s.db.Exec(fmt.Sprintf("UPDATE %s SET name = 'step %d'; %s", strings.Fields(step.migration)[2], i, step.migration))
		s.p.Set("table_options", step.options)
		s.Reload()
		s.OK("resume", s.p.Name)
		s.Wait(s.p)
		s.requireNoSecret()
	}
	mentions(t, summary(envelopes(s.ReadTopic(s.p.Name+"."+s.db.Qualified("people"))), "name"), `u("step 0")`, `u("step 1")`)
	s.r.Must(s.Copies(s.p, "clients").Check())
}

func TestHiddenColumnStaysHiddenThroughAnUnloggedRename(t *testing.T) {
	t.Parallel()
	s := newShop(t, rig.Options{}, residents)
	s.p.Set("table_options", s.excluding("people", "ssn"))
	s.load()
	s.db.Exec("SET sql_log_bin = 0; ALTER TABLE people ADD age INT AFTER id, RENAME COLUMN ssn TO tax; SET sql_log_bin = 1; UPDATE people SET name = 'Ashley'")
	mentions(t, s.changes("people", 0, "name"), "Ashley")
	s.requireNoSecret()
}
