package mysql

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/rowcast/rowcast/internal/api"
	"github.com/rowcast/rowcast/schema"
	"github.com/rowcast/rowcast/source"
	"github.com/rowcast/rowcast/source/mysql/catalog"
	"github.com/rowcast/rowcast/source/mysql/ddl"
	"github.com/rowcast/rowcast/source/mysql/link"
)

// inspector implements source.Inspector.
type inspector struct{ cfg Config }

// NewInspector returns an inspector that connects anew for each question.
func NewInspector(cfg Config) source.Inspector { return inspector{cfg} }

// connect returns the first server that answers.
func (i inspector) connect(ctx context.Context) (*link.Server, *link.Conn, error) {
	var failures []error
	for _, address := range i.cfg.Address {
		server, conn, err := link.Connect(ctx, i.cfg.account(address))
		if err == nil {
			return server, conn, nil
		}
		failures = append(failures, err)
	}
	return nil, nil, errors.Join(failures...)
}

// Estimate implements source.Inspector.
func (i inspector) Estimate(ctx context.Context, table schema.TableID) (int64, error) {
	_, conn, err := i.connect(ctx)
	if err != nil {
		return 0, err
	}
	defer conn.Quit()
	return link.Estimate(ctx, conn, table)
}

// Preview implements source.Inspector.
func (i inspector) Preview(ctx context.Context, script string, tables []*schema.Table) ([][]source.Change, error) {
	server, conn, err := i.connect(ctx)
	if err != nil {
		return nil, err
	}
	defer conn.Quit()
	filter := i.cfg.filter(server)
	found, err := takeInventory(ctx, server, conn, filter)
	if err != nil {
		return nil, err
	}
	known := catalog.New(filter, false)
	for db, charset := range found.charsets {
		known.LearnCharset(db, charset)
	}
	ids, definitions := make([]schema.TableID, len(tables)), make([]catalog.Definition, len(tables))
	for n, t := range tables {
		ids[n], definitions[n] = t.ID, catalog.Definition{ID: t.ID, Table: t}
	}
	known.Discover(ids, false)
	known.Learn(definitions)

	session := sessionOf(server)
	session.Mode = ddl.ParseMode(server.Settings["sql_mode"])
	m := migration{known: known, session: session, databases: slices.Sorted(maps.Keys(found.charsets))}
	return m.follow(script)
}

// Check implements source.Inspector. The tables are those of the first server that answers.
func (i inspector) Check(ctx context.Context) (findings []api.Finding, tables []*schema.Table) {
	var unreachable []api.Finding
	for _, address := range i.cfg.Address {
		server, conn, err := link.Connect(ctx, i.cfg.account(address))
		if err != nil {
			unreachable = append(unreachable, judgeConnection(i.cfg.account(address), err))
			continue
		}
		c := &check{cfg: &i.cfg, server: server, conn: conn, control: link.NewControl(server, conn)}
		if found := c.run(ctx); findings == nil {
			tables = found
		}
		c.control.Close()
		findings = append(findings, c.findings...)
	}
	for n := range unreachable {
		if findings != nil {
			unreachable[n].Level = api.LevelWarning
		}
	}
	return append(findings, unreachable...), tables
}
