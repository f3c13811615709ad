package amounts

import (
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/picket/picket/wiki/internal/units"
)

type kind int

const (
	word kind = iota
	name
	number
	date
	pause // Between clauses.
)

type token struct {
	kind kind
	text string // Terms, or a value.
	unit string // A currency or "%".
	// proper marks a name that is not a label or an abbreviation, which many things could share.
	proper bool
	// stated marks a value that follows "has" or "is", verbs that leave no token.
	stated bool
	rough  bool
}

func (r *Reader) tokens(sentence string) (tokens []token) {
	fields := strings.Fields(sentence)
	naming, stating := false, false
	tokens = r.buffer[:0]
	for i := 0; i < len(fields); i++ {
		t, n := value(fields, i)
		bare := trim(fields[i])
		first, _ := utf8.DecodeRuneInString(bare)
		text, proper := "", len(bare) > 2 && strings.ToUpper(bare) != bare
		if n == 0 {
			text = r.terms(bare)
		}
		switch {
		case n == 1 && naming && t.kind == number && t.unit == "" && i+1 < len(fields) && hasOrIs(fields[i+1]): // "Falcon 2 was ..."
			last := &tokens[len(tokens)-1]
			last.proper = last.proper && last.kind == name // A sentence may as well start "Step 2 is".
			last.kind, last.text, naming = name, last.text+" "+r.terms(bare), false
		case n == 0 && len(tokens) > 0 && tokens[len(tokens)-1].kind == number && unitKey(bare) != "":
			tokens, naming = append(tokens, token{kind: word, text: unitKey(bare)}), false
		case n > 0:
			t.stated, t.rough = stating, t.kind == number && i > 0 && roughly(fields[i-1])
			tokens, naming, i = append(tokens, t), false, i+n-1
		case bare == "and" || bare == "but" || bare == "while":
			tokens, naming = append(tokens, token{kind: pause}), false
		case text == "" || hedge(text):
			naming = false
		case !unicode.IsUpper(first) || oneValued(bare):
			tokens, naming = append(tokens, token{kind: word, text: text}), false
		case naming:
			last := &tokens[len(tokens)-1]
			last.kind, last.text = name, last.text+" "+text
		case i == 0 && (r.IsTitle == nil || !r.IsTitle(text)):
			tokens, naming = append(tokens, token{kind: word, text: text, proper: proper}), true
		default:
			tokens, naming = append(tokens, token{kind: name, text: text, proper: proper}), true
		}
		stating = hasOrIs(bare) || stating && hedge(text)
		if last := fields[i]; strings.ContainsAny(last[len(last)-1:], ",;") {
			tokens, naming = append(tokens, token{kind: pause}), false
		}
	}
	r.buffer = tokens
	return tokens
}

// terms returns a word's terms as one text.
func (r *Reader) terms(word string) string {
	r.words = r.analyzer.AppendContent(r.words[:0], word)
	switch joined := strings.Join(r.words, " "); joined { // The commonest facts have a few usual verbs.
	case "establish":
		return "found"
	case "headquart":
		return "base"
	default:
		return joined
	}
}

// unitKey is the same for each spelling of a unit, and "" for any other word.
func unitKey(word string) string {
	if u, ok := units.Lookup(word); ok {
		return u.Dimension + strconv.FormatFloat(u.Size, 'g', -1, 64)
	}
	return ""
}

func roughly(word string) bool {
	return slices.Contains([]string{"about", "around", "roughly", "approximately", "some", "nearly", "almost"}, strings.ToLower(word))
}

func hasOrIs(word string) bool {
	return slices.Contains([]string{"has", "have", "had", "is", "are", "was", "were"}, word)
}

// hedge reports whether a term leaves the sense of an amount as it is.
func hedge(term string) bool {
	switch term {
	case "about", "around", "rough", "approxim", "some", "now", "current", "total", "exact", "also", "onli", "he", "she":
		return true
	}
	return false
}

func trim(field string) string { return strings.Trim(field, `.,;:!?()[]"'“”‘’`) }
