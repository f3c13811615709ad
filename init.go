package picket

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/picket/picket/identity"
	"github.com/picket/picket/internal/atomicfile"
	"github.com/picket/picket/internal/git"
	"github.com/picket/picket/internal/plainfile"
	"github.com/picket/picket/internal/resident"
	"github.com/picket/picket/sentinels/hooks"
)

// InitOptions says how [Workspace.Init] sets a repository up.
type InitOptions struct {
	// Clients are those to wire. The default is those that are detected, or else all.
	Clients []hooks.Client
	// Local leaves nothing to commit: the policy is kept with Picket's state, and git is told to overlook the hooks.
	Local bool
	// Shadow records what would have been blocked in this clone, and blocks nothing.
	Shadow bool
	// GitHooks has git's pre-commit and commit-msg hooks check commits too. With it, no client is wired unless one is detected.
	GitHooks bool
}

// Setup is what [Workspace.Init] or [Workspace.Uninstall] did.
type Setup struct {
	Clients []hooks.Client `json:"clients"`
	// Changed lists the files that were written or removed, from the top of the checkout.
	Changed []string `json:"changed"`
	// TestCommand is the test check in the policy, if there is one.
	TestCommand string `json:"test_command,omitempty"`
	// Next says what the person still has to do.
	Next []string `json:"next"`
}

// A fitting is one file that Init adds to. Both functions take its content, which is
// nil if it does not exist, and return the new one.
type fitting struct {
	path    string
	program bool // it must be executable
	install func([]byte) ([]byte, error)
	// uninstall takes Picket's part out of a file that has changed since Init. If it is nil, the file stays.
	uninstall func([]byte) ([]byte, error)
}

// fittings returns the files in the checkout that wire Picket into a client.
func (ws *Workspace) fittings(client hooks.Client, local bool) []fitting {
	return append([]fitting{{
		path:      filepath.Join(ws.Root, client.SettingsFile(local)),
		install:   func(old []byte) ([]byte, error) { return client.Install(old) },
		uninstall: func(old []byte) ([]byte, error) { return client.Uninstall(old) },
	}, {
		path:      filepath.Join(ws.Root, client.MCPFile()),
		install:   func(old []byte) ([]byte, error) { return client.InstallMCP(old) },
		uninstall: func(old []byte) ([]byte, error) { return client.UninstallMCP(old) },
	}}, ws.skillFittings(client)...)
}

// Init wires Picket into the clients' hooks, and writes and trusts a picket.yaml if there is
// none. It disturbs nothing else in their settings, and a second call changes nothing.
func (ws *Workspace) Init(ctx context.Context, actor *identity.Actor, opts InitOptions) (Setup, error) {
	setup := Setup{Clients: []hooks.Client{}, Changed: []string{}, Next: []string{}}
	if err := ws.Identity.Authorize(ctx, actor, identity.Trust); err != nil {
		return setup, err
	}
	clients := opts.Clients
	if len(clients) == 0 {
		clients = hooks.Detect(ws.Root)
	}
	if len(clients) == 0 && !opts.GitHooks {
		clients = hooks.Clients()
	}
	var all []fitting
	for _, client := range clients {
		files := ws.fittings(client, opts.Local)
		if opts.Local && ws.tracks(ctx, files[0].path) {
			setup.Next = append(setup.Next, fmt.Sprintf("%s was left out: %s is committed, and it has no local settings. Run `picket init --client %[1]s` to wire it.",
				client, ws.display(files[0].path)))
			continue
		}
		all = append(all, slices.DeleteFunc(files, func(f fitting) bool { return opts.Local && ws.tracks(ctx, f.path) })...)
		setup.Clients, setup.Next = append(setup.Clients, client), append(setup.Next, client.Activation())
	}
	var inGit []fitting
	if opts.GitHooks {
		files, err := ws.gitHookFittings(ctx)
		if err != nil {
			return setup, err
		}
		for _, f := range files {
			switch script := git.Resolve(f.path); {
			case opts.Local && ws.tracks(ctx, script):
				setup.Next = append(setup.Next, fmt.Sprintf("%s was left out: it is committed. Run `picket init --git-hooks` to add to it.", ws.display(script)))
			case strings.HasPrefix(git.Resolve(filepath.Dir(f.path)), ws.repo.CommonDir+string(filepath.Separator)):
				inGit = append(inGit, f)
			default: // core.hooksPath has it among the working files.
				all = append(all, f)
			}
		}
	}
	all = slices.Concat(all, []fitting{ws.exclusions(all, opts.Local)}, inGit)

	existing, err := ws.policyText()
	if err != nil {
		return setup, err
	}
	policy := existing
	if policy == nil {
		policy = starterPolicy(detectTestCommand(ws.Root))
	}
	if path := filepath.Join(ws.Root, PolicyFile); !opts.Local || existing == nil {
		if opts.Local {
			path = filepath.Join(ws.state, PolicyFile)
		}
		all = append(all, fitting{path: path, install: func([]byte) ([]byte, error) { return policy, nil }})
	}
	if setup.Changed, err = ws.fit(all); err != nil {
		return setup, err
	}
	if existing == nil {
		if _, err := ws.Trust(ctx, actor); err != nil {
			return setup, err
		}
	}
	for _, client := range setup.Clients {
		if wiring := client.Inspect(ws.Root, ws.cfg.Getenv); wiring.Obstacle != "" {
			setup.Next = append(setup.Next, "The hooks will not fire yet: "+wiring.Obstacle+". "+wiring.Remedy)
		}
	}
	vetted, err := ws.vettedPolicy()
	if setup.TestCommand = vetted.Checks["test"]; err != nil {
		setup.Next = append(setup.Next, err.Error()+".")
	}
	if _, err := exec.LookPath("picket"); err != nil {
		setup.Next = append(setup.Next, "Put `picket` on PATH: the hooks do nothing without it.")
	}
	return setup, ws.setShadow(ctx, actor, opts.Shadow)
}

// setShadow leaves the mode, which all machines share, as it is when one of them is set up or taken down.
func (ws *Workspace) setShadow(ctx context.Context, actor *identity.Actor, on bool) error {
	if actor.IsMachine() && !on {
		return nil
	}
	return ws.Integrity.SetShadow(ctx, actor, on)
}

// Uninstall takes out what Init added. A file that nobody has changed since is put back
// byte for byte. The record of past work stays.
func (ws *Workspace) Uninstall(ctx context.Context, actor *identity.Actor) (Setup, error) {
	if err := ws.Identity.Authorize(ctx, actor, identity.Trust); err != nil {
		return Setup{}, err
	}
	setup, err := ws.unfit(ctx)
	return setup, errors.Join(err, ws.setShadow(ctx, actor, false))
}

// unfit is the part of Uninstall that needs no store.
func (ws *Workspace) unfit(ctx context.Context) (Setup, error) {
	resident.Stop(ws.state)
	setup := Setup{Clients: []hooks.Client{}, Changed: []string{}, Next: []string{}}
	receipts, err := ws.readReceipts()
	if err != nil {
		return setup, err
	}
	all := []fitting{ws.exclusions(nil, false), {path: filepath.Join(ws.Root, PolicyFile)}, {path: filepath.Join(ws.state, PolicyFile)}}
	for _, client := range hooks.Clients() {
		all = slices.Concat(all, ws.fittings(client, false), ws.fittings(client, true))
	}
	gitHooks, _ := ws.gitHookFittings(ctx) // Init could not have written them either.
	var errs []error
	for _, f := range append(all, gitHooks...) {
		old, err := plainfile.Settings(f.path)
		restored := old
		if r, ok := receipts[f.path]; ok && bytes.Equal(old, r.After) {
			restored = r.Before
		} else if err == nil && f.uninstall != nil && bytes.Contains(old, []byte("picket")) {
			restored, err = f.uninstall(old)
		}
		if err == nil && old != nil && (restored == nil || !bytes.Equal(old, restored)) {
			err = ws.put(f.path, restored)
			setup.Changed = ws.report(setup.Changed, f.path)
		}
		if err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", ws.display(f.path), err))
			continue
		}
		delete(receipts, f.path)
	}
	return setup, errors.Join(append(errs, ws.writeReceipts(receipts))...)
}

// A receipt is what a file held before Init first changed it, and what Init left in it.
type receipt struct{ Before, After []byte }

func (ws *Workspace) readReceipts() (map[string]receipt, error) {
	receipts := map[string]receipt{}
	data, err := plainfile.Settings(filepath.Join(ws.state, "installed.json"))
	if data != nil && json.Unmarshal(data, &receipts) != nil {
		clear(receipts) // Without them, Uninstall still takes out Picket's own lines.
	}
	return receipts, err
}

func (ws *Workspace) writeReceipts(receipts map[string]receipt) error {
	data, err := json.Marshal(receipts)
	if err != nil {
		return err
	}
	return atomicfile.Write(filepath.Join(ws.state, "installed.json"), data, 0o600)
}

// fit works out every file before it writes any, so that one bad file leaves them all as they were.
func (ws *Workspace) fit(all []fitting) ([]string, error) {
	receipts, err := ws.readReceipts()
	if err != nil {
		return nil, err
	}
	planned := map[string][]byte{}
	for _, f := range all {
		old, err := plainfile.Settings(f.path)
		if err != nil {
			return nil, err
		}
		if earlier, ok := planned[f.path]; ok {
			old = earlier
		}
		content, err := f.install(old)
		if err != nil {
			return nil, fmt.Errorf("%s: %w; mend it and run init again (nothing was changed)", ws.display(f.path), err)
		}
		if bytes.Equal(old, content) {
			continue
		}
		r, ok := receipts[f.path]
		if !ok || !bytes.Equal(r.After, old) {
			r.Before = old
		}
		planned[f.path], receipts[f.path] = content, receipt{r.Before, content}
	}
	if err := ws.writeReceipts(receipts); err != nil {
		return nil, err
	}
	changed := []string{}
	for _, path := range sortedKeys(planned) {
		if err := ws.put(path, planned[path]); err != nil {
			return changed, err
		}
		changed = ws.report(changed, path)
	}
	for _, f := range all {
		if f.program && !isProgram(f.path) {
			if err := os.Chmod(f.path, 0o755); err != nil {
				return changed, err
			}
		}
	}
	return changed, nil
}

// put writes a file or, if content is nil, removes it and the folders that this empties.
func (ws *Workspace) put(path string, content []byte) error {
	if content != nil {
		return atomicfile.Write(path, content, 0o644)
	}
	err := os.Remove(path)
	for dir := filepath.Dir(path); dir != ws.Root && os.Remove(dir) == nil; {
		dir = filepath.Dir(dir)
	}
	return err
}

const excludeNote = "# picket init --local\n"

// exclusions has git overlook the files, or stop overlooking them once they are to be committed.
func (ws *Workspace) exclusions(files []fitting, local bool) fitting {
	entry := func(f fitting) string { return excludeNote + "/" + ws.display(f.path) + "\n" }
	return fitting{
		path: filepath.Join(ws.repo.CommonDir, "info", "exclude"),
		install: func(old []byte) ([]byte, error) {
			content := string(old)
			for _, f := range files {
				if !local {
					content = strings.Replace(content, entry(f), "", 1)
				} else if !strings.Contains(content, entry(f)) {
					if content != "" && !strings.HasSuffix(content, "\n") {
						content += "\n"
					}
					content += entry(f)
				}
			}
			return []byte(content), nil
		},
		uninstall: func(old []byte) ([]byte, error) {
			parts := strings.Split(string(old), excludeNote)
			for i := 1; i < len(parts); i++ {
				_, parts[i], _ = strings.Cut(parts[i], "\n")
			}
			return []byte(strings.Join(parts, "")), nil
		},
	}
}

func (ws *Workspace) tracks(ctx context.Context, path string) bool {
	out, _ := ws.repo.Run(ctx, "ls-files", "--", path)
	return out != ""
}

func (ws *Workspace) display(path string) string {
	if rel, ok := ws.repo.Rel(path); ok {
		return rel
	}
	return path
}

// report adds a file to a list for the person, unless it is one of git's own.
func (ws *Workspace) report(list []string, path string) []string {
	if strings.HasPrefix(path, filepath.Join(ws.repo.CommonDir, "info")) || slices.Contains(list, ws.display(path)) {
		return list
	}
	return append(list, ws.display(path))
}
