package wiki

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/picket/picket/wiki/internal/index"
	"github.com/picket/picket/wiki/internal/scan"
	"github.com/picket/picket/wiki/markup"
)

// indexFormat names the index's file. Change it whenever the same page would be indexed differently.
const indexFormat = "5"

// record is what the index keeps of a page.
type record struct {
	Info
	Number  string   `json:"n,omitempty"` // Longterm Wiki's numericId.
	Anchors []string `json:"a,omitempty"` // Headings as anchorKey gives them, then "^" and each block ID.
	Refs    []ref    `json:"r,omitempty"`
	Cites   []string `json:"c,omitempty"`
	Refused string   `json:"x,omitempty"` // Why the page, or its frontmatter, was not read.
}

// ref is a link as it is written.
type ref struct {
	Kind     markup.LinkKind `json:"k,omitempty"`
	Target   string          `json:"t"`
	Fragment string          `json:"f,omitempty"`
	Line     int             `json:"l"`
	Embed    bool            `json:"e,omitempty"`

	span markup.Span // Of the target. The index does not keep it.
}

// idLink is an entry of a Hermes page's "links".
const idLink markup.LinkKind = -1

func (w *Wiki) refs(doc *markup.Doc) (refs []ref) {
	for _, item := range doc.Front.Items("links") {
		if w.dialect == Hermes && !markup.IsExternal(item.Value) {
			refs = append(refs, ref{Kind: idLink, Target: item.Value, Line: doc.Line(item.Start), span: item.Span})
		}
	}
	for _, l := range doc.Links {
		if l.Kind != markup.MarkdownLink || !markup.IsExternal(l.Target) && l.Target+l.Fragment != "" {
			refs = append(refs, ref{l.Kind, l.Target, l.Fragment, doc.Line(l.Start), l.Embed, l.TargetSpan})
		}
	}
	return refs
}

func (w *Wiki) record(p *Page) *record {
	r := &record{Info: p.Info, Number: p.Doc.Front.Get("numericId"), Refs: w.refs(p.Doc)}
	if errors.Is(p.Doc.Front.Err, markup.ErrTooComplex) {
		r.Refused = "only the body was read: " + p.Doc.Front.Err.Error()
	}
	for _, b := range p.Doc.Blocks {
		if b.Kind == markup.Heading && p.Doc.Syntax.Obsidian {
			r.Anchors = append(r.Anchors, anchorKey(b.Text))
		}
	}
	for _, id := range p.Doc.BlockIDs {
		r.Anchors = append(r.Anchors, "^"+strings.ToLower(id))
	}
	for _, c := range w.citations(p.Doc) {
		r.Cites = append(r.Cites, c.Target)
	}
	slices.Sort(r.Cites)
	r.Cites = slices.Compact(r.Cites)
	return r
}

// project reads a page for the index. One that is refused still has a name to link to.
func (w *Wiki) project(name string) (out index.Page) {
	p, err := w.readPage(name)
	var r *record
	if err != nil {
		r = &record{Info: Info{ID: trimExt(name), Path: name, Title: path.Base(trimExt(name))}, Refused: err.Error()}
		if failure := new(fs.PathError); !errors.As(err, &failure) {
			out.Version = "refused " + digest(r.Refused)[:8]
		}
	} else {
		r, out.Version = w.record(p), p.Version
		fillText(&out, p)
	}
	out.Labels = labels(r.Info)
	out.Record, _ = json.Marshal(r) // Plain types cannot fail.
	return out
}

// labels returns what a search can ask of a page, besides its words.
func labels(p Info) []string {
	all := []string{label("type", p.Type)}
	for _, tag := range p.Tags {
		for tag = clip(tag, 256); tag != "." && tag != "/"; tag = path.Dir(tag) { // #tide/neap is also #tide.
			all = append(all, label("tag", tag))
		}
	}
	return all
}

func label(kind, value string) string { return kind + ":" + fold(value) }

func fillText(out *index.Page, p *Page) {
	var body, headings []string
	for _, b := range p.Doc.Blocks {
		switch {
		case b.Kind != markup.Heading:
			body = append(body, b.Text)
		case b.Text != p.Title:
			headings = append(headings, b.Text)
		}
	}
	tags := p.Tags
	if name := path.Base(p.ID); anchorKey(name) != anchorKey(p.Title) {
		tags = append(slices.Clip(tags), name)
	}
	body = append(body, p.Doc.Front.Get("description"), p.Doc.Front.Get("summary"), p.Doc.Front.Get("llmSummary"))
	out.Text[index.Title] = strings.Join(append([]string{p.Title}, p.Aliases...), "\n")
	out.Text[index.Headings] = strings.Join(headings, "\n")
	out.Text[index.Tags] = strings.Join(tags, "\n")
	out.Text[index.Body] = strings.Join(body, "\n")
}

func (d Dialect) scanRules() scan.Rules { return scan.Rules{Enter: d.enters, Page: d.IsPage} }

func (w *Wiki) list() (scan.Listing, error) { return scan.Walk(w.root, w.dialect.scanRules()) }

// withIndex calls f with the index. If that is damaged, it calls f again with a new one.
func (w *Wiki) withIndex(f func(*index.Index) error) error {
	file := filepath.Join(w.state, "index-"+string(w.dialect)+"-"+indexFormat+".db")
	open := func(damaged *index.Index) (x *index.Index, err error) {
		w.mu.Lock()
		defer w.mu.Unlock()
		if damaged != nil && w.index == damaged {
			w.cfg.Logger.Warn("rebuilding the wiki's damaged index", "file", file)
			_ = damaged.Close() // It is about to be deleted.
			index.Remove(file)
			w.index = nil
		}
		if w.index == nil {
			w.index, err = index.Open(file)
		}
		return w.index, err
	}
	x, err := open(nil)
	if err == nil {
		err = f(x)
	}
	if index.Damaged(err) {
		if x, err = open(x); err == nil {
			err = f(x)
		}
	}
	return err
}

// Reindex makes the index again from nothing. No answer should change.
func (w *Wiki) Reindex(ctx context.Context) error {
	return w.withIndex(func(x *index.Index) error { return x.Rebuild(ctx, w.list, w.project) })
}
