//go:build unix

package compat

import (
	"bytes"
	"encoding/json"
	"fmt"
	"go/token"
	"go/types"
	"os/exec"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/exp/apidiff"
	"golang.org/x/tools/go/gcexportdata"
	"golang.org/x/tools/go/packages"

	"github.com/picket/picket/internal/testkit"
)

const module = "github.com/picket/picket"

// public returns the packages that users can import.
func public(t *testing.T) []*types.Package {
	if testing.Short() {
		t.Skip("it compiles every package")
	}
	loaded, err := packages.Load(&packages.Config{Mode: packages.NeedName | packages.NeedTypes, Dir: testkit.Root(t)}, "./...")
	require.NoError(t, err)
	var all []*types.Package
	for _, p := range loaded {
		require.Empty(t, p.Errors)
		if p.Name != "main" && !strings.Contains(p.PkgPath, "/internal/") {
			all = append(all, p.Types)
		}
	}
	return all
}

func TestGoAPI(t *testing.T) {
	now := public(t)
	guard(t, func(t *testing.T, dir string) {
		exports := map[string][]byte{}
		for _, p := range now {
			var export bytes.Buffer
			require.NoError(t, gcexportdata.Write(&export, token.NewFileSet(), p)) // With no files, it holds no paths.
			exports[p.Path()] = export.Bytes()
		}
		data, err := json.Marshal(exports)
		require.NoError(t, err)
		write(t, dir, "api.json.gz", data)
		write(t, dir, "keys.txt", []byte(strings.Join(keys(now), "\n")+"\n"))
	}, func(t *testing.T, dir string) {
		var exports map[string][]byte
		require.NoError(t, json.Unmarshal(read(t, dir, "api.json.gz"), &exports))
		var old []*types.Package
		for path, export := range exports {
			p, err := gcexportdata.Read(bytes.NewReader(export), token.NewFileSet(), map[string]*types.Package{}, path)
			require.NoError(t, err)
			old = append(old, p)
		}
		require.NotEmpty(t, old)
		for _, change := range apidiff.ModuleChanges(&apidiff.Module{Path: module, Packages: old}, &apidiff.Module{Path: module, Packages: now}).Changes {
			assert.True(t, change.Compatible, change.Message)
		}
		requireKept(t, read(t, dir, "keys.txt"), keys(now))
	})
}

// keys lists the JSON and YAML keys of the exported structs, which apidiff overlooks.
func keys(all []*types.Package) (lines []string) {
	for _, p := range all {
		for _, name := range p.Scope().Names() {
			object, isType := p.Scope().Lookup(name).(*types.TypeName)
			if !isType || !object.Exported() || strings.Contains(p.Path(), "/proto/") {
				continue
			}
			s, _ := object.Type().Underlying().(*types.Struct)
			for i := 0; s != nil && i < s.NumFields(); i++ {
				for _, format := range []string{"json", "yaml"} {
					if key, _, _ := strings.Cut(reflect.StructTag(s.Tag(i)).Get(format), ","); key != "" && key != "-" {
						lines = append(lines, fmt.Sprintf("%s.%s %s %s", strings.TrimPrefix(p.Path(), filepath.Dir(module)+"/"), name, format, key))
					}
				}
			}
		}
	}
	slices.Sort(lines)
	return lines
}

func requireKept(t *testing.T, recorded []byte, now []string) {
	t.Helper()
	require.NotEmpty(t, recorded)
	for line := range strings.Lines(string(recorded)) {
		assert.True(t, slices.Contains(now, strings.TrimSpace(line)), "gone: %s", line)
	}
}

func TestCommands(t *testing.T) {
	program, name := testkit.Picket(t), regexp.MustCompile(`(?m)^  (?:-\w, |    )?((?:--)?[a-z][\w-]*) `)
	var now []string
	var visit func(path ...string)
	visit = func(path ...string) {
		now = append(now, strings.Join(append([]string{"picket"}, path...), " "))
		for section := range strings.SplitSeq(string(output(t, exec.Command(program, append(path, "--help")...))), "\n\n") {
			for _, match := range name.FindAllStringSubmatch(section, -1) {
				if strings.HasPrefix(section, "Flags:") && match[1] != "--help" {
					now = append(now, strings.Join(slices.Concat([]string{"picket"}, path, match[1:]), " "))
				} else if strings.HasPrefix(section, "Available Commands:") {
					visit(append(slices.Clip(path), match[1])...)
				}
			}
		}
	}
	visit()
	slices.Sort(now)
	require.Contains(t, now, "picket worker spawn --wait")
	guard(t, func(t *testing.T, dir string) { write(t, dir, "commands.txt", []byte(strings.Join(now, "\n")+"\n")) },
		func(t *testing.T, dir string) { requireKept(t, read(t, dir, "commands.txt"), now) })
}

func TestProtocol(t *testing.T) {
	program := testkit.Program(t, "buf")
	buf := func(t *testing.T, args ...string) {
		cmd := exec.Command(program, args...)
		cmd.Dir = filepath.Join(testkit.Root(t), "proto")
		output(t, cmd)
	}
	guard(t, func(t *testing.T, dir string) {
		buf(t, "build", "--exclude-source-info", "--output", filepath.Join(dir, "protocol.binpb"))
	}, func(t *testing.T, dir string) {
		buf(t, "breaking", "--against", filepath.Join(dir, "protocol.binpb"))
	})
}
