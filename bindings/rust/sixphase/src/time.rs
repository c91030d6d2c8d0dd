//! Timers and immediates, as callbacks and as futures.

use std::cell::RefCell;
use std::future::poll_fn;
use std::ops::ControlFlow;
use std::pin::pin;
use std::task::Poll;
use std::time::Duration;

use crate::callback::{self, Origin};
use crate::ffi::{self, nanoseconds};
use crate::promise::{OnDrop, promise};
use crate::{Code, LocalHandle, Outcome, Result, Value, current, sys};

/// Returns the monotonic clock that timers follow.
pub fn now() -> Duration {
    Duration::from_nanos(raw!(six_now()))
}

/// Ends no sooner than `delay` from its first poll.
pub async fn sleep(delay: Duration) -> Result<()> {
    wait(When::After(delay)).await
}

/// Ends no sooner than a time on the clock of [`now`].
pub async fn sleep_until(deadline: Duration) -> Result<()> {
    wait(When::At(deadline)).await
}

/// Ends in the check phase, so that I/O and other tasks get their turn.
pub async fn yield_now() -> Result<()> {
    wait(When::Check).await
}

/// Drops `future` and fails with `ETIMEDOUT` if it takes longer than `limit`.
///
/// ```
/// use sixphase::{Code, time};
///
/// let never = std::future::pending::<()>();
/// let result = sixphase::block_on(time::timeout(std::time::Duration::ZERO, never))?;
/// assert_eq!(result.unwrap_err().code(), Code::ETIMEDOUT);
/// # Ok::<(), sixphase::Error>(())
/// ```
pub async fn timeout<F: Future>(limit: Duration, future: F) -> Result<F::Output> {
    let (mut future, mut alarm) = (pin!(future), pin!(sleep(limit)));
    poll_fn(|context| match future.as_mut().poll(context) {
        Poll::Ready(output) => Poll::Ready(Ok(output)),
        Poll::Pending => {
            alarm.as_mut().poll(context).map(|slept| slept.and(Err(Code::ETIMEDOUT.into())))
        }
    })
    .await
}

async fn wait(when: When) -> Result<()> {
    let (resolver, fired) = promise();
    let fire = callback::once(|_| {
        resolver.resolve(Ok(()));
        Ok(())
    });
    let timer = current()?.schedule(when, fire)?;
    let _cancel = OnDrop(|| _ = timer.cancel());
    // The promise is dropped first, so cancelling wakes nobody.
    { fired }.await
}

/// A scheduled callback. As in Node, dropping this does not cancel it.
#[derive(Clone, Debug)]
pub struct Timer {
    event_loop: LocalHandle,
    id: u64,
}

impl Timer {
    /// Cancels it, also from inside its own call, and says whether it was still scheduled.
    pub fn cancel(&self) -> bool {
        raw!(six_timer_cancel(self.event_loop.as_ptr(), self.id)) >= 0
    }

    /// Restarts its delay or period from now. It fails with `ESTALE` once the timer is over.
    pub fn refresh(&self) -> Result<()> {
        call!("refresh a timer", six_timer_refresh(self.event_loop.as_ptr(), self.id)).map(drop)
    }

    /// Sets whether it keeps the loop running: Node's `ref` and `unref`.
    pub fn set_ref(&self, referenced: bool) -> Result<()> {
        let event_loop = self.event_loop.as_ptr();
        call!("reference a timer", six_timer_set_ref(event_loop, self.id, referenced)).map(drop)
    }

    /// Says whether it keeps the loop running.
    pub fn has_ref(&self) -> bool {
        raw!(six_timer_has_ref(self.event_loop.as_ptr(), self.id)) == 1
    }
}

enum When {
    After(Duration),
    At(Duration),
    Every(Duration),
    Slices(Duration),
    Check,
    Prepare,
}

#[track_caller]
pub(crate) fn once<F: FnOnce() -> R, R: Outcome>(
    kind: &'static str,
    callback: F,
) -> impl Fn(&[Value]) -> Result<i32> {
    let origin = Origin::of::<F>();
    callback::once(move |_| {
        origin.announce(kind);
        callback().into_result()
    })
}

/// A run cannot begin inside another, so the closure is never borrowed twice.
#[track_caller]
fn repeated<F: FnMut() -> R, R>(
    kind: &'static str,
    callback: F,
    status: impl Fn(R) -> Result<i32>,
) -> impl Fn(&[Value]) -> Result<i32> {
    let (origin, callback) = (Origin::of::<F>(), RefCell::new(callback));
    move |_| {
        origin.announce(kind);
        status(callback.borrow_mut()())
    }
}

fn status(outcome: impl Outcome) -> Result<i32> {
    outcome.into_result().map(|()| sys::SIX_OK)
}

impl LocalHandle {
    fn schedule(
        &self,
        when: When,
        closure: impl Fn(&[Value]) -> Result<i32> + 'static,
    ) -> Result<Timer> {
        let (event_loop, mut id) = (self.as_ptr(), 0);
        callback::store(closure, |call, user, release| {
            macro_rules! start {
                ($function:ident $(, $time:expr)?) => {
                    raw!($function(event_loop, $(nanoseconds($time),)? call, user, release, &mut id))
                };
            }
            match match when {
                When::After(delay) => start!(six_timer_start, delay),
                When::At(deadline) => start!(six_timer_start_at, deadline),
                When::Every(period) => start!(six_interval_start, period),
                When::Slices(slice) => start!(six_split_start, slice),
                When::Check => start!(six_immediate_start),
                When::Prepare => start!(six_prepare_start),
            } {
                status if status < 0 => Err(ffi::failure(status.into(), "set a timer", &"")),
                status => Ok(status),
            }
        })?;
        Ok(Timer { event_loop: self.clone(), id })
    }

    /// Calls `callback` once, in the timers phase, no sooner than `delay` from now.
    #[track_caller]
    pub fn set_timeout<F, R>(&self, delay: Duration, callback: F) -> Result<Timer>
    where
        F: FnOnce() -> R + 'static,
        R: Outcome,
    {
        self.schedule(When::After(delay), once("timer", callback))
    }

    /// Likewise, for a callback that may [`refresh`](Timer::refresh) its timer to be called again.
    #[track_caller]
    pub fn set_timeout_mut<F, R>(&self, delay: Duration, callback: F) -> Result<Timer>
    where
        F: FnMut() -> R + 'static,
        R: Outcome,
    {
        self.schedule(When::After(delay), repeated("timer", callback, status))
    }

    /// Calls `callback` once, no sooner than a time on the clock of [`now`].
    #[track_caller]
    pub fn set_timeout_at<F, R>(&self, deadline: Duration, callback: F) -> Result<Timer>
    where
        F: FnOnce() -> R + 'static,
        R: Outcome,
    {
        self.schedule(When::At(deadline), once("timer", callback))
    }

    /// Calls `callback` until cancelled, each time `period` or more after the last call began.
    #[track_caller]
    pub fn set_interval<F, R>(&self, period: Duration, callback: F) -> Result<Timer>
    where
        F: FnMut() -> R + 'static,
        R: Outcome,
    {
        self.schedule(When::Every(period), repeated("interval", callback, status))
    }

    /// Calls `callback` once in the check phase. One queued during that phase waits for the next.
    #[track_caller]
    pub fn set_immediate<F, R>(&self, callback: F) -> Result<Timer>
    where
        F: FnOnce() -> R + 'static,
        R: Outcome,
    {
        self.schedule(When::Check, once("immediate", callback))
    }

    /// Calls `callback` once in the prepare phase, just before the poll.
    #[track_caller]
    pub fn set_prepare<F, R>(&self, callback: F) -> Result<Timer>
    where
        F: FnOnce() -> R + 'static,
        R: Outcome,
    {
        self.schedule(When::Prepare, once("callback", callback))
    }

    /// Splits a computation across turns: calls `step` for `slice` of each, until it breaks.
    #[track_caller]
    pub fn split<F>(&self, slice: Duration, step: F) -> Result<Timer>
    where
        F: FnMut() -> ControlFlow<()> + 'static,
    {
        let status = |flow: ControlFlow<()>| match flow {
            ControlFlow::Break(()) => Ok(sys::SIX_DONE),
            ControlFlow::Continue(()) => Ok(sys::SIX_OK),
        };
        self.schedule(When::Slices(slice), repeated("step", step, status))
    }
}
