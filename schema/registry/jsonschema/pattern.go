package jsonschema

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"
)

const (
	// maxPattern is the longest pattern that is ever run, in bytes.
	maxPattern = 1000
	// maxPatterns bounds all the different ones of a schema together.
	maxPatterns = 64 << 10
)

// malformed lists the errors that make a pattern wrong in every dialect.
var malformed = []syntax.ErrorCode{syntax.ErrMissingParen, syntax.ErrUnexpectedParen, syntax.ErrMissingBracket, syntax.ErrTrailingBackslash}

// pattern is a regular expression. Most are only compared as text, so each is
// compiled when it is first run. One that is too costly, or that needs
// backtracking, is legal and has no program.
type pattern struct {
	text    string
	program func() (*regexp.Regexp, error)
	// size is about the number of the program's instructions.
	size int
}

// patterns parses those of one schema, each once.
type patterns struct {
	known map[string]*pattern
	bytes int
}

// check adds the patterns of one subschema.
func (ps *patterns) check(schema object) error {
	byPattern, _ := schema["patternProperties"].(object)
	for _, text := range append(texts(schema["pattern"]), slices.Sorted(maps.Keys(byPattern))...) {
		if err := ps.add(text); err != nil {
			return err
		}
	}
	return nil
}

func (ps *patterns) add(text string) error {
	if ps.known[text] != nil {
		return nil
	}
	if ps.known[text] = (&pattern{text: text}); len(text) > maxPattern || wideFold(text) {
		return nil
	}
	if ps.bytes += len(text); ps.bytes > maxPatterns {
		return fmt.Errorf("the patterns have more than %d bytes in all", maxPatterns)
	}
	tree, err := syntax.Parse(text, syntax.Perl)
	if e, ok := errors.AsType[*syntax.Error](err); ok && slices.Contains(malformed, e.Code) {
		return err
	}
	if err == nil {
		ps.known[text] = lazily(text)
		ps.known[text].size = instructions(tree)
	}
	return nil
}

func lazily(text string) *pattern {
	return &pattern{text: text, program: sync.OnceValues(func() (*regexp.Regexp, error) { return regexp.Compile(text) })}
}

// wideFold reports whether a pattern may ignore case over a wide range of
// characters, which Go's parser would go through one by one.
func wideFold(text string) bool {
	const lastCyrillic = 0x52F
	folds := func(group string) bool { return strings.HasPrefix(strings.TrimLeft(group, "msU"), "i") }
	wide := func(rangeEnd string) bool {
		last, _ := utf8.DecodeRuneInString(rangeEnd)
		return rangeEnd != "" && last > lastCyrillic || strings.HasPrefix(rangeEnd, `\x{`)
	}
	return slices.ContainsFunc(strings.Split(text, "(?")[1:], folds) && slices.ContainsFunc(strings.Split(text, "-")[1:], wide)
}

func instructions(re *syntax.Regexp) int {
	n := 1 + len(re.Rune)
	for _, sub := range re.Sub {
		n += instructions(sub)
	}
	return n * max(1, re.Min, re.Max)
}

func (p *pattern) String() string { return p.text }

func (p *pattern) MatchString(s string) bool {
	if p.program == nil {
		return false
	}
	re, err := p.program()
	return err == nil && re.MatchString(s)
}
