//! Turning an object's events into futures.

use std::cell::{Cell, RefCell};
use std::future::poll_fn;
use std::ops::Deref;
use std::rc::Rc;
use std::task::{Context, Poll, Waker};

use crate::ffi::Counted;
use crate::{Code, Error, ListenerId, Object, Result, Value};

struct State<T> {
    data: T,
    error: RefCell<Option<Error>>,
    closed: Cell<bool>,
    wakers: RefCell<Vec<Waker>>,
}

/// An object, with what its events have told so far. Each event wakes all that wait on it.
pub(crate) struct Observed<T> {
    object: Object,
    state: Rc<State<T>>,
}

impl<T: Default + 'static> Observed<T> {
    /// Starts to follow "error" and "close".
    pub fn new(raw: Counted) -> Result<Observed<T>> {
        let state = State {
            data: T::default(),
            error: RefCell::default(),
            closed: Cell::new(false),
            wakers: RefCell::default(),
        };
        let observed = Observed { object: Object::new(raw), state: Rc::new(state) };
        observed.listen("error", |state, values| {
            state.error.replace(values.first().and_then(|error| error.as_error()));
        })?;
        observed.listen("close", |state, _| state.closed.set(true))?;
        Ok(observed)
    }

    fn listen(
        &self,
        event: &str,
        note: impl Fn(&State<T>, &[Value]) + 'static,
    ) -> Result<ListenerId> {
        let state = self.state.clone();
        self.object.hear(event, move |values| {
            note(&state, values);
            // One at a time, since a waker may be anybody's code.
            loop {
                let Some(waker) = state.wakers.borrow_mut().pop() else { return Ok(()) };
                waker.wake();
            }
        })
    }

    /// Has `note` record each `event`.
    pub fn follow(&self, event: &str, note: impl Fn(&T, &[Value]) + 'static) -> Result<ListenerId> {
        self.listen(event, move |state, values| note(&state.data, values))
    }

    pub fn data(&self) -> &T {
        &self.state.data
    }

    /// Hands over the latest "error", of an object that stays open after one.
    pub fn take_error(&self) -> Result<()> {
        self.state.error.take().map_or(Ok(()), Err)
    }

    pub fn is_closed(&self) -> bool {
        self.state.closed.get()
    }

    fn failure(&self) -> Option<Error> {
        self.state.error.borrow().clone()
    }

    /// Puts the reason that the object closed, if it is known, in the place of a bare `ECLOSED`.
    pub fn explain<R>(&self, result: Result<R>) -> Result<R> {
        result.map_err(|error| match error.code() {
            Code::ECLOSED => self.failure().unwrap_or(error),
            _ => error,
        })
    }

    /// Is ready once `check` gives something, and fails if the object closes first.
    pub fn poll_until<R>(
        &self,
        context: &mut Context,
        check: impl FnOnce(&T) -> Option<R>,
    ) -> Poll<Result<R>> {
        if let Some(found) = check(self.data()) {
            return Poll::Ready(Ok(found));
        }
        if self.is_closed() {
            let closed = Error::build(Code::ECLOSED, "use the", self.object.kind(), None);
            return Poll::Ready(self.explain(Err(closed)));
        }
        let mut wakers = self.state.wakers.borrow_mut();
        if !wakers.iter().any(|waker| waker.will_wake(context.waker())) {
            wakers.push(context.waker().clone());
        }
        Poll::Pending
    }

    pub async fn until<R>(&self, mut check: impl FnMut(&T) -> Option<R>) -> Result<R> {
        poll_fn(|context| self.poll_until(context, &mut check)).await
    }

    /// As `until`, but gives `None` if the object closes without a failure.
    pub async fn next<R>(&self, check: impl FnMut(&T) -> Option<R>) -> Result<Option<R>> {
        match self.until(check).await {
            Ok(found) => Ok(Some(found)),
            Err(_) => self.failure().map_or(Ok(None), Err),
        }
    }

    /// Waits for "close", and gives the "error" before it.
    pub async fn closed(&self) -> Result<()> {
        self.next(|_| None::<()>).await.map(drop)
    }
}

impl<T> Deref for Observed<T> {
    type Target = Object;

    #[inline]
    fn deref(&self) -> &Object {
        &self.object
    }
}

impl<T> Clone for Observed<T> {
    fn clone(&self) -> Observed<T> {
        Observed { object: self.object.clone(), state: self.state.clone() }
    }
}

/// Makes a wrapper close its object when it is dropped.
macro_rules! owner {
    ($type:ident, $field:tt) => {
        object!($type, $field);

        impl Drop for $type {
            fn drop(&mut self) {
                $crate::Object::close(self);
            }
        }
    };
}
