//go:build e2e

package operate

import (
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/rowcast/rowcast/test/rig"
	"github.com/rowcast/rowcast/test/servers"
)

func TestWaitCoversALakeThatMovedToANamesakeBucket(t *testing.T) {
	r := newRig(t)
	l := newLedger(t, r, "shop")
	l.db.Exec("INSERT INTO entries VALUES (1, 'first')")
	l.WithFiles(rig.JSONLines)
	lake, sink := r.Lake(rig.JSONLines), l.Sink(string(rig.JSONLines))
	final := sink["s3"].(rig.Map)["endpoint"]
	first := servers.Own(t, servers.StartFakeS3, t.TempDir())
	_, err := first.Client().CreateBucket(t.Context(), &s3.CreateBucketInput{Bucket: &lake.Name})
	r.Must(err)
	sink.Set("s3.endpoint", first.URL)
	d := r.Start()
	d.Wait(l.Pipeline)

	sink.Set("s3.endpoint", final)
	d.Reload()
	d.Wait(l.Pipeline)
	files, err := lake.Keys(t.Context(), l.Name)
	r.Must(err)
	equal(t, "the files when wait returns", len(files), 1)
	d.RequireEqual(l.Pipeline)
}

func TestResumeEndsThePauseOfASinkThatIsOutOfTheFile(t *testing.T) {
	r := newRig(t)
	l := newLedger(t, r, "shop")
	l.WithFiles(rig.JSONLines)
	d := r.Start()
	d.OK("pause", l.Name)
	sinks := l.Sinks
	l.Sinks = nil
	d.Reload()
	d.OK("resume", l.Name)
	l.Sinks = sinks
	d.Reload()
	d.Wait(l.Pipeline)
}
