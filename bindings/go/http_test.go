package sixphase

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"runtime"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

// serve starts s on a loop of its own, and returns its address.
func serve(t *testing.T, s *Server) string {
	s.Loop, _ = testLoop(t)
	address, result := make(chan string, 1), make(chan error, 1)
	s.Addr, s.OnListen = "127.0.0.1:0", func(addr net.Addr) { address <- addr.String() }
	go func() { result <- s.ListenAndServe() }()
	t.Cleanup(func() { s.Close(); is(t, receive(t, result), http.ErrServerClosed) })
	return receive(t, address)
}

func serveFunc(t *testing.T, handler http.HandlerFunc) string {
	return serve(t, &Server{Handler: handler})
}

type client struct {
	net.Conn
	reader *bufio.Reader
}

func dial(t *testing.T, address string) *client {
	conn := must(net.Dial("tcp", address))
	conn.SetDeadline(time.Now().Add(patience))
	t.Cleanup(func() { conn.Close() })
	return &client{conn, bufio.NewReader(conn)}
}

func (c *client) send(text string) *client { must(io.WriteString(c, text)); return c }

func (c *client) response() *http.Response { return must(http.ReadResponse(c.reader, nil)) }

func (c *client) answer() string {
	response := c.response()
	return fmt.Sprint(response.StatusCode, " ", string(must(io.ReadAll(response.Body))))
}

// lines is a log whose lines a test receives.
type lines chan string

func (l lines) Write(p []byte) (int, error) { l <- string(p); return len(p), nil }

func (l lines) expect(t *testing.T, want string) {
	t.Helper()
	if got := receive(t, l); !strings.Contains(got, want) {
		t.Errorf("the log has %q, want %q", got, want)
	}
}

func TestBlockedHandlersDelayNobody(t *testing.T) {
	entered, release := make(chan struct{}), make(chan struct{})
	address := serveFunc(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/block" {
			entered <- struct{}{}
			<-release
		}
		io.WriteString(w, r.URL.Path)
	})
	var blocked []*client
	for range 100 {
		blocked = append(blocked, dial(t, address).send(head("GET /block")+head("GET /behind")))
		receive(t, entered)
	}
	equal(t, dial(t, address).send(head("GET /free")).answer(), "200 /free")
	close(release)
	for _, c := range blocked {
		equal(t, c.answer()+c.answer(), "200 /block200 /behind")
	}
}

func TestEachClientGetsItsOwnAnswers(t *testing.T) {
	address := serveFunc(t, func(w http.ResponseWriter, r *http.Request) { io.Copy(w, r.Body) })
	var all sync.WaitGroup
	for i := range 16 {
		c := dial(t, address)
		all.Add(1)
		go func() {
			defer all.Done()
			for round := range 50 {
				body := strings.Repeat(fmt.Sprint(i, round), 1+round*round*10)
				equal(t, c.send(head("POST /", fmt.Sprint("Content-Length: ", len(body)))+body).answer() == "200 "+body, true)
			}
		}()
	}
	all.Wait()
}

func TestAFailingHandlerGives500AndIsLogged(t *testing.T) {
	logged := make(lines, 8)
	c := dial(t, serve(t, &Server{ErrorLog: log.New(logged, "", 0), Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch io.WriteString(w, ""); r.URL.Path {
		case "/panic":
			io.WriteString(w, "held back")
			panic("on purpose")
		case "/exit":
			runtime.Goexit()
		}
	})}))
	equal(t, c.send(head("GET /panic")).answer(), "500 Internal Server Error")
	logged.expect(t, "on purpose")
	equal(t, c.send(head("GET /exit")).answer(), "500 Internal Server Error")
	equal(t, c.send(head("GET /")).answer(), "200 ")
	equal(t, c.send(head("GET /%zz")).answer(), "400 400 Bad Request\n")
}

func TestTheContextEndsWhenTheClientGoesOrTheHandlerReturns(t *testing.T) {
	contexts, gone := make(chan context.Context), make(chan bool)
	address := serveFunc(t, func(w http.ResponseWriter, r *http.Request) {
		if contexts <- r.Context(); r.URL.Path == "/wait" {
			derived, cancel := context.WithTimeout(r.Context(), time.Hour)
			defer cancel()
			<-derived.Done()
			gone <- <-w.(interface{ CloseNotify() <-chan bool }).CloseNotify()
		}
	})
	c := dial(t, address).send(head("GET /"))
	first := receive(t, contexts)
	c.answer()
	is(t, context.Cause(first), context.Canceled)
	c.send(head("GET /wait"))
	ok(t, receive(t, contexts).Err())
	c.Close()
	receive(t, gone)
}

func TestResettingOneStreamOfHTTP2LeavesTheOthers(t *testing.T) {
	entered, ended := make(chan context.Context), make(chan string, 2)
	address := serveFunc(t, func(w http.ResponseWriter, r *http.Request) {
		entered <- r.Context()
		body, _ := io.ReadAll(r.Body)
		if r.Method == "GET" {
			<-r.Context().Done()
		}
		fmt.Fprintf(w, "%s %s %v", r.Proto, body, r.TransferEncoding)
		ended <- r.Method
	})
	transport := &http.Transport{Protocols: new(http.Protocols)}
	transport.Protocols.SetUnencryptedHTTP2(true)
	defer transport.CloseIdleConnections()
	reader, writer := io.Pipe()
	answer := make(chan string)
	go func() {
		answer <- string(must(io.ReadAll(must(transport.RoundTrip(must(http.NewRequest("POST", "http://"+address, reader)))).Body)))
	}()
	kept := receive(t, entered)
	ctx, cancel := context.WithCancel(t.Context())
	go transport.RoundTrip(must(http.NewRequestWithContext(ctx, "GET", "http://"+address, nil)))
	receive(t, entered)
	cancel()
	equal(t, receive(t, ended), "GET")
	ok(t, kept.Err())
	io.WriteString(writer, "body")
	writer.Close()
	equal(t, receive(t, answer), "HTTP/2.0 body []")
}

func TestContinueIsSentOnlyIfTheHandlerReads(t *testing.T) {
	c := dial(t, serveFunc(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/read" {
			io.Copy(w, r.Body)
		}
	}))
	equal(t, c.send(head("POST /read", "Content-Length: 2", "Expect: 100-continue")).answer(), "100 ")
	equal(t, c.send("ab").answer(), "200 ab")
	equal(t, c.send(head("POST /", "Content-Length: 2", "Expect: 100-continue")).answer(), "200 ")
}

func TestFullDuplexAndABodyThatBreaksOff(t *testing.T) {
	failed := make(chan error)
	c := dial(t, serveFunc(t, func(w http.ResponseWriter, r *http.Request) {
		controller := http.NewResponseController(w)
		err := controller.EnableFullDuplex()
		for part := make([]byte, 2); err == nil; {
			if _, err = io.ReadFull(r.Body, part); err == nil {
				w.Write(part)
				err = controller.Flush()
			}
		}
		failed <- err
	}))
	body := c.send(head("POST /", "Content-Length: 100") + "ab").response().Body
	part := make([]byte, 4)
	must(io.ReadFull(body, part[:2]))
	c.send("cd")
	must(io.ReadFull(body, part[2:]))
	equal(t, string(part), "abcd")
	c.Close()
	is(t, receive(t, failed), io.ErrUnexpectedEOF)
}

func TestDeadlinesEndAStuckReadAndAStuckWrite(t *testing.T) {
	results := make(chan error)
	stuck := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if controller := http.NewResponseController(w); r.URL.Path == "/own" {
			go controller.SetReadDeadline(time.Now().Add(10 * time.Millisecond))
			controller.SetWriteDeadline(time.Now().Add(100 * time.Millisecond))
		}
		results <- errOf(io.ReadAll(r.Body))
		results <- errOf(w.Write(make([]byte, 256<<20)))
	})
	dial(t, serveFunc(t, stuck)).send(head("POST /own", "Content-Length: 1"))
	dial(t, serve(t, &Server{Handler: stuck, ReadTimeout: time.Millisecond, WriteTimeout: 50 * time.Millisecond})).
		send(head("POST /", "Content-Length: 1"))
	for range 4 {
		is(t, receive(t, results), os.ErrDeadlineExceeded)
	}
}

func TestWhatAHandlerKeepsNeverReachesALaterRequest(t *testing.T) {
	var kept http.ResponseWriter
	var request *http.Request
	c := dial(t, serveFunc(t, func(w http.ResponseWriter, r *http.Request) {
		if kept == nil {
			kept, request = w, r
			return
		}
		kept.Header().Set("X-Late", "1")
		_, _, hijacking := http.NewResponseController(kept).Hijack()
		fmt.Fprint(w, errors.Is(errOf(kept.Write([]byte("late"))), ErrStale), errors.Is(hijacking, ErrStale),
			errOf(request.Body.Read(make([]byte, 1))) == http.ErrBodyReadAfterClose, " ", request.URL.Path, len(w.Header()))
	}))
	c.send(head("POST /first", "Content-Length: 1") + "a").answer()
	equal(t, c.send(head("POST /other", "Content-Length: 1")+"b").answer(), "200 true true true /first0")
}

func TestShutdownFinishesRequestsAndWaitsForHandlers(t *testing.T) {
	entered, release, stopping := make(chan struct{}), make(chan struct{}), make(chan struct{})
	s := &Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		entered <- struct{}{}
		<-release
	})}
	s.RegisterOnShutdown(func() { close(stopping) })
	address := serve(t, s)
	c := dial(t, address).send(head("GET /"))
	receive(t, entered)
	equal(t, s.Connections(), 1)
	short, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
	defer cancel()
	is(t, s.Shutdown(short), context.DeadlineExceeded)
	receive(t, stopping)
	result := make(chan error)
	go func() { result <- s.Shutdown(t.Context()) }()
	close(release)
	equal(t, c.response().Close, true)
	c.Close()
	ok(t, receive(t, result))
	is(t, s.ListenAndServe(), http.ErrServerClosed)
}

func TestCloseCancelsRunningHandlers(t *testing.T) {
	entered, result := make(chan struct{}), make(chan string)
	s := &Server{Native: func(x Exchange) {
		close(entered)
		<-x.Context().Done()
		runtime.GC()
		result <- fmt.Sprint(string(x.Path()), errors.Is(x.Flush(), ErrClosed))
	}}
	dial(t, serve(t, s)).send(head("GET /path"))
	receive(t, entered)
	ok(t, s.Loop.Close())
	equal(t, receive(t, result), "/pathtrue")
}

func TestSettingsReachTheLibrary(t *testing.T) {
	reader, writer, _ := os.Pipe()
	defer reader.Close()
	defer writer.Close()
	address := serve(t, &Server{Handler: steps("hi"), MaxFields: 2, AccessLog: writer, AccessLogPrefix: "web "})
	dial(t, address).send(head("GET /a")).answer()
	if line := must(bufio.NewReader(reader).ReadString('\n')); !strings.HasPrefix(line, "web 127.0.0.1:") || !strings.HasSuffix(line, "200 2\n") {
		t.Errorf("the log has %q", line)
	}
	equal(t, dial(t, address).send(head("GET /", "A: 1", "B: 2")).response().StatusCode, 431)
	l, _ := testLoop(t)
	is(t, (&Server{Loop: l, Addr: address}).ListenAndServe(), syscall.EADDRINUSE)
	equal(t, (&Server{Loop: l, MaxHeaderBytes: 1}).ListenAndServe().Error(), "cannot set MaxHeaderBytes: out of range")
}

func TestOnlyATrustedProxyNamesTheClient(t *testing.T) {
	handler := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { io.WriteString(w, ForwardedFor(r)) })
	request := head("GET /", "X-Forwarded-For: 192.0.2.1")
	equal(t, dial(t, serve(t, &Server{Handler: handler})).send(request).answer(), "200 192.0.2.1")
	c := dial(t, serve(t, &Server{Handler: handler, TrustedProxies: []string{}, CommonHeaders: http.Header{"X-A": {"1\nX-B: 2"}}}))
	response := c.send(request).response()
	equal(t, fmt.Sprint(response.ContentLength, response.Header["X-A"]), "0 [1 X-B: 2]")
}

func TestANativeHandlerSeesTheRequest(t *testing.T) {
	var kept Exchange
	logged := make(lines, 8)
	address := serve(t, &Server{MaxBodyBytes: 10, ErrorLog: log.New(logged, "", 0), Native: func(x Exchange) {
		kept.WriteString("late")
		kept = x
		body, err := x.Body()
		switch string(x.Path()) {
		case "/large":
			logged.Write(fmt.Append(nil, errors.Is(err, ErrLimit)))
		case "/header":
			x.AddHeader("a", "b\nc")
		case "/abort":
			x.Abort()
		case "/hints":
			x.Inform(http.StatusEarlyHints)
		default:
			x.SetStatus(201)
			fmt.Fprintf(x, "%s %s %s %s %s %s %d %d %s %v %s %s", x.Method(), x.Scheme(), x.Authority(), x.Target(), x.DecodedPath(),
				x.Query(), x.Version(), x.BodyLength(), x.Header("X-a"), x.Header("none") == nil, body, x.Trailer("X-Sum"))
		}
	}})
	c := dial(t, address)
	c.send(head("PUT /a%20b?q", "x-A: 1", "Transfer-Encoding: chunked") + "2\r\nab\r\n0\r\nx-sum: 3\r\n\r\n")
	equal(t, c.answer(), "201 PUT http example.test /a%20b?q /a b q 11 -1 1 true ab 3")
	equal(t, c.send(head("GET /header")).answer(), "500 Internal Server Error")
	logged.expect(t, "invalid header")
	equal(t, c.send(head("GET /abort")).answer(), "500 Internal Server Error")
	equal(t, c.send(head("GET /hints")).answer()+c.answer(), "103 200 ")
	equal(t, c.send(head("POST /large", "Content-Length: 11")+"01234567890").response().StatusCode, 413)
	logged.expect(t, "true")
}

func TestANativeHandlerAllocatesNothing(t *testing.T) {
	c := dial(t, serve(t, &Server{Native: func(x Exchange) {
		body, _ := x.Body()
		x.AddHeader("content-type", "text/plain")
		x.Write(x.Path())
		x.Write(x.Header("Host"))
		x.Write(body)
	}}))
	request, buffer := []byte(head("POST /a", "Content-Length: 3")+"end"), make([]byte, 1024)
	equal(t, testing.AllocsPerRun(500, func() {
		must(c.Write(request))
		for n := 0; !bytes.HasSuffix(buffer[:n], []byte("/aexample.testend")); {
			n += must(c.Read(buffer[n:]))
		}
	}), 0)
}

func TestAHijackedConnectionKeepsWhatCameEarlyAndOutlivesItsHandler(t *testing.T) {
	streams := make(chan *Stream)
	c := dial(t, serve(t, &Server{Native: func(x Exchange) {
		stream := must(x.Hijack())
		is(t, errOf(x.WriteString("x")), http.ErrHijacked)
		stream.Write(x.Header("upgrade"))
		streams <- stream
	}})).send(head("GET /", "Connection: upgrade", "Upgrade: echo") + " early")
	stream := receive(t, streams)
	c.send(" late").Conn.(*net.TCPConn).CloseWrite()
	must(io.Copy(stream, stream))
	ok(t, stream.Close())
	equal(t, string(must(io.ReadAll(c))), "echo early late")
}
