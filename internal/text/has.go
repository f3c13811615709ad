package text

import (
	"slices"
	"strings"
)

// Has reports whether s contains one of the parts.
func Has(s string, parts ...string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(s, part) })
}
