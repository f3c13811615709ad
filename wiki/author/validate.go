package author

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/picket/picket/wiki"
	"github.com/picket/picket/wiki/internal/figure"
	"github.com/picket/picket/wiki/markup"
)

// validate makes the repairs that need no judgement, and keeps what lint and the figures' parsers still find.
func (j *Job) validate(ctx context.Context) error {
	if err := j.fixMarkup(true); err != nil {
		return err
	}
	mended, err := j.Wiki.FixDraft(ctx, j.ID, j.Content)
	if err != nil {
		return err
	}
	j.Content = mended
	if j.Findings, err = j.Wiki.LintDraft(ctx, j.ID, j.Content); err != nil {
		return err
	}
	return j.checkFigures(ctx)
}

// unsafeInMDX finds a "$" that would open maths, and a "<" that would open a tag.
var unsafeInMDX = pattern(`\$\d|<[\d=]`)

// fixMarkup keeps Hermes's "links" and MDX's imports in step with the text, and may escape what MDX would misread.
func (j *Job) fixMarkup(escape bool) error {
	doc, err := j.doc()
	if err != nil {
		return err
	}
	var edits []markup.Edit
	for _, run := range doc.Prose {
		for _, m := range unsafeInMDX().FindAllStringIndex(doc.Source[run.Start:min(run.End+1, len(doc.Source))], -1) {
			if at := run.Start + m[0]; escape && doc.Syntax.MDX && !strings.HasSuffix(doc.Source[:at], `\`) && !inMaths(doc, at) {
				edits = append(edits, markup.Edit{Span: markup.Span{Start: at, End: at + 1}, Text: markup.Escape(doc.Source[at:at+1], doc.Syntax)})
			}
		}
	}
	if missing := missingImports(doc); j.Wiki.Dialect() == wiki.Longterm && len(missing) > 0 {
		line := "import {" + strings.Join(missing, ", ") + "} from '@components/wiki';\n"
		if !strings.HasPrefix(strings.TrimLeft(doc.Body(), "\r\n"), "import ") {
			line += "\n"
		}
		at := len(doc.Source) - len(strings.TrimLeft(doc.Body(), "\r\n"))
		edits = append([]markup.Edit{{Span: markup.Span{Start: at, End: at}, Text: line}}, edits...)
	}
	if doc, err = doc.Apply(edits...); err == nil && j.Wiki.Dialect() == wiki.Hermes && j.Content != j.Base {
		doc, err = doc.Extend("links", j.linked(doc)...)
	}
	if err == nil {
		j.Content = doc.Source
	}
	return err
}

// inlineMaths is "$…$" with no space inside either end and no digit after it, which a price does not have.
var inlineMaths = pattern(`\$[^\s$](?:[^$\n]*[^\s$\\])?\$(?:\D|$)`)

func inMaths(doc *markup.Doc, at int) bool {
	b, _ := doc.BlockAt(at)
	return strings.Contains(doc.Slice(b.Span), "$$") ||
		slices.ContainsFunc(inlineMaths().FindAllStringIndex(doc.Slice(b.Span), -1), func(m []int) bool { return b.Start+m[0] <= at && at < b.Start+m[1] })
}

func missingImports(doc *markup.Doc) (missing []string) {
	for _, name := range []string{"EntityLink", "FBF", "Mermaid", "SquiggleEstimate"} {
		if slices.ContainsFunc(doc.Components, func(c markup.Component) bool { return c.Name == name }) &&
			!slices.ContainsFunc(doc.Blocks, func(b markup.Block) bool { return b.Kind == markup.Script && strings.Contains(doc.Slice(b.Span), name) }) {
			missing = append(missing, name)
		}
	}
	return missing
}

func (j *Job) checkFigures(ctx context.Context) error {
	doc, err := j.doc()
	if err != nil {
		return err
	}
	figures, offsets := figuresOf(doc, "")
	fresh := slices.DeleteFunc(slices.Clone(figures), func(f figure.Figure) bool { _, known := j.figures[f.Code]; return known })
	faults, err := figure.Check(ctx, j.cfg.NodeDir, fresh)
	if err != nil {
		j.note("The figures were not checked: %v.", err) // A broken installation should not cost the page.
		return ctx.Err()
	}
	for i, f := range fresh {
		j.figures[f.Code] = faults[i]
	}
	for i, f := range figures {
		if fault := j.figures[f.Code]; errors.Is(fault, figure.ErrNoParser) {
			j.note("The %s code was not checked, as %v.", f.Language, fault)
		} else if fault != nil {
			j.Findings = append(j.Findings, wiki.Finding{Rule: "invalid_figure", Severity: wiki.High, Page: j.ID, Path: j.Path, Line: doc.Line(offsets[i]),
				Message: fmt.Sprintf("the %s code does not parse: %v", f.Language, fault)})
		}
	}
	return nil
}
