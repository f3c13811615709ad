package markup

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Sentences splits plain text after each full stop, question mark and exclamation mark
// that is not part of a number, an initial or a common abbreviation.
func Sentences(text string) []string {
	var out []string
	start := 0
	add := func(end int) {
		if s := strings.TrimSpace(text[start:end]); s != "" {
			out = append(out, s)
		}
		start = end
	}
	for i, r := range text {
		wide := r == '。' || r == '！' || r == '？'
		if i < start || !wide && r != '.' && r != '!' && r != '?' {
			continue
		}
		rest := strings.TrimLeft(text[i+utf8.RuneLen(r):], `"')”’」）`)
		next, _ := utf8.DecodeRuneInString(strings.TrimLeft(rest, " \n"))
		if wide || rest != "" && isSpace(rest[0]) && !unicode.IsLower(next) && (r != '.' || !abbreviated(text[start:i])) {
			add(len(text) - len(rest))
		}
	}
	add(len(text))
	return out
}

func abbreviated(before string) bool {
	word := before[strings.LastIndexAny(before, " (\n")+1:]
	initial := len(word) == 1 && 'A' <= word[0] && word[0] <= 'Z'
	return initial || slices.Contains([]string{"e.g", "i.e", "vs", "cf", "al", "dr", "mr", "mrs", "ms", "prof", "st", "fig", "approx", "u.s", "u.k"}, strings.ToLower(word))
}
