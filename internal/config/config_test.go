package config

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/rowcast/rowcast/internal/security"
)

const sample = `kafka:
  brokers: [127.0.0.1:9092]
pipelines:
  - name: shop
    source:
      mysql:
        address: 127.0.0.1:3306
        user: rowcast
        password: secret
        tables: [shop.*]
    verify_interval: 24h
    sinks:
      - name: lake
        s3:
          bucket: lake
`

func edited(old, replacement string) string { return strings.Replace(sample, old, replacement, 1) }

// inFlow returns the sample with its account in {...}, on line 7.
func inFlow(account string) string {
	head, _, _ := strings.Cut(sample, "        address")
	return head + "        {address: 'a:1', tables: a.b, " + account + "}\n"
}

func load(t *testing.T, text string) *Config {
	t.Helper()
	cfg, err := Parse("rowcast.yaml", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return cfg
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(sample)
	want := load(t, sample)
	for name, text := range map[string]string{
		"BOM":             "\ufeff" + sample,
		"CRLF":            strings.ReplaceAll(sample, "\n", "\r\n"),
		"UTF-16":          utf16,
		"markers":         "---\n" + sample + "---\n",
		"no last newline": strings.TrimSpace(sample),
		"trailing spaces": strings.ReplaceAll(sample, "\n", "  \n"),
		"one for a list":  edited("[shop.*]", "shop.*"),
		"anchor":          "x-user: &user rowcast\n" + edited("user: rowcast", "user: *user"),
		"merge":           "x-db: &db {user: rowcast, password: overridden}\n" + edited("user: rowcast", "<<: *db"),
		"no exclusions":   edited("secret", "secret\n        exclude:"),
		"empty blocks":    sample + "api:\nlog:\n",
	} {
		t.Run(name, func(t *testing.T) {
			if got := load(t, text); !reflect.DeepEqual(got, want) || Digest(got.Pipelines[0]) != Digest(want.Pipelines[0]) {
				t.Errorf("it differs in %v", Differing(got, want))
			}
		})
	}
}

func TestNodesMayDifferInPasswordsAndNotInTheHashSecret(t *testing.T) {
	digest := func(password string, hashSecret security.Secret) string {
		p := load(t, edited("secret", password)).Pipelines[0]
		p.Capture.Publish.HashSecret = hashSecret
		return Digest(p)
	}
	if digest("a", "x") != digest("b", "x") {
		t.Error("a password changes the digest")
	}
	if digest("a", "x") == digest("a", "y") {
		t.Error("hash_secret does not change the digest")
	}
}

func TestEmptyListThatWidensNothingIsTaken(t *testing.T) {
	load(t, sample+"        tables: []\n        topics: [clicks]\n")
	load(t, sample+"        tables: [shop.a]\n        topics: []\n        exclude: []\n")
}

// Nodes of two builds compare digests during a rolling upgrade.
func TestDigestStaysAsEarlierBuildsHaveIt(t *testing.T) {
	p := load(t, sample+"          access_key_id: id\n          secret_access_key: key\n        exclude:\n").Pipelines[0]
	if got, want := Digest(p), "66b5fc42d88f874b"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestPasswordsArriveAsWritten(t *testing.T) {
	file := filepath.Join(t.TempDir(), "password")
	if err := os.WriteFile(file, []byte("from: #file\r\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	t.Setenv("AWKWARD", "a: ${b} #'c\nd")
	t.Setenv("EMPTY", "")
	for written, want := range map[string]string{
		"007": "007", "1e3": "1e3", "0x1F": "0x1F", "1_000": "1_000", "12:30:45": "12:30:45", "2024-01-02": "2024-01-02", "true": "true", "no": "no",
		"pa$$word$": "pa$$word$", "$HOME": "$HOME", "a$${b}": "a${b}", "'*star'": "*star", "a#b": "a#b", `"null"`: "null",
		"${AWKWARD}": "a: ${b} #'c\nd", "${EMPTY}": "", "${EMPTY:-other}": "other", "x${ROWCAST_UNSET:-}y": "xy", "${file:" + file + "}": "from: #file",
	} {
		if got := load(t, edited("secret", written)).Pipelines[0].Capture.Source.MySQL.Password.Reveal(); got != want {
			t.Errorf("%s: got %q, want %q", written, got, want)
		}
	}
}

func TestVariablesFillAnyType(t *testing.T) {
	t.Setenv("INTERVAL", "90m")
	cfg := load(t, strings.Replace(edited("24h", "${INTERVAL}"), "pipelines:", "  topics:\n    partitions: ${ROWCAST_UNSET:-6}\npipelines:", 1))
	if cfg.Pipelines[0].VerifyInterval != 90*time.Minute || cfg.Kafka.Topics.Partitions != 6 {
		t.Errorf("got %v", Flatten(cfg))
	}
}

func TestErrorsNameTheLineAndTheCure(t *testing.T) {
	for _, c := range []struct {
		text string
		line int
		says string
	}{
		{"", 1, "rowcast init"},
		{"```yaml\n" + sample + "```\n", 1, "code fence"},
		{edited("name: shop", "name: café"), 4, "ASCII letters"},
		{edited("tables:", "tabels:"), 10, `did you mean "tables"`},
		{edited("    verify_interval", "        verify_interval"), 11, "check its indentation"},
		{edited("        user", "\tuser"), 8, "spaces, not tabs"},
		{edited("        user", "       user"), 8, "indentation"},
		{edited("user: rowcast", "user: a\n        user: b"), 9, "already set on line 8"},
		{edited("user: ", "user:\u00a0"), 8, "no-break space"},
		{edited("        user", "\u00a0       user"), 8, "no-break space"},
		{edited("24h", "24"), 11, "with its unit"},
		{edited("secret", "${ROWCAST_UNSET}"), 9, "ROWCAST_UNSET is not set"},
		{edited("secret", "hunter${2"), 9, "never closed"},
		{edited("secret", "a${hunter}b"), 9, "literal"},
		{edited("secret", "*hunter"), 9, "single quotes"},
		{edited("secret", "&hunter"), 9, "single quotes"},
		{edited("secret", "!hunter"), 9, "single quotes"},
		{edited("secret", "#hunter"), 9, "single quotes"},
		{edited("secret", "@hunter"), 9, "single quotes"},
		{edited("secret", "hunter: 2"), 9, "single quotes"},
		{edited("secret", "[hunter]"), 9, "single quotes"},
		{edited("secret", "hunter\xe9"), 9, "UTF-8"},
		{inFlow("user: u, password:hunter2"), 7, "space after each colon"},
		{inFlow("user: u, password hunter2"), 7, "space after each colon"},
		{inFlow("user: u, password=hunter2"), 7, "space after each colon"},
		{inFlow("user: u, password: ab,hunter"), 7, "comma in single quotes"},
		{inFlow("user: u, password: ab, hunter"), 7, "comma in single quotes"},
		{inFlow("user: u, password: éb,hunter: 2"), 7, "comma in single quotes"},
		{inFlow("user: u, password: ab,hunter,hunter"), 7, "comma in single quotes"},
		{inFlow("user: u, password: ab, tsl: {}"), 7, `did you mean "tls"`},
		{inFlow("user: u password:hunter2"), 7, "runs on into password"},
		{edited("password: secret", "  password:hunter2"), 8, "runs on into password"},
		{edited("password: secret", "password:hunter: 2"), 9, "space after each colon"},
		{edited("127.0.0.1:3306", "u:hunter@tcp(db:3306)/shop"), 7, "host:port alone"},
		{edited("127.0.0.1:3306", "mysql://u:hunter@db/shop"), 7, "host:port alone"},
		{edited("[shop.*]", "[shop.*]\n        exclude: shop.a, shop.b"), 11, "[shop.a, shop.b]"},
		{sample + "        exclude: ['`shop`.`a`']\n", 16, "write shop.a"},
		{sample + "        table_options: {'shop.a ': {pin: 1}}\n", 16, "write shop.a"},
		{sample + "    table_options: {shop\\.a: {}}\n", 16, "write shop.a"},
		{sample + "    streams: [{topic: t, key: {'`shop`.a': id}}]\n", 16, "write shop.a"},
		{sample + "    table_options:\n      shop.a:\n        include_columns:\n        # - id\n", 18, "publish every column"},
		{sample + "    table_options:\n      shop.a:\n        # include_columns: [id]\n", 17, "write {}"},
		{sample + "        table_options: {shop.a: {include_columns: ~}}\n", 16, "store every column"},
		{sample + "        tables:\n", 16, "it is empty"},
		{sample + "        tables: []\n", 16, "remove tables to take all"},
		{sample + "        topics:\n", 16, "it is empty"},
		{sample + "        topics: []\n", 16, "remove topics"},
		{edited("secret", "secret\n        start_at:"), 10, "load every existing row"},
		{sample + "api: {users: [{name: a, password: b, role: }]}\n", 16, "an admin"},
		{edited("[127.0.0.1:9092]", "[${BROKER}]"), 2, "in quotes"},
		{edited("127.0.0.1:3306", "db"), 7, "host:port"},
		{edited("        user: rowcast\n", ""), 6, "set user"},
		{edited("name: shop", "name: shop.eu"), 4, "letters, digits"},
		{edited("name: lake", "name: source"), 13, "choose another"},
		{sample + "  - {name: SHOP, source: {mysql: {address: 'a:1', user: u, tables: a.b}}}\n", 16, "earlier pipeline"},
		{sample + "  - name: idle\n", 16, "needs a source"},
		{sample + "---\ncluster: b\n", 17, "second document"},
		{sample + "api: {listen: '0.0.0.0:8083'}\n", 16, "needs credentials"},
		{sample + "registry: {listen: ':8081'}\n", 16, "needs credentials"},
		{sample + "registry: {listen: '127.0.0.1:1', url: 'http://a'}\n", 16, "remove one or the other"},
		{sample + "log: {level: loud}\n", 16, "loud"},
		{sample + "log: &log {<<: *log}\n", 16, "anchors expand"},
	} {
		_, err := Parse("rowcast.yaml", []byte(c.text))
		e, ok := errors.AsType[*Error](err)
		if !ok || e.Line != c.line || !strings.Contains(e.Message, c.says) || strings.Contains(e.Error(), "hunter") {
			t.Errorf("want line %d, %q and no password, got: %v", c.line, c.says, err)
		}
	}
}

func TestCommandsFindTheDaemonInABrokenFile(t *testing.T) {
	file := filepath.Join(t.TempDir(), "rowcast.yaml")
	if err := os.WriteFile(file, []byte(edited("secret", "${ROWCAST_UNSET}")+"api: {listen: '127.0.0.1:7'}\nwrong: 1\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	if listener, err := LoadAPI(file); err != nil || listener.LocalURL() != "http://127.0.0.1:7" {
		t.Errorf("got %+v, %v", listener, err)
	}
}

func TestChanges(t *testing.T) {
	old := load(t, sample)
	for _, c := range []struct{ text, changes, fixed string }{
		{sample + "# a remark\n", "[]", "[]"},
		{edited("secret", "other"), "[{shop changed [source.mysql.password]}]", "[]"},
		{edited("password: secret", "password: secret\n        tls:"), "[{shop changed [source.mysql.tls]}]", "[]"},
		{edited("    sinks", "    table_options: {shop.t: {}}\n    sinks"), "[{shop changed [table_options.shop.t]}]", "[]"},
		{edited("bucket: lake", "bucket: pond"), "[{shop/lake changed [s3.bucket]}]", "[]"},
		{edited("name: lake", "name: pond"), "[{shop/pond added []} {shop/lake removed []}]", "[]"},
		{sample + "log: {level: debug}\n", "[{daemon changed [log.level]}]", "[]"},
		{edited("9092", "9093"), "[{daemon changed [kafka.brokers.0]}]", "[kafka.brokers.0]"},
	} {
		next := load(t, c.text)
		if changes, fixed := fmt.Sprint(Changes(old, next)), fmt.Sprint(Fixed(old, next)); changes != c.changes || fixed != c.fixed {
			t.Errorf("got %s and %s, want %s and %s", changes, fixed, c.changes, c.fixed)
		}
	}
}

func TestFirstConfig(t *testing.T) {
	brokers := []string{"127.0.0.1:9092"}
	for address, want := range map[string]string{
		"db":                    "mysql [db:3306] rowcast [*.*]",
		"me@db:3307/shop":       "shop [db:3307] me [shop.*]",
		"mysql://[::1]/my shop": "my-shop [[::1]:3306] rowcast [my shop.*]",
		"null@db/a${b}: c":      "a-b-c [db:3306] null [a$?b?: c.*]",
		"a$%7Bb%7D@db":          "mysql [db:3306] a${b} [*.*]",
		"db/my.db":              "my-db [db:3306] rowcast [my?db.*]",
	} {
		text, err := First{Brokers: brokers, Elasticsearch: "http://search:9200", Bucket: "lake"}.Render(address)
		if err != nil {
			t.Fatalf("%s: %v", address, err)
		}
		p := load(t, string(text)).Pipelines[0]
		if m := p.Capture.Source.MySQL; fmt.Sprintf("%s %s %s %s", p.Name, m.Address, m.User, m.Tables) != want || len(p.Sinks) != 2 {
			t.Errorf("%s: want %s, got:\n%s", address, want, text)
		}
	}
	for _, address := range []string{"", "me:hunter@db", "db:port", "db/shop?tls=1"} {
		if _, err := (First{Brokers: brokers}).Render(address); err == nil || strings.Contains(err.Error(), "hunter") {
			t.Errorf("%q: got %v", address, err)
		}
	}
}
