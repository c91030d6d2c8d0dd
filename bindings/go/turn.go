package sixphase

// Turning a loop, and waiting for it.

import (
	"context"
	"errors"
	"log"
	"runtime"
	"time"
	"unsafe"

	raw "sixphase/internal/generated"
)

// turn is what one turn found.
type turn struct {
	alive bool
	// Nanoseconds until the next is due, or -1 for never.
	timeout int64
	// Whether it started handlers, which are to run before the next, and whether it ran callbacks.
	dispatched, called bool
	// Whether it sent the last replies that were owed, and no goroutine has been given work since.
	answered bool
	err      error
}

// turn runs one turn, which the baton entitles the caller to.
func (l *Loop) turn() (t turn) {
	l.poller.woken.Store(false)
	if _, ok := l.claim.enter(); !ok {
		l.shutDown()
		return t
	}
	defer l.claim.leave()
	l.claim.take()
	l.claim.called = false
	replied, owing := false, false
	for _, e := range l.endpoints {
		sent, more := e.sendReplies()
		replied, owing = replied || sent, owing || more
	}
	status := raw.LoopRunNowait(l.object)
	for _, e := range l.endpoints {
		t.dispatched = e.dispatch() || t.dispatched
	}
	t.called = l.claim.called
	t.answered = replied && !owing && !t.dispatched && !t.called
	if status < 0 && status != raw.ECLOSED {
		var cause unsafe.Pointer
		raw.LoopTakeError(l.object, &cause)
		t.err = l.claim.errorOf(cause)
		raw.ObjectRelease(cause)
	}
	t.alive = status > 0
	if raw.LoopTimeout(l.object, l.timeout) >= 0 {
		t.timeout = *l.timeout
	}
	return t
}

// outlook says what turn would about the time to come, without running anything.
func (l *Loop) outlook() (t turn) {
	l.poller.woken.Store(false)
	if _, ok := l.claim.enter(); ok {
		defer l.claim.leave()
		t.alive = raw.LoopIsAlive(l.object) > 0
		raw.LoopTimeout(l.object, l.timeout)
		t.timeout = *l.timeout
	}
	return t
}

// pause returns when the next turn is due, or wake has been called since the last began.
func (l *Loop) pause(t turn) {
	// A goroutine that a callback has woken is likely to call the loop, which spares it parking.
	if t.dispatched || (t.called && t.timeout != 0) || l.claim.entering.Load() != 0 {
		runtime.Gosched()
	}
	if timeout := time.Duration(t.timeout); timeout != 0 && !(t.answered && l.poller.linger(timeout)) {
		l.poller.wait(timeout)
	}
}

func (l *Loop) wake() {
	if l.poller.wake() {
		l.Post(func() {})
	}
}

func (l *Loop) returnBaton() {
	if l.claim.broken.Load() {
		l.Close()
	}
	l.baton <- struct{}{}
}

// wait returns once ready is closed, and turns the loop meanwhile if nobody else does. Only code
// under the claim may close ready, since that is what wakes the loop.
func (l *Loop) wait(ctx context.Context, op string, ready <-chan struct{}) error {
	if l.claim == nil || l.claim.inside() {
		return errWouldWait(op)
	}
	for !isClosed(ready) {
		select {
		case <-ready:
		case <-ctx.Done():
			return ctx.Err()
		case <-l.closed:
			if !isClosed(ready) {
				return failure(raw.ECLOSED, op, "")
			}
		case <-l.baton:
			l.turnUntil(ctx, ready)
			if l.inRun.Load() {
				runtime.Gosched()
			}
		}
	}
	return nil
}

// waitUntil is wait, but also returns nil at limit, unless that is zero.
func (l *Loop) waitUntil(ctx context.Context, limit time.Time, op string, ready <-chan struct{}) error {
	if limit.IsZero() {
		return l.wait(ctx, op, ready)
	}
	limited, cancel := context.WithDeadline(ctx, limit)
	defer cancel()
	if err := l.wait(limited, op, ready); err != context.DeadlineExceeded {
		return err
	}
	return ctx.Err()
}

func (l *Loop) turnUntil(ctx context.Context, ready <-chan struct{}) {
	defer l.returnBaton()
	defer context.AfterFunc(ctx, l.wake)()
	for !l.inRun.Load() {
		t := l.turn()
		if t.err != nil {
			logFailure(t.err)
		}
		// A wake that comes after this look is not lost: the turn has reset the poller.
		if isClosed(ready) || ctx.Err() != nil || l.inRun.Load() || isClosed(l.closed) {
			return
		}
		l.pause(t)
	}
}

func logFailure(err error) {
	var panicked *PanicError
	if errors.As(err, &panicked) {
		log.Printf("sixphase: %v\n%s", err, panicked.Stack)
	} else {
		log.Printf("sixphase: %v", err)
	}
}

func isClosed(channel <-chan struct{}) bool {
	select {
	case <-channel:
		return true
	default:
		return false
	}
}
