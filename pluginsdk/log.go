package pluginsdk

import (
	"log/slog"
	"strconv"
	"strings"

	pb "github.com/picket/picket/proto/picket/sentinel/v1"
)

// newLogger returns a logger whose records go to the host on the run's stream.
func newLogger(p *Pass) *slog.Logger {
	return slog.New(slog.NewTextHandler(logWriter{p}, &slog.HandlerOptions{
		Level: slog.LevelDebug,
		ReplaceAttr: func(groups []string, a slog.Attr) slog.Attr {
			if len(groups) == 0 && a.Key == slog.TimeKey && a.Value.Kind() == slog.KindTime {
				return slog.Attr{}
			}
			return a
		},
	}))
}

type logWriter struct{ pass *Pass }

// Write takes one record of slog's text handler: level=INFO msg="some text" key=value.
func (w logWriter) Write(record []byte) (int, error) {
	level, message, _ := strings.Cut(strings.TrimSuffix(strings.TrimPrefix(string(record), "level="), "\n"), " msg=")
	if quoted, err := strconv.QuotedPrefix(message); err == nil && quoted[0] == '"' {
		bare, _ := strconv.Unquote(quoted)
		message = bare + message[len(quoted):]
	}
	w.pass.send(&pb.RunResponse{Message: &pb.RunResponse_Log{Log: &pb.Log{Level: level, Message: strings.ToValidUTF8(message, "\ufffd")}}})
	return len(record), nil
}
