package sixphase

import (
	"cmp"
	"context"
	"errors"
	"log"
	"maps"
	"net"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	raw "sixphase/internal/generated"
)

// A Server serves HTTP/1.1 and HTTP/2 with prior knowledge, and stands in for [http.Server]. Its zero value is ready to use. Its
// fields must not change once it serves.
//
// A limit that is zero has its default, which is in its comment, and a negative timeout is none.
type Server struct {
	// Addr is "host:port" or "unix:path". As in net/http, ":port" is every interface. An empty one
	// is "127.0.0.1:8000".
	Addr string
	// Handler answers each request on a goroutine of its own. Nil is [http.DefaultServeMux].
	Handler http.Handler
	// Native, if set, answers in the place of Handler.
	Native NativeHandler
	// TLS, if set, makes it an HTTPS server. Keep it to call [TLS.Reload].
	TLS *TLS

	ReadHeaderTimeout time.Duration // For a request's head: 60 s. Past it, 408.
	IdleTimeout       time.Duration // Between requests: 65 s.
	StallTimeout      time.Duration // For a body or a write that makes no progress: 60 s.
	ReadTimeout       time.Duration // For reading a body, from the handler's start: none.
	WriteTimeout      time.Duration // For writing a response, from the handler's start: none.
	MaxHeaderBytes    int           // In a request's head: 64 KiB. Past it, 414 or 431.
	MaxFields         int           // In a request's head: 256. Past it, 431.
	MaxPipeline       int           // Unanswered requests on a connection: 32.
	MaxStreams        int           // Requests at once on an HTTP/2 connection: 128. If negative, it is not spoken.
	MinBodyRate       int           // Bytes a second that a body must average: 240.
	MaxBodyBytes      int64         // For [Exchange.Body]: 16 MiB. Past it, 413.
	MaxCollectedBytes int64         // For all those bodies at once: 256 MiB. Past it, 503.
	MaxExchanges      int           // Requests whose handlers have not returned: no limit. Past it, 503.
	GzipLevel         int           // From 1 to 9, compresses text for clients that accept it: off.
	MinGzipBytes      int           // Below which a body is not compressed: 1,024.
	ListenOptions

	// Mounts are folders whose files are sent without a handler.
	Mounts []Mount

	// TrustedProxies are the peers whose X-Forwarded-For and X-Forwarded-Proto count: addresses,
	// networks, "unix" or "*". Nil is loopback and "unix". See [ForwardedFor].
	TrustedProxies []string
	// ProxyProtocolFrom are the peers, listed likewise, whose connections must begin with a PROXY
	// header. The client that it names is the request's RemoteAddr.
	ProxyProtocolFrom []string
	// CommonHeaders has fields for each response that lacks them.
	CommonHeaders http.Header

	MaxMessageBytes  int64         // In a WebSocket's message, also after inflating: 16 MiB.
	PingInterval     time.Duration // That a WebSocket may be silent before it is pinged: 20 s.
	PingTimeout      time.Duration // That it then has to answer: 20 s.
	NoMessageDeflate bool          // Decline permessage-deflate.

	// AccessLog gets a line for each response, which starts with AccessLogPrefix.
	AccessLog       *os.File
	AccessLogPrefix string
	AccessLogFormat LogFormat
	// ErrorLog gets handlers' panics and invalid responses. Nil is the standard logger.
	ErrorLog *log.Logger
	// BaseContext is the parent of every request's context. Nil is [context.Background].
	BaseContext context.Context
	// OnListen is told the address once connections are accepted, as is needed with port 0.
	OnListen func(net.Addr)
	// Loop is the loop to serve on. Nil is [DefaultLoop].
	Loop *Loop

	mutex      sync.Mutex
	endpoints  []*endpoint
	stopped    bool
	onShutdown []func()
}

// A LogFormat is the form of an access log's lines.
type LogFormat int

const (
	LogText  LogFormat = raw.HTTP_LOG_TEXT  // As in `127.0.0.1:50000 - "GET /path HTTP/1.1" 200 13`.
	LogTimed LogFormat = raw.HTTP_LOG_TIMED // The same, and then the duration.
	LogJSON  LogFormat = raw.HTTP_LOG_JSON
)

// How long a withdrawn worker waits for handlers whose clients have gone.
const handlerGrace = 5 * time.Second

// ListenAndServe serves handler on addr, as [http.ListenAndServe] does. See [Server.ListenAndServe].
func ListenAndServe(addr string, handler http.Handler) error {
	return (&Server{Addr: addr, Handler: handler}).ListenAndServe()
}

// ListenAndServeNative is [ListenAndServe] for a [NativeHandler].
func ListenAndServeNative(addr string, handler NativeHandler) error {
	return (&Server{Addr: addr, Native: handler}).ListenAndServe()
}

// ListenAndServe serves on s.Addr, which in a cluster's worker the primary opens.
//
// It always returns an error. That is [http.ErrServerClosed] after [Server.Shutdown],
// [Server.Close], or the worker's withdrawal, and comes only once the requests are finished or
// given up, so the program may exit then.
func (s *Server) ListenAndServe() error {
	return s.serve(!s.Exclusive, func(e *endpoint) error {
		return e.startListening(cmp.Or(s.Addr, "127.0.0.1:8000"))
	})
}

// Serve is [Server.ListenAndServe] on the socket of a TCP or Unix listener, which it closes when it
// stops. Closing the listener does not stop it.
func (s *Server) Serve(listener net.Listener) error {
	closeListener := sync.OnceValue(listener.Close)
	defer closeListener()
	socket, ok := listener.(syscall.Conn)
	if !ok {
		return explained(raw.ENOTSOCK, "serve on", listener.Addr().String(), "the listener has no socket of its own")
	}
	return s.serve(false, func(e *endpoint) error {
		e.listen("stopping", func([]value) { closeListener() })
		return e.startListeningOn(socket)
	})
}

func (s *Server) serve(viaPrimary bool, listen func(*endpoint) error) (err error) {
	loop := s.Loop
	if loop == nil {
		if loop, err = DefaultLoop(); err != nil {
			return err
		}
	}
	var e *endpoint
	var member *Member
	err = loop.with("serve", func() (err error) {
		if loop.claim.running.Load() != nil {
			return errWouldWait("serve")
		}
		if e, err = s.newEndpoint(loop); err != nil {
			return err
		}
		if s.TLS != nil {
			if err := e.UseTLS(s.TLS); err != nil {
				return err
			}
		}
		if err = e.mount(s.Mounts); err != nil {
			return err
		}
		if !s.track(e) {
			return http.ErrServerClosed
		}
		if viaPrimary && WorkerID() != 0 {
			// If this fails, so does listening, and with the better message.
			member, _ = loop.Member()
		}
		return listen(e)
	})
	if e == nil {
		return err
	}
	if err == nil {
		err = e.waitListening(context.Background())
	}
	if err != nil {
		e.Handle.Close()
		if errors.Is(err, ErrClosed) {
			return http.ErrServerClosed
		}
		return err
	}
	// It also keeps the loop turning, should nothing else.
	go e.WaitClosed(context.Background())
	if s.OnListen != nil {
		s.OnListen(e.Addr())
	}
	return s.waitForEnd(e, member)
}

func (s *Server) waitForEnd(e *endpoint, member *Member) error {
	select {
	case <-e.abandoned.Done():
		return http.ErrServerClosed
	case <-e.ended:
	}
	ctx, cancel := context.WithTimeout(e.abandoned, handlerGrace)
	defer cancel()
	e.waitForHandlers(ctx)
	if member != nil && isClosed(member.Stopping()) {
		// The worker's other servers may still be draining.
		member.WaitClosed(e.abandoned)
	}
	return http.ErrServerClosed
}

func (s *Server) track(e *endpoint) bool {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.endpoints = slices.DeleteFunc(s.endpoints, func(old *endpoint) bool { return isClosed(old.drained) })
	s.endpoints = append(s.endpoints, e)
	return !s.stopped
}

func (s *Server) stop() []*endpoint {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.stopped = true
	return slices.Clone(s.endpoints)
}

// Shutdown stops listening, finishes the requests that it has with "Connection: close", and gives
// idle connections one second for a request that is already on its way.
//
// It returns when all connections and handlers have ended, or with ctx's error. In that case they
// go on, until [Server.Close].
func (s *Server) Shutdown(ctx context.Context) error {
	endpoints := s.stop()
	for _, e := range endpoints {
		defer e.abandon()
		e.Stop(forever)
	}
	for _, e := range endpoints {
		if e.loop.claim.inside() {
			return errWouldWait("shut down")
		}
		if err := e.waitForHandlers(ctx); err != nil {
			return err
		}
	}
	return nil
}

// Close closes all connections at once. Handlers that are running find their contexts cancelled.
func (s *Server) Close() error {
	for _, e := range s.stop() {
		e.Handle.Close()
		e.abandon()
	}
	return nil
}

// RegisterOnShutdown has fn called on a goroutine when a shutdown or the worker's withdrawal
// begins. It is the place to end long responses, such as event streams.
func (s *Server) RegisterOnShutdown(fn func()) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.onShutdown = append(s.onShutdown, fn)
}

func (s *Server) announceShutdown() {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for _, fn := range s.onShutdown {
		go fn()
	}
	s.onShutdown = nil
}

// Connections returns how many connections are open.
func (s *Server) Connections() (count int) {
	s.mutex.Lock()
	endpoints := slices.Clone(s.endpoints)
	s.mutex.Unlock()
	for _, e := range endpoints {
		count += e.Connections()
	}
	return count
}

func (s *Server) settings() []setting {
	return append(s.ListenOptions.settings(), []setting{
		{"ReadHeaderTimeout", raw.HTTP_HEAD_TIMEOUT_NS, int64(s.ReadHeaderTimeout)},
		{"IdleTimeout", raw.HTTP_IDLE_TIMEOUT_NS, int64(s.IdleTimeout)},
		{"StallTimeout", raw.HTTP_STALL_TIMEOUT_NS, int64(s.StallTimeout)},
		{"MaxHeaderBytes", raw.HTTP_MAX_HEAD_BYTES, int64(s.MaxHeaderBytes)},
		{"MaxFields", raw.HTTP_MAX_FIELDS, int64(s.MaxFields)},
		{"MaxPipeline", raw.HTTP_MAX_PIPELINE, int64(s.MaxPipeline)},
		{"MaxStreams", raw.HTTP_MAX_STREAMS, int64(s.MaxStreams)},
		{"MaxMessageBytes", raw.WEBSOCKET_MAX_MESSAGE_BYTES, s.MaxMessageBytes},
		{"PingInterval", raw.WEBSOCKET_PING_INTERVAL_NS, int64(s.PingInterval)},
		{"PingTimeout", raw.WEBSOCKET_PING_TIMEOUT_NS, int64(s.PingTimeout)},
		{"NoMessageDeflate", raw.WEBSOCKET_MESSAGE_DEFLATE, -int64(flag(s.NoMessageDeflate, 1))},
		{"MaxExchanges", raw.HTTP_MAX_EXCHANGES, int64(s.MaxExchanges)},
		{"AccessLogFormat", raw.HTTP_LOG_FORMAT, int64(s.AccessLogFormat)},
		{"MinBodyRate", raw.HTTP_MIN_BODY_RATE, int64(s.MinBodyRate)},
		{"MaxBodyBytes", raw.HTTP_MAX_BODY_BYTES, s.MaxBodyBytes},
		{"MaxCollectedBytes", raw.HTTP_MAX_COLLECTED_BYTES, s.MaxCollectedBytes},
		{"GzipLevel", raw.HTTP_GZIP_LEVEL, int64(s.GzipLevel)},
		{"MinGzipBytes", raw.HTTP_MIN_GZIP_BYTES, int64(s.MinGzipBytes)},
	}...)
}

func (s *Server) setTexts(server pointer) error {
	var common strings.Builder
	for _, name := range slices.Sorted(maps.Keys(s.CommonHeaders)) {
		if !addFields(func(name, value string) { common.WriteString(name + ": " + value + "\n") }, name, s.CommonHeaders[name]) {
			return failure(raw.EHEADER, "set", "CommonHeaders")
		}
	}
	err := failure(raw.HttpSetText(server, raw.HTTP_COMMON_HEADERS, common.String()), "set", "CommonHeaders")
	if err == nil {
		senders := strings.Join(s.ProxyProtocolFrom, ",")
		err = failure(raw.HttpSetText(server, raw.HTTP_PROXY_PROTOCOL_FROM, senders), "set", "ProxyProtocolFrom")
	}
	if err != nil || s.TrustedProxies == nil {
		return err
	}
	proxies := strings.Join(s.TrustedProxies, ",")
	return failure(raw.HttpSetText(server, raw.HTTP_TRUSTED_PROXIES, proxies), "set", "TrustedProxies")
}

func (s *Server) logf(format string, args ...any) {
	cmp.Or(s.ErrorLog, log.Default()).Printf("sixphase: "+format, args...)
}
