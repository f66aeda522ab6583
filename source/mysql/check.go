package mysql

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/rowcast/rowcast/internal/api"
	"github.com/rowcast/rowcast/schema"
	"github.com/rowcast/rowcast/source/mysql/binlog"
	"github.com/rowcast/rowcast/source/mysql/catalog"
	"github.com/rowcast/rowcast/source/mysql/link"
	"github.com/rowcast/rowcast/source/mysql/snapshot"
	"github.com/rowcast/rowcast/source/mysql/value"
)

// check tries on one server all that a pipeline will do there.
type check struct {
	cfg      *Config
	server   *link.Server
	conn     *link.Conn
	control  *link.Control
	findings []api.Finding
}

func judgeConnection(a link.Account, err error) api.Finding {
	const insecureTransport = 3159
	f := api.Failed("MySQL at "+a.Address, err, "")
	switch link.Code(err) {
	case mysql.ER_ACCESS_DENIED_ERROR:
		f.Fix = fmt.Sprintf("mend `user`, `password` or `tls`, or CREATE USER %s IDENTIFIED BY '...'", link.Literal(a.User))
	case insecureTransport:
		f.Fix = "add a `tls:` block, since the server has require_secure_transport on"
	default:
		f.Fix = "check `address` and `tls`, and that the server is up"
	}
	return f
}

func (c *check) add(findings ...api.Finding) { c.findings = append(c.findings, findings...) }

// try records whether a privilege worked.
func (c *check) try(subject string, err error) {
	if err != nil {
		c.add(api.Failed(subject, err, ""))
	} else {
		c.add(passed(subject, "granted"))
	}
}

func (c *check) run(ctx context.Context) []*schema.Table {
	s := c.server
	c.add(passed("MySQL at "+s.Address, fmt.Sprintf("version %s, as %s", s.Settings["version"], s.Grantee)))
	c.add(judgeSettings(s)...)
	if s.Settings["log_bin"] == "ON" {
		retention, err := s.Retention(ctx, c.conn)
		c.add(judgeGTIDs(s, len(c.cfg.Address)), judgeRetention(s, retention, err))
		c.replication(ctx)
	}
	filter := c.cfg.filter(s)
	found, err := takeInventory(ctx, s, c.conn, filter)
	if err != nil {
		if f := api.Failed("tables", err, ""); !slices.ContainsFunc(c.findings, func(old api.Finding) bool { return old.Message == f.Message }) {
			c.add(f)
		}
	}
	if err == nil {
		c.patterns(found)
		c.exclusions(ctx)
	}
	tables := c.definitions(ctx, filter, found.tables)
	c.reading(ctx, tables)
	return tables
}

func (c *check) replication(ctx context.Context) {
	status, err := c.server.LogStatus(ctx, c.conn)
	c.try("REPLICATION CLIENT", err)
	options := binlog.Options{From: status.End, ReplicaID: c.cfg.serverID("") ^ 1<<29}
	if status.End.File == "" { // a refused place still shows the grant
		options.From.File = "unknown"
	}
	dump, _, err := binlog.Open(ctx, c.server, options)
	if err == nil {
		dump.Close()
	} else if binlog.Refused(err) {
		err = nil
	}
	c.try("REPLICATION SLAVE", err)
}

// patterns reports each entry of `tables` that matches nothing. The server does
// not list the tables that an account may not read.
func (c *check) patterns(found inventory) {
	level := api.LevelWarning
	if len(found.charsets) == 0 {
		level = api.LevelError // not even a database
	}
	for _, pattern := range c.cfg.Tables {
		filter := catalog.NewFilter([]string{pattern}, nil, c.server.FoldsNames())
		if !slices.ContainsFunc(found.tables, filter.Captures) {
			c.add(api.Finding{
				Subject: "tables", Level: level, Message: fmt.Sprintf("%s matches no table that %s can see", pattern, c.server.Grantee),
				Fix: "mend its spelling, or " + c.server.Grant("SELECT, LOCK TABLES", grantable(pattern)),
			})
		}
	}
}

// exclusions reports each entry of `exclude` that leaves nothing out, as a misspelt one would.
func (c *check) exclusions(ctx context.Context) {
	if len(c.cfg.Exclude) == 0 {
		return
	}
	all, err := listTables(ctx, c.conn, catalog.NewFilter(c.cfg.Tables, nil, c.server.FoldsNames()))
	if err != nil {
		c.add(api.Failed("exclude", err, ""))
		return
	}
	for _, pattern := range c.cfg.Exclude {
		filter := catalog.NewFilter(c.cfg.Tables, []string{pattern}, c.server.FoldsNames())
		if !slices.ContainsFunc(all.tables, func(id schema.TableID) bool { return !filter.Captures(id) }) {
			c.add(api.Finding{
				Subject: "exclude", Level: api.LevelWarning, Message: pattern + " matches none of the tables that `tables` does",
				Fix: "mend its spelling and case, unless it is for a table to come",
			})
		}
	}
}

// definitions reads the tables, and the ancestors that cascade into them.
func (c *check) definitions(ctx context.Context, filter *catalog.Filter, ids []schema.TableID) (tables []*schema.Table) {
	known := catalog.New(filter, !c.server.LogsCascades())
	known.Discover(ids, false)
	for due := known.TakeDue(); len(due) > 0; due = known.TakeDue() {
		answers, err := showTables(ctx, c.server, c.control, due)
		if err != nil {
			c.add(api.Failed("tables", err, ""))
			return tables
		}
		var definitions []catalog.Definition
		for _, answer := range answers {
			if answer.refusal == nil {
				definitions = append(definitions, answer.Definition)
				continue
			}
			f := api.Failed(answer.ID.String(), answer.refusal, "")
			if !filter.Captures(answer.ID) {
				f.Level, f.Message = api.LevelWarning, f.Message+", whose changes cascade into a captured table"
			}
			c.add(f)
		}
		for _, change := range known.Learn(definitions) {
			tables = append(tables, change.Table)
		}
	}
	return tables
}

// reading tries the grants that loads need, without reading or locking a row.
func (c *check) reading(ctx context.Context, tables []*schema.Table) {
	var failures []api.Finding
	lockable := map[string]bool{}
	for _, t := range tables {
		err := c.conn.Exec(ctx, "SELECT * FROM "+link.Name(t.ID)+" LIMIT 0")
		if err != nil {
			failures = append(failures, api.Failed(t.ID.String(), c.server.Needs(err, "SELECT", link.Name(t.ID)), ""))
		}
		if db := value.Quote(t.ID.DB); !lockable[db] && snapshot.NeedsLock(c.server, t) {
			// The server checks the grant before it looks for the table.
			lockable[db] = true
			if err := c.conn.Exec(ctx, "LOCK TABLES "+db+".`rowcast: no such table` READ"); link.Code(err) == mysql.ER_DBACCESS_DENIED_ERROR {
				f := api.Failed(t.ID.String(), c.server.Needs(err, "LOCK TABLES", db+".*"), "")
				f.Message += ", which the load of a table without a key of whole columns needs"
				failures = append(failures, f)
			}
		}
	}
	if c.add(failures...); failures == nil && len(tables) > 0 {
		c.add(passed("SELECT", fmt.Sprintf("granted on the %d tables that match", len(tables))))
	}
}

// grantable returns what GRANT must name to cover a pattern of `tables`.
func grantable(pattern string) string {
	db, _, _ := strings.Cut(pattern, ".")
	if db == "*" {
		return "*.*"
	}
	return value.Quote(strings.NewReplacer("*", "%", "?", "_").Replace(db)) + ".*"
}
