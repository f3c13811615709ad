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
	return under(file, "testdata fixtures __fixtures__ __snapshots__ golden")
}

// Input reports whether a build or a test may read file: it is code, a fixture, a setting or a template.
func Input(file string) bool {
	return Source(file) || Fixture(file) || under(file, "templates views") ||
		text.InList(path.Ext(file), ".cfg .conf .ini .toml .yaml .yml .j2 .jinja .tmpl .tpl .erb .hbs .proto .graphql")
}

// Built reports whether a folder is one that builds and package managers fill, and people do not.
func Built(folder string) bool {
	return text.InList(path.Base(folder), "build dist target obj coverage .venv venv .cache") || Installed(folder+"/file")
}

// Installed reports whether a package manager put a file there, or a tool left it as its cache.
// Nobody wrote it, even where git does not ignore it.
func Installed(file string) bool {
	return under(file, `site-packages dist-packages __pypackages__ .eggs .tox .nox node_modules bower_components .pnpm-store .terraform
		__pycache__ .pytest_cache .mypy_cache .ruff_cache .hypothesis .nyc_output htmlcov .next .turbo .parcel-cache`) ||
		strings.HasSuffix(path.Dir(file), ".egg-info") || text.InList(path.Ext(file), ".pyc .tsbuildinfo") ||
		text.InList(path.Base(file), ".coverage .eslintcache .DS_Store")
}

func under(file, folders string) bool {
	return slices.ContainsFunc(strings.Split(path.Dir(file), "/"), func(folder string) bool { return text.InList(folder, folders) })
}
