//! Signals, as events of the loop.

use std::cell::Cell;

use crate::observed::Observed;
use crate::{Result, current};

macro_rules! signals {
    ($($name:ident = $number:literal,)*) => {$(
        #[doc = concat!("The number of ", stringify!($name), ".")]
        pub const $name: i32 = $number;
    )*};
}

signals! {
    SIGHUP = 1,
    SIGINT = 2,
    SIGQUIT = 3,
    SIGKILL = 9,
    SIGUSR1 = 10,
    SIGUSR2 = 12,
    SIGTERM = 15,
    SIGWINCH = 28,
}

/// Handles a signal until it is dropped, which restores the earlier handler.
///
/// It emits "signal", and does not by itself keep the loop running.
pub struct Signal(Observed<Cell<bool>>);
owner!(Signal, 0);

impl Signal {
    /// Starts to handle the signal `number`.
    pub fn new(number: i32) -> Result<Signal> {
        let local = current()?;
        let raw = make!("handle signal", number, six_signal_new(local.as_ptr(), number))?;
        let signal = Signal(Observed::new(raw)?);
        signal.0.follow("signal", |arrived, _| arrived.set(true))?;
        Ok(signal)
    }

    /// Waits until the signal has arrived since the last call. Several may count as one.
    pub async fn recv(&self) -> Result<()> {
        self.0.until(|arrived| arrived.take().then_some(())).await
    }
}
