package claims_test

import (
	"testing"

	"github.com/picket/picket/pluginsdk/sentineltest"
	"github.com/picket/picket/sentinels/builtin/internal/claims"
)

func TestFixtures(t *testing.T) { sentineltest.Fixtures(t, claims.New(), "testdata/*.txtar") }
