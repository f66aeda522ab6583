package s3_test

import (
	"bytes"
	"encoding/binary"
	"fmt"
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

// scanLines adds a file of JSON lines to a table's folder, and returns its rows.
func scanLines(t *testing.T, lines ...string) (rows []string, err error) {
	l := newLake(t)
	l.cfg.Format = s3.JSONLines
	l.change(l.version(idField), "c", nil, row{0})
	l.drain()
	l.put(l.topic.Name+"/dt=2026-03-01/other.jsonl", []byte(strings.Join(lines, "\n")))
	err = l.newStore().Scanner(l.topic).Scan(t.Context(), func(r sink.Row) error {
		if string(r.ID) != "0" {
			rows = append(rows, fmt.Sprintf("%d %t %s %s", r.Seq, r.Deleted, r.ID, r.Doc))
		}
		return nil
	})
	return rows, err
}

func TestScanSeesThroughAnotherProgramsSpelling(t *testing.T) {
	t.Parallel()
	rows, err := scanLines(t,
		`{"id":1,"item":"é/\u0009","at":{"srid":0,"wkb":"AQ=="},"note":null,"_op":"c","_seq":5,"_ts":"2026-03-01T12:00:00.000Z"}`,
		`{ "_seq": 5, "_op": "\u0063", "at": { "wkb": "AQ==", "srid": 0 }, "it\u0065m": "\u00e9\/\t", "id": 1 }`,
		`{"id":2,"_op":"d","_seq":6}`,
		`{"no":2,"_op":"d","_seq":7}`,
		`{"id":null,"_op":"c","_seq":8,"_verbatim":{"id":"0000-00-00","due":"1987-00-00"}}`,
	)
	requireEqual(t, err, nil)
	same := `5 false 1 {"at":{"srid":0,"wkb":"AQ=="},"id":1,"item":"é/\u0009"}`
	requireEqual(t, rows, []string{same, same, `6 true 2 {"id":2}`, `8 false "0000-00-00" {"_verbatim":{"due":"1987-00-00","id":"0000-00-00"}}`})
}

func TestScanRefusesALineThatIsNoRow(t *testing.T) {
	t.Parallel()
	for _, line := range []string{
		`[1]`, `{}`, `{"id":1,"_op":"c","_seq":1`, `{"id":1,"_op":"c"}`, `{"id":1,"_op":"c","_seq":"1"}`, `{"id":1,"_op":"","_seq":1}`, `{"id":1,"_op":null,"_seq":1}`,
	} {
		_, err := scanLines(t, line)
		requireMention(t, err, "other.jsonl", "not a JSON object with _op and _seq")
		requireEqual(t, fault.Is(err, fault.ForeignData), true)
	}
}

func TestAKeyThatIsAZeroDateIsScannedByItsText(t *testing.T) {
	eachFormat(t, func(t *testing.T, l *lake) {
		key := field("id", schema.WireDate)
		key.Optional = true
		l.change(l.version(key), "c", nil, row{optional(nil)}, "after.id", "0000-00-00")
		l.drain()
		var ids []string
		requireEqual(t, l.newStore().Scanner(l.topic).Scan(t.Context(), func(r sink.Row) error {
			ids = append(ids, string(r.ID))
			return nil
		}), nil)
		requireEqual(t, ids, []string{`"0000-00-00"`})
		l.requireScanAgrees()
	})
}

func TestRowsThatLackTheKeyAreNotTakenForAnEmptyTable(t *testing.T) {
	t.Parallel()
	l := newLake(t)
	v := l.version(idField, itemField)
	l.insert(v, 1)
	l.topic.Key = []string{"order_id"}
	requireMention(t, l.newStore().Scanner(l.topic).Expect(new(l.decode(l.log[0])), func(sink.Row) error { return nil }), "order_id")
	_, err := l.hive(v)
	requireMention(t, err, "order_id")
}
