package protoschema_test

import (
	"encoding/base64"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	pb "google.golang.org/protobuf/types/descriptorpb"

	"github.com/rowcast/rowcast/schema/registry/format"
	"github.com/rowcast/rowcast/schema/registry/format/formattest"
	"github.com/rowcast/rowcast/schema/registry/protoschema"
)

// samples use every part of the language between them.
var samples = []string{
	proto3 + `package a.b; import "confluent/meta.proto"; import public "google/type/money.proto"; option java_package = "é\n";
	message M {
		option deprecated = true; reserved 9, 20 to 30, 40 to max; reserved "old";
		message First {} map<string, First> z = 5; message Second {} map<int32, E> y = 4; message Third {}
		optional string s = 1 [json_name = "S", (confluent.field_meta) = {doc: "d", tags: ["x", "y"], params: [{key: "b"}, {key: "a", value: "1"}]}];
		oneof o { google.type.Money m = 3; bytes b_c = 2; }
		enum E { option allow_alias = true; ZERO = 0; TWO = 2; NEG = -1 [deprecated = true]; NIL = 0; reserved 5 to 7; }
	}
	service S { rpc A (M) returns (stream M); rpc B (stream M) returns (M) { option idempotency_level = IDEMPOTENT; } }`,
	`import "google/protobuf/descriptor.proto";
	extend google.protobuf.FieldOptions { repeated double d = 50000; optional bytes raw = 50001; }
	message M {
		required string s = 1 [default = "a\"\\\t"]; optional bytes b = 2 [default = "\000\xff\"", (raw) = "\xfe"];
		optional float f = 3 [default = -inf, (d) = 1e100, (d) = inf, (d) = 0.1]; repeated int32 p = 4 [packed = true];
		message Before {} repeated group G = 5 { optional M m = 1; } oneof o { group H = 6 {} }
		extensions 100 to 199, 1000 to max; extend M { optional int32 x = 100; optional group X2 = 101 {} }
	}`,
	`edition = "2023"; option features.field_presence = IMPLICIT;
	message M { reserved old; M m = 1 [features.message_encoding = DELIMITED]; int32 r = 2 [features.field_presence = LEGACY_REQUIRED]; }`,
}

func serialized(t *testing.T, s *protoschema.Schema) string {
	t.Helper()
	text, err := s.Serialized()
	if err != nil {
		t.Fatal(err)
	}
	return text
}

func TestPrintingKeepsTheDescriptor(t *testing.T) {
	own, err := proto.Marshal(protodesc.ToFileDescriptorProto(pb.File_google_protobuf_descriptor_proto))
	if err != nil {
		t.Fatal(err)
	}
	for _, text := range append(samples, base64.StdEncoding.EncodeToString(own)) {
		s := language.Parse(t, text)
		for _, spelling := range []string{s.Text(), s.Canonical(), serialized(t, s)} {
			if again := language.Parse(t, spelling); serialized(t, again) != serialized(t, s) {
				t.Errorf("%s\ncame back as\n%s", s.Text(), again.Text())
			}
		}
		language.Stable(t, text)
	}
}

func TestNormalizingSortsAllButMessages(t *testing.T) {
	s := language.Parse(t, proto3+`package p; import "google/type/date.proto"; import "confluent/type/decimal.proto"; // a comment
		message Z { map<string, A> m = 3; message Inner {} map<string, string> k = 1; E e = 2; } message A {} enum E { X = 0; C = 2; B = 1; }`)
	const want = `syntax = "proto3";
package p;

import "confluent/type/decimal.proto";
import "google/type/date.proto";

message Z {
  map<string, string> k = 1;
  .p.E e = 2;
  message Inner {
  }
  map<string, .p.A> m = 3;
}
message A {
}
enum E {
  X = 0;
  B = 1;
  C = 2;
}
`
	if got := s.Normalized(); got != want {
		t.Error(got)
	}
	if !strings.Contains(s.Text(), "map<string, A> m = 3;") {
		t.Error(s.Text())
	}
}

func TestSpelledOutMapEntriesAreMaps(t *testing.T) {
	spelled := language.Parse(t, m3(`repeated .M.KvEntry kv = 1; message KvEntry { option map_entry = true; string key = 1; int32 value = 2; }`))
	if want := language.Parse(t, m3("map<string, int32> kv = 1;")); spelled.Text() != want.Text() {
		t.Error(spelled.Text())
	}
}

func TestWithoutExtensions(t *testing.T) {
	text := language.Parse(t, samples[1]).WithoutExtensions()
	if language.Parse(t, text); strings.Contains(text, "exten") || strings.Contains(text, "(") || !strings.Contains(text, "packed = true") {
		t.Error(text)
	}
}

func TestRefusals(t *testing.T) {
	for text, want := range map[string]string{
		"message {":                "syntax error",
		strings.Repeat(";", 1<<20): "tokens",
		formattest.Repeat(1001, `import "<i>";`, ""): "imports",
		"abcd":                          "neither a .proto file",
		m3("N n = 1;"):                  "unknown type N",
		m3("int32 a = 1; int32 b = 1;"): "same tag 1",
		`import "default";`:             "cycle",
		"option (a) = " + strings.Repeat("{a", 1<<20):                             "nests deeper",
		"option (a)" + strings.Repeat(".(a)", 1<<19) + " = 1;":                    "nests deeper",
		"message " + strings.Repeat("M", 2000) + " {}":                            "longer than 1024",
		formattest.Repeat(protoschema.MaxDeclarations+1, "message M<i> {}", "\n"): "declarations",
	} {
		language.Refuses(t, text, want)
	}
}

func TestReferencesShareOneLimit(t *testing.T) {
	for _, body := range []string{
		strings.Repeat(";", 240_000),
		"enum E {" + formattest.Repeat(protoschema.MaxDeclarations-1, "V<i> = <i>;", "") + "}",
	} {
		var imports []format.Import
		for name := range strings.FieldsSeq("f0 f1 f2 f3 f4 f5") {
			imports = append(imports, format.Import{Name: name, Text: proto3 + "package " + name + ";" + body})
		}
		language.Parse(t, proto3+formattest.Repeat(2, `import "f<i>";`, ""), imports...)
		language.Refuses(t, proto3+formattest.Repeat(6, `import "f<i>";`, ""), "the file and its references", imports...)
	}
}

func TestDecimalIsBuiltInUnderBothOfItsNames(t *testing.T) {
	for _, folder := range []string{"type", "types"} {
		text := m3("confluent.type.Decimal d = 1;") + `import "confluent/` + folder + `/decimal.proto";`
		if got := language.Parse(t, text).Canonical(); !strings.Contains(got, ".confluent.type.Decimal d = 1;") {
			t.Error(got)
		}
	}
}

func TestImportsComeOnlyFromReferences(t *testing.T) {
	dir := t.TempDir()
	t.Chdir(dir)
	other := func(kind string) format.Import {
		return format.Import{Name: "n.proto", Text: proto3 + "message N { " + kind + " v = 1; }"}
	}
	if err := os.WriteFile("n.proto", []byte(other("int32").Text), 0o600); err != nil {
		t.Fatal(err)
	}
	text := m3("N n = 1;") + `import "n.proto";`
	language.Refuses(t, text, "no reference has that name")
	language.Refuses(t, `import "`+filepath.Join(dir, "n.proto")+`";`, "no reference has that name")
	formattest.Verdict(t, "a change in the import", language.Parse(t, text, other("string")).Reads(language.Parse(t, text, other("int32"))), "at 'M.n.v'")
}

func TestSharedMessagesAreComparedOnce(t *testing.T) {
	// There are 2^500 paths to the last message.
	ladder := func(last string) format.Schema {
		return language.Parse(t, proto3+formattest.Repeat(500, "message M<i> { M<j> a = 1; M<j> b = 2; }", "")+"message M500 { "+last+" v = 1; }")
	}
	formattest.Verdict(t, "same encoding", ladder("int64").Reads(ladder("int32")), "")
	formattest.Verdict(t, "another", ladder("string").Reads(ladder("int32")), "FIELD_SCALAR_KIND_CHANGED")
}

// FuzzDescriptor changes the bytes beneath the base64, which FuzzSchema can hardly do.
func FuzzDescriptor(f *testing.F) {
	for _, text := range samples {
		encoded, _ := language.Parse(f, text).Serialized()
		raw, _ := base64.StdEncoding.DecodeString(encoded)
		f.Add(raw)
	}
	f.Fuzz(func(t *testing.T, raw []byte) {
		text := base64.StdEncoding.EncodeToString(raw)
		if _, err := protoschema.Parse(format.Source{Text: text}); err == nil {
			language.Stable(t, text)
		}
	})
}
