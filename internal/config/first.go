package config

import (
	"bytes"
	"cmp"
	_ "embed" // for the template
	"errors"
	"net"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"text/template"

	"github.com/rowcast/rowcast/schema"
)

//go:embed first.yaml.tmpl
var firstTemplate string

// First holds the choices of `rowcast init`. All but Brokers may be empty.
type First struct {
	Name            string
	Tables, Brokers []string
	Elasticsearch   string
	Bucket          string
	Endpoint        string
}

var notInName = regexp.MustCompile(`[^A-Za-z0-9_-]+`)

// Render writes a commented config for the MySQL at [USER@]HOST[:PORT][/DATABASE].
func (f First) Render(address string) ([]byte, error) {
	u, err := url.Parse("mysql://" + strings.TrimPrefix(address, "mysql://"))
	if err != nil || u.Hostname() == "" || u.RawQuery != "" || u.Fragment != "" {
		return nil, errors.New("expected [USER@]HOST[:PORT][/DATABASE], such as rowcast@127.0.0.1:3306/shop")
	}
	if _, has := u.User.Password(); has {
		return nil, errors.New("leave the password out of the address: the config reads it from MYSQL_PASSWORD")
	}
	database := strings.TrimPrefix(u.Path, "/")
	f.Name = cmp.Or(f.Name, strings.Trim(notInName.ReplaceAllString(database, "-"), "-_"), "mysql")
	if len(f.Tables) == 0 {
		f.Tables = []string{cmp.Or(schema.GlobFor(database), "*") + ".*"}
	}
	page, err := template.New("").Funcs(template.FuncMap{"quote": quote, "list": quoteAll}).Parse(firstTemplate)
	if err != nil {
		return nil, err
	}
	var text bytes.Buffer
	if err := page.Execute(&text, struct {
		First
		Address, User string
	}{f, net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), "3306")), cmp.Or(u.User.Username(), "rowcast")}); err != nil {
		return nil, err
	}
	if _, err := Parse("", text.Bytes()); err != nil {
		if e, ok := errors.AsType[*Error](err); ok {
			err = errors.New(e.Key + ": " + e.Message)
		}
		return nil, err
	}
	return text.Bytes(), nil
}

var needsNoQuotes = regexp.MustCompile(`^[A-Za-z0-9]([\w.:/*-]*[\w*])?$`)

// quote spells text so that it loads as itself.
func quote(text string) string {
	if needsNoQuotes.MatchString(text) && !strings.EqualFold(text, "null") {
		return text
	}
	return strconv.Quote(strings.ReplaceAll(text, "${", "$${"))
}

func quoteAll(texts []string) string {
	quoted := make([]string, len(texts))
	for i, text := range texts {
		quoted[i] = quote(text)
	}
	return "[" + strings.Join(quoted, ", ") + "]"
}
