package locks

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/picket/picket/internal/glob"
)

const maxTargets = 1000

type kind int

const (
	globKind     kind = iota
	fileKind          // a path that was a plain file when it was leased, so has nothing under it
	resourceKind      // a name, which meets only itself
)

// target is one glob or resource of a lease.
type target struct {
	kind kind
	text string
	// anchor is the folder that holds all that the target can match. Two targets can
	// meet only if one anchor starts with the other, which an index can answer.
	anchor  string
	pattern *glob.Pattern
}

// above returns the anchors of the folders that hold the target's.
func (t target) above() (anchors []string) {
	for i := 0; t.kind != resourceKind && i < len(t.anchor)-1; i++ {
		if t.anchor[i] == '/' {
			anchors = append(anchors, t.anchor[:i+1])
		}
	}
	return anchors
}

// meets returns a path or resource that both targets cover.
func (t target) meets(u target) (string, bool) {
	if t.kind == resourceKind || u.kind == resourceKind {
		return t.text, t.anchor == u.anchor
	}
	if !strings.HasPrefix(t.anchor, u.anchor) && !strings.HasPrefix(u.anchor, t.anchor) {
		return "", false
	}
	return glob.Intersect(t.pattern, u.pattern)
}

// Conflict returns a path that two lists of globs both cover, or "" if there is none.
// It is the rule that leases are held to, and reads no lease.
func (m *Manager) Conflict(a, b []string) (path string, err error) {
	ts, errA := m.targets(Request{Paths: a})
	us, errB := m.targets(Request{Paths: b})
	if err := errors.Join(errA, errB); err != nil {
		return "", err
	}
	for _, t := range ts {
		for _, u := range us {
			if path, ok := t.meets(u); ok {
				return path, nil
			}
		}
	}
	return "", nil
}

// targets checks and normalises what a request asks for.
func (m *Manager) targets(r Request) ([]target, error) {
	if n := len(r.Paths) + len(r.Resources); n > maxTargets {
		return nil, fmt.Errorf("%w: %d paths and resources are over the limit of %d; use a glob or a folder", ErrInvalid, n, maxTargets)
	}
	var all []target
	add := func(t target) {
		if !slices.ContainsFunc(all, func(u target) bool { return u.kind == t.kind && u.text == t.text }) {
			all = append(all, t)
		}
	}
	for _, path := range r.Paths {
		t, err := m.pathTarget(r.Dir, path)
		if err != nil {
			return nil, fmt.Errorf("%w: pattern %.80q: %w", ErrInvalid, path, err)
		}
		add(t)
	}
	for _, name := range r.Resources {
		if strings.TrimSpace(name) == "" || len(name) > 256 || !utf8.ValidString(name) || strings.ContainsFunc(name, unicode.IsControl) {
			return nil, fmt.Errorf("%w: resource %.80q: a name is 1 to 256 bytes of plain text", ErrInvalid, name)
		}
		add(target{kind: resourceKind, text: name, anchor: "@" + name})
	}
	return all, nil
}

func (m *Manager) pathTarget(dir, text string) (target, error) {
	text, base := filepath.ToSlash(text), ""
	inside := true
	switch {
	case filepath.IsAbs(text):
		text, inside = m.relative(text)
	case strings.TrimSpace(text) == "":
		return target{}, errors.New("it is empty")
	case filepath.IsAbs(dir):
		base, inside = m.relative(filepath.ToSlash(dir))
	default:
		base = filepath.ToSlash(dir)
	}
	if !inside {
		return target{}, errors.New("it leads outside the repository")
	}
	if base != "" {
		base += "/"
	}
	// Real files have names like app/[id]/page.tsx.
	if quoted := glob.Quote(text); quoted != text && m.stat(base+text) != nil {
		text = quoted
	}
	p, err := glob.Parse(glob.Quote(base)+text, m.cfg.IgnoreCase())
	if err != nil {
		return target{}, err
	}
	k, text := globKind, p.String()
	if path, ok := p.Literal(); ok && !strings.HasSuffix(text, "/") {
		switch info := m.stat(path); {
		case info == nil:
		case !info.IsDir():
			k = fileKind
		case strings.LastIndexByte(filepath.Base(path), '.') > 0:
			return m.parse(globKind, glob.Quote(path)+"/") // A folder such as conf.d would pass for a file.
		}
	}
	return newTarget(k, p), nil
}

// parse reads a target that has been normalised before.
func (m *Manager) parse(k kind, text string) (target, error) {
	if k == resourceKind {
		return target{kind: k, text: text, anchor: "@" + text}, nil
	}
	p, err := glob.Parse(text, m.cfg.IgnoreCase())
	if err != nil {
		return target{}, err
	}
	return newTarget(k, p), nil
}

func newTarget(k kind, p *glob.Pattern) target {
	if k == fileKind {
		p = p.AsFile()
	}
	prefixes := p.Prefixes()
	shared := prefixes[0]
	for _, prefix := range prefixes[1:] {
		n := 0
		for n < min(len(shared), len(prefix)) && shared[n] == prefix[n] {
			n++
		}
		shared = shared[:n]
	}
	anchor := "/"
	for _, segment := range shared {
		// Anchors never tell case apart, so that they hold whichever way IgnoreCase is set.
		anchor += strings.ToLower(strings.ToUpper(segment)) + "/"
	}
	return target{kind: k, text: p.String(), anchor: anchor, pattern: p}
}

// relative cuts the root off an absolute path, by whichever of its names the path reaches it.
func (m *Manager) relative(abs string) (string, bool) {
	root := m.stat(".")
	abs += "/"
	for i := 0; root != nil && i < len(abs); i++ {
		if abs[i] != '/' {
			continue
		}
		info, err := os.Stat(abs[:i+1])
		if err != nil {
			break
		}
		if os.SameFile(info, root) {
			return "." + abs[i:len(abs)-1], true
		}
	}
	return "", false
}

func (m *Manager) stat(path string) os.FileInfo {
	if m.cfg.Root == "" {
		return nil
	}
	info, err := os.Stat(filepath.Join(m.cfg.Root, path))
	if err != nil {
		return nil
	}
	return info
}
