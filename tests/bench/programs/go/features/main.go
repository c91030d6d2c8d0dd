// Go's side of features.c. usage: features sixphase|usual WORK SIZE LANES SUBJECT
package main

import (
	"bytes"
	"compress/gzip"
	"context"
	"crypto/pbkdf2"
	"crypto/sha256"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"os/exec"
	"strconv"
	"sync"
	"syscall"
	"time"

	"github.com/gorilla/websocket"

	"sixphase"
)

var (
	ours      = os.Args[1] == "sixphase"
	size      = must(strconv.Atoi(os.Args[3]))
	laneCount = must(strconv.Atoi(os.Args[4]))
	subject   = os.Args[5]
	data, _   = os.ReadFile(subject)
	ctx       = context.Background()
	loop      *sixphase.Loop
)

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func check(good bool) {
	if !good {
		log.Fatal("a wrong result")
	}
}

func either[T any](with, without T) T {
	if ours {
		return with
	}
	return without
}

// A work does an operation count times in each lane.
type work func(count int)

func lanes(with, without func(lane int) (good bool)) work {
	operation := either(with, without)
	return func(count int) {
		var all sync.WaitGroup
		for lane := range laneCount {
			all.Go(func() {
				for range count {
					check(operation(lane))
				}
			})
		}
		all.Wait()
	}
}

// Go has no usual emitter, so the other side is the map under a mutex that people write.
func emit() work {
	var total int
	var mutex sync.Mutex
	emitter, listeners := must(sixphase.NewEmitter()), map[string][]func(...any){}
	for range size {
		listener := func(args ...any) { total += args[0].(int) }
		must(emitter.On("data", listener))
		listeners["data"] = append(listeners["data"], listener)
	}
	emit := either(emitter.Emit, func(name string, args ...any) (bool, error) {
		mutex.Lock()
		snapshot := listeners[name]
		mutex.Unlock()
		for _, listener := range snapshot {
			listener(args...)
		}
		return true, nil
	})
	return func(count int) {
		total = 0
		for range count {
			must(emit("data", 1))
		}
		check(total == count*size)
	}
}

func timer() work {
	never := func() { check(false) }
	for i := range size {
		if delay := time.Duration(100+i*7919%1000) * time.Second; ours {
			must(loop.SetTimeout(delay, never))
		} else {
			time.AfterFunc(delay, never)
		}
	}
	return lanes(
		func(int) bool { return must(loop.SetTimeout(600*time.Second, never)).Stop() },
		func(int) bool { return time.AfterFunc(600*time.Second, never).Stop() })
}

func post() work {
	queue := make(chan func(), 1024)
	go func() {
		for fn := range queue {
			fn()
		}
	}()
	post := either(loop.Post, func(fn func()) error { queue <- fn; return nil })
	return func(count int) {
		total, done := 0, make(chan struct{})
		for range count {
			check(post(func() { total++ }) == nil)
		}
		post(func() { close(done) })
		<-done
		check(total == count)
	}
}

func compress() work {
	writers := make([]gzip.Writer, laneCount)
	for lane := range writers {
		writers[lane] = *gzip.NewWriter(nil)
	}
	return lanes(
		func(int) bool { return len(must(loop.Compress(ctx, sixphase.Gzip, 6, data))) < size },
		func(lane int) bool {
			var packed bytes.Buffer
			writers[lane].Reset(&packed)
			must(writers[lane].Write(data))
			return writers[lane].Close() == nil && packed.Len() < size
		})
}

func resolve() work {
	name := func(lane int) string { return fmt.Sprintf("%d.%d.test.", lane, size) }
	with := must(loop.NewResolver(subject))
	without := net.Resolver{PreferGo: true, Dial: func(context.Context, string, string) (net.Conn, error) {
		return net.Dial("udp", subject)
	}}
	return lanes(
		func(lane int) bool { return len(must(with.Resolve(ctx, name(lane), sixphase.TypeA))) == size },
		func(lane int) bool { return len(must(without.LookupNetIP(ctx, "ip4", name(lane)))) == size })
}

func echo() work {
	listener := either[net.Listener](must(loop.Listen(ctx, "127.0.0.1:0")), must(net.Listen("tcp", "127.0.0.1:0")))
	clients, replies := make([]net.Conn, laneCount), make([]byte, laneCount*size)
	for lane := range clients {
		if ours {
			clients[lane] = must(loop.Dial(ctx, listener.Addr().String()))
		} else {
			clients[lane] = must(net.Dial("tcp", listener.Addr().String()))
		}
		go func(peer net.Conn, buffer []byte) {
			for {
				must(peer.Write(buffer[:must(peer.Read(buffer))]))
			}
		}(must(listener.Accept()), make([]byte, 64<<10))
	}
	ask := func(lane int) bool {
		must(clients[lane].Write(data))
		return must(io.ReadFull(clients[lane], replies[lane*size:][:size])) == size
	}
	return lanes(ask, ask)
}

func child(int) bool {
	cat := must(loop.Spawn(sixphase.Command{Path: "cat", Args: []string{subject}, Stdout: sixphase.StdioPipe}))
	defer cat.Stdout.Close()
	var output bytes.Buffer
	return must(output.ReadFrom(cat.Stdout)) == int64(size) && must(cat.Wait(ctx)).Success()
}

func echoBody(w http.ResponseWriter, r *http.Request) {
	body := make([]byte, r.ContentLength)
	io.ReadFull(r.Body, body)
	w.Header().Set("Content-Type", "text/plain")
	w.Header().Set("Content-Length", strconv.Itoa(len(body)))
	w.Write(body)
}

func ourSocket(w http.ResponseWriter, _ *http.Request) {
	socket := must(sixphase.AcceptWebSocket(w))
	defer socket.Close()
	for {
		if kind, message, err := socket.Receive(ctx); err != nil || socket.Send(ctx, kind, message) != nil {
			return
		}
	}
}

func usualSocket(w http.ResponseWriter, r *http.Request) {
	socket := must((&websocket.Upgrader{}).Upgrade(w, r, nil))
	defer socket.Close()
	for {
		if kind, message, err := socket.ReadMessage(); err != nil || socket.WriteMessage(kind, message) != nil {
			return
		}
	}
}

func serve() work {
	address := "127.0.0.1:" + os.Getenv("PORT")
	http.HandleFunc("/", echoBody)
	http.HandleFunc("/socket", either(ourSocket, usualSocket))
	http.Handle("/files/", http.StripPrefix("/files", http.FileServer(http.Dir(subject))))
	server := sixphase.Server{Addr: address, Mounts: []sixphase.Mount{{Prefix: "/files", Dir: subject}}}
	log.Fatal(either(server.ListenAndServe, (&http.Server{Addr: address}).ListenAndServe)())
	return nil
}

func pair(with, without func(lane int) bool) func() work {
	return func() work { return lanes(with, without) }
}

var works = map[string]func() work{
	"emit": emit, "timer": timer, "post": post, "gzip": compress, "resolve": resolve, "echo": echo, "serve": serve,
	"pool": pair(
		func(int) bool { return loop.Submit(ctx, func(context.Context) error { return nil }) == nil },
		func(int) bool { done := make(chan bool); go func() { done <- true }(); return <-done }),
	"read": pair(
		func(int) bool { return len(must(loop.ReadFile(ctx, subject))) == size },
		func(int) bool { return len(must(os.ReadFile(subject))) == size }),
	"write": pair(
		func(lane int) bool {
			return loop.WriteFile(ctx, subject+strconv.Itoa(lane), data, sixphase.Truncate, 0o666) == nil
		},
		func(lane int) bool { return os.WriteFile(subject+strconv.Itoa(lane), data, 0o666) == nil }),
	"hash": pair(
		func(int) bool { return len(must(loop.Hash(ctx, "sha256", data))) == sha256.Size },
		func(int) bool { return sha256.Sum256(data) != [sha256.Size]byte{} }),
	"pbkdf2": pair(
		func(int) bool {
			return len(must(loop.PBKDF2(ctx, "sha256", []byte("password"), []byte("salt"), size, 32))) == 32
		},
		func(int) bool { return len(must(pbkdf2.Key(sha256.New, "password", []byte("salt"), size, 32))) == 32 }),
	"child": pair(child, func(int) bool { return len(must(exec.Command("cat", subject).Output())) == size }),
}

func cpuTime() int64 {
	var usage syscall.Rusage
	syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return usage.Utime.Nano() + usage.Stime.Nano()
}

func main() {
	loop = must(sixphase.DefaultLoop())
	run := works[os.Args[2]]()
	run(1)
	for count := 1; ; {
		before, began := cpuTime(), time.Now()
		run(count)
		elapsed := time.Since(began).Seconds()
		if elapsed > 0.025 {
			fmt.Println(float64(cpuTime()-before) / float64(count*laneCount))
			return
		}
		count = int(float64(count)*min(10, 0.035/elapsed)) + 1
	}
}
