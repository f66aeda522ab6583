package schema

import (
	"fmt"
	"strings"
	"testing"
)

func TestGlobInAnotherToolsFormIsRefusedWithItsSpelling(t *testing.T) {
	const other = "only wildcards are"
	for glob, want := range map[string]string{
		"shop.people": "", "*.*": "", "shop.tmp_*": "", "my?db.t?": "", "my shop.order items": "", "a.b.c": "", "shop.Sheet1$": "", "shop.é-1": "",

		"shop":                       "DB.*",
		"shop.people, shop.sessions": "[shop.people, shop.sessions]",
		"shop.a shop.b\nshop.c\n":    "[shop.a, shop.b, shop.c]",
		`shop\.a,shop\.tmp_.*`:       "[shop.a, shop.tmp_*]",
		"`shop`.`people`":            "write shop.people;",
		`"shop"."people"`:            "write shop.people;",
		"“shop.people”":              "write shop.people;",
		"shop.people\u200b":          "write shop.people;",
		" shop.people":               "write shop.people;",
		"shop.people\u00a0":          "write shop.people;",
		"shop. people":               "write shop.people;",
		"shop.people,":               "write shop.people;",
		`shop\.people`:               "write shop.people;",
		`^shop\\.people$`:            "write shop.people;",
		"shop.tmp_.*":                "write shop.tmp_*;",
		`shop.tmp\_%`:                "write shop.tmp_*;",
		`shop\..+`:                   "write shop.*;",
		`.*\.people`:                 "write *.people;",
		`shop_.*\..*`:                "write shop_*.*;",
		"shop.people, sessions":      other,
		"shop.(a|b)":                 other,
		`shop.t\d`:                   other,
		"shop.t[0-9]":                other,
		"shop.{a,b}":                 other,
		"shop.":                      other,
		".*":                         other,
	} {
		if err := CheckGlob(glob); (err == nil) != (want == "") || !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%q: got %v, want %q", glob, err, want)
		}
	}
}

func TestTableNameIsOneAndPlain(t *testing.T) {
	for name, want := range map[string]string{
		"shop.people": "", "shop.a,b (100%)": "", "my.db.t": "",

		"people":          "one table",
		"shop.*":          "one table",
		"shop.t?":         "one table",
		"shop.a, shop.b":  "one table",
		"`shop`.`people`": "write shop.people",
		`shop\.people`:    "write shop.people",
		"shop.people ":    "write shop.people",
	} {
		if err := CheckTableName(name); (err == nil) != (want == "") || !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%q: got %v, want %q", name, err, want)
		}
	}
}

func TestOddNameHasAGlob(t *testing.T) {
	for _, name := range []string{"a.b", "a,b", "(a|b)", "100%", "^a", "`a`", `a\b`, "it's", "my shop"} {
		glob := GlobFor(name) + "." + GlobFor(name)
		if err := CheckGlob(glob); err != nil || !Globs(glob).MatchString(name+"."+name) {
			t.Errorf("%q has the glob %q: %v", name, glob, err)
		}
	}
}
