package publish

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/rowcast/rowcast/internal/api"
	"github.com/rowcast/rowcast/internal/fault"
	"github.com/rowcast/rowcast/pipeline/state"
	"github.com/rowcast/rowcast/schema"
	"github.com/rowcast/rowcast/source"
)

// change defines a table of INT columns whose first is the key. A column is
// written "name", or "old>new" if the statement renames it, or "+name" if it adds it.
func change(kind source.ChangeKind, table, columns string) source.Change {
	id := schema.TableID{DB: "shop", Name: table}
	c := source.Change{ID: id, Kind: kind, Table: &schema.Table{ID: id}}
	for column := range strings.FieldsSeq(columns) {
		origin, name, renamed := strings.Cut(column, ">")
		if !renamed {
			name = strings.TrimPrefix(column, "+")
		}
		if column[0] == '+' {
			origin = ""
		}
		c.Table.Columns = append(c.Table.Columns, schema.Column{Name: name, Type: schema.Type{Kind: schema.Int}})
		c.Origins = append(c.Origins, origin)
	}
	c.Table.Indexes = []schema.Index{{Primary: true, Columns: []string{c.Table.Columns[0].Name}}}
	return c
}

func renamed(from, to, columns string) source.Change {
	c := change(source.Found, to, columns)
	c.From = schema.TableID{DB: "shop", Name: from}
	return c
}

func guessed(c source.Change) source.Change {
	c.Guessed = true
	return c
}

// onto gives one table the name of another, in one statement.
func onto(from, to, columns string) source.Change {
	c := renamed(from, to, columns)
	c.Kind = source.Altered
	return c
}

// server has run every statement already.
type server struct {
	source.Inspector
	latest *schema.Table
}

func (s server) Check(context.Context) ([]api.Finding, []*schema.Table) {
	return nil, []*schema.Table{s.latest}
}

// outcome plans changes in turn, and describes the row of the last.
func outcome(options map[string]TableOptions, changes ...source.Change) string {
	return outcomeFrom(state.New(), changes[len(changes)-1].Table, options, changes...)
}

func outcomeFrom(s *state.State, latest *schema.Table, options map[string]TableOptions, changes ...source.Change) string {
	c := New(Options{Pipeline: "p", Inspector: server{latest: latest}, Config: Config{TableOptions: options, HashSecret: "s"}})
	var last *plan
	for _, change := range changes {
		plans, err := c.plan(context.Background(), s, []source.Change{change})
		if blocked, ok := fault.Blocked(err); ok {
			return "blocked: " + blocked.Cause
		}
		if last = plans[0]; last.publishes() {
			last.next.Schema.ID = 1
		}
		s.Tables[last.ID] = last.next
	}
	if !last.publishes() {
		return "held"
	}
	var names []string
	for _, f := range last.next.Fields {
		if slices.Contains(last.next.Hashed, f.Column) {
			f.Name = fmt.Sprintf("hash(%s)", f.Name)
		}
		names = append(names, f.Name)
	}
	return strings.Join(names, " ")
}

func TestHiddenColumnsStayHidden(t *testing.T) {
	type options = map[string]TableOptions
	var (
		first   = change(source.Found, "people", "id name ssn")
		bak     = change(source.Created, "b", "id ssn")
		exclude = options{"shop.people": {ExcludeColumns: []string{"SSN"}}}
		include = options{"shop.people": {IncludeColumns: []string{"id", "name"}}}
		hash    = options{"shop.people": {HashColumns: []string{"ssn"}}}
	)
	alter := func(columns string) source.Change { return change(source.Altered, "people", columns) }
	for _, tc := range []struct {
		name    string
		options options
		then    []source.Change
		want    string
	}{
		{"in any case", exclude, nil, "id name"},
		{"renamed twice", exclude, []source.Change{alter("id name ssn>a"), alter("id name a>b")}, "id name"},
		{"renamed, after a restart", exclude, []source.Change{alter("id name ssn>a"), change(source.Resumed, "people", "id name a")}, "id name"},
		{"trading names", exclude, []source.Change{alter("id name>ssn ssn>name")}, "id"},
		{"dropped and added again", exclude, []source.Change{alter("id name"), alter("id name +ssn")}, "id name"},
		{"hashed and renamed", hash, []source.Change{alter("id name ssn>a")}, "id name hash(a)"},
		{"new and not included", include, []source.Change{alter("id name ssn +phone")}, "id name"},
		{"taking an included name", include, []source.Change{alter("id ssn>name")}, "id"},
		{"in a renamed table", exclude, []source.Change{renamed("people", "folk", "id name ssn")}, "id name"},
		{"in a copy", exclude, []source.Change{change(source.Created, "people_bak", "id name ssn")}, "held"},
		{"in a copy, after a restart", exclude, []source.Change{bak, change(source.Resumed, "b", "id ssn")}, "held"},
		{"in a copy, by a later name", exclude, []source.Change{alter("id name ssn>a"), change(source.Created, "b", "id a")}, "held"},
		{"in a copy that renames it", exclude, []source.Change{bak, change(source.Altered, "b", "id ssn>tax")}, "held"},
		{"in a renamed copy that renamed it", exclude, []source.Change{bak, change(source.Altered, "b", "id ssn>tax"), renamed("b", "c", "id tax")}, "held"},
		{"in a copy that takes its table's name", exclude, []source.Change{bak, change(source.Altered, "b", "id ssn>tax"), onto("b", "people", "id +tax")}, "id"},
		{"under the name of another table", hash, []source.Change{change(source.Created, "old", "id"), onto("people", "old", "id +name +ssn"),
			change(source.Resumed, "old", "id name ssn")}, "id name"},
		{"renamed unseen", exclude, []source.Change{change(source.Found, "people", "id tax name")}, "id name"},
		{"renamed unseen, and paired wrongly", exclude, []source.Change{guessed(alter("id name ssn>age +tax"))}, "id name"},
		{"hashed, and renamed unseen", hash, []source.Change{change(source.Found, "people", "id tax name")}, "id hash(tax) name"},
		{"not in a column added unseen", exclude, []source.Change{change(source.Found, "people", "id name ssn age")}, "id name age"},
		{"not in a column added as it is dropped", exclude, []source.Change{alter("id name +age")}, "id name age"},
		{"not in an unrelated table", exclude, []source.Change{change(source.Created, "orders", "id name")}, "id name"},
		{"not in a copy that is named", options{"shop.people": exclude["shop.people"], "shop.b": {}}, []source.Change{bak}, "id ssn"},
		{"named before it is added", options{"shop.people": {ExcludeColumns: []string{"pin"}}}, []source.Change{alter("id name ssn +pin")}, "id name ssn"},
		{"under a misspelt table", options{"shop.peeple": exclude["shop.people"]}, nil, "held"},
		{"added under a misspelt table", options{"shop.peeple": {ExcludeColumns: []string{"pin"}}}, []source.Change{alter("id name ssn +pin")}, "held"},
		{"not in another column added there", options{"shop.peeple": {ExcludeColumns: []string{"pin"}}}, []source.Change{alter("id name ssn +age")}, "id name ssn age"},
		{"misspelt", options{"shop.people": {ExcludeColumns: []string{"sssn"}}}, nil,
			`blocked: table_options of shop.people names the column "sssn", which the table has never had`},
		{"in the key", options{"shop.people": {HashColumns: []string{"id"}}}, nil, "blocked: table_options hides id, a key column of shop.people"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			if got := outcome(tc.options, append([]source.Change{first}, tc.then...)...); got != tc.want {
				t.Errorf("got %q, want %q", got, tc.want)
			}
		})
	}
}

func TestNewOptionsWaitForTheTableThatTheyWereWrittenFor(t *testing.T) {
	type options = map[string]TableOptions
	excluding := func(table, column string) options {
		return options{"shop." + table: {ExcludeColumns: []string{column}}}
	}
	hashing := func(column string) options { return options{"shop.people": {HashColumns: []string{column}}} }
	including := func(table string) options { return options{"shop." + table: {IncludeColumns: []string{"id", "name"}}} }
	alter := func(columns string) source.Change { return change(source.Altered, "people", columns) }
	resumed, ssn := change(source.Resumed, "people", "id name ssn"), excluding("people", "ssn")
	for _, tc := range []struct {
		name          string
		before, after options
		pending       source.Change
		backlog, then string
	}{
		{"renamed", ssn, excluding("people", "tax"), alter("id name ssn>tax"), "id name", "id name"},
		{"hashed and renamed", hashing("ssn"), hashing("tax"), alter("id name ssn>tax"), "id name hash(ssn)", "id name hash(tax)"},
		{"trading names", ssn, excluding("people", "name"), alter("id name>ssn ssn>name"), "id", "id"},
		{"dropped", ssn, nil, alter("id name"), "id name", "id name"},
		{"renamed and brought out", ssn, nil, alter("id name ssn>tax"), "id name", "id name tax"},
		{"brought out at once", ssn, nil, resumed, "id name ssn", "id name ssn"},
		{"in a renamed table", ssn, excluding("folk", "ssn"), renamed("people", "folk", "id name ssn"), "id name", "id name"},
		{"in a narrowed, renamed table", including("people"), including("folk"), renamed("people", "folk", "id name ssn"), "id name", "id name"},
		{"included and renamed", including("people"), options{"shop.people": {IncludeColumns: []string{"id", "full"}}},
			alter("id name>full ssn"), "id name", "id full"},
		{"under a misspelt table", ssn, excluding("peeple", "ssn"), resumed, "held", "held"},
		{"under a misspelt table, behind an ALTER", including("people"), including("peeple"), alter("id name ssn +age"), "id name", "held"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			s := state.New()
			outcomeFrom(s, resumed.Table, tc.before, change(source.Found, "people", "id name ssn"))
			for range 2 { // and after a restart
				if got := outcomeFrom(s, tc.pending.Table, tc.after, resumed); got != tc.backlog {
					t.Errorf("the backlog has %q, want %q", got, tc.backlog)
				}
			}
			if got := outcomeFrom(s, tc.pending.Table, tc.after, tc.pending); got != tc.then {
				t.Errorf("later rows have %q, want %q", got, tc.then)
			}
		})
	}
}

func TestHidingOutlastsTheRenameOfATableAndThenOfItsColumn(t *testing.T) {
	s, first := state.New(), change(source.Found, "people", "id ssn")
	outcomeFrom(s, first.Table, map[string]TableOptions{"shop.people": {ExcludeColumns: []string{"ssn"}}}, first)
	last := change(source.Altered, "folk", "id +age ssn>tax")
	for _, step := range []struct {
		change source.Change
		want   string
	}{
		{change(source.Resumed, "people", "id ssn"), "id"},
		{change(source.Altered, "people", "id +age ssn"), "id age"},
		{renamed("people", "folk", "id age ssn"), "id age"},
		{last, "id age"},
	} {
		if got := outcomeFrom(s, last.Table, map[string]TableOptions{"shop.folk": {ExcludeColumns: []string{"tax"}}}, step.change); got != step.want {
			t.Errorf("%s is %s with %q, want %q", step.change.ID, step.change.Kind, got, step.want)
		}
	}
}

func TestExposedNamesTheHiddenColumnsThatTheTopicHolds(t *testing.T) {
	type step struct {
		kind             source.ChangeKind
		columns, exclude string
	}
	hide := step{source.Resumed, "id ssn", "ssn"}
	for want, steps := range map[string][]step{
		"":        {hide, {source.Resumed, "id ssn", ""}},
		"ssn":     {hide, {source.Found, "id tax age", "ssn"}, {source.Resumed, "id tax age", "tax"}},
		"ssn tax": {{source.Altered, "id ssn>tax", ""}, {source.Altered, "id", ""}, {source.Resumed, "id", "tax"}},
		"ssn tin": {hide, {source.Altered, "id ssn>tin", "ssn"}, {source.Altered, "id", "ssn"}, {source.Resumed, "id", ""}},
	} {
		s := state.New()
		for _, step := range append([]step{{source.Found, "id ssn", ""}}, steps...) {
			c := change(step.kind, "people", step.columns)
			outcomeFrom(s, c.Table, map[string]TableOptions{"shop.people": {ExcludeColumns: strings.Fields(step.exclude)}}, c)
		}
		if got := strings.Join(s.Sorted()[0].Exposed, " "); got != want {
			t.Errorf("after %v: got %q, want %q", steps, got, want)
		}
	}
}
