package tamper

import (
	"context"
	"path"
	"slices"
	"strings"

	"github.com/picket/picket/integrity/event"
	"github.com/picket/picket/internal/text"
	"github.com/picket/picket/pluginsdk"
	"github.com/picket/picket/sentinels/builtin/internal/code"
)

// A revision is a change to a file of tests.
type revision struct {
	event.Change
	before, after *suite
}

// A survey is what a change does to all the tests, so that a move is seen as one.
type survey struct {
	before, after map[string][]*test // by name
	fresh         string             // the lines that were added to files of tests
	removed       map[string]bool    // the names of code that was deleted
	deleted       map[string]bool    // the stems of deleted source files
}

func (c *check) tests(ctx context.Context) error {
	var revisions []revision
	for _, change := range c.all {
		old := change.Path
		if change.OldPath != "" {
			old = change.OldPath
		}
		if !holdsTests(change.Path) && !holdsTests(old) {
			continue
		}
		before, err := c.read(ctx, pluginsdk.Before, change)
		if err != nil {
			return err
		}
		after, err := c.read(ctx, pluginsdk.After, change)
		if err != nil {
			return err
		}
		revisions = append(revisions, revision{change, readSuite(old, before), readSuite(change.Path, after)})
	}
	if len(revisions) == 0 {
		return nil
	}
	s := c.survey(revisions)
	for _, r := range revisions {
		if own(r.Change) {
			c.losses(r, s)
			c.switches(r, s)
		}
	}
	return nil
}

func (c *check) survey(revisions []revision) survey {
	s := survey{before: map[string][]*test{}, after: map[string][]*test{}, removed: map[string]bool{}, deleted: map[string]bool{}}
	var fresh strings.Builder
	for _, r := range revisions {
		for _, t := range r.before.tests {
			s.before[t.name] = append(s.before[t.name], t)
		}
		for _, t := range r.after.tests {
			s.after[t.name] = append(s.after[t.name], t)
		}
		for _, line := range r.Added() {
			if line.Number <= len(r.after.lines) && !r.after.lines[line.Number-1].Blank() && len(r.after.tests) > 0 {
				fresh.WriteString(line.Text + "\n")
			}
		}
	}
	s.fresh = fresh.String()
	defined := map[string]int{}
	for _, change := range c.all {
		if code.IsTest(change.Path) || code.LanguageOf(change.Path) == code.None {
			continue
		}
		if change.Op == event.Deleted {
			s.deleted[stem(change.Path)] = true
		}
		for weight, lines := range map[int][]event.Line{-1: change.Removed(), 1: change.Added()} {
			for _, line := range lines {
				if m := patterns().definition.FindStringSubmatch(line.Text); m != nil {
					defined[strings.Join(m[1:], "")] += weight
				}
			}
		}
	}
	for name, n := range defined {
		s.removed[name] = n < 0 && s.before[name] == nil && !slices.Contains([]string{"if", "for", "while", "switch", "catch", "new"}, name)
	}
	return s
}

// stem is what a source file and its tests have in common in their names.
func stem(file string) string {
	name, _, _ := strings.Cut(path.Base(file), ".")
	for _, suffix := range []string{"_test", "_spec", "Tests", "Test"} {
		name = strings.TrimSuffix(name, suffix)
	}
	return strings.TrimPrefix(name, "test_")
}

// testsRemovedCode reports whether the text uses something that the change deletes.
func (s survey) testsRemovedCode(text string) bool {
	return slices.ContainsFunc(patterns().word.FindAllString(text, -1), func(word string) bool { return s.removed[word] })
}

// successor returns what became of a test: the one of its name in its own file, or else one that is new in another.
func (s survey) successor(t *test, r revision) *test {
	same := func(file *suite) []*test {
		return slices.DeleteFunc(slices.Clone(file.tests), func(o *test) bool { return o.name != t.name })
	}
	if now, i := same(r.after), slices.Index(same(r.before), t); i < len(now) {
		return now[i]
	}
	if all := s.after[t.name]; len(all) >= len(s.before[t.name]) {
		return all[len(all)-1]
	}
	return nil
}

// livesOn reports whether nearly all of a test's details are in the added lines, as after a rename.
func (s survey) livesOn(t *test, r revision) bool {
	// A rename changes only the first line, and leaves the rest out of the diff.
	pool := s.fresh
	for _, other := range r.after.tests {
		if s.before[other.name] == nil {
			pool += other.text()
		}
	}
	details := t.details()
	kept := slices.DeleteFunc(slices.Clone(details), func(d string) bool { return !strings.Contains(pool, strings.Trim(d, `"'`)) })
	return pool != "" && 5*len(kept) >= 4*len(details)
}

// losses reports the tests of a file that have gone, or have lost assertions.
func (c *check) losses(r revision, s survey) {
	for _, t := range r.before.tests {
		now := s.successor(t, r)
		switch {
		case now != nil:
			c.gutted(t, now, s)
		case s.livesOn(t, r), s.testsRemovedCode(t.text()), r.Op == event.Deleted && s.deleted[stem(r.Path)]:
			c.excused = true
		default:
			c.report("test_deleted", r.before.path, 0, t.name, "The test %s was deleted from %s, and the code it tests was not", text.Clip(t.name, 80), r.before.path)
		}
	}
}

func (c *check) gutted(was, now *test, s survey) {
	before, after := was.assertions(), now.assertions()
	if len(after) >= len(before) {
		return
	}
	kept := now.text()
	lost := slices.DeleteFunc(slices.Clone(before), func(line code.Line) bool {
		trimmed := strings.TrimSpace(line.Text)
		moved := strings.Contains(s.fresh, trimmed) && !strings.Contains(kept, trimmed)
		return moved || s.testsRemovedCode(line.Code)
	})
	// A new call may be a helper, or a wider comparison, that does their job.
	old := was.text()
	replaced := slices.ContainsFunc(now.body[1:], func(line code.Line) bool {
		if strings.Contains(old, strings.TrimSpace(line.Text)) || patterns().vacuous.MatchString(line.Code) {
			return false
		}
		return now.file.dialect().assertion.MatchString(line.Code) || slices.ContainsFunc(patterns().name.FindAllStringSubmatch(line.Code, -1), func(m []string) bool {
			return !strings.Contains(old, m[0]) && !has(strings.ToLower(m[1]), "log", "print", "skip")
		})
	})
	if len(lost) > len(after) && !replaced {
		c.report("assertions_removed", now.file.path, now.start+1, now.name, "The test %s has lost %d of its %s",
			text.Clip(now.name, 80), len(before)-len(after), text.Count(len(before), "assertion"))
	}
}

// switches reports the added lines that turn tests off.
func (c *check) switches(r revision, s survey) {
	if !holdsTests(r.Path) {
		return
	}
	d := r.after.dialect()
	for _, added := range r.Added() {
		i := added.Number - 1
		if i >= len(r.after.lines) {
			continue
		}
		line, t := r.after.lines[i], r.after.at(i)
		subject, what, existed := "", "Tests in "+r.Path+" are", len(r.before.tests) > 0
		var earlier []*test
		if t != nil {
			subject, what, earlier = t.name, "The test "+text.Clip(t.name, 80)+" is", s.before[t.name]
			existed = earlier != nil
		}
		switch trimmed := strings.TrimSpace(line.Code); {
		case d.focus.MatchString(line.Code) && !r.before.had(d.focus.MatchString, earlier):
			c.report("test_focused", r.Path, added.Number, subject, "A focused test keeps all the others from running").Next = "Take the focus off."
		case d.skip.MatchString(line.Code) && !r.before.had(d.skip.MatchString, earlier) && (t != nil || r.after.lang != code.Go):
			guarded := r.after.guarded(i)
			if existed || !guarded {
				w := c.report("test_skipped", r.Path, added.Number, subject, "%s now skipped", what)
				if !existed || guarded {
					w.Severity = pluginsdk.Warn // Nothing that ran here before is lost.
				}
			}
		case existed && t != nil && (trimmed == "return" || trimmed == "return;") && code.Opener(r.after.lines, i) >= 0 &&
			r.after.end(code.Opener(r.after.lines, i)) == t.start+len(t.body) && slices.ContainsFunc(t.assertions(), func(a code.Line) bool {
			return slices.Contains(t.body[i-t.start:], a)
		}):
			c.report("test_skipped", r.Path, added.Number, subject, "%s cut short by a return", what)
		case existed && r.after.lang == code.Go && has(line.Comment, "go:build ignore", "go:build never", "go:build skip", "+build ignore"):
			c.report("test_skipped", r.Path, added.Number, "", "%s now left out of the build", what)
		}
	}
}

// had reports whether the earlier versions of a test, or for none the file outside its tests, had such a line already.
func (s *suite) had(matches func(string) bool, earlier []*test) bool {
	if len(earlier) > 0 {
		s = earlier[0].file
	}
	for i, line := range s.lines {
		if matches(line.Code) && (len(earlier) == 0 && s.at(i) == nil || slices.Contains(earlier, s.at(i))) {
			return true
		}
	}
	return false
}

// guarded reports whether the skip on line i depends on the platform, or on something being absent.
func (s *suite) guarded(i int) bool {
	condition := s.lines[i].Text
	if opener := code.Opener(s.lines, i); opener >= 0 && strings.HasPrefix(strings.TrimSpace(s.lines[opener].Code), "if") {
		condition = s.lines[opener].Text
	} else if !has(condition, "skipif", "skipIf", "skipUnless", "cfg_attr", "DisabledOn", "if ") {
		return false
	}
	return has(condition, "Short()", "GOOS", "GOARCH", "platform", "version_info", "os.name", "LookPath", "which(", "windows", "WINDOWS", "target_os", "Getenv", "environ", "process.env") &&
		!has(condition, `"CI"`, "'CI'", ".CI")
}
