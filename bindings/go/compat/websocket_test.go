package compat

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"testing"
	"time"

	coder "github.com/coder/websocket"
	"github.com/go-chi/chi/v5/middleware"
	gorilla "github.com/gorilla/websocket"

	"sixphase"
)

func serve(t *testing.T, server *sixphase.Server) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	go server.Serve(listener)
	t.Cleanup(func() { server.Close() })
	return listener.Addr().String()
}

func connect(t *testing.T, address string) *gorilla.Conn {
	conn, _, err := (&gorilla.Dialer{EnableCompression: true}).Dial("ws://"+address+"/path", nil)
	check(t, err)
	t.Cleanup(func() { conn.Close() })
	conn.SetReadDeadline(time.Now().Add(time.Minute))
	return conn
}

func echoWithGorilla(w http.ResponseWriter, r *http.Request) {
	conn, err := new(gorilla.Upgrader).Upgrade(w, r, nil)
	if err != nil {
		return
	}
	defer conn.Close()
	for kind, data, err := conn.ReadMessage(); err == nil; kind, data, err = conn.ReadMessage() {
		conn.WriteMessage(kind, data)
	}
}

func echoWithCoder(w http.ResponseWriter, r *http.Request) {
	conn, err := coder.Accept(w, r, nil)
	if err != nil {
		return
	}
	defer conn.CloseNow()
	conn.SetReadLimit(-1)
	for kind, data, err := conn.Read(r.Context()); err == nil; kind, data, err = conn.Read(r.Context()) {
		conn.Write(r.Context(), kind, data)
	}
}

func echoWithOurs(w http.ResponseWriter, r *http.Request) {
	socket, err := sixphase.AcceptWebSocket(middleware.NewWrapResponseWriter(w, 1))
	if err != nil {
		return
	}
	defer socket.Close()
	for kind, data, err := socket.Receive(r.Context()); err == nil; kind, data, err = socket.Receive(r.Context()) {
		socket.Send(r.Context(), kind, data)
	}
}

func TestWebSocketsEcho(t *testing.T) {
	backend := &url.URL{Scheme: "http", Host: serve(t, &sixphase.Server{Handler: http.HandlerFunc(echoWithOurs)})}
	for name, handler := range map[string]http.HandlerFunc{
		"gorilla": echoWithGorilla, "coder": echoWithCoder, "ours": echoWithOurs,
		"proxied": httputil.NewSingleHostReverseProxy(backend).ServeHTTP,
	} {
		t.Run(name, func(t *testing.T) {
			conn := connect(t, serve(t, &sixphase.Server{Handler: handler}))
			message := func(i int) (int, []byte) {
				return gorilla.TextMessage + i%2, bytes.Repeat(fmt.Append(nil, i), i*i%200*100)
			}
			// The sender runs ahead, so that back-pressure is needed.
			go func() {
				for i := range 200 {
					conn.WriteMessage(message(i))
				}
			}()
			for i := range 200 {
				kind, data, err := conn.ReadMessage()
				check(t, err)
				if wantKind, want := message(i); kind != wantKind || !bytes.Equal(data, want) {
					t.Fatalf("message %d differs", i)
				}
			}
		})
	}
}

func expectClose(t *testing.T, conn *gorilla.Conn, code int) {
	t.Helper()
	if _, _, err := conn.ReadMessage(); !gorilla.IsCloseError(err, code) {
		t.Errorf("got %v, want the close code %d", err, code)
	}
	conn.Close()
}

func TestANativeWebSocketTellsWhyItEnds(t *testing.T) {
	ends := make(chan string, 1)
	server := &sixphase.Server{MaxMessageBytes: 32, Native: func(x sixphase.Exchange) {
		asked := x.AsksForWebSocket()
		socket, err := x.AcceptWebSocket()
		if err != nil {
			ends <- fmt.Sprint("refused ", asked)
			return
		}
		socket.Send(x.Context(), sixphase.TextMessage, x.Path())
		var end *sixphase.CloseError
		if _, _, err = socket.Receive(context.Background()); !errors.As(err, &end) {
			panic(http.ErrAbortHandler)
		}
		ends <- fmt.Sprint(end.Code, " ", errors.Is(socket.Send(x.Context(), sixphase.TextMessage, nil), net.ErrClosed))
	}}
	address := serve(t, server)
	expectEnd := func(want string) {
		t.Helper()
		if got := <-ends; got != want {
			t.Errorf("the handler saw %q, want %q", got, want)
		}
	}
	open := func() *gorilla.Conn {
		conn := connect(t, address)
		if _, path, err := conn.ReadMessage(); string(path) != "/path" {
			t.Fatalf("got %q, %v", path, err)
		}
		return conn
	}

	response, err := (&http.Client{Transport: &http.Transport{DisableKeepAlives: true}}).Get("http://" + address)
	check(t, err)
	if response.Body.Close(); response.StatusCode != 400 && response.StatusCode != 426 {
		t.Error("a plain request got ", response.Status)
	}
	expectEnd("refused false")
	conn := open()
	conn.WriteMessage(gorilla.TextMessage, make([]byte, 33))
	expectClose(t, conn, 1009)
	expectEnd("1009 true")
	conn = open()
	conn.WriteMessage(gorilla.TextMessage, []byte("panic"))
	expectClose(t, conn, 1011)
	conn = open()
	go server.Shutdown(context.Background())
	expectClose(t, conn, 1001)
	expectEnd("1001 true")
}
