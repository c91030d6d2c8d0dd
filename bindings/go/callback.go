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
	claim   *claim
	call    func(args []value) int32
	release func()
	work    func()
	// The user's function, for the watchdog to name.
	origin any
	// What it stands for, if anything: a listener, a connection or an endpoint.
	owner any
}

var (
	callbacks    sync.Map
	lastCallback atomic.Uint64
)

// register returns a number that is never used again, so a late call finds nothing.
func register(c *callback) uint64 {
	user := lastCallback.Add(1)
	callbacks.Store(user, c)
	return user
}

func lookup(user uint64) *callback {
	found, _ := callbacks.Load(user)
	c, _ := found.(*callback)
	return c
}

func unregister(user uint64) *callback {
	found, ok := callbacks.LoadAndDelete(user)
	if !ok {
		panic("sixphase: a callback was released twice")
	}
	return found.(*callback)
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
	return &callback{claim: c, call: func(args []value) int32 { fn(args); return raw.OK }}
}

// action makes a callback of a user's function that takes no arguments.
func (c *claim) action(fn func()) *callback {
	return &callback{claim: c, origin: fn, call: func([]value) int32 { fn(); return raw.OK }}
}

func (c *callback) invoke(args []value) (status int32) {
	if c.claim == nil {
		return c.call(args)
	}
	// This keeps the receiver in the frame, where the watchdog looks for it.
	defer runtime.KeepAlive(c)
	c.claim.called = true
	outer := c.claim.running.Swap(c)
	defer func() {
		c.claim.running.Store(outer)
		switch p := recover().(type) {
		case nil:
		case *PanicError:
			// A nested emit's failure, passed on.
			c.claim.panicked, status = p, raw.ECALLBACK
		default:
			c.claim.panicked, status = &PanicError{Value: p, Stack: debug.Stack()}, raw.ECALLBACK
		}
	}()
	return c.call(args)
}
