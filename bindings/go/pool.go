package sixphase

import (
	"context"
	"errors"
	"runtime"
	"runtime/debug"
	"slices"
	"sync/atomic"
	"time"

	raw "sixphase/internal/generated"
)

// A job is an operation that completes with (error, result).
type job[T any] struct {
	op, subject string
	start       func(user uint64, id *uint64) int32
	// Nil if there is no result.
	convert func(result *value) T
	// Disposes of a result that comes after the caller has given up. It may be nil.
	discard func(T)
}

// run starts the job and waits for it. If ctx ends first, it cancels the job and does not wait.
func (j job[T]) run(ctx context.Context, l *Loop) (T, error) {
	var none, result T
	if l.claim != nil && l.claim.inside() {
		return none, errWouldWait(j.op)
	}
	if err := ctx.Err(); err != nil {
		return none, err
	}
	var outcome error
	// The first to set it is the completion, or else the caller that gives up.
	var settled atomic.Bool
	done, id := make(chan struct{}), new(uint64)
	err := l.do(j.op, j.subject, func() int32 {
		return l.claim.callback(func(args []value) {
			defer close(done)
			if outcome = l.claim.outcome(&args[0]); outcome == nil && j.convert != nil {
				result = j.convert(&args[1])
			}
			if settled.Swap(true) && outcome == nil && j.discard != nil {
				j.discard(result)
			}
		}).lend(func(user uint64) int32 { return j.start(user, id) })
	})
	if err != nil {
		return none, err
	}
	if err := l.wait(ctx, j.op, done); err != nil && !settled.Swap(true) {
		l.do("", "", func() int32 { return raw.JobCancel(l.object, *id) })
		return none, err
	}
	return result, outcome
}

// perform runs a job that has no result.
func (l *Loop) perform(ctx context.Context, op, subject string, start func(user uint64, id *uint64) int32) error {
	_, err := job[struct{}]{op: op, subject: subject, start: start}.run(ctx, l)
	return err
}

// produce runs a job whose result is bytes.
func (l *Loop) produce(ctx context.Context, op, subject string, start func(user uint64, id *uint64) int32) ([]byte, error) {
	p, err := job[product]{
		op: op, subject: subject, start: start, convert: keepProduct, discard: product.release,
	}.run(ctx, l)
	if p.owner == nil {
		return p.bytes, err
	}
	defer p.release()
	return slices.Clone(p.bytes), err
}

// A product is a job's bytes. A large one stays in C's buffer, its owner, for the waiting goroutine
// to copy, so that the loop is not held up.
type product struct {
	bytes []byte
	owner pointer
}

func keepProduct(result *value) product {
	const large = 32 << 10
	if result.bits < large || result.owner == nil {
		return product{bytes: result.bytes()}
	}
	raw.ObjectRetain(result.owner)
	return product{result.view(), result.owner}
}

func (p product) release() { raw.ObjectRelease(p.owner) }

// Queue has work called on a thread of the loop's pool, and then done in the poll phase, as Node
// runs a native add-on's work. It does not wait, so callbacks can use it.
//
// done gets work's error, a *[PanicError], or [ErrCanceled] if it never began. work's context ends
// with ctx, or when the loop closes. It must not call [runtime.Goexit].
func (l *Loop) Queue(ctx context.Context, work func(context.Context) error, done func(error)) error {
	const op = "queue"
	if l.claim == nil || work == nil || done == nil {
		return explained(ErrInvalid, op, "work", "a function or the loop is nil")
	}
	given := ctx
	ctx, forget := l.alsoUntilClosed(given)
	result, id := make(chan error, 1), new(uint64)
	stopCancelling := func() bool { return false }
	c := l.claim.callback(func(args []value) {
		select {
		case err := <-result:
			done(err)
		default:
			done(l.claim.outcome(&args[0]))
		}
	})
	c.origin = done
	c.work = func() {
		defer func() {
			if p := recover(); p != nil {
				result <- &PanicError{Value: p, Stack: debug.Stack()}
			}
		}()
		// These two end before the contexts that follow them, such as that of the work before.
		if given.Err() != nil || l.lifetime.Err() != nil {
			result <- failure(raw.ECANCELED, "run", "work")
		} else {
			result <- work(ctx)
		}
	}
	c.release = func() { stopCancelling(); forget() }
	err := l.do(op, "work", func() int32 {
		status := c.lend(func(user uint64) int32 { return raw.PoolSubmit(l.object, user, id) })
		if status >= 0 && given.Done() != nil {
			stopCancelling = context.AfterFunc(given, func() {
				l.do("", "", func() int32 { return raw.JobCancel(l.object, *id) })
			})
		}
		return status
	})
	if err != nil {
		forget()
	}
	return err
}

// alsoUntilClosed returns ctx, but ending also when the loop begins to close.
func (l *Loop) alsoUntilClosed(ctx context.Context) (_ context.Context, forget func()) {
	if ctx == context.Background() {
		return l.lifetime, func() {}
	}
	ctx, cancel := context.WithCancel(ctx)
	stop := context.AfterFunc(l.lifetime, cancel)
	return ctx, func() { stop(); cancel() }
}

// Submit is [Loop.Queue], but waits until work has returned or is sure never to begin.
func (l *Loop) Submit(ctx context.Context, work func(context.Context) error) error {
	if l.claim != nil && l.claim.inside() {
		return errWouldWait("submit")
	}
	var outcome error
	done := make(chan struct{})
	if err := l.Queue(ctx, work, func(err error) { outcome = err; close(done) }); err != nil {
		return err
	}
	if err := l.wait(context.Background(), "submit", done); err != nil {
		return err
	}
	if errors.Is(outcome, ErrCanceled) && ctx.Err() != nil {
		return ctx.Err()
	}
	return outcome
}

// A Pool is the threads that run jobs for one loop or several. They start on demand, and end when
// nothing refers to the pool.
type Pool struct{ object pointer }

// A Lane is a kind of job. Each has a queue of its own, and none can starve another.
type Lane int32

const (
	LaneFile   Lane = raw.LANE_FILE
	LaneCPU    Lane = raw.LANE_CPU
	LaneLookup Lane = raw.LANE_LOOKUP
	LaneUser   Lane = raw.LANE_USER
	AllLanes   Lane = raw.LANE_ALL
)

// PoolMetrics are the figures of a lane. Waits are from being queued to being started.
type PoolMetrics struct {
	Queued, Running, Completed int
	Refused                    int // Jobs that a full queue turned away.
	TotalWait, LongestWait     time.Duration
	Threads                    int // Of the whole pool.
}

func ownPool(status int32, object pointer) (*Pool, error) {
	if status < 0 {
		return nil, failure(status, "make", "a pool")
	}
	p := &Pool{object}
	own(p, object)
	return p, nil
}

// NewPool makes a pool, for [Loop.SetPool].
func NewPool() (*Pool, error) {
	var object pointer
	status := raw.PoolNew(&object)
	return ownPool(status, object)
}

// Pool returns the loop's pool, at first one of its own.
func (l *Loop) Pool() (*Pool, error) {
	var object pointer
	if err := l.do("get", "the pool", func() int32 { return raw.LoopPool(l.object, &object) }); err != nil {
		return nil, err
	}
	return ownPool(raw.OK, object)
}

// SetPool makes the loop use p. It fails with [ErrBusy] while the loop has jobs.
func (l *Loop) SetPool(p *Pool) error {
	defer runtime.KeepAlive(p)
	return l.do("set", "the pool", func() int32 {
		if p == nil {
			return raw.EINVAL
		}
		return raw.LoopSetPool(l.object, p.object)
	})
}

func (p *Pool) set(name string, key int32, n int) error {
	defer runtime.KeepAlive(p)
	return failure(raw.PoolSet(p.object, key, uint64(n)), "set", name)
}

func (p *Pool) get(key int32) int {
	defer runtime.KeepAlive(p)
	return int(max(raw.PoolGet(p.object, key), 0))
}

// SetSize sets how many jobs run at once, from 1 to 1,024: at first $UV_THREADPOOL_SIZE, or 4.
func (p *Pool) SetSize(size int) error { return p.set("the pool's size", raw.POOL_SIZE, size) }

// Size returns that number.
func (p *Pool) Size() int { return p.get(raw.POOL_SIZE) }

// SetMaxQueued sets how many jobs may wait in each lane before [ErrLimit]: 65,536 at first.
func (p *Pool) SetMaxQueued(limit int) error {
	return p.set("the queues' limit", raw.POOL_MAX_QUEUED, limit)
}

// MaxQueued returns that limit.
func (p *Pool) MaxQueued() int { return p.get(raw.POOL_MAX_QUEUED) }

// Metrics returns the figures of one lane, or of all.
func (p *Pool) Metrics(lane Lane) PoolMetrics {
	defer runtime.KeepAlive(p)
	get := func(metric int32) int { return int(max(raw.PoolMetric(p.object, int32(lane), metric), 0)) }
	return PoolMetrics{
		Queued: get(raw.POOL_QUEUED), Running: get(raw.POOL_RUNNING), Completed: get(raw.POOL_COMPLETED),
		Refused: get(raw.POOL_REFUSED), Threads: get(raw.POOL_THREADS),
		TotalWait: time.Duration(get(raw.POOL_TOTAL_WAIT_NS)), LongestWait: time.Duration(get(raw.POOL_LONGEST_WAIT_NS)),
	}
}
