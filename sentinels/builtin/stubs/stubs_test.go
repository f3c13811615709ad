package stubs_test

import (
	"fmt"
	"testing"

	"github.com/picket/picket/pluginsdk/sentineltest"
	"github.com/picket/picket/sentinels/builtin/stubs"
)

func TestFixtures(t *testing.T) { sentineltest.Fixtures(t, stubs.New(), "testdata/*.txtar") }

func ExampleNew() {
	fmt.Println(stubs.New().Name)
	// Output: stubs
}
