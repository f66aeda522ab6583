package schema

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// Globs compiles patterns, in which * stands for any text and ? for one
// character, into an expression that matches what any of them does.
func Globs(patterns ...string) *regexp.Regexp {
	wildcards := strings.NewReplacer(`\*`, ".*", `\?`, ".")
	parts := make([]string, len(patterns))
	for i, pattern := range patterns {
		parts[i] = wildcards.Replace(regexp.QuoteMeta(strings.ToValidUTF8(pattern, "?")))
	}
	return regexp.MustCompile("(?s)^(?:" + strings.Join(parts, "|") + ")$")
}

// The marks of other tools' ways to name tables. Each would match nothing, so
// that what was to be left out would be published.
var (
	severalNames = regexp.MustCompile(`(?s)\..*[,;|\s].*\.`)
	separator    = regexp.MustCompile(`[,;|\s]+`)
	padding      = regexp.MustCompile(`^[\s\p{Z}\p{Cf},;]+|[\s\p{Z}\p{Cf},;]+$|[\s\p{Z}]*(\.)[\s\p{Z}]*`)
	quoting      = regexp.MustCompile(fmt.Sprintf(`^[%[1]s]|[%[1]s]$|[%[1]s]?(\.)[%[1]s]?`, quotes))
	escaping     = regexp.MustCompile(`\\+([._])`)
	anchoring    = regexp.MustCompile(`^\^(.*?)\$?$`)
	anyText      = regexp.MustCompile(`\.[*+]|%`)
)

const quotes = "`'\"‘’“”"

// notInGlob can be in a table's name, but more often is a regular expression's or a list's.
const notInGlob = "\\`,|()[]{}"

// GlobFor returns a pattern that CheckGlob takes for a database's or a table's name.
func GlobFor(name string) string {
	return strings.Map(func(r rune) rune {
		if strings.ContainsRune(notInGlob+quotes+".%^;", r) {
			return '?'
		}
		return r
	}, name)
}

// CheckGlob refuses a pattern over db.table that does not mean what it seems to.
func CheckGlob(glob string) error {
	const odd = "; where a name has a dot or a symbol, put ? for it"
	if !strings.Contains(glob, ".") {
		return fmt.Errorf("%q is not db.table; write DB.TABLE, or DB.* for a whole database", glob)
	}
	mended := respellGlob(glob)
	if severalNames.MatchString(mended) {
		names := separator.Split(unpad(glob), -1)
		for i, name := range names {
			names[i] = respellGlob(name)
		}
		if !slices.ContainsFunc(names, func(name string) bool { return !plainGlob(name) }) {
			return fmt.Errorf("%q is read as one name; write a list: [%s]%s", glob, strings.Join(names, ", "), odd)
		}
	}
	switch {
	case !plainGlob(mended):
		return fmt.Errorf("%q is not a glob over db.table, whose only wildcards are * and ?; list each name or glob, as in [shop.people, shop.tmp_*]%s", glob, odd)
	case mended != glob:
		return fmt.Errorf("%q would be matched letter for letter, but for * and ?; write %s%s", glob, mended, odd)
	}
	return nil
}

// CheckTableName refuses what is not one db.table. No wildcard can stand in for
// an odd character here, so it lets more of them pass than CheckGlob.
func CheckTableName(name string) error {
	switch mended := respell(name); {
	case !hasBothParts(mended) || strings.ContainsAny(name, "*?") || severalNames.MatchString(mended):
		return fmt.Errorf("name one table as db.table, with no wildcard, not %q", name)
	case mended != name:
		return fmt.Errorf("%q would be matched letter for letter; write %s", name, mended)
	}
	return nil
}

func hasBothParts(name string) bool {
	db, table, _ := strings.Cut(name, ".")
	return db != "" && table != ""
}

func plainGlob(glob string) bool {
	return hasBothParts(glob) && !strings.ContainsAny(glob, notInGlob) && !severalNames.MatchString(glob)
}

func unpad(name string) string { return padding.ReplaceAllString(name, "$1") }

// respell takes away what SQL and regular expressions put around a name.
func respell(name string) string {
	name = anchoring.ReplaceAllString(unpad(name), "$1")
	return escaping.ReplaceAllString(quoting.ReplaceAllString(name, "$1"), "$1")
}

// respellGlob also turns their wildcards into *.
func respellGlob(glob string) string {
	glob = strings.Replace(respell(glob), ".*.", "*.", 1)
	if rest, ok := strings.CutPrefix(glob, ".*"); ok {
		glob = "*" + rest
	}
	db, table, found := strings.Cut(glob, ".")
	if !found {
		return glob
	}
	return anyText.ReplaceAllString(db, "*") + "." + anyText.ReplaceAllString(table, "*")
}
