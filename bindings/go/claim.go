package sixphase

// Moving the library's claim between goroutines.

import (
	"runtime"
	"sync"
	"sync/atomic"
	"time"
	"unsafe"

	raw "sixphase/internal/generated"
	"sixphase/internal/thread"
)

// A claim guards a loop with all that lives on it, or a stand-alone emitter. It also guards the
// fields of their Go values.
//
// The library's own claim is left free, so each call borrows it and none is spent on moving it.
type claim struct {
	root  unsafe.Pointer
	mutex sync.Mutex
	// The thread of the goroutine that holds the mutex, which is locked to it meanwhile. A call
	// from that thread comes from a callback, and goes straight through.
	holder atomic.Uintptr
	// Goroutines that wait for the mutex.
	entering atomic.Int32
	// Set while the root closes, which waits for pool threads that may be calling in.
	closing atomic.Bool
	// Set for good if runtime.Goexit has left C's frames unfinished.
	broken atomic.Bool
	// What a loop's watchdog names. A stand-alone emitter has none.
	running atomic.Pointer[callback]
	isLoop  bool

	// Whether the holder's thread has the library's claim until it leaves.
	taken bool
	// Set by each callback, since that may have made a goroutine runnable.
	called bool
	// The latest panic, which C knows only as SIX_ECALLBACK.
	panicked *PanicError
	// The names, each with a zero byte, and the arguments of the emits in progress.
	names   []byte
	emitted []any
	// The values that stand for them: the one at each index names that index.
	places []value
	// Room for the arguments of the present emit's next listeners. Nil before its first.
	spare []any
	// What to do once the outermost call has left.
	afterwards func()
}

// inside reports whether the caller is in one of this claim's callbacks.
func (c *claim) inside() bool {
	if c.holder.Load() == 0 {
		return false
	}
	// A goroutine that is not the holder cannot run on the holder's thread, but it may move to
	// another between the two reads.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	return c.holder.Load() == thread.Current()
}

// enter takes the claim, unless the caller has it. If outermost is true, leave must follow.
func (c *claim) enter() (outermost, ok bool) {
	if c.inside() {
		return false, true
	}
	ok = !c.closing.Load() && c.mutex.TryLock()
	if !ok {
		c.entering.Add(1)
		if ok = !c.closing.Load(); ok {
			c.mutex.Lock()
		}
		c.entering.Add(-1)
	}
	ok = ok && c.hold()
	return ok, ok
}

// hold makes the caller, which has locked the mutex, the holder. If it fails, it unlocks that.
func (c *claim) hold() bool {
	if c.broken.Load() {
		c.mutex.Unlock()
		return false
	}
	runtime.LockOSThread()
	c.holder.Store(thread.Current())
	return true
}

// take keeps the library's claim on the holder's thread until leave. The functions of an exchange
// need that: they borrow no free claim, and would post the call instead.
func (c *claim) take() {
	c.taken = true
	takeClaim(c.root)
}

func (c *claim) leave() {
	if c.taken {
		c.taken = false
		freeClaim(c.root)
	}
	afterwards := c.afterwards
	c.afterwards = nil
	c.holder.Store(0)
	runtime.UnlockOSThread()
	c.mutex.Unlock()
	if afterwards != nil {
		afterwards()
	}
}

// closeRoot closes the loop or the emitter from outside its callbacks.
func (c *claim) closeRoot() {
	if c.closing.Swap(true) {
		for c.closing.Load() {
			time.Sleep(time.Millisecond)
		}
		return
	}
	defer c.closing.Store(false)
	for c.entering.Load() != 0 {
		time.Sleep(50 * time.Microsecond)
	}
	if c.mutex.Lock(); c.hold() {
		defer c.leave()
		raw.ObjectClose(c.root)
	}
}

// claimRoot fills in events for the loop or emitter that create makes, and frees that with it.
func claimRoot(events *Events, create func(out *unsafe.Pointer) int32) int32 {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	var root unsafe.Pointer
	if status := create(&root); status < 0 {
		return status
	}
	freeClaim(root)
	events.claim, events.object = &claim{root: root}, root
	runtime.AddCleanup(events, func(c *claim) {
		// Closing may wait, and the runtime has few goroutines for cleanups.
		go func() {
			c.closeRoot()
			if !c.broken.Load() {
				raw.ObjectRelease(c.root)
			}
		}()
	}, events.claim)
	return raw.OK
}

// own releases object once holder is unreachable. A call that uses object keeps holder alive.
func own[T any](holder *T, object unsafe.Pointer) {
	runtime.AddCleanup(holder, raw.ObjectRelease, object)
}
