package sixphase_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log"
	"net"
	"net/http"
	"os"
	"time"

	"sixphase"
)

func newLoop() *sixphase.Loop {
	loop, err := sixphase.NewLoop()
	if err != nil {
		log.Fatal(err)
	}
	return loop
}

// fetch prints the answer of a server, and then shuts it down.
func fetch(server *sixphase.Server, addr net.Addr, path string) {
	response, err := http.Get("http://" + addr.String() + path)
	if err != nil {
		log.Fatal(err)
	}
	io.Copy(os.Stdout, response.Body)
	http.DefaultClient.CloseIdleConnections()
	server.Shutdown(context.Background())
}

func ExampleServer() {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /hello/{name}", func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintln(w, "Hello,", r.PathValue("name"))
	})
	server := &sixphase.Server{Addr: "127.0.0.1:0", Handler: mux}
	server.OnListen = func(addr net.Addr) { go fetch(server, addr, "/hello/Ada") }
	fmt.Println(server.ListenAndServe())
	// Output:
	// Hello, Ada
	// http: Server closed
}

func ExampleNativeHandler() {
	server := &sixphase.Server{Addr: "127.0.0.1:0", Native: func(x sixphase.Exchange) {
		x.AddHeader("content-type", "text/plain")
		x.WriteString("You asked for ")
		x.Write(x.Path())
	}}
	server.OnListen = func(addr net.Addr) { go fetch(server, addr, "/tea") }
	server.ListenAndServe()
	// Output: You asked for /tea
}

func ExampleLoop_Run() {
	loop := newLoop()
	defer loop.Close()
	loop.SetImmediate(func() {
		loop.SetTimeout(time.Millisecond, func() { fmt.Println("timeout") })
		loop.NextTick(func() { fmt.Println("tick") })
		fmt.Println("immediate")
	})
	if err := loop.Run(context.Background()); err != nil {
		log.Fatal(err)
	}
	// Output:
	// immediate
	// tick
	// timeout
}

func ExampleEmitter() {
	emitter, _ := sixphase.NewEmitter()
	defer emitter.Close()
	emitter.Once("order", func(args ...any) { fmt.Println("first order:", args[0]) })
	fmt.Println(emitter.Emit("order", 42))
	fmt.Println(emitter.Emit("order", 43))
	// Output:
	// first order: 42
	// true <nil>
	// false <nil>
}

func ExampleLoop_ReadFile() {
	loop := newLoop()
	defer loop.Close()
	_, err := loop.ReadFile(context.Background(), "/no/such/file")
	fmt.Println(errors.Is(err, fs.ErrNotExist))
	// Output: true
}

func ExampleLoop_PBKDF2() {
	loop := newLoop()
	defer loop.Close()
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	key, err := loop.PBKDF2(ctx, "sha1", []byte("password"), []byte("salt"), 4096, 20)
	fmt.Printf("%x %v\n", key, err)
	// Output: 4b007901b765489abead49d926f721d065a429c1 <nil>
}

func ExampleLoop_Compress() {
	loop, ctx := newLoop(), context.Background()
	defer loop.Close()
	packed, _ := loop.Compress(ctx, sixphase.Gzip, sixphase.DefaultLevel, []byte("there and back"))
	text, err := loop.Decompress(ctx, sixphase.Gzip, 1024, packed)
	fmt.Println(string(text), err)
	// Output: there and back <nil>
}

func ExampleLoop_Listen() {
	loop, ctx := newLoop(), context.Background()
	defer loop.Close()
	server, err := loop.Listen(ctx, "127.0.0.1:0")
	if err != nil {
		log.Fatal(err)
	}
	go func() {
		if stream, err := server.AcceptStream(ctx); err == nil {
			stream.Pipe(ctx, stream)
		}
	}()
	client, err := loop.Dial(ctx, server.Addr().String())
	if err != nil {
		log.Fatal(err)
	}
	io.WriteString(client, "echo")
	client.CloseWrite()
	io.Copy(os.Stdout, client)
	// Output: echo
}

func ExampleLoop_Spawn() {
	loop := newLoop()
	defer loop.Close()
	child, err := loop.Spawn(sixphase.Command{Path: "echo", Args: []string{"from a child"}, Stdout: sixphase.StdioPipe})
	if err != nil {
		log.Fatal(err)
	}
	io.Copy(os.Stdout, child.Stdout)
	fmt.Println(child.Wait(context.Background()))
	// Output:
	// from a child
	// exit status 0 <nil>
}

func ExampleLoop_Submit() {
	loop := newLoop()
	defer loop.Close()
	sum := 0
	err := loop.Submit(context.Background(), func(ctx context.Context) error {
		for n := 1; n <= 100 && ctx.Err() == nil; n++ {
			sum += n
		}
		return ctx.Err()
	})
	fmt.Println(sum, err)
	// Output: 5050 <nil>
}
