// Package protoschema parses, prints and compares Protobuf schemas.
package protoschema

import (
	"context"
	"encoding/base64"
	"errors"
	"slices"

	"github.com/bufbuild/protocompile"
	"github.com/bufbuild/protocompile/linker"
	"google.golang.org/protobuf/proto"

	"github.com/rowcast/rowcast/schema/registry/format"
)

// rootName is the file name that Confluent's clients expect of a schema.
const rootName = "default"

// Schema is a parsed Protobuf file.
type Schema struct {
	file linker.Result
	// flaw is why a lenient source has no file. It then prints as it was written.
	flaw    error
	written string
}

// Parse reads a .proto text, or a FileDescriptorProto in base64. A lenient text
// only has to follow the grammar.
func Parse(src format.Source) (*Schema, error) {
	var own tally
	root, err := own.read(rootName, src.Text)
	if err != nil {
		return nil, err
	}
	file, err := compile(root, own, src.Imports)
	if err == nil && root.Proto != nil {
		// Only a text gets all of the compiler's checks, and a text is what is stored.
		if root, err = reprint(file); err == nil {
			file, err = compile(root, own, src.Imports)
		}
	}
	if err != nil && !src.Lenient {
		return nil, err
	}
	return &Schema{file: file, flaw: err, written: src.Text}, nil
}

// Text prints the file without its comments.
func (s *Schema) Text() string { return s.print(style{asWritten: true}) }

// Canonical is Text with the full names of types.
func (s *Schema) Canonical() string { return s.print(style{}) }

// Normalized is Canonical with imports, fields and enum values sorted. Messages
// keep their order, because records name them by it.
func (s *Schema) Normalized() string { return s.print(style{sorted: true}) }

// WithoutExtensions is Text without extensions and custom options.
func (s *Schema) WithoutExtensions() string { return s.print(style{asWritten: true, plain: true}) }

func (s *Schema) print(how style) string {
	if s.flaw != nil {
		return s.written
	}
	return printFile(s.file, s.file.FileDescriptorProto(), how)
}

// Serialized returns the FileDescriptorProto in base64.
func (s *Schema) Serialized() (string, error) {
	if s.flaw != nil {
		return "", s.flaw
	}
	raw, err := proto.MarshalOptions{Deterministic: true}.Marshal(s.file.FileDescriptorProto())
	return base64.StdEncoding.EncodeToString(raw), err
}

// compile links a file with its imports, which come from nowhere but the
// references and the built-in files. total begins as the file's own tally.
func compile(root protocompile.SearchResult, total tally, imports []format.Import) (linker.Result, error) {
	compiler := protocompile.Compiler{
		MaxParallelism: 1,
		RetainASTs:     true,
		Resolver: protocompile.WithStandardImports(protocompile.ResolverFunc(func(name string) (protocompile.SearchResult, error) {
			if name == rootName {
				return root, nil
			}
			if i := slices.IndexFunc(imports, func(imp format.Import) bool { return imp.Name == name }); i >= 0 {
				return total.read(name, imports[i].Text)
			}
			if text, ok := builtIn(name); ok {
				return total.read(name, text)
			}
			return protocompile.SearchResult{}, errors.New("no reference has that name")
		})),
	}
	files, err := compiler.Compile(context.Background(), rootName)
	if err != nil {
		return nil, err
	}
	return files[0].(linker.Result), nil
}
