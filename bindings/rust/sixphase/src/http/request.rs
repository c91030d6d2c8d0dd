//! A request: its head, its body and its connection.

use std::any::Any;
use std::cell::{Cell, OnceCell, RefCell};
use std::fmt;
use std::future::poll_fn;
use std::net::IpAddr;
use std::pin::Pin;
use std::ptr::NonNull;
use std::rc::Rc;
use std::task::{Context, Poll, ready};

use super::Header;
use super::response::Departure;
use crate::net::Address;
use crate::promise::{Promise, completion};
use crate::{Code, Error, Object, Result, Value, callback, ffi, sys};

const HEAD_VALUES: usize = sys::SIX_REQUEST_FORWARDED_FOR as usize + 1;

/// What the requests of one connection share.
struct Connection {
    /// This reference keeps their heads valid after the server has closed.
    server: Object,
    data: RefCell<Vec<Rc<dyn Any>>>,
}

/// What one read gives.
pub(crate) struct Part {
    pub bytes: Vec<u8>,
    pub more: bool,
    pub trailers: Vec<(String, Vec<u8>)>,
}

impl Part {
    pub fn read(values: &[Value]) -> Result<Part> {
        let trailers = values[3].list().chunks_exact(2);
        Ok(Part {
            bytes: values[1].bytes().into(),
            more: values[2].as_bool() == Some(true),
            trailers: trailers.map(|field| (field[0].string(), field[1].bytes().into())).collect(),
        })
    }
}

/// Operations in progress. They outlive their futures, so dropping one of those loses nothing.
#[derive(Default)]
pub(super) struct Waits {
    read: RefCell<Option<Promise<Part>>>,
    body_ended: Cell<bool>,
    trailers: RefCell<Vec<(String, Vec<u8>)>>,
    pub drain: RefCell<Option<Promise<()>>>,
    /// Bytes written since the last wait.
    pub unpaused: Cell<usize>,
    pub watch: RefCell<Option<Promise<()>>>,
    pub departure: Cell<Option<Departure>>,
}

/// A request, and the means to answer it. Dropping it unanswered gives 500, or cuts the response.
///
/// Its head is borrowed from the core, and so cannot be kept past the answer:
///
/// ```compile_fail,E0505
/// async fn handler(request: sixphase::http::Request) {
///     let path = request.path();
///     request.respond(200, &[], "").unwrap();
///     println!("{path:?}");
/// }
/// ```
///
/// It stays on its loop's thread:
///
/// ```compile_fail,E0277
/// async fn handler(request: sixphase::http::Request) {
///     std::thread::spawn(move || request.respond(200, &[], ""));
/// }
/// ```
pub struct Request {
    connection: Rc<Connection>,
    head: NonNull<[Value<'static>; HEAD_VALUES]>,
    /// 0 once the exchange is finished or handed on.
    pub(crate) id: u64,
    waits: OnceCell<Box<Waits>>,
}

unsafe extern "C" fn release_connection(user: usize) {
    // SAFETY: this is the reference that `attach` made.
    callback::contain(|| drop(unsafe { Rc::from_raw(user as *const Connection) }));
}

#[cold]
fn attach(server: &Object, id: u64) -> Rc<Connection> {
    let connection = Rc::new(Connection { server: server.clone(), data: RefCell::default() });
    let user = Rc::into_raw(connection.clone()) as usize;
    if raw!(six_http_attach(server.as_ptr(), id, user, Some(release_connection))) < 0 {
        // SAFETY: the call did not take the reference.
        unsafe { release_connection(user) };
    }
    connection
}

/// Polls the operation in `place`, which `start` begins if there is none.
pub(super) fn poll_wait<T>(
    place: &RefCell<Option<Promise<T>>>,
    context: &mut Context,
    start: impl FnOnce() -> Result<Promise<T>>,
) -> Poll<Result<T>> {
    let mut promise = place.take().map_or_else(start, Ok)?;
    let poll = Pin::new(&mut promise).poll(context);
    place.replace(poll.is_pending().then_some(promise));
    poll
}

impl Request {
    /// Takes charge of an exchange. Nothing else may finish it.
    #[inline]
    pub(super) unsafe fn new(server: &Object, head: &[Value]) -> Request {
        let head = &head[..HEAD_VALUES];
        let id = head[sys::SIX_REQUEST_EXCHANGE as usize].raw.bits;
        let connection = match head[sys::SIX_REQUEST_CONNECTION as usize].raw.bits as usize {
            0 => attach(server, id),
            // SAFETY: only `attach` stores one, and the connection that holds it is alive now.
            user => unsafe {
                Rc::increment_strong_count(user as *const Connection);
                Rc::from_raw(user as *const Connection)
            },
        };
        Request { connection, head: NonNull::from(head).cast(), id, waits: Default::default() }
    }

    #[inline]
    pub(crate) fn server(&self) -> &Object {
        &self.connection.server
    }

    pub(super) fn waits(&self) -> &Waits {
        self.waits.get_or_init(Box::default)
    }

    #[inline]
    pub(super) fn field(&self, place: i32) -> Value<'_> {
        // SAFETY: the head is valid until the exchange is finished, which takes the request.
        unsafe { self.head.as_ref()[place as usize] }
    }

    pub(super) fn describe(&self) -> String {
        format!("{} {}", self.method(), String::from_utf8_lossy(self.path()))
    }

    /// Returns the method, such as "GET".
    #[inline]
    pub fn method(&self) -> &str {
        self.field(sys::SIX_REQUEST_METHOD).as_str().unwrap_or_default()
    }

    /// Returns the target, as it was sent.
    #[inline]
    pub fn target(&self) -> &[u8] {
        self.field(sys::SIX_REQUEST_TARGET).bytes()
    }

    /// Returns the target's path, still [percent-encoded](super::decode_path), or "*".
    #[inline]
    pub fn path(&self) -> &[u8] {
        self.field(sys::SIX_REQUEST_PATH).bytes()
    }

    /// Returns the query, without the "?".
    #[inline]
    pub fn query(&self) -> &[u8] {
        self.field(sys::SIX_REQUEST_QUERY).bytes()
    }

    /// Returns the protocol's major and minor version.
    #[inline]
    pub fn version(&self) -> (u8, u8) {
        let version = self.field(sys::SIX_REQUEST_VERSION).integer() as u8;
        (version / 10, version % 10)
    }

    /// Returns the scheme, such as "http".
    pub fn scheme(&self) -> &str {
        self.field(sys::SIX_REQUEST_SCHEME).as_str().unwrap_or_default()
    }

    /// Returns the target's host and port, or else the Host field's.
    pub fn authority(&self) -> &[u8] {
        self.field(sys::SIX_REQUEST_AUTHORITY).bytes()
    }

    /// Returns the fields in order, with their names in lower case.
    #[inline]
    pub fn headers(&self) -> impl ExactSizeIterator<Item = Header<'_>> + Clone {
        let fields = self.field(sys::SIX_REQUEST_HEADERS).list().chunks_exact(2);
        fields.map(|field| Header::from_bytes(field[0].bytes(), field[1].bytes()))
    }

    /// Returns the value of the first field called `name`, in any case.
    pub fn header(&self, name: &str) -> Option<&[u8]> {
        let field = self.headers().find(|field| field.name().eq_ignore_ascii_case(name.as_bytes()));
        field.map(|field| field.value())
    }

    /// Returns the size of the body, if that is known ahead.
    #[inline]
    pub fn body_length(&self) -> Option<u64> {
        self.field(sys::SIX_REQUEST_BODY_LENGTH).integer().try_into().ok()
    }

    fn address(&self, side: i32) -> Result<Address> {
        Address::read(|host, size, port| {
            raw!(six_http_address(self.server().as_ptr(), self.id, side, host, size, port))
        })
    }

    /// Describes the connection's handshake. It gives `None` without TLS, and once that is closed.
    pub fn tls(&self) -> Option<crate::tls::Session> {
        let server = self.server().as_ptr();
        crate::tls::Session::read(|fact| {
            make!("describe TLS", six_http_tls_info(server, self.id, fact))
        })
    }

    /// Returns the server's end of the connection.
    pub fn local_addr(&self) -> Result<Address> {
        self.address(sys::SIX_LOCAL)
    }

    /// Returns the client's end of the connection.
    pub fn peer_addr(&self) -> Result<Address> {
        self.address(sys::SIX_REMOTE)
    }

    /// Returns the client's address if a trusted proxy has named one.
    pub fn forwarded_for(&self) -> Option<IpAddr> {
        self.field(sys::SIX_REQUEST_FORWARDED_FOR).as_str()?.parse().ok()
    }

    /// Gives the connection's value of type `T`, which `make` makes for its first request.
    pub fn connection_data<T: Any>(&self, make: impl FnOnce() -> T) -> Rc<T> {
        let data = &self.connection.data;
        let found = data.borrow().iter().find_map(|value| value.clone().downcast().ok());
        found.unwrap_or_else(|| {
            let value = Rc::new(make());
            data.borrow_mut().push(value.clone());
            value
        })
    }

    fn poll_part(&self, context: &mut Context, whole: bool) -> Poll<Result<Vec<u8>>> {
        let (server, waits) = (self.server().as_ptr(), self.waits());
        let part = ready!(poll_wait(&waits.read, context, || {
            completion(Part::read, |done, user, release| match whole {
                true => call!(
                    "read",
                    "the body",
                    six_http_read_all(server, self.id, done, user, release)
                ),
                false => {
                    call!("read", "the body", six_http_read(server, self.id, done, user, release))
                }
            })
        }))?;
        waits.body_ended.set(!part.more);
        waits.trailers.replace(part.trailers);
        Poll::Ready(Ok(part.bytes))
    }

    fn has_more(&self) -> bool {
        self.body_length() != Some(0) && !self.waits().body_ended.get()
    }

    /// Gives the next part of the body, or `None` at its end. The first read sends "100 Continue".
    pub async fn read(&self) -> Result<Option<Vec<u8>>> {
        while self.has_more() {
            let bytes = poll_fn(|context| self.poll_part(context, false)).await?;
            if !bytes.is_empty() {
                return Ok(Some(bytes));
            }
        }
        Ok(None)
    }

    /// Gives the part of the body that has arrived, which may be empty, or `None` at its end.
    pub fn try_read(&self) -> Result<Option<Vec<u8>>> {
        if self.waits().read.borrow().is_some() {
            return Err(Error::new(Code::EALREADY, "a read of the body is waiting"));
        }
        let mut out = sys::six_slice { data: std::ptr::null(), size: 0 };
        let more = match raw!(six_http_try_read(self.server().as_ptr(), self.id, &mut out)) {
            sys::SIX_EAGAIN => true,
            status if status < 0 => return Err(ffi::failure(status.into(), "read", &"the body")),
            status => status == 1,
        };
        // SAFETY: the bytes are valid until the next call for this exchange.
        let bytes = unsafe { ffi::slice(out.data.cast::<u8>(), out.size) };
        Ok((more || !bytes.is_empty()).then(|| bytes.to_vec()))
    }

    /// Gives the rest of the body. Past the server's limits that answers 413 or 503 by itself, and
    /// this fails with `ELIMIT`.
    pub async fn read_all(&self) -> Result<Vec<u8>> {
        let mut body = Vec::new();
        // A read that was dropped earlier gives the first part.
        while self.has_more() {
            let part = poll_fn(|context| self.poll_part(context, true)).await?;
            match body.is_empty() {
                true => body = part,
                false => body.extend(part),
            }
        }
        Ok(body)
    }

    /// Returns the request's trailers, once `read` or `read_all` has reached the body's end.
    pub fn trailers(&self) -> Vec<(String, Vec<u8>)> {
        self.waits().trailers.borrow().clone()
    }
}

impl Drop for Request {
    #[inline]
    fn drop(&mut self) {
        if self.id != 0 {
            raw!(six_http_abort(self.server().as_ptr(), self.id));
        }
    }
}

impl fmt::Debug for Request {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.debug_tuple("Request").field(&self.describe()).finish()
    }
}
