package s3_test

import (
	"bytes"
	"encoding/binary"
	"strings"
	"testing"

	"github.com/rowcast/rowcast/internal/fault"
	"github.com/rowcast/rowcast/schema"
	"github.com/rowcast/rowcast/sink"
	"github.com/rowcast/rowcast/sink/s3"
)

func TestScanRefusesABlockThatClaimsGigabytes(t *testing.T) {
	l := newLake(t)
	l.cfg.Format = s3.Avro
	l.change(l.version(idField), "c", nil, row{1})
	l.drain()
	key := l.keys(l.topic.Name + "/")[0]
	file := l.read(key)
	marker := file[len(file)-16:]
	block := append(binary.AppendUvarint(nil, 3<<30), "checksum"...)
	l.put(strings.TrimPrefix(key, "cdc/"), bytes.Join([][]byte{file, {2}, schema.AppendBytes(nil, block), marker}, nil))

	err := l.newStore().Scanner(l.topic).Scan(t.Context(), func(sink.Row) error { return nil })
	requireMention(t, err, key, "larger than 256 MiB")
	requireEqual(t, fault.Is(err, fault.ForeignData), true)
}
