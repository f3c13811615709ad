package figure_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/picket/picket/internal/testkit"
	"github.com/picket/picket/wiki/internal/figure"
)

func ExampleFlowchart() {
	f, _ := figure.Flowchart([]figure.Edge{{From: "Trust", To: "Pilots", Label: "employs"}, {From: "Pilots", To: "Ships"}})
	fmt.Println(f.Code)
	// Output:
	// flowchart LR
	//   n1["Trust"] -->|"employs"| n2["Pilots"]
	//   n2 --> n3["Ships"]
}

func TestADiagramHasAtMostTwentyNodes(t *testing.T) {
	var edges []figure.Edge
	for i := range 50 {
		edges = append(edges, figure.Edge{From: "hub", To: fmt.Sprint(i)})
	}
	f, ok := figure.Flowchart(edges)
	require.True(t, ok)
	require.Equal(t, figure.MaxNodes, strings.Count(f.Code, `["`))
}

func TestTheRealParsersTakeWhatWeWrite(t *testing.T) {
	var good []figure.Figure
	for _, s := range []string{"end", `say "hi"`, "a]-->b[", "<script>x</script>", "`${x}`", "潮汐表", "a|b; c\nd", "%%{init}%%", `back\`, "direction TB", "if", "1st", "*/ //"} {
		diagram, _ := figure.Flowchart([]figure.Edge{{From: s, To: "other", Label: s}})
		estimate, _ := figure.Estimate([]figure.Range{{Name: s, Low: 20, High: 45, Note: s}, {Name: s, Low: 3, High: -2.5}, {Name: "n", Low: 4e21, High: 4e21}})
		good = append(good, diagram, estimate)
		assert.NotRegexp(t, "[`$<\\\\{]", diagram.Code+estimate.Code)
	}
	bad := []figure.Figure{{Language: figure.Mermaid, Code: "flowchart LR\n a --> ["}, {Language: figure.Squiggle, Code: "x = 5 to"}, {Language: figure.Squiggle, Code: "x = -5 to 5"}}
	faults, err := figure.Check(t.Context(), testkit.NodeDir(t), append(good, bad...))
	require.NoError(t, err)
	for i, f := range good {
		assert.NoError(t, faults[i], f.Code)
	}
	for _, fault := range faults[len(good):] {
		assert.Error(t, fault)
		assert.NotErrorIs(t, fault, figure.ErrNoParser)
	}
}

func TestAMissingParserIsSaid(t *testing.T) {
	faults, err := figure.Check(t.Context(), t.TempDir(), []figure.Figure{{Language: figure.Mermaid, Code: "x"}})
	require.NoError(t, err)
	require.ErrorIs(t, faults[0], figure.ErrNoParser)
}
