//! Answering a request.

use std::future::poll_fn;
use std::os::fd::{AsFd, AsRawFd};
use std::task::{Context, Poll, ready};

use super::request::poll_wait;
use super::{Header, Request};
use crate::ffi::c_string;
use crate::promise::completion;
use crate::{Code, Error, Result, Stream, sys};

/// The most that `write` queues before it looks whether there is room.
const PART: usize = 64 << 10;

/// How a client has left.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Departure {
    /// It has stopped sending. It may have closed, or may still want its response.
    HalfClosed,
    /// The connection is gone.
    Gone,
}

/// Says whether an error is one of a request's own that tells of its client, not of its handler.
pub(super) fn is_clients_fault(error: &Error) -> bool {
    let has_gone = matches!(error.code(), Code::ECONNRESET | Code::ECLOSED);
    match &*error.subject() {
        "the response" | "the connection" => has_gone,
        "the body" | "the request's body" => has_gone || error.code() == Code::ELIMIT,
        "the WebSocket" => has_gone || error.code() == Code::EPROTO,
        _ => false,
    }
}

/// Calls a C function of the exchange whose other arguments begin with a status and fields.
macro_rules! send_head {
    ($request:expr, $function:ident($status:expr, $headers:expr $(, $rest:expr)*)) => {{
        let (server, fields) = ($request.server().as_ptr(), $headers.as_ptr().cast());
        call!("send", "the response",
            $function(server, $request.id, $status.into(), fields, $headers.len() $(, $rest)*))
    }};
}

impl Request {
    /// Sends a whole response. Date and Content-Length are added unless given.
    ///
    /// An invalid status or field is an error, and gives 500.
    #[inline]
    pub fn respond(
        mut self,
        status: u16,
        headers: &[Header],
        body: impl AsRef<[u8]>,
    ) -> Result<()> {
        let body = body.as_ref();
        send_head!(self, six_http_respond(status, headers, body.as_ptr().cast(), body.len()))?;
        self.id = 0;
        Ok(())
    }

    /// Sends a response whose body is a regular file from its position on, or ends one that has
    /// [begun](Self::begin) with it.
    ///
    /// With the status 200 and a `name`, it is answered as a [mounted](super::Server::mount) file of
    /// that name is: with a type, validators, conditions and ranges.
    pub fn send_file(
        mut self,
        status: u16,
        headers: &[Header],
        file: impl AsFd,
        name: Option<&str>,
    ) -> Result<()> {
        let (fd, name) = (file.as_fd().as_raw_fd(), c_string(name.unwrap_or(""))?);
        send_head!(self, six_http_send_file(status, headers, fd, name.as_ptr()))?;
        self.id = 0;
        Ok(())
    }

    /// Sends a 1xx response other than 101, such as Early Hints.
    pub fn inform(&self, status: u16, headers: &[Header]) -> Result<()> {
        send_head!(self, six_http_inform(status, headers)).map(drop)
    }

    /// Sends the head of a response that [`write`](Self::write) and [`end`](Self::end) stream.
    pub fn begin(&self, status: u16, headers: &[Header]) -> Result<()> {
        send_head!(self, six_http_begin(status, headers)).map(drop)
    }

    /// Sends part of the body, waiting whenever 64 KiB are queued.
    pub async fn write(&self, bytes: impl AsRef<[u8]>) -> Result<()> {
        let (server, id) = (self.server().as_ptr(), self.id);
        for part in bytes.as_ref().chunks(PART) {
            let (data, size) = (part.as_ptr().cast(), part.len());
            let status = call!("send", "the response", six_http_write(server, id, data, size))?;
            let waits = self.waits();
            // A reader that keeps up never fills the queue, and the loop's other work must get on.
            let unpaused = waits.unpaused.get() + size.max(PART / 256);
            let pause = status == sys::SIX_FULL || unpaused >= 4 * PART;
            waits.unpaused.set(if pause { 0 } else { unpaused });
            if pause {
                let start = || {
                    completion(
                        |_| Ok(()),
                        |done, user, release| {
                            call!(
                                "send",
                                "the response",
                                six_http_drain(server, id, done, user, release)
                            )
                        },
                    )
                };
                let drained = poll_fn(|context| poll_wait(&waits.drain, context, start)).await;
                drained
                    .map_err(|error| Error::build(error.code(), "send", "the response", None))?;
            }
        }
        Ok(())
    }

    /// Ends a streamed response. HTTP/1 drops the trailers unless it is chunked.
    pub fn end(mut self, trailers: &[Header]) -> Result<()> {
        let (server, fields) = (self.server().as_ptr(), trailers.as_ptr().cast());
        call!("send", "the response", six_http_end(server, self.id, fields, trailers.len()))?;
        self.id = 0;
        Ok(())
    }

    /// Waits until the client has left, so that a handler with nothing to send can stop.
    pub async fn departure(&self) -> Departure {
        poll_fn(|context| self.poll_departure(context)).await
    }

    pub(crate) fn poll_departure(&self, context: &mut Context) -> Poll<Departure> {
        let (server, id, waits) = (self.server().as_ptr(), self.id, self.waits());
        if let Some(departure) = waits.departure.get() {
            return Poll::Ready(departure);
        }
        let outcome = ready!(poll_wait(&waits.watch, context, || {
            completion(
                |_| Ok(()),
                |done, user, release| {
                    call!("watch", six_http_watch(server, id, done, user, release))
                },
            )
        }));
        let departure = match outcome {
            Err(error) if error.code() == Code::EENDED => Departure::HalfClosed,
            _ => Departure::Gone,
        };
        waits.departure.set(Some(departure));
        Poll::Ready(departure)
    }

    /// Makes a stream that reads the request's body and writes the response's, with the status 200
    /// unless one has [begun](Self::begin). Ending it ends the response, and dropping it cuts that.
    pub fn into_stream(mut self) -> Result<Stream> {
        let raw =
            make!("stream", "the response", six_http_stream(self.server().as_ptr(), self.id))?;
        self.id = 0;
        Stream::new(raw)
    }
}
