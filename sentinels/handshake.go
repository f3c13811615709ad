package sentinels

import (
	"bytes"
	"io"
	"net/netip"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/picket/picket/internal/wire"
)

const maxHandshake = 4096

// firstLine gives the first line that is written to it to found, and all else to rest.
type firstLine struct {
	found func(string)
	rest  io.Writer
	line  []byte
	done  bool
}

func (w *firstLine) Write(p []byte) (int, error) {
	if w.done {
		return w.rest.Write(p)
	}
	head, rest, complete := bytes.Cut(p, []byte("\n"))
	w.line = append(w.line, head...)
	if w.done = complete || len(w.line) > maxHandshake; w.done {
		w.found(string(w.line))
	}
	_, err := w.rest.Write(rest)
	return len(p), err
}

// checkHandshake returns the five fields of a valid handshake. It drops
// the sixth, a certificate, since a malformed one makes go-plugin panic.
func checkHandshake(line, socketDir string) (string, *Fault) {
	fields := strings.Split(strings.TrimSpace(line), "|")
	if len(line) > maxHandshake || len(fields) < 5 || fields[0] != "1" || fields[4] != "grpc" {
		return "", faultf(FaultHandshake, "its first line is %.80q, not a handshake such as 1|%d|unix|PATH|grpc; print other things to standard error",
			line, wire.Version)
	}
	switch version, err := strconv.Atoi(fields[1]); {
	case err != nil:
		return "", faultf(FaultHandshake, "the version in its handshake is %.20q, not a number", fields[1])
	case version > wire.Version:
		return "", faultf(FaultVersion, "it speaks protocol version %d and this Picket speaks version %d; upgrade Picket", version, wire.Version)
	case version < wire.Version:
		return "", faultf(FaultVersion, "it speaks protocol version %d and this Picket speaks version %d; rebuild it with a current SDK", version, wire.Version)
	}
	address, err := netip.ParseAddrPort(fields[3])
	onLoopback := fields[2] == "tcp" && err == nil && address.Addr().IsLoopback()
	if !onLoopback && (fields[2] != "unix" || !filepath.IsAbs(fields[3])) {
		return "", faultf(FaultHandshake, "it listens on %.10s %.80q; use a Unix socket in %s, which PLUGIN_UNIX_SOCKET_DIR names", fields[2], fields[3], socketDir)
	}
	return strings.Join(fields[:5], "|"), nil
}
