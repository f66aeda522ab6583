package avro

import "slices"

// Select returns the Plan whose rows have only the fields that keep accepts,
// which is p itself if that is all of them. As leads to it.
func (p *Plan) Select(keep func(*Field) bool) *Plan {
	row := *p.Row
	row.Fields = slices.DeleteFunc(slices.Clone(row.Fields), func(f Field) bool { return !keep(&f) })
	if len(row.Fields) == len(p.Row.Fields) {
		return p
	}
	copies := replaced{p.Row: &row}
	for i := range row.Fields {
		row.Fields[i].Type = copies.copy(row.Fields[i].Type)
	}
	t := copies.copy(p.Type)
	return newPlan(p.ID, t.Text(), t)
}

// replaced maps types to those that take their place in a copy.
type replaced map[*Type]*Type

func (done replaced) copy(t *Type) *Type {
	if t == nil || t.Kind < Array {
		return t
	}
	if c, ok := done[t]; ok {
		return c
	}
	c := *t
	done[t] = &c
	c.Elem, c.Fields, c.Branches = done.copy(t.Elem), slices.Clone(t.Fields), slices.Clone(t.Branches)
	for i := range c.Fields {
		c.Fields[i].Type = done.copy(c.Fields[i].Type)
	}
	for i := range c.Branches {
		c.Branches[i] = done.copy(c.Branches[i])
	}
	return &c
}

// As compiles the way from p's schema to a reader's. In an envelope, verbatim
// also loses the entries of the fields that the reader lacks.
func (p *Plan) As(reader *Plan) (*Resolution, error) {
	seen := resolver{}
	s := seen.resolve(p.Type, reader.Type)
	if s.err != nil {
		return nil, s.err
	}
	if verbatim := seen[[2]*Type{p.Verbatim, reader.Verbatim}]; verbatim != nil {
		verbatim.keys = map[string]string{}
		for i := range reader.Row.Fields {
			f := &reader.Row.Fields[i]
			if source := p.Row.Source(f); source >= 0 {
				for _, image := range []string{"before.", "after."} {
					verbatim.keys[image+p.Row.Fields[source].Name] = image + f.Name
				}
			}
		}
	}
	return s, nil
}
