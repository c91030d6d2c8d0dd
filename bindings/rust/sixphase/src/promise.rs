//! One result that arrives later, on the same thread.

use std::cell::Cell;
use std::pin::Pin;
use std::rc::Rc;
use std::task::{Context, Poll, Waker};

use crate::{Code, Result, Value, callback, sys};

struct Shared<T> {
    result: Cell<Option<Result<T>>>,
    waker: Cell<Option<Waker>>,
}

/// Gives the result, or `ECANCELED` if its resolver was dropped without one.
pub(crate) struct Promise<T>(Rc<Shared<T>>);

pub(crate) struct Resolver<T>(Option<Rc<Shared<T>>>);

pub(crate) fn promise<T>() -> (Resolver<T>, Promise<T>) {
    let shared = Rc::new(Shared { result: Cell::new(None), waker: Cell::new(None) });
    (Resolver(Some(shared.clone())), Promise(shared))
}

/// Starts an operation whose completion `read` turns into the result.
pub(crate) fn completion<T: 'static>(
    read: impl FnOnce(&[Value]) -> Result<T> + 'static,
    start: impl FnOnce(sys::six_callback, usize, sys::six_release) -> Result<i32>,
) -> Result<Promise<T>> {
    let (resolver, promise) = promise();
    let done = callback::once(move |values| {
        let outcome = values.first().map_or(Ok(()), |first| first.outcome());
        resolver.resolve(outcome.and_then(|()| read(values)));
        Ok(())
    });
    callback::store(done, start)?;
    Ok(promise)
}

impl<T> Shared<T> {
    fn settle(&self, result: Result<T>) {
        self.result.set(Some(result));
        if let Some(waker) = self.waker.take() {
            waker.wake();
        }
    }
}

impl<T> Resolver<T> {
    pub fn resolve(mut self, result: Result<T>) {
        if let Some(shared) = self.0.take() {
            shared.settle(result);
        }
    }
}

impl<T> Drop for Resolver<T> {
    fn drop(&mut self) {
        // Cancelled timers are common, and need no error that nobody would read.
        if let Some(shared) = self.0.take().filter(|shared| Rc::strong_count(shared) > 1) {
            shared.settle(Err(Code::ECANCELED.into()));
        }
    }
}

impl<T> Future for Promise<T> {
    type Output = Result<T>;

    fn poll(self: Pin<&mut Self>, context: &mut Context) -> Poll<Result<T>> {
        if let Some(result) = self.0.result.take() {
            return Poll::Ready(result);
        }
        let same = self.0.waker.take().filter(|waker| waker.will_wake(context.waker()));
        self.0.waker.set(Some(same.unwrap_or_else(|| context.waker().clone())));
        Poll::Pending
    }
}

/// Calls a closure when dropped: how a future cancels its operation.
pub(crate) struct OnDrop<F: FnMut()>(pub F);

impl<F: FnMut()> Drop for OnDrop<F> {
    fn drop(&mut self) {
        self.0();
    }
}
