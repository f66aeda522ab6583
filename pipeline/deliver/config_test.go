package deliver

import (
	"errors"
	"strings"
	"testing"

	"go.yaml.in/yaml/v4"

	"github.com/rowcast/rowcast/internal/fault"
)

func TestValidateNamesTheSetting(t *testing.T) {
	const index = "name: s, elasticsearch: {urls: ['https://127.0.0.1:9200']"
	for text, want := range map[string]string{
		index + "}": "",
		index + "}, topics: [t], table_options: {t: {pin: 3}}": "",
		"name: a.b":                  "name",
		"name: s":                    "elasticsearch",
		index + "}, s3: {bucket: b}": "s3",
		index + "}, on_error: skip":  "on_error",
		index + "}, tables: [shop]":  "tables 0",
		index + "}, topics: [a, a]":  "topics 1",
		index + "}, topics: ['a*']":  "topics 0",
		index + "}, tables: [a.*], table_options: {b.t: {pin: 1}}":                      "table_options b.t",
		index + "}, table_options: {a.t: {include_columns: [x], exclude_columns: [y]}}": "table_options a.t include_columns",
		"name: s, elasticsearch: {urls: ['127.0.0.1:9200']}":                            "elasticsearch urls 0",
		"name: s, elasticsearch: {urls: ['http://u:secret@127.0.0.1']}":                 "elasticsearch urls 0",
		index + ", user: u}":                                          "elasticsearch user",
		index + ", api_key: secret, aws: {region: r}}":                "elasticsearch aws",
		index + ", concurrency: 1000}":                                "elasticsearch concurrency",
		index + ", settings: {a: .nan}}":                              "elasticsearch settings",
		index + ", tables: {a.t: {index: 'a,b'}}}":                    "elasticsearch tables a.t index",
		index + ", tables: {a.t: {index: x}, a.u: {index: x}}}":       "elasticsearch tables a.u index",
		index + ", tables: {a.t: {mappings: {properties: [wrong]}}}}": "elasticsearch tables a.t mappings properties",
	} {
		var cfg Config
		if err := yaml.Unmarshal([]byte("{"+text+"}"), &cfg); err != nil {
			t.Fatal(text, err)
		}
		err, got := cfg.Validate(), ""
		if field, ok := errors.AsType[*fault.FieldError](err); ok && !strings.Contains(field.Message, "secret") {
			got = strings.Join(field.Path, " ")
		}
		if got != want || want == "" && err != nil {
			t.Errorf("%s: got %q (%v), want %q", text, got, err, want)
		}
	}
}

func TestGlobsHaveTwoWildcards(t *testing.T) {
	takes := Config{Tables: []string{"shop.*", "a?.[x]"}, Exclude: []string{"*.*_old"}}.chooser()
	for table, want := range map[string]bool{"shop.a/b\n": true, "shops.t": false, "shop.t_old": false, "aé.[x]": true, "ab.x": false} {
		if takes(table) != want {
			t.Errorf("takes(%q) is %v", table, !want)
		}
	}
}

func TestNameInAnotherCaseBlocks(t *testing.T) {
	tables := []string{"shop.orders", "shop.Items", "shop.items", "shop.tmp_é"}
	for text, want := range map[string]string{
		"tables: [shop.*, shop.orders, shop.later, Other.*]":    "",
		"exclude: [shop.I*], table_options: {shop.Items: {}}":   "",
		"topics: [Shop.orders], table_options: {Shop.orders: }": "",
		"tables: [shop.items, Shop.Orders]":                     "shop.orders",
		"exclude: ['*.TMP_É']":                                  "shop.tmp_é",
		"table_options: {shop.ITEMS: {}}":                       "shop.Items",
		"elasticsearch: {tables: {shop.Orders: {}}}":            "shop.orders",
	} {
		var cfg Config
		if err := yaml.Unmarshal([]byte("{"+text+"}"), &cfg); err != nil {
			t.Fatal(text, err)
		}
		err := cfg.checkCase(tables)
		if block, ok := fault.Blocked(err); ok != (want != "") || ok && !strings.HasSuffix(block.Cause, want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}

func TestEveryTopicHasALegalIndex(t *testing.T) {
	seen := map[string]bool{}
	for _, topic := range []string{"Orders", "_orders", ".orders", "__", strings.Repeat("x", 249), strings.Repeat("x", 248)} {
		name := indexName(topic)
		if seen[name] || len(name) > 210 || name != strings.ToLower(name) || strings.IndexAny(name, "._-") == 0 {
			t.Errorf("%s has the index %s", topic, name)
		}
		seen[name] = true
	}
}
