package picket

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/picket/picket/internal/atomicfile"
	"github.com/picket/picket/internal/plainfile"
)

// A fitting is one file that Init adds to. Both functions take its content, which is
// nil if it does not exist, and return the new one.
type fitting struct {
	path    string
	program bool // it must be executable
	install func([]byte) ([]byte, error)
	// uninstall takes Picket's part out of a file. If it is nil, one that has changed since Init stays.
	uninstall func([]byte) ([]byte, error)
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

// A fitPlan is what is to be written.
type fitPlan struct {
	fittings []fitting
	contents map[string][]byte // of the files that change
	receipts map[string]receipt
}

// planFit works out every file before any is written, so that one bad file leaves them all as they were.
func (ws *Workspace) planFit(all []fitting) (*fitPlan, error) {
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
	return &fitPlan{all, planned, receipts}, nil
}

// fit carries out a plan, and returns the files that it changed.
func (ws *Workspace) fit(plan *fitPlan) ([]string, error) {
	changed := []string{}
	if err := ws.writeReceipts(plan.receipts); err != nil {
		return changed, err
	}
	for _, path := range sortedKeys(plan.contents) {
		if err := ws.put(path, plan.contents[path]); err != nil {
			return changed, err
		}
		changed = ws.report(changed, path)
	}
	for _, f := range plan.fittings {
		if f.program && !isProgram(f.path) {
			if err := os.Chmod(f.path, 0o755); err != nil {
				return changed, err
			}
		}
	}
	return changed, nil
}

// takeOut undoes a fitting, and notes in setup if that changed the file.
func (ws *Workspace) takeOut(f fitting, receipts map[string]receipt, setup *Setup) error {
	old, err := plainfile.Settings(f.path)
	if err != nil || old == nil {
		return err
	}
	restored := old
	if r, ok := receipts[f.path]; ok && bytes.Equal(old, r.After) {
		restored = r.Before // An earlier Init may have had a part in that too.
	}
	if f.uninstall != nil && bytes.Contains(restored, []byte("picket")) {
		if restored, err = f.uninstall(restored); err != nil {
			return err
		}
	}
	if restored != nil && bytes.Equal(old, restored) {
		return nil
	}
	if err := ws.put(f.path, restored); err != nil {
		return err
	}
	if setup.Changed = ws.report(setup.Changed, f.path); restored == nil {
		setup.Removed = ws.report(setup.Removed, f.path)
	}
	return nil
}

// put writes a file or, if content is nil, removes it and the folders that this empties.
func (ws *Workspace) put(path string, content []byte) error {
	if content != nil {
		return atomicfile.Write(path, content, 0o644)
	}
	err := os.Remove(path)
	// os.Remove would also take a link to a folder, however full that is.
	for dir := filepath.Dir(path); dir != ws.Root && syscall.Rmdir(dir) == nil; {
		dir = filepath.Dir(dir)
	}
	return err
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
