package testkit

import (
	"os/exec"
	"testing"
)

// Python returns an interpreter that can import gRPC.
func Python(t testing.TB) string {
	t.Helper()
	for _, python := range []string{"/usr/bin/python3", "python3"} {
		if exec.Command(python, "-c", "import grpc, google.protobuf").Run() == nil {
			return python
		}
	}
	Missing(t, "no Python has grpcio and protobuf (Debian: python3-grpcio, python3-protobuf)")
	return ""
}
