//! What plain and HTTP servers share: listening, limits and stopping.

use std::cell::{Cell, RefCell};
use std::os::fd::{AsFd, AsRawFd};
use std::rc::Rc;
use std::time::Duration;

use crate::cluster::Member;
use crate::ffi::{Counted, nanoseconds};
use crate::net::{Address, ToAddress};
use crate::observed::Observed;
use crate::promise::OnDrop;
use crate::signal::{SIGINT, SIGTERM, Signal};
use crate::{Code, Error, Result, Stream};

#[derive(Default)]
pub(crate) struct State {
    /// The answer to the latest listen.
    answer: RefCell<Option<Result<Address>>>,
    awaits_answer: Cell<bool>,
    stopping: Cell<bool>,
    stopped_here: Cell<bool>,
    pub outlives_owner: Cell<bool>,
}

/// The part of a [`Listener`](crate::net::Listener) or an [HTTP server](crate::http::Server) that
/// listens.
///
/// In a cluster's worker it listens through the primary, and is stopped when the worker is withdrawn.
pub struct Server(pub(crate) Observed<State>);
object!(Server, 0);

impl Drop for Server {
    fn drop(&mut self) {
        if !self.0.data().outlives_owner.get() {
            self.close();
        }
    }
}

impl Server {
    pub(crate) fn new(raw: Counted) -> Result<Server> {
        let server = Server(Observed::new(raw)?);
        server.0.follow("listening", |state, values| {
            state
                .answer
                .replace(Some(Ok(Address::from_parts(values[0].bytes(), values[1].integer()))));
        })?;
        server.0.follow("error", |state, values| {
            state.answer.replace(values[0].as_error().map(Err));
        })?;
        server.0.follow("stopping", |state, _| state.stopping.set(true))?;
        Ok(server)
    }

    /// Listens on one more address, and returns it with its real port.
    pub async fn listen(&self, address: impl ToAddress) -> Result<Address> {
        let address = address.to_address()?;
        let (server, (host, port)) = (self.as_ptr(), address.to_parts()?);
        self.answer(|| match port {
            -1 => call!("listen on", address, six_server_listen_unix(server, host.as_ptr())),
            _ => call!("listen on", address, six_server_listen(server, host.as_ptr(), port)),
        })
        .await
    }

    /// Listens on a duplicate of a socket that is already bound.
    pub async fn listen_fd(&self, socket: impl AsFd) -> Result<Address> {
        let fd = socket.as_fd().as_raw_fd();
        self.answer(|| call!("listen on descriptor", fd, six_server_listen_fd(self.as_ptr(), fd)))
            .await
    }

    async fn answer(&self, listen: impl FnOnce() -> Result<i32>) -> Result<Address> {
        let state = self.0.data();
        // An answer does not say which call it is for.
        if state.awaits_answer.replace(true) {
            return Err(Error::new(Code::EALREADY, "the server's last listen has not ended"));
        }
        let _done = OnDrop(|| state.awaits_answer.set(false));
        state.answer.take();
        listen()?;
        let answer = self.0.until(|state| state.answer.take()).await?;
        _ = self.0.take_error();
        answer
    }

    /// Serves a stream of the same loop as if it had been accepted. None of it may have been read.
    pub fn adopt(&self, stream: Stream) -> Result<()> {
        if !stream.take_input()?.is_empty() {
            return Err(Error::build(
                Code::EBUSY,
                "adopt",
                "a stream",
                Some("it has unread bytes"),
            ));
        }
        call!("adopt", "a stream", six_server_adopt(self.as_ptr(), stream.as_ptr()))?;
        stream.detach();
        Ok(())
    }

    /// Returns the first address that it listens on.
    pub fn local_addr(&self) -> Result<Address> {
        Address::read(|host, size, port| raw!(six_server_address(self.as_ptr(), host, size, port)))
    }

    /// Returns how many connections are open.
    pub fn connections(&self) -> usize {
        raw!(six_server_connections(self.as_ptr())).max(0) as usize
    }

    pub(crate) fn set(&self, name: &str, setting: i32, value: u64) -> Result<()> {
        call!("set", name, six_server_set(self.as_ptr(), setting, value)).map(drop)
    }

    settings! {
        /// Connections that wait in the kernel, for later calls to listen: 4,096.
        set_backlog(u32) = SIX_SERVER_BACKLOG;
        /// Open connections past which new ones wait: 7/8 of the descriptor limit.
        set_max_connections(u32) = SIX_SERVER_MAX_CONNECTIONS;
        /// Whether later calls to listen bypass the primary, in a cluster's worker: false.
        set_exclusive(bool) = SIX_SERVER_EXCLUSIVE;
        /// Permissions, such as `0o660`, of the socket files that it makes: 0, as the umask says.
        set_unix_permissions(u32) = SIX_SERVER_UNIX_PERMISSIONS;
    }

    /// Stops listening, and closes when the connections have ended, or after `grace`.
    pub fn stop(&self, grace: Duration) -> Result<()> {
        stop(&self.0, grace)
    }

    /// Has SIGTERM and SIGINT stop it, and a second one close it at once.
    pub fn stop_on_signals(&self, grace: Duration) -> Result<()> {
        let signalled = Rc::new(Cell::new(false));
        for number in [SIGTERM, SIGINT] {
            let (server, signal) = (self.0.clone(), Signal::new(number)?);
            let signalled = signalled.clone();
            signal.hear("signal", move |_| {
                if signalled.replace(true) || stop(&server, grace).is_err() {
                    server.close();
                }
                Ok(())
            })?;
            self.once("close", move |_| drop(signal))?;
        }
        Ok(())
    }

    /// Waits until it has closed. A withdrawn worker may exit after that, and loses nothing.
    pub async fn closed(&self) -> Result<()> {
        self.0.closed().await?;
        let state = self.0.data();
        // The connections that it hands on may still be in the member's queue.
        if state.stopping.get() && !state.stopped_here.get() {
            if let Ok(member) = Member::get() {
                member.closed().await?;
            }
        }
        Ok(())
    }
}

fn stop(server: &Observed<State>, grace: Duration) -> Result<()> {
    let state = server.data();
    state.stopped_here.set(state.stopped_here.get() || !state.stopping.get());
    call!("stop the server", six_server_stop(server.as_ptr(), nanoseconds(grace))).map(drop)
}
