//! Waiting for a descriptor that something else reads and writes.

use std::cell::Cell;
use std::os::fd::{AsFd, AsRawFd};

use crate::observed::Observed;
use crate::promise::OnDrop;
use crate::{Result, current, ffi, sys};

#[derive(Default)]
struct Side {
    waiters: Cell<usize>,
    events: Cell<u64>,
}

/// Tells when a descriptor can be read or written. An error or a hang-up counts as both.
pub struct Watcher(Observed<[Side; 2]>);
owner!(Watcher, 0);

impl Watcher {
    /// Watches a duplicate of `fd`, which becomes non-blocking.
    pub fn new(fd: impl AsFd) -> Result<Watcher> {
        let (local, fd) = (current()?, fd.as_fd().as_raw_fd());
        let raw = make!("watch descriptor", fd, six_watcher_new(local.as_ptr(), fd, 0))?;
        let watcher = Watcher(Observed::new(raw)?);
        for (side, event) in ["readable", "writable"].into_iter().enumerate() {
            watcher.0.follow(event, move |sides, _| {
                sides[side].events.set(sides[side].events.get() + 1);
            })?;
        }
        Ok(watcher)
    }

    /// Waits until a read would not block.
    pub async fn readable(&self) -> Result<()> {
        self.wait(&self.0.data()[0]).await
    }

    /// Waits until a write would not block.
    pub async fn writable(&self) -> Result<()> {
        self.wait(&self.0.data()[1]).await
    }

    async fn wait(&self, side: &Side) -> Result<()> {
        let seen = side.events.get();
        side.waiters.set(side.waiters.get() + 1);
        let _leave = OnDrop(|| {
            side.waiters.set(side.waiters.get() - 1);
            _ = self.update();
        });
        self.update()?;
        self.0.until(|_| (side.events.get() != seen).then_some(())).await
    }

    fn update(&self) -> Result<i32> {
        let [read, write] = self.0.data().each_ref().map(|side| side.waiters.get() > 0);
        let events = ffi::flags(&[(read, sys::SIX_READABLE), (write, sys::SIX_WRITABLE)]);
        call!("watch", "a descriptor", six_watcher_set(self.as_ptr(), events))
    }
}
