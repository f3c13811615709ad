package author

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	unified "github.com/rogpeppe/go-internal/diff"

	"github.com/picket/picket/wiki"
)

const minInbound, maxInbound = 3, 5

// Proposal is a change to another page that would make it link to a new one.
type Proposal struct {
	Page    string `json:"page"`
	Version string `json:"version"` // That the change is to.
	// Diff shows the change, as a patch to apply in the wiki's root.
	Diff    string `json:"diff"`
	Content string `json:"-"`
}

// Inbound proposes links to a page, and changes nothing. It links up to five mentions of its
// title, and makes the count up to three from the "See also" lists of related pages.
func (a *Author) Inbound(ctx context.Context, id string) ([]Proposal, error) {
	j, err := a.openJob(ctx, nil, id, Options{})
	if err != nil {
		return nil, err
	}
	return j.inbound(ctx)
}

// Accept makes proposed changes. One to a page that has changed since is refused, and does not stop the others.
func (a *Author) Accept(ctx context.Context, actor wiki.Actor, proposals ...Proposal) error {
	var failures []error
	for _, p := range proposals {
		err := fmt.Errorf("the proposal for %s has no content; take it from Inbound", p.Page)
		if p.Content != "" {
			_, err = a.wiki.Write(ctx, actor, p.Page, p.Content, wiki.WriteOptions{IfVersion: p.Version, Note: "Added a link"})
		}
		failures = append(failures, err)
	}
	return errors.Join(failures...)
}

func (j *Job) inbound(ctx context.Context) ([]Proposal, error) {
	hits, err := j.related(ctx, 20)
	if err != nil {
		return nil, err
	}
	backlinks, err := j.catalog.Backlinks(j.ID)
	if err != nil {
		return nil, err
	}
	var candidates []string
	for _, h := range hits {
		candidates = append(candidates, h.ID)
	}
	near, _ := j.catalog.Neighbours(j.ID, 2) // Backlinks has found the page.
	for _, n := range near[:min(len(near), 10)] {
		candidates = append(candidates, n.ID)
	}
	linking := map[string]bool{}
	for _, l := range backlinks {
		linking[l.From] = true
	}
	proposals := []Proposal{}
	for _, round := range []struct {
		upTo int
		link func(e *editor)
	}{{maxInbound, j.linkMention}, {minInbound, j.listUnderSeeAlso}} {
		for _, id := range candidates {
			other := &Job{Wiki: j.Wiki, catalog: j.catalog, sources: j.sources}
			if len(linking) >= round.upTo || linking[id] || other.open(ctx, id) != nil {
				continue
			}
			err := other.edit(func(e *editor) error { round.link(e); return nil })
			if err == nil && other.Content != other.Base {
				err = other.fixMarkup(false)
				linking[id], proposals = true, append(proposals, Proposal{id, other.Version, diff(other.Path, other.Base, other.Content), other.Content})
			}
			if err != nil {
				return nil, fmt.Errorf("%s: %w", id, err)
			}
		}
	}
	return proposals, nil
}

func (j *Job) linkMention(e *editor) {
	found := inProse(e.Doc, e.statements, e.job.mentions)
	if i := slices.IndexFunc(found, func(m mention) bool { return m.id == j.ID }); i >= 0 {
		e.replace(found[i].Span, j.catalog.LinkTo(e.job.ID, j.ID, e.Slice(found[i].Span)))
	}
}

func (j *Job) listUnderSeeAlso(e *editor) {
	item := "- " + j.catalog.LinkTo(e.job.ID, j.ID, "")
	if body, ok := e.body(seeAlso); ok && body.Start < body.End && strings.HasPrefix(strings.TrimSpace(e.Slice(body)), "- ") {
		e.insert(body.End, "\n"+item)
	} else {
		e.add(seeAlso, item)
	}
}

// diff returns a unified diff, without the line that names the command.
func diff(file, before, after string) string {
	_, patch, _ := strings.Cut(string(unified.Diff("a/"+file, []byte(before), "b/"+file, []byte(after))), "\n")
	return patch
}
