//! Closures as C callbacks: the trampolines, and what becomes of errors and panics.

use std::any::{Any, type_name};
use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe, Location};
use std::{fmt, mem};

use crate::{BoxError, Code, Error, Result, Value, event_loop, ffi, sys};

/// What a callback or a handler may return: `()`, or a `Result` of it.
pub trait Outcome: 'static {
    /// Gives the failure, if it is one.
    fn into_result(self) -> Result<()>;
}

impl Outcome for () {
    #[inline]
    fn into_result(self) -> Result<()> {
        Ok(())
    }
}

impl<E: Into<BoxError> + 'static> Outcome for Result<(), E> {
    #[inline]
    fn into_result(self) -> Result<()> {
        self.map_err(|error| Error::wrap(error.into()))
    }
}

pub(crate) type Panic = Box<dyn Any + Send>;

/// C carries only the code ECALLBACK, so the latest failure waits here for whoever gets that code.
struct Failure {
    error: Error,
    panic: Option<Panic>,
}

thread_local! {
    static FAILURE: Cell<Option<Failure>> = const { Cell::new(None) };
}

fn swap_failure(failure: Option<Failure>) -> Option<Failure> {
    FAILURE.try_with(|slot| slot.replace(failure)).ok().flatten()
}

/// Hands over the latest failure. If that was a panic, it goes on unwinding from here.
pub(crate) fn take_failure() -> Option<Error> {
    let failure = swap_failure(None)?;
    match failure.panic {
        Some(payload) => panic::resume_unwind(payload),
        None => Some(failure.error),
    }
}

pub(crate) fn peek_failure() -> Option<Error> {
    let failure = swap_failure(None);
    let error = failure.as_ref().map(|failure| failure.error.clone());
    swap_failure(failure);
    error
}

#[inline]
pub(crate) fn catch<T>(work: impl FnOnce() -> T) -> Result<T, Panic> {
    panic::catch_unwind(AssertUnwindSafe(work))
}

/// Runs what has nobody to report a panic to. The panic hook has printed it.
#[inline]
pub(crate) fn contain(work: impl FnOnce()) {
    if let Err(payload) = catch(work) {
        // Even dropping the payload may panic.
        mem::forget(catch(|| drop(payload)));
    }
}

pub(crate) fn panic_error(payload: &Panic) -> Error {
    let text = payload.downcast_ref::<String>().map(String::as_str);
    let text = text.or(payload.downcast_ref::<&str>().copied()).unwrap_or("no message");
    Error::new(Code::ECALLBACK, &format!("panicked: {text}"))
}

#[cold]
fn fail(error: Error, panic: Option<Panic>) -> i32 {
    contain(|| drop(swap_failure(Some(Failure { error, panic }))));
    sys::SIX_ECALLBACK
}

/// Runs the body of a callback, and gives the status for C.
#[inline]
pub(crate) fn guard(body: impl FnOnce() -> Result<i32>) -> i32 {
    match catch(body) {
        Ok(Ok(status)) => status,
        Ok(Err(error)) => fail(error, None),
        Err(payload) => fail(panic_error(&payload), Some(payload)),
    }
}

/// Calls the closure that `user` points to.
unsafe extern "C" fn call<F>(user: usize, values: *const sys::six_value, count: usize) -> i32
where
    F: Fn(&[Value]) -> Result<i32>,
{
    // SAFETY: the closure lives until its release, and the values until this returns.
    let (closure, values) = unsafe { (&*(user as *const F), ffi::slice(values.cast(), count)) };
    guard(|| closure(values))
}

pub(crate) unsafe extern "C" fn release<F>(user: usize) {
    // SAFETY: the box was leaked for this one call.
    contain(|| drop(unsafe { Box::from_raw(user as *mut F) }));
}

/// Gives a closure to the C function that `start` calls, which frees it unless it fails.
pub(crate) fn store<F>(
    closure: F,
    start: impl FnOnce(sys::six_callback, usize, sys::six_release) -> Result<i32>,
) -> Result<i32>
where
    F: Fn(&[Value]) -> Result<i32> + 'static,
{
    let user = Box::into_raw(Box::new(closure)) as usize;
    // SAFETY: the function did not take the box.
    start(Some(call::<F>), user, Some(release::<F>)).inspect_err(|_| unsafe { release::<F>(user) })
}

/// Lends a closure to a C function that calls it before returning.
pub(crate) fn visit<T>(
    read: impl Fn(&[Value]) -> Vec<T>,
    start: impl FnOnce(sys::six_callback, usize) -> Result<i32>,
) -> Result<Vec<T>> {
    fn lend<F: Fn(&[Value]) -> Result<i32>>(closure: &F) -> (sys::six_callback, usize) {
        (Some(call::<F>), closure as *const F as usize)
    }
    let items = Cell::new(Vec::new());
    let closure = |values: &[Value]| {
        items.set(read(values));
        Ok(sys::SIX_OK)
    };
    let (function, user) = lend(&closure);
    start(function, user)?;
    Ok(items.take())
}

/// Adapts a closure that can run only once. Later calls do nothing.
pub(crate) fn once(
    closure: impl FnOnce(&[Value]) -> Result<()>,
) -> impl Fn(&[Value]) -> Result<i32> {
    let closure = Cell::new(Some(closure));
    move |values| closure.take().map_or(Ok(()), |closure| closure(values)).map(|()| sys::SIX_OK)
}

/// Where a closure or a task came from, for the watchdog's report.
#[derive(Clone, Copy)]
pub(crate) struct Origin {
    name: fn() -> &'static str,
    location: &'static Location<'static>,
}

impl Origin {
    #[track_caller]
    pub fn of<F>() -> Origin {
        Origin { name: type_name::<F>, location: Location::caller() }
    }

    /// Tells the running loop's watchdog, if it has one, that this runs now.
    #[inline]
    pub fn announce(&self, kind: &str) {
        event_loop::announce(kind, self);
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let (file, line) = (self.location.file(), self.location.line());
        write!(formatter, "{file}:{line} ({})", (self.name)())
    }
}
