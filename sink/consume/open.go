package consume

import (
	"maps"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/rowcast/rowcast/internal/fault"
	"github.com/rowcast/rowcast/sink"
)

// open asks the sink where partitions resume, and starts to read them.
func (a *attempt) open(ids []sink.Partition) error {
	// A static member is first given what it had, whatever it now asks for.
	ids = slices.DeleteFunc(ids, func(id sink.Partition) bool { return a.subscribed[id.Topic] == nil || a.held[id] != nil })
	if len(ids) == 0 {
		return nil
	}
	var topics []*sink.Topic
	decoders := map[string]*Decoder{}
	for _, id := range ids {
		if t := a.subscribed[id.Topic]; decoders[t.Name] == nil {
			topics, decoders[t.Name] = append(topics, t), NewDecoder(a.opts.Plans, a.opts.View(t))
			decoders[t.Name].arena = &a.arena
		}
	}
	survey, err := Survey(a.work, a.client, a.opts.Group, topics)
	if err != nil {
		return err
	}
	// The group may go on assigning a partition that was deleted, which must not stop the others.
	var claims []sink.Claim
	for _, id := range ids {
		if _, exists := survey.Places[id]; exists {
			claims = append(claims, survey.claim(id))
		} else {
			a.absentAt = time.Now()
		}
	}
	if claims == nil {
		return nil
	}
	resumes, err := a.sink.Open(a.work, claims)
	if err != nil {
		return err
	}

	opened := make([]*partition, len(claims))
	var windows []sink.Span
	var keyless []rowsOf
	for i, claim := range claims {
		p, err := a.resume(claim, resumes[i], survey.Places[claim.Partition].Mark)
		if err != nil {
			return err
		}
		opened[i], p.decoder = p, decoders[p.Topic]
		keyless = append(keyless, keylessRows(a.work, p.decoder, resumes[i]))
		windows = append(windows, sink.Span{Partition: p.Partition, From: p.read, To: min(max(resumes[i].Fold, p.mark.Guard), claim.End)})
	}
	superseded, err := fold(a.work, a.opts.Client, windows, keyless)
	if err != nil {
		return err
	}
	starts := map[string]map[int32]kgo.Offset{}
	for i, p := range opened {
		p.superseded, a.held[p.Partition], a.moved[p] = superseded[i], p, true
		a.generations.Store(p.Topic, p.mark.Generation)
		nest(starts, p.Partition, kgo.NoResetOffset().At(p.read))
	}
	// The generation's starting point is fixed before anything is written to it.
	if err := a.commitSurely(); err != nil {
		return err
	}
	a.client.AddConsumePartitions(starts)
	a.lastNews = time.Now()
	return nil
}

// openAbsent tries again, now and then, the assigned partitions that Kafka did not have.
func (a *attempt) openAbsent() error {
	if a.absentAt.IsZero() || time.Since(a.absentAt) < absentPause {
		return nil
	}
	a.absentAt = time.Time{}
	return a.open(slices.Collect(maps.Keys(a.assigned)))
}

// resume checks that Kafka still has the offset that the sink wants.
func (a *attempt) resume(claim sink.Claim, resume sink.Resume, mark Mark) (*partition, error) {
	offset := resume.Offset
	marked := mark.Format != 0 && mark.Generation == resume.Generation
	same := marked && !resume.Fresh
	if marked && mark.Stored == resume.Offset {
		// Read again, a dead letter might be stored, and then once more by its replay.
		offset = max(offset, claim.Committed)
	}
	if !same {
		mark = Mark{Format: markFormat, TopicID: claim.Topic.ID, Generation: resume.Generation}
	}
	mark.Stored = resume.Offset
	if resume.Fresh {
		offset = max(offset, claim.First)
	}
	// A generation is filling if it is empty, or if someone chose its offset by hand.
	if !same && (resume.Fresh || offset == claim.Committed) {
		mark.Fill, mark.FillMillis = claim.End, time.Now().UnixMilli()
	}
	if same && offset < claim.Committed {
		mark.Fill = max(mark.Fill, claim.Committed)
	}
	mark.Fill = max(mark.Fill, resume.Fold)
	if offset < claim.First {
		return nil, fault.Block(fault.FellBehind, a.opts.BehindFix,
			"retention deleted offsets %d to %d of %s before %s had them", offset, claim.First-1, claim.Partition, a.opts.Name)
	}
	if offset > claim.End {
		return nil, fault.Block(fault.FellBehind, a.opts.BehindFix,
			"%s is at offset %d of %s, which now ends at %d: Kafka has lost records", a.opts.Name, offset, claim.Partition, claim.End)
	}
	return &partition{
		Partition: claim.Partition, topic: claim.Topic, mark: mark, millis: mark.Millis, end: claim.End,
		fetched: offset, read: offset, handed: offset, stored: offset, committed: offset,
		unguarded: !same || offset != claim.Committed,
	}, nil
}

// drop stops reading partitions.
func (a *attempt) drop(ids []sink.Partition) {
	ids = slices.DeleteFunc(slices.Clone(ids), func(id sink.Partition) bool { return a.held[id] == nil })
	if len(ids) == 0 {
		return
	}
	byTopic := map[string][]int32{}
	for _, id := range ids {
		byTopic[id.Topic] = append(byTopic[id.Topic], id.Number)
		delete(a.moved, a.held[id])
		delete(a.held, id)
	}
	a.client.RemoveConsumePartitions(byTopic)
	a.queue = slices.DeleteFunc(a.queue, func(r *kgo.Record) bool {
		return a.held[sink.Partition{Topic: r.Topic, Number: r.Partition}] == nil
	})
	a.sink.Drop(ids)
}

// reopen drops the partitions of some topics, and opens them again.
func (a *attempt) reopen(topics []string) error {
	if len(topics) == 0 {
		return nil
	}
	slices.Sort(topics)
	var ids []sink.Partition
	for id := range a.assigned {
		if _, found := slices.BinarySearch(topics, id.Topic); found {
			ids = append(ids, id)
		}
	}
	a.drop(ids)
	return a.open(ids)
}
