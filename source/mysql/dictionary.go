package mysql

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/rowcast/rowcast/internal/fault"
	"github.com/rowcast/rowcast/schema"
	"github.com/rowcast/rowcast/source/mysql/catalog"
	"github.com/rowcast/rowcast/source/mysql/ddl"
	"github.com/rowcast/rowcast/source/mysql/link"
	"github.com/rowcast/rowcast/source/mysql/value"
)

// Definitions are read on one connection for each tablesPerConn, since each
// takes a round trip.
const tablesPerConn, maxDefinitionConns = 50, 8

// inventory is what a server holds of the captured tables, as of end at the latest.
type inventory struct {
	tables []schema.TableID
	// charsets gives the default of each database that could hold one.
	charsets map[string]string
	end      link.Point
}

// listTables returns an inventory without its end.
func listTables(ctx context.Context, c *link.Conn, filter *catalog.Filter) (inventory, error) {
	found := inventory{charsets: map[string]string{}}
	rows, err := c.Query(ctx, "SELECT SCHEMA_NAME, DEFAULT_CHARACTER_SET_NAME FROM information_schema.SCHEMATA")
	if err != nil {
		return found, err
	}
	databases := []string{"''"}
	for _, row := range rows {
		if db := filter.Fold(row[0]); filter.Covers(db) {
			found.charsets[db], databases = row[1], append(databases, link.Literal(row[0]))
		}
	}
	rows, err = c.Query(ctx, "SELECT TABLE_SCHEMA, TABLE_NAME FROM information_schema.TABLES "+
		"WHERE TABLE_TYPE IN ('BASE TABLE', 'SYSTEM VERSIONED') AND TABLE_SCHEMA IN ("+strings.Join(databases, ", ")+")")
	if err != nil {
		return found, err
	}
	for _, row := range rows {
		if id := filter.FoldID(schema.TableID{DB: row[0], Name: row[1]}); filter.Captures(id) {
			found.tables = append(found.tables, id)
		}
	}
	return found, nil
}

func takeInventory(ctx context.Context, server *link.Server, c *link.Conn, filter *catalog.Filter) (inventory, error) {
	found, err := listTables(ctx, c, filter)
	if err != nil || server.Settings["log_bin"] != "ON" {
		return found, err
	}
	status, err := server.LogStatus(ctx, c)
	if found.end = status.End; err != nil {
		return found, err
	}
	return found, judgeLogged(status, found.tables)
}

// shown is the server's answer about one table.
type shown struct {
	catalog.Definition
	// refusal is a block that concerns this table alone.
	refusal error
}

// showTables reads definitions as they are now.
func showTables(ctx context.Context, server *link.Server, control *link.Control, ids []schema.TableID) ([]shown, error) {
	answers := make([]shown, len(ids))
	conns := min(len(ids)/tablesPerConn+1, maxDefinitionConns)
	group, ctx := errgroup.WithContext(ctx)
	for first := range conns {
		group.Go(fault.Guard(func() error {
			own := control
			if first > 0 {
				own = link.NewControl(server, nil)
				defer own.Close()
			}
			return own.Use(ctx, func(c *link.Conn) (err error) {
				for i := first; i < len(ids) && err == nil; i += conns {
					answers[i], err = showTable(ctx, server, c, ids[i])
				}
				return err
			})
		}))
	}
	return answers, group.Wait()
}

func showTable(ctx context.Context, server *link.Server, c *link.Conn, id schema.TableID) (shown, error) {
	answer := shown{ID: id}
	rows, err := c.Query(ctx, "SHOW CREATE TABLE "+link.Name(id))
	switch {
	case link.Denied(err):
		answer.refusal = server.Needs(err, "SELECT", link.Name(id))
		return answer, nil
	case link.Absent(err):
		return answer, nil
	case err != nil:
		return answer, fmt.Errorf("read the definition of %s: %w", id, err)
	case len(rows) != 1 || len(rows[0]) != 2 || strings.HasSuffix(rows[0][1], " SEQUENCE=1"): // a view has more columns
		return answer, nil
	}
	session := sessionOf(server)
	session.Database, session.Shown, session.LegacyTimestamps = id.DB, true, false
	answer.Statement = rows[0][1]
	if answer.Table, err = ddl.Parse(answer.Statement, session).Create(""); err != nil {
		answer.refusal = fault.Block(fault.UnknownDefinition, "add it to `exclude`, or upgrade rowcast", "the definition of %s is not understood: %v", id, err)
	}
	return answer, nil
}

// showLabels reads the labels, by number, of a value that holds a given one.
// MariaDB can make that value in a variable. MySQL needs a row that holds it.
func showLabels(ctx context.Context, server *link.Server, c *link.Conn, id schema.TableID, column schema.Column, label int) (map[int]string, error) {
	name, number, test := value.Quote(column.Name), uint64(label+1), "+ 0 ="
	if column.Type.Kind == schema.Set {
		number, test = 1<<label, "&"
	}
	if server.MariaDB {
		text, err := c.Value(ctx, fmt.Sprintf("BEGIN NOT ATOMIC DECLARE v TYPE OF %s.%s DEFAULT %d; SELECT v; END", link.Name(id), name, number))
		if text == "" { // the column has lost the label since
			return nil, err
		}
		return map[int]string{label: text}, err
	}
	condition := fmt.Sprintf("%s %s %d", name, test, number)
	// A row is in the binlog before its commit can be seen.
	if err := c.Exec(ctx, "SET TRANSACTION ISOLATION LEVEL READ UNCOMMITTED"); err != nil {
		return nil, err
	}
	rows, err := c.Search(ctx, fmt.Sprintf("SELECT %[1]s, %[1]s | 0 FROM %s WHERE %s LIMIT 1", name, link.Name(id), condition))
	if len(rows) == 0 {
		return nil, err
	}
	if column.Type.Kind != schema.Set {
		return map[int]string{label: rows[0][0]}, nil
	}
	bits, err := strconv.ParseUint(rows[0][1], 10, 64)
	labels, texts := map[int]string{}, strings.Split(rows[0][0], ",")
	for i := range column.Type.Labels {
		if bits>>i&1 != 0 && len(texts) > 0 {
			labels[i], texts = texts[0], texts[1:]
		}
	}
	return labels, err
}
