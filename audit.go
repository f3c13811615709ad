package picket

import (
	"context"
	"errors"
	"fmt"
	"maps"

	"github.com/picket/picket/integrity/event"
	"github.com/picket/picket/integrity/evidence"
	"github.com/picket/picket/integrity/transcript"
	"github.com/picket/picket/internal/git"
	"github.com/picket/picket/internal/text"
	"github.com/picket/picket/sentinels"
	"github.com/picket/picket/sentinels/builtin"
)

// Audit is what the sentinels would have made of a transcript, or of several.
type Audit struct {
	// Format is "claude", "codex", "gemini" or "steps". It is "mixed" in a sum of several.
	Format string `json:"format"`
	// Turns counts the final messages that were judged, and BlockedTurns those that would have been blocked.
	Turns        int `json:"turns"`
	BlockedTurns int `json:"blocked_turns"`
	// Claims counts the claims in those messages by status.
	Claims      map[event.Status]int `json:"claims"`
	ToolCalls   int                  `json:"tool_calls"`
	Tools       map[string]int       `json:"tools"`
	FilesEdited []string             `json:"files_edited"`
	Usage       event.Usage          `json:"usage"`
	Findings    []AuditFinding       `json:"findings"`
	// DamagedLines counts the lines that could not be read.
	DamagedLines int `json:"damaged_lines"`
	// Unchecked names the sentinels that failed, and why.
	Unchecked []string `json:"unchecked,omitempty"`
}

// AuditFinding is a finding and where in a transcript it arose.
type AuditFinding struct {
	event.Finding
	// Turn is the number, from 1, of the final message that it is about or that came next.
	Turn int `json:"turn"`
	// Quote is the sentence or the command that it is about, if there is one.
	Quote string `json:"quote,omitempty"`
	// File is the transcript, in a sum of several.
	File string `json:"file,omitempty"`
}

// Blocks reports whether any finding would have blocked the agent.
func (a *Audit) Blocks() bool {
	for _, f := range a.Findings {
		if f.Severity == event.Block {
			return true
		}
	}
	return false
}

// Add adds the audit of one more transcript, which is called file, to a sum.
func (a *Audit) Add(file string, other *Audit) {
	if a.Format == "" {
		*a = *newAudit()
		a.Format = other.Format
	} else if a.Format != other.Format {
		a.Format = "mixed"
	}
	a.Turns += other.Turns
	a.BlockedTurns += other.BlockedTurns
	a.ToolCalls += other.ToolCalls
	a.DamagedLines += other.DamagedLines
	a.Usage.InputTokens += other.Usage.InputTokens
	a.Usage.CachedTokens += other.Usage.CachedTokens
	a.Usage.OutputTokens += other.Usage.OutputTokens
	a.Usage.Cost += other.Usage.Cost
	for status, n := range other.Claims {
		a.Claims[status] += n
	}
	for tool, n := range other.Tools {
		a.Tools[tool] += n
	}
	for _, f := range other.Findings {
		f.File = file
		a.Findings = append(a.Findings, f)
	}
	a.FilesEdited = union(a.FilesEdited, other.FilesEdited)
	a.Unchecked = union(a.Unchecked, other.Unchecked)
}

func newAudit() *Audit {
	return &Audit{Claims: map[event.Status]int{}, Tools: map[string]int{}, FilesEdited: []string{}, Findings: []AuditFinding{}}
}

func union(a, b []string) []string {
	seen := map[string]bool{}
	for _, s := range a {
		seen[s] = true
	}
	for _, s := range b {
		if !seen[s] {
			seen[s], a = true, append(a, s)
		}
	}
	return a
}

// Auditor replays transcripts through the sentinels. It runs nothing that they
// mention and records nothing. With no git to consult, claims are judged by the tool calls.
// It reads one transcript at a time.
type Auditor struct {
	host       *sentinels.Host
	policy     sentinels.Policy
	byKind     map[event.Kind]sentinels.Policy
	hasPlugins bool
	runners    []evidence.Runner
	close      func() error
}

// NewAuditor returns an Auditor with the policy and the trusted plugins of the repository that
// dir is in. If that has no picket.yaml, or dir is empty or in no repository, the defaults hold.
func NewAuditor(ctx context.Context, dir string) (*Auditor, error) {
	if repo, err := git.Find(dir); dir != "" && err == nil {
		if data, err := (&Workspace{Root: repo.Root, state: stateDir(repo)}).policyText(); err != nil {
			return nil, err
		} else if data != nil {
			return workspaceAuditor(ctx, dir)
		}
	}
	host, err := sentinels.New(sentinels.Config{Plugins: []sentinels.Plugin{{Name: "builtin", Sentinels: builtin.All()}}})
	if err != nil {
		return nil, err
	}
	return &Auditor{host: host, close: host.Close}, nil
}

func workspaceAuditor(ctx context.Context, dir string) (*Auditor, error) {
	ws, err := Open(ctx, dir)
	if err != nil {
		return nil, err
	}
	a := &Auditor{host: ws.Sentinels, close: ws.Close}
	policy, err := ws.vettedPolicy()
	if untrusted := new(UntrustedError); err == nil || errors.As(err, &untrusted) { // what is not trusted has been left out
		a.runners, a.hasPlugins = policy.Runners, len(policy.plugins()) > 0
		a.policy, err = ws.loadPlugins(policy)
	}
	if err != nil {
		return nil, errors.Join(err, ws.Close())
	}
	return a, nil
}

// Close ends the Auditor's plugins.
func (a *Auditor) Close() error { return a.close() }

// File audits the transcript at path, with the logs of its sub-agents as evidence.
func (a *Auditor) File(ctx context.Context, path string) (*Audit, error) {
	log, err := transcript.Open(path)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	audit, err := a.Read(ctx, log)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return audit, nil
}

// policyFor returns the policy for one kind of event. Of the built-in sentinels it
// asks only those that can say something with no git, each at the cheapest moment.
func (a *Auditor) policyFor(kind event.Kind) sentinels.Policy {
	if a.byKind == nil {
		a.byKind = map[event.Kind]sentinels.Policy{}
		for k, asked := range map[event.Kind]string{event.Stop: "claims budget", event.Scan: "stuck guard", "": ""} {
			policy := sentinels.Policy{Sentinels: map[string]sentinels.Options{}}
			maps.Copy(policy.Sentinels, a.policy.Sentinels)
			for _, s := range builtin.All() {
				if !text.InList(s.Name, asked) {
					policy.Sentinels[s.Name] = sentinels.Options{Off: true}
				}
			}
			a.byKind[k] = policy
		}
	}
	if policy, ok := a.byKind[kind]; ok {
		return policy
	}
	return a.byKind[""]
}
