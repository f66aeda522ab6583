//go:build e2e && full

package console

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/rowcast/rowcast/test/rig"
)

func TestKeysAndDefaultsAreShownAsTheyAre(t *testing.T) {
	r := rig.New(t, rig.Options{})
	db := r.Database("shop")
	db.Exec("CREATE TABLE tags (name VARCHAR(9) PRIMARY KEY); INSERT INTO tags VALUES ('a`b`c'); CREATE TABLE caps (id INT PRIMARY KEY)")
	p := r.Pipeline("shop", db)
	d := r.Start()
	d.Wait(p)
	db.Exec("ALTER TABLE caps ADD most BIGINT NOT NULL DEFAULT 9223372036854775807; SET sql_log_bin = 0; DELETE FROM tags")
	d.Fails("verify", p.Name)
	b := newBrowser(t, r)
	b.open(d.APIURL + "/#/pipelines/" + p.Name + "/verification")
	b.see("extra {\"name\":\"a`b`c\"}")
	b.open(d.APIURL + "/#/subjects/" + d.Copies(p, "caps").Names.Topic + "-value")
	b.see(`"default": 9223372036854775807`)
}

func TestRebuildTouchesOnlyTheTableThatTheBlockNames(t *testing.T) {
	r := rig.New(t, rig.Options{})
	db := r.Database("shop")
	db.Exec("CREATE TABLE cut (id INT PRIMARY KEY); INSERT INTO cut VALUES (1)")
	p := r.Pipeline("shop", db)
	d := r.Start()
	d.Wait(p)
	cut := d.Copies(p, "cut").Names.Topic
	policy := []kadm.AlterConfig{{Name: "cleanup.policy", Value: new("compact,delete")}}
	_, err := r.Admin().AlterTopicConfigs(t.Context(), policy, cut)
	r.Must(err)
	r.Eventually(func() error {
		ends, err := r.Admin().ListEndOffsets(t.Context(), cut)
		r.Must(err)
		deleted, err := r.Admin().DeleteRecords(t.Context(), ends.Offsets())
		r.Must(err)
		return deleted.Error()
	})
	p.WithFiles(rig.Parquet)
	d.Reload()

	b := newBrowser(t, r)
	b.open(d.APIURL)
	b.see("no longer holds the whole table")
	b.evaluate(`(window.confirm = () => true, window.asked = "", window.plainFetch = fetch,
		window.fetch = (url, options) => (asked += options.body ?? "", plainFetch(url, options)), "")`)
	b.choose("Rebuild")
	if got, want := b.evaluate("asked"), `{"worker":"parquet","table":"`+db.Qualified("cut")+`"}`; got != want {
		t.Errorf("the button asks for %s, not %s", got, want)
	}
}
