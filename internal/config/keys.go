package config

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/rowcast/rowcast/internal/fault"
)

// field is a setting of a struct, found through any inlined structs.
type field struct {
	key   string
	index []int
}

func fieldsOf(t reflect.Type) []field {
	var fields []field
	for i := range t.NumField() {
		key, option, _ := strings.Cut(t.Field(i).Tag.Get("yaml"), ",")
		switch {
		case option == "inline":
			for _, f := range fieldsOf(t.Field(i).Type) {
				fields = append(fields, field{f.key, append([]int{i}, f.index...)})
			}
		case key != "" && key != "-":
			fields = append(fields, field{key, []int{i}})
		}
	}
	return fields
}

// unknownKey names the nearest valid key, and lists them all when even that is
// far off.
func unknownKey(key string, fields []field) string {
	keys := make([]string, len(fields))
	for i, f := range fields {
		keys[i] = f.key
	}
	key = strings.ToLower(key)
	nearest := slices.MinFunc(keys, func(a, b string) int { return fault.Distance(key, a) - fault.Distance(key, b) })
	if fault.Distance(key, nearest) <= max(2, len(nearest)/2) {
		return fmt.Sprintf("unknown key; did you mean %q?", nearest)
	}
	return fmt.Sprintf("unknown key; check its indentation, as the keys here are %s", strings.Join(keys, ", "))
}
