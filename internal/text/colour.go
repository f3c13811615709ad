package text

import "strings"

// Uncoloured returns s without the escape sequences by which a terminal is told to colour it.
func Uncoloured(s string) string {
	parts := strings.Split(s, "\x1b[")
	for i := 1; i < len(parts); i++ {
		if rest, ok := strings.CutPrefix(strings.TrimLeft(parts[i], "0123456789;"), "m"); ok {
			parts[i] = rest
		} else {
			parts[i] = "\x1b[" + parts[i]
		}
	}
	return strings.Join(parts, "")
}
