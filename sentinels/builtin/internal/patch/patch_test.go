package patch_test

import (
	"testing"

	"github.com/picket/picket/pluginsdk/sentineltest"
	"github.com/picket/picket/sentinels/builtin/internal/patch"
)

func TestFixtures(t *testing.T) { sentineltest.Fixtures(t, patch.New(), "testdata/*.txtar") }
