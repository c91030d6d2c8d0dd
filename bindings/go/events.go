package sixphase

import (
	"errors"
	"log"
	"runtime"
	"slices"
	"strings"
	"unsafe"

	raw "sixphase/internal/generated"
)

// A Listener is a function with an identity, so that it can be removed again.
//
// What the library emits arrives as nil, bool, int, float64, []byte, string, []any, a map, an
// error, or a pointer such as *[Stream]. All are the listener's to keep. A listener fails by
// panicking.
type Listener struct{ fn func(args ...any) }

// NewListener makes a listener for [Events.Add].
func NewListener(fn func(args ...any)) *Listener { return &Listener{fn} }

// A ListenerFlag changes how [Events.Add] adds a listener.
type ListenerFlag uint32

const (
	Once    ListenerFlag = raw.ONCE    // Remove it just before its first call.
	Prepend ListenerFlag = raw.PREPEND // Put it before the others.
)

// Events is the listening side of Node's EventEmitter, which loops, streams, servers and the like
// embed. Those that are closed have no listeners.
type Events struct {
	claim  *claim
	object unsafe.Pointer
	// Nil for a stand-alone emitter.
	loop *Loop
	warn func(name string)
}

// with runs fn under the claim.
func (e *Events) with(op string, fn func() error) error {
	if e.claim == nil {
		return explained(ErrInvalid, op, "", "the value is zero, and did not come from the library")
	}
	outermost, ok := e.claim.enter()
	if !ok {
		return failure(raw.ECLOSED, op, "")
	}
	if outermost {
		if e.loop != nil {
			defer e.loop.wake()
		}
		defer e.claim.leave()
	}
	defer runtime.KeepAlive(e)
	return fn()
}

// do makes a call that returns a status under the claim.
func (e *Events) do(op, subject string, call func() int32) error {
	return e.with(op, func() error {
		status := call()
		if status == raw.ECALLBACK && e.claim.panicked != nil {
			return e.claim.panicked
		}
		return failure(status, op, subject)
	})
}

// ask makes a call that returns a number under the claim, and gives 0 if it fails.
func ask[N int32 | int64](e *Events, call func() N) (n int) {
	e.with("", func() error { n = int(max(call(), 0)); return nil })
	return n
}

// On adds fn as a listener of the event name.
func (e *Events) On(name string, fn func(args ...any)) (*Listener, error) {
	listener := NewListener(fn)
	return listener, e.Add(name, listener, 0)
}

// Once adds fn as a listener that is removed just before its first call.
func (e *Events) Once(name string, fn func(args ...any)) (*Listener, error) {
	listener := NewListener(fn)
	return listener, e.Add(name, listener, Once)
}

// Add emits "newListener" (name, listener), and then adds a listener, which may be there already.
// Listeners of "errorMonitor" see each "error" without handling it.
func (e *Events) Add(name string, listener *Listener, flags ListenerFlag) error {
	const op = "listen to"
	if listener == nil || listener.fn == nil {
		return explained(ErrInvalid, op, name, "the listener is nil")
	}
	var warn func(string)
	err := e.do(op, name, func() int32 {
		c := e.claim.callback(func(args []value) { listener.fn(e.arguments(args)...) })
		c.origin, c.owner = listener.fn, listener
		status := c.lend(func(user uint64) int32 {
			return raw.EmitterAdd(e.object, name, uint32(flags), user, nil)
		})
		if status == raw.MANY {
			if warn = e.warn; warn == nil {
				warn = logLeak
			}
		}
		return status
	})
	if warn != nil {
		warn(name)
	}
	return err
}

// arguments gives a listener a slice of its own. Those after the first of an emit share allocations.
func (e *Events) arguments(args []value) []any {
	// The first listener and nine more are as many as an event has without a warning.
	const listenersPerAllocation, maxSharedArguments = 9, 8
	c, n := e.claim, len(args)
	if len(c.emitted) == 0 || n > maxSharedArguments {
		return each(args, e.decode)
	}
	if c.spare == nil {
		c.spare = make([]any, n)
	} else if len(c.spare) < n {
		c.spare = make([]any, n*listenersPerAllocation)
	}
	decoded := c.spare[:n:n]
	c.spare = c.spare[n:]
	for i := range args {
		decoded[i] = e.decode(&args[i])
	}
	return decoded
}

func logLeak(name string) {
	log.Printf("sixphase: %q has passed its limit of listeners, which may be a leak; see SetMaxListeners", name)
}

// listen adds one of the binding's own listeners, which users neither see nor remove.
func (e *Events) listen(name string, fn func(args []value)) (id uint64) {
	e.claim.callback(fn).lend(func(user uint64) int32 {
		return raw.EmitterAdd(e.object, name, 0, user, &id)
	})
	return id
}

func listenerOf(user uint64) *Listener {
	var listener *Listener
	if c := lookup(user); c != nil {
		listener, _ = c.owner.(*Listener)
	}
	return listener
}

// added returns the user's listeners of an event, and their ids.
func (e *Events) added(name string) (listeners []*Listener, ids []uint64) {
	e.claim.visit(func(args []value) {
		for entry := range slices.Chunk(args, 3) {
			if listener := listenerOf(entry[1].bits); listener != nil {
				listeners, ids = append(listeners, listener), append(ids, entry[0].bits)
			}
		}
	}, func(user uint64) int32 { return raw.EmitterListeners(e.object, name, user) })
	return listeners, ids
}

// Off removes the last entry of listener for the event name, and then emits "removeListener"
// (name, listener). It reports whether there was one.
func (e *Events) Off(name string, listener *Listener) (found bool, err error) {
	err = e.do("stop listening to", name, func() int32 {
		listeners, ids := e.added(name)
		for i, candidate := range slices.Backward(listeners) {
			if found = candidate == listener; found {
				return raw.EmitterRemove(e.object, ids[i])
			}
		}
		return raw.OK
	})
	return found, err
}

// RemoveAllListeners removes the listeners of the given events, or with none of every event.
func (e *Events) RemoveAllListeners(names ...string) error {
	if len(names) == 0 && e.loop == nil {
		names = []string{raw.Null}
	} else if len(names) == 0 {
		names = e.EventNames()
	}
	return e.do("remove", "listeners", func() (status int32) {
		for _, name := range names {
			status = min(status, e.removeAll(name))
		}
		return status
	})
}

func (e *Events) removeAll(name string) int32 {
	if e.loop == nil {
		return raw.EmitterRemoveAll(e.object, name)
	}
	// The binding's own listeners must stay.
	_, ids := e.added(name)
	for _, id := range slices.Backward(ids) {
		if status := raw.EmitterRemove(e.object, id); status < 0 && status != raw.ESTALE {
			return status
		}
	}
	return raw.OK
}

// Listeners returns the listeners of an event, in the order that they are called.
func (e *Events) Listeners(name string) (listeners []*Listener) {
	e.with("", func() error { listeners, _ = e.added(name); return nil })
	return listeners
}

// ListenerCount returns how many listeners an event has.
func (e *Events) ListenerCount(name string) int {
	if e.loop != nil {
		return len(e.Listeners(name))
	}
	return ask(e, func() int32 { return raw.EmitterCount(e.object, name) })
}

// EventNames returns the events that have listeners, oldest first.
func (e *Events) EventNames() (names []string) {
	e.do("", "", func() int32 {
		return e.claim.visit(func(args []value) { names = each(args, (*value).text) },
			func(user uint64) int32 { return raw.EmitterNames(e.object, user) })
	})
	return slices.DeleteFunc(names, func(name string) bool { return e.ListenerCount(name) == 0 })
}

// SetMaxListeners sets how many listeners an event can have without a warning: 10 at first, and 0
// for any number.
func (e *Events) SetMaxListeners(limit int) error {
	return e.do("set", "the listener limit", func() int32 {
		return raw.EmitterSetMaxListeners(e.object, narrow(limit))
	})
}

// MaxListeners returns that limit.
func (e *Events) MaxListeners() int {
	return ask(e, func() int32 { return raw.EmitterMaxListeners(e.object) })
}

// SetLeakWarning has warn called, in the place of a line in the log, when an event passes the limit.
func (e *Events) SetLeakWarning(warn func(name string)) {
	e.with("", func() error { e.warn = warn; return nil })
}

// An Emitter is Node's EventEmitter. It needs no loop.
//
// Its listeners run one at a time, on the goroutine that emits. So, as with two mutexes, two
// emitters whose listeners use each other must not be entered in both orders at once.
type Emitter struct{ Events }

// NewEmitter makes an emitter. Its listeners are kept until they are removed or it is closed.
func NewEmitter() (*Emitter, error) {
	e := new(Emitter)
	if status := claimRoot(&e.Events, raw.EmitterNew); status < 0 {
		return nil, failure(status, "make", "an emitter")
	}
	return e, nil
}

// Emit calls, in order and before returning, the listeners that name has at this moment, and
// reports whether it had any. They get the very values in args.
//
// A listener's panic stops the emit, and is returned as a *[PanicError]. An "error" that nobody
// listens to gives [ErrUnhandled], joined with its first argument if that is an error.
func (e *Emitter) Emit(name string, args ...any) (heard bool, err error) {
	return e.emit(name, args, func(values unsafe.Pointer, count uint64) int32 {
		if strings.IndexByte(name, 0) >= 0 {
			return raw.EINVAL
		}
		c, start := e.claim, len(e.claim.names)
		c.names = append(append(c.names, name...), 0)
		status := emitNamed(e.object, c.names[start:], values, count)
		c.names = c.names[:start]
		return status
	})
}

func (e *Emitter) emit(name string, args []any, call func(unsafe.Pointer, uint64) int32) (heard bool, err error) {
	err = e.do("emit", name, func() int32 {
		c := e.claim
		first := len(c.emitted)
		c.emitted = append(c.emitted, args...)
		for len(c.places) < len(c.emitted) {
			c.places = append(c.places, value{kind: raw.HOST, tag: tagEmitted, bits: uint64(len(c.places))})
		}
		values := c.places[first:len(c.emitted)]
		status := call(unsafe.Pointer(unsafe.SliceData(values)), uint64(len(values)))
		c.emitted, c.spare = slices.Delete(c.emitted, first, len(c.emitted)), nil
		heard = status > 0
		return status
	})
	if refusal, ok := err.(*Error); ok && refusal.Code == ErrUnhandled && len(args) > 0 {
		if cause, ok := args[0].(error); ok {
			err = errors.Join(err, cause)
		}
	}
	return heard, err
}

// Intern returns a function that is [Emitter.Emit] for one event, without looking its name up.
func (e *Emitter) Intern(name string) (emit func(args ...any) (heard bool, err error), err error) {
	var event uint32
	err = e.do("intern", name, func() int32 { return raw.EmitterIntern(e.object, name, &event) })
	if err != nil {
		return nil, err
	}
	return func(args ...any) (bool, error) {
		return e.emit(name, args, func(values unsafe.Pointer, count uint64) int32 {
			return raw.EmitInterned(e.object, event, values, count)
		})
	}, nil
}

// Close removes all listeners. Later calls fail with [ErrClosed], but closing again does nothing.
func (e *Emitter) Close() error {
	return e.do("close", "an emitter", func() int32 { return raw.ObjectClose(e.object) })
}
