// Package filekind tells what a file is for, by its path.
package filekind

import (
	"path"
	"slices"
	"strings"

	"github.com/picket/picket/internal/text"
)

// Source reports whether file is in a programming language.
func Source(file string) bool {
	return text.InList(path.Ext(file), `.go .py .js .jsx .mjs .cjs .ts .tsx .mts .vue .svelte .rs .java .kt .scala .rb .php .c .h .cc .cpp .hpp .cs .fs
		.swift .m .dart .ex .exs .hs .lua .zig .sh .sql`)
}

// Fixture reports whether file is data that tests read.
func Fixture(file string) bool {
	return slices.ContainsFunc(strings.Split(path.Dir(file), "/"), func(folder string) bool {
		return text.InList(folder, "testdata fixtures __fixtures__ __snapshots__ golden")
	})
}
