package main

import (
	"context"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/picket/picket"
	"github.com/picket/picket/integrity"
)

func (a *app) statusCommand() *cobra.Command {
	var watch bool
	cmd := withoutPolicy(&cobra.Command{
		Use:     "status",
		Short:   "Show what waits for you, who is working on what, and the last verdict",
		Example: "  picket status\n  picket status --watch",
		Args:    takes(0, 0),
		RunE: a.within(func(ctx context.Context, s session, _ []string) error {
			if _, err := s.Policy(); err != nil {
				a.warn("%v", err)
			}
			for shown := ""; ; {
				status, err := s.Status(ctx)
				if err != nil {
					return err
				}
				if shown, err = a.showStatus(status, watch, shown); err != nil || !watch {
					return err
				}
				select {
				case <-ctx.Done():
					return nil
				case <-time.After(time.Second):
				}
			}
		}),
	})
	cmd.Flags().BoolVar(&watch, "watch", false, "show it again whenever it changes, until interrupted")
	return cmd
}

// showStatus prints the status unless it would look as it last did, and returns how it looks.
func (a *app) showStatus(status picket.Status, watch bool, last string) (string, error) {
	var screen strings.Builder
	buffered := *a
	buffered.stdout = &screen
	if err := buffered.print(status, func() { buffered.describeStatus(status) }); err != nil || screen.String() == last {
		return last, err
	}
	out := screen.String()
	if f, ok := a.stdout.(*os.File); ok && !a.json && term.IsTerminal(int(f.Fd())) && os.Getenv("TERM") != "dumb" {
		if os.Getenv("NO_COLOR") == "" {
			out = colour(out)
		}
		if watch {
			out = "\x1b[H\x1b[2J" + out
		}
	}
	_, err := fmt.Fprint(a.stdout, out)
	return screen.String(), err
}

// colour makes the headings bold, and tints the word of state that starts each line under them.
func colour(screen string) string {
	var b strings.Builder
	for line := range strings.Lines(screen) {
		word, _, _ := strings.Cut(strings.TrimSpace(line), " ")
		style := ""
		switch word {
		case "confirmed", "verified", "merged":
			style = "32"
		case "refuted", "unbacked", "block", "blocked", "stuck", "failed", "vetoed":
			style = "31"
		case "review", "asks", "unverified", "warn", "waiting", "returned":
			style = "33"
		}
		if !strings.HasPrefix(line, " ") {
			word, style = strings.TrimSpace(line), "1"
		}
		if style != "" && word != "" {
			line = strings.Replace(line, word, "\x1b["+style+"m"+word+"\x1b[0m", 1)
		}
		b.WriteString(line)
	}
	return b.String()
}

func (a *app) describeStatus(s picket.Status) {
	switch s.Mode {
	case integrity.ModePaused:
		a.say("Paused: agents are not checked until `picket resume`.\n")
	case integrity.ModeShadow:
		a.say("Shadow mode: nothing is blocked.\n")
	}
	var rows []string
	row := func(state any, format string, args ...any) {
		rows = append(rows, fmt.Sprintf("  %-10s %.200s", state, strings.Join(strings.Fields(fmt.Sprintf(format, args...)), " ")))
	}
	section := func(title string) {
		if len(rows) > 0 {
			a.say("%s\n%s\n", title, strings.Join(rows, "\n"))
		}
		rows = nil
	}

	for _, r := range s.Reviews {
		row("review", "%s (picket review show %[1]s)", r.Name)
	}
	for _, r := range s.Permissions {
		row("asks", "%s, in request %d: %s", r.From, r.ID, r.Action)
	}
	for _, w := range s.Stopped {
		row(w.State, "%s: %s", w.Name, w.Note)
	}
	for _, v := range s.Unverified() {
		row(v.Outcome, "%s was let go %s ago (verdict %s)", v.Agent, ago(v.Time), v.ID)
	}
	section("Waiting for you")

	workers := map[string]bool{}
	for _, w := range s.Workers {
		workers[w.Name] = true
		row(w.State, "%s on %s, active %s ago. %s", w.Name, w.Task, ago(w.Activity), w.Note)
	}
	for _, t := range s.Tasks {
		if !workers[t.Holder] {
			row(t.State, "%s on %s: %s", t.Holder, t.ID, t.Title)
		}
	}
	for _, step := range s.Active {
		row("active", "%s: %s", step.Agent, step)
	}
	for _, l := range s.Leases {
		row("holds", "%s: %s", l.Holder, strings.Join(append(l.Paths, l.Resources...), " "))
	}
	section("At work")

	for _, v := range s.Open {
		if v.Outcome != integrity.Unverified {
			row(v.Outcome, "%s, %s ago (picket allow %s)", v.Agent, ago(v.Time), v.ID)
		}
	}
	for _, l := range s.Waiting {
		row("waiting", "%s for %s", l.Holder, strings.Join(append(l.Paths, l.Resources...), " "))
	}
	section("Held up")

	if s.Last == nil {
		a.say("No verdict yet. One comes when an agent stops; `picket doctor` shows whether the hooks fire.")
		return
	}
	a.say("Last verdict, on %s of %s, %s ago:", s.Last.Kind, s.Last.Agent, ago(s.Last.Time))
	a.describeVerdict(*s.Last)
}

func ago(t time.Time) time.Duration { return time.Since(t).Round(time.Second) }
