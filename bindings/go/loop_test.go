package sixphase

import (
	"context"
	"errors"
	"io"
	"os"
	"reflect"
	"runtime"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

func TestEachKindOfCallbackRunsInItsPhase(t *testing.T) {
	l, ctx := testLoop(t)
	seen := map[string]Phase{}
	note := func(name string) func() { return func() { seen[name] = l.Phase() } }
	must(l.SetTimeout(0, note("timeout")))
	must(l.SetTimeoutAt(Now()+time.Millisecond, note("at")))
	must(l.SetPrepare(note("prepare")))
	must(l.SetImmediate(func() { l.NextTick(note("tick")) }))
	ok(t, l.Post(note("post")))
	ok(t, l.Queue(ctx, func(context.Context) error { return nil }, func(error) { note("done")() }))
	steps := 0
	must(l.Split(time.Microsecond, func() bool { steps++; note("split")(); return steps == 1000 }))
	ok(t, l.Run(ctx))
	equal(t, steps, 1000)
	equal(t, seen, map[string]Phase{
		"timeout": PhaseTimers, "at": PhaseTimers, "prepare": PhasePrepare, "tick": PhaseCheck,
		"post": PhasePoll, "done": PhasePoll, "split": PhaseCheck,
	})
}

func TestRunEndsByStopByContextAndByClose(t *testing.T) {
	l, ctx := testLoop(t)
	timer := must(l.SetTimeout(time.Hour, func() {}))
	go l.Stop()
	ok(t, l.Run(ctx))
	short, cancel := context.WithTimeout(ctx, 5*time.Millisecond)
	defer cancel()
	is(t, l.Run(short), context.DeadlineExceeded)
	equal(t, timer.HasRef(), true)
	l.Post(func() { is(t, l.Run(ctx), ErrBusy); go l.Close() })
	ok(t, l.Run(ctx))
	is(t, l.Run(ctx), ErrClosed)
}

func TestRunOnceWaitsAndRunNoWaitDoesNot(t *testing.T) {
	l, ctx := testLoop(t)
	far := must(l.SetTimeout(time.Hour, func() {}))
	equal(t, must(l.RunNoWait()), true)
	far.Stop()
	must(l.SetTimeout(20*time.Millisecond, func() {}))
	turns := 1
	for ; must(l.RunOnce(ctx)); turns++ {
	}
	if turns > 5 {
		t.Errorf("one timer took %d turns", turns)
	}
}

func TestAPanicEndsTheRunUnlessTheLoopHasAListener(t *testing.T) {
	l, ctx := testLoop(t)
	ran := false
	must(l.SetImmediate(func() { panic(io.ErrNoProgress) }))
	must(l.SetImmediate(func() { ran = true }))
	var panicked *PanicError
	if err := l.Run(ctx); !errors.As(err, &panicked) || !strings.Contains(string(panicked.Stack), t.Name()) {
		t.Fatal("got ", err)
	}
	is(t, panicked, io.ErrNoProgress)
	var heard error
	must(l.On("error", func(args ...any) { heard = args[0].(error) }))
	must(l.SetImmediate(func() { panic(io.EOF) }))
	ok(t, l.Run(ctx))
	is(t, heard, io.EOF)
	equal(t, ran, true)
}

func TestAnErrorThatNobodyListensToEndsTheRun(t *testing.T) {
	l, ctx := testLoop(t)
	taken := must(l.Listen(ctx, "127.0.0.1:0"))
	second := must(l.NewNetServer(ListenOptions{}))
	ok(t, l.Do(func() { second.Listen(ctx, taken.Addr().String()) }))
	is(t, l.Run(ctx), syscall.EADDRINUSE)
}

func TestGoexitInACallbackRetiresTheLoop(t *testing.T) {
	l := must(NewLoop())
	must(l.SetImmediate(runtime.Goexit))
	over := make(chan struct{})
	go func() { defer close(over); l.Run(context.Background()) }()
	receive(t, over)
	is(t, errOf(l.SetImmediate(func() {})), ErrClosed)
	ok(t, l.Close())
}

func TestStoppedTimersAndPostsAreReleasedOnce(t *testing.T) {
	l, ctx := testLoop(t)
	never := func() { t.Error("a stopped timer ran") }
	var own Timer
	own = must(l.SetInterval(0, func() { equal(t, own.Stop(), true) }))
	ok(t, l.Post(func() {
		l.NextTick(func() { equal(t, must(l.SetImmediate(never)).Stop(), true) })
		equal(t, must(l.SetTimeout(0, never)).Stop(), true)
	}))
	ok(t, l.Run(ctx))
	equal(t, own.Stop(), false)
	ok(t, l.Post(never))
}

func TestACallbackCannotWaitForItsLoop(t *testing.T) {
	l, ctx := testLoop(t)
	stream, _, _ := l.StreamPair()
	ok(t, l.Do(func() {
		is(t, errOf(l.Stat(ctx, ".")), ErrBusy)
		is(t, errOf(stream.Read(make([]byte, 1))), ErrBusy)
		is(t, l.Submit(ctx, func(context.Context) error { return nil }), ErrBusy)
		is(t, (&Server{Addr: "127.0.0.1:0", Loop: l}).ListenAndServe(), ErrBusy)
	}))
}

func TestManyGoroutinesShareALoopWhoeverTurnsIt(t *testing.T) {
	l, ctx := testLoop(t)
	const goroutines, rounds = 8, 100
	calls := 0
	var all sync.WaitGroup
	release := must(l.Hold())
	for range goroutines {
		all.Add(1)
		go func() {
			defer all.Done()
			next := 0
			for i := range rounds {
				l.Post(func() { equal(t, i, next); next++; calls++ })
				l.SetTimeout(0, func() { calls++ })
				must(l.Hash(ctx, "sha1", nil))
			}
		}()
	}
	go func() { all.Wait(); release() }()
	ok(t, l.Run(ctx))
	equal(t, calls, 2*goroutines*rounds)
}

func TestClosingReleasesAllAndWakesEveryWaiter(t *testing.T) {
	l, ctx := testLoop(t)
	never := func() { t.Error("a cancelled callback ran") }
	stream, _, _ := l.StreamPair()
	server := must(l.Listen(ctx, "127.0.0.1:0"))
	began, results := make(chan struct{}), make(chan error)
	go func() { results <- errOf(stream.Read(make([]byte, 1))) }()
	go func() { results <- errOf(server.Accept()) }()
	go func() {
		results <- l.Submit(ctx, func(ctx context.Context) error {
			close(began)
			// The close waits for this work, which goes on calling the loop meanwhile.
			for {
				if _, err := l.SetTimeout(time.Hour, never); err != nil {
					return err
				}
			}
		})
	}()
	receive(t, began)
	ok(t, l.Close())
	for range 3 {
		is(t, receive(t, results), ErrClosed)
	}
}

func TestCloseFromACallbackTakesEffectAfterTheTurn(t *testing.T) {
	l, ctx := testLoop(t)
	must(l.SetInterval(time.Hour, func() {}))
	must(l.SetImmediate(func() { ok(t, l.Close()) }))
	ok(t, l.Run(ctx))
	is(t, l.Post(func() {}), ErrClosed)
}

func TestTheCollectorClosesWhatIsDropped(t *testing.T) {
	releasesAll(t)
	descriptors := func() int { return len(must(os.ReadDir("/proc/self/fd"))) }
	must(NewLoop()).Close()
	before := descriptors()
	for range 20 {
		must(NewLoop())
		must(NewHash("sha1"))
		must(NewEmitter())
	}
	eventually(t, "the loops are closed", func() bool { runtime.GC(); return descriptors() <= before })
}

// callEverything calls each method with plain arguments. None may crash, panic or hang.
func callEverything(t *testing.T, target any) {
	v := reflect.ValueOf(target)
	for i := range v.NumMethod() {
		method := v.Method(i)
		var args []reflect.Value
		for p := range method.Type().NumIn() {
			arg := reflect.Zero(method.Type().In(p))
			switch kind := arg.Type(); {
			case kind == reflect.TypeFor[context.Context]():
				arg = reflect.ValueOf(t.Context())
			case kind == reflect.TypeFor[[]byte]():
				arg = reflect.ValueOf([]byte("bytes"))
			case kind.Kind() == reflect.Func:
				arg = reflect.MakeFunc(kind, func([]reflect.Value) []reflect.Value { panic("called") })
			case method.Type().IsVariadic() && p == method.Type().NumIn()-1:
				continue
			}
			args = append(args, arg)
		}
		func() {
			defer func() {
				if p := recover(); p != nil {
					t.Errorf("%T.%s panicked: %v", target, v.Type().Method(i).Name, p)
				}
			}()
			method.Call(args)
		}()
	}
}

func TestEveryMethodSurvivesAClosedHandle(t *testing.T) {
	l, ctx := testLoop(t)
	folder := t.TempDir()
	stream, _, _ := l.StreamPair()
	reader, writer, _ := os.Pipe()
	defer reader.Close()
	defer writer.Close()
	process := must(l.Spawn(Command{Path: "cat", Stdin: StdioPipe, Channel: true}))
	cluster := must(l.NewCluster(ClusterOptions{Command: &Command{Path: "sleep", Args: []string{"60"}}}))
	emitter := must(NewEmitter())
	all := []any{
		l, emitter, stream, process, process.Channel, cluster, must(cluster.Fork(nil)),
		must(l.SetTimeout(time.Hour, func() {})), must(l.Listen(ctx, "127.0.0.1:0")),
		must(l.ListenUDP("127.0.0.1:0", UDPOptions{})), must(l.NewWatcher(reader, Readable)),
		must(l.OpenFile(ctx, folder+"/f", os.O_RDWR|os.O_CREATE, 0o600)), must(l.Watch(ctx, folder, false)),
		must(l.NewCompressor(Gzip, 1)), must(l.NewResolver("127.0.0.1:1")), must(l.NewMonitor(time.Second)),
		must(l.NewWatchdog(WatchdogOptions{})), must(l.Pool()),
	}
	l.Close()
	emitter.Close()
	for _, target := range all {
		callEverything(t, target)
	}
	is(t, errOf(stream.Write([]byte("x"))), ErrClosed)
}

func TestEveryMethodSurvivesAZeroValue(t *testing.T) {
	releasesAll(t)
	for _, target := range []any{
		new(Loop), new(Emitter), new(Stream), new(Process), new(Channel), new(Cluster), new(Worker), new(Member),
		Timer{}, new(NetServer), new(UDP), new(Watcher), new(File), new(Watch), new(Resolver), new(Monitor),
		new(Watchdog), new(Pool), new(Hasher), new(WebSocket), Exchange{},
	} {
		callEverything(t, target)
	}
}

func TestAWatcherReportsADescriptor(t *testing.T) {
	l, ctx := testLoop(t)
	reader, writer, _ := os.Pipe()
	defer reader.Close()
	defer writer.Close()
	w := must(l.NewWatcher(reader, Readable))
	times := 0
	// The byte is never read, so only the first turn has a change to wake for.
	w.On("readable", func(...any) {
		if times++; times == 3 {
			w.Set(0)
		}
	})
	go writer.WriteString("x")
	ok(t, l.Run(ctx))
	equal(t, times, 3)
}

func slowCallback(l *Loop, until <-chan struct{}) {
	l.Serving("job", "42")
	<-until
}

func TestTheWatchdogNamesTheBlockingCallback(t *testing.T) {
	l, ctx := testLoop(t)
	var report Blockage
	reported := make(chan struct{})
	must(l.NewWatchdog(WatchdogOptions{Threshold: 10 * time.Millisecond, Quiet: -1, Report: func(b Blockage) {
		if b.Serving != "" && !isClosed(reported) {
			report = b
			close(reported)
		}
	}}))
	monitor := must(l.NewMonitor(time.Millisecond))
	must(l.SetImmediate(func() {
		slowCallback(l, reported)
		l.SetTimeout(2*time.Millisecond, func() {})
	}))
	ok(t, l.Run(ctx))
	for _, want := range []string{"check phase", "by sixphase." + t.Name() + ".func2 (", "loop_test.go:", "serving job 42", "sixphase.slowCallback("} {
		if !strings.Contains(report.String(), want) {
			t.Errorf("the report lacks %q: %v", want, report)
		}
	}
	if stats := monitor.Stats(); stats.MaxLag < 5*time.Millisecond || stats.Utilization() <= 0 || must(monitor.Lag(100)) < stats.MaxLag {
		t.Errorf("the monitor missed it: %+v", stats)
	}
	is(t, errOf(monitor.Lag(101)), ErrRange)
	ok(t, monitor.Reset())
	equal(t, monitor.Stats().Samples, 0)
}
