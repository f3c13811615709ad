package dashboard

import (
	"cmp"
	"fmt"
	"html/template"
	"strings"
	"time"

	"github.com/picket/picket"
	"github.com/picket/picket/integrity/event"
)

func (d *Dashboard) functions() template.FuncMap {
	return template.FuncMap{
		"base":      func() string { return d.cfg.Base },
		"mermaid":   func() bool { return d.cfg.Mermaid != "" },
		"ago":       func(t time.Time) string { return span(time.Since(t)) + " ago" },
		"until":     func(t time.Time) string { return span(time.Until(t)) },
		"ms":        func(d time.Duration) string { return fmt.Sprintf("%.1f ms", d.Seconds()*1000) },
		"percent":   func(share float64) string { return fmt.Sprintf("%.0f%%", 100*share) },
		"join":      func(items []string) string { return strings.Join(items, ", ") },
		"clip":      clip,
		"when":      func(s event.Step) time.Time { return cmp.Or(s.Ended, s.Started) },
		"diffLines": diffLines,
		"sparkline": sparkline,
	}
}

func span(d time.Duration) string {
	switch {
	case d < time.Minute:
		return fmt.Sprintf("%.0f s", max(0, d.Seconds()))
	case d < time.Hour:
		return fmt.Sprintf("%.0f min", d.Minutes())
	case d < 48*time.Hour:
		return fmt.Sprintf("%.0f h", d.Hours())
	}
	return fmt.Sprintf("%.0f days", d.Hours()/24)
}

func clip(n int, s string) string {
	if runes := []rune(s); len(runes) > n {
		return string(runes[:n-1]) + "…"
	}
	return s
}

type diffLine struct{ Class, Text string }

// diffLines also shows the characters that could make code read other than it runs.
func diffLines(diff string) (lines []diffLine) {
	inHunk := false
	for line := range strings.Lines(diff) {
		class := ""
		switch {
		case strings.HasPrefix(line, "diff "):
			class, inHunk = "file", false
		case strings.HasPrefix(line, "@@"):
			class, inHunk = "meta", true
		case !inHunk:
			class = "meta"
		case line[0] == '+':
			class = "added"
		case line[0] == '-':
			class = "removed"
		}
		lines = append(lines, diffLine{class, picket.Inert(strings.TrimRight(line, "\r\n"))})
	}
	return lines
}
