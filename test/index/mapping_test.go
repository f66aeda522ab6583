//go:build e2e

package index

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/rowcast/rowcast/internal/api"
	"github.com/rowcast/rowcast/test/rig"
)

func TestEveryTypeAndNameIsSearchable(t *testing.T) {
	s := newShop(t, "SET sql_mode = '';"+`
		CREATE TABLE kinds (id INT PRIMARY KEY, big BIGINT, huge BIGINT UNSIGNED, price DECIMAL(10,2), wide DECIMAL(65,30), f FLOAT, d DOUBLE,
			flag BIT(1), bits BIT(9), day DATE, at DATETIME(6), ts TIMESTAMP(6) NULL, span TIME(6), word VARCHAR(50), body LONGTEXT,
			size ENUM('extra large','small'), doc JSON, raw BLOB, place POINT,
			_id INT, _source INT, p INT, `+"`p.q` INT, `a b` INT, `.` INT, dt INT"+`);
		INSERT INTO kinds VALUES (1, 9007199254740993, 18446744073709551615, 12.34, 1.000000000000000000000000000001, 3.4028234e38, -1.7976931348623157e308,
			1, 257, '0000-01-01', '9999-12-31 23:59:59.999999', '2020-01-01 00:00:00.5', '-838:59:59', '2020-01-01', CONCAT('needle ', REPEAT('z', 100000)),
			'extra large', '{"a": 1}', 'raw', POINT(1, 2), 1, 2, 3, 4, 5, 6, 7);
		INSERT INTO kinds (id, big, huge, wide, day, word, doc) VALUES (2, 9007199254740992, 18446744073709551614, 1, '1987-00-00', 'no date', '[1]');
		CREATE TABLE pairs (a VARCHAR(9), b VARCHAR(9), PRIMARY KEY (a, b));
		INSERT INTO pairs VALUES ('x', 'y","z'), ('x","y', 'z');
		CREATE TABLE words (k VARCHAR(700) COLLATE utf8mb4_0900_bin PRIMARY KEY);
		INSERT INTO words VALUES (''), (' '), ('a/b?"'), (REPEAT('é', 256)), (REPEAT('é', 257)), (CONCAT(REPEAT('é', 257), 'x'));
		CREATE TABLE nothing (id INT PRIMARY KEY);
		CREATE TABLE log (line TEXT)`)
	s.start()
	s.equal()
	for _, query := range []string{
		`{"term":{"big":9007199254740993}}`, `{"term":{"huge":18446744073709551615}}`, `{"term":{"price":12.34}}`,
		`{"term":{"wide.exact":"1.000000000000000000000000000001"}}`, `{"range":{"f":{"gt":1e38}}}`, `{"term":{"flag":true}}`,
		`{"range":{"day":{"lt":"0001-01-01"}}}`, `{"range":{"at":{"gt":"9999-01-01"}}}`, `{"term":{"span":"-838:59:59.000000"}}`,
		`{"term":{"word.keyword":"2020-01-01"}}`, `{"match":{"body":"needle"}}`, `{"term":{"size":"extra large"}}`, `{"term":{"place.srid":0}}`,
		`{"term":{"_id_":1}}`, `{"term":{"p":3}}`, `{"term":{"p_q":4}}`, `{"term":{"a b":5}}`, `{"term":{"dt":7}}`,
	} {
		s.requireIDs(s.alias("kinds"), query, "1")
	}
	s.requireIDs(s.alias("pairs"), everything, `["x","y\",\"z"]`, `["x\",\"y","z"]`)
	s.requireIDs(s.alias("words"), `{"ids":{"values":[" ","a/b?\"","`+strings.Repeat("é", 256)+`"]}}`, " ", `a/b?"`, strings.Repeat("é", 256))
	s.requireIDs(s.alias("nothing"), everything)
	s.d.OK("verify", s.p.Name)

	keyless := "for want of a key: " + s.db.Qualified("log")
	if notes := s.d.Status(s.p).Sinks[0].Notes; !strings.Contains(strings.Join(notes, "\n"), keyless) {
		t.Errorf("status has the notes %q", notes)
	}
	if out := s.d.OK("check"); !strings.Contains(out, keyless) {
		t.Errorf("check says:\n%s", out)
	}
}

func TestAltersExtendOrReplaceTheIndex(t *testing.T) {
	s := newShop(t, orders+insertOrders(1, 50))
	s.p.Set("on_breaking_change", "accept")
	s.start()
	s.equal()
	alias := s.alias("orders")
	first := s.behind(alias)
	s.call(http.MethodPut, "/"+first+"/_alias/"+s.Name+"-few", `{"filter":{"range":{"id":{"lt":3}}}}`, nil)

	s.db.Exec("ALTER TABLE orders ADD due DATE, MODIFY n BIGINT; UPDATE orders SET due = '2030-01-01' WHERE id = 7")
	s.equal()
	if s.requireIDs(alias, `{"range":{"due":{"gt":"2029-01-01"}}}`, "7"); s.behind(alias) != first {
		t.Errorf("a change that fits replaced %s", first)
	}
	for _, step := range []struct{ alter, query string }{
		{"ALTER TABLE orders MODIFY n VARCHAR(20); UPDATE orders SET n = 'many words' WHERE id = 7", `{"match":{"n":"words"}}`},
		{"UPDATE orders SET n = id = 7; ALTER TABLE orders MODIFY n INT; ALTER TABLE orders MODIFY n BIT(1)", `{"term":{"n":true}}`},
		{"ALTER TABLE orders DROP n; ALTER TABLE orders ADD n POINT; UPDATE orders SET n = POINT(1, 1) WHERE id = 7", `{"term":{"n.srid":0}}`},
	} {
		s.db.Exec(step.alter)
		s.equal()
		s.requireIDs(alias, step.query, "7")
	}
	s.requireIDs(s.Name+"-few", everything, "1", "2")
	var indexes map[string]any
	if s.call(http.MethodGet, "/"+alias+"*/_alias?expand_wildcards=all", "", &indexes); len(indexes) != 1 {
		t.Errorf("old indexes are left: %v", indexes)
	}
}

func TestSinkChoosesTablesColumnsAndMappings(t *testing.T) {
	s := newShop(t, `CREATE TABLE people (id INT PRIMARY KEY, name VARCHAR(20), ssn INT, attrs JSON);
		INSERT INTO people VALUES (1, 'Ann Lee', 111, '{"color": "red"}');
		CREATE TABLE people_old (id INT PRIMARY KEY); CREATE TABLE other (id INT PRIMARY KEY)`)
	people, alias := s.db.Qualified("people"), s.Name+"-people"
	s.sink()["tables"], s.sink()["exclude"] = []string{s.db.Qualified("peo*")}, []string{"*.*_old"}
	s.sink()["table_options"] = rig.Map{people: rig.Map{"exclude_columns": []string{"sn"}}}
	s.sink().Set("elasticsearch.settings", rig.Map{"index": rig.Map{"number_of_replicas": 0, "number_of_shards": 1}})
	s.sink().Set("elasticsearch.tables", rig.Map{people: rig.Map{
		"index": alias, "json_columns": []string{"attrs"}, "settings": rig.Map{"number_of_shards": 2},
		"mappings": rig.Map{"properties": rig.Map{"name": rig.Map{"type": "keyword"}, "attrs.color": rig.Map{"type": "keyword"}}},
	}})
	s.start()
	s.await(api.StateBlocked, "never had a column sn")

	s.sink()["table_options"] = rig.Map{people: rig.Map{"exclude_columns": []string{"SSN"}}}
	s.d.Reload()
	s.db.Exec("ALTER TABLE people RENAME COLUMN ssn TO tax; INSERT INTO people VALUES (2, 'Bo', 222, NULL)")
	s.requireDocuments(alias, map[string]string{
		"1": `{"id":1,"name":"Ann Lee","attrs":{"color": "red"}}`, "2": `{"id":2,"name":"Bo","attrs":null}`,
	})
	s.requireIDs(alias, `{"bool":{"filter":[{"term":{"name":"Ann Lee"}},{"term":{"attrs.color":"red"}}]}}`, "1")
	s.requireIDs(s.p.Name+".*", everything)
	s.d.OK("verify", s.p.Name)

	s.db.Exec("ALTER TABLE people RENAME COLUMN attrs TO props")
	s.requireDocuments(alias, map[string]string{
		"1": `{"id":1,"name":"Ann Lee","props":{"color": "red"}}`, "2": `{"id":2,"name":"Bo","props":null}`,
	})

	// A new choice of columns holds for the old documents too.
	s.sink()["table_options"] = rig.Map{people: rig.Map{"include_columns": []string{"id", "tax"}}}
	s.d.Reload()
	s.requireDocuments(alias, map[string]string{"1": `{"id":1,"tax":111}`, "2": `{"id":2,"tax":222}`})
}

func TestPinnedSinkKeepsItsSchema(t *testing.T) {
	s := newShop(t, "CREATE TABLE orders (id INT PRIMARY KEY, note VARCHAR(9)); INSERT INTO orders VALUES (1, 'a')")
	s.start()
	s.d.Wait(s.p)
	tables := s.d.Status(s.p).Tables
	pinned := tables[slices.IndexFunc(tables, func(t api.Table) bool { return t.Table == s.db.Qualified("orders") })].SchemaID
	s.db.Exec("ALTER TABLE orders ADD extra INT, DROP note; INSERT INTO orders VALUES (2, 5)")
	s.requireDocuments(s.alias("orders"), map[string]string{"1": `{"id":1,"extra":null}`, "2": `{"id":2,"extra":5}`})

	s.sink()["table_options"] = rig.Map{s.db.Qualified("orders"): rig.Map{"pin": pinned}}
	s.d.Reload()
	s.requireDocuments(s.alias("orders"), map[string]string{"1": `{"id":1,"note":null}`, "2": `{"id":2,"note":null}`})
}

func TestSinksAddedLaterGetNoOldValueOfAHiddenColumn(t *testing.T) {
	s := newShop(t, `CREATE TABLE people (id INT PRIMARY KEY, name TEXT, ssn TEXT, email TEXT);
		INSERT INTO people VALUES (1, 'Ann', 'secret-ssn', 'secret-email')`)
	s.p.Sinks = nil
	s.start()
	s.d.Wait(s.p)
	s.db.Exec("ALTER TABLE people RENAME COLUMN ssn TO tax")
	s.d.Wait(s.p)
	s.p.Set("on_breaking_change", "accept").Set("hash_secret", "a pepper of some length")
	s.p.Set("table_options", rig.Map{s.db.Qualified("people"): rig.Map{"exclude_columns": []string{"tax"}, "hash_columns": []string{"email"}}})
	s.d.Reload()
	s.d.Wait(s.p)

	s.p.WithIndex().WithFiles(rig.JSONLines)
	g := s.gated()
	g.handle(func(w http.ResponseWriter, r *http.Request, body []byte) {
		if strings.Contains(string(body), "secret") {
			t.Errorf("the index was sent %s", body)
		}
		g.forward(w, r, body)
	})
	s.d.Reload()
	s.d.Wait(s.p)
	rows := s.lakeLines()
	hashed := slices.ContainsFunc(rows, func(row map[string]any) bool { return len(fmt.Sprint(row["email"])) == 64 })
	if len(rows) < 2 || !hashed || strings.Contains(fmt.Sprint(rows), "secret") {
		t.Errorf("the lake holds %v", rows)
	}
	s.d.OK("verify", s.p.Name)
}

func TestExclusionInAnotherCaseStoresNothing(t *testing.T) {
	s := newShop(t, "CREATE TABLE people (id INT PRIMARY KEY, ssn INT); INSERT INTO people VALUES (1, 111)")
	hidden := rig.Map{"exclude_columns": []string{"ssn"}}
	s.sink()["table_options"] = rig.Map{s.db.Qualified("People"): hidden}
	s.start()
	s.await(api.StateBlocked, s.db.Qualified("People"), s.db.Qualified("people"))
	s.requireIDs(s.p.Name+".*", everything)
	if output := s.d.Fails("check"); !strings.Contains(output, "differs in case") {
		t.Error(output)
	}

	s.sink()["table_options"] = rig.Map{s.db.Qualified("people"): hidden}
	s.d.Reload()
	s.requireDocuments(s.alias("people"), map[string]string{"1": `{"id":1}`})
}
