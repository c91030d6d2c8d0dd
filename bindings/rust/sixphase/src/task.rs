//! Spawning tasks, and waiting for them.

use std::cell::Cell;
use std::future::poll_fn;
use std::panic::resume_unwind;
use std::pin::{Pin, pin};
use std::ptr::NonNull;
use std::rc::Rc;
use std::task::{Context, Poll, Waker};
use std::{fmt, mem};

use crate::callback::{self, Origin, Panic};
use crate::executor::Label;
use crate::promise::{Promise, promise};
use crate::{Code, Error, LocalHandle, Loop, Result, current};

/// The result of a task, as a future. Dropping it lets the task run on.
///
/// It gives `ECANCELED` if the task was aborted or its loop closed, and `ECALLBACK` if it panicked.
pub struct JoinHandle<T> {
    result: Promise<T>,
    abort: Rc<Abort>,
}

#[derive(Default)]
struct Abort {
    asked: Cell<bool>,
    waker: Cell<Option<Waker>>,
}

impl<T> JoinHandle<T> {
    /// Has the task dropped in the place of its next poll.
    pub fn abort(&self) {
        self.abort.asked.set(true);
        if let Some(waker) = self.abort.waker.take() {
            waker.wake();
        }
    }
}

impl<T> Future for JoinHandle<T> {
    type Output = Result<T>;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<Result<T>> {
        Pin::new(&mut self.result).poll(context)
    }
}

impl<T> fmt::Debug for JoinHandle<T> {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("JoinHandle")
    }
}

pub(crate) fn poll_catching<F: Future>(
    future: Pin<&mut F>,
    context: &mut Context,
) -> Poll<Result<F::Output, Panic>> {
    match callback::catch(|| future.poll(context)) {
        Ok(poll) => poll.map(Ok),
        Err(payload) => Poll::Ready(Err(payload)),
    }
}

/// Runs a future on the [`current`] loop. It need not be `Send`.
///
/// ```
/// let answer = sixphase::block_on(async { sixphase::spawn_local(async { 42 }).await })??;
/// assert_eq!(answer, 42);
/// # Ok::<(), sixphase::Error>(())
/// ```
///
/// # Panics
///
/// If no loop is running on this thread. [`LocalHandle::spawn_local`] names the loop instead.
#[track_caller]
pub fn spawn_local<F: Future + 'static>(future: F) -> JoinHandle<F::Output> {
    match current() {
        Ok(local) => local.spawn_local(future),
        Err(error) => panic!("{error}"),
    }
}

impl LocalHandle {
    /// Runs a future on this loop, which keeps running until it has ended.
    #[track_caller]
    pub fn spawn_local<F: Future + 'static>(&self, future: F) -> JoinHandle<F::Output> {
        self.spawn_from(Origin::of::<F>(), future)
    }

    pub(crate) fn spawn_from<F>(&self, origin: Origin, future: F) -> JoinHandle<F::Output>
    where
        F: Future + 'static,
    {
        let (resolver, result) = promise();
        let abort = Rc::<Abort>::default();
        let handle = JoinHandle { result, abort: abort.clone() };
        let task = async move {
            let mut future = pin!(future);
            // A task keeps one waker for life.
            abort.waker.set(Some(poll_fn(|context| Poll::Ready(context.waker().clone())).await));
            let outcome = poll_fn(|context| match abort.asked.get() {
                true => Poll::Ready(Err(Code::ECANCELED.into())),
                false => poll_catching(future.as_mut(), context)
                    .map_err(|payload| callback::panic_error(&payload)),
            });
            let outcome = outcome.await;
            abort.waker.take();
            resolver.resolve(outcome);
        };
        self.spawn_task(Box::pin(task), Label::Origin(origin));
        handle
    }
}

type Step<'a> = dyn FnMut(&mut Context) -> Poll<()> + 'a;

/// Lends a closure on the stack to a task, and takes it back when dropped.
struct Loan {
    step: Rc<Cell<Option<NonNull<Step<'static>>>>>,
    task: JoinHandle<()>,
}

impl Drop for Loan {
    fn drop(&mut self) {
        self.step.set(None);
        self.task.abort();
    }
}

impl Loop {
    /// Runs the loop until `future` has ended. Other tasks stay for the next run.
    ///
    /// It fails as [`run`](Self::run) does, and with `ECANCELED` if the loop is stopped first.
    #[track_caller]
    pub fn block_on<F: Future>(&self, future: F) -> Result<F::Output> {
        let origin = Origin::of::<F>();
        self.enter(|| {
            let mut future = pin!(future);
            let mut outcome = None;
            let mut step = |context: &mut Context| {
                poll_catching(future.as_mut(), context).map(|result| {
                    outcome = Some(result);
                    self.stop();
                })
            };
            // SAFETY: only the lifetime changes, and the loan ends before `step` does.
            let step = unsafe {
                mem::transmute::<NonNull<Step>, NonNull<Step<'static>>>(NonNull::from(&mut step))
            };
            let step = Rc::new(Cell::new(Some(step)));
            let lent = step.clone();
            let task = poll_fn(move |context| match lent.get() {
                // SAFETY: the loan still holds, and a task is never polled inside its own poll.
                Some(mut step) => unsafe { step.as_mut()(context) },
                None => Poll::Ready(()),
            });
            let loan = Loan { step, task: self.spawn_from(origin, task) };
            self.run()?;
            drop(loan);
            match outcome {
                Some(result) => Ok(result.unwrap_or_else(|payload| resume_unwind(payload))),
                None => {
                    Err(Error::new(Code::ECANCELED, "the loop stopped before the future ended"))
                }
            }
        })
    }
}
