package picket

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/picket/picket/identity"
	"github.com/picket/picket/integrity/ledger"
	"github.com/picket/picket/internal/atomicfile"
	"github.com/picket/picket/internal/plainfile"
	"github.com/picket/picket/sentinels"
)

// UntrustedError lists what the policy would run that the owner has not accepted.
type UntrustedError struct{ Items []string }

func (e *UntrustedError) Error() string {
	return fmt.Sprintf("%s has commands or addresses that the owner has not accepted: %s. Read them, then run `picket trust` (in CI, pass --trust-policy with the base revision)",
		PolicyFile, e.list())
}

func (e *UntrustedError) list() string { return strings.Join(e.Items, "; ") }

// A power is one thing in a policy that needs the owner's trust.
type power struct {
	// what describes it fully, and its hash is what is trusted.
	what string
	// drop takes it out of the policy.
	drop func(*Policy)
}

func hash(s string) string {
	sum := sha256.Sum256([]byte(s))
	return hex.EncodeToString(sum[:])
}

// powers lists them one by one, so that an edit elsewhere in the file needs no new trust.
func (p Policy) powers() []power {
	all := append(p.dispatchPowers(), p.Authoring.powers()...)
	if p.place() != (place{}) {
		all = append(all, p.place().power())
	}
	for _, name := range sortedKeys(p.Checks) {
		all = append(all, power{fmt.Sprintf("check %s: %q", name, p.Checks[name]), func(p *Policy) { delete(p.Checks, name) }})
	}
	for _, name := range sortedKeys(p.plugins()) {
		s := p.Sentinels[name]
		what := fmt.Sprintf("sentinel %s: %q", name, s.Command)
		if s.SHA256 != "" {
			what += fmt.Sprintf(" sha256 %q", s.SHA256)
		}
		if len(s.Env) > 0 {
			what += fmt.Sprintf(" env %q", s.Env)
		}
		all = append(all, power{what, func(p *Policy) { delete(p.Sentinels, name) }})
	}
	return all
}

// trustFile is what the owner has accepted on this machine. It is a file, not a
// table, because the store's own address is among the things that need trust.
type trustFile struct {
	Powers []string `json:"powers"`
	// Found holds the checksums of the programs in the plugin folder, so that a hook need not read them.
	Found map[string]string `json:"found,omitempty"`
	// Policy is the picket.yaml that was accepted last, and At is when.
	Policy []byte    `json:"policy"`
	At     time.Time `json:"at"`
	// Place is the store that was accepted last. No other is used, whatever picket.yaml says now.
	Place place `json:"place,omitzero"`
	// StandsFor is the hash of a working picket.yaml of which the owner accepted only an
	// edit, made to Policy too. Policy is used in its place.
	StandsFor string `json:"stands_for,omitempty"`
}

func (ws *Workspace) trustPath() string { return filepath.Join(ws.state, "trust.json") }

func (ws *Workspace) readTrust() (trustFile, error) {
	var t trustFile
	data, err := os.ReadFile(ws.trustPath())
	if errors.Is(err, fs.ErrNotExist) {
		return t, nil
	}
	if err == nil {
		err = json.Unmarshal(data, &t)
	}
	if err != nil {
		return trustFile{}, fmt.Errorf("%s cannot be read; delete it and run `picket trust`: %w", ws.trustPath(), err)
	}
	return t, nil
}

// Accepted reports whether picket.yaml, as it is now, is the one that the owner accepted last.
func (ws *Workspace) Accepted() bool {
	data, _ := ws.policyText()
	return ws.acceptedLast(data)
}

// accepted reports whether the picket.yaml in a checkout is the one that the owner accepted last.
func (ws *Workspace) accepted(root string) bool {
	data, _ := plainfile.Settings(filepath.Join(root, PolicyFile))
	return ws.acceptedLast(data)
}

func (ws *Workspace) acceptedLast(policy []byte) bool {
	t, _ := ws.readTrust()
	return policy != nil && bytes.Equal(policy, t.Policy)
}

// vet returns p without the powers that are not trusted, and an [UntrustedError] if there were any.
func (t trustFile) vet(p Policy) (Policy, error) {
	powers := p.powers()
	p.Checks, p.Sentinels = maps.Clone(p.Checks), maps.Clone(p.Sentinels)
	var untrusted []string
	for _, power := range powers {
		if !slices.Contains(t.Powers, hash(power.what)) {
			untrusted = append(untrusted, power.what)
			power.drop(&p)
		}
	}
	if len(untrusted) > 0 {
		return p, &UntrustedError{untrusted}
	}
	return p, nil
}

// Trust accepts the policy as it is now: its commands may run, and agents that
// are already at work are judged by it. It returns the commands that are newly accepted.
// A mistake, in a built-in sentinel's rules and values too, is a [PolicyError].
func (ws *Workspace) Trust(ctx context.Context, actor *identity.Actor) ([]string, error) {
	data, err := ws.policyText()
	if err == nil {
		err = lintPolicy(data)
	}
	if err != nil {
		return nil, err
	}
	return ws.accept(ctx, actor, data, "", everyPower)
}

func everyPower(power) bool { return true }

// accept records data as the accepted policy, and trusts those of its powers that pick selects.
// If working is not empty, it is the hash of the working file that data stands for.
func (ws *Workspace) accept(ctx context.Context, actor *identity.Actor, data []byte, working string, pick func(power) bool) ([]string, error) {
	if err := ws.Identity.Authorize(ctx, actor, identity.Trust); err != nil {
		return nil, err
	}
	policy, err := ParsePolicy(data)
	if err != nil {
		return nil, err
	}
	lock := flock.New(ws.trustPath() + ".lock")
	if _, err := lock.TryLockContext(ctx, 10*time.Millisecond); err != nil {
		return nil, err
	}
	defer lock.Close()

	t, err := ws.readTrust()
	if err != nil {
		return nil, err
	}
	if err := ws.authorizeAtHome(ctx, t, identity.Trust); err != nil {
		return nil, err
	}
	accepted := ws.grant(&t, policy, pick)
	t.Policy, t.At, t.StandsFor = data, ws.cfg.Now(), working
	encoded, err := json.Marshal(t)
	if err != nil {
		return nil, err
	}
	record := ledger.Record{Kind: "trust", Subject: PolicyFile, Data: map[string]any{"sha256": hash(string(data))}}
	if _, err := ws.Ledger.Append(ctx, actor, record); err != nil {
		return nil, err
	}
	return accepted, atomicfile.Write(ws.trustPath(), encoded, 0o600)
}

// grant adds to t the powers of a policy that pick selects, and returns those that are new.
func (ws *Workspace) grant(t *trustFile, policy Policy, pick func(power) bool) []string {
	if t.Found == nil {
		t.Found = map[string]string{}
	}
	found := map[string]string{}
	policy = ws.withFound(policy, func(program string) string {
		found[program], _ = sentinels.Plugin{Command: []string{"./" + program}, Dir: ws.Root}.Checksum()
		return found[program]
	})
	accepted := []string{}
	for _, power := range policy.powers() {
		if !pick(power) {
			continue
		}
		if !slices.Contains(t.Powers, hash(power.what)) {
			t.Powers, accepted = append(t.Powers, hash(power.what)), append(accepted, power.what)
		}
		for program, sum := range found {
			if strings.Contains(power.what, strconv.Quote("./"+program)) {
				t.Found[program] = sum
			}
		}
	}
	if moved := policy.place().power(); pick(moved) && t.Place != policy.place() {
		if t.Place = policy.place(); !slices.Contains(accepted, moved.what) {
			accepted = append(accepted, moved.what)
		}
	}
	return accepted
}
