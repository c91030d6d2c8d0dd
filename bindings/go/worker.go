package sixphase

// The two views of a worker: the primary's, and its own.

import (
	"context"
	"time"

	raw "sixphase/internal/generated"
)

// WorkerID returns this process's id in its cluster, or 0 in a primary or a program run alone.
func WorkerID() int { return int(raw.ClusterWorkerId()) }

// A Worker is the primary's view of one worker process.
//
// It emits "online", "listening" (host string, port int), "ready", "message" (message any), "drain",
// "idle", "disconnect", "exit" (code, signal int) and "close".
type Worker struct {
	Handle
	ID   int // From 1 up, and never used again by this cluster.
	Pid  int
	Slot int // From 0 up, and the same for its replacement.
	sender
	exit *ExitStatus
}

// A WorkerState is a stage of a worker's life. It may skip one.
type WorkerState int

const (
	WorkerStarting WorkerState = raw.STATE_STARTING
	WorkerReady    WorkerState = raw.STATE_READY
	WorkerLeaving  WorkerState = raw.STATE_LEAVING
	WorkerExited   WorkerState = raw.STATE_EXITED
)

// WorkerStats are a worker's figures. Counts are as of its last report, at most a second ago.
type WorkerStats struct {
	State       WorkerState
	Uptime      time.Duration
	Restarts    int // How many workers its slot had before it.
	MemoryBytes int64
	Connections int
	Requests    int
	Lag         time.Duration // How late its loop ran the report.
}

func (w *Worker) get(property int32) int {
	return ask(&w.Events, func() int64 { return raw.WorkerGet(w.object, property) })
}

func (l *Loop) newWorker(object pointer) *Worker {
	w := new(Worker)
	l.adopt(&w.Handle, w, object)
	w.ID, w.Pid, w.Slot = w.get(raw.WORKER_ID), w.get(raw.WORKER_PID), w.get(raw.WORKER_SLOT)
	w.watch(&w.Handle)
	w.recordExit(&w.exit)
	return w
}

// Stats returns the worker's figures, also after it has exited.
func (w *Worker) Stats() WorkerStats {
	return WorkerStats{
		State: WorkerState(w.get(raw.WORKER_STATE)), Uptime: time.Duration(w.get(raw.WORKER_UPTIME_NS)),
		Restarts: w.get(raw.WORKER_RESTARTS), MemoryBytes: int64(w.get(raw.WORKER_MEMORY_BYTES)),
		Connections: w.get(raw.WORKER_CONNECTIONS), Requests: w.get(raw.WORKER_REQUESTS),
		Lag: time.Duration(w.get(raw.WORKER_LAG_NS)),
	}
}

// Process returns the worker's process, to signal it or to use its pipes.
func (w *Worker) Process() (*Process, error) {
	if w.loop == nil {
		return nil, failure(raw.EINVAL, "get", "a worker's process")
	}
	return create(w.loop, "get", "a worker's process", func(out *pointer) int32 {
		return w.keepingAlive(func() int32 { return raw.WorkerProcess(w.object, out) })
	}, w.loop.newProcess)
}

// Send has the worker's [Member] emit "message". It takes messages and waits as [Channel.Send] does.
func (w *Worker) Send(ctx context.Context, message any) error {
	return w.send(ctx, &w.Handle, message, func(value pointer) int32 { return raw.WorkerSend(w.object, value) })
}

// Withdraw has the worker finish its requests, hand its idle connections on, and exit. With replace
// that begins once a successor is ready. Without, its slot is removed.
func (w *Worker) Withdraw(replace bool) error {
	return w.do("withdraw", "a worker", func() int32 { return raw.WorkerWithdraw(w.object, replace) })
}

// Wait waits for the worker to exit.
func (w *Worker) Wait(ctx context.Context) (ExitStatus, error) { return w.waitForExit(ctx, &w.exit) }

// A Member is a worker's view of its cluster. It keeps [Loop.Run] running until it closes, unless
// [Handle.SetRef] says otherwise.
//
// It emits "message" (message any), "broadcast" (name string, message any), "drain", "stopping" and
// "close". Get it and add its listeners inside [Loop.Do], so that no message comes between.
type Member struct {
	Handle
	sender
	stopping chan struct{}
}

// Member returns this process's member, joining the cluster if need be. Only one loop of a process
// can join, and for a worker that calls [ListenAndServe] that is [DefaultLoop].
func (l *Loop) Member() (*Member, error) {
	return create(l, "join", "the cluster", func(out *pointer) int32 { return raw.MemberGet(l.object, out) },
		func(object pointer) *Member {
			m := &Member{stopping: make(chan struct{})}
			l.adopt(&m.Handle, m, object)
			m.watch(&m.Handle)
			stop := func([]value) {
				if !isClosed(m.stopping) {
					close(m.stopping)
				}
			}
			m.listen("stopping", stop)
			m.listen("close", stop)
			if raw.MemberIsStopping(object) > 0 {
				stop(nil)
			}
			return m
		})
}

// Stopping is closed when the worker is withdrawn or its primary has died. Its servers are then
// being stopped: end all other work, so that the process exits.
func (m *Member) Stopping() <-chan struct{} { return m.stopping }

// Send has the primary's [Worker] emit "message". It takes messages and waits as [Channel.Send] does.
func (m *Member) Send(ctx context.Context, message any) error {
	return m.send(ctx, &m.Handle, message, func(value pointer) int32 { return raw.MemberSend(m.object, value) })
}

// Broadcast has the primary and every worker, this one too, emit "broadcast".
func (m *Member) Broadcast(ctx context.Context, name string, message any) error {
	return m.send(ctx, &m.Handle, message, func(value pointer) int32 { return raw.MemberBroadcast(m.object, name, value) })
}

// Ready tells the primary that this worker is ready.
func (m *Member) Ready() error {
	return m.do("report", "readiness", func() int32 { return raw.MemberReady(m.object) })
}

// Withdraw asks the primary for [Worker.Withdraw].
func (m *Member) Withdraw(replace bool) error {
	return m.do("withdraw", "this worker", func() int32 { return raw.MemberWithdraw(m.object, replace) })
}
