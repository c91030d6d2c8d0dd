//! Serving any [`tower_service::Service`] over the `http` crate's types, such as an axum `Router`.
//!
//! ```no_run
//! use axum::{Router, routing::get};
//!
//! fn main() -> sixphase::Result<()> {
//!     let app = Router::new().route("/", get(|| async { "Hello, World!" }));
//!     sixphase::block_on(sixphase::tower::serve("127.0.0.1:8000", app))?
//! }
//! ```
//!
//! Handlers run on the loop, inside a Tokio runtime whose threads drive their timers, sockets and
//! spawned tasks: the one that is entered when the server is made, or else one of the server's own.
//!
//! axum's `WebSocketUpgrade` needs the feature `tower-upgrade`.

mod body;
mod reply;
mod request;
#[cfg(feature = "tower-upgrade")]
mod upgrade;

use std::cell::RefCell;
use std::future::poll_fn;
use std::pin::{Pin, pin};
use std::rc::Rc;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use ::http::{Extensions, Response};
use http_body::Body as _;
use tokio::runtime::{self, RuntimeFlavor};
use tower_service::Service;

pub use body::Body;

use crate::http::{Departure, Request, Server};
use crate::net::ToAddress;
use crate::{BoxError, Error, Result, time};

/// How long a handler may go on with nothing to send, once its client has stopped sending.
const PATIENCE: Duration = Duration::from_secs(60);

/// A service that a server can run. Every `Service` with such types is one.
pub trait HttpService:
    Service<::http::Request<Body>, Response = Response<Self::Body>, Error: Into<BoxError>>
    + Clone
    + 'static
{
    /// The body of its responses.
    type Body: http_body::Body<Error: Into<BoxError>> + 'static;
}

impl<S, B> HttpService for S
where
    S: Service<::http::Request<Body>, Response = Response<B>, Error: Into<BoxError>>,
    S: Clone + 'static,
    B: http_body::Body<Error: Into<BoxError>> + 'static,
{
    type Body = B;
}

/// Serves `service` until SIGTERM or SIGINT, or until its worker is withdrawn, and then drains.
pub async fn serve(address: impl ToAddress, service: impl HttpService) -> Result<()> {
    server(service)?.serve(address).await
}

/// Makes a server for `service`, which does not listen yet.
pub fn server(service: impl HttpService) -> Result<Server> {
    server_with(service, |_, _| ())
}

/// Likewise, with a function that adds extensions to each request, such as the client's address.
///
/// ```
/// use axum::{Router, extract::ConnectInfo};
///
/// # fn main() -> sixphase::Result<()> { sixphase::block_on(async {
/// let server = sixphase::tower::server_with(Router::new(), |request, extensions| {
///     if let Some(peer) = request.peer_addr().ok().and_then(|peer| peer.socket_addr()) {
///         extensions.insert(ConnectInfo(peer));
///     }
/// })?;
/// # Ok(()) })? }
/// ```
pub fn server_with<S: HttpService>(
    service: S,
    extend: impl Fn(&Request, &mut Extensions) + 'static,
) -> Result<Server> {
    let shared =
        Rc::new(Shared { service, extend, spare: RefCell::default(), tokio: Tokio::new()? });
    Server::new(move |request| Entered {
        shared: shared.clone(),
        future: Some(handle(shared.clone(), request)),
    })
}

struct Shared<S, E> {
    service: S,
    extend: E,
    spare: RefCell<request::Spare>,
    tokio: Tokio,
}

struct Tokio {
    handle: runtime::Handle,
    own: Option<runtime::Runtime>,
}

impl Tokio {
    fn new() -> Result<Tokio> {
        // A runtime without threads of its own cannot run while this thread runs the loop.
        let has_threads =
            |handle: &runtime::Handle| handle.runtime_flavor() != RuntimeFlavor::CurrentThread;
        if let Some(handle) = runtime::Handle::try_current().ok().filter(has_threads) {
            return Ok(Tokio { handle, own: None });
        }
        let own = runtime::Builder::new_multi_thread().enable_all().build()?;
        Ok(Tokio { handle: own.handle().clone(), own: Some(own) })
    }
}

impl Drop for Tokio {
    fn drop(&mut self) {
        // Waiting for its threads is a panic inside another runtime.
        match self.own.take() {
            Some(own) if runtime::Handle::try_current().is_ok() => own.shutdown_background(),
            Some(own) => own.shutdown_timeout(Duration::from_secs(1)),
            None => {}
        }
    }
}

/// A future that is polled and dropped inside the Tokio runtime.
struct Entered<S, E, F> {
    future: Option<F>,
    shared: Rc<Shared<S, E>>,
}

impl<S, E, F: Future> Future for Entered<S, E, F> {
    type Output = F::Output;

    #[inline]
    fn poll(self: Pin<&mut Self>, context: &mut Context) -> Poll<F::Output> {
        // SAFETY: the future is never moved, only dropped in place.
        let this = unsafe { self.get_unchecked_mut() };
        let _inside = this.shared.tokio.handle.enter();
        let future = this.future.as_mut().expect("polled after its end");
        // SAFETY: as above.
        let output = ready!(unsafe { Pin::new_unchecked(future) }.poll(context));
        this.future = None;
        Poll::Ready(output)
    }
}

impl<S, E, F> Drop for Entered<S, E, F> {
    fn drop(&mut self) {
        if self.future.is_some() {
            let _inside = self.shared.tokio.handle.enter();
            self.future = None;
        }
    }
}

async fn handle<S, E>(shared: Rc<Shared<S, E>>, native: Request) -> Result<()>
where
    S: HttpService,
    E: Fn(&Request, &mut Extensions),
{
    #[cfg(feature = "tower-upgrade")]
    if native.upgrade() == Some(crate::http::Upgrade::WebSocket) {
        let mut extensions = Extensions::new();
        (shared.extend)(&native, &mut extensions);
        return Box::pin(upgrade::serve(shared.service.clone(), native, extensions)).await;
    }
    let mut service = shared.service.clone();
    let failed = |error: S::Error| Error::wrap(error.into());
    while_wanted(&native, |context| service.poll_ready(context)).await?.map_err(failed)?;
    let mut future = pin!({
        let Some(mut request) = request::convert(&native, &mut shared.spare.borrow_mut()) else {
            return native.respond(400, &[], "Bad Request");
        };
        (shared.extend)(&native, request.extensions_mut());
        service.call(request)
    });
    let response = while_wanted(&native, |context| future.as_mut().poll(context)).await?;
    let (mut head, body) = response.map_err(failed)?.into_parts();
    let mut body = pin!(body);
    let length = body.size_hint().exact();
    let first = poll_fn(|context| match body.is_end_stream() {
        true => Poll::Ready(Poll::Ready(None)),
        false => Poll::Ready(body.as_mut().poll_frame(context)),
    });
    let first = first.await;
    match reply::whole(&*body, &first) {
        Some(bytes) => reply::send(native, &head, bytes)?,
        // Boxed, so that the futures of the usual responses stay small.
        None => Box::pin(reply::stream(native, &head, length, first, body)).await?,
    }
    shared.spare.borrow_mut().keep(&mut head.headers);
    Ok(())
}

/// Waits for `poll` unless the client goes first, so that its handler is dropped, as in hyper.
fn while_wanted<T>(
    request: &Request,
    mut poll: impl FnMut(&mut Context) -> Poll<T>,
) -> impl Future<Output = Result<T>> {
    let mut patience = None;
    poll_fn(move |context| {
        if let Poll::Ready(output) = poll(context) {
            return Poll::Ready(Ok(output));
        }
        if ready!(request.poll_departure(context)) == Departure::HalfClosed {
            let patience = patience.get_or_insert_with(|| Box::pin(time::sleep(PATIENCE)));
            _ = ready!(patience.as_mut().poll(context));
        }
        Poll::Ready(Err(Error::build(crate::Code::ECONNRESET, "send", "the response", None)))
    })
}
