package sixphase

import (
	"context"
	"runtime"
	"sync"
	"sync/atomic"
	"unsafe"

	raw "sixphase/internal/generated"
)

// A Loop is Node's event loop. It emits "error" (error) when a callback panics, or an object's own
// "error" has no listener.
//
// It turns while a goroutine is in [Loop.Run] or waits for one of its results, and all the time
// after [Loop.Start]. Between turns it waits in Go's own poller, and so occupies no thread,
// except for up to a millisecond between HTTP requests that follow each other closely.
type Loop struct {
	Events
	poller poller
	// Whoever takes the baton turns the loop, and then puts it back.
	baton    chan struct{}
	inRun    atomic.Bool
	stopping atomic.Bool
	// Ends when the loop begins to close.
	lifetime context.Context
	end      context.CancelFunc
	closed   chan struct{}
	close    sync.Once

	wrappers  map[unsafe.Pointer]any
	endpoints []*endpoint
	// Where C writes its results, under the claim.
	timeout *int64
	id      *uint64
}

// Version returns the version of the loaded library, such as "1.2.3".
func Version() string { return raw.Version() }

// NewLoop makes a loop. Close it when it is no longer needed.
func NewLoop() (*Loop, error) {
	l := &Loop{
		baton:    make(chan struct{}, 1),
		closed:   make(chan struct{}),
		wrappers: map[unsafe.Pointer]any{},
		timeout:  new(int64),
		id:       new(uint64),
	}
	if status := claimRoot(&l.Events, raw.LoopNew); status < 0 {
		return nil, failure(status, "make", "a loop")
	}
	l.loop, l.claim.isLoop = l, true
	l.baton <- struct{}{}
	l.lifetime, l.end = context.WithCancel(context.Background())
	if err := l.with("make a loop", func() error { return l.poller.open(raw.LoopFd(l.object)) }); err != nil {
		l.claim.closeRoot()
		return nil, err
	}
	return l, nil
}

var shared struct {
	sync.Mutex
	loop *Loop
}

// DefaultLoop returns the started loop that HTTP servers share unless they are given another.
// If it has been closed, it makes a new one.
func DefaultLoop() (*Loop, error) {
	shared.Lock()
	defer shared.Unlock()
	if shared.loop == nil || shared.loop.lifetime.Err() != nil {
		l, err := NewLoop()
		if err != nil {
			return nil, err
		}
		l.Start()
		shared.loop = l
	}
	return shared.loop, nil
}

// Run turns the loop until nothing referenced is left, [Loop.Stop] is called, the loop is closed,
// or ctx ends, which gives its error.
//
// It also returns a failure that has no "error" listener on the loop, such as a *[PanicError]. The
// work that was left is kept for the next run. It fails with [ErrBusy] during another.
func (l *Loop) Run(ctx context.Context) error {
	return l.run(ctx, func() error {
		for alive := l.IsAlive(); alive && ctx.Err() == nil; {
			t := l.turn()
			if t.err != nil || l.stopping.Swap(false) || !t.alive {
				return t.err
			}
			l.pause(t)
		}
		return ctx.Err()
	})
}

// RunOnce waits until there is something to do, and runs one turn. It reports whether referenced
// work is left, and otherwise is as [Loop.Run].
func (l *Loop) RunOnce(ctx context.Context) (alive bool, err error) {
	err = l.run(ctx, func() error {
		t := l.outlook()
		if alive = t.alive; alive && ctx.Err() == nil {
			l.pause(t)
		}
		if ctx.Err() != nil {
			return ctx.Err()
		}
		t = l.turn()
		alive = t.alive
		return t.err
	})
	return alive, err
}

// RunNoWait is [Loop.RunOnce] without the wait.
func (l *Loop) RunNoWait() (alive bool, err error) {
	err = l.run(context.Background(), func() error {
		t := l.turn()
		alive = t.alive
		return t.err
	})
	return alive, err
}

// run calls drive with the baton.
func (l *Loop) run(ctx context.Context, drive func() error) error {
	if err := l.do("run", "the loop", func() int32 { return raw.LoopIsAlive(l.object) }); err != nil {
		return err
	}
	if l.claim.inside() || l.inRun.Swap(true) {
		return explained(ErrBusy, "run", "the loop", "it is running already")
	}
	defer l.inRun.Store(false)
	defer context.AfterFunc(ctx, l.wake)()
	l.wake()
	<-l.baton
	defer l.returnBaton()
	return drive()
}

// Start keeps the loop turning on a goroutine of its own until it is closed. Failures that have no
// "error" listener are logged.
func (l *Loop) Start() {
	go l.wait(context.Background(), "", nil)
}

// Stop ends [Loop.Run] after its present turn, or the next run after its first.
func (l *Loop) Stop() {
	l.stopping.Store(true)
	l.wake()
}

// Close closes all that lives on the loop, cancels its jobs, and waits for those that have begun.
// From a callback, it does so after the present turn. Closing again does nothing.
func (l *Loop) Close() error {
	if l.claim == nil {
		return nil
	}
	l.end()
	if l.claim.inside() {
		l.claim.afterwards = l.shutDown
	} else {
		l.shutDown()
	}
	return nil
}

func (l *Loop) shutDown() {
	l.claim.closeRoot()
	l.close.Do(func() {
		close(l.closed)
		l.poller.close()
	})
}

// Do calls fn as if it were a callback: nothing else uses the loop meanwhile. That lets a goroutine
// make an object on a running loop and add its listeners before it can emit.
func (l *Loop) Do(fn func()) error {
	return l.do("use", "the loop", func() int32 {
		status := raw.LoopIsAlive(l.object)
		if status >= 0 {
			fn()
		}
		return status
	})
}

// Post has fn called in the poll phase. It never waits for the loop, and one goroutine's posts keep
// their order. A post that has not been made yet keeps no loop running: see [Loop.Hold].
func (l *Loop) Post(fn func()) error {
	defer runtime.KeepAlive(l)
	status := l.claim.action(fn).lend(func(user uint64) int32 { return post(l.object, user) })
	return failure(status, "post", "")
}

// NextTick has fn called as soon as the running callback returns, before the loop goes on.
func (l *Loop) NextTick(fn func()) error {
	return l.do("queue", "a tick", func() int32 {
		return l.claim.action(fn).lend(func(user uint64) int32 { return raw.NextTick(l.object, user) })
	})
}

// Hold keeps [Loop.Run] running until release is called, as when waiting for a goroutine's posts.
// Calling release again does nothing.
func (l *Loop) Hold() (release func(), err error) {
	if err := l.do("hold", "the loop", func() int32 { return raw.LoopHold(l.object) }); err != nil {
		return func() {}, err
	}
	return sync.OnceFunc(func() { l.do("", "", func() int32 { return raw.LoopUnhold(l.object) }) }), nil
}

// IsAlive reports whether referenced work is left.
func (l *Loop) IsAlive() bool {
	return ask(&l.Events, func() int32 { return raw.LoopIsAlive(l.object) }) > 0
}

// A Phase is a part of a turn. Ticks run after every callback of any phase.
type Phase int

const (
	PhaseNone    Phase = raw.PHASE_NONE
	PhaseTimers  Phase = raw.PHASE_TIMERS
	PhasePending Phase = raw.PHASE_PENDING
	PhasePrepare Phase = raw.PHASE_PREPARE
	PhasePoll    Phase = raw.PHASE_POLL
	PhaseCheck   Phase = raw.PHASE_CHECK
	PhaseClose   Phase = raw.PHASE_CLOSE
)

func (p Phase) String() string {
	names := [...]string{"none", "timers", "pending", "prepare", "poll", "check", "close"}
	if p < 0 || int(p) >= len(names) {
		return "unknown"
	}
	return names[p]
}

// Phase returns the phase of the calling callback, or [PhaseNone] outside one.
func (l *Loop) Phase() Phase {
	return Phase(ask(&l.Events, func() int32 { return raw.LoopPhase(l.object) }))
}
