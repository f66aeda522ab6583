package protoschema

import (
	"encoding/base64"
	"fmt"
	"slices"
	"strings"
	"text/scanner"

	"github.com/bufbuild/protocompile"
	"github.com/bufbuild/protocompile/linker"
	"github.com/bufbuild/protocompile/parser"
	"github.com/bufbuild/protocompile/reporter"
	"github.com/bufbuild/protocompile/walk"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	pb "google.golang.org/protobuf/types/descriptorpb"

	"github.com/rowcast/rowcast/schema/registry/format"
)

// Limits on one file.
const (
	// MaxDeclarations bounds its messages, fields, enum values and the like.
	MaxDeclarations = 20_000
	maxImports      = 1000
	maxTokens       = 250_000
)

// Limits on a file with all that it imports, which are in memory together.
const (
	maxTotalDeclarations = 100_000
	maxTotalTokens       = 1_000_000
)

// tally counts what the files of one schema hold.
type tally struct{ declarations, tokens int }

func (t *tally) check() error {
	if t.declarations > maxTotalDeclarations || t.tokens > maxTotalTokens {
		return fmt.Errorf("the file and its references have more than %d declarations or %d tokens", maxTotalDeclarations, maxTotalTokens)
	}
	return nil
}

// read parses one file, without looking at its imports.
func (t *tally) read(name, text string) (none protocompile.SearchResult, err error) {
	if err := t.check(); err != nil {
		return none, err
	}
	// Every declaration has a character that base64 lacks.
	if raw, err := base64.StdEncoding.DecodeString(text); err == nil {
		file, err := unmarshal(raw, nil)
		if err != nil {
			return none, fmt.Errorf("the text is neither a .proto file nor a FileDescriptorProto in base64: %w", err)
		}
		file.Name, file.SourceCodeInfo = &name, nil
		return protocompile.SearchResult{Proto: file}, t.checkSize(file)
	}
	// The compiler ends a comment only at a line feed, and would lose what follows a lone return.
	text = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text)
	if err := t.checkText(text); err != nil {
		return none, err
	}
	tree, err := parser.Parse(name, strings.NewReader(text), reporter.NewHandler(nil))
	if err != nil {
		return none, err
	}
	parsed, err := parser.ResultFromAST(tree, false, reporter.NewHandler(nil))
	if err != nil {
		return none, err
	}
	file := parsed.FileDescriptorProto()
	if err := t.checkSize(file); err != nil {
		return none, err
	}
	if markMapEntries(file.MessageType) {
		return protocompile.SearchResult{Proto: file}, nil
	}
	return protocompile.SearchResult{AST: tree}, nil
}

func unmarshal(raw []byte, extensions linker.Resolver) (*pb.FileDescriptorProto, error) {
	file := new(pb.FileDescriptorProto)
	return file, proto.UnmarshalOptions{RecursionLimit: format.MaxNesting, Resolver: extensions}.Unmarshal(raw, file)
}

// reprint makes a text of a file that came as a descriptor, whose custom options
// can be decoded only now that it is linked.
func reprint(linked linker.Result) (protocompile.SearchResult, error) {
	raw, err := proto.Marshal(linked.FileDescriptorProto())
	if err != nil {
		return protocompile.SearchResult{}, err
	}
	file, err := unmarshal(raw, linker.ResolverFromFile(linked))
	if err != nil {
		return protocompile.SearchResult{}, err
	}
	text := printFile(linked, file, style{})
	return protocompile.SearchResult{Source: strings.NewReader(text)}, new(tally).checkText(text)
}

// markMapEntries reports whether a text spells out the entry messages of its maps,
// as Confluent's registry prints them and protoc forbids, and marks those it finds.
func markMapEntries(messages []*pb.DescriptorProto) (found bool) {
	marks := func(o *pb.UninterpretedOption) bool {
		return len(o.Name) == 1 && o.Name[0].GetNamePart() == "map_entry" && o.GetIdentifierValue() == "true"
	}
	for _, m := range messages {
		if slices.ContainsFunc(m.GetOptions().GetUninterpretedOption(), marks) {
			m.Options, found = &pb.MessageOptions{MapEntry: new(true)}, true
		}
		found = markMapEntries(m.NestedType) || found
	}
	return found
}

func (t *tally) checkSize(file *pb.FileDescriptorProto) error {
	if len(file.Dependency) > maxImports {
		return fmt.Errorf("the file has more than %d imports", maxImports)
	}
	count := 0
	return walk.DescriptorProtos(file, func(name protoreflect.FullName, _ proto.Message) error {
		if count++; count > MaxDeclarations {
			return fmt.Errorf("the file has more than %d declarations", MaxDeclarations)
		}
		if len(name) > format.MaxName {
			return fmt.Errorf("a full name is longer than %d bytes", format.MaxName)
		}
		t.declarations++
		return t.check()
	})
}

// checkText bounds the tokens, and the brackets and dotted names on which the compiler recurses.
func (t *tally) checkText(text string) error {
	var s scanner.Scanner
	s.Init(strings.NewReader(text))
	s.Mode = scanner.ScanIdents | scanner.ScanInts | scanner.ScanStrings | scanner.ScanChars | scanner.ScanComments | scanner.SkipComments
	s.Error = func(*scanner.Scanner, string) {} // the parser reports them better
	for depth, dots, tokens := 0, 0, 0; depth+dots <= format.MaxNesting; tokens++ {
		if tokens > maxTokens {
			return fmt.Errorf("the text has more than %d tokens", maxTokens)
		}
		switch s.Scan() {
		case scanner.EOF:
			t.tokens += tokens
			return t.check()
		case '{', '[', '<':
			depth++
		case '}', ']', '>':
			depth = max(depth-1, 0)
		case '.':
			dots++
		case ';', '=', ':', ',':
			dots = 0
		}
	}
	return fmt.Errorf("the text nests deeper than %d levels", format.MaxNesting)
}
