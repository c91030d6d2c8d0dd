package sixphase

import (
	"bytes"
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"syscall"
	"testing"
	"time"
)

func noise(size int) []byte {
	data := make([]byte, size)
	rand.NewChaCha8([32]byte{6}).Read(data)
	return data
}

func sameBytes(t *testing.T, got, want []byte) {
	t.Helper()
	if !bytes.Equal(got, want) {
		t.Errorf("got %d bytes that differ from the %d wanted", len(got), len(want))
	}
}

func connectedPair(t *testing.T, address string) (client, served *Stream) {
	l, ctx := testLoop(t)
	server := must(l.Listen(ctx, address))
	if server.Addr().Network() == "tcp" {
		address = server.Addr().String()
	}
	client, served = must(l.Dial(ctx, address)), must(server.AcceptStream(ctx))
	// The connections outlive the listener.
	ok(t, server.Close())
	is(t, errOf(server.Accept()), net.ErrClosed)
	return client, served
}

func TestEchoWithHalfClose(t *testing.T) {
	for name, address := range map[string]string{"tcp": "127.0.0.1:0", "unix": "unix:" + t.TempDir() + "/s"} {
		t.Run(name, func(t *testing.T) {
			client, served := connectedPair(t, address)
			equal(t, client.RemoteAddr().String(), served.LocalAddr().String())
			sent := noise(8 << 20)
			go func() { io.Copy(served, served); served.Close() }()
			go func() { client.Write(sent); client.CloseWrite() }()
			sameBytes(t, must(io.ReadAll(client)), sent)
		})
	}
}

func TestAWriterWaitsForItsReaderUntilItsDeadline(t *testing.T) {
	client, served := connectedPair(t, "127.0.0.1:0")
	must(client.Write([]byte("x")))
	must(served.Read(make([]byte, 1)))
	ok(t, client.SetWriteDeadline(time.Now().Add(200*time.Millisecond)))
	n, err := client.Write(make([]byte, 256<<20))
	is(t, err, os.ErrDeadlineExceeded)
	if client.Queued() > maxPartBytes {
		t.Errorf("%d bytes are queued", client.Queued())
	}
	ok(t, client.CloseWrite())
	equal(t, must(io.Copy(io.Discard, served)), int64(n))
}

func TestADeadlineOrACloseEndsARead(t *testing.T) {
	client, served := connectedPair(t, "127.0.0.1:0")
	results := make(chan error)
	read := func() { results <- errOf(client.Read(make([]byte, 1))) }
	go read()
	ok(t, client.SetReadDeadline(time.Now().Add(5*time.Millisecond)))
	equal(t, receive(t, results).(net.Error).Timeout(), true)
	ok(t, client.SetReadDeadline(time.Time{}))
	go read()
	must(served.Write([]byte("x")))
	ok(t, receive(t, results))
	go read()
	ok(t, client.Close())
	is(t, receive(t, results), net.ErrClosed)
}

// trickle writes data in parts of many sizes, and lets a reader get ahead between them.
func trickle(w io.Writer, data []byte) {
	chance := rand.New(rand.NewPCG(1, 2))
	for len(data) > 0 {
		n, err := w.Write(data[:min(len(data), 1+chance.IntN(8000))])
		if err != nil {
			return
		}
		data = data[n:]
		time.Sleep(time.Duration(chance.IntN(100)) * time.Microsecond)
	}
}

// readImpatiently reads to the end, with deadlines that often pass just as bytes come.
func readImpatiently(r io.Reader, setDeadline func(time.Time) error) (all []byte) {
	chance := rand.New(rand.NewPCG(3, 4))
	for wait := time.Microsecond; ; {
		setDeadline(time.Now().Add(wait))
		p := make([]byte, 1+chance.IntN(8000))
		n, err := r.Read(p)
		if all = append(all, p[:n]...); err == nil {
			wait = time.Duration(1+chance.IntN(50)) * time.Microsecond
		} else if wait *= 2; !errors.Is(err, os.ErrDeadlineExceeded) || wait > patience {
			return all
		}
	}
}

func TestReadsThatTimeOutLoseNothing(t *testing.T) {
	sent := noise(400_000)
	t.Run("stream", func(t *testing.T) {
		client, served := connectedPair(t, "127.0.0.1:0")
		client.Loop().Start()
		go func() { trickle(client, sent); client.CloseWrite() }()
		sameBytes(t, readImpatiently(served, served.SetReadDeadline), sent)
	})
	t.Run("body", func(t *testing.T) {
		got := make(chan []byte, 1)
		c := dial(t, serveFunc(t, func(w http.ResponseWriter, r *http.Request) {
			got <- readImpatiently(r.Body, http.NewResponseController(w).SetReadDeadline)
		}))
		trickle(c.send(head("POST /", "Content-Length: 400000")), sent)
		sameBytes(t, receive(t, got), sent)
	})
}

func TestReadsSideBySideShareTheBytes(t *testing.T) {
	client, served := connectedPair(t, "127.0.0.1:0")
	const readers, size = 4, 200_000
	counts := make(chan int)
	for range readers {
		go func() { counts <- bytes.Count(must(io.ReadAll(served)), []byte("x")) }()
	}
	trickle(client, bytes.Repeat([]byte("x"), size))
	ok(t, client.CloseWrite())
	total := 0
	for range readers {
		total += receive(t, counts)
	}
	equal(t, total, size)
}

func TestCloseKeepsWhatACallbackWrote(t *testing.T) {
	client, served := connectedPair(t, "127.0.0.1:0")
	sent := noise(8 << 20)
	ok(t, client.Loop().Do(func() { client.Write(sent); client.Close() }))
	sameBytes(t, must(io.ReadAll(served)), sent)
}

func TestAResetIsAnErrorNotAnEnd(t *testing.T) {
	client, served := connectedPair(t, "127.0.0.1:0")
	ok(t, served.Control(func(fd uintptr) {
		syscall.SetsockoptLinger(int(fd), syscall.SOL_SOCKET, syscall.SO_LINGER, &syscall.Linger{Onoff: 1})
	}))
	ok(t, served.Abort())
	is(t, errOf(io.ReadAll(client)), syscall.ECONNRESET)
	is(t, errOf(client.Write([]byte("x"))), syscall.ECONNRESET)
}

func TestBytesInsideAStructWithPointersCanBeWritten(t *testing.T) {
	client, served := connectedPair(t, "127.0.0.1:0")
	holder := &struct {
		other *int
		bytes [4]byte
	}{new(int), [4]byte{1, 2, 3, 4}}
	must(client.Write(holder.bytes[:]))
	client.Close()
	sameBytes(t, must(io.ReadAll(served)), holder.bytes[:])
}

func TestBadAddressesNameTheCause(t *testing.T) {
	l, ctx := testLoop(t)
	server := must(l.Listen(ctx, "127.0.0.1:0"))
	address := server.Addr().String()
	equal(t, errOf(l.Listen(ctx, address)).Error(), "cannot listen on "+address+": address in use")
	is(t, errOf(l.Dial(ctx, "unix:"+t.TempDir()+"/none")), os.ErrNotExist)
	for _, bad := range []string{"8000", "127.0.0.1:65536", "127.0.0.1:-1", "unix:a\x00b"} {
		is(t, errOf(l.Listen(ctx, bad)), ErrInvalid)
	}
	if host, _, _ := splitLocalAddress("", ":80"); !net.ParseIP(host).IsUnspecified() {
		t.Errorf(`":80" is %q, not every interface`, host)
	}
}

func TestNetHTTPRunsOnOurListenerAndConnections(t *testing.T) {
	l, ctx := testLoop(t)
	listener := must(l.Listen(ctx, "127.0.0.1:0"))
	server := &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Write(must(io.ReadAll(r.Body)))
	})}
	go server.Serve(listener)
	defer server.Close()
	client := http.Client{Transport: &http.Transport{
		DialContext: func(ctx context.Context, _, address string) (net.Conn, error) { return l.Dial(ctx, address) },
	}}
	for _, size := range []int{1, 1 << 20, 10} {
		response := must(client.Post("http://"+listener.Addr().String(), "", bytes.NewReader(noise(size))))
		sameBytes(t, must(io.ReadAll(response.Body)), noise(size))
	}
}

func TestAServerAdoptsAStreamMadeOfASocket(t *testing.T) {
	l, ctx := testLoop(t)
	listener := must(net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)}))
	defer listener.Close()
	server := must(l.NewNetServer(ListenOptions{MaxConnections: 8}))
	ok(t, server.ListenOn(ctx, listener))
	conn := must(net.Dial("tcp", server.Addr().String())).(*net.TCPConn)
	defer conn.Close()
	must(server.AcceptStream(ctx))
	opened := must(l.OpenStream(conn))
	ok(t, server.Adopt(opened))
	equal(t, must(server.AcceptStream(ctx)) == opened, true)
	equal(t, server.Connections(), 2)
	ok(t, server.Stop(0))
	ok(t, server.WaitClosed(ctx))
}

func TestAPipeTakesOverFromReadAndCanBeCancelled(t *testing.T) {
	l, ctx := testLoop(t)
	in, source, _ := l.StreamPair()
	destination, out, _ := l.StreamPair()
	must(in.Write([]byte("abc")))
	must(source.Read(make([]byte, 1)))
	cancelled, cancel := context.WithCancel(ctx)
	cancel()
	n, err := destination.PipeKeepingOpen(cancelled, source)
	is(t, err, context.Canceled)
	must(in.Write([]byte("def")))
	ok(t, in.CloseWrite())
	go func() { equal(t, n+must(destination.Pipe(ctx, source)), 5); destination.Close() }()
	equal(t, string(must(io.ReadAll(out))), "bcdef")
	ok(t, destination.Loop().Do(func() { out.Close() }))
	ok(t, destination.WaitClosed(ctx))
}

func TestDatagramsKeepTheirBoundsAndSenders(t *testing.T) {
	l, _ := testLoop(t)
	ours := must(l.ListenUDP("127.0.0.1:0", UDPOptions{TTL: 9, NoMulticastLoop: true}))
	theirs := must(net.ListenPacket("udp", "127.0.0.1:0"))
	defer theirs.Close()
	buffer := make([]byte, 16)
	for _, text := range []string{"one", "", "three"} {
		must(theirs.WriteTo([]byte(text), ours.LocalAddr()))
		n, from, err := ours.ReadFrom(buffer)
		ok(t, err)
		must(ours.WriteTo(buffer[:n], from))
		n, _, _ = theirs.ReadFrom(buffer)
		equal(t, string(buffer[:n]), text)
	}
	is(t, errOf(ours.WriteTo(buffer, nil)), syscall.EDESTADDRREQ)
	ok(t, ours.Connect(theirs.LocalAddr()))
	equal(t, ours.RemoteAddr().String(), theirs.LocalAddr().String())
	is(t, errOf(ours.WriteTo(make([]byte, 70000), nil)), syscall.EMSGSIZE)
	is(t, ours.JoinGroup("239.1.2.3", "nosuch0"), syscall.ENODEV)
	is(t, errOf(l.ListenUDP("127.0.0.1:0", UDPOptions{TTL: 256})), ErrRange)
	ours.SetDeadline(time.Now())
	_, _, err := ours.ReadFrom(buffer)
	is(t, err, os.ErrDeadlineExceeded)
}
