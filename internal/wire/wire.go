// Package wire holds what both ends of the sentinel protocol share: the
// handshake, the conversion between plain types and protobuf messages, and the
// host's half of a run, which the test helper uses too.
//
// To add a service, give it a field of one name in Query and in Answer in
// sentinel.proto (then run proto/generate.sh), a function in event.Services, a line in [NewResponder], and a
// method on pluginsdk.Pass.
package wire

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"strings"

	"github.com/hashicorp/go-plugin"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/test/bufconn"

	"github.com/picket/picket/integrity/event"
	pb "github.com/picket/picket/proto/picket/sentinel/v1"
)

// The handshake. A host sets CookieKey to CookieValue in a plugin's environment.
const (
	Version     = 1
	CookieKey   = "PICKET_PLUGIN"
	CookieValue = "sentinel"
)

// The limits of the protocol.
const (
	MaxToPlugin   = 256 << 20 // one message from the host
	MaxFromPlugin = 4 << 20   // one message from a plugin
	MaxPerRun     = 16 << 20  // all that a plugin sends in one run
	MaxMessages   = 100_000   // from a plugin, in one run
	FreeQueries   = 2000      // in one run, before the host's time on them counts as the sentinel's
	MaxKey        = 256       // in a sentinel's store
	MaxValue      = 64 << 10
)

// window is gRPC's flow-control window. A fixed one spares each run the pings that measure a network.
const window = 1 << 20

// ServerOptions returns a plugin's settings for gRPC.
func ServerOptions() []grpc.ServerOption {
	return []grpc.ServerOption{grpc.MaxRecvMsgSize(MaxToPlugin), grpc.StaticStreamWindowSize(window), grpc.StaticConnWindowSize(window),
		grpc.NumStreamWorkers(4)} // These keep their grown stacks. Further runs get goroutines of their own.
}

// DialOptions returns a host's settings for gRPC.
func DialOptions() []grpc.DialOption {
	return []grpc.DialOption{grpc.WithStaticStreamWindowSize(window), grpc.WithStaticConnWindowSize(window)}
}

// Handshake returns go-plugin's form of the handshake.
func Handshake() plugin.HandshakeConfig {
	return plugin.HandshakeConfig{ProtocolVersion: Version, MagicCookieKey: CookieKey, MagicCookieValue: CookieValue}
}

// Plugins returns go-plugin's form of the service. A host passes no server.
func Plugins(server pb.SentinelServiceServer) plugin.PluginSet {
	return plugin.PluginSet{"sentinel": grpcPlugin{server: server}}
}

type grpcPlugin struct {
	plugin.NetRPCUnsupportedPlugin
	server pb.SentinelServiceServer
}

func (p grpcPlugin) GRPCServer(_ *plugin.GRPCBroker, s *grpc.Server) error {
	pb.RegisterSentinelServiceServer(s, p.server)
	return nil
}

func (grpcPlugin) GRPCClient(_ context.Context, _ *plugin.GRPCBroker, conn *grpc.ClientConn) (any, error) {
	return pb.NewSentinelServiceClient(conn), nil
}

// InMemory connects to a server within this process, until stop is called.
func InMemory(serve func(net.Listener) error) (client pb.SentinelServiceClient, stop func(), err error) {
	listener := bufconn.Listen(64 << 10)
	conn, err := grpc.NewClient("passthrough:///memory", append(DialOptions(),
		grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithContextDialer(func(ctx context.Context, _ string) (net.Conn, error) { return listener.DialContext(ctx) }))...)
	if err != nil {
		return nil, nil, err
	}
	go func() {
		defer listener.Close()
		_ = serve(listener) // the client sees the failure as a closed connection
	}()
	return pb.NewSentinelServiceClient(conn), func() { conn.Close(); listener.Close() }, nil
}

// CheckName refuses a name that a sentinel or a plugin may not have.
func CheckName(name string) error {
	const allowed = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_."
	if name == "" || len(name) > 64 || name[0] == '.' || name[0] == '-' || strings.Trim(name, allowed) != "" {
		return fmt.Errorf(`%.80q is not a valid name: use up to 64 letters, digits, "-", "_" and ".", and start with a letter`, name)
	}
	return nil
}

func toFailure(err error) *pb.Answer {
	failure := &pb.Failure{Code: "failed", Message: strings.ToValidUTF8(err.Error(), "\ufffd")}
	switch {
	case errors.Is(err, event.ErrUnavailable):
		failure.Code = "unavailable"
	case errors.Is(err, fs.ErrNotExist):
		failure.Code = "not_found"
	}
	return &pb.Answer{Result: &pb.Answer_Failure{Failure: failure}}
}

// FromFailure returns the error that a service gave, as far as errors.Is can tell.
func FromFailure(f *pb.Failure) error {
	switch f.GetCode() {
	case "unavailable":
		return serviceError{f.GetMessage(), event.ErrUnavailable}
	case "not_found":
		return serviceError{f.GetMessage(), fs.ErrNotExist}
	}
	return errors.New(f.GetMessage())
}

type serviceError struct {
	message string
	kind    error
}

func (e serviceError) Error() string { return e.message }
func (e serviceError) Unwrap() error { return e.kind }
