package patch_test

import (
	"fmt"
	"testing"

	"github.com/picket/picket/pluginsdk/sentineltest"
	"github.com/picket/picket/sentinels/builtin/patch"
)

func TestFixtures(t *testing.T) { sentineltest.Fixtures(t, patch.New(), "testdata/*.txtar") }

func ExampleNew() {
	fmt.Println(patch.New().Name)
	// Output: patch
}
