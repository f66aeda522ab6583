package verify_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/rowcast/rowcast/internal/api"
	"github.com/rowcast/rowcast/pipeline/verify"
	"github.com/rowcast/rowcast/schema"
	"github.com/rowcast/rowcast/schema/avro"
	"github.com/rowcast/rowcast/sink/consume"
)

func TestRowsOfAnEarlierVersionAreEqualByContent(t *testing.T) {
	t.Parallel()
	w := newWorld(t, true)
	w.fill(oldID, 5)
	w.write(oldID, row(2), nil)
	w.write(newID, row(3), &item{ID: 3, Note: "new", Born: "1987-00-00"})
	w.publish()
	w.transact(kgo.TryAbort, w.record(newID, nil, row(9)))
	if report := w.expect(nil); report.Rows != 4 || report.Copies[0].Equal != 4 || report.Copies[1].Equal != 4 {
		t.Fatalf("want 4 equal rows in each copy: %+v", report)
	}
}

func TestDamageInTheTableShowsInEveryCopyAndIsHandedOverOnce(t *testing.T) {
	t.Parallel()
	w := newWorld(t, true)
	w.fill(newID, 5)
	w.plant(row(1), &item{ID: 1, A: 20, B: 10})
	w.plant(row(2), nil)
	w.plant(row(3), &item{ID: 3, A: 30, B: 60, Note: "was NULL"})
	w.plant(row(4), &item{ID: 4, A: 40, B: 80, Born: "0000-00-00"})
	w.plant(nil, row(6))
	want := []string{`topic different {"id":4} born`} // this store has no place for an impossible date
	for _, place := range []string{"topic", "store"} {
		want = append(want, place+` different {"id":1} a b`, place+` extra {"id":2}`, place+` different {"id":3} note`, place+` missing {"id":6}`)
	}
	w.expect([]int{1, 2, 3, 4, 6}, want...)
}

func TestEachStoreIsJudgedByItsOwnRows(t *testing.T) {
	t.Parallel()
	const rows = 500
	w := newWorld(t, true)
	w.fill(newID, rows)
	w.must(w.deliver(t.Context()))
	var stores []verify.Store
	for i := range 3 {
		s := &store{world: w, rows: slices.Delete(slices.Clone(w.store.rows), i, i+1)}
		s.plant(fmt.Sprint(1000+i), fmt.Sprintf(`{"id":%d}`, 1000+i))
		stores = append(stores, verify.Store{Name: fmt.Sprint("store", i), Scanner: s, Decoder: consume.NewDecoder(w.Plans, consume.View{})})
	}
	report, err := verify.Verify(t.Context(), w.Table, stores, nil)
	w.must(err)
	for i := range stores {
		got := report.Copies[1+i]
		missing, extra := api.KeyDifference{Kind: "missing", Key: fmt.Sprintf(`{"id":%d}`, 1+i)}, api.KeyDifference{Kind: "extra", Key: fmt.Sprintf(`{"id":%d}`, 1000+i)}
		slices.SortFunc(got.Keys, func(a, b api.KeyDifference) int { return strings.Compare(a.Kind, b.Kind) })
		if got.Equal != rows-1 || fmt.Sprint(got.Keys) != fmt.Sprint([]api.KeyDifference{extra, missing}) {
			t.Errorf("store %d: %+v", i, got)
		}
	}
}

func TestDifferenceCarriesTheTopicsLiveRecord(t *testing.T) {
	t.Parallel()
	w := newWorld(t, true)
	w.fill(newID, 5)
	w.write(newID, row(2), &item{ID: 2, Note: "latest"})
	latest := w.unpublished[0]
	w.plant(&item{ID: 2, Note: "latest"}, row(6))
	_, handed := w.verify()
	slices.SortFunc(handed, func(a, b verify.Difference) int { return bytes.Compare(a.Key, b.Key) })
	want := []verify.Difference{{Key: w.key(2), Value: latest.Value, Partition: 2}, {Key: w.key(6), Partition: -1}}
	if fmt.Sprint(handed) != fmt.Sprint(want) {
		t.Fatalf("got  %v\nwant %v", handed, want)
	}
}

func TestDamageInAStore(t *testing.T) {
	t.Parallel()
	w := newWorld(t, true)
	w.fill(newID, 5)
	w.store.plant("1", `{ "b" : 20, "id": 1, "a": 10, "weight": 1.5 }`) // the same row, spelt otherwise
	w.store.plant("2", `{"id":2,"a":20,"b":41,"weight":1.5,"added":{"x":["}",1]}}`)
	w.store.plant("3", "")
	w.store.plant("7", `{"id":7}`)
	w.store.plant("8", `{"id":4}`)
	w.store.plant("stray", `{"id":"none`)
	report := w.expect([]int{2, 3, 7},
		`store different {"id":2} added b`, `store missing {"id":3}`, `store extra {"id":7}`, "store extra 8", "store extra stray")
	if n := report.Copies[1].Unrepairable; n != 2 {
		t.Fatalf("%d rows are unrepairable, want 2", n)
	}
}

func TestStrangersRecordsInTheTopic(t *testing.T) {
	t.Parallel()
	w := newWorld(t, true)
	w.fill(newID, 3)
	framed := func(key []byte) []byte { return append(schema.AppendFrame(nil, keyID), key...) }
	w.transact(kgo.TryCommit,
		&kgo.Record{Topic: topicName, Partition: 1, Key: framed(w.key(1)), Value: []byte("not Avro")},
		&kgo.Record{Topic: topicName, Partition: 2, Key: framed(w.key(2))},
		&kgo.Record{Topic: topicName, Key: framed([]byte{0xff}), Value: []byte("no key")},
		&kgo.Record{Topic: topicName, Key: []byte("another schema's key"), Value: []byte("x")})
	w.expect([]int{1, 2}, `topic different {"id":1}`, `topic missing {"id":2}`, "topic extra 0xff")
}

func TestPinLeavesOutTheColumnsThatItLacks(t *testing.T) {
	t.Parallel()
	w := newWorld(t, true)
	w.write(newID, nil, &item{ID: 1, Note: "before the pin"})
	w.write(oldID, nil, row(2))
	w.plant(row(2), &item{ID: 2, A: 20})
	w.SchemaID, w.Pinned = oldID, true
	w.expect([]int{2}, `topic different {"id":2} b`, `store different {"id":2} b`)
}

func TestKeylessTableIsAMultisetSinceItsLastLoad(t *testing.T) {
	t.Parallel()
	w := newWorld(t, false)
	w.fill(newID, 2)
	w.rows = nil
	w.write(newID, nil, nil)
	w.fill(newID, 3)
	w.fill(oldID, 2)
	w.write(newID, row(2), row(4))
	w.expect(nil)

	w.plant(row(1), row(3))
	w.plant(nil, row(3))
	report, _ := w.verify()
	for _, c := range report.Copies {
		if c.Equal != 4 || c.Missing != 2 || c.Extra != 1 || report.Resent != 1 {
			t.Errorf("want 4 equal, 2 missing and 1 extra, and one load: %+v", report)
		}
	}
}

// Writes fall between any two steps, and the pipeline lags at random. Only the
// planted difference may show.
func TestWritesRaiseNoFalseAlarmAndHideNoDamage(t *testing.T) {
	t.Parallel()
	for _, keyed := range []bool{true, false} {
		w, random := newWorld(t, keyed), rand.New(rand.NewPCG(1, 2))
		const busy = 30
		w.fill(newID, busy)
		w.plant(nil, row(busy+1))
		w.meanwhile = func() {
			for range random.IntN(3) {
				var before *item
				after := &item{ID: 1 + random.IntN(busy), A: random.IntN(2)}
				if i := slices.IndexFunc(w.rows, func(r item) bool { return r.ID == after.ID }); i >= 0 {
					if before = new(w.rows[i]); random.IntN(2) == 0 {
						after = nil
					}
				}
				w.write(newID, before, after)
			}
			if random.IntN(2) == 0 {
				w.publish()
			}
			if random.IntN(4) == 0 {
				w.must(w.deliver(t.Context()))
			}
		}
		var total api.Copy
		for range 20 {
			report, _ := w.verify()
			for _, c := range report.Copies {
				if c.Missing != 1 || c.Differences() != 1 {
					t.Fatalf("keyed %v: want the one missing row: %+v", keyed, c)
				}
				total.InFlux, total.Equal = total.InFlux+c.InFlux, total.Equal+c.Equal
			}
		}
		if total.InFlux == 0 || total.Equal == 0 {
			t.Errorf("keyed %v: want rows in flux and rows judged: %+v", keyed, total)
		}
	}
}

func TestManyDifferencesAreCountedExactlyAndHandedOverInBatches(t *testing.T) {
	t.Parallel()
	w := newWorld(t, true)
	const rows = 5001
	for id := range rows {
		w.plant(nil, row(id))
	}
	var sizes []int
	report, err := verify.Verify(t.Context(), w.Table, nil, func(batch []verify.Difference) error {
		sizes = append(sizes, len(batch))
		return nil
	})
	w.must(err)
	if c := report.Copies[0]; c.Missing != rows || len(c.Keys) != 100 || !slices.Equal(sizes, []int{5000, 1}) {
		t.Fatalf("%d missing, %d listed, batches of %v", c.Missing, len(c.Keys), sizes)
	}
}

func TestSelectJudgesEachKeyByItsLatestRecord(t *testing.T) {
	t.Parallel()
	w := newWorld(t, true)
	marked := func(id int) *item { return &item{ID: id, Note: "marked"} }
	w.fill(newID, 1)
	for id := 2; id <= 4; id++ {
		w.write(newID, nil, marked(id))
	}
	w.write(newID, row(1), marked(1))
	w.write(newID, marked(2), row(2))
	w.write(newID, marked(3), nil)
	w.publish()
	for want, match := range map[string]verify.Match{
		"[1 2 4]": nil,
		"[1 4]":   func(_ *avro.Plan, _, row []byte) bool { return bytes.Contains(row, []byte("marked")) },
	} {
		var picked []verify.Difference
		w.must(verify.Select(t.Context(), w.Table, match, func(batch []verify.Difference) error {
			picked = append(picked, batch...)
			return nil
		}))
		if got := fmt.Sprint(w.keysOf(picked)); got != want {
			t.Errorf("picked %s, want %s", got, want)
		}
	}
}

func TestOlderFindsTheLiveKeysThatALoadDidNotSend(t *testing.T) {
	t.Parallel()
	w := newWorld(t, true)
	w.fill(newID, 6)
	w.write(newID, row(1), nil)
	w.publish()
	ends, err := kadm.NewClient(w.producer).ListEndOffsets(t.Context(), topicName)
	w.must(err)
	starts := make([]int64, w.partitions)
	ends.Each(func(end kadm.ListedOffset) { starts[end.Partition] = end.Offset })

	w.write(newID, row(2), row(2))
	w.write(newID, row(3), nil)
	w.write(newID, row(4), row(4))
	w.write(newID, nil, row(7))
	w.publish()
	w.transact(kgo.TryAbort, w.record(newID, row(5), row(5)))
	var found []verify.Difference
	w.must(verify.Older(t.Context(), w.Table, starts, func(batch []verify.Difference) error {
		found = append(found, batch...)
		return nil
	}))
	if got := w.keysOf(found); !slices.Equal(got, []int{5, 6}) || found[0].Value == nil || found[1].Value == nil {
		t.Errorf("found the keys %v in %v, want 5 and 6 with their records", got, found)
	}
}
