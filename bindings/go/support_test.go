package sixphase

import (
	"context"
	"errors"
	"os"
	"reflect"
	"sync"
	"testing"
	"time"
)

const patience = 30 * time.Second

// roles are what the test program does as a child, by its first argument.
var roles = map[string]func(){}

func TestMain(m *testing.M) {
	if len(os.Args) > 1 && roles[os.Args[1]] != nil {
		roles[os.Args[1]]()
		return
	}
	// Or else each child that is built with -race waits a second as it exits.
	os.Setenv("GORACE", "atexit_sleep_ms=0")
	os.Exit(m.Run())
}

func child(role string) Command { return Command{Path: must(os.Executable()), Args: []string{role}} }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func ok(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func is(t *testing.T, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Errorf("got the error %v, want %v", err, want)
	}
}

func errOf[T any](_ T, err error) error { return err }

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %#v, want %#v", got, want)
	}
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for start := time.Now(); !holds(); time.Sleep(time.Millisecond) {
		if time.Since(start) > patience {
			t.Fatal("gave up waiting until ", what)
		}
	}
}

func receive[T any](t *testing.T, channel <-chan T) T {
	t.Helper()
	select {
	case value := <-channel:
		return value
	case <-time.After(patience):
		t.Fatal("nothing came")
		panic("unreachable")
	}
}

var checked sync.Map

// releasesAll fails the test unless each callback that it makes is released. A second release
// would end the program.
func releasesAll(t *testing.T) {
	if _, again := checked.LoadOrStore(t, true); again {
		return
	}
	callbacks.Lock()
	first := uint64(callbacks.serial)
	callbacks.Unlock()
	t.Cleanup(func() {
		eventually(t, "every callback is released", func() bool {
			for _, chunk := range *callbacks.chunks.Load() {
				for i := range chunk {
					if c := chunk[i].Load(); c != nil && c.user>>32 > first {
						return false
					}
				}
			}
			return true
		})
	})
}

func testLoop(t *testing.T) (*Loop, context.Context) {
	releasesAll(t)
	l := must(NewLoop())
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	t.Cleanup(func() { cancel(); l.Close() })
	return l, ctx
}
