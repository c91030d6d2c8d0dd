//! The primary's view of one worker.

use std::time::Duration;

use crate::process::take_stream;
use crate::{Message, Object, Result, Stream, Value, sys};

/// The life of a worker, in order. It may skip a state.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[allow(missing_docs)]
pub enum State {
    Starting,
    Ready,
    Leaving,
    Exited,
}

/// A worker's figures. The counts are as of its last report, at most a second ago.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct WorkerStats {
    /// Since it was spawned.
    pub uptime: Duration,
    /// How many workers its slot had before it.
    pub restarts: u64,
    /// Resident bytes.
    pub memory_bytes: u64,
    /// Open connections.
    pub connections: u64,
    /// Requests answered, or connections accepted if it speaks no HTTP.
    pub requests: u64,
    /// How late its loop ran the report.
    pub lag: Duration,
}

/// One worker process of a [`Cluster`](super::Cluster), which owns it.
#[derive(Clone, PartialEq, Eq)]
pub struct Worker(pub(super) Object);
object!(Worker, 0);

impl Worker {
    /// Gives the worker that an event of a cluster carries.
    pub fn from_value(value: Value) -> Option<Worker> {
        value.as_object().filter(|object| object.kind() == "worker").map(Worker)
    }

    fn get(&self, property: i32) -> u64 {
        raw!(six_worker_get(self.as_ptr(), property)).max(0) as u64
    }

    /// Returns its id, from 1 up, which this cluster never uses again.
    pub fn id(&self) -> u32 {
        self.get(sys::SIX_WORKER_ID) as u32
    }

    /// Returns its process id.
    pub fn pid(&self) -> u32 {
        self.get(sys::SIX_WORKER_PID) as u32
    }

    /// Returns its slot, from 0 up, which its replacement takes over.
    pub fn slot(&self) -> u32 {
        self.get(sys::SIX_WORKER_SLOT) as u32
    }

    /// Returns where it is in its life.
    pub fn state(&self) -> State {
        match self.get(sys::SIX_WORKER_STATE) as i32 {
            sys::SIX_STATE_STARTING => State::Starting,
            sys::SIX_STATE_READY => State::Ready,
            sys::SIX_STATE_LEAVING => State::Leaving,
            _ => State::Exited,
        }
    }

    /// Returns its figures.
    pub fn stats(&self) -> WorkerStats {
        WorkerStats {
            uptime: Duration::from_nanos(self.get(sys::SIX_WORKER_UPTIME_NS)),
            restarts: self.get(sys::SIX_WORKER_RESTARTS),
            memory_bytes: self.get(sys::SIX_WORKER_MEMORY_BYTES),
            connections: self.get(sys::SIX_WORKER_CONNECTIONS),
            requests: self.get(sys::SIX_WORKER_REQUESTS),
            lag: Duration::from_nanos(self.get(sys::SIX_WORKER_LAG_NS)),
        }
    }

    /// Sends it a message. `false` means: wait for its "drain" before the next.
    pub fn send(&self, message: impl Into<Message>) -> Result<bool> {
        let send = |value: &_| call!("send", "a message", six_worker_send(self.as_ptr(), value));
        Ok(message.into().lend(send)? != sys::SIX_FULL)
    }

    /// Has it finish its requests and exit: with `replace` once a successor is ready, and otherwise
    /// taking its slot along.
    pub fn withdraw(&self, replace: bool) -> Result<()> {
        call!("withdraw worker", self.id(), six_worker_withdraw(self.as_ptr(), replace)).map(drop)
    }

    fn process(&self) -> Result<Object> {
        make!("reach worker", self.id(), six_worker_process(self.as_ptr())).map(Object::new)
    }

    /// Sends its process a signal.
    pub fn kill(&self, signal: i32) -> Result<()> {
        let process = self.process()?;
        call!("signal worker", self.id(), six_process_kill(process.as_ptr(), signal, false))
            .map(drop)
    }

    /// Takes the pipe to its descriptor 0, 1 or 2, if its command asked for one.
    pub fn take_pipe(&self, fd: i32) -> Result<Stream> {
        take_stream(&self.process()?, fd)
    }
}
