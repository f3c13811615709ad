package stuck

import (
	"slices"
	"strings"
	"unicode"

	"github.com/tidwall/gjson"

	"github.com/picket/picket/integrity/event"
)

// pages reports whether a step moved on through a page, a list or a screen. The reply to that
// is often the same each time, though what is shown has changed.
func pages(step event.Step) bool {
	if step.Outcome != event.Succeeded || step.Action == event.Edit {
		return false
	}
	verb, object := step.Tool+" "+gjson.Get(step.Input, "action").Str, step.Input
	if step.Action == event.Shell {
		if !hasWord(step.Command, "xdotool", "tmux", "adb", "browser", "playwright") {
			return false
		}
		verb, object = step.Command, step.Command
	}
	return hasWord(verb, "scroll", "swipe", "wheel") ||
		hasWord(verb, "click", "tap") && hasWord(object, "next", "previous", "more") ||
		hasWord(verb, "press", "key", "keys", "keypress", "keyevent") && hasWord(object, "up", "down", "left", "right",
			"arrowup", "arrowdown", "arrowleft", "arrowright", "pageup", "pagedown", "tab", "backspace")
}

// hasWord reports whether s has one of some lower-case words, in any case.
func hasWord(s string, words ...string) bool {
	for word := range strings.FieldsFuncSeq(strings.ToLower(s), func(r rune) bool { return !unicode.IsLetter(r) }) {
		if slices.Contains(words, word) {
			return true
		}
	}
	return false
}
