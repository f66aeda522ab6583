//go:build e2e

package value_test

import (
	"database/sql"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/rowcast/rowcast/schema"
	"github.com/rowcast/rowcast/source"
	"github.com/rowcast/rowcast/source/mysql/ddl"
	"github.com/rowcast/rowcast/source/mysql/link"
	"github.com/rowcast/rowcast/source/mysql/value"
	"github.com/rowcast/rowcast/test/servers"
)

func TestMySQL84(t *testing.T) { suite(t, servers.MySQL84) }

func suite(t *testing.T, version servers.Version) {
	db := servers.Own(t, servers.StartMySQL, servers.MySQLOptions{Version: version, Flags: []string{"--default-time-zone=+05:45"}})
	tests := map[string]func(*harness){"types": testTypes, "keys": testKeys, "thin": testThinImages, "labels": testLabels}
	if version == servers.MariaDB {
		tests["old_temporals"], tests["versioning"], tests["premature"] = testOldTemporals, testVersioning, testPrematureColumns
		tests["overwritten"], tests["short_years"] = testOverwrittenColumns, testShortYears
	} else {
		tests["json"], tests["partial_json"] = testJSON, testPartialJSON
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) { test(newHarness(t, db, "test_"+name)) })
	}
}

// harness writes and checks through another driver, and reads the binlog and
// result rows with the package.
type harness struct {
	*testing.T
	database string
	writer   *sql.Conn
	server   *link.Server
	reader   *link.Conn
	from     link.Point // where the binlog was last read to
}

func (h *harness) ok(err error) {
	h.Helper()
	must(0, err)(h)
}

func newHarness(t *testing.T, db *servers.MySQL, database string) *harness {
	pool := must(db.Open(""))(t)
	t.Cleanup(func() { _ = pool.Close() })
	h := &harness{T: t, database: database, writer: must(pool.Conn(t.Context()))(t)}
	t.Cleanup(func() { _ = h.writer.Close() })
	h.exec("CREATE DATABASE " + database + " CHARSET utf8mb4; USE " + database + "; SET sql_mode = 'ALLOW_INVALID_DATES', time_zone = '+00:00'")
	var err error
	h.server, h.reader, err = link.Connect(t.Context(), link.Account{Address: db.Addr, User: "root"})
	h.ok(err)
	t.Cleanup(h.reader.Close)
	h.ok(h.reader.Exec(t.Context(), value.Session))
	h.from = must(h.server.LogStatus(t.Context(), h.reader))(t).End
	return h
}

func (h *harness) exec(statements string) {
	h.Helper()
	if _, err := h.writer.ExecContext(h.Context(), statements); err != nil {
		h.Fatalf("%.300s: %v", statements, err)
	}
}

func (h *harness) create(name, columns string) *schema.Table {
	h.Helper()
	statement := "CREATE TABLE " + name + " " + columns
	h.exec(statement)
	session := ddl.Session{MariaDB: h.server.MariaDB, Version: h.server.Version, Database: h.database}
	return must(ddl.Parse(statement, session).Create("utf8mb4"))(h)
}

// selected returns the rows as the server prints them, in the form of render.
func (h *harness) selected(t *schema.Table, rest string) (texts [][]string) {
	h.Helper()
	var list []string
	for _, c := range t.Columns {
		switch name := value.Quote(c.Name); {
		case c.Internal:
			list = append(list, "'absent'")
		case c.Type.Kind == schema.Float || c.Type.Kind == schema.Double:
			list = append(list, "CAST("+name+" AS DOUBLE)")
		case c.Type.Kind == schema.Year || c.Type.Kind == schema.Decimal:
			list = append(list, name+"+0") // without ZEROFILL
		default:
			list = append(list, name)
		}
	}
	rows, err := h.writer.QueryContext(h.Context(), "SELECT "+strings.Join(list, ",")+" FROM "+link.Name(t.ID)+" "+rest)
	h.ok(err)
	defer func() { _ = rows.Close() }()
	for rows.Next() {
		cells, targets := make([]sql.NullString, len(list)), make([]any, len(list))
		for i := range cells {
			targets[i] = &cells[i]
		}
		h.ok(rows.Scan(targets...))
		row := make([]string, len(list))
		for i, cell := range cells {
			row[i] = cell.String
			if kind := t.Columns[i].Type.Kind; !cell.Valid {
				row[i] = "NULL"
			} else if kind == schema.Float || kind == schema.Double {
				row[i] = fmt.Sprint(must(strconv.ParseFloat(cell.String, 64))(h))
			}
		}
		texts = append(texts, row)
	}
	h.ok(rows.Err())
	return texts
}

func (h *harness) query(t *schema.Table, q *value.Query, rest string, each func(packet []byte) error) {
	h.Helper()
	if err := h.reader.Select(h.Context(), "SELECT "+q.Columns()+" FROM "+link.Name(t.ID)+" "+rest, each); err != nil {
		h.Fatalf("%.300s: %v", rest, err)
	}
}

func (h *harness) snapshot(t *schema.Table, rest string) *source.Batch {
	h.Helper()
	q, b := must(value.NewQuery(t, nil, nil))(h), &source.Batch{Table: t}
	h.query(t, q, rest, func(packet []byte) error { return q.Append(b, packet) })
	return b
}

// event is a rows event with its TABLE_MAP.
type event struct {
	kind     value.Event
	tableMap *value.TableMap
	mapBody  []byte
	body     []byte
}

var eventKinds = map[byte]value.Event{
	23: value.Write, 24: value.Update, 25: value.Delete, 30: value.Write, 31: value.Update, 32: value.Delete, 39: value.PartialUpdate,
}

// events returns those that were logged since the last call.
func (h *harness) events() (events []event) {
	const header, checksum, postHeader, tableMapEvent, firstV2, nonBlocking = 19, 4, 8, 19, 30, 1
	conn := must(h.server.Dial(h.Context()))(h)
	defer conn.Close()
	h.ok(conn.Exec(h.Context(), "SET @master_binlog_checksum = 'CRC32', @source_binlog_checksum = 'CRC32', @mariadb_slave_capability = 4"))
	command := binary.LittleEndian.AppendUint32([]byte{mysql.COM_BINLOG_DUMP}, uint32(h.from.Offset))
	h.ok(conn.Send(append(append(command, nonBlocking, 0, 99, 0, 0, 0), h.from.File...), time.Minute))
	h.from = must(h.server.LogStatus(h.Context(), h.reader))(h).End
	var tableMap *value.TableMap
	var mapBody []byte
	for {
		packet, err := conn.Packet()
		if errors.Is(err, io.EOF) {
			return events
		}
		h.ok(err)
		code, body := packet[1+4], packet[1+header:len(packet)-checksum]
		if kind, isRows := eventKinds[code]; isRows {
			if body = body[postHeader:]; code >= firstV2 {
				body = body[binary.LittleEndian.Uint16(body):]
			}
			events = append(events, event{kind, tableMap, mapBody, slices.Clone(body)})
		} else if code == tableMapEvent {
			body = body[postHeader:]
			body = body[body[0]+2:] // the database
			mapBody = slices.Clone(body[body[0]+2:])
			tableMap = must(value.ParseTableMap(mapBody, h.server.MariaDB))(h)
		}
	}
}

// decode returns every image of the events, and each row's operation.
func (h *harness) decode(t *schema.Table, events []event) (b *source.Batch, ops string) {
	h.Helper()
	b = &source.Batch{Table: t}
	var rows, skipping value.Rows
	for _, e := range events {
		plan := must(value.Compile(t, nil, e.tableMap))(h)
		h.ok(errors.Join(rows.Reset(plan, e.kind, e.body), skipping.Reset(plan, e.kind, e.body)))
		for rows.More() {
			ops += strings.ReplaceAll(string(rune(rows.Op())), "\x00", "-")
			h.ok(errors.Join(rows.Next(b), skipping.Skip()))
		}
		if skipping.More() {
			h.Fatal("Skip and Next disagree on the rows of an event")
		}
	}
	return b, ops
}

func (h *harness) requireRows(what string, b *source.Batch, want [][]string) {
	h.Helper()
	if b.Images() != len(want) || len(want) == 0 {
		h.Fatalf("%s has %d images, want %d", what, b.Images(), len(want))
	}
	wrong := 0
	for image := range want {
		for i, got := range render(b, image) {
			if got != want[image][i] {
				h.Errorf("%s, row %d, %.60s: got %.200q, want %.200q", what, image, b.Table.Columns[i].Type, got, want[image][i])
				if wrong++; wrong > 20 {
					h.FailNow()
				}
			}
		}
	}
}

// requireBothWays checks the inserts since the last look at the binlog.
func (h *harness) requireBothWays(t *schema.Table) []event {
	h.Helper()
	events := h.events()
	logged, _ := h.decode(t, events)
	read, want := h.snapshot(t, "ORDER BY id"), h.selected(t, "ORDER BY id")
	h.requireRows("the binlog", logged, want)
	h.requireRows("the snapshot", read, want)
	if !slices.Equal(logged.Data, read.Data) || !slices.Equal(logged.Ends, read.Ends) || !slices.Equal(logged.Verbatim, read.Verbatim) {
		h.Error("the binlog and the snapshot give different bytes")
	}
	return events
}
