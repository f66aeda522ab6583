package rest

import (
	"context"
	"encoding/json"
	"slices"
	"strconv"
	"uuid"

	"github.com/rowcast/rowcast/schema/registry/store"
)

// maxListed is the most schemas that one call lists.
const maxListed = 1000

// ByID finds a schema. The node catches up with the log before it says that
// there is none, since a record may carry an ID that another node gave just now.
func ByID(ctx context.Context, node Node, id int32) (*store.State, *store.Schema, error) {
	state, err := node.State(ctx)
	if err != nil {
		return nil, nil, err
	}
	if schema, err := state.ByID(id); err == nil {
		return state, schema, nil
	}
	if state, err = node.CatchUp(ctx); err != nil {
		return nil, nil, err
	}
	schema, err := state.ByID(id)
	return state, schema, err
}

func (c *call) byID() (schema *store.Schema, err error) {
	if _, err := store.Unqualify(c.query.Get("subject")); err != nil {
		return nil, err
	}
	id, err := strconv.ParseInt(c.PathValue("id"), 10, 32)
	if err != nil {
		return nil, store.SchemaNotFound.Errorf("Schema %s not found", c.PathValue("id"))
	}
	c.state, schema, err = ByID(c.Context(), c.node, int32(id))
	return schema, err
}

func getByID(c *call) ([]byte, error) {
	schema, err := c.byID()
	if err != nil {
		return nil, err
	}
	if body := schema.Reply.Load(); body != nil && c.query == nil {
		return *body, nil
	}
	r, err := describe(c.state, schema, c.format())
	subject, _ := store.Unqualify(c.query.Get("subject"))
	if v, ok := c.state.Holder(subject, schema); ok {
		r.Subject, r.Version = v.Subject, v.Version
	}
	if c.flag("fetchMaxId") {
		r.MaxID = c.state.MaxID()
	}
	body, err := marshal(r, err)
	if err == nil && c.query == nil {
		schema.Reply.Store(&body)
	}
	return body, err
}

func getTextByID(c *call) ([]byte, error) {
	schema, err := c.byID()
	if err != nil {
		return nil, err
	}
	return text(describe(c.state, schema, c.format()))
}

func listHolders[T comparable](c *call, member func(store.Version) T) ([]byte, error) {
	schema, err := c.byID()
	if err != nil {
		return nil, err
	}
	return json.Marshal(page(c, slices.Compact(each(c.state.Holders(schema.ID, c.scope()), member))))
}

func listSubjectsByID(c *call) ([]byte, error) {
	return listHolders(c, func(v store.Version) string { return v.Subject })
}

func listVersionsByID(c *call) ([]byte, error) {
	return listHolders(c, func(v store.Version) store.Place { return v.Place })
}

func (c *call) byGUID() (schemas []*store.Schema, err error) {
	guid, malformed := uuid.Parse(c.PathValue("guid"))
	if malformed == nil && len(c.state.ByGUID(guid)) == 0 {
		if c.state, err = c.node.CatchUp(c.Context()); err != nil {
			return nil, err
		}
	}
	if schemas = c.state.ByGUID(guid); malformed != nil || len(schemas) == 0 {
		return nil, store.SchemaNotFound.Errorf("Schema not found")
	}
	return schemas, nil
}

func getByGUID(c *call) ([]byte, error) {
	schemas, err := c.byGUID()
	if err != nil {
		return nil, err
	}
	return marshal(describe(c.state, schemas[0], c.format()))
}

func listIDsByGUID(c *call) ([]byte, error) {
	type contextID struct {
		Context string `json:"context"`
		ID      int32  `json:"id"`
	}
	schemas, err := c.byGUID()
	if err != nil {
		return nil, err
	}
	var ids []contextID
	for _, schema := range schemas {
		ids = append(ids, contextID{".", schema.ID})
	}
	return json.Marshal(ids)
}

func listSchemas(c *call) ([]byte, error) {
	prefix, err := c.prefix()
	if err != nil {
		return nil, err
	}
	var all []store.Version
	for _, subject := range c.state.Subjects(prefix, min(c.scope(), store.WithDeleted)) {
		// A subject that was deleted since it was listed has no versions.
		versions, _ := c.state.Versions(subject, c.scope())
		if c.flag("latestOnly") {
			versions = versions[max(len(versions)-1, 0):]
		}
		all = append(all, versions...)
	}
	all = page(c, all)
	return json.Marshal(each(all[:min(len(all), maxListed)], func(v store.Version) reply {
		r, _ := describeVersion(c.state, v, "") // only a format can fail
		return r
	}))
}
