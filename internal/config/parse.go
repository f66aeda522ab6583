package config

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"sort"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v4"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Error is a config that was refused.
type Error struct {
	File string
	Line int
	// Key is the path of the setting, such as pipelines[0].source.
	Key     string
	Message string
}

func (e *Error) Error() string {
	if e.Key == "" {
		return fmt.Sprintf("%s: line %d: %s", e.File, e.Line, e.Message)
	}
	return fmt.Sprintf("%s: line %d: %s: %s", e.File, e.Line, e.Key, e.Message)
}

// noBreakSpace finds what a copy from a web page leaves before or after a key.
var noBreakSpace = regexp.MustCompile(`(?m)^[ -]*([\w.]+: *)?\x{A0}`)

// parse returns the root of the one document in text.
func parse(file string, text []byte) (*yaml.Node, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(encoding.Nop.NewDecoder()), text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", file, err)
	}
	if at := noBreakSpace.FindIndex(text); at != nil {
		return nil, &Error{File: file, Line: 1 + bytes.Count(text[:at[0]], []byte("\n")), Message: "a no-break space stands where YAML needs a plain one; type it again"}
	}
	roots, err := documents(text)
	switch {
	case err != nil:
		return nil, syntaxError(file, text, err)
	case len(roots) == 0:
		return nil, &Error{File: file, Line: 1, Message: "the file is empty; `rowcast init` writes a first config"}
	case len(roots) > 1:
		return nil, &Error{File: file, Line: roots[1].Line, Message: "a second document begins here; remove the --- above it"}
	}
	return roots[0], nil
}

func documents(text []byte) (roots []*yaml.Node, err error) {
	for dec := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var doc yaml.Node
		if err := dec.Decode(&doc); errors.Is(err, io.EOF) {
			return roots, nil
		} else if err != nil {
			return nil, err
		}
		if root := doc.Content[0]; root.ShortTag() != "!!null" {
			roots = append(roots, root)
		}
	}
}

var (
	libraryPrefix = regexp.MustCompile(`^yaml: (line \d+: )?`)
	anchorName    = regexp.MustCompile(`anchor '.*' referenced`)
)

// syntaxError finds the first line that gives the error. The library names the
// line before the enclosing block, or none at all.
func syntaxError(file string, text []byte, cause error) error {
	lines := bytes.SplitAfter(text, []byte("\n"))
	at := sort.Search(len(lines)-1, func(i int) bool {
		head := bytes.Join(lines[:i+1], nil)
		_, err := documents(head)
		return err != nil && (err.Error() == cause.Error() || !utf8.Valid(head))
	})
	// The name of an unknown anchor may be a password that begins with a star.
	message := anchorName.ReplaceAllString(libraryPrefix.ReplaceAllString(cause.Error(), ""), "anchor")
	return &Error{File: file, Line: at + 1, Message: message + "; " + syntaxHint(string(lines[at]), message)}
}

func syntaxHint(line, message string) string {
	switch indent := line[:len(line)-len(strings.TrimLeft(line, " \t"))]; {
	case strings.Contains(message, "UTF-8") || strings.Contains(message, "control characters"):
		return "save the file as UTF-8"
	case strings.HasPrefix(line, indent+"```"):
		return "remove the lines of Markdown's code fence"
	case strings.Contains(indent, "\t"):
		return "indent with spaces, not tabs"
	case strings.Contains(line, "${") && strings.Contains(message, "','"):
		return `inside [...] or {...}, put a value with ${VAR} in quotes`
	default:
		return "check the indentation, and put a value in single quotes if it begins with a symbol or holds `: `"
	}
}
