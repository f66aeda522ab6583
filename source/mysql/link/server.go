package link

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/rowcast/rowcast/internal/fault"
	"github.com/rowcast/rowcast/schema"
	"github.com/rowcast/rowcast/source/mysql/value"
)

// Server is what a server said about itself when it was first reached.
type Server struct {
	Account
	// ID is MySQL's server_uuid. MariaDB has only its server_id.
	ID      string
	MariaDB bool
	// Version is spelt as in version comments: 80402.
	Version int
	// Unrelayed is set for a replica that does not log what it applies.
	Unrelayed bool
	// Grantee is the account that the server matched, quoted for GRANT.
	Grantee string
	// Settings holds the global variables that bear on capture, by name.
	Settings map[string]string
}

const settingsQuery = `SHOW GLOBAL VARIABLES WHERE Variable_name IN ('version', 'server_id', 'server_uuid', 'log_bin',
'binlog_format', 'binlog_row_image', 'binlog_row_metadata', 'gtid_mode', 'log_slave_updates', 'log_replica_updates',
'read_only', 'lower_case_table_names', 'binlog_expire_logs_seconds', 'binlog_expire_logs_auto_purge', 'old_mode',
'expire_logs_days', 'innodb_native_foreign_keys', 'explicit_defaults_for_timestamp', 'sql_mode', 'character_set_server', 'basedir')`

// Connect opens a first connection, and describes the server behind it.
func Connect(ctx context.Context, a Account) (*Server, *Conn, error) {
	c, err := dial(ctx, a)
	if err != nil {
		return nil, nil, err
	}
	s, err := Describe(ctx, a, c)
	if err != nil {
		c.Close()
		return nil, nil, err
	}
	return s, c, nil
}

// Describe asks the server behind a connection about itself.
func Describe(ctx context.Context, a Account, c *Conn) (*Server, error) {
	s := &Server{Account: a, Settings: map[string]string{}}
	if err := s.describe(ctx, c); err != nil {
		return nil, fmt.Errorf("read the settings of MySQL at %s: %w", a.Address, err)
	}
	return s, nil
}

func (s *Server) describe(ctx context.Context, c *Conn) error {
	rows, err := c.Query(ctx, settingsQuery)
	if err != nil {
		return err
	}
	for _, row := range rows {
		s.Settings[row[0]] = row[1]
	}
	var major, minor, patch int
	if _, err := fmt.Sscanf(s.Settings["version"], "%d.%d.%d", &major, &minor, &patch); err != nil {
		return fmt.Errorf("version %q: %w", s.Settings["version"], err)
	}
	s.Version = major*10000 + minor*100 + patch
	s.MariaDB = strings.Contains(s.Settings["version"], "MariaDB")
	s.ID = cmp.Or(s.Settings["server_uuid"], "mariadb-"+s.Settings["server_id"])
	if cmp.Or(s.Settings["log_replica_updates"], s.Settings["log_slave_updates"]) == "OFF" {
		if s.Unrelayed, err = s.replicates(ctx, c); err != nil {
			return err
		}
	}
	user, err := c.Value(ctx, "SELECT CURRENT_USER()")
	if name, host, ok := strings.CutLast(user, "@"); ok {
		s.Grantee = Literal(name) + "@" + Literal(host)
	}
	return err
}

func (s *Server) replicates(ctx context.Context, c *Conn) (bool, error) {
	query := "SHOW REPLICA STATUS"
	if s.MariaDB { // which asks for one more privilege there
		query = "SHOW GLOBAL STATUS WHERE Variable_name = 'Slaves_running' AND Value > 0"
	} else if s.Version < 80022 {
		query = "SHOW SLAVE STATUS"
	}
	rows, err := c.Query(ctx, query)
	if Denied(err) { // the grant is asked for where it is needed
		err = nil
	}
	return len(rows) > 0, err
}

// Dial opens another connection to the same server. Places in the binlog mean
// nothing on any other, and an address may lead to another at any time.
func (s *Server) Dial(ctx context.Context) (*Conn, error) {
	other, c, err := Connect(ctx, s.Account)
	if err == nil && other.ID != s.ID {
		c.Quit()
		return nil, fmt.Errorf("%s led to server %s, and now leads to %s", s.Address, s.ID, other.ID)
	}
	return c, err
}

// GTIDs reports whether every new transaction has a GTID.
func (s *Server) GTIDs() bool { return s.MariaDB || s.Settings["gtid_mode"] == "ON" }

// FoldsNames reports whether the names of databases and tables ignore case.
func (s *Server) FoldsNames() bool { return s.Settings["lower_case_table_names"] != "0" }

// ReadOnly reports whether the server refuses writes, as a replica does.
func (s *Server) ReadOnly() bool { return s.Settings["read_only"] != "OFF" }

// UTF8IsMB4 reports whether the name utf8 stands for utf8mb4, as it may on MariaDB.
func (s *Server) UTF8IsMB4() bool {
	return s.MariaDB && s.Version >= 100601 && !strings.Contains(s.Settings["old_mode"], "UTF8_IS_UTF8MB3")
}

// LogsCascades reports whether the actions of foreign keys write row events.
func (s *Server) LogsCascades() bool { return s.Settings["innodb_native_foreign_keys"] == "OFF" }

// Grant returns the statement that gives the account a privilege.
func (s *Server) Grant(privilege, on string) string {
	return fmt.Sprintf("GRANT %s ON %s TO %s", privilege, on, s.Grantee)
}

// Needs turns a refusal for want of a privilege into a block that names the
// grant. It returns any other error as it is.
func (s *Server) Needs(err error, privilege, on string) error {
	if !Denied(err) {
		return err
	}
	return fault.Block(fault.ServerSetting, s.Grant(privilege, on), "%s lacks the %s privilege on %s", s.Grantee, privilege, on)
}

// Name quotes a table's name.
func Name(id schema.TableID) string { return value.Quote(id.DB) + "." + value.Quote(id.Name) }

// About is the condition that picks a table from an information_schema view.
func About(id schema.TableID) string {
	return "TABLE_SCHEMA = " + Literal(id.DB) + " AND TABLE_NAME = " + Literal(id.Name)
}

// Estimate returns the server's guess at a table's number of rows.
func Estimate(ctx context.Context, c *Conn, id schema.TableID) (int64, error) {
	// MySQL would answer from statistics up to a day old.
	if err := c.Exec(ctx, "SET @rowcast = 1 /*!80003 , information_schema_stats_expiry = 0 */"); err != nil {
		return 0, err
	}
	text, err := c.Value(ctx, "SELECT TABLE_ROWS FROM information_schema.TABLES WHERE "+About(id))
	rows, _ := strconv.ParseInt(text, 10, 64) // NULL is no estimate
	return rows, err
}
