package sixphase

import (
	"context"
	"errors"
	"os"
	"runtime"
	"time"
	"unsafe"

	raw "sixphase/internal/generated"
)

// Handle is what all that lives on a loop embeds. As in Node, it lives until it or its loop is
// closed, whoever holds it, and then emits "close" (failed bool).
//
// An "error" that has no listener ends [Loop.Run], unless a method has waited on the handle: from
// then on its methods return the error.
type Handle struct {
	Events
	// Closed by notify. Nil while nobody waits.
	change        chan struct{}
	closed        bool
	failure       error
	handlesErrors bool
}

// adopt makes h, which is part of wrapper, the owner of a reference to object.
func (l *Loop) adopt(h *Handle, wrapper any, object unsafe.Pointer) {
	h.Events = Events{claim: l.claim, object: object, loop: l}
	own(h, object)
	h.listen("errorMonitor", func(args []value) { h.failure = l.claim.outcome(&args[0]); h.notify() })
	if h.listen("close", func([]value) { h.closed = true; delete(l.wrappers, object); h.notify() }) != 0 {
		l.wrappers[object] = wrapper
	} else {
		h.closed = true
	}
}

// create makes an object on the loop, and passes it to wrap, all under the claim.
func create[T any](l *Loop, op, subject string, construct func(out *unsafe.Pointer) int32, wrap func(unsafe.Pointer) *T) (made *T, err error) {
	err = l.do(op, subject, func() int32 {
		var object unsafe.Pointer
		status := construct(&object)
		if known, ok := l.wrappers[object].(*T); ok {
			made = known
			raw.ObjectRelease(object)
		} else if status >= 0 {
			made = wrap(object)
		}
		return status
	})
	return made, err
}

// wrapperOf returns the one Go value for an object that an event has lent.
func (l *Loop) wrapperOf(object unsafe.Pointer) any {
	if wrapper, ok := l.wrappers[object]; ok {
		return wrapper
	}
	raw.ObjectRetain(object)
	if raw.ObjectType(object) == "worker" {
		return l.newWorker(object)
	}
	return l.newStream(object)
}

// keepingAlive makes a call that takes h's object as a further argument.
func (h *Handle) keepingAlive(call func() int32) int32 {
	defer runtime.KeepAlive(h)
	return call()
}

// notify has each goroutine in until look again.
func (h *Handle) notify() {
	if h.change != nil {
		close(h.change)
		h.change = nil
	}
}

// wakeOn calls notify on each of these events.
func (h *Handle) wakeOn(names ...string) {
	for _, name := range names {
		h.listen(name, func([]value) { h.notify() })
	}
}

func (h *Handle) handleErrors() {
	if !h.handlesErrors {
		h.handlesErrors = true
		h.wakeOn("error")
	}
}

// errNotYet is what a step of until returns to wait for a change.
var errNotYet = errors.New("not yet")

func notYetIf(waiting bool) error {
	if waiting {
		return errNotYet
	}
	return nil
}

// until calls step under the claim, and again after each change for as long as it gives errNotYet.
// The deadline may be nil; it is read under the claim too.
func (h *Handle) until(ctx context.Context, deadline *time.Time, op string, step func() error) error {
	for {
		var change chan struct{}
		var limit time.Time
		err := h.with(op, func() error {
			if deadline != nil {
				limit = *deadline
			}
			if !limit.IsZero() && time.Until(limit) <= 0 {
				return os.ErrDeadlineExceeded
			}
			h.handleErrors()
			err := step()
			if err == errNotYet && h.closed {
				return h.whyClosed(op)
			}
			if err == errNotYet && h.change == nil {
				h.change = make(chan struct{})
			}
			change = h.change
			return err
		})
		if err != errNotYet {
			return err
		}
		if err := h.loop.waitUntil(ctx, limit, op, change); err != nil {
			return err
		}
	}
}

func (h *Handle) whyClosed(op string) error {
	if h.failure != nil {
		return h.failure
	}
	return failure(raw.ECLOSED, op, "")
}

// setDeadlines stores t in each place, for calls that wait now or later.
func (h *Handle) setDeadlines(t time.Time, places ...*time.Time) error {
	return h.with("set a deadline", func() error {
		for _, place := range places {
			*place = t
		}
		h.notify()
		return nil
	})
}

// Loop returns the loop that it lives on.
func (h *Handle) Loop() *Loop { return h.loop }

// Close closes it at once. Closing again does nothing.
func (h *Handle) Close() error {
	err := h.do("close", "", func() int32 { return raw.ObjectClose(h.object) })
	if errors.Is(err, ErrClosed) {
		return nil
	}
	return err
}

// WaitClosed waits for "close", and returns the error that caused it, if any.
func (h *Handle) WaitClosed(ctx context.Context) error {
	return h.until(ctx, nil, "wait", func() error {
		if !h.closed {
			return errNotYet
		}
		return h.failure
	})
}

// IsOpen reports whether it is neither closing nor closed.
func (h *Handle) IsOpen() bool {
	return ask(&h.Events, func() int32 { return raw.ObjectIsOpen(h.object) }) > 0
}

// SetRef sets whether it keeps [Loop.Run] running while it is active, as it does at first.
func (h *Handle) SetRef(referenced bool) error {
	return h.do("set", "a reference", func() int32 { return raw.ObjectSetRef(h.object, referenced) })
}

// HasRef reports whether it is referenced in that sense.
func (h *Handle) HasRef() bool {
	return ask(&h.Events, func() int32 { return raw.ObjectHasRef(h.object) }) > 0
}

// pop removes the first item of a queue that has one.
func pop[T any](queue *[]T) (first T) {
	first, (*queue)[0] = (*queue)[0], first
	*queue = (*queue)[1:]
	return first
}
