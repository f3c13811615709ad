package amounts

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"
)

// value reads the number or date at fields[i], and says how many fields it takes.
func value(fields []string, i int) (t token, n int) {
	at := func(offset int) string {
		if j := i + offset; j >= 0 && j < len(fields) {
			return trim(fields[j])
		}
		return ""
	}
	if first := at(0); !strings.ContainsAny(first, "0123456789") && month(first) == "" && spelt(first) == "" {
		return t, 0
	}
	dated := func(n int, parts ...string) (token, int) { return token{kind: date, text: strings.Join(parts, "-")}, n }
	switch first := at(0); {
	case dayOf(first) != "" && month(at(1)) != "" && isYear(at(2)):
		return dated(3, at(2), month(at(1)), dayOf(first))
	case month(first) != "" && dayOf(at(1)) != "" && isYear(at(2)):
		return dated(3, at(2), month(first), dayOf(at(1)))
	case month(first) != "" && isYear(at(1)):
		return dated(2, at(1), month(first))
	case len(first) >= 7 && first[4] == '-' && isYear(first[:4]):
		if _, err := time.Parse(time.DateOnly[:min(len(first), 10)], first); err == nil {
			return dated(1, first)
		}
	case isYear(first) && slices.Contains([]string{"in", "since", "of", "from", "until", "by", "for", "during"}, strings.ToLower(at(-1))) &&
		(at(-1) != "of" || strings.EqualFold(at(-2), "as")):
		return dated(1, first)
	}
	digits := at(0)
	if s := spelt(digits); s != "" {
		digits = s
	}
	if symbol, size := utf8.DecodeRuneInString(digits); strings.ContainsRune("$€£¥", symbol) {
		t.unit, digits = string(symbol), digits[size:]
	}
	suffix := strings.TrimLeft(strings.TrimPrefix(digits, "-"), "0123456789,.")
	amount, err := strconv.ParseFloat(strings.ReplaceAll(strings.TrimSuffix(digits, suffix), ",", ""), 64)
	if err != nil || len(suffix) > 3 {
		return t, 0
	}
	n = 1
	if next := at(1); suffix == "" && (scale(next, false) > 0 || next == "percent" || next == "%") {
		suffix, n = next, 2
	}
	if by := scale(suffix, t.unit != ""); by > 0 {
		amount *= by
	} else if suffix == "percent" {
		t.unit = "%"
	} else {
		t.unit += suffix
	}
	t.kind, t.text = number, strconv.FormatFloat(amount, 'g', 12, 64)
	return t, n
}

// scale returns what a word multiplies by. After money, "m" is a million and not a metre.
func scale(word string, money bool) float64 {
	switch word = strings.ToLower(word); {
	case word == "thousand" || money && word == "k":
		return 1e3
	case word == "million" || money && word == "m":
		return 1e6
	case word == "billion" || word == "bn" || money && word == "b":
		return 1e9
	}
	return 0
}

// spelt returns the digits of a small number in words. "One" is too often no number.
func spelt(word string) string {
	if i := slices.Index([]string{"two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve"}, word); i >= 0 {
		return strconv.Itoa(i + 2)
	}
	return ""
}

func isYear(s string) bool {
	return len(s) == 4 && s >= "1000" && s < "2200" && strings.Trim(s, "0123456789") == ""
}

func dayOf(s string) string {
	if s == "" || s[0] > '9' {
		return ""
	}
	if n, err := strconv.Atoi(strings.TrimRight(s, "stndrh")); err == nil && n >= 1 && n <= 31 {
		return fmt.Sprintf("%02d", n)
	}
	return ""
}

func month(s string) string {
	for m := time.January; len(s) >= 3 && s[0] < 'a' && m <= time.December; m++ {
		if s == m.String() || s == m.String()[:3] {
			return fmt.Sprintf("%02d", int(m))
		}
	}
	return ""
}
