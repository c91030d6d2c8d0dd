//! Sending the `http` crate's response.

use std::pin::Pin;
use std::task::Poll;

use ::http::header::CONTENT_LENGTH;
use ::http::response::Parts;
use ::http::{HeaderMap, HeaderName, HeaderValue};
use bytes::Buf;
use http_body::{Body, Frame};

use super::while_wanted;
use crate::http::{Header, Request};
use crate::{BoxError, Error, Result};

/// A larger body is written in parts, so that the core holds no copy of all of it.
const MAX_WHOLE: usize = 256 << 10;

/// Calls `send` with the fields of `map` and `extra`, from the stack if they are few.
#[inline]
fn with_fields<T>(map: &HeaderMap, extra: Option<Header>, send: impl FnOnce(&[Header]) -> T) -> T {
    fn field<'a>((name, value): (&'a HeaderName, &'a HeaderValue)) -> Header<'a> {
        Header::from_bytes(name.as_ref(), value.as_bytes())
    }
    let mut few = [Header::new("", ""); 8];
    if map.len() > few.len() || extra.is_some() {
        return send(&map.iter().map(field).chain(extra).collect::<Vec<_>>());
    }
    few.iter_mut().zip(map).for_each(|(place, entry)| *place = field(entry));
    send(&few[..map.len()])
}

/// What a body has ready.
pub(super) type First<B> = Poll<Option<Result<Frame<<B as Body>::Data>, <B as Body>::Error>>>;

/// Returns the bytes of a body that has ended with `first`, if they can go in one piece.
#[inline]
pub(super) fn whole<'a, B: Body>(body: &B, first: &'a First<B>) -> Option<&'a [u8]> {
    match first {
        Poll::Ready(None) => Some(&[]),
        Poll::Ready(Some(Ok(frame))) if body.is_end_stream() => frame
            .data_ref()
            .filter(|data| data.chunk().len() == data.remaining() && data.remaining() <= MAX_WHOLE)
            .map(Buf::chunk),
        _ => None,
    }
}

#[inline]
pub(super) fn send(request: Request, head: &Parts, body: &[u8]) -> Result<()> {
    with_fields(&head.headers, None, |fields| request.respond(head.status.as_u16(), fields, body))
}

pub(super) async fn stream<B: Body<Error: Into<BoxError>>>(
    request: Request,
    head: &Parts,
    length: Option<u64>,
    first: First<B>,
    mut body: Pin<&mut B>,
) -> Result<()> {
    let (status, failed) = (head.status.as_u16(), |error: B::Error| Error::wrap(error.into()));
    let mut first = first.map(|frame| frame.transpose().map_err(failed))?;
    let length = length.filter(|_| !head.headers.contains_key(CONTENT_LENGTH));
    let length = length.map(|length| length.to_string());
    let extra = length.as_ref().map(|length| Header::new("content-length", length));
    with_fields(&head.headers, extra, |fields| request.begin(status, fields))?;
    // Nothing would be sent, so a body without an end would never be stopped.
    if request.method() == "HEAD" || matches!(status, 204 | 304) {
        return request.end(&[]);
    }
    loop {
        let frame = match std::mem::replace(&mut first, Poll::Pending) {
            Poll::Ready(frame) => frame,
            Poll::Pending => while_wanted(&request, |context| body.as_mut().poll_frame(context))
                .await?
                .transpose()
                .map_err(failed)?,
        };
        match frame.map(|frame| frame.into_data()) {
            Some(Ok(mut data)) => {
                while data.has_remaining() {
                    request.write(data.chunk()).await?;
                    data.advance(data.chunk().len());
                }
            }
            Some(Err(frame)) => {
                let trailers = frame.into_trailers().unwrap_or_default();
                return with_fields(&trailers, None, |fields| request.end(fields));
            }
            None => return request.end(&[]),
        }
    }
}
