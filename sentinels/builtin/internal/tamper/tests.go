package tamper

import (
	"cmp"
	"context"

	"github.com/picket/picket/integrity/event"
	"github.com/picket/picket/internal/text"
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
			if now != nil && (now.text() == was.text() || len(now.assertions()) >= len(was.assertions())) {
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
