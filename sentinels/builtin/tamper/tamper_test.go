package tamper_test

import (
	"fmt"
	"testing"

	"github.com/picket/picket/pluginsdk/sentineltest"
	"github.com/picket/picket/sentinels/builtin/tamper"
)

func TestFixtures(t *testing.T) { sentineltest.Fixtures(t, tamper.New(), "testdata/*.txtar") }

func ExampleNew() {
	fmt.Println(tamper.New().Name)
	// Output: tamper
}
