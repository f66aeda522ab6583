package ddl

import (
	"slices"
	"strings"
	"testing"

	"github.com/rowcast/rowcast/source"
	"github.com/rowcast/rowcast/source/mysql/charset"
)

var lax = withMode(mysql, 0)

// definitionCases give what follows CREATE TABLE t and ALTER TABLE t, and the
// table that the server then has.
var definitionCases = []struct {
	session             Session
	create, alter, want string
}{
	{mysql, "(g POINT SRID 0 NOT NULL, c CHAR(2) ASCII, n INT DEFAULT (2*3) INVISIBLE, höhe DOUBLE PRECISION NOT SECONDARY)", "",
		"g point not-null; c char(2) latin1; n int =expression invisible; höhe double"},
	{mysql, "(PRIMARY KEY (n), n INT, s NATIONAL VARCHAR(3) DEFAULT _latin2 X'B3') START TRANSACTION", "",
		`n int not-null; s varchar(3) utf8mb3 ="ł"; key PRIMARY (n)`},
	{mysql, "(e ENUM(0x7A, 'b ', '😀') DEFAULT 'B', d DECIMAL(7.2), b BIT(0), y YEAR DEFAULT 1)", "",
		`e enum('z','b','😀') utf8mb4 ="b"; d decimal(7,0); b bit(1); y year ="2001"`},
	{mysql, "(d DATETIME DEFAULT NOW() DEFAULT NULL, n INT DEFAULT (1+1) DEFAULT 3)", "", "d datetime; n int =expression"},
	{mysql, "(n SERIAL NULL)", "", "n bigint unsigned auto; key n (n) unique"},
	{lax, "(v VARCHAR(20000), t TEXT DEFAULT '', u BLOB DEFAULT ('x'))", "", "v mediumtext utf8mb4; t text utf8mb4; u blob =expression"},
	{mariaDB, "(t TEXT DEFAULT 'x', u BLOB DEFAULT 'x', j JSON, i INET6 DEFAULT '2001:DB8:0::1')", "",
		`t text utf8mb4 ="x"; u blob ="78"; j longtext utf8mb4; i inet6 ="2001:db8::1"`},
	{withMode(mysql, RealAsFloat|ANSIQuotes), `("r" REAL, d DATETIME(2) DEFAULT '20-1-2 3:4:5.678', t TIME DEFAULT 101112)`, "",
		`r float; d datetime(2) ="2020-01-02 03:04:05.68"; t time ="10:11:12"`},
	{withMode(mariaDB, Oracle), "(d DATE, n NUMBER(6,1), v VARCHAR2(4) /*M! COMPRESSED */)", "", "d datetime; n decimal(6,1); v varchar(4) utf8mb4 compressed"},
	{Session{LegacyTimestamps: true}, "(a TIMESTAMP, b TIMESTAMP, c TIMESTAMP NULL)", "",
		`a timestamp not-null =expression on-update; b timestamp not-null ="0000-00-00 00:00:00"; c timestamp`},
	{mariaDB, "(id INT PRIMARY KEY UNIQUE, t TEXT UNIQUE) WITH SYSTEM VERSIONING", "",
		"id int not-null; t text utf8mb4; row_start timestamp(6) not-null internal; row_end timestamp(6) not-null internal; " +
			"DB_ROW_HASH_1 bigint unsigned internal; key PRIMARY (id,row_end); key t (t,row_end) unique hashed"},
	{Session{MariaDB: true, UTF8IsMB4: true}, "(c CHAR(1) COLLATE utf8_bin, t TEXT(0))", "", "c char(1) utf8mb4; t text utf8mb4"},
	{mysql, "(my_row_id BIGINT UNSIGNED AUTO_INCREMENT INVISIBLE PRIMARY KEY)", "ADD t TEXT(0) FIRST",
		"my_row_id bigint unsigned not-null invisible auto; t tinytext utf8mb4; key PRIMARY (my_row_id)"},
	{mysql, "(my_row_id BIGINT UNSIGNED AUTO_INCREMENT INVISIBLE PRIMARY KEY)", "ADD n INT FIRST, ENGINE=MyISAM",
		"n int; my_row_id bigint unsigned not-null invisible auto; key PRIMARY (my_row_id)"},
	{mysql, "(my_row_id BIGINT UNSIGNED AUTO_INCREMENT INVISIBLE PRIMARY KEY) /*!50100 PARTITION BY KEY () */", "ADD n INT FIRST",
		"n int; my_row_id bigint unsigned not-null invisible auto; key PRIMARY (my_row_id)"},
	{mysql, "(a INT, my_row_id BIGINT UNSIGNED AUTO_INCREMENT INVISIBLE PRIMARY KEY)", "ADD n INT",
		"a int; my_row_id bigint unsigned not-null invisible auto; n int; key PRIMARY (my_row_id)"},
	{Session{Shown: true}, "(n INT AUTO_INCREMENT, KEY (n))", "", "n int auto; key n (n)"},
	{mysql, "(e ENUM('a', 'é'))", "CONVERT TO CHARSET latin1", "e enum('a','Ã©') latin1"},
	{mysql, "(a INT, b INT, z INT)", "RENAME COLUMN a TO c, ADD n INT AFTER c", "c int; n int; b int; z int"},
	{mariaDB, "(n INT, UNIQUE (n) USING HASH)", "DISABLE KEYS", "n int; DB_ROW_HASH_1 bigint unsigned internal; key n (n) unique hashed"},
	{mariaDB, "(n INT, UNIQUE (n) USING HASH)", "FORCE", "n int; key n (n) unique"},
	{mariaDB, "(s TIMESTAMP(6) AS ROW START, e TIMESTAMP(6) AS ROW END, n INT, PERIOD FOR SYSTEM_TIME (s, e)) WITH SYSTEM VERSIONING", "DROP s, DROP e",
		"row_start timestamp(6) not-null internal; row_end timestamp(6) not-null internal; n int"},
	{mariaDB, "(s DATE, e DATE, PERIOD FOR p (s, e))", "ADD IF NOT EXISTS s INT, DROP IF EXISTS x", "s date not-null; e date not-null"},
	{mysql, "(a INT PRIMARY KEY, b BIGINT UNIQUE)", "RENAME COLUMN a TO b, RENAME COLUMN b TO a, LOCK=NONE",
		"b int not-null; a bigint; key PRIMARY (b); key b (a) unique"},
	{mysql, "(a INT, b INT, c INT AS (a + b))", "CHANGE b x CHAR(3) FIRST, ADD (y INT, KEY (y, x(2))), ALTER a SET DEFAULT 7",
		`x char(3) utf8mb4; a int ="7"; c int generated; y int; key y (y,x(2))`},
	{mysql, "(t TEXT, b BLOB) CHARSET latin1", "CONVERT TO CHARACTER SET utf8mb4, DEFAULT CHARSET ascii", "t mediumtext utf8mb4; b blob"},
	{mysql, "(a INT, FOREIGN KEY (a) REFERENCES x.p (id) ON DELETE CASCADE)", "ADD UNIQUE k (a), RENAME u",
		"a int; key k (a) unique; foreign u_ibfk_1 [a] x.p [id] on-delete"},
	{mariaDB, "(a INET6, FOREIGN KEY (a) REFERENCES x.p (id))", "ADD UNIQUE k (a)", "a inet6; key k (a) unique; foreign t_ibfk_1 [a] x.p [id]"},
	{mysql, "(e ENUM('a'), n INT, FOREIGN KEY (e) REFERENCES x.p (id))", "ADD KEY k (e, n)",
		"e enum('a') utf8mb4; n int; key k (e,n); foreign t_ibfk_1 [e] x.p [id]"},
	{mysql, "(g GEOMETRY NOT NULL, CONSTRAINT a FOREIGN KEY (g) REFERENCES p (id)) ENGINE=MyISAM", "ADD CONSTRAINT b FOREIGN KEY (g) REFERENCES p (id)",
		"g geometry not-null; key a (g) spatial; key b (g) spatial"},
	{mariaDB, "(m INT, n INT NOT NULL, KEY k (m))", "DROP KEY k, ADD UNIQUE IF NOT EXISTS k (n)", "m int; n int not-null"},
	{mariaDB, "(t TINYTEXT)", "CONVERT TO CHARSET latin1, ADD c CHAR(2), CHARSET binary", "t tinytext latin1; c binary(2)"},
	{mariaDB, "(a INT, b INT, FOREIGN KEY (a, b) REFERENCES x.p (m, n))", "RENAME COLUMN a TO b, RENAME COLUMN b TO a, ADD c INT",
		"b int; a int; c int; key a (b,a); foreign t_ibfk_1 [b a] x.p [m n]; foreign t_ibfk_1 [b b] x.p [m n]"},
	{mariaDB, "(n INT)", "ADD d DATETIME DEFAULT NOW(), ALTER d DROP DEFAULT", "n int; d datetime =expression"},
	{mariaDB, "(a INT, b INT, CONSTRAINT k FOREIGN KEY (a) REFERENCES x.p (id))", "RENAME COLUMN a TO b, RENAME COLUMN b TO a, DROP CONSTRAINT k",
		"b int; a int; key k (b); foreign k [b] x.p [id]; foreign k [a] x.p [id]"},
	{mariaDB, "(n INT AUTO_INCREMENT KEY)", "ALTER n SET DEFAULT (2*3)", "n int not-null =expression auto; key PRIMARY (n)"},
	{mysql, "(id INT PRIMARY KEY)", "ALTER id SET DEFAULT (2*3)", "id int not-null =expression; key PRIMARY (id)"},
}

func TestDefinitions(t *testing.T) {
	for _, c := range definitionCases {
		table, err := Parse("CREATE TABLE t "+c.create, c.session).Create("utf8mb4")
		if err != nil {
			t.Fatalf("%s: %v", c.create, err)
		}
		altered, err := Parse("ALTER TABLE t "+c.alter, c.session).Alter(table, "utf8mb4")
		if err != nil {
			t.Fatalf("%s: %v", c.alter, err)
		}
		if got := strings.Join(describe(altered.Table), "; "); got != c.want {
			t.Errorf("%s %s\n got %s\nwant %s", c.create, c.alter, got, c.want)
		}
	}
}

func TestEffectOnRows(t *testing.T) {
	table, err := Parse("CREATE TABLE t (id INT PRIMARY KEY, n INT, s VARCHAR(9), e ENUM('a','b'))", mysql).Create("latin1")
	if err != nil {
		t.Fatal(err)
	}
	for clauses, want := range map[string]source.Effect{
		"ADD x INT, ADD KEY (n), MODIFY id BIGINT":          0,
		"MODIFY s VARCHAR(20) CHARSET utf8mb4":              0,
		"MODIFY e ENUM('a','b','c'), MODIFY n INT NOT NULL": 0,
		"ADD x INT DEFAULT 1":                               source.AllRows,
		"DROP n":                                            source.AllRows,
		"RENAME COLUMN id TO k":                             source.AllRows,
		"MODIFY s CHAR(9)":                                  source.AllRows,
		"MODIFY id CHAR(9)":                                 source.AllRows | source.SomeRows,
		"TRUNCATE PARTITION p":                              source.SomeRows,
	} {
		if got, err := Parse("ALTER TABLE t "+clauses, mysql).Alter(table, "latin1"); err != nil || got.Effect != want {
			t.Errorf("%s has the effect %v (%v), want %v", clauses, got.Effect, err, want)
		}
	}
}

func TestCollationWithoutACharsetKeepsTheDefaultFromConverting(t *testing.T) {
	table, err := Parse("CREATE TABLE t (s CHAR(1)) CHARSET utf32", mariaDB).Create("latin1")
	if err != nil {
		t.Fatal(err)
	}
	for rest, want := range map[string]string{", COLLATE uca1400_ai_ci": "utf32", ", COLLATE DEFAULT": "utf32", " COLLATE uca1400_ai_ci": "utf8mb4"} {
		got, err := Parse("ALTER TABLE t CONVERT TO CHARSET utf8mb4"+rest, mariaDB).Alter(table, "latin1")
		if err != nil || got.Table.Charset != want || got.Table.Columns[0].Type.Charset != "utf8mb4" {
			t.Errorf("%q gives %+v (%v), want the default %s", rest, got.Table, err, want)
		}
	}
}

func TestDroppingARowEndChangesKeys(t *testing.T) {
	table, err := Parse("CREATE TABLE t (id INT PRIMARY KEY, s TIMESTAMP(6) AS ROW START, e TIMESTAMP(6) AS ROW END, "+
		"PERIOD FOR SYSTEM_TIME (s, e)) WITH SYSTEM VERSIONING", mariaDB).Create("latin1")
	if err != nil {
		t.Fatal(err)
	}
	if got, err := Parse("ALTER TABLE t DROP s, DROP e", mariaDB).Alter(table, "latin1"); err != nil || got.Effect != source.AllRows|source.SomeRows {
		t.Errorf("the effect is %v (%v)", got.Effect, err)
	}
}

func TestCopyingChangesValues(t *testing.T) {
	for _, c := range []struct {
		session          Session
		columns, clauses string
		want             source.Effect
	}{
		{lax, "born DATE", "ADD n INT", 0},
		{lax, "born DATE", "ADD n INT, RENAME u", 0},
		{lax, "born DATE, s TEXT, FULLTEXT (s)", "DISABLE KEYS", 0},
		{lax, "born DATE", "ADD n INT, ALGORITHM=COPY", source.SomeRows},
		{lax, "born DATE", "ADD n INT, ENABLE KEYS", source.SomeRows},
		{lax, "born DATE", "MODIFY id BIGINT", source.SomeRows},
		{lax, "born DATE, v INT AS (1)", "ADD n INT FIRST, CHARSET gbk", source.SomeRows},
		{lax, "born DATE, KEY k ((id + 1))", "ADD n INT, RENAME INDEX k TO l", source.SomeRows},
		{lax, "born DATE, s TEXT, FULLTEXT (s)", "ADD n INT", source.SomeRows},
		{mysql, "born DATE", "MODIFY id BIGINT", 0},
		{mysql, "at TIMESTAMP, n INT AS (HOUR(at)) STORED", "ALGORITHM=COPY", source.SomeRows},
		{mysql, "n INT AS (id + 1) STORED, born DATE", "ALGORITHM=COPY", 0},
		{mysql, "b BLOB, s VARCHAR(9) AS (b)", "CONVERT TO CHARSET utf8mb4", source.AllRows},
		{mysql, "n SERIAL NULL", "MODIFY n SERIAL", source.AllRows},
	} {
		table, err := Parse("CREATE TABLE t (id INT PRIMARY KEY, "+c.columns+")", mysql).Create("latin1")
		if err != nil {
			t.Fatal(err)
		}
		if got, err := Parse("ALTER TABLE t "+c.clauses, c.session).Alter(table, "latin1"); err != nil || got.Effect != c.want {
			t.Errorf("%s beside %s has the effect %v (%v), want %v", c.clauses, c.columns, got.Effect, err, c.want)
		}
	}
}

func TestMaintenanceChangesRowsOnlyWhereItCan(t *testing.T) {
	const optimize, repair, fulltext = "OPTIMIZE TABLE u, t", "REPAIR TABLE t QUICK", ", s TEXT, FULLTEXT (s))"
	for _, c := range []struct {
		session          Session
		statement, table string
		want             bool
	}{
		{lax, optimize, "(born DATE" + fulltext, true},
		{mysql, optimize, "(born DATETIME" + fulltext, true},
		{mysql, optimize, "(at TIMESTAMP, n INT AS (HOUR(at)) STORED" + fulltext, true},
		{mysql, optimize, "(at TIMESTAMP" + fulltext, false},
		{mysql, optimize, "(born DATE)", false},
		{mysql, optimize, "(born DATE" + fulltext + " ENGINE=MyISAM", false},
		{withMode(mysql, AllowInvalidDates), optimize, "(born DATE" + fulltext, false},
		{mariaDB, optimize, "(born DATE" + fulltext, false},
		{mysql, repair, "(born DATE" + fulltext, false},
		{mysql, repair, "(n INT) ENGINE=MyISAM", true},
		{mariaDB, repair, "(n INT) ENGINE=Aria", true},
	} {
		table, err := Parse("CREATE TABLE t "+c.table, c.session).Create("latin1")
		if err != nil {
			t.Fatal(err)
		}
		s := Parse(c.statement, c.session)
		if got := slices.Contains(s.Tables, table.ID) && s.MayChangeRows(table); got != c.want || s.Err != nil {
			t.Errorf("%s on %s gives %v (%v)", c.statement, c.table, got, s.Err)
		}
	}
}

func TestLabelsThatTheConnectionGarblesAreRefused(t *testing.T) {
	for _, c := range []struct {
		client, connection, column string
		refused                    bool
	}{
		{"utf8mb3", "utf8mb3", "ENUM('é')", false},
		{"latin1", "latin1", "ENUM('é')", false},
		{"utf8mb4", "utf8mb4", "ENUM('😀') CHARSET binary", false},
		{"utf8mb3", "utf8mb3", "ENUM('😀')", true},
		{"utf8mb4", "latin1", "ENUM('Ж')", true},
		{"binary", "binary", "ENUM('é') CHARSET latin1", true},
		{"latin1", "latin1", "ENUM('é') CHARSET binary", true},
	} {
		session := Session{Client: charset.Lookup(c.client), Connection: charset.Lookup(c.connection)}
		if _, err := Parse("CREATE TABLE t (e "+c.column+")", session).Create("utf8mb4"); (err != nil) != c.refused {
			t.Errorf("%s through %s and %s gives %v", c.column, c.client, c.connection, err)
		}
	}
}

func TestGarbledLabelsAreRefused(t *testing.T) {
	table, err := Parse("CREATE TABLE t (e ENUM('é'))", mysql).Create("latin1")
	if err != nil {
		t.Fatal(err)
	}
	if _, err := Parse("ALTER TABLE t CONVERT TO CHARSET utf8mb4", mysql).Alter(table, "latin1"); err == nil || !strings.Contains(err.Error(), "garbled") {
		t.Errorf("got %v", err)
	}
}
