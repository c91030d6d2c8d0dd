//! The loop's lag and utilisation, and a watchdog that names the callback that blocks it.

use std::os::fd::{AsFd, AsRawFd};
use std::time::Duration;

use crate::ffi::{Counted, c_string, nanoseconds};
use crate::{Object, Phase, Result, Value, callback, current, sys};

/// Measures the [`current`] loop. It never keeps that running.
pub struct Monitor(Object);
owner!(Monitor, 0);

/// What a [`Monitor`] has measured. The lags are zero until there is a sample.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
#[allow(missing_docs)]
pub struct LoopStats {
    pub samples: u64,
    pub min_lag: Duration,
    pub max_lag: Duration,
    pub mean_lag: Duration,
    /// Time spent waiting in the poll, or outside a run.
    pub idle: Duration,
    /// All other time.
    pub busy: Duration,
}

impl LoopStats {
    /// Returns the share of the time that was busy, from 0 to 1.
    pub fn utilization(&self) -> f64 {
        self.busy.div_duration_f64((self.busy + self.idle).max(Duration::from_nanos(1)))
    }
}

impl Monitor {
    /// Starts measuring. Lag is how late a timer of `period` fires.
    pub fn new(period: Duration) -> Result<Monitor> {
        let local = current()?;
        let raw = make!("make a monitor", six_monitor_new(local.as_ptr(), nanoseconds(period)))?;
        Ok(Monitor(Object::new(raw)))
    }

    /// Returns the figures so far.
    pub fn stats(&self) -> LoopStats {
        let get = |figure| raw!(six_monitor_get(self.as_ptr(), figure)).max(0) as u64;
        let time = |figure| Duration::from_nanos(get(figure));
        LoopStats {
            samples: get(sys::SIX_MONITOR_SAMPLES),
            min_lag: time(sys::SIX_MONITOR_LAG_MIN_NS),
            max_lag: time(sys::SIX_MONITOR_LAG_MAX_NS),
            mean_lag: time(sys::SIX_MONITOR_LAG_MEAN_NS),
            idle: time(sys::SIX_MONITOR_IDLE_NS),
            busy: time(sys::SIX_MONITOR_BUSY_NS),
        }
    }

    /// Returns the lag that `percentile` percent of the samples do not pass.
    pub fn lag(&self, percentile: f64) -> Result<Duration> {
        let lag = call!("get percentile", percentile, six_monitor_lag(self.as_ptr(), percentile))?;
        Ok(Duration::from_nanos(lag as u64))
    }

    /// Forgets all that was measured so far.
    pub fn reset(&self) -> Result<()> {
        call!("reset the monitor", six_monitor_reset(self.as_ptr())).map(drop)
    }
}

/// A callback that has run too long.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Blockage {
    /// How long it had run.
    pub running: Duration,
    /// The loop's phase.
    pub phase: Option<Phase>,
    /// Which it is, as in `timer src/main.rs:12 (app::main::{{closure}})` or `GET /report`.
    pub serving: String,
    /// The slow callbacks since the last report that had none, because of the rate limit.
    pub skipped: u64,
}

/// A thread that reports a callback or a task of the [`current`] loop while it is still blocking.
pub struct Watchdog(Object);
owner!(Watchdog, 0);

impl Watchdog {
    /// Starts one that writes each report to the standard error.
    pub fn new(threshold: Duration) -> Result<Watchdog> {
        let local = current()?;
        let raw = make!("start a watchdog", six_watchdog_new(local.as_ptr(), None, 0, None))?;
        let watchdog = Watchdog::start(raw, threshold)?;
        watchdog.log_to(std::io::stderr(), "sixphase: ")?;
        Ok(watchdog)
    }

    /// Starts one that calls `report`, on the watchdog's thread.
    ///
    /// ```compile_fail,E0277
    /// let reports = std::rc::Rc::new(std::cell::Cell::new(0));
    /// sixphase::health::Watchdog::with(std::time::Duration::MAX, move |_| reports.set(1));
    /// ```
    pub fn with(
        threshold: Duration,
        report: impl Fn(Blockage) + Send + 'static,
    ) -> Result<Watchdog> {
        let (local, mut raw) = (current()?, None);
        let report = move |values: &[Value]| {
            let blocked = Blockage {
                running: Duration::from_nanos(values[0].integer() as u64),
                phase: Phase::from_number(values[1].integer() as i32),
                serving: values[2].string(),
                skipped: values[3].integer() as u64,
            };
            callback::contain(|| report(blocked));
            Ok(sys::SIX_OK)
        };
        callback::store(report, |call, user, release| {
            let event_loop = local.as_ptr();
            raw =
                Some(make!("start a watchdog", six_watchdog_new(event_loop, call, user, release))?);
            Ok(sys::SIX_OK)
        })?;
        Watchdog::start(raw.expect("the call has succeeded"), threshold)
    }

    fn start(raw: Counted, threshold: Duration) -> Result<Watchdog> {
        let watchdog = Watchdog(Object::new(raw));
        watchdog.set_threshold(threshold)?;
        current()?.0.watched.set(true);
        Ok(watchdog)
    }

    /// Writes a line for each report to a duplicate of `fd`, beginning with `prefix`.
    pub fn log_to(&self, fd: impl AsFd, prefix: &str) -> Result<()> {
        let (fd, prefix) = (fd.as_fd().as_raw_fd(), c_string(prefix)?);
        call!("log to descriptor", fd, six_watchdog_log_to(self.as_ptr(), fd, prefix.as_ptr()))
            .map(drop)
    }

    fn set(&self, name: &str, setting: i32, value: u64) -> Result<()> {
        call!("set", name, six_watchdog_set(self.as_ptr(), setting, value)).map(drop)
    }

    settings! {
        /// How long a callback may run: at least 1 ms.
        set_threshold(Duration) = SIX_WATCHDOG_THRESHOLD_NS;
        /// The least time between two reports: 10 s.
        set_quiet(Duration) = SIX_WATCHDOG_QUIET_NS;
        /// A signal that each report sends to the loop's thread: 0, none.
        set_signal(i32) = SIX_WATCHDOG_SIGNAL;
    }
}
