package config

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"net/url"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/rowcast/rowcast/pipeline"
)

// Flatten lists the settings of a config or a part of one by their dotted
// paths. It leaves out those that are not set, and hides secrets.
func Flatten[T any](settings T) map[string]string {
	flat := map[string]string{}
	walk(reflect.ValueOf(settings), "", func(path string, v reflect.Value) {
		flat[path] = fmt.Sprint(v.Interface())
		if u, err := url.Parse(flat[path]); err == nil && u.User != nil {
			flat[path] = u.Redacted()
		}
	})
	return flat
}

// Differing lists the paths of the settings in which a and b differ, secrets included.
func Differing[T any](a, b T) []string {
	unmatched, differing := map[string]reflect.Value{}, []string{}
	walk(reflect.ValueOf(a), "", func(path string, v reflect.Value) { unmatched[path] = v })
	walk(reflect.ValueOf(b), "", func(path string, v reflect.Value) {
		if !v.Equal(unmatched[path]) {
			differing = append(differing, path)
		}
		delete(unmatched, path)
	})
	differing = slices.AppendSeq(differing, maps.Keys(unmatched))
	slices.Sort(differing)
	return differing
}

// Digest identifies a pipeline's settings, whatever the values of its secrets,
// the layout of its file, and the settings that a later release adds.
func Digest(p pipeline.Config) string {
	flat := Flatten(p)
	// Unlike a password, it decides what is published.
	if secret := p.Capture.Publish.HashSecret; secret != "" {
		flat["hash_secret"] = secret.Reveal()
	}
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", flat))
	return hex.EncodeToString(sum[:8])
}

// walk visits each setting that is set. An empty block is one too, since a bare
// `tls:` has a meaning.
func walk(v reflect.Value, path string, visit func(path string, v reflect.Value)) {
	empty := true
	below := func(key string, v reflect.Value) {
		empty = false
		walk(v, strings.TrimPrefix(path+"."+key, "."), visit)
	}
	switch v.Kind() {
	case reflect.Invalid:
		return
	case reflect.Pointer, reflect.Interface:
		walk(v.Elem(), path, visit)
		return
	case reflect.Struct:
		for _, f := range fieldsOf(v.Type()) {
			if setting := v.FieldByIndex(f.index); !setting.IsZero() {
				below(f.key, setting)
			}
		}
	case reflect.Map:
		for key, value := range v.Seq2() {
			below(fmt.Sprint(key), value)
		}
	case reflect.Slice:
		for i := range v.Len() {
			below(strconv.Itoa(i), v.Index(i))
		}
	default:
		visit(path, v)
		return
	}
	if empty && path != "" {
		visit(path, reflect.ValueOf(""))
	}
}
