//! The primary.

use std::cell::{Cell, RefCell};
use std::time::Duration;

use super::Worker;
use crate::ffi::{self, c_string};
use crate::net::{Address, ToAddress};
use crate::observed::Observed;
use crate::process::{Command, ExitStatus};
use crate::{ListenerId, Message, Object, Outcome, Result, Value, callback, current, sys};

/// How connections reach workers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(i32)]
pub enum Policy {
    /// The primary accepts, and hands them out in turn.
    RoundRobin = sys::SIX_POLICY_ROUND_ROBIN,
    /// The workers accept from one socket: cheaper, and uneven.
    Shared = sys::SIX_POLICY_SHARED,
}

/// When a worker counts as ready. Under each, [`Member::ready`](super::Member::ready) does it too.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(i32)]
pub enum ReadyWhen {
    /// When it first listens.
    Listening = sys::SIX_READY_LISTENING,
    /// Only by that call.
    Called = sys::SIX_READY_CALLED,
    /// When it joins: for workers with no server.
    Online = sys::SIX_READY_ONLINE,
    /// At once: for programs that do not use this library.
    Spawned = sys::SIX_READY_SPAWNED,
}

/// The weight of a line of the cluster's log.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[allow(missing_docs)]
pub enum Level {
    Info,
    Warning,
    Error,
}

#[derive(Default)]
struct State {
    started: Cell<bool>,
    /// How many reloads are over, and the outcome of the last.
    reloads: Cell<u64>,
    reloaded: RefCell<Option<Result<()>>>,
    monitor: RefCell<Option<Address>>,
    full: Cell<bool>,
}

/// A primary: it spawns workers, owns the sockets that they listen on, and keeps them running.
///
/// Dropping it kills the workers at once; [`stop`](Self::stop) lets them finish.
pub struct Cluster(Observed<State>);
owner!(Cluster, 0);

impl Cluster {
    /// Makes a cluster with no slots, whose workers run `command`.
    pub fn new(command: &Command) -> Result<Cluster> {
        let (local, command) = (current()?, command.build()?);
        let raw = make!("make a cluster", six_cluster_new(local.as_ptr(), command.as_ptr()))?;
        let cluster = Cluster(Observed::new(raw)?);
        cluster.0.follow("start", |state, _| state.started.set(true))?;
        cluster.0.follow("drain", |state, _| state.full.set(false))?;
        cluster.0.follow("reload", |state, values| {
            state.reloads.set(state.reloads.get() + 1);
            state.reloaded.replace(Some(values[0].outcome()));
        })?;
        cluster.0.follow("monitor", |state, values| {
            state
                .monitor
                .replace(Some(Address::from_parts(values[0].bytes(), values[1].integer())));
        })?;
        Ok(cluster)
    }

    fn set(&self, name: &str, setting: i32, value: u64) -> Result<()> {
        call!("set", name, six_cluster_set(self.as_ptr(), setting, value)).map(drop)
    }

    settings! {
        /// How connections reach workers, for addresses not yet bound: round-robin.
        set_policy(Policy) = SIX_CLUSTER_POLICY;
        /// When a worker counts as ready: when it listens.
        set_ready_when(ReadyWhen) = SIX_CLUSTER_READY_WHEN;
        /// Whether it stands for the whole process: false. With true, SIGTERM and SIGINT stop it,
        /// SIGHUP reloads it, SIGTTIN and SIGTTOU scale it, and it reports to systemd.
        set_main(bool) = SIX_CLUSTER_MAIN;
        /// Whether a worker that exits is replaced: true.
        set_respawn(bool) = SIX_CLUSTER_RESPAWN;
        /// Limit on the time from spawning to ready: 120 s. Here and below, a limit of 0 is none.
        set_start_timeout(Duration) = SIX_CLUSTER_START_TIMEOUT_NS;
        /// Time that a withdrawn worker's requests get: 30 s.
        set_grace(Duration) = SIX_CLUSTER_GRACE_NS;
        /// Time after that for the worker to exit: 5 s.
        set_exit_timeout(Duration) = SIX_CLUSTER_EXIT_TIMEOUT_NS;
        /// Time that a stop goes on serving while readiness fails: 0.
        set_drain_delay(Duration) = SIX_CLUSTER_DRAIN_DELAY_NS;
        /// Limit on a ready worker's loop standing still: 30 s.
        set_hang_timeout(Duration) = SIX_CLUSTER_HANG_TIMEOUT_NS;
        /// Limit on a connection's wait for one worker, before another gets it: 50 ms.
        set_stall_timeout(Duration) = SIX_CLUSTER_STALL_TIMEOUT_NS;
        /// A worker that exits sooner than this, with no connection, has failed: 1 s.
        set_min_uptime(Duration) = SIX_CLUSTER_MIN_UPTIME_NS;
        /// Wait after a slot's first failure: 100 ms. Each further one makes it 1.5 times as long.
        set_backoff(Duration) = SIX_CLUSTER_BACKOFF_NS;
        /// The longest such wait: 15 s.
        set_max_backoff(Duration) = SIX_CLUSTER_MAX_BACKOFF_NS;
        /// Limit on a slot's failures in a row: 16.
        set_max_failures(u32) = SIX_CLUSTER_MAX_FAILURES;
        /// Limit on a worker's requests, past which it is replaced: none.
        set_max_requests(u64) = SIX_CLUSTER_MAX_REQUESTS;
        /// The most that is added to that limit, at random for each worker: 0.
        set_max_requests_jitter(u64) = SIX_CLUSTER_MAX_REQUESTS_JITTER;
        /// Limit on a worker's resident bytes: none.
        set_max_memory_bytes(u64) = SIX_CLUSTER_MAX_MEMORY_BYTES;
        /// Limit on a worker's age: none.
        set_max_age(Duration) = SIX_CLUSTER_MAX_AGE_NS;
        /// The signal that withdraws a worker that has not joined: SIGTERM.
        set_stop_signal(i32) = SIX_CLUSTER_STOP_SIGNAL;
    }

    /// Changes the command of later workers, such as those of a reload.
    pub fn set_command(&self, command: &Command) -> Result<()> {
        let built = command.build()?;
        call!("run", command.name(), six_cluster_set_command(self.as_ptr(), built.as_ptr()))
            .map(drop)
    }

    /// Sets the number of slots, up to 1,024.
    pub fn scale(&self, slots: usize) -> Result<()> {
        call!("scale to", slots, six_cluster_scale(self.as_ptr(), ffi::int(slots))).map(drop)
    }

    /// Returns the number of slots.
    pub fn size(&self) -> usize {
        raw!(six_cluster_size(self.as_ptr())).max(0) as usize
    }

    /// Adds a slot whose workers run `command`, or else the cluster's, and spawns its first.
    pub fn fork(&self, command: Option<&Command>) -> Result<Worker> {
        let built = command.map(Command::build).transpose()?;
        let command = built.as_ref().map_or(std::ptr::null_mut(), |built| built.as_ptr());
        Ok(Worker(Object::new(make!(
            "spawn",
            "a worker",
            six_cluster_fork(self.as_ptr(), command)
        )?)))
    }

    /// Returns the workers that have not exited, oldest first.
    pub fn workers(&self) -> Result<Vec<Worker>> {
        callback::visit(
            |values| values.iter().copied().filter_map(Worker::from_value).collect(),
            |visit, user| {
                call!("list the workers", six_cluster_workers(self.as_ptr(), visit, user))
            },
        )
    }

    /// Waits until every slot has had a ready worker.
    pub async fn started(&self) -> Result<()> {
        self.0.until(|state| state.started.get().then_some(())).await
    }

    /// Replaces the workers one by one. If a successor fails, those that are left go on serving.
    pub async fn reload(&self) -> Result<()> {
        let before = self.0.data().reloads.get();
        self.0.explain(call!("reload", six_cluster_reload(self.as_ptr())))?;
        let outcome = |state: &State| {
            state.reloaded.borrow().clone().filter(|_| state.reloads.get() > before)
        };
        self.0.until(outcome).await?
    }

    /// Withdraws the workers, and waits until they have exited.
    pub async fn stop(&self) -> Result<()> {
        raw!(six_cluster_stop(self.as_ptr()));
        self.closed().await
    }

    /// Waits until it has stopped. It fails with `EWORKER` if that was because of its workers.
    pub async fn closed(&self) -> Result<()> {
        self.0.closed().await
    }

    /// Serves /live, /ready and /metrics from the primary, and returns the real address.
    pub async fn monitor(&self, address: impl ToAddress) -> Result<Address> {
        let address = address.to_address()?;
        let (host, port) = address.to_parts()?;
        call!("listen on", address, six_cluster_monitor(self.as_ptr(), host.as_ptr(), port))?;
        self.0.until(|state| state.monitor.take()).await
    }

    /// Sends every worker an event. `false` means: wait for [`drain`](Self::drain) before the next.
    pub fn broadcast(&self, name: &str, message: impl Into<Message>) -> Result<bool> {
        let (cluster, text) = (self.as_ptr(), c_string(name)?);
        let send = |value: &_| {
            call!("broadcast", name, six_cluster_broadcast(cluster, text.as_ptr(), value))
        };
        let full = message.into().lend(send)? == sys::SIX_FULL;
        self.0.data().full.set(full);
        Ok(!full)
    }

    /// Waits until there is room to broadcast.
    pub async fn drain(&self) -> Result<()> {
        self.0.until(|state| (!state.full.get()).then_some(())).await
    }

    #[track_caller]
    fn on_worker<F, R: Outcome>(
        &self,
        event: &str,
        listener: impl Fn(Worker, &[Value]) -> R + 'static,
    ) -> Result<ListenerId> {
        self.hear_for::<F>(event, move |values| {
            let worker = Worker::from_value(values[0]);
            worker.map_or(Ok(()), |worker| listener(worker, &values[1..]).into_result())
        })
    }

    /// Calls `listener` with each worker that becomes ready.
    #[track_caller]
    pub fn on_ready<F, R>(&self, listener: F) -> Result<ListenerId>
    where
        F: Fn(Worker) -> R + 'static,
        R: Outcome,
    {
        self.on_worker::<F, R>("ready", move |worker, _| listener(worker))
    }

    /// Calls `listener` with each address that a worker listens on.
    #[track_caller]
    pub fn on_listening<F, R>(&self, listener: F) -> Result<ListenerId>
    where
        F: Fn(Worker, Address) -> R + 'static,
        R: Outcome,
    {
        self.on_worker::<F, R>("listening", move |worker, values| {
            listener(worker, Address::from_parts(values[0].bytes(), values[1].integer()))
        })
    }

    /// Calls `listener` with each message from a worker.
    #[track_caller]
    pub fn on_message<F, R>(&self, listener: F) -> Result<ListenerId>
    where
        F: Fn(Worker, Message) -> R + 'static,
        R: Outcome,
    {
        self.on_worker::<F, R>("message", move |worker, values| listener(worker, values[0].into()))
    }

    /// Calls `listener` with the name and the message of each worker's broadcast.
    #[track_caller]
    pub fn on_broadcast<F, R>(&self, listener: F) -> Result<ListenerId>
    where
        F: Fn(Worker, &str, Message) -> R + 'static,
        R: Outcome,
    {
        self.on_worker::<F, R>("broadcast", move |worker, values| {
            listener(worker, &values[0].string(), values[1].into())
        })
    }

    /// Calls `listener` with each worker that exits.
    #[track_caller]
    pub fn on_exit<F, R>(&self, listener: F) -> Result<ListenerId>
    where
        F: Fn(Worker, ExitStatus) -> R + 'static,
        R: Outcome,
    {
        self.on_worker::<F, R>("exit", move |worker, values| {
            listener(worker, ExitStatus::read(values))
        })
    }

    /// Calls `listener` with what the cluster did and why. It prints nothing itself.
    #[track_caller]
    pub fn on_log<F, R>(&self, listener: F) -> Result<ListenerId>
    where
        F: Fn(Level, &str) -> R + 'static,
        R: Outcome,
    {
        self.hear_for::<F>("log", move |values| {
            let level = match ffi::int(values[0].integer()) {
                sys::SIX_LOG_ERROR.. => Level::Error,
                sys::SIX_LOG_WARNING.. => Level::Warning,
                _ => Level::Info,
            };
            listener(level, &values[1].string()).into_result()
        })
    }
}
