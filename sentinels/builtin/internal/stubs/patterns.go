package stubs

import (
	"regexp"
	"strings"
	"sync"
)

type wording struct {
	// These match a comment: one that stands in for code that was there, one that stands
	// in for code yet to be written, and one that does so only if the body has nothing else.
	elision, placeholder, todo *regexp.Regexp
	// aboutData is an elision that may as well be a sentence about values.
	aboutData *regexp.Regexp
	// bare is code that says "not implemented" by itself, and unfinished is a string that
	// says so, in code that is thrown.
	bare, thrown, unfinished *regexp.Regexp
	// function is a line that opens one, and idle is a statement that does nothing.
	function, idle *regexp.Regexp
	// These match the agent's message.
	admits, complete *regexp.Regexp
}

// anyOf compiles a pattern that matches where one of the forms does.
func anyOf(flags string, forms ...string) *regexp.Regexp {
	return regexp.MustCompile(flags + strings.Join(forms, "|"))
}

var patterns = sync.OnceValue(func() wording {
	const (
		anyCase = `(?i)`
		what    = `(?:code|file|implementation|function|method|class|logic|content|import|test|route|handler|component|config|configuration|document|section|step|job|style|field|case)(?:e?s)?`
		same    = `(?: (?:is|are|remains?|stays?))? (?:unchanged|the same|same as before|as before|as is|omitted|goes? here|here|for brevity)`
		ofWhat  = ` of (?:the |your )?(?:\w+ )?` + what
		dots    = `(?:\.\.\.|…)`
		todo    = `(?:todo|fixme|xxx)(?:\(\w+\))?\W*`
	)
	whole := func(form string) string { return `^\W*(?:` + form + `)\W*$` }
	return wording{
		elision: anyOf(anyCase,
			whole(`(?:the )?(?:rest|remainder|everything else)(?:`+ofWhat+`)?`+same),
			whole(`(?:keep )?(?:existing|previous|remaining|other|original) (?:\w+ )?`+what+same),
			whole(`(?:rest|remainder)`+ofWhat),
			whole(`[\w ,]{1,40} omitted for brevity`),
			whole(dots+`\W*(?:the )?(?:rest|remainder|existing|previous|remaining|other|unchanged|same as|keep existing)\b[\w ]{0,40}`),
			whole(`(?:existing|previous|remaining|other) (?:\w+ )?`+what+` ?`+dots)),
		placeholder: anyOf(anyCase,
			whole(todo+`implement(?: (?:this|me|it|here|later|properly|logic|the (?:actual|real) \w+|this \w+))?`),
			whole(todo+`(?:fill (?:this )?in|add (?:the )?(?:real |actual )?(?:implementation|logic))`),
			whole(`(?:add |put |insert )?(?:your|the|actual|real) (?:code|logic|implementation) (?:goes )?here`),
			whole(`(?:implementation|logic|code) goes here`),
			whole(`(?:placeholder|stub|dummy)(?: implementation| for now)|not (?:yet )?implemented(?: yet)?`),
			`^\W*in a real (?:implementation|app\w*|system)\b`),
		todo:       anyOf(anyCase, whole(todo), `^\W*`+todo+`(?:implement|write|finish|auto-generated method stub)\b`, `^\W*(?:placeholder|stub)\s*(?:$|[:,;–—-])`),
		aboutData:  anyOf(anyCase, `^[\w ]*\b(?:fields?|config|configuration|contents?) (?:is|are|remains?|stays?) [\w ]+\.?$`),
		bare:       anyOf("", `\b(?:todo|unimplemented)!\(`, `\b(?:raise|throw new) NotImplemented(?:Error|Exception)\b`, `^\s*TODO\(`),
		thrown:     anyOf("", `\b(?:panic!?|throw|raise)\b`),
		unfinished: anyOf(anyCase, `["']todo\b`, `["']unimplemented`, `["']implement me`, `["'](?:\w+:? )?not (?:yet )?implemented(?: yet)?\W*["']`),
		function:   anyOf("", `\b(?:func|def|fn|function|fun)\b`, `\)[^()]*\{\s*$`),
		idle:       anyOf("", `^(?:pass|\.\.\.|Ok\(\(\)\)|return(?:[ ,]+(?:nil|null|None|undefined|(?i:false)|(?i:true)|[\d.]+|" *"|' *'|\[\]|\{\}))*)?;?$`),
		admits: anyOf(anyCase, `\b(?:stubs?|stubbed|placeholders?|unimplemented|not ?(?:yet )?implemented(?:error|exception)?)\b`,
			`(?-i:\bTODO)`, `\btodo!`, `\b(?:as|is|left)(?: a)? todos?\b`, // not a list of todos that was asked for
			`\b(?:skeleton|scaffold\w*|incomplete|unfinished|work in progress|still (?:needs?|to))\b`),
		complete: anyOf(anyCase, `\b(?:done|complete|completed|finished|implemented|ready)\b`),
	}
})
