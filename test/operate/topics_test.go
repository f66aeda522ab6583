//go:build e2e

package operate

import (
	"errors"
	"net/http"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/rowcast/rowcast/test/rig"
)

// filled starts a daemon on a ledger that has an index, and some rows in it.
func filled(t *testing.T) (*ledger, *rig.Daemon) {
	r := newRig(t)
	l := newLedger(t, r, "shop")
	l.WithIndex()
	l.db.Exec("INSERT INTO entries SELECT n, 'old' FROM " + rig.Numbers(30) + "; CREATE TABLE drafts (id INT PRIMARY KEY); INSERT INTO drafts VALUES (1)")
	d := r.Start()
	d.Wait(l.Pipeline)
	return l, d
}

func (l *ledger) deleteTopic(table string) (topic string) {
	l.t.Helper()
	topic = l.Name + "." + l.db.Qualified(table)
	_, err := l.r.Admin().DeleteTopic(l.t.Context(), topic)
	l.r.Must(err)
	return topic
}

// emptyTopic deletes a table's topic and makes it again.
func (l *ledger) emptyTopic(table string) {
	l.t.Helper()
	topic, admin := l.deleteTopic(table), l.r.Admin()
	l.r.Eventually(func() error {
		_, err := admin.CreateTopic(l.t.Context(), 1, 1, map[string]*string{"cleanup.policy": new("compact")}, topic)
		if errors.Is(err, kerr.TopicAlreadyExists) { // the source was faster
			return nil
		}
		return err
	})
}

func TestQuietTableIsLoadedAgainWhenItsTopicIsEmptied(t *testing.T) {
	l, d := filled(t)
	l.emptyTopic("entries")
	d.RequireEqual(l.Pipeline)
}

func TestIndexIsWholeAfterTheTopicOfARefreshedTableIsDeleted(t *testing.T) {
	l, d := filled(t)
	d.OK("refresh", l.Name, l.db.Qualified("entries"))
	d.Wait(l.Pipeline)
	l.deleteTopic("entries")
	d.OK("restart", l.Name)
	d.RequireEqual(l.Pipeline)
}

func TestTopicOfADroppedTableMayBeDeleted(t *testing.T) {
	l, d := filled(t)
	l.db.Exec("DROP TABLE drafts")
	d.Wait(l.Pipeline)
	l.deleteTopic("drafts")
	l.db.Exec("INSERT INTO entries VALUES (31, 'new')")
	d.RequireEqual(l.Pipeline)
	d.OK("restart", l.Name)
	l.db.Exec("INSERT INTO entries VALUES (32, 'new')")
	d.RequireEqual(l.Pipeline)
	l.db.Exec("CREATE TABLE drafts (id INT PRIMARY KEY); INSERT INTO drafts VALUES (2)")
	d.RequireEqual(l.Pipeline)
}

func TestIndexOfADroppedTableOutlastsItsEmptiedTopic(t *testing.T) {
	l, d := filled(t)
	kept := d.Copies(l.Pipeline, "drafts").Names.Index
	l.db.Exec("DROP TABLE drafts")
	d.Wait(l.Pipeline)
	l.emptyTopic("drafts")
	d.OK("restart", l.Name)
	d.RequireEqual(l.Pipeline)
	var index struct{ Count int }
	l.r.Must(l.r.Search().Call(t.Context(), http.MethodGet, "/"+kept+"/_count", "", &index))
	equal(t, "the dropped table's documents", index.Count, 1)
	l.db.Exec("CREATE TABLE drafts (id INT PRIMARY KEY); INSERT INTO drafts VALUES (2)")
	d.RequireEqual(l.Pipeline)
}
