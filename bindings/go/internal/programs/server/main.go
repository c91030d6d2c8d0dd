// Server has the routes of tests/conformance, on the interface that its argument names.
package main

import (
	"context"
	"fmt"
	"io"
	"log"
	"net/http"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"sixphase"
)

// exchange is what the routes need of either interface.
type exchange struct {
	io.ReadWriter
	method, path, query string
	tests               []string
	body                func() ([]byte, error)
	status              func(int)
	header, trailer     func(name, value string)
	flush               func() error
	protocols           string
	accept              func() (*sixphase.WebSocket, error)
}

func fromHandler(w http.ResponseWriter, r *http.Request) {
	route(exchange{
		ReadWriter: struct {
			io.Reader
			io.Writer
		}{r.Body, w},
		method: r.Method, path: r.URL.EscapedPath(), query: r.URL.RawQuery, tests: r.Header.Values("X-Test"),
		body:   func() ([]byte, error) { return io.ReadAll(r.Body) },
		status: w.WriteHeader, header: w.Header().Add, flush: http.NewResponseController(w).Flush,
		protocols: r.Header.Get("Sec-WebSocket-Protocol"),
		accept:    func() (*sixphase.WebSocket, error) { return sixphase.AcceptWebSocket(w) },
		trailer:   func(name, value string) { w.Header().Add(http.TrailerPrefix+name, value) },
	})
}

func fromNative(x sixphase.Exchange) {
	var tests []string
	for name, value := range x.Headers() {
		if string(name) == "x-test" {
			tests = append(tests, string(value))
		}
	}
	route(exchange{
		ReadWriter: x, method: string(x.Method()), path: string(x.Path()), query: string(x.Query()), tests: tests,
		body: x.Body, status: x.SetStatus, header: x.AddHeader, trailer: x.AddTrailer, flush: x.Flush,
		protocols: string(x.Header("sec-websocket-protocol")), accept: x.AcceptWebSocket,
	})
}

var blocks, ended atomic.Int64

func (x exchange) answer(text string) {
	x.header("content-type", "text/plain")
	io.WriteString(x, text)
}

func (x exchange) stream(text string) {
	io.WriteString(x, text)
	x.flush()
}

func (x exchange) echoMessages() {
	if slices.Contains(strings.Split(strings.ReplaceAll(x.protocols, " ", ""), ","), "chat") {
		x.header("sec-websocket-protocol", "chat")
	}
	socket, err := x.accept()
	if err != nil {
		return
	}
	defer socket.Close()
	for ctx := context.Background(); ; {
		kind, data, err := socket.Receive(ctx)
		switch {
		case err != nil:
			return
		case kind == sixphase.TextMessage && string(data) == "close":
			socket.End(4000, "asked")
		default:
			socket.Send(ctx, kind, data)
		}
	}
}

func route(x exchange) {
	if strings.HasPrefix(x.path, "/info") {
		x.answer(strings.Join(append([]string{x.method, x.path, x.query}, x.tests...), "\n") + "\n")
		return
	}
	switch x.path {
	case "/hello":
		x.answer("Hello, World!")
	case "/echo":
		body, err := x.body()
		if err != nil {
			panic(http.ErrAbortHandler)
		}
		x.header("content-length", strconv.Itoa(len(body)))
		x.Write(body)
	case "/pipe":
		part := make([]byte, 32<<10)
		for n, err := 0, error(nil); err != io.EOF; {
			if n, err = x.Read(part); err != nil && err != io.EOF {
				panic(http.ErrAbortHandler)
			}
			x.stream(string(part[:n]))
		}
	case "/ws":
		x.echoMessages()
	case "/slow":
		time.Sleep(50 * time.Millisecond)
		x.answer("slow")
	case "/status":
		status, _ := strconv.Atoi(x.query)
		x.status(status)
		io.WriteString(x, "body")
	case "/cookies":
		x.header("set-cookie", "a=1")
		x.header("set-cookie", "b=2")
	case "/trailers":
		x.stream("body")
		x.trailer("x-sum", "4")
	case "/endless":
		defer ended.Add(1)
		for block, err := make([]byte, 16<<10), error(nil); err == nil; _, err = x.Write(block) {
			blocks.Add(1)
		}
	case "/progress":
		x.answer(fmt.Sprint(blocks.Load(), ended.Load()))
	case "/short":
		x.header("content-length", "10")
		x.stream("abc")
	case "/inject":
		x.header("x-value", "a\r\nx-injected: b")
	case "/fail-midway":
		x.stream("part")
		panic("midway")
	default:
		panic("failing")
	}
}

func main() {
	server := sixphase.Server{Addr: "127.0.0.1:" + os.Getenv("PORT"), Handler: http.HandlerFunc(fromHandler)}
	if os.Args[1] == "native" {
		server.Native = fromNative
	}
	log.Fatal(server.ListenAndServe())
}
