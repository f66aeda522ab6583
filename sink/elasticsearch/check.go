package elasticsearch

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/elastic/go-elasticsearch/v9/esapi"

	"github.com/rowcast/rowcast/internal/api"
	"github.com/rowcast/rowcast/internal/fault"
	"github.com/rowcast/rowcast/sink"
)

// Check tries the connection and the login, and changes nothing.
func (s *Store) Check(ctx context.Context) []api.Finding {
	finding := api.Finding{Subject: "search server", Level: api.LevelOK}
	info, err := fetch[struct {
		Version struct{ Number, Distribution string }
	}](ctx, s.client, esapi.InfoRequest{})
	finding.Message = cmp.Or(info.Version.Distribution, "elasticsearch") + " " + info.Version.Number
	if refused(err).Status != 0 { // the sink itself needs no cluster privilege
		finding.Message, err = "it answers", nil
	}
	if err == nil {
		_, err = s.glance(ctx, nil)
	}
	if err != nil {
		return []api.Finding{failure(finding.Subject, err)}
	}
	return []api.Finding{finding}
}

// CheckIndexes reports whether the topics' indexes could be made and written.
func (s *Store) CheckIndexes(ctx context.Context, topics []*sink.Topic) []api.Finding {
	families, err := s.describe(ctx, topics)
	var unserved, names []string
	for _, topic := range topics {
		alias := s.alias(topic)
		if names = append(names, alias, alias+s.infix()+"1"); !families[alias].serves(alias) {
			unserved = append(unserved, alias)
		}
	}
	if err == nil {
		err = s.vacant(ctx, unserved)
	}
	if err != nil {
		return []api.Finding{failure("indexes", err)}
	}
	return s.checkPrivileges(ctx, names)
}

// checkPrivileges finds nothing on a server without Elasticsearch's security.
func (s *Store) checkPrivileges(ctx context.Context, names []string) []api.Finding {
	body := jsonBody(Object{"index": []Object{{"names": names, "privileges": []string{"manage", "write", "read"}}}})
	answer, _ := fetch[struct{ Index map[string]map[string]bool }](ctx, s.client, esapi.SecurityHasPrivilegesRequest{Body: body})
	for _, name := range slices.Sorted(maps.Keys(answer.Index)) {
		lacking := answer.Index[name]
		if maps.DeleteFunc(lacking, func(_ string, held bool) bool { return held }); len(lacking) > 0 {
			alias, _, _ := strings.Cut(name, s.infix())
			return []api.Finding{{
				Subject: "index " + alias, Level: api.LevelError,
				Message: "the login lacks " + strings.Join(slices.Sorted(maps.Keys(lacking)), ", "),
				Fix:     fmt.Sprintf("grant manage, write and read on %s*, and likewise for the other tables", alias),
			}}
		}
	}
	return nil
}

func failure(subject string, err error) api.Finding {
	finding := api.Finding{Subject: subject, Level: api.LevelError, Message: err.Error(), Fix: "check urls and tls"}
	if block, ok := fault.Blocked(err); ok {
		finding.Message, finding.Fix = block.Cause, block.Fix
	}
	switch refused(err).Status {
	case http.StatusUnauthorized:
		finding.Fix = "set user and password, api_key or aws to a login that the server knows"
	case http.StatusForbidden:
		finding.Fix = "grant the login manage, write and read on the tables' indexes"
	}
	return finding
}
