//! Reaching a loop from other threads.

use std::fmt;
use std::pin::Pin;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::{Context, Poll, Wake, Waker};
use std::thread::{self, Thread};

use crate::callback::{self, Origin};
use crate::event_loop::try_current;
use crate::ffi::Counted;
use crate::{Code, Error, Outcome, Result, current};

/// A reference to a loop for any thread. Once the loop has closed, its calls fail with `ECLOSED`.
///
/// It does not keep the loop running; [`hold`](crate::LocalHandle::hold) does.
///
/// ```
/// let event_loop = sixphase::Loop::new()?;
/// let (handle, _hold) = (event_loop.handle(), event_loop.hold()?);
/// let other = std::thread::spawn(move || {
///     let answer = handle.spawn(|| async { 42 }).wait();
///     handle.stop();
///     answer
/// });
/// event_loop.run()?;
/// assert_eq!(other.join().unwrap()?, 42);
/// # Ok::<(), sixphase::Error>(())
/// ```
///
/// What it carries over must be `Send`:
///
/// ```compile_fail,E0277
/// let shared = std::rc::Rc::new(1);
/// sixphase::Loop::new().unwrap().handle().post(move || drop(shared));
/// ```
#[derive(Clone, PartialEq, Eq)]
pub struct Handle(pub(crate) Counted);

impl Handle {
    /// Calls `callback` on the loop's thread, in the poll phase. One thread's posts keep their order.
    #[track_caller]
    pub fn post<F, R>(&self, callback: F) -> Result<()>
    where
        F: FnOnce() -> R + Send + 'static,
        R: Outcome,
    {
        callback::store(crate::time::once("post", callback), |call, user, release| {
            call!("post to the loop", six_loop_post(self.0.as_ptr(), call, user, release))
        })
        .map(drop)
    }

    /// Calls `make` on the loop's thread, and runs the future that it returns as a task there.
    #[track_caller]
    pub fn spawn<M, F>(&self, make: M) -> Reply<F::Output>
    where
        M: FnOnce() -> F + Send + 'static,
        F: Future<Output: Send> + 'static,
    {
        let origin = Origin::of::<M>();
        let (sender, mut reply) = reply();
        reply.event_loop = Some(self.clone());
        let posted = self.post(move || -> Result<()> {
            let local = current()?;
            let task = local.spawn_from(origin, async move { make().await });
            local.spawn_local(async move { sender.send(task.await) });
            Ok(())
        });
        if let Err(error) = posted {
            lock(&reply.shared).result = Some(Err(error));
        }
        reply
    }

    /// Ends the run after its present turn, or the next run after its first.
    pub fn stop(&self) {
        raw!(six_loop_stop(self.0.as_ptr()));
    }
}

impl fmt::Debug for Handle {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("Handle")
    }
}

struct Shared<T> {
    result: Option<Result<T>>,
    waker: Option<Waker>,
}

fn lock<T>(shared: &Mutex<T>) -> MutexGuard<'_, T> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The result of [`Handle::spawn`], as a future for any thread and executor.
///
/// It fails as a [`JoinHandle`](crate::JoinHandle) does. Dropping it lets the task run on.
pub struct Reply<T> {
    shared: Arc<Mutex<Shared<T>>>,
    event_loop: Option<Handle>,
}

pub(crate) struct Sender<T>(Option<Arc<Mutex<Shared<T>>>>);

pub(crate) fn reply<T>() -> (Sender<T>, Reply<T>) {
    let shared = Arc::new(Mutex::new(Shared { result: None, waker: None }));
    (Sender(Some(shared.clone())), Reply { shared, event_loop: None })
}

impl<T> Sender<T> {
    pub fn send(mut self, result: Result<T>) {
        self.settle(|| result);
    }

    fn settle(&mut self, result: impl FnOnce() -> Result<T>) {
        let waker = self.0.take().and_then(|shared| {
            let mut shared = lock(&shared);
            shared.result = Some(result());
            shared.waker.take()
        });
        if let Some(waker) = waker {
            waker.wake();
        }
    }
}

impl<T> Drop for Sender<T> {
    fn drop(&mut self) {
        self.settle(|| Err(Code::ECANCELED.into()));
    }
}

impl<T> Reply<T> {
    /// Blocks this thread until the result is there. Inside the loop itself it fails with `EBUSY`.
    pub fn wait(mut self) -> Result<T> {
        struct Unpark(Thread);
        impl Wake for Unpark {
            fn wake(self: Arc<Self>) {
                self.0.unpark();
            }
        }
        let inside = try_current().is_some_and(|local| Some(local.handle()) == self.event_loop);
        let waker = Arc::new(Unpark(thread::current())).into();
        loop {
            match Pin::new(&mut self).poll(&mut Context::from_waker(&waker)) {
                Poll::Ready(result) => return result,
                Poll::Pending if inside => {
                    return Err(Error::new(Code::EBUSY, "a loop cannot wait for itself: await it"));
                }
                Poll::Pending => thread::park(),
            }
        }
    }
}

impl<T> Future for Reply<T> {
    type Output = Result<T>;

    fn poll(self: Pin<&mut Self>, context: &mut Context) -> Poll<Result<T>> {
        let mut shared = lock(&self.shared);
        shared.waker = Some(context.waker().clone());
        shared.result.take().map_or(Poll::Pending, Poll::Ready)
    }
}

impl<T> fmt::Debug for Reply<T> {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("Reply")
    }
}
