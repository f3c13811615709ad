package model_test

import (
	"errors"
	"io"
	"net/http"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/picket/picket/wiki/model"
)

func TestWhichFailuresAreWorthRepeating(t *testing.T) {
	const never = -1
	wait := func(err error) time.Duration {
		if busy, ok := errors.AsType[*model.BusyError](err); ok {
			return busy.After
		}
		return never
	}
	for _, c := range []struct {
		status int
		header http.Header
		want   time.Duration
	}{
		{400, nil, never}, {408, nil, 0}, {409, nil, 0}, {529, nil, 0},
		{400, http.Header{"X-Should-Retry": {"true"}}, 0},
		{500, http.Header{"X-Should-Retry": {"false"}}, never},
		{429, http.Header{"Retry-After": {"1.5"}}, 1500 * time.Millisecond},
		{429, http.Header{"Retry-After": {"9"}, "Retry-After-Ms": {"20"}}, 20 * time.Millisecond},
		{503, http.Header{"Retry-After": {"Mon, 05 Jan 2026 10:00:30 GMT"}, "Date": {"Mon, 05 Jan 2026 10:00:00 GMT"}}, 30 * time.Second},
	} {
		require.Equal(t, c.want, wait(model.HTTPError(&http.Response{StatusCode: c.status, Header: c.header}, errors.New("failed"))), c)
	}
	require.Zero(t, wait(model.HTTPError(nil, io.ErrUnexpectedEOF)))
	require.EqualValues(t, never, wait(model.HTTPError(nil, syscall.ECONNREFUSED)), "a wrong address fails at once")
}
