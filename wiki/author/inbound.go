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
		failures = append(failures, accept(ctx, a.wiki, actor, p))
	}
	return errors.Join(failures...)
}

func accept(ctx context.Context, w *wiki.Wiki, actor wiki.Actor, p Proposal) error {
	if p.Content == "" {
		return fmt.Errorf("the proposal for %s has no content; take it from Inbound", p.Page)
	}
	_, err := w.Write(ctx, actor, p.Page, p.Content, wiki.WriteOptions{IfVersion: p.Version, Note: "Added a link"})
	return err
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
	linking, adopter, home := map[string]bool{}, j.sourcePage(), 0
	for _, l := range backlinks {
		if linking[l.From] = true; l.From == adopter {
			home = 1 // That link comes with the page, and is not one of the proposed.
		}
	}
	proposals := []Proposal{}
	for _, round := range []struct {
		upTo int
		link func(e *editor)
	}{{maxInbound, j.linkMention}, {minInbound, j.listUnderSeeAlso}} {
		for _, id := range candidates {
			if len(linking)-home >= round.upTo || linking[id] {
				continue
			}
			p, err := j.propose(ctx, id, round.link)
			if err != nil {
				return nil, err
			} else if p.Content != "" {
				linking[id], proposals = true, append(proposals, p)
			}
		}
	}
	return proposals, nil
}

// propose returns the change that link makes to another page. It is empty if there is none, or the page cannot be read.
func (j *Job) propose(ctx context.Context, id string, link func(e *editor)) (Proposal, error) {
	other := &Job{Wiki: j.Wiki, catalog: j.catalog, sources: j.sources}
	if other.open(ctx, id) != nil {
		return Proposal{}, ctx.Err()
	}
	err := other.edit(func(e *editor) error { link(e); return nil })
	if err == nil && other.Content == other.Base {
		return Proposal{}, nil
	} else if err == nil {
		err = other.fixMarkup(false)
	}
	if err != nil {
		return Proposal{}, fmt.Errorf("%s: %w", id, err)
	}
	return Proposal{id, other.Version, diff(other.Path, other.Base, other.Content), other.Content}, nil
}

// sourcePage returns the page that ingest made for the first source that the draft cites, or "".
func (j *Job) sourcePage() string {
	doc, err := j.doc()
	if err != nil {
		return ""
	}
	for _, m := range j.marksOf(doc) {
		for _, s := range j.sources.all {
			if _, exists := j.catalog.Page(s.Page); exists && s.Page != j.ID && slices.Contains(targets(m.cites), s.Path) {
				return s.Page
			}
		}
	}
	return ""
}

// adopt lists a new page on its source's, so that it is no orphan while the other links wait for review.
// Like the index, that page is one that Picket keeps up.
func (j *Job) adopt(ctx context.Context) (err error) {
	id := j.sourcePage()
	if backlinks, _ := j.catalog.Backlinks(j.ID); id == "" || len(backlinks) > 0 { // The page has just been saved.
		return nil
	}
	p, err := j.propose(ctx, id, j.listUnderSeeAlso)
	if err == nil {
		err = accept(ctx, j.Wiki, j.actor, p)
	}
	if err != nil {
		j.note("The page was not listed on %s: %v.", id, err)
		return ctx.Err()
	}
	j.note("The page is listed on its source's, %s.", id)
	j.catalog, err = j.Wiki.Catalog(ctx)
	return err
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
