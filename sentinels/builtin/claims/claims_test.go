package claims_test

import (
	"fmt"
	"testing"

	"github.com/picket/picket/pluginsdk/sentineltest"
	"github.com/picket/picket/sentinels/builtin/claims"
)

func TestFixtures(t *testing.T) { sentineltest.Fixtures(t, claims.New(), "testdata/*.txtar") }

func ExampleNew() {
	fmt.Println(claims.New().Name)
	// Output: claims
}
