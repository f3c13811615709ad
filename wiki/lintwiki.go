package wiki

import (
	"cmp"
	"fmt"
	"path"
	"strings"

	"github.com/picket/picket/internal/text"
	"github.com/picket/picket/wiki/markup"
)

// checkCatalog applies the rules that the index can answer.
func (l *linter) checkCatalog() {
	linked := l.linked()
	listed := &contents{}
	if l.wants("missing_from_index", "cross_consistency") {
		var err error
		if listed, err = l.cat.contents(); err != nil {
			l.add(Finding{Rule: "cross_consistency", Path: indexFile, Message: err.Error()})
			listed = &contents{}
		}
	}
	for _, r := range listed.dangling {
		l.add(Finding{Rule: "cross_consistency", Path: indexFile, Line: r.Line, Target: r.String(), Message: "the index lists " + r.Target + ", which does not exist"})
	}
	for i, page := range l.cat.pages {
		if !l.selected(page.ID) {
			continue
		}
		add := func(rule, message string) {
			l.add(Finding{Rule: rule, Page: page.ID, Path: page.Path, Message: message})
		}
		if page.Refused != "" {
			add("unreadable_page", page.Refused)
		}
		if linked != nil && !linked[i] && !l.cat.isHome(page) {
			add("orphan_page", "no page links to this one")
		}
		if _, ok := listed.listed[page.Path]; !ok {
			add("missing_from_index", indexFile+" does not list this page")
		}
		if owner := cmp.Or(l.cat.entities.slugs[page.Number], l.cat.byNumber[page.Number]); owner != "" && owner != pageSlug(page.ID) {
			add("duplicate_id", page.Number+" is claimed by both "+owner+" and "+pageSlug(page.ID))
		}
		for _, r := range page.Refs {
			l.checkLink(page, r)
		}
	}
	if l.wants("duplicate_title") {
		l.checkTitles()
	}
}

// linked says which pages are no orphans. Hermes goes by links in bodies, and counts a page's link to itself.
func (l *linter) linked() []bool {
	if !l.wants("orphan_page") {
		return nil
	}
	linked := make([]bool, len(l.cat.pages))
	for i, page := range l.cat.pages {
		if l.w.dialect != Hermes {
			linked[i] = len(l.cat.graph().In[i]) > 0
			continue
		}
		for _, r := range page.Refs {
			if to, ok := l.cat.number[l.cat.resolve(page.Path, r).path]; ok && r.Kind != idLink && r.Target != "" {
				linked[to] = true
			}
		}
	}
	return linked
}

func (l *linter) checkLink(page *record, r ref) {
	found := l.cat.resolve(page.Path, r)
	f := Finding{Page: page.ID, Path: page.Path, Line: r.Line, Target: r.String(), beyondHermes: r.Kind == idLink}
	if found.broken {
		f.Rule, f.Message = "broken_link", fmt.Sprintf("the link to %q leads nowhere%s", r.Target, l.hint(r))
		l.add(f)
		return
	}
	if len(found.others) > 0 {
		f.Rule, f.Message = "ambiguous_link", fmt.Sprintf("%q is taken as %s, but could mean %s; give more of its path", r.Target, found.path, text.List(found.others, 3))
		l.add(f)
	}
	if to := l.cat.at(found.path); to != nil && r.Fragment != "" && to.Refused == "" && l.wants("broken_anchor") {
		if l.anchors[to] == nil {
			l.anchors[to] = to.anchors()
		}
		if !l.anchors[to].has(r) {
			f.Rule, f.Message = "broken_anchor", fmt.Sprintf("%s has no heading or block %q", to.ID, r.Fragment)
			l.add(f)
		}
	}
}

// hint names the page that a broken link was probably meant for.
func (l *linter) hint(r ref) string {
	if r.Kind == markup.EntityLink && isDigits(r.Target) {
		return "; a number is written E" + r.Target
	}
	name := strings.TrimSuffix(path.Base(r.Target), ".md")
	if named := l.cat.byName[fold(name)+".md"]; len(named) > 0 {
		return "; did you mean " + named[0] + "?"
	}
	if page := l.cat.titled(titleKey(name)); page != nil {
		return "; did you mean " + page.Path + "?"
	}
	return ""
}

func (l *linter) checkTitles() {
	for key, pages := range l.cat.titles() {
		first := l.cat.titled(key)
		for _, page := range pages {
			// Notes named alike in different folders are normal in a vault.
			if first != nil && page != first && !page.IsSource() && (l.w.dialect != Obsidian || path.Base(page.ID) != path.Base(first.ID)) {
				l.add(Finding{Rule: "duplicate_title", Page: page.ID, Path: page.Path, Target: first.ID,
					Message: fmt.Sprintf("%s has much the same title or alias, %q; should they be one page?", first.ID, first.Title)})
			}
		}
	}
}

// checkFiles applies the rules about files that are not pages.
func (l *linter) checkFiles() {
	for name, err := range l.cat.skipped {
		l.add(Finding{Rule: "unreadable_page", Path: name, Message: fmt.Sprintf("%s was left out: %v", name, err)})
	}
	for _, f := range l.cat.entities.findings {
		l.add(f)
	}
	if l.wants("raw_snapshot_mutation", "cross_consistency", "oversized_inbox_item") {
		l.checkSnapshots()
	}
	if l.wants("invalid_data", "contradiction") {
		l.checkFacts()
	}
	if l.wants("log_too_long") {
		if n := l.w.logLength(); n > maxLogEntries {
			l.add(Finding{Rule: "log_too_long", Path: logFile, Message: fmt.Sprintf("the log has %d entries; move the old ones to another file to keep it under %d", n, maxLogEntries)})
		}
	}
}
