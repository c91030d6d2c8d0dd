//! Messages between a parent and a child.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::os::fd::{AsFd, AsRawFd, OwnedFd};

use crate::ffi::{self, Counted};
use crate::observed::Observed;
use crate::{Message, Object, Result, current, sys};

type Delivery = Result<(Message, Option<OwnedFd>)>;

#[derive(Default)]
struct State {
    inbox: RefCell<VecDeque<Delivery>>,
    followed: Cell<bool>,
    full: Cell<bool>,
}

/// One end of a connection that carries whole messages of up to 16 MiB, in order.
///
/// Dropping it loses what is still queued; [`end`](Self::end) sends that first.
pub struct Channel(Observed<State>);
owner!(Channel, 0);

impl Channel {
    pub(crate) fn new(raw: Counted) -> Result<Channel> {
        let channel = Channel(Observed::new(raw)?);
        channel.0.follow("drain", |state, _| state.full.set(false))?;
        Ok(channel)
    }

    /// Takes this process's channel to its parent. It fails with `ENOTCONN` if there is none.
    pub fn parent() -> Result<Channel> {
        let local = current()?;
        Channel::new(make!("reach", "the parent", six_parent_channel(local.as_ptr()))?)
    }

    /// Sends a message, and waits if 1 MiB is queued then.
    pub async fn send(&self, message: impl Into<Message>) -> Result<()> {
        self.send_raw(message.into(), -1).await
    }

    /// Likewise, with a duplicate of a descriptor.
    pub async fn send_with_fd(&self, message: impl Into<Message>, fd: impl AsFd) -> Result<()> {
        self.send_raw(message.into(), fd.as_fd().as_raw_fd()).await
    }

    async fn send_raw(&self, message: Message, fd: i32) -> Result<()> {
        let sent = message
            .lend(|value| call!("send", "a message", six_channel_send(self.as_ptr(), value, fd)));
        self.0.data().full.set(self.0.explain(sent)? == sys::SIX_FULL);
        self.0.until(|state| (!state.full.get()).then_some(())).await
    }

    /// Gives the next message, or `None` once the other end has closed.
    pub async fn recv(&self) -> Result<Option<Message>> {
        Ok(self.recv_with_fd().await?.map(|(message, _)| message))
    }

    /// Likewise, with the descriptor that came with it.
    pub async fn recv_with_fd(&self) -> Result<Option<(Message, Option<OwnedFd>)>> {
        if !self.0.data().followed.replace(true) && self.is_open() {
            let channel = Object::clone(self);
            self.0.follow("message", move |state, values| {
                let fd = ffi::int(values[1].integer());
                // SAFETY: the descriptor is lent for this call.
                let fd = (fd >= 0).then(|| unsafe { ffi::duplicate(fd) }).transpose();
                let mut inbox = state.inbox.borrow_mut();
                inbox.push_back(fd.map(|fd| (values[0].into(), fd)));
                if inbox.len() > 1 {
                    raw!(six_channel_pause(channel.as_ptr()));
                }
            })?;
        }
        let next = self.0.next(|state| {
            let next = state.inbox.borrow_mut().pop_front();
            if next.is_none() {
                raw!(six_channel_resume(self.as_ptr()));
            }
            next
        });
        next.await?.transpose()
    }

    /// Closes the channel once its queue is sent.
    pub async fn end(&self) -> Result<()> {
        raw!(six_channel_end(self.as_ptr()));
        self.0.closed().await
    }
}
