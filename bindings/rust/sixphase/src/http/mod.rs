//! The HTTP server, with handlers that borrow the request from the core.
//!
//! ```no_run
//! use sixphase::http::{self, Header, Request};
//!
//! async fn hello(request: Request) -> sixphase::Result<()> {
//!     request.respond(200, &[Header::new("content-type", "text/plain")], "Hello, World!")
//! }
//!
//! fn main() -> sixphase::Result<()> {
//!     sixphase::block_on(http::serve("127.0.0.1:8000", hello))?
//! }
//! ```

mod request;
mod response;
mod server;
mod websocket;

use std::fmt;
use std::marker::PhantomData;
use std::time::Duration;

#[cfg(feature = "tower")]
pub(crate) use request::Part;
pub use request::Request;
pub use response::Departure;
pub use server::{LogFormat, Server};
pub use websocket::{Payload, Upgrade, WebSocket};

use crate::net::ToAddress;
use crate::{Outcome, Result, ffi, sys};

/// What [`serve`] gives requests to finish after a signal.
pub const GRACE: Duration = Duration::from_secs(30);

/// Serves `handler` until SIGTERM or SIGINT, or until its worker is withdrawn, and then drains.
pub async fn serve<H, F>(address: impl ToAddress, handler: H) -> Result<()>
where
    H: Fn(Request) -> F + 'static,
    F: Future<Output: Outcome> + 'static,
{
    Server::new(handler)?.serve(address).await
}

/// A borrowed field of a head or a trailer.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Header<'a>(sys::six_header, PhantomData<&'a [u8]>);

// SAFETY: it is two shared slices.
unsafe impl Send for Header<'_> {}
// SAFETY: as for Send.
unsafe impl Sync for Header<'_> {}

impl<'a> Header<'a> {
    /// Makes one of texts. It is checked when it is sent.
    #[inline]
    pub const fn new(name: &'a str, value: &'a str) -> Header<'a> {
        Header::from_bytes(name.as_bytes(), value.as_bytes())
    }

    /// Makes one of bytes.
    #[inline]
    pub const fn from_bytes(name: &'a [u8], value: &'a [u8]) -> Header<'a> {
        const fn slice(bytes: &[u8]) -> sys::six_slice {
            sys::six_slice { data: bytes.as_ptr().cast(), size: bytes.len() }
        }
        Header(sys::six_header { name: slice(name), value: slice(value) }, PhantomData)
    }

    /// Returns its name, which in a request is in lower case.
    #[inline]
    pub fn name(&self) -> &'a [u8] {
        // SAFETY: it was made from such a slice.
        unsafe { ffi::slice(self.0.name.data.cast(), self.0.name.size) }
    }

    /// Returns its value.
    #[inline]
    pub fn value(&self) -> &'a [u8] {
        // SAFETY: it was made from such a slice.
        unsafe { ffi::slice(self.0.value.data.cast(), self.0.value.size) }
    }
}

impl fmt::Debug for Header<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}: {}", self.name().escape_ascii(), self.value().escape_ascii())
    }
}

/// Returns the reason phrase of a status, or "".
pub fn reason(status: u16) -> &'static str {
    // SAFETY: any number is accepted, and the text is static.
    unsafe { ffi::static_text(sys::six_http_reason(status.into())) }
}

/// Decodes a path's %XX escapes. A "%" that starts no escape is kept.
pub fn decode_path(path: impl AsRef<[u8]>) -> Vec<u8> {
    let path = path.as_ref();
    let mut out = vec![0u8; path.len()];
    let size =
        raw!(six_http_decode_path(path.as_ptr().cast(), path.len(), out.as_mut_ptr().cast()));
    out.truncate(size);
    out
}
