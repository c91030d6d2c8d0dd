//! A request's body, for any thread.

use std::fmt;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use ::http::{HeaderMap, HeaderName, HeaderValue};
use bytes::Bytes;
use http_body::{Frame, SizeHint};

use crate::ffi::Counted;
use crate::handle::reply;
use crate::http::{Part, Request};
use crate::{Error, Reply, Result, callback};

/// A request's body. Any thread may read it, until the response is complete.
pub struct Body(Option<Box<Arriving>>);

struct Arriving {
    server: Counted,
    exchange: u64,
    left: Option<u64>,
    read: Option<Reply<Part>>,
    /// Set once the last bytes have been given.
    trailers: Option<HeaderMap>,
}

impl Body {
    /// Makes one with no bytes, as for a request in a test.
    pub fn empty() -> Body {
        Body(None)
    }

    #[inline]
    pub(super) fn new(request: &Request) -> Body {
        let left = request.body_length();
        Body((left != Some(0)).then(|| {
            let server = request.server().counted();
            Box::new(Arriving { server, exchange: request.id, left, read: None, trailers: None })
        }))
    }
}

impl Arriving {
    fn start_read(&self) -> Result<Reply<Part>> {
        let (sender, part) = reply();
        let done = callback::once(move |values| {
            sender.send(values[0].outcome().and_then(|()| Part::read(values)));
            Ok(())
        });
        let (server, id) = (self.server.as_ptr(), self.exchange);
        callback::store(done, |done, user, release| {
            call!("read", "the body", six_http_read(server, id, done, user, release))
        })?;
        Ok(part)
    }

    fn poll_bytes(&mut self, context: &mut Context) -> Poll<Result<Bytes>> {
        let read = self.read.take().map_or_else(|| self.start_read(), Ok)?;
        let part = ready!(Pin::new(self.read.insert(read)).poll(context))?;
        self.read = None;
        self.left = self.left.map(|left| left.saturating_sub(part.bytes.len() as u64));
        if !part.more {
            let field = |(name, value): (String, Vec<u8>)| {
                Some((HeaderName::try_from(name).ok()?, HeaderValue::try_from(value).ok()?))
            };
            self.trailers = Some(part.trailers.into_iter().filter_map(field).collect());
        }
        Poll::Ready(Ok(part.bytes.into()))
    }
}

impl http_body::Body for Body {
    type Data = Bytes;
    type Error = Error;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        context: &mut Context,
    ) -> Poll<Option<Result<Frame<Bytes>>>> {
        while let Some(body) = &mut self.0 {
            if let Some(trailers) = body.trailers.take() {
                self.0 = None;
                return Poll::Ready((!trailers.is_empty()).then(|| Ok(Frame::trailers(trailers))));
            }
            match ready!(body.poll_bytes(context)) {
                Ok(bytes) if bytes.is_empty() => {}
                Ok(bytes) => return Poll::Ready(Some(Ok(Frame::data(bytes)))),
                Err(error) => {
                    self.0 = None;
                    return Poll::Ready(Some(Err(error)));
                }
            }
        }
        Poll::Ready(None)
    }

    fn is_end_stream(&self) -> bool {
        self.0.as_ref().is_none_or(|body| body.trailers.as_ref().is_some_and(HeaderMap::is_empty))
    }

    fn size_hint(&self) -> SizeHint {
        self.0
            .as_ref()
            .map_or(Some(0), |body| body.left)
            .map_or_else(SizeHint::new, SizeHint::with_exact)
    }
}

impl fmt::Debug for Body {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("Body")
    }
}
