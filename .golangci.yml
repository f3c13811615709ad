version: "2"
linters:
  default: standard
  enable: [errorlint, gochecknoinits, misspell, nilerr, revive, unconvert]
  exclusions:
    generated: lax
    presets: [std-error-handling]
formatters:
  enable: [gofmt]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
