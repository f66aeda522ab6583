package elasticsearch

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/rowcast/rowcast/sink"
)

// answer has its members in unusual orders, and documents that no sink writes.
const answer = `{"took": 1, "hits": {"total": {"value": 3}, "hits": [
	{"_index": "i", "_id": "a\"\u00e9", "_version": 9007199254740993, "_source": {"n": 0.10, "n": 1e400, "hits": {"_id": "x"}}, "sort": [0]},
	{"_source": {"text": "` + "\xff" + `"}, "_version": 2, "_id": "b"},
	{"_id": "c"}
]}, "_shards": {"total": 2, "failed": 0}, "_scroll_id": "next"}`

// readPage hands the text over a byte at a time, so that the decoder's buffer keeps moving.
func readPage(text string) (rows []string, scroll string, err error) {
	p := page{yield: func(r sink.Row) error {
		rows = append(rows, fmt.Sprintf("%s %d %s", r.ID, r.Seq, r.Doc))
		return nil
	}}
	err = p.read(iotest.OneByteReader(strings.NewReader(text)))
	return rows, p.scroll, err
}

func TestAPageYieldsDocumentsAsTheyAreStored(t *testing.T) {
	rows, scroll, err := readPage(answer)
	must(t, err)
	want := []string{`a"é 9007199254740993 {"n": 0.10, "n": 1e400, "hits": {"_id": "x"}}`, "b 2 {\"text\": \"\xff\"}", "c 0 "}
	if !slices.Equal(rows, want) || scroll != "next" {
		t.Fatalf("got %q and scroll %q, want %q", rows, scroll, want)
	}
}

func TestAnIncompletePageFails(t *testing.T) {
	for size := range len(answer) {
		if _, _, err := readPage(answer[:size]); err == nil {
			t.Fatalf("took %s", answer[:size])
		}
	}
	_, _, err := readPage(strings.Replace(answer, `"failed": 0`, `"failed": 1`, 1))
	if err == nil || !strings.Contains(err.Error(), "shards") {
		t.Fatalf("with a failed shard: %v", err)
	}
}
