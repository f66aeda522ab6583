package mysql

import (
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/rowcast/rowcast/source"
	"github.com/rowcast/rowcast/source/mysql/binlog"
	"github.com/rowcast/rowcast/source/mysql/link"
)

// mark is the position of the last Commit. It changes only just before one.
type mark struct {
	// log identifies point's file; see logID.
	log   string
	point link.Point
	// gtids is nil on a server without them.
	gtids  *binlog.Set
	millis int64
	// unsettled is the end of the binlog as a dump by GTID found it. Until then
	// gtids may hold transactions that lie beyond point, which is no place to
	// resume from.
	unsettled link.Point
	split     split
}

// logID names one binlog file among all that ever had its name: on other
// servers, and on this one before a reset.
func logID(server *link.Server, file *binlog.Event) string {
	return fmt.Sprintf("%s/%d", server.ID, file.Time)
}

func (m *mark) settled() bool { return !m.point.Before(m.unsettled) }

// Position implements source.Mark.
func (m *mark) Position() source.Position {
	p := source.Position{File: m.point.File, Offset: m.point.Offset}
	if m.settled() {
		p.Server = m.log
	}
	if m.gtids != nil {
		p.GTIDs = m.gtids.String()
	}
	if m.millis != 0 {
		p.Time = time.UnixMilli(m.millis).UTC()
	}
	p.Transaction, p.Rows = m.split.spell()
	return p
}

// split is a transaction of which a part has been emitted. The zero split is none.
type split struct {
	// name is its GTID, or else where it starts.
	name   string
	counts counts
}

// counts holds a number of rows for each table. Counted so, a place in a
// transaction stays the same on a replica, whose events may be cut differently,
// and after a change to the list of tables.
type counts []count

type count struct {
	table string
	rows  int64
}

// statements stands for a table, under which DDL is counted.
const statements = "ddl"

func (c *counts) of(table string) *int64 {
	for i, counted := range slices.Backward(*c) {
		if counted.table == table {
			return &(*c)[i].rows
		}
	}
	*c = append(*c, count{table: table})
	return &(*c)[len(*c)-1].rows
}

// spell returns the split as NAME?TABLE=ROWS&..., and its total of rows.
func (s split) spell() (text string, rows int64) {
	if s.name == "" {
		return "", 0
	}
	values := url.Values{}
	for _, c := range s.counts {
		values.Set(c.table, strconv.FormatInt(c.rows, 10))
		if c.table != statements {
			rows += c.rows
		}
	}
	return s.name + "?" + values.Encode(), rows
}

func parseSplit(text string) (s split, err error) {
	name, query, ok := strings.CutLast(text, "?")
	if !ok {
		return s, nil
	}
	s.name = name
	values, err := url.ParseQuery(query)
	for table := range values {
		if err == nil {
			*s.counts.of(table), err = strconv.ParseInt(values.Get(table), 10, 64)
		}
	}
	return s, err
}

// start is the value of start_at. The zero start is the end of the binlog.
type start struct {
	point link.Point
	gtids string
}

func parseStart(text string) (start, error) {
	if text = strings.TrimSpace(text); text == "" || text == "now" {
		return start{}, nil
	}
	for _, mariaDB := range []bool{false, true} {
		if _, err := binlog.ParseSet(text, mariaDB); err == nil {
			return start{gtids: text}, nil
		}
	}
	file, offset, _ := strings.Cut(text, ":")
	if n, err := strconv.ParseUint(offset, 10, 63); err == nil && strings.Contains(file, ".") {
		return start{point: link.Point{File: file, Offset: max(n, binlog.FirstEvent)}}, nil
	}
	return start{}, fmt.Errorf("%q is not `now`, a GTID set, or a file and offset such as binlog.000012:4", text)
}
