package sixphase

// The same handlers and requests, on net/http's server and on ours.

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"testing"
	"time"
)

// summary sends raw bytes, and describes the responses but for their date and their framing.
func summary(t *testing.T, address, request string) (text string) {
	conn := dial(t, address)
	defer conn.Close()
	go io.WriteString(conn, request)
	method, _, _ := strings.Cut(request, " ")
	for reader := bufio.NewReader(conn); ; {
		response, err := http.ReadResponse(reader, &http.Request{Method: method})
		if err != nil {
			return text + "no response"
		}
		body, err := io.ReadAll(response.Body)
		if len(body) > 2048 {
			body = fmt.Appendf(nil, "%x", sha256.Sum256(body))
			response.Header.Del("Content-Length")
		}
		response.Header.Del("Date")
		text += fmt.Sprintf("%d %q %q %v %q close=%v\n", response.StatusCode, response.Header, body, err, response.Trailer, response.Close)
		if response.StatusCode >= 200 {
			return text
		}
	}
}

func compare(t *testing.T, handler http.HandlerFunc, requests ...string) {
	t.Helper()
	reference := httptest.NewUnstartedServer(handler)
	reference.Config.ErrorLog = log.New(io.Discard, "", 0)
	reference.Start()
	defer reference.Close()
	ours := serve(t, &Server{Handler: handler, ErrorLog: reference.Config.ErrorLog})
	for _, request := range requests {
		if got, want := summary(t, ours, request), summary(t, reference.Listener.Addr().String(), request); got != want {
			t.Errorf("for %.200q\n got %s\nwant %s", request, got, want)
		}
	}
}

func head(line string, fields ...string) string {
	return strings.Join(append([]string{line + " HTTP/1.1", "Host: example.test"}, fields...), "\r\n") + "\r\n\r\n"
}

// steps makes a handler of header lines, statuses, bodies and flushes.
func steps(all ...any) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		for _, step := range all {
			switch step := step.(type) {
			case int:
				w.WriteHeader(step)
			case [2]string:
				w.Header().Add(step[0], step[1])
			case string:
				io.WriteString(w, step)
			case nil:
				w.(http.Flusher).Flush()
			}
		}
	}
}

func TestResponsesMatchNetHTTP(t *testing.T) {
	type field = [2]string
	large := string(noise(1 << 20))
	for name, handler := range map[string]http.HandlerFunc{
		"nothing":              steps(),
		"sniffed text":         steps("hello"),
		"sniffed across parts": steps("<ht", "ml>", large),
		"encoded is unsniffed": steps(field{"Content-Encoding", "br"}, "<html>"),
		"two statuses":         steps(201, 500, "x"),
		"late header":          steps(200, field{"X-Late", "1"}, "x"),
		"repeated header":      steps(field{"Set-Cookie", "a=1"}, field{"Set-Cookie", "b=2"}),
		"unsafe header":        steps(field{"X-A", " a\r\nX-B: b "}, field{"bad name", "x"}),
		"no content":           steps(field{"Content-Length", "1"}, 204, "x"),
		"not modified":         steps(field{"Content-Type", "a/b"}, field{"Content-Length", "1"}, field{"Etag", `"e"`}, 304, "x"),
		"unknown status":       steps(799, "x"),
		"declared":             steps(field{"Content-Length", "2"}, "a", "b"),
		"declared and large":   steps(field{"Content-Length", fmt.Sprint(len(large))}, large),
		"short":                steps(field{"Content-Length", "5"}, "ab"),
		"long":                 steps(field{"Content-Length", "2"}, "a", "bcd"),
		"flushed":              steps("a", nil, "b"),
		"flushed at once":      steps(nil, "<html>"),
		"closing":              steps(field{"Connection", "close"}, "x"),
		"early hints":          steps(field{"Link", "</a>"}, 103, "x"),
		"declared trailer":     steps(field{"Trailer", "x-sum, X-Other"}, "x", field{"X-Sum", "1"}, field{"X-Not", "2"}),
		"prefixed trailer":     steps("x", nil, field{http.TrailerPrefix + "X-Sum", "1"}),
		"not found":            http.NotFound,
		"redirect":             http.RedirectHandler("/there", 308).ServeHTTP,
		"no type": func(w http.ResponseWriter, r *http.Request) {
			w.Header()["Content-Type"] = nil
			io.WriteString(w, "<html>")
		},
		"write errors": func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Length", "1")
			if _, err := w.Write([]byte("ab")); errors.Is(err, http.ErrContentLength) {
				w.Header().Set("X-Late", "1")
			}
		},
		"cut": func(w http.ResponseWriter, r *http.Request) {
			steps("part", nil)(w, r)
			panic(http.ErrAbortHandler)
		},
		"timeout handler": http.TimeoutHandler(steps(field{"X-A", "1"}, 202, "x"), patience, "").ServeHTTP,
	} {
		t.Run(name, func(t *testing.T) { compare(t, handler, head("GET /")) })
	}
}

func TestServedContentMatchesNetHTTP(t *testing.T) {
	content, modified := noise(300_000), time.Unix(1e9, 0).UTC()
	compare(t, func(w http.ResponseWriter, r *http.Request) {
		http.ServeContent(w, r, "a.png", modified, bytes.NewReader(content))
	}, head("GET /"), head("HEAD /"), head("GET /", "Range: bytes=5-9"), head("GET /", "Range: bytes=400000-"),
		head("GET /", "If-Modified-Since: "+modified.Format(http.TimeFormat)))
	compare(t, steps("hello"), head("HEAD /"), "GET / HTTP/1.0\r\n\r\n", "GET / HTTP/1.0\r\nConnection: keep-alive\r\n\r\n")
}

func TestAReverseProxyMatchesNetHTTP(t *testing.T) {
	backend := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if w.Write(must(io.ReadAll(r.Body))); r.URL.Path == "/cut" {
			w.(http.Flusher).Flush()
			panic(http.ErrAbortHandler)
		}
	}))
	defer backend.Close()
	proxy := httputil.NewSingleHostReverseProxy(must(url.Parse(backend.URL)))
	proxy.ErrorLog = log.New(io.Discard, "", 0)
	compare(t, proxy.ServeHTTP,
		head("POST /", "Content-Length: 500000")+string(noise(500000)), head("POST /cut", "Content-Length: 2")+"ab")
}

func describe(w http.ResponseWriter, r *http.Request) {
	declared := fmt.Sprint(r.Trailer)
	body, err := io.ReadAll(r.Body)
	_, hasLocal := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr)
	fmt.Fprintf(w, "%s %s %s %d.%d %s %#v %q %d %q %v %x %v %s %q %v %v", r.Method, r.RequestURI, r.Proto, r.ProtoMajor,
		r.ProtoMinor, r.Host, *r.URL, r.Header, r.ContentLength, r.TransferEncoding, r.Close, sha256.Sum256(body), err,
		declared, r.Trailer, hasLocal, strings.HasPrefix(r.RemoteAddr, "127.0.0.1:"))
}

func TestRequestsMatchNetHTTP(t *testing.T) {
	requests := []string{
		head("GET /a/b?c=d&e"), head("GET /a%2Fb%20c?%zz"), head("GET /a?"), head("GET //a/../b"), head("GET /a#b"),
		head("GET http://other.test:81/a?b"), head("OPTIONS *"), head("DELETE /", "Connection: x, Close"),
		head("GET /", "x-a: 1", "X-A: 2", "x-b-c_d:", "Cookie: a=1", "Pragma: no-cache"),
		head("POST /", "Content-Length: 0"), head("PUT /", "Content-Length: 3") + "abc",
		head("POST /", "Content-Length: 3000000") + string(noise(3000000)),
		head("POST /", "Transfer-Encoding: chunked", "Trailer: x-sum") + "2\r\nab\r\n0\r\nX-Sum: 1\r\nX-More: 2\r\n\r\n",
		"GET / HTTP/1.0\r\n\r\n",
	}
	random := rand.New(rand.NewPCG(6, 6))
	for range 200 {
		target := "/"
		for range random.IntN(6) {
			const alphabet = "a/?=&+;:@!$'()*,[]~._-"
			target += []string{string(alphabet[random.IntN(len(alphabet))]), "%41", "%2f", "b"}[random.IntN(10)%4]
		}
		requests = append(requests, head("GET "+target))
	}
	compare(t, describe, requests...)
}
