package wiki

import (
	"context"
	"fmt"
	"io/fs"
	"strings"

	"github.com/picket/picket/wiki/facts"
	"github.com/picket/picket/wiki/markup"
)

// factsDir is the folder that holds properties.yaml and things/.
func (w *Wiki) factsDir() string {
	for _, dir := range []string{"packages/factbase/data", "packages/kb/data"} {
		if w.exists(dir) {
			return dir
		}
	}
	if w.dialect == Longterm {
		return "packages/factbase/data"
	}
	return "facts"
}

// Facts reads the wiki's facts as they are now.
func (w *Wiki) Facts() *facts.Base {
	dir, _ := fs.Sub(w.root.FS(), w.factsDir()) // The name is valid.
	return facts.Load(dir, w.now())
}

// AddFact stores a fact, and returns it with its ID. Adding it again changes nothing.
// Another value for the same date is refused with a [*facts.ConflictError].
func (w *Wiki) AddFact(ctx context.Context, actor Actor, f facts.Fact) (added facts.Fact, err error) {
	err = w.change(ctx, actor, func(c *change) error {
		dir, content := w.factsDir()+"/", ""
		added, content, err = w.Facts().Add(f, func(file string) (string, error) { return w.readOptional(dir + file) })
		if err != nil || content == "" {
			return err
		}
		if err := c.authorize(ctx, dir+added.File); err != nil {
			return err
		}
		s := c.logged("update", dir+added.File, "Added "+added.Thing+"."+added.Property)
		s.write(dir+added.File, content)
		return c.commit(s)
	})
	return added, err
}

// factComponents returns a page's <KBF>, <FBF> and <Calc>. They work in plain Markdown too.
func factComponents(doc *markup.Doc) (found []markup.Component) {
	for _, c := range doc.Components {
		if facts.Shows(c) {
			found = append(found, c)
		}
	}
	return found
}

// Render returns a page's content with each <KBF>, <FBF> and <Calc> replaced by what it
// shows. One that cannot be worked out is replaced by its error, in brackets.
func (w *Wiki) Render(p *Page) (string, error) {
	base := w.Facts()
	var edits []markup.Edit
	for _, c := range factComponents(p.Doc) {
		if len(edits) > 0 && c.Start < edits[len(edits)-1].End {
			continue
		}
		shown, _, err := base.Render(c)
		if err != nil {
			shown = fmt.Sprintf("[%s: %v]", c.Name, err)
		}
		edit := markup.Edit{Span: c.Span, Text: markup.Escape(shown, p.Doc.Syntax)}
		if children, _, closed := strings.Cut(p.Content[c.End:], "</"+c.Name+">"); closed && !c.SelfClosing {
			if edit.End += len(children) + len(c.Name) + len("</>"); err == nil && strings.TrimSpace(children) != "" {
				edit.Text = children
			}
		}
		edits = append(edits, edit)
	}
	doc, err := p.Doc.Apply(edits...)
	if err != nil {
		return "", err
	}
	return doc.Source, nil
}
