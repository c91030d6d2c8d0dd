package sixphase

import (
	"context"
	"math"
	"net"
	"os"
	"syscall"
	"time"

	raw "sixphase/internal/generated"
)

const forever = time.Duration(math.MaxInt64)

// Connect starts connecting to "host:port" or "unix:path", and returns at once. The stream emits
// "connect", or "error" and "close". Writes before that are queued.
func (l *Loop) Connect(address string) (*Stream, error) {
	host, port, err := splitAddress("connect to", address)
	if err != nil {
		return nil, err
	}
	return create(l, "connect to", address, func(out *pointer) int32 {
		if port == noPort {
			return raw.ConnectUnix(l.object, host, out)
		}
		if host == "" {
			host = "127.0.0.1"
		}
		return raw.Connect(l.object, host, port, out)
	}, func(object pointer) *Stream {
		s := l.newStream(object)
		s.connecting = true
		s.listen("connect", func([]value) { s.connecting = false; s.noteAddresses(); s.notify() })
		return s
	})
}

// Dial is [Loop.Connect], but waits for the connection.
func (l *Loop) Dial(ctx context.Context, address string) (*Stream, error) {
	s, err := l.Connect(address)
	if err != nil {
		return nil, err
	}
	err = s.until(ctx, nil, "connect", func() error { return notYetIf(s.connecting) })
	if err != nil {
		s.Abort()
		return nil, err
	}
	return s, nil
}

// OpenStream makes a stream of a connected socket, a pipe or a terminal, such as an *[os.File] or a
// *[net.TCPConn]. It uses a duplicate, so source stays the caller's, but is made non-blocking.
func (l *Loop) OpenStream(source syscall.Conn) (*Stream, error) {
	return createFrom(l, "open", source, func(fd int32, out *pointer) int32 {
		return raw.StreamOpen(l.object, fd, out)
	}, l.newStream)
}

// ListenOptions are the settings of a listening server. Zero is the default.
type ListenOptions struct {
	Backlog        int  // Connections that wait in the kernel: 4,096.
	MaxConnections int  // Open connections past which new ones wait: 7/8 of the descriptor limit.
	Exclusive      bool // Whether a cluster's worker opens the address itself.
	// UnixPermissions are those of a Unix socket's file, such as 0o660: what the umask leaves.
	UnixPermissions os.FileMode
}

func (o ListenOptions) settings() []setting {
	return []setting{
		{"Backlog", raw.SERVER_BACKLOG, int64(o.Backlog)},
		{"MaxConnections", raw.SERVER_MAX_CONNECTIONS, int64(o.MaxConnections)},
		{"Exclusive", raw.SERVER_EXCLUSIVE, int64(flag(o.Exclusive, 1))},
		{"UnixPermissions", raw.SERVER_UNIX_PERMISSIONS, int64(o.UnixPermissions)},
	}
}

// A NetServer accepts TCP or Unix connections, and is a [net.Listener].
//
// It emits "listening" (host string, port int), "connection" (*Stream), "stopping", "timeout"
// (connections int), "error" and "close". A connection that has no listener waits for Accept.
type NetServer struct {
	Handle
	// Calls to listen that have no outcome yet.
	opening  int
	addr     net.Addr
	stopping bool
	accepted []*Stream
}

func (s *NetServer) setUp(l *Loop, object pointer) {
	l.adopt(&s.Handle, s, object)
	s.listen("listening", func([]value) {
		s.opening--
		s.addr = streamAddr(addressOf(func(host []byte, port *int32) int32 {
			return raw.ServerAddress(object, host, port)
		}))
		s.notify()
	})
	s.listen("errorMonitor", func([]value) { s.opening = max(s.opening-1, 0) })
	s.listen("stopping", func([]value) { s.stopping = true; s.notify() })
}

// NewNetServer makes a server that does not listen yet.
func (l *Loop) NewNetServer(options ListenOptions) (*NetServer, error) {
	s, err := create(l, "make", "a server", func(out *pointer) int32 { return raw.ServerNew(l.object, out) },
		func(object pointer) *NetServer {
			s := new(NetServer)
			s.setUp(l, object)
			s.listen("connection", func(args []value) {
				if stream := l.wrapperOf(args[0].data).(*Stream); s.ListenerCount("connection") == 0 {
					s.accepted = append(s.accepted, stream)
					s.notify()
				}
			})
			return s
		})
	if err != nil {
		return nil, err
	}
	if err := s.with("set", func() error { return apply(s.object, raw.ServerSet, options.settings()) }); err != nil {
		s.Abort()
		return nil, err
	}
	return s, nil
}

// Listen makes a server with the default options, and has it [NetServer.Listen].
func (l *Loop) Listen(ctx context.Context, address string) (*NetServer, error) {
	s, err := l.NewNetServer(ListenOptions{})
	if err != nil {
		return nil, err
	}
	if err := s.Listen(ctx, address); err != nil {
		s.Abort()
		return nil, err
	}
	return s, nil
}

// Listen adds an address: "host:port", ":port" for every interface, or "unix:path". In a cluster's
// worker the primary opens it.
//
// It waits for the outcome, but for in a callback, where "listening" or "error" tells it.
func (s *NetServer) Listen(ctx context.Context, address string) error {
	return s.open(ctx, func() error { return s.startListening(address) })
}

// ListenOn is [NetServer.Listen] for a duplicate of a socket that is already bound.
func (s *NetServer) ListenOn(ctx context.Context, socket syscall.Conn) error {
	return s.open(ctx, func() error { return s.startListeningOn(socket) })
}

func (s *NetServer) open(ctx context.Context, start func() error) error {
	if s.claim != nil && s.claim.inside() {
		return start()
	}
	if err := s.with("listen", func() error { s.handleErrors(); return start() }); err != nil {
		return err
	}
	return s.waitListening(ctx)
}

func (s *NetServer) started(err error) error {
	if err == nil {
		s.opening++
		s.failure = nil
	}
	return err
}

func (s *NetServer) startListening(address string) error {
	host, port, err := splitLocalAddress("listen on", address)
	switch {
	case err != nil:
		return err
	case port == noPort:
		return s.started(failure(raw.ServerListenUnix(s.object, host), "listen on", address))
	}
	return s.started(failure(raw.ServerListen(s.object, host, port), "listen on", address))
}

func (s *NetServer) startListeningOn(socket syscall.Conn) error {
	return s.started(withDescriptor(socket, "listen on", func(fd int32) int32 {
		return raw.ServerListenFd(s.object, fd)
	}))
}

func (s *NetServer) waitListening(ctx context.Context) error {
	return s.until(ctx, nil, "listen", func() (err error) {
		if s.opening > 0 {
			return errNotYet
		}
		err, s.failure = s.failure, nil
		return err
	})
}

// Addr returns the first address, or nil before "listening".
func (s *NetServer) Addr() (addr net.Addr) {
	s.with("", func() error { addr = s.addr; return nil })
	return addr
}

// Accept is [NetServer.AcceptStream] with no context.
func (s *NetServer) Accept() (net.Conn, error) {
	stream, err := s.AcceptStream(context.Background())
	if err != nil {
		return nil, err
	}
	return stream, nil
}

// AcceptStream waits for the next connection. Once the server is stopping and all that it had
// accepted is handed out, it fails with [ErrClosed].
func (s *NetServer) AcceptStream(ctx context.Context) (stream *Stream, err error) {
	err = s.until(ctx, nil, "accept", func() error {
		switch {
		case len(s.accepted) > 0:
			stream = pop(&s.accepted)
			return nil
		case s.stopping:
			return failure(raw.ECLOSED, "accept", "")
		}
		return errNotYet
	})
	return stream, err
}

// Adopt serves a stream of the same loop as if it had been accepted.
func (s *NetServer) Adopt(stream *Stream) error {
	return s.do("adopt", "a stream", func() int32 {
		if stream == nil || stream.loop != s.loop {
			return raw.EINVAL
		}
		return stream.keepingAlive(func() int32 { return raw.ServerAdopt(s.object, stream.object) })
	})
}

// Connections returns how many connections are open.
func (s *NetServer) Connections() int {
	return ask(&s.Events, func() int64 { return raw.ServerConnections(s.object) })
}

// Stop stops listening, and closes the server when its connections have ended, or after grace.
func (s *NetServer) Stop(grace time.Duration) error {
	return s.do("stop", "a server", func() int32 { return raw.ServerStop(s.object, nanoseconds(grace)) })
}

// Close stops listening, as a [net.Listener] does: connections that were handed out stay open.
func (s *NetServer) Close() error {
	s.with("", func() error {
		for len(s.accepted) > 0 {
			pop(&s.accepted).Abort()
		}
		return s.Stop(forever)
	})
	return nil
}

// Abort closes the server and all its connections at once.
func (s *NetServer) Abort() error { return s.Handle.Close() }
