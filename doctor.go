package picket

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"time"

	"github.com/picket/picket/identity"
	"github.com/picket/picket/integrity"
	"github.com/picket/picket/internal/git"
	"github.com/picket/picket/internal/store"
	"github.com/picket/picket/sentinels/hooks"
)

// Health is how one part of the set-up fares.
type Health string

// The degrees of health.
const (
	Healthy  Health = "ok"
	Doubtful Health = "warn" // it may be as intended, or may not be proved yet
	Broken   Health = "fail"
)

// Diagnosis is one line of [Config.Doctor]'s report.
type Diagnosis struct {
	Name   string `json:"name"`
	Health Health `json:"status"`
	Detail string `json:"detail"`
	Remedy string `json:"remedy,omitempty"`
}

// Doctor examines the set-up of the repository that dir is in: whether the hooks really
// fire, and what to do if not. It works where [Config.Open] fails.
func (c Config) Doctor(ctx context.Context, dir string) ([]Diagnosis, error) {
	repo, err := git.Find(dir)
	if err != nil {
		return nil, err
	}
	report := []Diagnosis{program("git", "Install git."), program("picket", "Put picket on the PATH that the clients see: the hooks do nothing without it.")}
	c.Lenient = true
	ctx = store.WithPatience(ctx, hookPatience)
	ws, err := c.Open(ctx, dir)
	if err != nil {
		return append(report, storeFault(repo, err)), nil
	}
	defer ws.Close()
	seen, err := ws.checkStore(ctx)
	if err != nil {
		return append(report, storeFault(repo, err)), nil
	}
	return slices.Concat(report, ws.describeStore(ctx), ws.checkTree(ctx), ws.checkPolicy(ctx), ws.checkHooks(ctx, seen)), nil
}

func program(name, remedy string) Diagnosis {
	path, err := exec.LookPath(name)
	if err != nil {
		return Diagnosis{name, Broken, "not on PATH", remedy}
	}
	return Diagnosis{Name: name, Health: Healthy, Detail: path}
}

func storeFault(repo *git.Repo, err error) Diagnosis {
	d := Diagnosis{"store", Broken, err.Error(), StoreRemedy(err)}
	switch {
	case errors.Is(err, ErrStoreTooNew):
		d.Remedy = "Upgrade Picket."
	case d.Remedy == "":
		d.Remedy = fmt.Sprintf("See that the disk has room, that %s can be written, and that no other program keeps the store locked.", stateDir(repo))
	}
	return d
}

// checkStore proves that the store works, and returns when each client last fired a hook.
func (ws *Workspace) checkStore(ctx context.Context) (map[string]time.Time, error) {
	if err := ws.probe(ctx); err != nil {
		return nil, err
	}
	return ws.Integrity.LastSeen(ctx)
}

// describeStore names a store that works and, of a shared one, says who this machine is there.
func (ws *Workspace) describeStore(ctx context.Context) []Diagnosis {
	if ws.Key == "" {
		return []Diagnosis{{Name: "store", Health: Healthy, Detail: ws.display(ws.storePath())}}
	}
	report := []Diagnosis{{Name: "store", Health: Healthy, Detail: fmt.Sprintf("%s, workspace %q", ws.storeName(), ws.Key)}}
	if ws.store().Postgres() {
		var used, most int
		err := ws.store().Row(ctx, `SELECT SUM(numbackends)::int, current_setting('max_connections')::int FROM pg_stat_database`).Scan(&used, &most)
		if err == nil && 5*used > 4*most {
			report = append(report, Diagnosis{"server", Doubtful, fmt.Sprintf("%d of its %d connections are in use", used, most), "Raise max_connections."})
		}
	}
	if _, err := ws.Identity.Agent(ctx, identity.Owner); errors.Is(err, identity.ErrNotFound) {
		return append(report, Diagnosis{"machine", Doubtful, "the workspace is empty, and the first clone to act in it will be its owner",
			"To bring this clone's record along, run `picket store copy` first."})
	}
	local, err := ws.Identity.Local(ctx)
	if err == nil {
		err = ws.Identity.Check(ctx, local)
	}
	if err != nil {
		return append(report, Diagnosis{"machine", Broken, err.Error(), "A machine joins with `picket machine key` and the owner's `picket machine add`."})
	}
	return append(report, Diagnosis{Name: "machine", Health: Healthy, Detail: "acts as " + local.Name()})
}

// checkTree takes a tree as a hook would, and reports only a failure.
func (ws *Workspace) checkTree(ctx context.Context) []Diagnosis {
	if _, err := integrity.Verify(ctx, ws.Root, integrity.Report{}, integrity.Rules{}); err != nil {
		return []Diagnosis{{"tree", Broken, err.Error(), "See that `git status` works here, and that the temporary folder can be written."}}
	}
	return nil
}

func (ws *Workspace) checkPolicy(ctx context.Context) (report []Diagnosis) {
	policy, err := ws.vettedPolicy()
	data, errText := ws.policyText()
	err = cmp.Or(errText, lintPolicy(data), err)
	var untrusted *UntrustedError
	switch {
	case errors.As(err, &untrusted):
		report = append(report, Diagnosis{"policy", Broken, fmt.Sprintf("not accepted: %s", untrusted.list()), "Read " + PolicyFile + ", then run `picket trust`."})
	case err != nil:
		return []Diagnosis{{"policy", Broken, err.Error(), "Mend it, then run `picket trust`."}}
	default:
		report = append(report, Diagnosis{Name: "policy", Health: Healthy, Detail: "valid and trusted"})
	}
	switch mode, _ := ws.Integrity.Mode(ctx); {
	case mode == integrity.ModePaused:
		report = append(report, Diagnosis{"mode", Doubtful, "paused: nothing is checked", "Run `picket resume`."})
	case mode == integrity.ModeShadow:
		report = append(report, Diagnosis{"mode", Doubtful, "shadow: nothing is blocked", "To end the trial, run `picket init` without --shadow."})
	case policy.Shadow:
		report = append(report, Diagnosis{"mode", Doubtful, "shadow: nothing is blocked", "Take `shadow` out of " + PolicyFile + "."})
	}
	forHost, err := ws.loadPlugins(policy)
	if err != nil {
		return append(report, Diagnosis{"sentinels", Broken, err.Error(), "Mend " + PolicyFile + "."})
	}
	all, err := ws.Sentinels.List(ctx, forHost)
	for _, s := range all {
		if s.Fault != nil && err == nil {
			err = s.Fault
		}
	}
	if err != nil {
		return append(report, Diagnosis{"sentinels", Broken, err.Error(), "See `picket sentinel list`."})
	}
	return append(report, Diagnosis{Name: "sentinels", Health: Healthy, Detail: fmt.Sprintf("%d answer", len(all))})
}

func (ws *Workspace) checkHooks(ctx context.Context, seen map[string]time.Time) (report []Diagnosis) {
	detected := hooks.Detect(ws.Root)
	wired := false
	for _, client := range hooks.Clients() {
		name := string(client)
		wiring := client.Inspect(ws.Root, ws.cfg.Getenv)
		last, fired := seen[name]
		wired = wired || wiring.File != "" || fired
		switch {
		case wiring.Obstacle != "":
			report = append(report, Diagnosis{name, Broken, wiring.Obstacle, wiring.Remedy})
		case wiring.File == "" && (fired || slices.Contains(detected, client)):
			report = append(report, Diagnosis{name, Doubtful, "its settings have no hooks of Picket's", "Run `picket init --client " + name + "`."})
		case wiring.File == "":
		case !fired:
			report = append(report, Diagnosis{name, Doubtful, "wired in " + ws.display(wiring.File) + ", but no hook has fired yet", client.Activation()})
		default:
			report = append(report, Diagnosis{Name: name, Health: Healthy,
				Detail: fmt.Sprintf("hooks fire; last seen %s ago", ws.cfg.Now().Sub(last).Round(time.Second))})
		}
	}
	if ws.checksCommits(ctx) {
		report = append(report, Diagnosis{Name: "commits", Health: Healthy, Detail: "git's hooks are wired"})
	} else if !wired {
		report = append(report, Diagnosis{"hooks", Broken, "no client is wired", "Run `picket init`."})
	}
	return report
}
