package chains

import (
	"fmt"
	"slices"
	"strings"
)

func (c *Chain) newTableName() string {
	c.names++
	return fmt.Sprint(c.prefix, c.names)
}

func (c *Chain) createTable() (statement, table string) {
	table = c.newTableName()
	var names, elements []string
	for _, name := range c.several(7, c.newColumnName) {
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	column := func() string { return c.quote(c.pick(names...)) }
	for _, name := range names {
		elements = append(elements, c.quote(name)+" "+c.definition(column))
	}
	if c.oneIn(2) {
		elements = append(elements, "id "+c.any("INT|BIGINT UNSIGNED|VARCHAR(20)")+c.any(" PRIMARY KEY| NOT NULL UNIQUE|, PRIMARY KEY (id)"))
		names = append(names, "id")
	}
	if !c.oneIn(3) {
		elements = append(elements, c.several(3, func() string { return c.key(column) })...)
	}
	options := c.sometimes(2, " "+c.tableOption()) + c.sometimes(4, c.any(" |, ")+c.tableOption())
	switch {
	case !c.MariaDB:
	case c.oneIn(12):
		options += " WITH SYSTEM VERSIONING"
	case c.oneIn(24):
		elements = append(elements, "rs TIMESTAMP(6) GENERATED ALWAYS AS ROW START, re TIMESTAMP(6) AS ROW END INVISIBLE, PERIOD FOR SYSTEM_TIME (rs, re)")
		options += " WITH SYSTEM VERSIONING"
	case c.oneIn(16):
		elements = append(elements, "ps DATE, pe DATE, PERIOD FOR p (ps, pe)"+c.sometimes(2, ", UNIQUE ("+column()+", p WITHOUT OVERLAPS)"))
	}
	c.random.Shuffle(len(elements), func(i, j int) { elements[i], elements[j] = elements[j], elements[i] })
	return "CREATE TABLE " + c.sometimes(5, "IF NOT EXISTS ") + c.quote(table) + " (" + strings.Join(elements, ",\n  ") + ")" +
		options + c.sometimes(16, c.partitioning(column)), table
}

func (c *Chain) tableOption() string {
	return c.pick("DEFAULT CHARSET="+c.charset(), "CHARACTER SET "+c.charset(), "COLLATE "+c.collation(),
		c.any("ENGINE=InnoDB|ENGINE=InnoDB|ENGINE 'MyISAM'|CHARSET DEFAULT|CHARSET latin1 COLLATE latin1_bin"),
		c.any("COMMENT 'charset'|AUTO_INCREMENT=5|ROW_FORMAT=DYNAMIC|STATS_PERSISTENT=0 MAX_ROWS 9"))
}

func (c *Chain) partitioning(column func() string) string {
	return c.pick(" PARTITION BY KEY ("+column()+") PARTITIONS 2",
		" /*!50100 PARTITION BY RANGE ("+column()+") (PARTITION p0 VALUES LESS THAN (1), PARTITION p1 VALUES LESS THAN MAXVALUE) */")
}

func (c *Chain) newKeyName() string { return c.any("k1|k2|k3|K4|a|b|c_2") }

func (c *Chain) key(column func() string) string {
	part := func() string {
		return column() + c.sometimes(6, c.any("(1)|(5)|(10)")) + c.sometimes(8, c.any(" ASC| DESC"))
	}
	parts := " (" + strings.Join(c.several(2, part), ", ") + ")"
	name := c.sometimes(3, c.ifNotExists()+" "+c.newKeyName())
	constraint := c.sometimes(4, "CONSTRAINT "+c.sometimes(2, c.newKeyName()+" "))
	switch c.random.IntN(12) {
	case 0, 1:
		return constraint + "PRIMARY KEY" + parts
	case 2, 3, 4, 5:
		return constraint + c.any("UNIQUE|UNIQUE KEY|UNIQUE INDEX") + name + c.sometimes(10, " USING BTREE") + parts +
			c.sometimes(6, c.any(" USING HASH| COMMENT 'c'"))
	case 6, 7:
		return c.any("KEY|INDEX") + name + parts
	case 8:
		return c.pick("FULLTEXT"+name+" ("+column()+")", "SPATIAL INDEX"+name+" ("+column()+")", "CHECK (1 > 0)",
			c.any("UNIQUE|KEY")+name+" ((LENGTH("+column()+")))")
	}
	// Names of foreign keys must differ across a database.
	return c.sometimes(3, "CONSTRAINT "+c.newTableName()+"k ") + "FOREIGN KEY" + c.sometimes(4, " "+c.newTableName()+"x") +
		c.pick(" ("+column()+") REFERENCES parent (id)", " ("+column()+", "+column()+") REFERENCES elsewhere.parent (x, y)") +
		c.sometimes(2, " ON DELETE "+c.any("CASCADE|SET NULL|RESTRICT|NO ACTION")) + c.sometimes(3, " ON UPDATE "+c.any("CASCADE|RESTRICT"))
}

func (c *Chain) ifExists() string { return c.flavour("", c.sometimes(5, " IF EXISTS")) }

func (c *Chain) ifNotExists() string { return c.flavour("", c.sometimes(5, " IF NOT EXISTS")) }

func (c *Chain) oldColumn() Column { return c.Table.Columns[c.random.IntN(len(c.Table.Columns))] }

// columnName usually names a column of the table, but may name one that another
// clause adds, or none.
func (c *Chain) columnName() string {
	name := c.oldColumn().Name
	if c.oneIn(10) {
		return c.quote(c.newColumnName())
	}
	if c.oneIn(10) {
		name = strings.ToUpper(name)
	}
	return c.quote(name)
}

func (c *Chain) indexName() string {
	if len(c.Table.Indexes) == 0 || c.oneIn(10) {
		return c.newKeyName()
	}
	return c.quote(c.Table.Indexes[c.random.IntN(len(c.Table.Indexes))].Name)
}

func (c *Chain) alterTable() (statement, table string) {
	table = c.Table.Name
	name := c.sometimes(4, c.Database+".") + c.quote(table)
	switch c.random.IntN(60) {
	case 0:
		return "CREATE " + c.flavour("", c.sometimes(2, "OR REPLACE ")) + c.any("|UNIQUE ") + "INDEX " + c.newKeyName() + " ON " + name + " (" + c.columnName() + ")", table
	case 1:
		return "DROP INDEX " + c.indexName() + " ON " + name, table
	case 2:
		if c.oneIn(4) {
			return "TRUNCATE " + name, table
		}
		return "ALTER TABLE " + name + c.any(" TRUNCATE PARTITION p0| DROP PARTITION p0| COALESCE PARTITION 1| ADD PARTITION PARTITIONS 1"), table
	}
	clauses := c.several(4, c.clause)
	for c.oneIn(2) { // makes up for long statements being refused more often
		clauses = append(clauses, c.clause())
	}
	if all := strings.Join(clauses, ","); !c.MariaDB && strings.Contains(all, "DROP") && strings.Contains(all, "ADD") && len(c.Table.Indexes) > 0 {
		// MySQL 9.6.0 crashes on converting a table while a column of a key is dropped and added again.
		clauses = slices.DeleteFunc(clauses, func(clause string) bool { return strings.HasPrefix(clause, "CONVERT") })
	}
	if c.oneIn(25) {
		table = c.newTableName()
		clauses = append(clauses, c.any("RENAME |RENAME TO |RENAME AS ")+table)
	}
	return c.flavour("ALTER", c.sometimes(20, "SET STATEMENT max_statement_time=900 FOR ")+"ALTER"+c.sometimes(20, " IGNORE")) +
		" TABLE " + name + " " + strings.Join(clauses, ",\n  ") + c.sometimes(40, c.pick(c.partitioning(c.columnName), " REMOVE PARTITIONING")), table
}

func (c *Chain) clause() string {
	column := c.any("| COLUMN")
	place := c.sometimes(3, c.pick(" FIRST", " AFTER "+c.columnName(), " AFTER "+c.columnName()))
	added := func() string { return c.quote(c.newColumnName()) + " " + c.definition(c.columnName) }
	old := c.oldColumn()
	// A related type more often takes the values that are there.
	related := c.definitionIn(familyOf(old), c.columnName)
	switch c.random.IntN(24) {
	case 0, 1, 2, 3:
		return "ADD" + column + c.ifNotExists() + " " + added() + place
	case 4:
		return "ADD" + column + " (" + added() + ", " + c.pick(added(), c.key(c.columnName)) + ")"
	case 5, 6:
		return "DROP" + column + c.ifExists() + " " + c.columnName()
	case 7, 8, 9, 10:
		return "MODIFY" + column + " " + c.quote(old.Name) + " " + related + place
	case 11:
		return "MODIFY" + column + c.ifExists() + " " + c.columnName() + " " + c.definitionIn(c.anyFamily(), c.columnName) + place
	case 12, 13:
		return "CHANGE" + column + c.ifExists() + " " + c.quote(old.Name) + " " + c.pick(c.quote(c.newColumnName()), c.columnName()) + " " + related + place
	case 14:
		a, b := c.columnName(), c.columnName()
		return c.pick("RENAME COLUMN"+c.ifExists()+" "+a+" TO "+c.quote(c.newColumnName()),
			"RENAME COLUMN "+a+" TO "+b+", RENAME COLUMN "+b+" TO "+a,
			"DROP "+a+", ADD "+a+" "+related)
	case 15:
		return "ALTER" + column + " " + c.pick(c.quote(old.Name)+" SET DEFAULT "+c.any(familyOf(old).defaults),
			c.columnName()+c.any(" DROP DEFAULT| DROP DEFAULT| SET VISIBLE| SET INVISIBLE"))
	case 16, 17, 18:
		return "ADD " + c.key(c.columnName)
	case 19, 20:
		return c.dropKey()
	case 21:
		return c.pick(c.convert(), c.tableOption())
	case 22:
		return c.pick("RENAME INDEX "+c.indexName()+" TO "+c.newKeyName(), c.tableOption())
	}
	return c.any("FORCE|ALGORITHM=COPY|ALGORITHM=COPY|ALGORITHM=INPLACE|LOCK=SHARED|ENABLE KEYS|" +
		c.flavour("ALTER INDEX k1 INVISIBLE", "ADD SYSTEM VERSIONING|DROP SYSTEM VERSIONING|DROP PERIOD IF EXISTS FOR p"))
}

// convert keeps clear of the conversions that leave the labels of an ENUM or SET
// as ill-formed text, since the servers read their old bytes in the new set.
func (c *Chain) convert() string {
	const clause = "CONVERT TO CHARACTER SET "
	targets := []string{c.charset(), "utf8mb4", "DEFAULT", "utf8mb4 COLLATE utf8mb4_bin"}
	for _, column := range c.Table.Columns {
		plain := strings.IndexFunc(column.Type, func(r rune) bool { return r > 'z' || r == '\\' }) < 0
		switch {
		case column.DataType != "enum" && column.DataType != "set":
		case slices.Contains([]string{"ucs2", "utf16", "utf32"}, column.Charset), !plain && c.MariaDB, strings.Contains(column.Type, "?"):
			return "FORCE"
		case !plain:
			targets = []string{"latin1"}
		case len(targets) > 1:
			targets[0] = c.any("latin1|utf8|gbk")
		}
	}
	return clause + c.pick(targets...)
}

func (c *Chain) dropKey() string {
	if keys := c.Table.ForeignKeys; len(keys) > 0 && c.oneIn(2) {
		return c.any("DROP FOREIGN KEY |DROP CONSTRAINT ") + keys[c.random.IntN(len(keys))].Name
	}
	return c.pick("DROP PRIMARY KEY", c.any("DROP INDEX|DROP KEY|DROP CONSTRAINT")+c.ifExists()+" "+c.indexName())
}
