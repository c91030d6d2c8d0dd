package sixphase

// The table that lets C hold Go functions by number.

import (
	"runtime"
	"runtime/debug"
	"sync"
	"sync/atomic"

	raw "sixphase/internal/generated"
)

type callback struct {
	// The claim that it runs under, or nil if it runs on a thread of its own.
	claim *claim
	user  uint64
	// Exactly one of these three is called.
	call func(args []value) int32
	hear func(args []value)
	act  func()

	release func()
	work    func()
	// The user's function, for the watchdog to name.
	origin any
	// What it stands for, if anything: a listener, a connection or an endpoint.
	owner any
}

const chunkSize = 1024

type chunk [chunkSize]atomic.Pointer[callback]

// A callback's number is a serial number above its place in the table. Chunks never move, so
// looking one up takes no lock.
var callbacks struct {
	sync.Mutex
	chunks atomic.Pointer[[]*chunk]
	free   []uint32
	used   uint32
	serial uint32
}

func init() { callbacks.chunks.Store(&[]*chunk{new(chunk)}) }

func place(user uint64) *atomic.Pointer[callback] {
	chunks, index := *callbacks.chunks.Load(), int(uint32(user))
	if index/chunkSize >= len(chunks) {
		return &chunks[0][0]
	}
	return &chunks[index/chunkSize][index%chunkSize]
}

// register returns a number that is not 0, and that a late call finds nothing under.
func register(c *callback) uint64 {
	t := &callbacks
	t.Lock()
	defer t.Unlock()
	var index uint32
	if last := len(t.free) - 1; last >= 0 {
		index, t.free = t.free[last], t.free[:last]
	} else {
		t.used++
		if index = t.used; index%chunkSize == 0 {
			chunks := append(*t.chunks.Load(), new(chunk))
			t.chunks.Store(&chunks)
		}
	}
	t.serial++
	c.user = uint64(t.serial)<<32 | uint64(index)
	place(c.user).Store(c)
	return c.user
}

// lookup takes any number, since a listener's user data may be the bridge's own.
func lookup(user uint64) *callback {
	if c := place(user).Load(); c != nil && c.user == user {
		return c
	}
	return nil
}

func unregister(user uint64) *callback {
	callbacks.Lock()
	defer callbacks.Unlock()
	c := lookup(user)
	if c == nil {
		panic("sixphase: a callback was released twice")
	}
	place(user).Store(nil)
	callbacks.free = append(callbacks.free, uint32(user))
	return c
}

// lend gives c to a function that keeps and later releases it, unless it fails.
func (c *callback) lend(keep func(user uint64) int32) int32 {
	user := register(c)
	status := keep(user)
	if status < 0 {
		unregister(user)
	}
	return status
}

// visit gives fn to a function that calls it only before returning.
func (c *claim) visit(fn func(args []value), call func(user uint64) int32) int32 {
	user := register(c.callback(fn))
	defer unregister(user)
	return call(user)
}

func (c *claim) callback(fn func(args []value)) *callback {
	return &callback{claim: c, hear: fn}
}

// action makes a callback of a user's function that takes no arguments.
func (c *claim) action(fn func()) *callback {
	return &callback{claim: c, origin: fn, act: fn}
}

func (c *callback) invoke(args []value) (status int32) {
	if c.claim == nil {
		return c.call(args)
	}
	c.claim.called = true
	var outer *callback
	if c.claim.isLoop {
		outer = c.claim.running.Swap(c)
	}
	returned := false
	defer func() {
		if c.claim.isLoop {
			c.claim.running.Store(outer)
		}
		if !returned {
			c.claim.failed(recover())
			status = raw.ECALLBACK
		}
	}()
	switch {
	case c.call != nil:
		status = c.call(args)
	case c.hear != nil:
		c.hear(args)
	default:
		c.act()
	}
	returned = true
	// This keeps the receiver in the frame, where the watchdog looks for it.
	runtime.KeepAlive(c)
	return status
}

// failed takes what was recovered from a callback that did not return.
func (c *claim) failed(recovered any) {
	switch p := recovered.(type) {
	case nil:
		c.broken.Store(true)
	case *PanicError:
		// A nested emit's failure, passed on.
		c.panicked = p
	default:
		c.panicked = &PanicError{Value: p, Stack: debug.Stack()}
	}
}
