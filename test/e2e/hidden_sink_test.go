//go:build e2e

package e2e

import (
	"compress/gzip"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/rowcast/rowcast/internal/api"
	"github.com/rowcast/rowcast/test/rig"
)

const residents = "CREATE TABLE people (id INT PRIMARY KEY, name VARCHAR(20), ssn VARCHAR(80) NOT NULL); INSERT INTO people VALUES (1, 'Ash', 'SECRET-1')"

// excluding returns table_options that leave one column of a table out.
func (s *shop) excluding(table, column string) rig.Map {
	return rig.Map{s.db.Qualified(table): rig.Map{"exclude_columns": []string{column}}}
}

// apply reloads, and waits for the outcome.
func (s *shop) apply() {
	s.t.Helper()
	s.Reload()
	s.Wait(s.p)
}

func (s *shop) addLake() rig.Map { return s.p.WithFiles(rig.JSONLines).Sink(string(rig.JSONLines)) }

// requireNoSecretInLake reads every file, whatever its folder and schema, and returns their text.
func (s *shop) requireNoSecretInLake() string {
	s.t.Helper()
	s.Wait(s.p)
	lake := s.r.Lake(rig.JSONLines)
	keys, err := lake.Keys(s.t.Context(), s.p.Name)
	s.r.Must(err)
	var all strings.Builder
	for _, key := range keys {
		object, err := lake.Client.GetObject(s.t.Context(), &s3.GetObjectInput{Bucket: &lake.Name, Key: &key})
		s.r.Must(err)
		text, err := gzip.NewReader(object.Body)
		s.r.Must(err)
		_, err = io.Copy(&all, text)
		s.r.Must(err)
		s.r.Must(object.Body.Close())
	}
	if !strings.Contains(all.String(), "Ash") || strings.Contains(all.String(), "SECRET") {
		s.t.Errorf("the lake holds:\n%s", &all)
	}
	return all.String()
}

func (s *shop) sinkBlocks(words string) {
	s.t.Helper()
	s.r.Eventually(func() error {
		if sink := s.Status(s.p).Sinks[0]; sink.State != api.StateBlocked || !strings.Contains(sink.Cause, words) {
			return fmt.Errorf("the sink is %s: %s", sink.State, sink.Problem())
		}
		return nil
	})
}

func TestLaterSinkGetsNoValueThatIsHiddenNow(t *testing.T) {
	t.Parallel()
	for name, steps := range map[string]func(s *shop){
		"by the sink, under the column's new name": func(s *shop) {
			s.db.Exec("ALTER TABLE people RENAME COLUMN ssn TO tax_id")
			s.Wait(s.p)
			s.addLake()["table_options"] = s.excluding("people", "tax_id")
		},
		"by the sink, under a pin from before the rename": func(s *shop) {
			pin := s.Copies(s.p, "people").Names.SchemaID
			s.db.Exec("ALTER TABLE people RENAME COLUMN ssn TO tax_id; INSERT INTO people VALUES (2, 'Birch', 'SECRET-2')")
			s.Wait(s.p)
			s.addLake()["table_options"] = rig.Map{s.db.Qualified("people"): rig.Map{"exclude_columns": []string{"tax_id"}, "pin": pin}}
		},
		"by the sink, and renamed unseen": func(s *shop) {
			s.addLake()["table_options"] = s.excluding("people", "ssn")
			s.apply()
			s.OK("pause", s.p.Name)
			s.db.Exec("ALTER TABLE people RENAME COLUMN ssn TO tax_id")
			s.OK("resync", s.p.Name)
			s.OK("resume", s.p.Name)
		},
		"and since dropped": func(s *shop) {
			s.db.Exec("ALTER TABLE people RENAME COLUMN ssn TO tax_id")
			s.Wait(s.p)
			s.p.Set("table_options", s.excluding("people", "tax_id"))
			s.apply()
			s.db.Exec("ALTER TABLE people DROP COLUMN tax_id")
			s.Wait(s.p)
			mentions(s.t, s.OK("status"), "tax_id remain in the topic")
			s.addLake()
		},
		"by a hash, under a pin": func(s *shop) {
			s.p.Set("hash_secret", "pepper").Set("table_options", rig.Map{s.db.Qualified("people"): rig.Map{"hash_columns": []string{"ssn"}}})
			s.apply()
			s.addLake()["table_options"] = rig.Map{s.db.Qualified("people"): rig.Map{"pin": s.Copies(s.p, "people").Names.SchemaID}}
		},
		"in a table that is gone": func(s *shop) {
			s.db.Exec("DROP TABLE people; CREATE TABLE others (id INT PRIMARY KEY)")
			s.Wait(s.p)
			s.p.Set("table_options", s.excluding("people", "ssn"))
			s.apply()
			s.addLake()
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newShop(t, rig.Options{}, residents)
			s.load()
			steps(s)
			s.Reload()
			s.requireNoSecretInLake()
		})
	}
}

func TestSinkSettingsThatMissTheirMarkStoreNothing(t *testing.T) {
	t.Parallel()
	s := newShop(t, rig.Options{}, residents+"; CREATE TABLE tags (id INT PRIMARY KEY)")
	s.load()
	lake, people := s.addLake(), s.db.Qualified("people")
	for cause, options := range map[string]rig.Map{
		"peoples, which is no table": s.excluding("peoples", "ssn"),
		"people, which is no table":  {s.p.Name + "." + people: rig.Map{"exclude_columns": []string{"ssn"}}},
		"never had a column snn":     s.excluding("people", "snn"),
	} {
		lake["table_options"] = options
		s.Reload()
		s.sinkBlocks(cause)
		mentions(t, s.Fails("check"), cause)
	}
	lake["table_options"] = rig.Map{people: rig.Map{"pin": s.Copies(s.p, "tags").Names.SchemaID}}
	s.Reload()
	s.sinkBlocks("is no schema of " + people)

	// A column may be named before it is added.
	lake["table_options"] = rig.Map{people: rig.Map{"exclude_columns": []string{"ssn", "pin"}}}
	s.Reload()
	s.sinkBlocks("never had a column pin")
	s.db.Exec("ALTER TABLE people ADD COLUMN pin TEXT; INSERT INTO people VALUES (2, 'Birch', 'SECRET-2', 'SECRET-3')")
	s.r.Eventually(func() error {
		if sink := s.Status(s.p).Sinks[0]; sink.State != api.StateRunning {
			return fmt.Errorf("the sink is %s: %s", sink.State, sink.Problem())
		}
		return nil
	})
	s.requireNoSecretInLake()
}

func TestNewColumnUnderAWithdrawnNameIsStored(t *testing.T) {
	t.Parallel()
	s := newShop(t, rig.Options{}, residents)
	s.load()
	s.p.Set("table_options", s.excluding("people", "ssn"))
	s.apply()
	s.db.Exec("ALTER TABLE people DROP COLUMN ssn")
	s.Wait(s.p)
	s.p.Set("table_options", rig.Map(nil))
	s.addLake()
	s.apply()
	s.db.Exec("ALTER TABLE people ADD COLUMN ssn TEXT; INSERT INTO people VALUES (2, 'Birch', 'public')")
	mentions(t, s.requireNoSecretInLake(), "public")
}
