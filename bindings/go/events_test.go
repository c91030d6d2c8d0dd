package sixphase

import (
	"io"
	"runtime"
	"sync"
	"testing"
)

func testEmitter(t *testing.T) *Emitter {
	releasesAll(t)
	e := must(NewEmitter())
	t.Cleanup(func() { e.Close() })
	return e
}

func TestListenersGetTheVeryValues(t *testing.T) {
	e := testEmitter(t)
	type own struct{ n int }
	sent := []any{&own{1}, uint8(2), nil, own{3}}
	var inner, outer []any
	e.On("inner", func(args ...any) { inner = args })
	e.On("outer", func(...any) { e.Emit("inner", "nested") })
	e.On("outer", func(args ...any) { outer = args })
	emit := must(e.Intern("outer"))
	equal(t, must(emit(sent...)), true)
	equal(t, outer, sent)
	equal(t, outer[0] == sent[0], true)
	equal(t, inner, []any{"nested"})
}

func TestEachListenerMayKeepAndChangeItsArguments(t *testing.T) {
	e := testEmitter(t)
	const listeners = 25
	ok(t, e.SetMaxListeners(0))
	var kept, want [][]any
	e.On("inner", func(args ...any) { args[0] = nil })
	for i := range listeners {
		e.On("x", func(args ...any) {
			if args[0] = i; i == 3 {
				must(e.Emit("inner", 1, 2, 3))
			}
			kept = append(kept, append(args, "more"), args)
		})
	}
	for round := range 2 {
		sent := []any{"first", round}
		must(e.Emit("x", sent...))
		equal(t, sent, []any{"first", round})
		for i := range listeners {
			want = append(want, []any{i, round, "more"}, []any{i, round})
		}
	}
	equal(t, kept, want)
}

func TestGoexitInAListenerRetiresTheEmitter(t *testing.T) {
	e := must(NewEmitter())
	e.On("x", func(...any) { runtime.Goexit() })
	over := make(chan struct{})
	go func() { defer close(over); e.Emit("x") }()
	receive(t, over)
	is(t, errOf(e.Emit("y")), ErrClosed)
}

func TestNewListenerAndRemoveListenerNameTheListener(t *testing.T) {
	e := testEmitter(t)
	var heard []any
	e.On("removeListener", func(args ...any) { heard = append(heard, args...) })
	e.On("newListener", func(args ...any) { heard = append(heard, args...) })
	listener := must(e.On("x", func(...any) {}))
	equal(t, e.Listeners("x")[0] == listener, true)
	equal(t, must(e.Off("x", listener)), true)
	equal(t, must(e.Off("x", listener)), false)
	equal(t, heard, []any{"x", listener, "x", listener})
}

func TestFailuresComeBackFromEmit(t *testing.T) {
	e := testEmitter(t)
	err := errOf(e.Emit("error", io.EOF))
	is(t, err, ErrUnhandled)
	is(t, err, io.EOF)
	e.On("x", func(...any) { panic(io.ErrClosedPipe) })
	e.On("x", func(...any) { t.Error("the emit went on") })
	is(t, errOf(e.Emit("x")), io.ErrClosedPipe)
	is(t, errOf(e.On("x", nil)), ErrInvalid)
	is(t, errOf(e.Emit("x\x00y")), ErrInvalid)
	e.On("again", func(...any) { must(e.Emit("again")) })
	is(t, errOf(e.Emit("again")), ErrLimit)
}

func TestAnEmitterRunsOneListenerAtATime(t *testing.T) {
	e := testEmitter(t)
	total := 0
	e.On("add", func(args ...any) { total += args[0].(int) })
	var all sync.WaitGroup
	for range 8 {
		all.Add(1)
		go func() {
			defer all.Done()
			for range 200 {
				e.Off("other", must(e.On("other", func(...any) {})))
				must(e.Emit("add", 1))
			}
		}()
	}
	all.Wait()
	equal(t, total, 1600)
}

func TestAListenerMayCloseItsEmitter(t *testing.T) {
	e := testEmitter(t)
	e.On("x", func(...any) { e.Close() })
	must(e.Emit("x"))
	is(t, errOf(e.Emit("x")), ErrClosed)
}

func TestUsersNeitherSeeNorRemoveTheBindingsListeners(t *testing.T) {
	l, _ := testLoop(t)
	a, b, _ := l.StreamPair()
	b.On("end", func(...any) { t.Error("a removed listener ran") })
	equal(t, b.EventNames(), []string{"end"})
	equal(t, b.ListenerCount("end"), 1)
	ok(t, b.RemoveAllListeners())
	ok(t, a.CloseWrite())
	is(t, errOf(b.Read(make([]byte, 1))), io.EOF)
}
