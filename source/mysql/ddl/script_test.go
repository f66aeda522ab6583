package ddl

import (
	"slices"
	"testing"
)

func TestSplitCutsBetweenStatementsOnly(t *testing.T) {
	for script, want := range map[string][]string{
		"":                            nil,
		" ;; -- nothing; at all":      nil,
		"\ufeffA;B":                   {"A", "B"},
		"A;;\r\nB;\r\n# end; here":    {"A", "\r\nB"},
		"A 'x;\\';' `y;` \"z;\";B":    {"A 'x;\\';' `y;` \"z;\"", "B"},
		"A /* ; */ -- ;\n1;B":         {"A /* ; */ -- ;\n1", "B"},
		"/*!40101 A */;/*!99999 B */": {"/*!40101 A */"},
		"A;B 'never; closed":          {"A", "B 'never; closed"},
	} {
		if got := Split(script, Session{Version: 80402}); !slices.Equal(got, want) {
			t.Errorf("%q: got %q, want %q", script, got, want)
		}
	}
}
