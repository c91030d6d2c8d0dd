//! WebSockets, and handing a connection over to another protocol.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;

use super::{Header, Request};
use crate::ffi::{Counted, c_string};
use crate::observed::Observed;
use crate::{Buffer, Object, Result, Stream, sys};

/// With this many bytes of messages unread, the client is made to wait.
const READ_AHEAD: usize = 64 << 10;

/// What an unread message counts for besides its bytes.
const OVERHEAD: usize = 256;

/// What a request asks to switch to. Any usual response declines.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Upgrade {
    WebSocket,
    Other,
}

/// A whole message of a [`WebSocket`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Payload {
    Text(String),
    Bytes(Vec<u8>),
}

impl AsRef<[u8]> for Payload {
    fn as_ref(&self) -> &[u8] {
        match self {
            Payload::Text(text) => text.as_bytes(),
            Payload::Bytes(bytes) => bytes,
        }
    }
}

#[derive(Default)]
struct State {
    inbox: RefCell<VecDeque<Payload>>,
    unread: Cell<usize>,
    full: Cell<bool>,
    ending: RefCell<Option<(u16, String)>>,
    dropped: Cell<bool>,
}

/// The server's end of a WebSocket. It answers pings, and checks that the client is alive.
///
/// Dropping it ends it with the code 1000, or 1011 in a panic, after what is queued.
///
/// ```
/// async fn echo(request: sixphase::http::Request) -> sixphase::Result<()> {
///     let socket = request.accept_websocket(&[])?;
///     while let Some(message) = socket.recv().await {
///         socket.send(&message).await?;
///     }
///     Ok(())
/// }
/// ```
pub struct WebSocket(Observed<State>);
object!(WebSocket, 0);

impl Request {
    /// Returns what the request asks to switch to.
    #[inline]
    pub fn upgrade(&self) -> Option<Upgrade> {
        match self.field(sys::SIX_REQUEST_UPGRADE).integer() as i32 {
            sys::SIX_UPGRADE_NONE => None,
            sys::SIX_UPGRADE_WEBSOCKET => Some(Upgrade::WebSocket),
            _ => Some(Upgrade::Other),
        }
    }

    /// Answers with 101. A Sec-WebSocket-Protocol among `headers` chooses a subprotocol.
    ///
    /// A request that is no valid handshake gets 400 or 426, and this fails with `EPROTO`.
    pub fn accept_websocket(self, headers: &[Header]) -> Result<WebSocket> {
        let (server, fields) = (self.server().as_ptr(), headers.as_ptr().cast());
        let raw = make!(
            "accept",
            "the WebSocket",
            six_websocket_accept(server, self.id, fields, headers.len())
        )?;
        let socket = WebSocket(Observed::new(raw)?);
        let object = Object::clone(&socket);
        socket.0.follow("message", move |state, values| {
            if state.dropped.get() {
                return;
            }
            state.unread.set(state.unread.get() + values[0].bytes().len() + OVERHEAD);
            state.inbox.borrow_mut().push_back(match values[0].as_str() {
                Some(text) => Payload::Text(text.into()),
                None => Payload::Bytes(values[0].bytes().into()),
            });
            if state.unread.get() >= READ_AHEAD {
                raw!(six_websocket_pause(object.as_ptr()));
            }
        })?;
        socket.0.follow("drain", |state, _| state.full.set(false))?;
        socket.0.follow("end", |state, values| {
            state.ending.replace(Some((values[0].integer() as u16, values[1].string())));
        })?;
        Ok(socket)
    }

    /// Takes the connection away from HTTP/1 without sending anything. It closes with the server.
    ///
    /// It fails if the response has begun, the body has not all come, or requests are pipelined.
    pub fn take_over(self) -> Result<Stream> {
        let (server, mut stream) = (self.server().as_ptr(), std::ptr::null_mut());
        let unread =
            make!("take over", "the connection", six_http_take_over(server, self.id, &mut stream))?;
        // SAFETY: the call has succeeded, and handed this reference over too.
        let stream = Stream::new(unsafe { Counted::adopt(stream) })?;
        stream.put_back(&Buffer::whole(unread));
        Ok(stream)
    }
}

impl WebSocket {
    /// Gives the next message, or `None` once it has ended. [`ending`](Self::ending) tells why.
    pub async fn recv(&self) -> Option<Payload> {
        let next = self.0.until(|state| {
            let Some(message) = state.inbox.borrow_mut().pop_front() else {
                raw!(six_websocket_resume(self.as_ptr()));
                return state.ending.borrow().is_some().then_some(None);
            };
            state.unread.set(state.unread.get() - message.as_ref().len() - OVERHEAD);
            Some(Some(message))
        });
        next.await.ok().flatten()
    }

    /// Sends a message, after waiting if 64 KiB are queued. Once it has ended, `ECLOSED`.
    pub async fn send(&self, message: &Payload) -> Result<()> {
        match message {
            Payload::Text(text) => self.send_text(text).await,
            Payload::Bytes(bytes) => self.send_bytes(bytes).await,
        }
    }

    /// Likewise for a text.
    pub async fn send_text(&self, text: &str) -> Result<()> {
        self.send_kind(sys::SIX_TEXT, text.as_bytes()).await
    }

    /// Likewise for bytes.
    pub async fn send_bytes(&self, bytes: &[u8]) -> Result<()> {
        self.send_kind(sys::SIX_BYTES, bytes).await
    }

    async fn send_kind(&self, kind: i32, bytes: &[u8]) -> Result<()> {
        let may_try = |state: &State| !state.full.get() || state.ending.borrow().is_some();
        self.0.next(|state| may_try(state).then_some(())).await?;
        let (data, size) = (bytes.as_ptr().cast(), bytes.len());
        let status =
            call!("send on", "the WebSocket", six_websocket_send(self.as_ptr(), kind, data, size))?;
        self.0.data().full.set(status == sys::SIX_FULL);
        Ok(())
    }

    /// Sends a ping of up to 125 bytes. The answer is a "pong" event.
    pub fn ping(&self, bytes: &[u8]) -> Result<()> {
        let (data, size) = (bytes.as_ptr().cast(), bytes.len());
        call!("ping", "the WebSocket", six_websocket_ping(self.as_ptr(), data, size)).map(drop)
    }

    /// Sends a close frame after what is queued. `reason` is cut to 123 bytes.
    pub fn end(&self, code: u16, reason: &str) -> Result<()> {
        let reason = c_string(reason)?;
        call!(
            "end",
            "the WebSocket",
            six_websocket_end(self.as_ptr(), code.into(), reason.as_ptr())
        )
        .map(drop)
    }

    /// Returns the code and the reason of the first close frame, from either side, once it has ended.
    pub fn ending(&self) -> Option<(u16, String)> {
        self.0.data().ending.borrow().clone()
    }
}

impl Drop for WebSocket {
    fn drop(&mut self) {
        // The client's answer may be behind messages that nobody wants.
        self.0.data().dropped.set(true);
        raw!(six_websocket_resume(self.as_ptr()));
        _ = self.end(if std::thread::panicking() { 1011 } else { 1000 }, "");
    }
}
