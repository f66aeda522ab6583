package mysql

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/rowcast/rowcast/internal/api"
	"github.com/rowcast/rowcast/internal/fault"
	"github.com/rowcast/rowcast/schema"
	"github.com/rowcast/rowcast/source/mysql/link"
)

const (
	oldestMySQL, oldestMariaDB = 80000, 100500
	// shortRetention is too little to outlast a night's outage.
	shortRetention = 24 * time.Hour
)

func passed(subject, message string) api.Finding {
	return api.Finding{Subject: subject, Level: api.LevelOK, Message: message}
}

// refusal returns one block for all the findings that are errors, or nil.
func refusal(findings []api.Finding) error {
	var causes, fixes []string
	for _, f := range findings {
		if f.Level == api.LevelError {
			causes, fixes = append(causes, f.Message), append(fixes, f.Fix)
		}
	}
	if causes == nil {
		return nil
	}
	return fault.Block(fault.ServerSetting, strings.Join(fixes, "; "), "%s", strings.Join(causes, "; "))
}

// judgeSettings returns a finding for each setting without which changes would be missed.
func judgeSettings(s *link.Server) []api.Finding {
	if s.Version < oldestMySQL || s.MariaDB && s.Version < oldestMariaDB {
		return []api.Finding{{
			Subject: "version", Level: api.LevelError, Message: fmt.Sprintf("%s runs version %s", s.Address, s.Settings["version"]),
			Fix: "upgrade it to MySQL 8.0 or MariaDB 10.5, or later",
		}}
	}
	var findings []api.Finding
	require := func(name, want, fix string) {
		f := passed(name, want)
		if got := s.Settings[name]; got != want {
			f.Level, f.Message, f.Fix = api.LevelError, fmt.Sprintf("%s is %s at %s, and must be %s", name, got, s.Address, want), fix
		}
		findings = append(findings, f)
	}
	set := func(name, value string) string {
		switch {
		case s.Managed():
			return fmt.Sprintf("set %s to %s in the parameter group", name, value)
		case s.MariaDB:
			return fmt.Sprintf("SET GLOBAL %s = '%s', and the same in the server's option file", name, value)
		}
		return fmt.Sprintf("SET PERSIST %s = '%s'", name, value)
	}
	enable := "start the server with log_bin in its option file, and without skip-log-bin"
	if s.Managed() {
		enable = "turn on automated backups (RDS), or set binlog_format in the cluster's parameter group (Aurora)"
	}
	require("log_bin", "ON", enable)
	require("binlog_format", "ROW", set("binlog_format", "ROW"))
	require("binlog_row_image", "FULL", set("binlog_row_image", "FULL"))
	if name := "log_replica_updates"; s.Unrelayed {
		if s.Settings[name] == "" {
			name = "log_slave_updates"
		}
		require(name, "ON", "start the replica with "+name+" in its option file, so that it logs what it applies")
	}
	return findings
}

// judgeLogged refuses the tables whose databases the server keeps out of its binlog.
func judgeLogged(status link.LogStatus, tables []schema.TableID) error {
	names := func(list, db string) bool {
		return slices.ContainsFunc(strings.Split(list, ","), func(name string) bool { return strings.EqualFold(name, db) })
	}
	for _, id := range tables {
		if status.Only != "" && !names(status.Only, id.DB) {
			return fault.Block(fault.ServerSetting, "add binlog_do_db="+id.DB+" to the server's option file", "binlog_do_db keeps %s out of the binlog", id)
		}
		if status.Only == "" && names(status.Except, id.DB) {
			return fault.Block(fault.ServerSetting, "take binlog_ignore_db="+id.DB+" out of the server's option file", "binlog_ignore_db keeps %s out of the binlog", id)
		}
	}
	return nil
}

// judgeRetention grades what link.Server.Retention returned.
func judgeRetention(s *link.Server, retention *time.Duration, err error) api.Finding {
	const subject = "binlog retention"
	f := passed(subject, "the binlog never expires")
	switch {
	case err != nil:
		f = api.Failed(subject, err, "")
		f.Level, f.Message = api.LevelWarning, "the binlog's retention is not known: "+f.Message
	case retention == nil:
	case *retention >= shortRetention:
		f.Message = fmt.Sprintf("the binlog is kept for %.0f hours", retention.Hours())
	default:
		f.Level, f.Message = api.LevelWarning, fmt.Sprintf("the binlog is kept for %s, so a longer stop loses the position", *retention)
		f.Fix = "set binlog_expire_logs_seconds to 604800"
		if s.Managed() || *retention == 0 {
			f.Fix = "CALL mysql.rds_set_configuration('binlog retention hours', 168)"
		}
	}
	return f
}

func judgeGTIDs(s *link.Server, addresses int) api.Finding {
	f := passed("gtid_mode", cmp.Or(s.Settings["gtid_mode"], "MariaDB's GTIDs"))
	if !s.GTIDs() {
		f.Level, f.Fix = api.LevelWarning, "set enforce_gtid_consistency and gtid_mode to ON"
		f.Message = "without GTIDs a failover loses the position, and loads take brief row locks"
		if addresses > 1 {
			f.Level, f.Message = api.LevelError, "a list of addresses needs GTIDs, and gtid_mode is not ON at "+s.Address
		}
	}
	return f
}
