// Package secret recognises keys and tokens in text.
package secret

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/picket/picket/internal/text"
)

// Match is one secret in a text.
type Match struct {
	Kind       string // such as "GitHub token"
	Start, End int
	// Guess is set when only its surroundings, not its own shape, mark it as a secret.
	Guess bool
}

// A rule's pattern is compiled only once a text holds one of its lower-case hints.
// If the pattern has a group, that is the secret.
type rule struct {
	kind    string
	hints   []string
	pattern func() *regexp.Regexp
	guess   bool
}

var rules = sync.OnceValue(func() []rule {
	shape := func(kind, hints, pattern string) rule {
		return rule{kind: kind, hints: strings.Split(hints, "|"),
			pattern: sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })}
	}
	guess := func(kind, hints, pattern string) rule {
		r := shape(kind, hints, pattern)
		r.guess = true
		return r
	}
	return []rule{
		shape("private key", "private key", `-----BEGIN [A-Z ]*PRIVATE KEY(?: BLOCK)?-----(?:\\[nr]|[\sA-Za-z0-9+/=])*`),
		shape("AWS access key", "akia|asia", `\b(?:AKIA|ASIA)[A-Z0-9]{16}\b`),
		shape("GitHub token", "ghp_|gho_|ghu_|ghs_|ghr_|github_pat_", `\b(?:gh[pousr]_[A-Za-z0-9]{36,}|github_pat_\w{40,})`),
		shape("GitLab token", "glpat-", `\bglpat-[\w-]{20,}`),
		shape("Anthropic key", "sk-ant-", `\bsk-ant-[\w-]{24,}`),
		shape("OpenAI key", "sk-", `\bsk-(?:(?:proj|svcacct|admin)-[\w-]{32,}|[A-Za-z0-9]{32,})`),
		shape("Google API key", "aiza", `\bAIza[\w-]{35}`),
		shape("Slack token", "xox", `\bxox[abeprs]-[A-Za-z0-9-]{20,}`),
		shape("Stripe key", "k_live_", `\b[sr]k_live_[A-Za-z0-9]{20,}`),
		shape("Picket credential", ":pkt_", `:(pkt_[\w-]{43})`),
		shape("npm token", "npm_", `\bnpm_[A-Za-z0-9]{36}\b`),
		shape("PyPI token", "pypi-", `\bpypi-AgE[\w-]{50,}`),
		shape("Hugging Face token", "hf_", `\bhf_[A-Za-z]{34}\b`),
		shape("Slack webhook", "hooks.slack.com", `hooks\.slack\.com/services/T\w+/B\w+/(\w{24,})`),
		shape("SendGrid key", "sg.", `\bSG\.[\w-]{22}\.[\w-]{43}`),
		shape("Google client secret", "gocspx-", `\bGOCSPX-[\w-]{28}`),
		shape("Azure storage key", "accountkey=", `\bAccountKey=([A-Za-z0-9+/]{86}==)`),
		shape("OpenRouter key", "sk-or-v1-", `\bsk-or-v1-[0-9a-f]{64}`),
		shape("Groq key", "gsk_", `\bgsk_[A-Za-z0-9]{52}\b`),
		shape("xAI key", "xai-", `\bxai-[A-Za-z0-9]{80}\b`),
		shape("DigitalOcean token", "dop_v1_", `\bdop_v1_[0-9a-f]{64}`),
		shape("Docker Hub token", "dckr_pat_", `\bdckr_pat_[\w-]{27}`),
		shape("Shopify token", "shpat_", `\bshpat_[0-9a-f]{32}`),
		shape("webhook signing secret", "whsec_", `\bwhsec_[A-Za-z0-9]{32,}`),
		shape("Vault token", "hvs.", `\bhvs\.[\w-]{90,}`),
		shape("age key", "age-secret-key-1", `\bAGE-SECRET-KEY-1[A-Z0-9]{58}`),
		shape("JSON web token", "eyj", `\beyJ[\w-]{10,}\.eyJ[\w-]{10,}\.[\w-]{20,}`),
		guess("password in a URL", "://", `\b[a-z][a-z0-9+]*://[^\s/:@"']*:([^\s/@"']{3,})@`),
		guess("bearer token", "bearer ", `(?i)\bbearer ([\w.~+/=-]{20,})`),
		guess("secret in a variable", "key|token|secret|passw|picket_agent",
			`\b[A-Z0-9_]*(?:API_?KEY|ACCESS_KEY|TOKEN|SECRET|SECRET_KEY|PASSWORD|PASSWD|PICKET_AGENT)\\?["']?\s?[=:]\s?\\?["']?([\w.~+/=:@!#%-]{8,})`),
		guess("AWS secret key", "secret_access_key", `(?i)secret_access_key\s*[=:]\s*([A-Za-z0-9+/]{40})`),
		guess("secret in a variable", "apikey|api_key|api-key|access_key|token|secret|password",
			`(?i)(?:api[_-]?key|access_key|token|secret|secret_key|password)["']?\s*(?::=|=>|[=:])\s*["']([\w.~+/=@!#%-]{16,})["']`),
	}
})

// Find returns the secrets in s, in order and without overlaps.
func Find(s string) []Match {
	lower := strings.ToLower(s)
	var found []Match
	for _, r := range rules() {
		if !slices.ContainsFunc(r.hints, func(hint string) bool { return strings.Contains(lower, hint) }) {
			continue
		}
		earlier := found
		for _, at := range r.pattern().FindAllStringSubmatchIndex(s, -1) {
			m := Match{Kind: r.kind, Start: at[len(at)-2], End: at[len(at)-1], Guess: r.guess}
			for len(earlier) > 0 && earlier[0].End <= m.Start {
				earlier = earlier[1:]
			}
			if len(earlier) == 0 || m.End <= earlier[0].Start {
				found = append(found, m)
			}
		}
		slices.SortFunc(found, func(a, b Match) int { return a.Start - b.Start })
	}
	return found
}

// StandsIn reports whether a match's text is a placeholder, such as documentation shows.
func StandsIn(value string) bool {
	return text.Has(strings.ToLower(value), "example", "sample", "dummy", "fake", "your", "placeholder", "redacted", "changeme", "xxxxx", "00000000", "aaaaaaaa", "...")
}

// Redact replaces each secret in s with the word REDACTED, which keeps JSON and shell text valid.
func Redact(s string) string {
	var b strings.Builder
	end := 0
	for _, m := range Find(s) {
		b.WriteString(s[end:m.Start] + "REDACTED")
		end = m.End
	}
	return b.String() + s[end:]
}
