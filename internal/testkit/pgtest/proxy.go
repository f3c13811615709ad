//go:build unix

package pgtest

import (
	"net"
	"net/url"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
)

// Fate is what a [Proxy] does with what a client has sent.
type Fate int

// The fates of a request.
const (
	Deliver     Fate = iota
	LoseRequest      // the connection is cut before the server has it
	LoseReply        // the server acts on it, and the connection is cut in place of the reply
	Delay            // the client is cut off, and the server gets it at [Proxy.Flush]
	Ignore           // nothing is delivered, and nothing is cut
)

// Proxy stands between clients and a server, on loopback.
type Proxy struct {
	// Address is the server's URL by way of the proxy.
	Address string

	mu      sync.Mutex
	decide  func(request []byte) Fate
	delayed []func()
}

// NewProxy returns a proxy that delivers everything, until it is given a rule.
func NewProxy(t testing.TB, address string) *Proxy {
	t.Helper()
	u, err := url.Parse(address)
	require.NoError(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { listener.Close() })
	server := u.Host
	u.Host = listener.Addr().String()
	p := &Proxy{Address: u.String()}
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go p.relay(client, server)
		}
	}()
	return p
}

// Rule has decide called for each request, one at a time. With nil, all are delivered.
func (p *Proxy) Rule(decide func(request []byte) Fate) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.decide = decide
}

// Flush delivers the delayed requests, and returns when the server has answered them.
func (p *Proxy) Flush() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, deliver := range p.delayed {
		deliver()
	}
	p.delayed = nil
}

func (p *Proxy) relay(client net.Conn, address string) {
	defer client.Close()
	server, err := net.Dial("tcp", address)
	if err != nil {
		return
	}
	var mute atomic.Bool
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		defer client.Close()
		defer server.Close()
		for reply := make([]byte, 1<<16); ; {
			n, err := server.Read(reply)
			if err != nil || mute.Load() {
				return
			}
			_, _ = client.Write(reply[:n])
		}
	}()
	for buffer := make([]byte, 1<<16); ; {
		n, err := client.Read(buffer)
		deliverLast := func() {
			mute.Store(true)
			_, _ = server.Write(buffer[:n])
			<-ended
		}
		fate := Deliver
		p.mu.Lock()
		if err != nil {
			fate = LoseRequest
		} else if p.decide != nil {
			fate = p.decide(buffer[:n])
		}
		if fate == Delay {
			p.delayed = append(p.delayed, deliverLast)
		}
		p.mu.Unlock()
		switch fate {
		case Deliver:
			_, _ = server.Write(buffer[:n])
		case LoseRequest:
			server.Close()
			return
		case LoseReply:
			deliverLast()
			return
		case Delay:
			return
		}
	}
}
