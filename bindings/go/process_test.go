package sixphase

import (
	"context"
	"fmt"
	"io"
	"math"
	"net"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"
)

func init() {
	ctx := context.Background()
	roles["echo"] = func() {
		channel := must(must(NewLoop()).ParentChannel())
		for {
			message, file, err := channel.ReceiveFile(ctx)
			if err != nil {
				return
			}
			if file != nil {
				fmt.Fprint(file, message)
				file.Close()
			}
			channel.Send(ctx, message)
		}
	}
	roles["member"] = func() {
		l := must(NewLoop())
		member := must(l.Member())
		member.On("message", func(args ...any) { member.Broadcast(ctx, "from", []any{WorkerID(), args[0]}) })
		member.On("broadcast", func(args ...any) {
			if args[0] == "leave" {
				member.Withdraw(false)
			}
		})
		member.Ready()
		l.Run(ctx)
	}
	roles["late member"] = func() {
		l := must(NewLoop())
		server := must(l.Listen(ctx, "unix:late"))
		conn := must(server.Accept())
		io.WriteString(conn, "accepted")
		server.Accept()
		fmt.Fprint(conn, isClosed(must(l.Member()).Stopping()))
	}
	// The first server to return ends the program, as with log.Fatal(ListenAndServe(...)).
	roles["two servers"] = func() {
		stopping := make(chan struct{})
		slow := &Server{Addr: "unix:slow", Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			w.(http.Flusher).Flush()
			<-stopping
			time.Sleep(100 * time.Millisecond)
			io.WriteString(w, "whole")
		})}
		slow.RegisterOnShutdown(func() { close(stopping) })
		listening := make(chan struct{})
		slow.OnListen = func(net.Addr) { close(listening) }
		go slow.ListenAndServe()
		<-listening
		ListenAndServe("unix:idle", nil)
	}
}

func TestAChildHasItsPipesFolderAndEnvironment(t *testing.T) {
	l, ctx := testLoop(t)
	t.Setenv("HIDDEN", "seen")
	p := must(l.Spawn(Command{
		Path: "sh", Args: []string{"-c", `cat; echo "$1 $GIVEN[$HIDDEN] $PWD" >&2; exit 3`, "sh", "$(text)"}, Dir: "/",
		Env: map[string]string{"GIVEN": "given"}, UnsetEnv: []string{"HIDDEN"},
		Stdin: StdioPipe, Stdout: StdioPipe, Stderr: StdioStdout,
	}))
	must(io.WriteString(p.Stdin, "in "))
	ok(t, p.Stdin.Close())
	// Go's own children are not disturbed, and do not disturb ours.
	ok(t, exec.Command("true").Run())
	equal(t, must(p.Wait(ctx)), ExitStatus{Code: 3})
	equal(t, string(must(io.ReadAll(p.Stdout))), "in $(text) given[] /\n")
	is(t, p.Signal(syscall.SIGTERM), ErrClosed)
	is(t, errOf(l.Spawn(Command{Path: "no-such-program"})), os.ErrNotExist)
	is(t, errOf(l.Spawn(Command{Path: "true", Args: []string{"a\x00b"}})), ErrInvalid)
}

func TestASignalEndsAChild(t *testing.T) {
	l, ctx := testLoop(t)
	p := must(l.Spawn(Command{Path: "sleep", Args: []string{"60"}, Session: true, Stdout: StdioNull, Stderr: StdioFile(os.Stderr)}))
	ok(t, p.SignalGroup(syscall.SIGTERM))
	equal(t, must(p.Wait(ctx)).String(), "signal: terminated")
}

func TestMessagesAndDescriptorsCrossAChannel(t *testing.T) {
	l, ctx := testLoop(t)
	command := child("echo")
	command.Channel = true
	p := must(l.Spawn(command))
	for _, c := range [][2]any{
		{nil, nil}, {true, true}, {int8(-5), -5}, {uint(7), 7}, {float32(1.5), 1.5}, {"é", "é"}, {"", ""},
		{noise(2 << 20), noise(2 << 20)}, {[]string{"a"}, []any{"a"}}, {map[int]bool{1: false}, map[any]any{1: false}},
		{map[string]any{"k": []any{nil, []byte{}}}, map[string]any{"k": []any{nil, []byte{}}}},
	} {
		ok(t, p.Channel.Send(ctx, c[0]))
		equal(t, must(p.Channel.Receive(ctx)), c[1])
	}
	endless := []any{nil, nil}
	endless[0], endless[1] = endless, endless
	is(t, p.Channel.Send(ctx, endless), syscall.EMSGSIZE)
	is(t, p.Channel.Send(ctx, struct{}{}), ErrInvalid)
	is(t, p.Channel.Send(ctx, "\xff"), ErrInvalid)
	is(t, p.Channel.Send(ctx, uint64(math.MaxUint64)), ErrRange)

	reader, writer, _ := os.Pipe()
	defer reader.Close()
	ok(t, p.Channel.SendFile(ctx, "by the pipe", writer))
	writer.Close()
	equal(t, must(p.Channel.Receive(ctx)), "by the pipe")
	equal(t, string(must(io.ReadAll(reader))), "by the pipe")
	ok(t, p.Signal(syscall.SIGKILL))
	is(t, errOf(p.Channel.Receive(ctx)), io.EOF)
}

func TestAPrimaryAndItsMembers(t *testing.T) {
	l, ctx := testLoop(t)
	is(t, errOf(l.Member()), syscall.ENOTCONN)
	command := child("member")
	c := must(l.NewCluster(ClusterOptions{Command: &command, ReadyWhen: ReadyCalled}))
	heard := make(chan []any, 1)
	c.On("broadcast", func(args ...any) { heard <- args })
	ok(t, c.Scale(2))
	l.Start()
	ok(t, c.WaitStarted(ctx))
	workers := c.Workers()
	second := workers[1]
	equal(t, []int{c.Size(), len(workers), second.ID, second.Slot, must(second.Process()).Pid}, []int{2, 2, 2, 1, second.Pid})
	equal(t, second.Stats().State, WorkerReady)
	ok(t, second.Send(ctx, "hello"))
	args := receive(t, heard)
	equal(t, args[0] == second, true)
	equal(t, args[1:], []any{"from", []any{2, "hello"}})

	client := http.Client{Transport: &http.Transport{DisableKeepAlives: true}}
	response := must(client.Get(fmt.Sprintf("http://%s/ready", must(c.Monitor(ctx, "127.0.0.1:0")))))
	response.Body.Close()
	equal(t, response.StatusCode, 200)

	ok(t, c.SetCommand(Command{Path: "false"}))
	is(t, c.Reload(ctx), ErrWorker)
	ok(t, second.Withdraw(false))
	equal(t, must(second.Wait(ctx)).Success(), true)
	ok(t, c.Broadcast(ctx, "leave", nil))
	equal(t, must(workers[0].Wait(ctx)).Success(), true)
	ok(t, c.Stop(ctx))
}

func TestAMemberThatIsGotLateKnowsThatItIsStopping(t *testing.T) {
	l, ctx := testLoop(t)
	t.Chdir(t.TempDir())
	command := child("late member")
	c := must(l.NewCluster(ClusterOptions{Command: &command}))
	ok(t, c.Scale(1))
	l.Start()
	ok(t, c.WaitStarted(ctx))
	conn := must(net.Dial("unix", "late"))
	defer conn.Close()
	must(io.ReadFull(conn, make([]byte, len("accepted"))))
	ok(t, c.Stop(ctx))
	equal(t, string(must(io.ReadAll(conn))), "true")
}

func TestABrokenProgramFailsTheStart(t *testing.T) {
	l, ctx := testLoop(t)
	c := must(l.NewCluster(ClusterOptions{Command: &Command{Path: "false"}}))
	ok(t, c.Scale(2))
	is(t, c.WaitStarted(ctx), ErrWorker)
}

func TestAWorkersServersAllDrainBeforeOneReturns(t *testing.T) {
	l, ctx := testLoop(t)
	t.Chdir(t.TempDir())
	command := child("two servers")
	c := must(l.NewCluster(ClusterOptions{Command: &command}))
	listening := make(chan struct{}, 2)
	c.On("listening", func(...any) { listening <- struct{}{} })
	ok(t, c.Scale(1))
	l.Start()
	receive(t, listening)
	receive(t, listening)
	conn := must(net.Dial("unix", "slow"))
	defer conn.Close()
	io.WriteString(conn, "GET / HTTP/1.0\r\n\r\n")
	must(conn.Read(make([]byte, 1)))
	go c.Stop(ctx)
	if rest := string(must(io.ReadAll(conn))); !strings.HasSuffix(rest, "whole") {
		t.Errorf("got %q", rest)
	}
}

func TestSystemdIsNotified(t *testing.T) {
	path := t.TempDir() + "/n"
	socket := must(net.ListenPacket("unixgram", path))
	defer socket.Close()
	t.Setenv("NOTIFY_SOCKET", path)
	equal(t, must(NotifySystemd("READY=1")), true)
	state := make([]byte, 64)
	n, _, _ := socket.ReadFrom(state)
	equal(t, string(state[:n]), "READY=1")
}
