package compat

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-chi/chi/v5"
	"github.com/go-chi/chi/v5/middleware"

	"sixphase"
)

func app() http.Handler {
	r := chi.NewRouter()
	r.Use(middleware.RequestID, middleware.Recoverer, middleware.GetHead, middleware.Compress(5),
		middleware.Timeout(time.Minute), middleware.RequestSize(1<<20))
	r.Route("/users/{name}", func(r chi.Router) {
		r.Get("/", func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Type", "application/json")
			fmt.Fprintf(w, `{"name":%q,"page":%q}`, chi.URLParam(r, "name"), r.FormValue("page"))
		})
		r.Post("/notes", func(w http.ResponseWriter, r *http.Request) {
			body, err := io.ReadAll(r.Body)
			if err != nil {
				http.Error(w, err.Error(), http.StatusRequestEntityTooLarge)
				return
			}
			w.WriteHeader(http.StatusCreated)
			w.Write(body)
		})
	})
	r.Get("/files/*", func(w http.ResponseWriter, r *http.Request) { io.WriteString(w, chi.URLParam(r, "*")) })
	r.Get("/events", func(w http.ResponseWriter, r *http.Request) {
		wrapped := middleware.NewWrapResponseWriter(w, r.ProtoMajor)
		for i := range 3 {
			fmt.Fprintf(wrapped, "data: %d\n\n", i)
			wrapped.(http.Flusher).Flush()
		}
	})
	r.Post("/pid", func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		fmt.Fprintf(w, "%d %s", os.Getpid(), body)
	})
	return r
}

// As a worker, the test program is an ordinary chi program.
func TestMain(m *testing.M) {
	if sixphase.WorkerID() == 0 {
		os.Exit(m.Run())
	}
	if err := sixphase.ListenAndServe("127.0.0.1:0", app()); err != http.ErrServerClosed {
		panic(err)
	}
}

func ask(client *http.Client, method, url, body string) (string, error) {
	request, err := http.NewRequest(method, url, strings.NewReader(body))
	if err != nil {
		return "", err
	}
	response, err := client.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	h := response.Header
	return fmt.Sprintln(response.StatusCode, response.Uncompressed, h["Content-Type"], h["Vary"]) + string(text), err
}

func compareWithNetHTTP(t *testing.T, url string) {
	reference := httptest.NewServer(app())
	defer reference.Close()
	client := &http.Client{Transport: &http.Transport{}}
	defer client.CloseIdleConnections()
	for _, c := range [][3]string{
		{"GET", "/users/ada?page=2"}, {"GET", "/users/a%2Fb"}, {"HEAD", "/files/x"}, {"DELETE", "/users/ada"},
		{"POST", "/users/ada/notes", "note"}, {"POST", "/users/ada/notes", strings.Repeat("n", 300_000)},
		{"GET", "/files/a/b.txt"}, {"GET", "/events"}, {"GET", "/nothing"},
	} {
		want, wantErr := ask(client, c[0], reference.URL+c[1], c[2])
		got, err := ask(client, c[0], url+c[1], c[2])
		if got != want || err != nil || wantErr != nil {
			t.Errorf("%s %s: got %.200q (%v), want %.200q (%v)", c[0], c[1], got, err, want, wantErr)
		}
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestChiAlone(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	server := &sixphase.Server{Handler: app()}
	go server.Serve(listener)
	defer server.Close()
	compareWithNetHTTP(t, "http://"+listener.Addr().String())
}

func TestChiWorkersLoseNoRequestInReloads(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	loop, err := sixphase.NewLoop()
	check(t, err)
	defer loop.Close()
	// Without the setting, a program built with -race waits a second as it exits.
	command := &sixphase.Command{Env: map[string]string{"GORACE": "atexit_sleep_ms=0"}}
	cluster, err := loop.NewCluster(sixphase.ClusterOptions{Command: command})
	check(t, err)
	var url string
	var exits []any
	cluster.Once("listening", func(args ...any) { url = fmt.Sprintf("http://%s:%d", args[1], args[2]) })
	cluster.On("exit", func(args ...any) { exits = append(exits, args[1]) })
	check(t, cluster.Scale(2))
	loop.Start()
	check(t, cluster.WaitStarted(ctx))
	compareWithNetHTTP(t, url)

	var clients sync.WaitGroup
	var over atomic.Bool
	defer clients.Wait()
	defer over.Store(true)
	for range 8 {
		clients.Add(1)
		go func() {
			defer clients.Done()
			// Go's client never retries a POST that it has sent.
			client := &http.Client{Transport: &http.Transport{}}
			defer client.CloseIdleConnections()
			for i := 0; !over.Load(); i++ {
				got, err := ask(client, "POST", url+"/pid", fmt.Sprint(i))
				if err != nil || !strings.HasPrefix(got, "200") || !strings.HasSuffix(got, fmt.Sprint(" ", i)) {
					t.Errorf("request %d: got %q, %v", i, got, err)
					return
				}
			}
		}()
	}
	for range 3 {
		check(t, cluster.Reload(ctx))
	}
	over.Store(true)
	clients.Wait()
	check(t, cluster.Stop(ctx))
	if got := fmt.Sprint(exits); got != "[0 0 0 0 0 0 0 0]" {
		t.Errorf("the workers exited with %s", got)
	}
}
