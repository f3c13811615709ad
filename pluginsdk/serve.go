package pluginsdk

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"runtime/debug"
	"slices"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/go-plugin"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/picket/picket/internal/wire"
	pb "github.com/picket/picket/proto/picket/sentinel/v1"
)

// Serve makes this program a plugin that serves the sentinels. Call it from main; it does not return.
func Serve(sentinels ...*Sentinel) {
	err := check(sentinels)
	if err == nil && os.Getenv(wire.CookieKey) != wire.CookieValue {
		err = fmt.Errorf("this program is a Picket plugin, which Picket starts itself; try: picket sentinel test -- %s", os.Args[0])
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	plugin.Serve(&plugin.ServeConfig{
		HandshakeConfig: wire.Handshake(),
		Plugins:         wire.Plugins(&server{sentinels: sentinels}),
		Logger:          hclog.New(&hclog.LoggerOptions{Level: hclog.Error, Output: os.Stderr}),
		GRPCServer:      newGRPCServer,
	})
	os.Exit(0)
}

// ServeListener serves the sentinels on l until it is closed. It is how a host runs them within its own process.
func ServeListener(l net.Listener, sentinels ...*Sentinel) error {
	if err := check(sentinels); err != nil {
		return err
	}
	s := newGRPCServer(nil)
	defer s.Stop()
	pb.RegisterSentinelServiceServer(s, &server{sentinels: sentinels})
	return s.Serve(l)
}

func newGRPCServer(options []grpc.ServerOption) *grpc.Server {
	return grpc.NewServer(append(options, wire.ServerOptions()...)...)
}

func check(sentinels []*Sentinel) error {
	var declared []wire.Declaration
	for _, s := range sentinels {
		if s == nil || s.Run == nil {
			return errors.New("a sentinel has no Run function")
		}
		declared = append(declared, s.declare())
	}
	return wire.Check(declared)
}

func (s *Sentinel) declare() wire.Declaration {
	return wire.Declaration{Name: s.Name, Doc: s.Doc, On: s.On, Actions: s.Actions, Settings: wire.Keys(s.Settings), Timeout: s.Timeout}
}

type server struct {
	pb.UnimplementedSentinelServiceServer
	sentinels []*Sentinel
}

func (s *server) Describe(context.Context, *pb.DescribeRequest) (*pb.DescribeResponse, error) {
	response := &pb.DescribeResponse{}
	for _, sentinel := range s.sentinels {
		response.Sentinels = append(response.Sentinels, wire.Encode(sentinel.declare(), &pb.Sentinel{}))
	}
	return response, nil
}

func (s *server) Run(stream pb.SentinelService_RunServer) (err error) {
	first, err := stream.Recv()
	if err != nil {
		return err
	}
	start := first.GetStart()
	i := slices.IndexFunc(s.sentinels, func(s *Sentinel) bool { return s.Name == start.GetSentinel() })
	if i < 0 {
		return status.Errorf(codes.NotFound, "this plugin has no sentinel %q", start.GetSentinel())
	}
	pass := &Pass{Event: wire.Decode[Event](start.GetEvent()), settings: start.GetSettings(), stream: stream}
	pass.Log = newLogger(pass)
	defer func() { // the other sentinels in this process go on
		if p := recover(); p != nil {
			pass.Log.Error(string(debug.Stack()))
			err = status.Errorf(codes.Unknown, "panic: %v", p)
		}
	}()
	switch err := s.sentinels[i].Run(stream.Context(), pass); {
	case errors.Is(err, ErrUnavailable):
		return status.Error(codes.FailedPrecondition, err.Error())
	case err != nil:
		return status.Error(codes.Unknown, err.Error())
	}
	return nil
}
