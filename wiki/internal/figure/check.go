package figure

import (
	"bytes"
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/picket/picket/internal/proc"
	"github.com/picket/picket/internal/text"
)

//go:embed check.mjs
var script string

// ErrNoParser marks a language whose npm package, or Node itself, is not installed.
var ErrNoParser = errors.New("its parser is not installed")

// Check runs figures through npm's mermaid, which needs jsdom too, or @quri/squiggle-lang.
// dir is a folder whose node_modules has them. It returns what is wrong with each figure:
// nil, the parser's complaint, or [ErrNoParser].
func Check(ctx context.Context, dir string, figures []Figure) ([]error, error) {
	packages := map[Language][]string{Mermaid: {"mermaid", "jsdom"}, Squiggle: {"@quri/squiggle-lang"}}
	node, noNode := exec.LookPath("node")
	faults := make([]error, len(figures))
	var present []Figure
	for i, f := range figures {
		for _, name := range packages[f.Language] {
			if _, err := os.Stat(filepath.Join(dir, "node_modules", name)); err != nil || dir == "" || noNode != nil {
				faults[i] = ErrNoParser
			}
		}
		if faults[i] == nil {
			present = append(present, f)
		}
	}
	if len(present) == 0 {
		return faults, nil
	}
	input, err := json.Marshal(present)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, 3*time.Minute)
	defer cancel()
	var stdout, stderr bytes.Buffer
	cmd := exec.Command(node, "--input-type=module", "--eval", script)
	cmd.Dir, cmd.Stdin, cmd.Stdout, cmd.Stderr = dir, bytes.NewReader(input), &stdout, &stderr
	var complaints []string
	if err = proc.Run(ctx, cmd); err == nil {
		err = json.Unmarshal(stdout.Bytes(), &complaints)
	}
	if err != nil || len(complaints) != len(present) {
		return nil, errors.Join(fmt.Errorf("the parsers in %s did not run: %s", dir, text.ClipMiddle(stderr.String(), 500)), err)
	}
	for i := range faults {
		if faults[i] != nil {
			continue
		}
		if complaints[0] != "" {
			faults[i] = errors.New(text.Clip(complaints[0], 300))
		}
		complaints = complaints[1:]
	}
	return faults, nil
}
