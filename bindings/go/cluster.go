package sixphase

import (
	"context"
	"net"
	"syscall"
	"time"

	raw "sixphase/internal/generated"
)

// A Cluster is a primary: it spawns workers, owns the sockets that they listen on, and keeps one
// worker running in each of its slots. A worker is any program, in any language.
//
// It emits "fork" (*Worker), then each event of that [Worker] with the worker put first, "start",
// "reload" (error), "broadcast" (*Worker, name string, message any), "drain", "monitor" (host
// string, port int), "log" (level int, line string), "stopping", "error" and "close". A level is
// 20, 30 or 40 for information, a warning or an error.
//
// Closing it, or its loop, kills the workers at once.
type Cluster struct {
	Handle
	sender
	started   bool
	reloads   int
	reloadErr error
	monitor   net.Addr
}

// A ReadyWhen is when a worker counts as ready. Under each, [Member.Ready] makes it so too.
type ReadyWhen int

const (
	ReadyListening ReadyWhen = raw.READY_LISTENING // When it first listens.
	ReadyCalled    ReadyWhen = raw.READY_CALLED    // Only by that call.
	ReadyOnline    ReadyWhen = raw.READY_ONLINE    // When it has joined and its loop runs: for workers with no server.
	ReadySpawned   ReadyWhen = raw.READY_SPAWNED   // At once: for programs that do not use this library.
)

// ClusterOptions are the settings of a [Cluster]. A number that is zero has its default, which is in
// its comment, and a negative one is none.
type ClusterOptions struct {
	// Command is what workers run. Nil is the running program, which tells its two roles apart by
	// [WorkerID].
	Command *Command
	// Main has the cluster stand for the whole process: SIGTERM and SIGINT stop it, SIGHUP reloads it,
	// and SIGTTIN and SIGTTOU add and remove a slot. It then also reports to systemd, and as PID 1
	// reaps orphans. Leave those signals out of os/signal.
	Main bool
	// SharedSocket has the workers accept from one socket, which is cheaper and uneven. Otherwise the
	// primary hands connections out in turn.
	SharedSocket bool
	// NoRespawn removes the slot of a worker that exits.
	NoRespawn bool
	ReadyWhen ReadyWhen

	StartTimeout time.Duration // From spawning to ready: 120 s.
	Grace        time.Duration // For a withdrawn worker's requests: 30 s.
	ExitTimeout  time.Duration // After that, for it to exit: 5 s.
	DrainDelay   time.Duration // That a stop goes on serving while readiness fails: none.
	HangTimeout  time.Duration // For a worker's loop standing still: 30 s.
	StallTimeout time.Duration // For a connection's wait for one worker: 50 ms.
	MinUptime    time.Duration // An exit sooner than this, with no connection, is a failure: 1 s.
	Backoff      time.Duration // The wait after a slot's first failure: 100 ms.
	MaxBackoff   time.Duration // The longest such wait: 15 s.
	MaxFailures  int           // A slot's failures in a row: 16.

	// A worker is replaced past any of these, of which there are none by default.
	MaxRequests       int
	MaxRequestsJitter int
	MaxMemoryBytes    int64
	MaxAge            time.Duration

	// StopSignal withdraws a worker that has not joined: SIGTERM.
	StopSignal syscall.Signal
}

func (o *ClusterOptions) settings() []setting {
	return []setting{
		{"Main", raw.CLUSTER_MAIN, int64(flag(o.Main, 1))},
		{"SharedSocket", raw.CLUSTER_POLICY, int64(flag(o.SharedSocket, raw.POLICY_SHARED))},
		{"NoRespawn", raw.CLUSTER_RESPAWN, -int64(flag(o.NoRespawn, 1))},
		{"ReadyWhen", raw.CLUSTER_READY_WHEN, int64(o.ReadyWhen)},
		{"StartTimeout", raw.CLUSTER_START_TIMEOUT_NS, int64(o.StartTimeout)},
		{"Grace", raw.CLUSTER_GRACE_NS, int64(o.Grace)},
		{"ExitTimeout", raw.CLUSTER_EXIT_TIMEOUT_NS, int64(o.ExitTimeout)},
		{"DrainDelay", raw.CLUSTER_DRAIN_DELAY_NS, int64(o.DrainDelay)},
		{"HangTimeout", raw.CLUSTER_HANG_TIMEOUT_NS, int64(o.HangTimeout)},
		{"StallTimeout", raw.CLUSTER_STALL_TIMEOUT_NS, int64(o.StallTimeout)},
		{"MinUptime", raw.CLUSTER_MIN_UPTIME_NS, int64(o.MinUptime)},
		{"Backoff", raw.CLUSTER_BACKOFF_NS, int64(o.Backoff)},
		{"MaxBackoff", raw.CLUSTER_MAX_BACKOFF_NS, int64(o.MaxBackoff)},
		{"MaxFailures", raw.CLUSTER_MAX_FAILURES, int64(o.MaxFailures)},
		{"MaxRequests", raw.CLUSTER_MAX_REQUESTS, int64(o.MaxRequests)},
		{"MaxRequestsJitter", raw.CLUSTER_MAX_REQUESTS_JITTER, int64(o.MaxRequestsJitter)},
		{"MaxMemoryBytes", raw.CLUSTER_MAX_MEMORY_BYTES, o.MaxMemoryBytes},
		{"MaxAge", raw.CLUSTER_MAX_AGE_NS, int64(o.MaxAge)},
		{"StopSignal", raw.CLUSTER_STOP_SIGNAL, int64(o.StopSignal)},
	}
}

// NewCluster makes a cluster with no slots: see [Cluster.Scale].
func (l *Loop) NewCluster(o ClusterOptions) (c *Cluster, err error) {
	err = o.Command.lend(func(command pointer) (err error) {
		c, err = create(l, "make", "a cluster", func(out *pointer) int32 {
			return raw.ClusterNew(l.object, command, out)
		}, l.newCluster)
		return err
	})
	if err != nil {
		return nil, err
	}
	if err := c.with("set", func() error { return apply(c.object, raw.ClusterSet, o.settings()) }); err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

func (l *Loop) newCluster(object pointer) *Cluster {
	c := new(Cluster)
	l.adopt(&c.Handle, c, object)
	c.watch(&c.Handle)
	// A worker needs its Go value from the start, so that it misses no event.
	c.listen("fork", func(args []value) { l.wrapperOf(args[0].data) })
	c.listen("start", func([]value) { c.started = true; c.notify() })
	c.listen("reload", func(args []value) {
		c.reloads++
		c.reloadErr = l.claim.outcome(&args[0])
		c.notify()
	})
	c.listen("monitor", func(args []value) { c.monitor = streamAddr(args[0].text(), args[1].integer()); c.notify() })
	return c
}

// Scale sets the number of slots, from 0 to 1,024, adding or withdrawing the highest.
func (c *Cluster) Scale(slots int) error {
	return c.do("scale", "the cluster", func() int32 { return raw.ClusterScale(c.object, narrow(slots)) })
}

// Size returns the number of slots.
func (c *Cluster) Size() int {
	return ask(&c.Events, func() int32 { return raw.ClusterSize(c.object) })
}

// WaitStarted waits until every slot has had a ready worker. If one fails first, it gives [ErrWorker].
func (c *Cluster) WaitStarted(ctx context.Context) error {
	return c.until(ctx, nil, "start the cluster", func() error { return notYetIf(!c.started) })
}

// SetCommand changes the command of later workers, such as those of a reload.
func (c *Cluster) SetCommand(command Command) error {
	return command.lend(func(command pointer) error {
		return c.do("set", "the command", func() int32 { return raw.ClusterSetCommand(c.object, command) })
	})
}

// Fork adds a slot whose workers run command, or the cluster's if that is nil, and returns its first.
func (c *Cluster) Fork(command *Command) (w *Worker, err error) {
	err = command.lend(func(object pointer) error {
		return c.do("run", command.name(), func() int32 {
			var worker pointer
			status := raw.ClusterFork(c.object, object, &worker)
			if status >= 0 {
				w = c.loop.wrapperOf(worker).(*Worker)
				raw.ObjectRelease(worker)
			}
			return status
		})
	})
	return w, err
}

// Workers returns those that have not exited, oldest first.
func (c *Cluster) Workers() (workers []*Worker) {
	c.do("", "", func() int32 {
		return c.claim.visit(func(args []value) {
			workers = each(args, func(v *value) *Worker { return c.loop.wrapperOf(v.data).(*Worker) })
		}, func(user uint64) int32 { return raw.ClusterWorkers(c.object, user) })
	})
	return workers
}

// await calls start, and then waits as until does. In a callback it only starts.
func (c *Cluster) await(ctx context.Context, op string, start func() int32, step func() error) error {
	mayWait := c.claim != nil && !c.claim.inside()
	err := c.do(op, "the cluster", func() int32 {
		if mayWait {
			c.handleErrors()
		}
		return start()
	})
	if err != nil || !mayWait {
		return err
	}
	return c.until(ctx, nil, op, step)
}

// Reload replaces the workers one by one, each only once its successor is ready, and waits for the
// outcome. After a failure the workers that are left go on serving.
//
// In a callback it does not wait, and "reload" tells the outcome. It goes on if ctx ends.
func (c *Cluster) Reload(ctx context.Context) error {
	var before int
	return c.await(ctx, "reload", func() int32 {
		before = c.reloads
		return raw.ClusterReload(c.object)
	}, func() error {
		if c.reloads == before {
			return errNotYet
		}
		return c.reloadErr
	})
}

// Stop withdraws the workers, and waits until they have exited and the cluster has closed. In a
// callback it does not wait. It goes on if ctx ends.
func (c *Cluster) Stop(ctx context.Context) error {
	return c.await(ctx, "stop", func() int32 {
		if status := raw.ClusterStop(c.object); status != raw.ECLOSED {
			return status
		}
		return raw.OK
	}, func() error { return notYetIf(!c.closed) })
}

// Broadcast has the [Member] of every connected worker emit "broadcast" (name, message). It takes
// messages and waits as [Channel.Send] does.
func (c *Cluster) Broadcast(ctx context.Context, name string, message any) error {
	return c.send(ctx, &c.Handle, message, func(value pointer) int32 { return raw.ClusterBroadcast(c.object, name, value) })
}

// Monitor serves /live, /ready and /metrics from the primary, and returns the address. Failing to
// listen stops the cluster. In a callback it does not wait, and "monitor" tells the address.
func (c *Cluster) Monitor(ctx context.Context, address string) (addr net.Addr, err error) {
	host, port, err := splitLocalAddress("listen on", address)
	if err != nil {
		return nil, err
	}
	err = c.await(ctx, "monitor", func() int32 { return raw.ClusterMonitor(c.object, host, port) }, func() error {
		addr = c.monitor
		return notYetIf(addr == nil)
	})
	return addr, err
}

// NotifySystemd sends a state such as "READY=1", for a service that is no cluster. It reports
// whether there was a NOTIFY_SOCKET to send it to.
func NotifySystemd(state string) (sent bool, err error) {
	status := raw.SystemdNotify(state)
	return status > 0, failure(status, "notify", "systemd")
}
