//! A worker's view of its cluster.

use std::cell::Cell;

use crate::ffi::c_string;
use crate::observed::Observed;
use crate::{ListenerId, Message, Outcome, Result, current, sys};

#[derive(Default)]
struct State {
    followed: Cell<bool>,
    full: Cell<bool>,
}

/// This worker's place in its cluster. Dropping it does not leave.
#[derive(Clone)]
pub struct Member(Observed<State>);
object!(Member, 0);

impl Member {
    /// Gives this process's member, joining if need be. It fails with `ENOTCONN` outside a worker.
    pub fn get() -> Result<Member> {
        let local = current()?;
        if let Some(member) = local.0.member.borrow().clone() {
            return Ok(member);
        }
        let member =
            Member(Observed::new(make!("join", "a cluster", six_member_get(local.as_ptr()))?)?);
        member.0.follow("drain", |state, _| state.full.set(false))?;
        local.0.member.replace(Some(member.clone()));
        Ok(member)
    }

    /// Sends the primary a message. `false` means: wait for [`drain`](Self::drain) before the next.
    pub fn send(&self, message: impl Into<Message>) -> Result<bool> {
        let send = |value: &_| call!("send", "a message", six_member_send(self.as_ptr(), value));
        message.into().lend(send).map(|status| self.has_room(status))
    }

    /// Sends an event to the primary and every worker, this one too. Otherwise as `send`.
    pub fn broadcast(&self, name: &str, message: impl Into<Message>) -> Result<bool> {
        let (member, text) = (self.as_ptr(), c_string(name)?);
        let send = |value: &_| {
            call!("broadcast", name, six_member_broadcast(member, text.as_ptr(), value))
        };
        message.into().lend(send).map(|status| self.has_room(status))
    }

    fn has_room(&self, status: i32) -> bool {
        self.0.data().full.set(status == sys::SIX_FULL);
        status != sys::SIX_FULL
    }

    /// Waits until there is room to send.
    pub async fn drain(&self) -> Result<()> {
        self.0.until(|state| (!state.full.get()).then_some(())).await
    }

    /// Calls `listener` with each message from the primary.
    #[track_caller]
    pub fn on_message<F, R>(&self, listener: F) -> Result<ListenerId>
    where
        F: Fn(Message) -> R + 'static,
        R: Outcome,
    {
        self.hear_for::<F>("message", move |values| listener(values[0].into()).into_result())
    }

    /// Calls `listener` with the name and the message of each broadcast.
    #[track_caller]
    pub fn on_broadcast<F, R>(&self, listener: F) -> Result<ListenerId>
    where
        F: Fn(&str, Message) -> R + 'static,
        R: Outcome,
    {
        self.hear_for::<F>("broadcast", move |values| {
            listener(&values[0].string(), values[1].into()).into_result()
        })
    }

    /// Tells the primary that this worker is ready.
    pub fn ready(&self) -> Result<()> {
        call!("report", "readiness", six_member_ready(self.as_ptr())).map(drop)
    }

    /// Asks the primary to withdraw this worker: with `replace`, once a successor is ready.
    pub fn withdraw(&self, replace: bool) -> Result<()> {
        call!("withdraw", six_member_withdraw(self.as_ptr(), replace)).map(drop)
    }

    /// Waits until the worker is withdrawn, or its primary has died: time to end all other work.
    pub async fn stopping(&self) -> Result<()> {
        if !self.0.data().followed.replace(true) && self.is_open() {
            // Not before, since a listener keeps the loop running.
            self.0.follow("stopping", |_, _| ())?;
        }
        let is_stopping = || raw!(six_member_is_stopping(self.as_ptr())) == 1;
        self.0.next(|_| is_stopping().then_some(())).await.map(drop)
    }

    /// Waits until the worker has left: its servers have closed, and all that it sent has gone.
    pub async fn closed(&self) -> Result<()> {
        self.0.closed().await
    }
}
