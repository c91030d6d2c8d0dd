//! The thread pool, and running closures on it.

use std::cell::Cell;
use std::fmt;
use std::marker::PhantomData;
use std::panic::resume_unwind;
use std::sync::Mutex;
use std::time::Duration;

use crate::callback::{self, Panic};
use crate::ffi::Counted;
use crate::promise::{OnDrop, Resolver, promise};
use crate::{Code, LocalHandle, Result, Value, current, ffi, sys};

/// Threads that run jobs for one loop or several. Any thread may use it.
#[derive(Clone, PartialEq, Eq)]
pub struct Pool(Counted);

/// The kinds of job, whose queues cannot starve each other.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(i32)]
#[allow(missing_docs)]
pub enum Lane {
    File = sys::SIX_LANE_FILE,
    Cpu = sys::SIX_LANE_CPU,
    Lookup = sys::SIX_LANE_LOOKUP,
    User = sys::SIX_LANE_USER,
    /// The four together.
    All = sys::SIX_LANE_ALL,
}

/// The counts of a lane's jobs. A wait is from being queued to being started.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
#[allow(missing_docs)]
pub struct Metrics {
    pub queued: u64,
    pub running: u64,
    pub completed: u64,
    /// Jobs that a full queue turned away.
    pub refused: u64,
    pub total_wait: Duration,
    pub longest_wait: Duration,
}

impl Pool {
    /// Makes a pool, whose threads start on demand and end with its last reference.
    pub fn new() -> Result<Pool> {
        make!("make a pool", six_pool_new()).map(Pool)
    }

    fn set(&self, name: &str, setting: i32, value: u64) -> Result<()> {
        call!("set the pool's", name, six_pool_set(self.0.as_ptr(), setting, value)).map(drop)
    }

    settings! {
        /// Jobs that run at once, from 1 to 1,024: `$UV_THREADPOOL_SIZE`, or 4.
        set_size(usize) = SIX_POOL_SIZE;
        /// Jobs that may wait in each lane: 65,536. Past it, they fail with `ELIMIT`.
        set_max_queued(usize) = SIX_POOL_MAX_QUEUED;
    }

    /// Returns how many jobs may run at once.
    pub fn size(&self) -> usize {
        raw!(six_pool_get(self.0.as_ptr(), sys::SIX_POOL_SIZE)).max(0) as usize
    }

    /// Returns how many jobs may wait in each lane.
    pub fn max_queued(&self) -> usize {
        raw!(six_pool_get(self.0.as_ptr(), sys::SIX_POOL_MAX_QUEUED)).max(0) as usize
    }

    fn metric(&self, lane: Lane, metric: i32) -> u64 {
        raw!(six_pool_metric(self.0.as_ptr(), lane as i32, metric)).max(0) as u64
    }

    /// Returns how many threads exist.
    pub fn threads(&self) -> usize {
        self.metric(Lane::All, sys::SIX_POOL_THREADS) as usize
    }

    /// Returns the counts of a lane.
    pub fn metrics(&self, lane: Lane) -> Metrics {
        Metrics {
            queued: self.metric(lane, sys::SIX_POOL_QUEUED),
            running: self.metric(lane, sys::SIX_POOL_RUNNING),
            completed: self.metric(lane, sys::SIX_POOL_COMPLETED),
            refused: self.metric(lane, sys::SIX_POOL_REFUSED),
            total_wait: Duration::from_nanos(self.metric(lane, sys::SIX_POOL_TOTAL_WAIT_NS)),
            longest_wait: Duration::from_nanos(self.metric(lane, sys::SIX_POOL_LONGEST_WAIT_NS)),
        }
    }
}

impl fmt::Debug for Pool {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.debug_struct("Pool").field("size", &self.size()).finish()
    }
}

impl LocalHandle {
    /// Gives the loop's pool, at first one of its own.
    pub fn pool(&self) -> Result<Pool> {
        make!("get the pool", six_loop_pool(self.as_ptr())).map(Pool)
    }

    /// Makes the loop use `pool`. It fails with `EBUSY` while the loop has jobs.
    pub fn set_pool(&self, pool: &Pool) -> Result<()> {
        call!("set the pool", six_loop_set_pool(self.as_ptr(), pool.0.as_ptr())).map(drop)
    }
}

/// Tells a closure on the pool whether anybody still waits for it.
#[derive(Debug)]
pub struct Cancellation<'a>(*const sys::six_work_context, PhantomData<&'a ()>);

impl Cancellation<'_> {
    /// Says whether its future was dropped, or its loop is closing.
    pub fn is_cancelled(&self) -> bool {
        raw!(six_work_is_cancelled(self.0)) == 1
    }
}

/// The pool's thread touches only the first two fields.
struct Work<F, T> {
    closure: Mutex<Option<F>>,
    result: Mutex<Option<Result<T, Panic>>>,
    resolver: Cell<Option<Resolver<Result<T, Panic>>>>,
}

unsafe extern "C" fn work<F: FnOnce(&Cancellation) -> T, T>(
    user: usize,
    context: *const sys::six_work_context,
    _: *mut i64,
) -> i32 {
    let job = user as *const Work<F, T>;
    // SAFETY: the job lives until its release, which follows this call.
    let (closure, result) = unsafe { (&(*job).closure, &(*job).result) };
    let closure = closure.lock().ok().and_then(|mut closure| closure.take());
    if let (Some(closure), Ok(mut result)) = (closure, result.lock()) {
        *result = Some(callback::catch(|| closure(&Cancellation(context, PhantomData))));
    }
    sys::SIX_OK
}

unsafe extern "C" fn done<F, T>(user: usize, values: *const sys::six_value, count: usize) -> i32 {
    // SAFETY: the job lives until its release, and the values until this returns.
    let (job, values) =
        unsafe { (&*(user as *const Work<F, T>), ffi::slice(values.cast::<Value>(), count)) };
    callback::guard(|| {
        let result = job.result.lock().ok().and_then(|mut result| result.take());
        if let Some(resolver) = job.resolver.take() {
            resolver.resolve(values[0].outcome().and(result.ok_or_else(|| Code::ECANCELED.into())));
        }
        Ok(sys::SIX_OK)
    })
}

/// Runs a closure that blocks on the pool, and gives its result. Its panic goes on in the caller.
///
/// Dropping the future drops a closure that has not started. A closing loop waits for one that has.
///
/// ```
/// let sum = sixphase::block_on(sixphase::pool::run(|| (1..=100).sum::<u32>()))??;
/// assert_eq!(sum, 5050);
/// # Ok::<(), sixphase::Error>(())
/// ```
///
/// Nothing of the loop can go along:
///
/// ```compile_fail,E0277
/// let local = sixphase::current().unwrap();
/// sixphase::pool::run(move || local.stop());
/// ```
pub async fn run<T: Send + 'static>(closure: impl FnOnce() -> T + Send + 'static) -> Result<T> {
    run_cancellable(|_| closure()).await
}

/// As [`run`], for a closure that can stop early.
pub async fn run_cancellable<F, T>(closure: F) -> Result<T>
where
    F: FnOnce(&Cancellation) -> T + Send + 'static,
    T: Send + 'static,
{
    let (local, (resolver, result)) = (current()?, promise());
    let job = Work::<F, T> {
        closure: Mutex::new(Some(closure)),
        result: Mutex::new(None),
        resolver: Cell::new(Some(resolver)),
    };
    let (user, mut id) = (Box::into_raw(Box::new(job)) as usize, 0);
    let release = callback::release::<Work<F, T>>;
    let (work, done): (sys::six_work, sys::six_callback) = (Some(work::<F, T>), Some(done::<F, T>));
    call!("queue a job", six_pool_submit(local.as_ptr(), work, done, user, Some(release), &mut id))
        // SAFETY: the call did not take the box.
        .inspect_err(|_| unsafe { release(user) })?;
    let _cancel = OnDrop(|| _ = raw!(six_job_cancel(local.as_ptr(), id)));
    Ok(result.await?.unwrap_or_else(|payload| resume_unwind(payload)))
}
