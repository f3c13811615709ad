//go:build unix

package dispatch_test

import (
	"testing"

	"github.com/picket/picket/dispatch/internal/dispatchtest"
	"github.com/picket/picket/internal/testkit/pgtest"
)

func TestPostgres(t *testing.T) { dispatchtest.Run(t, pgtest.Start(t).Open) }
