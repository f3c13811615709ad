package tamper

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/picket/picket/integrity/event"
	"github.com/picket/picket/internal/text"
	"github.com/picket/picket/sentinels/builtin/internal/code"
)

// tests reports the tests that were turned off, deleted or stripped of assertions.
func (c *check) tests(ctx context.Context) error {
	var revisions []revision
	for _, change := range c.all {
		old := cmp.Or(change.OldPath, change.Path)
		if !holdsTests(change.Path) && !holdsTests(old) {
			continue
		}
		before, after, err := c.versions(ctx, change)
		if err != nil {
			return err
		}
		revisions = append(revisions, revision{change, readSuite(old, before), readSuite(change.Path, after)})
	}
	s := newSurvey(revisions)
	var gone removal // It takes every changed file to work out, so it waits until a test has lost something.
	for _, r := range revisions {
		if !own(r.Change) {
			continue
		}
		c.switches(r, s)
		for _, was := range r.before.tests {
			now := s.heir[was]
			if now != nil && len(now.assertions()) >= len(was.assertions()) {
				continue
			}
			if gone.names == nil {
				var err error
				if gone, err = c.removal(ctx, revisions); err != nil {
					return err
				}
			}
			switch {
			case now != nil:
				c.gutted(was, now, s, gone)
			case s.folded(was), gone.usedIn(was.text()), r.Op == event.Deleted && gone.stems[stem(r.Path)]:
				c.excused = true
			default:
				c.report("test_deleted", r.before.path, 0, was.name, "The test %s was deleted from %s, and the code it tests was not",
					text.Clip(was.name, 80), r.before.path)
			}
		}
	}
	return nil
}

// gutted reports a test that has fewer assertions, unless they moved, went with their code or were replaced.
func (c *check) gutted(was, now *test, s *survey, gone removal) {
	old, kept := was.text(), now.text()
	// An error that is no longer assigned, and not thrown away either, is no longer returned.
	infallible := strings.Count(kept, "err :=")+strings.Count(kept, "err =") < strings.Count(old, "err :=")+strings.Count(old, "err =") &&
		strings.Count(kept, "_ ") <= strings.Count(old, "_ ") && len(newLines(now, old)) > 0
	owed := slices.DeleteFunc(was.assertions(), func(i int) bool {
		line, whole := strings.TrimSpace(was.file.lines[i].Text), was.file.assertionAt(i)
		moved := s.added[line] && !strings.Contains(kept, line)
		return moved || gone.usedIn(whole) || infallible && has(whole, "err != nil", "NoError(")
	})
	before, after := len(was.assertions()), len(now.assertions())
	if len(owed) > after && !replaced(now, old) {
		c.report("assertions_removed", now.file.path, now.start+1, now.name, "The test %s has lost %d of its %s",
			text.Clip(now.name, 80), before-after, text.Count(before, "assertion"))
	}
}

// assertionAt returns the statement on line i, with the condition that it stands under.
func (s *suite) assertionAt(i int) string {
	whole := code.Join(code.Statement(s.lines, i))
	if opener := code.Opener(s.lines, i); opener >= 0 && s.lines[opener].Conditional() {
		whole += s.lines[opener].Text
	}
	return whole
}

// newLines returns the lines of a test's body that its old text did not have.
func newLines(t *test, old string) []code.Line {
	had := setOf(strings.Split(old, "\n"))
	return slices.DeleteFunc(slices.Clone(t.file.lines[t.start+1:t.end]), func(line code.Line) bool {
		return line.Blank() || had[strings.TrimSpace(line.Text)]
	})
}

// replaced reports whether a test has gained a comparison, or a call that may be to a helper, to do the job of what it lost.
func replaced(t *test, old string) bool {
	mayAssert := func(call []string) bool {
		return !strings.Contains(old, call[0]) && call[1] != t.name && !has(strings.ToLower(call[1]), "log", "print", "skip")
	}
	return slices.ContainsFunc(newLines(t, old), func(line code.Line) bool {
		return !common().vacuous.MatchString(line.Code) &&
			(t.file.dialect().assertion.MatchString(line.Code) || slices.ContainsFunc(common().call.FindAllStringSubmatch(line.Code, -1), mayAssert))
	})
}
