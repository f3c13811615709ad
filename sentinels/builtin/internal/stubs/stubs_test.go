package stubs_test

import (
	"testing"

	"github.com/picket/picket/pluginsdk/sentineltest"
	"github.com/picket/picket/sentinels/builtin/internal/stubs"
)

func TestFixtures(t *testing.T) { sentineltest.Fixtures(t, stubs.New(), "testdata/*.txtar") }
