package terms

import (
	"regexp"
	"strings"
	"sync"
)

// A mark in plain brackets counts only after punctuation, since "x[1]" and "the range [1, 2]" say something.
var referenceMarks = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`([\pL\pN%)][.,;!?。]["'”’)]?)(?:\[(?:\d{1,3}(?:[,–-] ?\d{1,3})*|[a-z]|note \d+|citation needed)\])+|\[\^[\w:-]+\](\s|[.,]|$)`)
})

const raised = "⁰¹²³⁴⁵⁶⁷⁸⁹"

var raisedMarks = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`([\pL\d%)][.,;!?。]["'”’)]?)[` + raised + `]+(?:[,–⁻][` + raised + `]+)*(\s|$)`)
})

var powers = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\d[⁺⁻]?[` + raised + `]+`) })

// Powers writes 10³ as 10^3, which [Normal] would make 103.
func Powers(text string) string {
	if !strings.ContainsAny(text, raised) {
		return text
	}
	return powers().ReplaceAllStringFunc(text, func(power string) string { return power[:1] + "^" + Normal(power[1:]) })
}

// Unmarked returns text without the marks by which it refers to its own notes, as in "It opened in 1911.[2]".
func Unmarked(text string) string {
	if strings.ContainsAny(text, raised) {
		text = raisedMarks().ReplaceAllString(text, "$1$2")
	}
	if !strings.Contains(text, "[") {
		return text
	}
	return referenceMarks().ReplaceAllString(text, "$1$2")
}
