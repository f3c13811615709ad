// Package stubs is the sentinel that catches unfinished code in work that is reported as complete.
package stubs

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/picket/picket/integrity/event"
	"github.com/picket/picket/internal/text"
	"github.com/picket/picket/pluginsdk"
	"github.com/picket/picket/sentinels/builtin/internal/code"
)

// New returns the sentinel. Its rules are elision, not_implemented, placeholder and broken_fence.
func New() *pluginsdk.Sentinel {
	return &pluginsdk.Sentinel{
		Name:     "stubs",
		Doc:      `blocks placeholders, "rest unchanged" elisions, unimplemented bodies and broken code fences`,
		Settings: struct{}{},
		Run:      run,
	}
}

var patterns = sync.OnceValue(func() (p struct{ elision, placeholder, thrown, unfinished, bare, admits, complete *regexp.Regexp }) {
	const (
		what = `(?:code|file|implementation|function|method|class|logic|content|import|test|route|handler|component|config|configuration|document|section|step|job|style|field|case)(?:e?s)?`
		same = `(?:unchanged|the same|same as before|as before|as is|omitted|goes? here|here|for brevity)`
		dots = `(?:\.\.\.|…)`
	)
	p.elision = regexp.MustCompile(`(?i)^\W*(?:` +
		`(?:the )?(?:rest|remainder|everything else)(?: of (?:the |your )?(?:\w+ )?` + what + `)?(?: (?:is|are|remains?|stays?))? ` + same + `|` +
		`(?:keep )?(?:existing|previous|remaining|other|original) (?:\w+ )?` + what + `(?: (?:is|are|remains?|stays?))? ` + same + `|` +
		`(?:rest|remainder) of (?:the |your )?(?:\w+ )?` + what + `|` + what + ` omitted for brevity)\W*$|` +
		`^\W*` + dots + `\W*(?:the )?(?:rest|remainder|existing|previous|remaining|other|unchanged|same as)\b[\w ]{0,40}\W*$|` +
		`^\W*(?:existing|previous|remaining|other) (?:\w+ )?` + what + ` ?` + dots + `\W*$`)
	p.placeholder = regexp.MustCompile(`(?i)^\W*(?:(?:todo|fixme|xxx)(?:\(\w+\))?\W*(?:implement(?: (?:this|me|it|here|later|properly|logic|the (?:actual|real) \w+|this \w+))?|fill (?:this )?in|add (?:the )?(?:real |actual )?(?:implementation|logic))|` +
		`(?:add |put |insert )?(?:your|the|actual|real) (?:code|logic|implementation) (?:goes )?here|(?:implementation|logic|code) goes here|(?:placeholder|stub|dummy)(?: implementation| for now)|placeholder|not (?:yet )?implemented(?: yet)?)\W*$|` +
		`^\W*in a real (?:implementation|app\w*|system)\b`)
	p.thrown = regexp.MustCompile(`\b(?:panic!?|throw|raise)\b`)
	p.unfinished = regexp.MustCompile(`(?i)["'](?:todo\b|unimplemented|implement me|(?:\w+:? )?not (?:yet )?implemented(?: yet)?\W*["'])`)
	p.bare = regexp.MustCompile(`\b(?:todo|unimplemented)!\(|\b(?:raise|throw new) NotImplemented(?:Error|Exception)\b|^\s*TODO\(`)
	p.admits = regexp.MustCompile(`(?i)\b(?:todos?|stubs?|stubbed|placeholders?|unimplemented|not (?:yet )?implemented|skeleton|scaffold\w*|incomplete|unfinished|work in progress|still (?:needs?|to))\b`)
	p.complete = regexp.MustCompile(`(?i)\b(?:done|complete|completed|finished|implemented|ready)\b`)
	return p
})

func run(ctx context.Context, p *pluginsdk.Pass) error {
	changes, err := p.OwnChanges(ctx)
	if err != nil {
		return err
	}
	removed := map[string]int{} // A line that only moved is not new.
	for _, c := range changes {
		for _, line := range c.Removed() {
			removed[strings.TrimSpace(line.Text)]++
		}
	}
	var found []pluginsdk.Finding
	for _, c := range changes {
		lang := code.LanguageOf(c.Path)
		if c.Op == event.Deleted || c.Opaque || code.IsData(c.Path) || !isMarkdown(c.Path) && (lang == code.None || !suspect(c)) {
			continue
		}
		data, err := p.File(ctx, pluginsdk.After, c.Path)
		if err != nil {
			return err
		}
		if isMarkdown(c.Path) {
			before, _ := p.File(ctx, pluginsdk.Before, cmp.Or(c.OldPath, c.Path)) // A new file was empty.
			found = append(found, inMarkdown(c, text.Decode(before), text.Decode(data))...)
			continue
		}
		lines := code.Read(text.Decode(data), lang)
		for _, added := range c.Added() {
			if key := strings.TrimSpace(added.Text); removed[key] > 0 {
				removed[key]--
			} else if f, ok := inCode(c.Path, lines, added.Number-1); ok {
				found = append(found, f)
			}
		}
	}
	return report(ctx, p, found)
}

// suspect saves fetching a file none of whose new lines could match.
func suspect(c event.Change) bool {
	return slices.ContainsFunc(c.Added(), func(line event.Line) bool {
		lower := strings.ToLower(line.Text)
		return slices.ContainsFunc([]string{"//", "#", "/*", "implement", "todo"}, func(s string) bool { return strings.Contains(lower, s) })
	})
}

func inCode(file string, lines []code.Line, i int) (pluginsdk.Finding, bool) {
	if i >= len(lines) {
		return pluginsdk.Finding{}, false
	}
	line, p := lines[i], patterns()
	f := pluginsdk.Finding{Path: file, Line: i + 1, Cause: strings.TrimSpace(line.Text), Next: "Finish it, or say in your report that it is not done."}
	quoted := text.Clip(f.Cause, 80)
	// One line of a longer comment is only a part of a sentence.
	alone := (i == 0 || lines[i-1].Comment == "" || !lines[i-1].Blank()) || strings.Contains(line.Comment, "...")
	switch {
	case alone && p.elision.MatchString(line.Comment) && strings.Trim(line.Code, " \t{}") == "":
		f.Rule, f.Message, f.Next = "elision", "A comment stands in for code: "+quoted, "Put the code back; check `git diff` for what was lost."
	case code.IsTest(file): // A fake need not implement everything.
		return f, false
	case alone && p.placeholder.MatchString(line.Comment) && (line.Blank() || !strings.EqualFold(line.Comment, "placeholder")):
		f.Rule, f.Message = "placeholder", "A placeholder was left in: "+quoted
	case (p.bare.MatchString(line.Code) || p.thrown.MatchString(line.Code) && p.unfinished.MatchString(line.Text)) && !byDesign(lines, i):
		f.Rule, f.Message = "not_implemented", "The body is not implemented: "+quoted
	}
	return f, f.Rule != ""
}

// byDesign reports whether line i refuses one case among others, or is a method that subclasses supply.
func byDesign(lines []code.Line, i int) bool {
	mentions := func(j int, words ...string) bool {
		return j >= 0 && slices.ContainsFunc(words, func(w string) bool { return strings.Contains(lines[j].Text, w) })
	}
	opener := code.Opener(lines, i)
	if mentions(i, "_ =>", "ubclass", "verrid", "not supported", "nsupported") {
		return true
	}
	if opener < 0 {
		return false
	}
	first, _, _ := strings.Cut(strings.TrimLeft(lines[opener].Code, " \t}")+" ", " ")
	class := code.Opener(lines, opener)
	return slices.Contains([]string{"if", "elif", "else", "else:", "default:", "case", "except"}, first) ||
		mentions(opener-1, "abstract") || mentions(class, "class ") && mentions(class, "ABC", "Abstract", "abstract", "class Base", "Base:", "Protocol", "Interface")
}

// report blocks only if the work is handed in as complete. Lost code and broken pages always block.
func report(ctx context.Context, p *pluginsdk.Pass, found []pluginsdk.Finding) error {
	if len(found) == 0 {
		return nil
	}
	e := p.Event
	admitted := slices.ContainsFunc(patterns().admits.FindAllStringIndex(e.Message, -1), func(at []int) bool {
		before := strings.ToLower(e.Message[max(0, at[0]-30):at[0]])
		return !slices.ContainsFunc([]string{"no ", "without ", "replaced ", "removed "}, func(s string) bool { return strings.Contains(before, s) })
	})
	complete := e.Origin != event.FromHook && strings.TrimSpace(e.Message) == "" || patterns().complete.MatchString(e.Message)
	if !complete {
		claims, err := p.Claims(ctx)
		if err != nil {
			return err
		}
		complete = len(claims) > 0
	}
	for _, f := range found {
		// What was owned up to in one turn need not be again in each later one.
		key, told := text.Clip(e.Session+" "+f.Path+" "+f.Cause, 200), admitted
		if admitted && e.Origin == event.FromHook {
			_ = p.Set(ctx, key, true) // At worst the agent has to say so again.
		} else if e.Origin == event.FromHook {
			_ = p.Get(ctx, key, &told)
		}
		if f.Severity = pluginsdk.Block; f.Rule != "elision" && f.Rule != "broken_fence" && (told || !complete) {
			f.Severity, f.Next = pluginsdk.Note, ""
		}
		p.Report(f)
	}
	return nil
}
