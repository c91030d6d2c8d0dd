package sixphase

import (
	"time"
	"unsafe"

	raw "sixphase/internal/generated"
)

// A Timer is a callback that is scheduled for a time or a phase. Once it has finished or is
// stopped, its methods fail with [ErrStale].
type Timer struct {
	loop     *Loop
	id, user uint64
}

func (l *Loop) schedule(c *callback, start func(loop unsafe.Pointer, user uint64, out *uint64) int32) (Timer, error) {
	var id uint64
	err := l.do("schedule", "a callback", func() int32 {
		*l.id = 0
		status := c.lend(func(user uint64) int32 { return start(l.object, user, l.id) })
		id = *l.id
		return status
	})
	return Timer{l, id, c.user}, err
}

func (l *Loop) scheduleTimed(c *callback, ns uint64, start func(unsafe.Pointer, uint64, uint64, *uint64) int32) (Timer, error) {
	return l.schedule(c, func(loop unsafe.Pointer, user uint64, out *uint64) int32 {
		return start(loop, ns, user, out)
	})
}

// SetTimeout has fn called once, in the timers phase, no sooner than delay from now. Equal
// deadlines fire in the order that they were set.
func (l *Loop) SetTimeout(delay time.Duration, fn func()) (Timer, error) {
	return l.scheduleTimed(l.claim.action(fn), nanoseconds(delay), raw.TimerStart)
}

// Now returns the monotonic clock that timers follow.
func Now() time.Duration { return time.Duration(raw.Now()) }

// SetTimeoutAt is [Loop.SetTimeout] for a reading of [Now].
func (l *Loop) SetTimeoutAt(deadline time.Duration, fn func()) (Timer, error) {
	return l.scheduleTimed(l.claim.action(fn), nanoseconds(deadline), raw.TimerStartAt)
}

// SetInterval has fn called until it is stopped, each time period or more after the last call began.
func (l *Loop) SetInterval(period time.Duration, fn func()) (Timer, error) {
	return l.scheduleTimed(l.claim.action(fn), nanoseconds(period), raw.IntervalStart)
}

// SetImmediate has fn called once in the check phase. One set during that phase waits for the next.
func (l *Loop) SetImmediate(fn func()) (Timer, error) {
	return l.schedule(l.claim.action(fn), raw.ImmediateStart)
}

// SetPrepare is [Loop.SetImmediate] for the idle and prepare phase, just before the poll.
func (l *Loop) SetPrepare(fn func()) (Timer, error) {
	return l.schedule(l.claim.action(fn), raw.PrepareStart)
}

// Split spreads a computation across turns: it has step called again and again for slice of each
// check phase, until it returns true.
func (l *Loop) Split(slice time.Duration, step func() (done bool)) (Timer, error) {
	c := &callback{claim: l.claim, origin: step, call: func([]value) int32 {
		return int32(flag(step(), raw.DONE))
	}}
	return l.scheduleTimed(c, nanoseconds(slice), raw.SplitStart)
}

func (t Timer) do(op string, call func(loop unsafe.Pointer, id uint64) int32) error {
	if t.loop == nil {
		return failure(raw.ESTALE, op, "a timer")
	}
	return t.loop.do(op, "a timer", func() int32 { return call(t.loop.object, t.id) })
}

// Stop cancels the timer, also from inside its own call, and reports whether it was still live.
func (t Timer) Stop() bool {
	return t.do("stop", func(loop unsafe.Pointer, id uint64) int32 { return cancelTimer(loop, id, t.user) }) == nil
}

// Refresh restarts the delay or the period from now.
func (t Timer) Refresh() error { return t.do("refresh", raw.TimerRefresh) }

// SetRef sets whether the timer keeps [Loop.Run] running, as it does at first.
func (t Timer) SetRef(referenced bool) error {
	return t.do("reference", func(loop unsafe.Pointer, id uint64) int32 {
		return raw.TimerSetRef(loop, id, referenced)
	})
}

// HasRef reports whether the timer is live and referenced.
func (t Timer) HasRef() (referenced bool) {
	t.do("", func(loop unsafe.Pointer, id uint64) int32 {
		referenced = raw.TimerHasRef(loop, id) > 0
		return raw.OK
	})
	return referenced
}
