package sixphase

// One listening HTTP server, and its connections.

import (
	"context"
	"crypto/tls"
	"net/http"
	"slices"
	"time"
	"unsafe"

	raw "sixphase/internal/generated"
)

type endpoint struct {
	NetServer
	dispatcher
	server  *Server
	handler http.Handler
	base    context.Context
	batch   batch
	// The connections that have closed in this turn, whose requests are yet to be dispatched.
	departed map[uint64]*connection
	// What stands for a connection that nothing could be attached to.
	gone *connection

	// These end when the server has closed, when its last handler has also returned, and when
	// nobody is to wait for either.
	ended, drained chan struct{}
	abandoned      context.Context
	abandon        context.CancelFunc
}

type connection struct {
	remote string
	tls    *tls.ConnectionState
	// Ends when the client has gone.
	ctx context.Context
}

// newEndpoint needs the claim. It may return an endpoint to close together with an error.
func (s *Server) newEndpoint(l *Loop) (*endpoint, error) {
	var object unsafe.Pointer
	if status := raw.HttpServerNew(l.object, &object); status < 0 {
		return nil, failure(status, "make", "an HTTP server")
	}
	e := &endpoint{server: s, handler: s.Handler, base: s.BaseContext}
	e.slice, e.began = new(cSlice), time.Now()
	e.ended, e.drained = make(chan struct{}), make(chan struct{})
	e.abandoned, e.abandon = context.WithCancel(context.Background())
	if e.handler == nil {
		e.handler = http.DefaultServeMux
	}
	if e.base == nil {
		e.base = context.Background()
	}
	// Handlers such as ReverseProxy look for this to learn that a panic is caught.
	likeness := &http.Server{Addr: s.Addr, Handler: s.Handler, ErrorLog: s.ErrorLog}
	e.base = context.WithValue(e.base, http.ServerContextKey, likeness)
	cancelled, cancel := context.WithCancel(e.base)
	cancel()
	e.gone, e.departed = &connection{ctx: cancelled}, map[uint64]*connection{}
	e.setUp(l, object)

	user := register(&callback{owner: e})
	if e.batch = newBatch(l.object, object, user); e.batch.c == nil {
		unregister(user)
		e.Handle.Close()
		return nil, failure(raw.ENOMEM, "make", "an HTTP server")
	}
	l.endpoints = append(l.endpoints, e)
	sweeper, _ := l.SetInterval(idleGoroutineLife, e.sweep)
	sweeper.SetRef(false)
	e.listen("stopping", func([]value) { s.announceShutdown() })
	e.listen("close", func([]value) {
		sweeper.Stop()
		unregister(user)
		e.onClose()
	})
	if err := s.setTexts(object); err != nil {
		return e, err
	}
	if err := apply(object, raw.ServerSet, s.settings()); err != nil || s.AccessLog == nil {
		return e, err
	}
	return e, withDescriptor(s.AccessLog, "log to", func(fd int32) int32 {
		return raw.HttpLogTo(object, fd, s.AccessLogPrefix)
	})
}

// do is [Events.do] for the calls of an exchange.
func (e *endpoint) do(op, subject string, call func() int32) error {
	return e.Events.do(op, subject, func() int32 {
		e.claim.take()
		return call()
	})
}

func (e *endpoint) onClose() {
	e.loop.endpoints = slices.DeleteFunc(e.loop.endpoints, func(other *endpoint) bool { return other == e })
	e.batch.free()
	close(e.ended)
	e.mutex.Lock()
	defer e.mutex.Unlock()
	e.over, e.outbox = true, nil
	e.dismiss(len(e.idle))
	if e.busy == 0 {
		close(e.drained)
	}
}

func (e *endpoint) waitForHandlers(ctx context.Context) error {
	select {
	case <-e.drained:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// connected is called for a connection's first request, and returns what its later ones carry.
func (e *endpoint) connected(id uint64) uint64 {
	address := func(side int32) (host string, port int) {
		return addressOf(func(host []byte, port *int32) int32 { return raw.HttpAddress(e.object, id, side, host, port) })
	}
	ctx, cancel := context.WithCancel(context.WithValue(e.base, http.LocalAddrContextKey, streamAddr(address(raw.LOCAL))))
	conn := &connection{remote: joinAddress(address(raw.REMOTE)), ctx: ctx}
	conn.tls = describeTLS(func(fact int32, out *pointer) int32 { return raw.HttpTlsInfo(e.object, id, fact, out) })
	if conn.remote == "" {
		conn.remote = "@"
	}
	c := e.claim.callback(func([]value) { cancel() })
	var attached uint64
	c.owner, c.release = conn, func() { cancel(); e.departed[attached] = conn }
	if c.lend(func(user uint64) int32 { attached = user; return raw.HttpAttach(e.object, id, user) }) < 0 {
		cancel()
	}
	return attached
}

// watchStream gives an exchange of HTTP/2 a context of its own, since it can be reset alone.
func (e *endpoint) watchStream(id uint64, conn *connection) *connection {
	ctx, cancel := context.WithCancel(conn.ctx)
	watcher := &callback{call: func([]value) int32 { cancel(); return raw.OK }}
	if watcher.lend(func(user uint64) int32 { return raw.HttpWatch(e.object, id, user) }) < 0 {
		cancel()
	}
	return &connection{remote: conn.remote, tls: conn.tls, ctx: ctx}
}

func (e *endpoint) refused(status int32) {
	e.server.logf("%v", failure(status, "send", "a response"))
}
