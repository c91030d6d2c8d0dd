//! The core's request as the `http` crate's.

use std::mem;

use ::http::{HeaderMap, HeaderName, HeaderValue, Method, Uri, Version};
use bytes::BytesMut;

use super::Body;
use crate::http::Request;

/// A map that had more room than this is not kept.
const MAX_SPARE_FIELDS: usize = 64;

/// Memory that one request leaves for the next.
#[derive(Default)]
pub(super) struct Spare {
    text: BytesMut,
    headers: HeaderMap,
}

impl Spare {
    pub fn keep(&mut self, headers: &mut HeaderMap) {
        if headers.capacity() <= MAX_SPARE_FIELDS {
            headers.clear();
            mem::swap(&mut self.headers, headers);
        }
    }
}

/// Gives `None` for a head that the `http` crate cannot hold.
pub(super) fn convert(native: &Request, spare: &mut Spare) -> Option<::http::Request<Body>> {
    // The target and the values share one block, which is used again once they are all dropped.
    let fields = native.headers();
    let size =
        native.target().len() + fields.clone().map(|field| field.value().len()).sum::<usize>();
    spare.text.reserve(size);
    let mut copy = |bytes: &[u8]| {
        spare.text.extend_from_slice(bytes);
        spare.text.split().freeze()
    };
    // As in hyper, an HTTP/2 request's URI has the scheme and the authority too.
    let target = match (native.version(), native.target(), native.authority()) {
        ((2, _), target @ [b'/', ..], authority @ [_, ..]) => {
            [native.scheme().as_bytes(), b"://", authority, target].concat().into()
        }
        (_, target, _) => copy(target),
    };
    let uri = Uri::from_maybe_shared(target).ok()?;
    let mut headers = mem::take(&mut spare.headers);
    headers.try_reserve(fields.len()).ok()?;
    for field in fields {
        let name = HeaderName::from_lowercase(field.name()).ok()?;
        headers.try_append(name, HeaderValue::from_maybe_shared(copy(field.value())).ok()?).ok()?;
    }
    let mut request = ::http::Request::new(Body::new(native));
    *request.method_mut() = Method::from_bytes(native.method().as_bytes()).ok()?;
    *request.uri_mut() = uri;
    *request.headers_mut() = headers;
    *request.version_mut() = match native.version() {
        (1, 0) => Version::HTTP_10,
        (2, _) => Version::HTTP_2,
        _ => Version::HTTP_11,
    };
    Some(request)
}
