package config

import (
	"cmp"
	"encoding"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v4"

	"github.com/rowcast/rowcast/internal/fault"
)

// Anchors can make a small file stand for an endless one.
const (
	maxValues = 1_000_000
	maxDepth  = 64
)

// decoder fills the Config structs from a YAML tree. The library's own strict
// mode does not work on a parsed tree, which expansion needs, and its errors
// quote values.
type decoder struct {
	file   string
	lines  map[string]int // by the name of the setting
	values int
}

func newDecoder(file string) *decoder { return &decoder{file: file, lines: map[string]int{}} }

// name spells a path as errors show it.
func name(path []string) string {
	var b strings.Builder
	for _, step := range path {
		if _, err := strconv.Atoi(step); err == nil {
			b.WriteString("[" + step + "]")
		} else {
			b.WriteString("." + step)
		}
	}
	return strings.TrimPrefix(b.String(), ".")
}

func (d *decoder) errorf(n *yaml.Node, path []string, format string, args ...any) error {
	return &Error{File: d.file, Line: n.Line, Key: name(path), Message: fmt.Sprintf(format, args...)}
}

// locate gives a Validate method's error the line of its setting, or of the
// nearest block above it that the file has.
func (d *decoder) locate(err error) error {
	e, ok := errors.AsType[*fault.FieldError](err)
	if !ok {
		return err
	}
	line := 0
	for n := len(e.Path); n > 0 && line == 0; n-- {
		line = d.lines[name(e.Path[:n])]
	}
	return &Error{File: d.file, Line: cmp.Or(line, 1), Key: name(e.Path), Message: e.Message}
}

// resolve follows an alias, and refuses what anchors and tags should not do.
func (d *decoder) resolve(n *yaml.Node, path []string, depth int) (*yaml.Node, error) {
	if d.values++; d.values > maxValues || depth > maxDepth {
		return nil, d.errorf(n, path[:min(len(path), 8)], "anchors expand to more than %d values or %d levels", maxValues, maxDepth)
	}
	n = cmp.Or(n.Alias, n)
	if n.Style&yaml.TaggedStyle != 0 && n.Tag != "!!str" || n.Anchor != "" && n.ShortTag() == "!!null" {
		return nil, d.errorf(n, path, "YAML gives a leading ! or & a meaning; put the value in single quotes")
	}
	return n, nil
}

func (d *decoder) decode(n *yaml.Node, v reflect.Value, path []string) error {
	n, err := d.resolve(n, path, len(path))
	if err != nil {
		return err
	}
	t := v.Type()
	_, isText := reflect.TypeAssert[encoding.TextUnmarshaler](v.Addr())
	switch {
	case t.Kind() == reflect.Pointer && (t.Elem().Kind() == reflect.Struct || n.ShortTag() != "!!null"):
		// A bare `tls:` asks for TLS with its defaults.
		v.Set(reflect.New(t.Elem()))
		return d.decode(n, v.Elem(), path)
	case n.ShortTag() == "!!null":
		if t == secretType {
			return d.errorf(n, path, "it is empty; remove it, or put the value in single quotes if it begins with #")
		}
		return nil
	case isText:
		return d.scalar(n, v, path)
	case t.Kind() == reflect.Interface && n.Kind != yaml.ScalarNode:
		free := reflect.New(reflect.TypeFor[map[string]any]()).Elem()
		if n.Kind == yaml.SequenceNode {
			free = reflect.New(reflect.TypeFor[[]any]()).Elem()
		}
		defer v.Set(free)
		return d.decode(n, free, path)
	case t.Kind() == reflect.Struct || t.Kind() == reflect.Map:
		return d.block(n, v, path)
	case t.Kind() == reflect.Slice:
		return d.list(n, v, path)
	default:
		return d.scalar(n, v, path)
	}
}

type entry struct {
	key, value *yaml.Node
	// flow is set inside {...}.
	flow bool
}

// bare reports whether the key has no value.
func (e entry) bare() bool { return e.value.ShortTag() == "!!null" }

// entries lists a block's keys, followed by those that `<<` merges into it.
func (d *decoder) entries(n *yaml.Node, path []string, depth int) ([]entry, error) {
	n, err := d.resolve(n, path, depth)
	if err != nil {
		return nil, err
	}
	if n.Kind != yaml.MappingNode {
		return nil, d.errorf(n, path, "expected a block of `key: value` lines, with a space after each colon")
	}
	var entries []entry
	var merges []*yaml.Node
	seen := map[string]int{}
	for pair := range slices.Chunk(n.Content, 2) {
		key, value := pair[0], pair[1]
		e := entry{key, value, n.Style&yaml.FlowStyle != 0}
		switch first := seen[key.Value]; {
		case key.ShortTag() == "!!merge" && value.Kind == yaml.SequenceNode:
			merges = append(merges, value.Content...)
		case key.ShortTag() == "!!merge":
			merges = append(merges, value)
		case key.Kind != yaml.ScalarNode:
			return nil, d.errorf(key, path, "a key must be plain text; put it in single quotes")
		case first != 0 && !e.quotable():
			return nil, d.errorf(key, path, "a key is already set on line %d; remove one of the two, or put a value that has a comma in single quotes", first)
		case first != 0:
			return nil, d.errorf(key, append(path, key.Value), "already set on line %d; remove one of the two", first)
		default:
			seen[key.Value] = key.Line
			entries = append(entries, e)
		}
	}
	for _, merge := range merges {
		merged, err := d.entries(merge, path, depth+1)
		if err != nil {
			return nil, err
		}
		for _, e := range merged {
			if seen[e.key.Value] == 0 {
				seen[e.key.Value] = e.key.Line
				entries = append(entries, e)
			}
		}
	}
	return entries, nil
}

func (d *decoder) block(n *yaml.Node, v reflect.Value, path []string) error {
	entries, err := d.entries(n, path, 0)
	if err != nil {
		return err
	}
	set := d.setting
	if v.Kind() == reflect.Map {
		v.Set(reflect.MakeMap(v.Type()))
		set = d.mapEntry
	}
	var previous entry
	for _, e := range entries {
		at := append(slices.Clip(path), e.key.Value)
		d.lines[name(at)] = e.key.Line
		if err := set(e, previous, v, at); err != nil {
			return err
		}
		previous = e
	}
	return nil
}

func (d *decoder) mapEntry(e, _ entry, v reflect.Value, path []string) error {
	value := reflect.New(v.Type().Elem()).Elem()
	// Naming a table in table_options, even with nothing, ends the hold on it.
	if value.Kind() == reflect.Struct && e.bare() {
		return d.errorf(e.key, path, "it is empty; fill it in, remove it, or write {} for no settings")
	}
	err := d.decode(e.value, value, path)
	v.SetMapIndex(reflect.ValueOf(e.key.Value).Convert(v.Type().Key()), value)
	return err
}

// setting fills a struct's field. One that is tagged `bare:"EFFECT"` needs a
// value, as EFFECT is not what someone who wrote its key would expect.
func (d *decoder) setting(e, previous entry, v reflect.Value, path []string) error {
	fields, secrets := fieldsOf(v.Type()), secretKeys(v.Type())
	i := slices.IndexFunc(fields, func(f field) bool { return f.key == e.key.Value })
	switch {
	case i < 0 && len(path) == 1 && strings.HasPrefix(e.key.Value, "x-"):
		return nil // a place to define anchors
	case i < 0 && (!e.quotable() || e.continuesSecret(previous, secrets)):
		return d.errorf(e.key, path[:len(path)-1], unshownKey)
	case i < 0:
		return d.errorf(e.key, path, "%s", unknownKey(e.key.Value, fields))
	}
	if key := e.swallowedSecret(secrets); key != "" {
		return d.errorf(e.key, path, "its value runs on into %s; write `%[1]s: ` after a comma, or on a line of its own with the same indentation", key)
	}
	if effect := v.Type().FieldByIndex(fields[i].index).Tag.Get("bare"); effect != "" && e.bare() {
		return d.errorf(e.key, path, "it is empty, which would %s; fill it in, or remove it", effect)
	}
	return d.decode(e.value, v.FieldByIndex(fields[i].index), path)
}

// list also takes a single value as a list of one.
func (d *decoder) list(n *yaml.Node, v reflect.Value, path []string) error {
	items := n.Content
	switch n.Kind {
	case yaml.ScalarNode:
		items = []*yaml.Node{n}
	case yaml.MappingNode:
		return d.errorf(n, path, "expected a list; begin each item with `- `")
	}
	v.Set(reflect.MakeSlice(v.Type(), len(items), len(items)))
	for i, item := range items {
		at := append(slices.Clip(path), strconv.Itoa(i))
		d.lines[name(at)] = item.Line
		if item.ShortTag() == "!!null" {
			return d.errorf(item, at, "the item is empty; remove it, or put a name such as null in quotes")
		}
		if err := d.decode(item, v.Index(i), at); err != nil {
			return err
		}
	}
	return nil
}

func (d *decoder) scalar(n *yaml.Node, v reflect.Value, path []string) error {
	if n.Kind != yaml.ScalarNode {
		return d.errorf(n, path, "expected one value; put it in single quotes if it begins with [ or {")
	}
	text, err := expand(n.Value, v.Type() == secretType)
	if err != nil {
		return d.errorf(n, path, "%v", err)
	}
	// The setting's type, not the text's look, decides: 007 is a good password.
	plain := &yaml.Node{Kind: yaml.ScalarNode, Value: text}
	want := "expected a number"
	switch target := v.Addr().Interface().(type) {
	case encoding.TextUnmarshaler:
		if err := target.UnmarshalText([]byte(text)); err != nil {
			return d.errorf(n, path, "%v", err)
		}
		return nil
	case *time.Duration:
		want = "expected a duration with its unit, such as 30s, 5m or 24h"
		*target, err = time.ParseDuration(text)
	case *any:
		plain.Style = n.Style
		err = plain.Decode(target)
	default:
		switch {
		case v.Kind() == reflect.String:
			v.SetString(text)
			return nil
		case v.Kind() == reflect.Bool:
			want = "expected true or false"
		case !v.CanFloat() && !whole(plain):
			return d.errorf(n, path, "expected a whole number, not %q", text)
		}
		err = plain.Decode(target)
	}
	if err != nil {
		return d.errorf(n, path, "%s, not %q", want, text)
	}
	return nil
}

// whole reports whether a scalar is an integer. The library would put 1.0 or nothing into one too.
func whole(n *yaml.Node) bool {
	var value any
	return n.Decode(&value) == nil && value != nil && (reflect.ValueOf(value).CanInt() || reflect.ValueOf(value).CanUint())
}
