package catalog

import (
	"regexp"
	"slices"
	"strings"

	"github.com/rowcast/rowcast/schema"
)

var (
	systemDatabases = []string{"mysql", "sys", "information_schema", "performance_schema", "mysql_innodb_cluster_metadata"}
	// workTable matches the tables of gh-ost and pt-online-schema-change.
	workTable = regexp.MustCompile(`(?s)^_(.+)_(gho|ghc|ghk|del|new|old)$`)
)

// Filter decides which tables are captured.
type Filter struct {
	include, exclude []glob
	fold             bool
	text             string
}

type glob struct {
	db, name               *regexp.Regexp
	literalDB, literalName bool
}

// NewFilter compiles globs over db.table. fold is set for a server whose names
// ignore case.
func NewFilter(tables, exclude []string, fold bool) *Filter {
	f := &Filter{fold: fold, text: strings.Join(tables, "\n") + "\n\n" + strings.Join(exclude, "\n")}
	f.include, f.exclude = f.compile(tables), f.compile(exclude)
	return f
}

// compile reads a pattern once for each of its dots, as names may hold dots too.
func (f *Filter) compile(patterns []string) (globs []glob) {
	for _, pattern := range patterns {
		for i, r := range pattern {
			if r == '.' {
				db, name := pattern[:i], pattern[i+1:]
				globs = append(globs, glob{schema.Globs(f.Fold(db)), schema.Globs(f.Fold(name)), !strings.ContainsAny(db, "*?"), !strings.ContainsAny(name, "*?")})
			}
		}
	}
	return globs
}

// Fold spells a name as the catalog keeps it.
func (f *Filter) Fold(name string) string {
	if f.fold {
		return strings.ToLower(name)
	}
	return name
}

// FoldID spells a table's name as the catalog keeps it.
func (f *Filter) FoldID(id schema.TableID) schema.TableID {
	return schema.TableID{DB: f.Fold(id.DB), Name: f.Fold(id.Name)}
}

// Captures reports whether a table is captured. A system database or a work
// table is matched only by its name in full.
func (f *Filter) Captures(id schema.TableID) bool {
	return slices.ContainsFunc(f.include, func(g glob) bool {
		return g.covers(id.DB) && g.name.MatchString(id.Name) && (g.literalName || !workTable.MatchString(id.Name))
	}) && !slices.ContainsFunc(f.exclude, func(g glob) bool {
		return g.db.MatchString(id.DB) && g.name.MatchString(id.Name)
	})
}

// Covers reports whether a database could hold a captured table.
func (f *Filter) Covers(db string) bool {
	return slices.ContainsFunc(f.include, func(g glob) bool { return g.covers(db) })
}

func (g glob) covers(db string) bool {
	return g.db.MatchString(db) && (g.literalDB || !slices.Contains(systemDatabases, db))
}

// replaces reports whether a work table is being built to replace a captured one.
func (f *Filter) replaces(id schema.TableID) bool {
	match := workTable.FindStringSubmatch(id.Name)
	if match == nil || match[2] != "gho" && match[2] != "new" {
		return false
	}
	// pt-online-schema-change adds underscores until the name is free.
	for name, more := match[1], true; more; name, more = strings.CutPrefix(name, "_") {
		if f.Captures(schema.TableID{DB: id.DB, Name: name}) {
			return true
		}
	}
	return false
}
