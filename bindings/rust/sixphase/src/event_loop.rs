//! The loop: its owner, and the reference that its own thread uses.

use std::cell::{Cell, RefCell};
use std::fmt;
use std::ops::Deref;
use std::os::fd::OwnedFd;
use std::rc::Rc;
use std::time::Duration;

use crate::cluster::Member;
use crate::executor::Executor;
use crate::{Code, Error, Handle, ListenerId, Object, Outcome, Result, callback, ffi, sys};

/// An event loop. Dropping it drops its tasks and closes all that lives on it.
///
/// ```
/// use std::time::Duration;
///
/// let event_loop = sixphase::Loop::new()?;
/// event_loop.set_timeout(Duration::from_millis(1), || println!("later"))?;
/// event_loop.next_tick(|| println!("first"))?;
/// event_loop.run()?;
/// # Ok::<(), sixphase::Error>(())
/// ```
///
/// It stays on its thread. Others reach it through a [`Handle`].
///
/// ```compile_fail,E0277
/// let event_loop = sixphase::Loop::new().unwrap();
/// std::thread::spawn(move || event_loop.run());
/// ```
#[derive(Debug)]
pub struct Loop(LocalHandle);

/// A reference to a loop, for its own thread's callbacks and tasks. It does not keep the loop open.
///
/// ```compile_fail,E0277
/// let local = sixphase::Loop::new().unwrap().local_handle();
/// std::thread::spawn(move || local.next_tick(|| ()));
/// ```
#[derive(Clone)]
pub struct LocalHandle(pub(crate) Rc<Shared>);

pub(crate) struct Shared {
    object: Object,
    pub executor: Executor,
    /// Whether it has had a watchdog, and so callbacks should say who they are.
    pub watched: Cell<bool>,
    /// Each dropped stream that is still sending has a clone of this.
    pub lingering: Rc<()>,
    /// Kept, so that asking for it again adds no listeners.
    pub member: RefCell<Option<Member>>,
}

impl Deref for Shared {
    type Target = Object;

    #[inline]
    fn deref(&self) -> &Object {
        &self.object
    }
}

object!(LocalHandle, 0);

/// The phases of a turn, in order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Phase {
    Timers,
    Pending,
    Prepare,
    Poll,
    Check,
    Close,
}

impl Phase {
    pub(crate) fn from_number(number: i32) -> Option<Phase> {
        Some(match number {
            sys::SIX_PHASE_TIMERS => Phase::Timers,
            sys::SIX_PHASE_PENDING => Phase::Pending,
            sys::SIX_PHASE_PREPARE => Phase::Prepare,
            sys::SIX_PHASE_POLL => Phase::Poll,
            sys::SIX_PHASE_CHECK => Phase::Check,
            sys::SIX_PHASE_CLOSE => Phase::Close,
            _ => return None,
        })
    }
}

thread_local! {
    static CURRENT: RefCell<Option<LocalHandle>> = const { RefCell::new(None) };
}

#[inline]
pub(crate) fn try_current() -> Option<LocalHandle> {
    CURRENT.try_with(|current| current.borrow().clone()).ok().flatten()
}

/// Returns the loop that is running on this thread, or that was [entered](LocalHandle::enter).
///
/// Functions that take no loop use this one, and fail with `ESTATE` if there is none.
pub fn current() -> Result<LocalHandle> {
    try_current().ok_or_else(|| {
        Error::new(Code::ESTATE, "no loop is running on this thread: use block_on or Loop::enter")
    })
}

#[inline]
pub(crate) fn announce(kind: &str, name: &dyn fmt::Display) {
    if let Some(local) = try_current().filter(|local| local.0.watched.get()) {
        local.serving(kind, &name.to_string());
    }
}

/// Makes a loop, runs `future` on it, lets dropped streams finish sending, and closes it.
///
/// The outer error is the loop's own, such as a failed callback that nobody handled.
#[track_caller]
pub fn block_on<F: Future>(future: F) -> Result<F::Output> {
    let event_loop = Loop::new()?;
    let output = event_loop.block_on(future)?;
    while Rc::strong_count(&event_loop.0.0.lingering) > 1 && event_loop.run_once()? {}
    Ok(output)
}

impl Loop {
    /// Makes a loop for this thread.
    pub fn new() -> Result<Loop> {
        let object = Object::new(make!("make a loop", six_loop_new())?);
        let shared = Shared {
            object,
            executor: Executor::default(),
            watched: Cell::new(false),
            lingering: Rc::default(),
            member: RefCell::default(),
        };
        Ok(Loop(LocalHandle(Rc::new(shared))))
    }

    /// Gives a reference for callbacks to keep.
    pub fn local_handle(&self) -> LocalHandle {
        self.0.clone()
    }

    /// Runs until no task and nothing referenced is left, or [`stop`](LocalHandle::stop) is called.
    ///
    /// A callback's failure goes to [`on_error`](LocalHandle::on_error). Without such a listener,
    /// its error is returned and its panic goes on from here; the next run takes up what was left.
    pub fn run(&self) -> Result<()> {
        self.drive(|| raw!(six_loop_run(self.as_ptr()))).map(drop)
    }

    /// Runs one turn, waiting if need be, and says whether work is left.
    pub fn run_once(&self) -> Result<bool> {
        self.drive(|| raw!(six_loop_run_once(self.as_ptr())))
    }

    /// Runs one turn without waiting, and says whether work is left.
    pub fn run_nowait(&self) -> Result<bool> {
        self.drive(|| raw!(six_loop_run_nowait(self.as_ptr())))
    }

    fn drive(&self, run: impl FnOnce() -> i32) -> Result<bool> {
        let status = self.enter(run);
        if status >= 0 {
            return Ok(status == 1);
        }
        let mut detail = std::ptr::null_mut();
        raw!(six_loop_take_error(self.as_ptr(), &mut detail));
        // SAFETY: the loop has handed its reference over.
        let detail = (!detail.is_null()).then(|| unsafe { Error::adopt(detail) });
        Err(match detail {
            Some(error) if error.code() != Code::ECALLBACK => error,
            _ => ffi::failure(status.into(), "run the loop", &""),
        })
    }

    /// Gives a duplicate of a descriptor that is readable when there is I/O or a post to handle.
    ///
    /// Another loop waits on it for at most [`timeout`](Self::timeout), and then calls
    /// [`run_nowait`](Self::run_nowait).
    pub fn fd(&self) -> Result<OwnedFd> {
        let fd = call!("get the loop's descriptor", six_loop_fd(self.as_ptr()))?;
        // SAFETY: the loop is open.
        unsafe { ffi::duplicate(fd) }
    }

    /// Returns how long another loop may wait before the next turn, or `None` for ever.
    pub fn timeout(&self) -> Result<Option<Duration>> {
        let mut wait = 0;
        call!("get the loop's timeout", six_loop_timeout(self.as_ptr(), &mut wait))?;
        Ok(wait.try_into().ok().map(Duration::from_nanos))
    }
}

impl Deref for Loop {
    type Target = LocalHandle;

    fn deref(&self) -> &LocalHandle {
        &self.0
    }
}

impl Drop for Loop {
    fn drop(&mut self) {
        self.enter(|| {
            self.0.0.executor.shut_down();
            self.close();
        });
    }
}

/// Keeps a loop running until it is dropped, as while waiting for another thread's posts.
#[derive(Debug)]
#[must_use]
pub struct Hold(LocalHandle);

impl Drop for Hold {
    fn drop(&mut self) {
        raw!(six_loop_unhold(self.0.as_ptr()));
    }
}

impl LocalHandle {
    /// Calls `work` with this as the [`current`] loop, to make servers and the like before a run.
    pub fn enter<T>(&self, work: impl FnOnce() -> T) -> T {
        struct Restore(Option<LocalHandle>);
        impl Drop for Restore {
            fn drop(&mut self) {
                drop(CURRENT.try_with(|current| current.replace(self.0.take())));
            }
        }
        let outer = CURRENT.try_with(|current| current.replace(Some(self.clone())));
        let _restore = Restore(outer.ok().flatten());
        work()
    }

    /// Gives a reference for other threads.
    pub fn handle(&self) -> Handle {
        Handle(self.counted())
    }

    /// Ends the run after its present turn, or the next run after its first.
    pub fn stop(&self) {
        raw!(six_loop_stop(self.as_ptr()));
    }

    /// Says whether a task or referenced work is left.
    pub fn is_alive(&self) -> bool {
        raw!(six_loop_is_alive(self.as_ptr())) == 1
    }

    /// Returns the phase that is running.
    pub fn phase(&self) -> Option<Phase> {
        Phase::from_number(raw!(six_loop_phase(self.as_ptr())))
    }

    /// Keeps the loop running for as long as the result lives.
    pub fn hold(&self) -> Result<Hold> {
        call!("hold the loop", six_loop_hold(self.as_ptr()))?;
        Ok(Hold(self.clone()))
    }

    /// Handles each failed callback and each "error" without a listener, so that the run goes on.
    #[track_caller]
    pub fn on_error<F, R>(&self, listener: F) -> Result<ListenerId>
    where
        F: Fn(Error) -> R + 'static,
        R: Outcome,
    {
        self.hear_for::<F>("error", move |values| {
            values[0].outcome().or_else(|error| listener(error).into_result())
        })
    }

    /// Calls `callback` as soon as the running callback returns, before the loop goes on.
    #[track_caller]
    pub fn next_tick<F: FnOnce() -> R + 'static, R: Outcome>(&self, callback: F) -> Result<()> {
        callback::store(crate::time::once("tick", callback), |call, user, release| {
            call!("queue a tick", six_next_tick(self.as_ptr(), call, user, release))
        })
        .map(drop)
    }

    /// Names the work that the running callback begins now, and restarts the watchdog's clock.
    pub fn serving(&self, kind: &str, name: &str) {
        let (kind_data, name_data) = (kind.as_ptr().cast(), name.as_ptr().cast());
        raw!(six_loop_serving(self.as_ptr(), kind_data, kind.len(), name_data, name.len()));
    }
}
