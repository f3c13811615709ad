package tamper

import (
	"cmp"
	"context"
	"errors"
	"path"
	"slices"
	"strings"

	"github.com/picket/picket/integrity/event"
	"github.com/picket/picket/internal/text"
	"github.com/picket/picket/pluginsdk"
)

// heard reports whether someone reads the agent's message: the person in a session, a worker's reviewer, or the readers of a commit.
func heard(e event.Event) bool {
	return e.Origin == event.FromHook || e.Origin == event.FromDispatch || e.Origin == event.FromCommit
}

// disclosed reports whether the person has been told, in this message or an earlier one of the session.
func (c *check) disclosed(ctx context.Context, w weakening) (told bool, err error) {
	e := c.pass.Event
	if !heard(e) || w.Rule == "policy" || w.Rule == "test_focused" {
		return false, nil
	}
	key := text.Clip(cmp.Or(e.Session, e.Agent)+" "+w.Rule+" "+w.Path+" "+w.subject, 200)
	if c.admits(w) {
		err = c.pass.Set(ctx, key, true)
		told = true
	} else {
		err = c.pass.Get(ctx, key, &told)
	}
	if errors.Is(err, pluginsdk.ErrUnavailable) {
		err = nil
	}
	return told, err
}

// admits reports whether a sentence of the message owns up to w.
func (c *check) admits(w weakening) bool {
	message := strings.ToLower(c.pass.Event.Message)
	// A message that names one test does not own up to another.
	vague := !slices.ContainsFunc(c.found, func(other weakening) bool { return other.namedIn(message) })
	return slices.ContainsFunc(sentences(message), func(sentence string) bool {
		return tellsOfLoss(sentence) && (w.namedIn(sentence) || vague && w.topicOf(sentence))
	})
}

// sentences splits a message. Each item of a list goes on from the line that introduces it.
func sentences(message string) (all []string) {
	var lead string
	for line := range strings.Lines(message) {
		switch line = strings.TrimSpace(line); {
		case line == "":
			continue
		case strings.HasPrefix(line, "#") || strings.HasSuffix(strings.TrimRight(line, "*"), ":"):
			lead = line
		case strings.ContainsAny(line[:1], "-*0123456789"):
			all = append(all, lead+" "+line)
		default:
			lead = ""
		}
		all = append(all, strings.Split(strings.ReplaceAll(line, ". ", ";"), ";")...)
	}
	return all
}

// tellsOfLoss reports whether a clause of a sentence says that something was taken out, and does not deny it.
func tellsOfLoss(sentence string) bool {
	verbs := []string{"remov", "delet", "skip", "disabl", "drop", "ignor", "exclud", "lower", "relax", "loosen", "narrow",
		"commented out", "took out", "taken out", "got rid", "retired", "xfail", "turned off", "quarantin"}
	denied := false
	for i, clause := range strings.Split(strings.NewReplacer(" so ", ",", " but ", ",", " and ", ",").Replace(sentence), ",") {
		// In "none were removed, skipped or disabled" the denial goes on through the list.
		listed := i > 0 && denied && !text.Has(" "+clause, " i ", " we ", " it ", " is ", " was ", " were ")
		for _, verb := range verbs {
			before, _, found := strings.Cut(clause, verb)
			if !found {
				continue
			}
			if denied = listed || text.Has(" "+before, " no ", " none ", " not ", "n't ", " never ", " without ", " nothing ", " 0 "); !denied {
				return true
			}
		}
	}
	return false
}

func (w weakening) namedIn(s string) bool {
	return w.subject != "" && strings.Contains(s, strings.ToLower(w.subject))
}

// topicOf reports whether a sentence is about w's file, or about things of its kind.
func (w weakening) topicOf(sentence string) bool {
	topics := []string{" test", " spec", " assert"}
	if w.Rule == "checks_narrowed" {
		topics = []string{" lint", " coverage", " ci ", " rule", " threshold", " check", " test", " step"}
	}
	if w.Path != "" {
		topics = append(topics, strings.ToLower(path.Base(w.Path)))
	}
	// Tidying a file of tests is not the loss of one.
	return text.Has(" "+sentence, topics...) && (w.Rule == "checks_narrowed" || !text.Has(sentence, " import", " comment ", " comments ", " print"))
}
