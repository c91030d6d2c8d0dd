//! Jobs of the thread pool, as futures that cancel them when dropped.

use crate::promise::{OnDrop, completion};
use crate::{LocalHandle, Result, Value, current, sys};

/// The last four arguments of a function that starts a job.
pub(crate) type Tail<'a> = (sys::six_callback, usize, sys::six_release, &'a mut sys::six_job);

/// Starts a job, and waits for what `read` makes of its result.
///
/// `read` lives until the job is over, so it can own bytes that are lent to the job.
pub(crate) async fn run<T: 'static>(
    local: &LocalHandle,
    read: impl FnOnce(Value) -> Result<T> + 'static,
    start: impl FnOnce(Tail) -> Result<i32>,
) -> Result<T> {
    let mut id = 0;
    let result = completion(
        move |values| read(values[1]),
        |done, user, release| start((done, user, release, &mut id)),
    )?;
    let _cancel = OnDrop(|| _ = raw!(six_job_cancel(local.as_ptr(), id)));
    result.await
}

/// As `run`, on the current loop, which `start` gets.
pub(crate) async fn run_here<T: 'static>(
    read: impl FnOnce(Value) -> Result<T> + 'static,
    start: impl FnOnce(*mut sys::six_loop, Tail) -> Result<i32>,
) -> Result<T> {
    let local = current()?;
    run(&local, read, |tail| start(local.as_ptr(), tail)).await
}

/// Runs a C function that takes the loop first and a job's four arguments last.
macro_rules! job {
    ($read:expr, $operation:expr, $subject:expr, $function:ident($($argument:expr),* $(,)?)) => {
        $crate::job::run_here($read, |event_loop, (done, user, release, id)| {
            call!($operation, $subject, $function(event_loop, $($argument,)* done, user, release, id))
        })
        .await
    };
}

/// Gives the address and size of `bytes`, and a `read` that keeps them until the job is over.
pub(crate) fn lend<T>(
    bytes: Vec<u8>,
    read: fn(Value) -> Result<T>,
) -> (*const std::ffi::c_void, usize, impl FnOnce(Value) -> Result<T> + use<T>) {
    (bytes.as_ptr().cast(), bytes.len(), move |value: Value| {
        drop(bytes);
        read(value)
    })
}

/// The `read` of a job with no result.
pub(crate) fn nothing(_: Value) -> Result<()> {
    Ok(())
}
