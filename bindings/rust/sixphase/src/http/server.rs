//! The HTTP server: its settings, and starting a handler for each request.

use std::cell::Cell;
use std::ops::Deref;
use std::os::fd::{AsFd, AsRawFd};
use std::path::Path;
use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Duration;

use super::{GRACE, Request};
use crate::executor::Label;
use crate::ffi::c_string;
use crate::net::{self, ToAddress};
use crate::{Code, Error, Object, Outcome, Result, Value, callback, current, sys, warning};

/// The form of the access log's lines.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(i32)]
pub enum LogFormat {
    /// `127.0.0.1:50000 - "GET /path HTTP/1.1" 200 13`, ending in the body's size.
    Text = sys::SIX_HTTP_LOG_TEXT,
    /// The same, and then the duration.
    Timed = sys::SIX_HTTP_LOG_TIMED,
    /// An object of time, client, method, target, version, status, bytes and duration_ms.
    Json = sys::SIX_HTTP_LOG_JSON,
}

/// An HTTP server. It listens and stops as a [`net::Server`] does, and dropping it cuts its
/// connections.
///
/// Each request is a task of its own. One that fails, panics or forgets to answer gives 500, or
/// cuts a response that has begun, and the server runs on. An error is also a
/// [warning](crate::on_warning), unless it only says that the client has gone.
#[derive(Debug)]
pub struct Server(net::Server);

impl Server {
    /// Makes a server on the [`current`] loop, which does not listen yet.
    pub fn new<H, F>(handler: H) -> Result<Server>
    where
        H: Fn(Request) -> F + 'static,
        F: Future<Output: Outcome> + 'static,
    {
        let local = current()?;
        let server =
            net::Server::new(make!("make a server", six_http_server_new(local.as_ptr()))?)?;
        let (object, raw) = (Object::clone(&server), server.as_ptr());
        // A handler that never waits leaves its memory for the next.
        let spare = Cell::new(None);
        // It never fails: the core would finish the exchange, whose head a task may still borrow.
        let on_request = move |head: &[Value]| {
            callback::contain(|| {
                // SAFETY: these are the arguments of "request", and this is its only listener.
                let request = unsafe { Request::new(&object, head) };
                let label = match local.0.watched.get() {
                    true => Label::Text(request.describe()),
                    false => Label::None,
                };
                let mut task = spare.take().unwrap_or_else(|| Box::pin(Reported(None)));
                task.set(Reported(Some(handler(request))));
                if let Some(mut over) = local.start_task(task, label) {
                    over.set(Reported(None));
                    spare.set(Some(over));
                }
            });
            Ok(sys::SIX_OK)
        };
        callback::store(on_request, |call, user, release| {
            let (event, no_id) = (c"request".as_ptr(), std::ptr::null_mut());
            call!("make a server", six_emitter_add(raw, event, 0, call, user, release, no_id))
        })?;
        Ok(Server(server))
    }

    /// Listens on `address` and serves as [`serve`](super::serve) does.
    pub async fn serve(&self, address: impl ToAddress) -> Result<()> {
        self.stop_on_signals(GRACE)?;
        match self.listen(address).await {
            // It was stopped while it waited for its primary.
            Err(error) if error.code() == Code::ECLOSED => self.closed().await,
            Err(error) => Err(error),
            Ok(_) => self.closed().await,
        }
    }

    /// Has the server itself answer GET and HEAD under `prefix` with the files of `folder`.
    ///
    /// A request that names no file there, or a hidden one, goes to the handler. `index` stands for
    /// a directory. Clients may reuse a file for `max_age`; with zero they ask each time.
    pub fn mount(
        &self,
        prefix: &str,
        folder: impl AsRef<Path>,
        index: Option<&str>,
        max_age: Duration,
    ) -> Result<()> {
        let folder = folder.as_ref();
        let (prefix, root) = (c_string(prefix)?, c_string(folder)?);
        let index = c_string(index.unwrap_or(""))?;
        let (server, seconds) = (self.as_ptr(), max_age.as_secs().try_into().unwrap_or(u32::MAX));
        let (prefix, root, index) = (prefix.as_ptr(), root.as_ptr(), index.as_ptr());
        call!("mount", folder.display(), six_http_mount(server, prefix, root, index, seconds))
            .map(drop)
    }

    /// Writes an access log to a duplicate of `fd`, each line beginning with `prefix`.
    pub fn log_to(&self, fd: impl AsFd, prefix: &str) -> Result<()> {
        let (fd, prefix) = (fd.as_fd().as_raw_fd(), c_string(prefix)?);
        call!("log to descriptor", fd, six_http_log_to(self.as_ptr(), fd, prefix.as_ptr()))
            .map(drop)
    }

    /// Stops the access log.
    pub fn stop_log(&self) -> Result<()> {
        call!("stop the log", six_http_log_to(self.as_ptr(), -1, c"".as_ptr())).map(drop)
    }

    fn set_text(&self, name: &str, setting: i32, text: &str) -> Result<()> {
        let text = c_string(text)?;
        call!("set", name, six_http_set_text(self.as_ptr(), setting, text.as_ptr())).map(drop)
    }

    /// Sets the peers whose X-Forwarded-For and X-Forwarded-Proto count: at first, local ones.
    ///
    /// Each is an IP address, a network such as "10.0.0.0/8", "unix", or "*" for all.
    pub fn set_trusted_proxies(&self, proxies: &[&str]) -> Result<()> {
        self.set_text("trusted_proxies", sys::SIX_HTTP_TRUSTED_PROXIES, &proxies.join(","))
    }

    /// Sets the peers, listed likewise, whose connections must begin with a PROXY header.
    pub fn set_proxy_protocol_from(&self, peers: &[&str]) -> Result<()> {
        self.set_text("proxy_protocol_from", sys::SIX_HTTP_PROXY_PROTOCOL_FROM, &peers.join(","))
    }

    /// Sets fields for each response that has none of the same name.
    pub fn set_common_headers(&self, fields: &[(&str, &str)]) -> Result<()> {
        let mut lines = String::new();
        for (name, value) in fields {
            // The core reads lines, so these would make another field.
            if name.contains([':', '\n']) || value.contains(['\r', '\n']) {
                return Err(Error::build(Code::EHEADER, "set", "common_headers", None));
            }
            lines += &format!("{name}: {value}\n");
        }
        self.set_text("common_headers", sys::SIX_HTTP_COMMON_HEADERS, &lines)
    }

    settings! {
        /// Requests that handlers have not finished: 0, no limit. Past it, 503.
        set_max_exchanges(usize) = SIX_HTTP_MAX_EXCHANGES;
        /// The form of the access log's lines: text.
        set_log_format(LogFormat) = SIX_HTTP_LOG_FORMAT;
        /// Bytes in a request's head or trailer: 65,536. Past it, 414 or 431.
        set_max_head_bytes(usize) = SIX_HTTP_MAX_HEAD_BYTES;
        /// Fields in a request's head or trailer: 256. Past it, 431.
        set_max_fields(usize) = SIX_HTTP_MAX_FIELDS;
        /// Unanswered requests on a connection: 32. Past it, reading pauses.
        set_max_pipeline(usize) = SIX_HTTP_MAX_PIPELINE;
        /// Bytes in a body that [`Request::read_all`] collects: 16 MiB. Past it, 413.
        set_max_body_bytes(u64) = SIX_HTTP_MAX_BODY_BYTES;
        /// Bytes in all the bodies that the loop is collecting: 256 MiB. Past it, 503.
        set_max_collected_bytes(u64) = SIX_HTTP_MAX_COLLECTED_BYTES;
        /// Time for a head: 60 s. Past it, 408. Here and below, a timeout of 0 is none.
        set_head_timeout(Duration) = SIX_HTTP_HEAD_TIMEOUT_NS;
        /// Time that a body or a write may make no progress: 60 s.
        set_stall_timeout(Duration) = SIX_HTTP_STALL_TIMEOUT_NS;
        /// Time between requests: 65 s.
        set_idle_timeout(Duration) = SIX_HTTP_IDLE_TIMEOUT_NS;
        /// Bytes a second that a body must average once it has had the stall timeout: 240.
        set_min_body_rate(u64) = SIX_HTTP_MIN_BODY_RATE;
        /// Streams at once on an HTTP/2 connection: 128. With 0, HTTP/2 is not spoken.
        set_max_streams(usize) = SIX_HTTP_MAX_STREAMS;
        /// From 1 to 9 it has textual responses compressed for clients that accept gzip: 0, off.
        set_gzip_level(u64) = SIX_HTTP_GZIP_LEVEL;
        /// Bytes below which a body of known length is not compressed: 1,024.
        set_min_gzip_bytes(u64) = SIX_HTTP_MIN_GZIP_BYTES;
        /// Bytes in a WebSocket message, also after inflating: 16 MiB. Past it, close code 1009.
        set_max_message_bytes(u64) = SIX_WEBSOCKET_MAX_MESSAGE_BYTES;
        /// Time that a WebSocket may be silent before it is pinged: 20 s, or up to twice that.
        set_ping_interval(Duration) = SIX_WEBSOCKET_PING_INTERVAL_NS;
        /// Time that it then has to answer: 20 s. Past it, close code 1011.
        set_ping_timeout(Duration) = SIX_WEBSOCKET_PING_TIMEOUT_NS;
        /// Whether permessage-deflate is accepted when it is offered: true.
        set_message_deflate(bool) = SIX_WEBSOCKET_MESSAGE_DEFLATE;
    }
}

impl Deref for Server {
    type Target = net::Server;

    fn deref(&self) -> &net::Server {
        &self.0
    }
}

/// A handler's future, whose error is reported. An async block would hold it twice.
struct Reported<F>(Option<F>);

impl<F: Future<Output: Outcome>> Future for Reported<F> {
    type Output = ();

    #[inline]
    fn poll(self: Pin<&mut Self>, context: &mut Context) -> Poll<()> {
        // SAFETY: the field is never moved.
        let future = unsafe { self.map_unchecked_mut(|reported| &mut reported.0) };
        let Some(future) = future.as_pin_mut() else { return Poll::Ready(()) };
        future.poll(context).map(|outcome| outcome.into_result().unwrap_or_else(report))
    }
}

#[cold]
fn report(error: Error) {
    if !super::response::is_clients_fault(&error) {
        warning::warn(&format!("a request's handler failed: {error}"));
    }
}
