package s3_test

import (
	"bytes"
	"math/rand/v2"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/parquet-go/parquet-go"

	"github.com/rowcast/rowcast/schema"
)

func (l *lake) parquetFile() *parquet.File {
	data := l.read(l.keys(l.topic.Name)[0])
	return must(parquet.OpenFile(bytes.NewReader(data), int64(len(data))))
}

func TestALargeFileHasSeveralRowGroupsAndEveryValue(t *testing.T) {
	t.Parallel()
	type blobRow struct {
		ID   int64  `parquet:"id"`
		Blob []byte `parquet:"blob,optional"`
	}
	l, random := newLake(t), rand.NewChaCha8([32]byte{})
	v := l.version(idField, schema.Field{Name: "blob", Wire: schema.WireBytes, Optional: true})
	want := make([]blobRow, 1200)
	for id := range want {
		var cell row
		if want[id].ID = int64(id); id%3 > 0 {
			want[id].Blob = make([]byte, 32<<10+id)
			must(random.Read(want[id].Blob))
			cell = row{string(want[id].Blob)}
		}
		l.change(v, "c", nil, row{id, optional(cell)})
	}
	l.drain()
	file := l.parquetFile()
	requireEqual(t, len(file.RowGroups()), 2)
	got := must(parquet.Read[blobRow](file, file.Size()))
	requireEqual(t, len(got), len(want))
	for i, r := range got {
		if r.ID != want[i].ID || !bytes.Equal(r.Blob, want[i].Blob) {
			t.Fatalf("row %d differs", i)
		}
	}
}

func TestStatisticsAreShortAndStillBoundTheValue(t *testing.T) {
	t.Parallel()
	for _, value := range []string{
		strings.Repeat("z", 500), "a" + strings.Repeat("é", 500), "ab" + strings.Repeat("\U0010FFFF", 500), strings.Repeat("\xfe\xff", 500),
	} {
		l := newLake(t)
		l.change(l.version(idField, field("item", schema.WireBytes)), "c", nil, row{1, value})
		l.drain()
		stats := l.parquetFile().Metadata().RowGroups[0].Columns[1].MetaData.Statistics
		low, high := string(stats.MinValue), string(stats.MaxValue)
		if low > value || high < value || len(low+high) > 300 || utf8.ValidString(value) && !utf8.ValidString(low+high) {
			t.Errorf("%q to %q for %.12q", low, high, value)
		}
	}
}
