package ddl

import "testing"

func TestPrintedTablesAreDoubtedOrRefused(t *testing.T) {
	const (
		generated = `t ("my_row_id" bigint unsigned NOT NULL AUTO_INCREMENT INVISIBLE, "s" text, PRIMARY KEY ("my_row_id"))`
		quoted    = "\"t\" (\n  \"s\" text DEFAULT NULL\n)"
		laidOut   = "`t` (\n  `e` enum('?','a\\\\b') DEFAULT NULL\n)"
	)
	ansi := withMode(mysql, ANSI|ANSIQuotes)
	for _, c := range []struct {
		session          Session
		text             string
		printed, refused bool
	}{
		{ansi, generated, true, true},
		{ansi, `t ("s" text) START TRANSACTION`, true, true},
		{ansi, quoted, true, true},
		{ansi, `t ("s" text)`, false, false},
		{withMode(mariaDB, ParseMode("ANSI_QUOTES,ORACLE,NO_KEY_OPTIONS,NO_TABLE_OPTIONS,NO_FIELD_OPTIONS")), quoted, true, true},
		{withMode(mariaDB, MySQL40), laidOut, true, true},
		{withMode(mysql, NoBackslashEscapes), laidOut, true, true},
		{withMode(mysql, NoBackslashEscapes), `t (e ENUM('a\b'))`, false, false},
		{mysql, laidOut + " ENGINE=MyISAM DEFAULT CHARSET=utf8mb4", true, false},
		{mysql, laidOut + " ENGINE=InnoDB", true, false},
		{mysql, laidOut + " ENGINE=InnoDB DEFAULT CHARSET=utf8mb4", false, false},
	} {
		s := Parse("CREATE TABLE "+c.text, c.session)
		if _, err := s.Create("latin1"); s.Printed() != c.printed || (err != nil) != c.refused {
			t.Errorf("%s: Printed is %t, and Create gives %v", c.text, s.Printed(), err)
		}
	}
}
