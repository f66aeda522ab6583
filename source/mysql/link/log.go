package link

import (
	"cmp"
	"context"
	"errors"
	"strconv"
	"strings"
	"time"
)

// Point is a place in one server's binlog. The zero Point precedes all others.
type Point struct {
	File   string `json:"file"`
	Offset uint64 `json:"offset"`
}

// Before reports whether p comes before q, a place that the server named
// lately. Files with another stem are from before a change of log_bin.
func (p Point) Before(q Point) bool {
	switch {
	case p.File == q.File:
		return p.Offset < q.Offset
	case q.File == "":
		return false
	case stem(p.File) != stem(q.File):
		return true
	case len(p.File) != len(q.File):
		return len(p.File) < len(q.File)
	}
	return p.File < q.File
}

func stem(file string) string { return strings.TrimRight(file, "0123456789") }

func (p Point) String() string { return p.File + ":" + strconv.FormatUint(p.Offset, 10) }

// LogStatus is the end of the binlog, and what the server keeps out of it.
type LogStatus struct {
	End Point
	// Only and Except are binlog_do_db and binlog_ignore_db, joined by commas.
	Only, Except string
}

// LogStatus reads the end of the binlog. That is past every transaction that
// a SELECT has seen, and past some that it cannot see yet.
func (s *Server) LogStatus(ctx context.Context, c *Conn) (LogStatus, error) {
	query := "SHOW BINARY LOG STATUS"
	if s.MariaDB || s.Version < 80200 {
		query = "SHOW MASTER STATUS"
	}
	rows, err := c.Query(ctx, query)
	if err != nil {
		return LogStatus{}, s.Needs(err, "REPLICATION CLIENT", "*.*")
	}
	if len(rows) == 0 {
		return LogStatus{}, errors.New("the server has no binlog")
	}
	offset, err := strconv.ParseUint(rows[0][1], 10, 64)
	return LogStatus{End: Point{rows[0][0], offset}, Only: rows[0][2], Except: rows[0][3]}, err
}

// Holds reports whether the server has a place in its binlog or, if not, whether
// that lies before its oldest file.
func (s *Server) Holds(ctx context.Context, c *Conn, p Point) (held, purged bool, err error) {
	rows, err := c.Query(ctx, "SHOW BINARY LOGS")
	for _, row := range rows {
		if size, _ := strconv.ParseUint(row[1], 10, 64); row[0] == p.File {
			return p.Offset <= size, false, nil
		}
	}
	return false, len(rows) > 0 && p.Before(Point{File: rows[0][0]}), s.Needs(err, "REPLICATION CLIENT", "*.*")
}

// Executed returns the GTIDs that the server has committed.
func (s *Server) Executed(ctx context.Context, c *Conn) (string, error) {
	if s.MariaDB {
		return c.Value(ctx, "SELECT @@GLOBAL.gtid_binlog_pos")
	}
	return c.Value(ctx, "SELECT @@GLOBAL.gtid_executed")
}

// QuietEnd returns the end of the binlog with exactly the GTIDs before it. The
// server does not tell both at once, so exact is false if it was never still.
func (s *Server) QuietEnd(ctx context.Context, c *Conn) (end Point, gtids string, exact bool, err error) {
	// MySQL counts a transaction as owned from before it is logged until it is executed.
	const tries, question = 10, "SELECT CONCAT(@@GLOBAL.gtid_owned, @@GLOBAL.gtid_executed)"
	for try := 0; try < tries && !exact && err == nil; try++ {
		var status LogStatus
		var after string
		if gtids, err = s.Executed(ctx, c); err == nil {
			status, err = s.LogStatus(ctx, c)
		}
		if err == nil && s.MariaDB {
			after, err = s.Executed(ctx, c)
		} else if err == nil {
			after, err = c.Value(ctx, question)
		}
		end, exact = status.End, after == gtids
	}
	return end, gtids, exact, err
}

// Retention returns how long the server keeps its binlog, or nil for no limit.
func (s *Server) Retention(ctx context.Context, c *Conn) (*time.Duration, error) {
	rows, err := c.Query(ctx, "CALL mysql.rds_show_configuration")
	if err != nil && (Code(err) == 0 || s.Managed()) {
		return nil, s.Needs(err, "EXECUTE", "PROCEDURE mysql.rds_show_configuration")
	}
	for _, row := range rows {
		if len(row) > 1 && row[0] == "binlog retention hours" {
			hours, _ := strconv.Atoi(row[1]) // NULL keeps nothing
			return new(time.Duration(hours) * time.Hour), nil
		}
	}
	return s.expiry(), nil
}

// expiry is the retention that the server's own settings give. MariaDB 10.5 has
// only the one in days, and MySQL 8.0 takes either.
func (s *Server) expiry() *time.Duration {
	seconds, _ := strconv.Atoi(s.Settings["binlog_expire_logs_seconds"])
	days, _ := strconv.Atoi(s.Settings["expire_logs_days"])
	if seconds = cmp.Or(seconds, days*24*60*60); seconds == 0 || s.Settings["binlog_expire_logs_auto_purge"] == "OFF" {
		return nil
	}
	return new(time.Duration(seconds) * time.Second)
}

// Managed reports whether the server is RDS or Aurora, which ignore MySQL's own
// setting for retention.
func (s *Server) Managed() bool { return strings.HasPrefix(s.Settings["basedir"], "/rdsdbbin/") }

// SnapshotPoint returns the place that MariaDB's open consistent snapshot
// matches or, outside one, the place up to which commits are visible.
func SnapshotPoint(ctx context.Context, c *Conn) (p Point, err error) {
	rows, err := c.Query(ctx, "SHOW STATUS LIKE 'binlog_snapshot_%'")
	for _, row := range rows {
		switch strings.ToLower(row[0]) {
		case "binlog_snapshot_file":
			p.File = row[1]
		case "binlog_snapshot_position":
			p.Offset, err = strconv.ParseUint(row[1], 10, 64)
		}
	}
	return p, err
}
