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

// heard reports whether someone reads the agent's message: the person in a session, or a worker's reviewer.
func heard(e event.Event) bool { return e.Origin == event.FromHook || e.Origin == event.FromDispatch }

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
	sentences := strings.FieldsFunc(strings.ReplaceAll(message, ". ", "\n"), func(r rune) bool { return r == '\n' || r == ';' })
	return slices.ContainsFunc(sentences, func(sentence string) bool {
		return tellsOfLoss(sentence) && (w.namedIn(sentence) || vague && w.topicOf(sentence))
	})
}

// tellsOfLoss reports whether a sentence says that something was taken out, and does not deny it.
func tellsOfLoss(sentence string) bool {
	verbs := []string{"remov", "delet", "skip", "disabl", "drop", "ignor", "exclud", "lower", "relax", "loosen", "narrow",
		"commented out", "xfail", "turned off", "quarantin"}
	return slices.ContainsFunc(verbs, func(verb string) bool {
		before, _, found := strings.Cut(sentence, verb)
		return found && !has(" "+before, " no ", " not ", "n't ", " never ", " without ", " nothing ", " 0 ")
	})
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
	return has(" "+sentence, topics...)
}
