//! TLS 1.2 and 1.3 over any stream.
//!
//! ```no_run
//! # fn main() -> sixphase::Result<()> { sixphase::block_on(async {
//! use sixphase::{http, tls};
//!
//! let server = http::Server::new(|_| async {})?;
//! server.use_tls(&tls::Context::server("chain.pem", "key.pem")?)?;
//! server.serve("127.0.0.1:8443").await
//! # })? }
//! ```

use std::ffi::{CString, OsStr};
use std::time::Duration;
use std::{fmt, ptr};

use crate::ffi::{self, Counted, Setting, c_string, or_null};
use crate::net::{self, ToAddress};
use crate::{Code, Error, Result, Stream, sys};

/// A version of TLS.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Version {
    /// TLS 1.2.
    Tls12 = 12,
    /// TLS 1.3.
    Tls13 = 13,
}

/// What is asked of the peer's certificate.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verify {
    /// Nothing. A client then accepts any impostor.
    None = sys::SIX_VERIFY_NONE as isize,
    /// A client may come without one.
    Optional = sys::SIX_VERIFY_OPTIONAL as isize,
    /// A valid one.
    Required = sys::SIX_VERIFY_REQUIRED as isize,
}

impl Setting for Version {
    fn number(self) -> u64 {
        self as u64
    }
}

impl Setting for Verify {
    fn number(self) -> u64 {
        self as u64
    }
}

/// The certificates and settings of one side. Its clones are the same context, for any thread, and
/// a change reaches the handshakes that begin after it.
///
/// Certificates, keys and authorities are each the path of a PEM file, or the PEM text itself.
#[derive(Clone)]
pub struct Context(Counted);

/// Makes a call whose failure comes with its detail.
fn detailed(call: impl FnOnce(*mut *mut sys::six_error) -> i32) -> Result<()> {
    let mut error = ptr::null_mut();
    // SAFETY: these functions hand over an error whenever they fail.
    if call(&mut error) < 0 { Err(unsafe { Error::adopt(error) }) } else { Ok(()) }
}

impl Context {
    /// Makes a server's context. An error names the file that is wrong.
    pub fn server(chain: impl AsRef<OsStr>, key: impl AsRef<OsStr>) -> Result<Context> {
        let context = Context::empty_server()?;
        context.add_certificate(chain, key, None)?;
        Ok(context)
    }

    /// Makes a server's context that has no certificate yet.
    pub fn empty_server() -> Result<Context> {
        make!("make a TLS context", six_tls_new(sys::SIX_TLS_SERVER)).map(Context)
    }

    /// Makes a client's context, which verifies servers against the system's authorities.
    pub fn client() -> Result<Context> {
        make!("make a TLS context", six_tls_new(sys::SIX_TLS_CLIENT)).map(Context)
    }

    /// Adds a chain and its key. A server picks one by the name that the client asks for.
    pub fn add_certificate(
        &self,
        chain: impl AsRef<OsStr>,
        key: impl AsRef<OsStr>,
        password: Option<&str>,
    ) -> Result<()> {
        let texts = (c_string(chain)?, c_string(key)?, password.map(c_string).transpose()?);
        let (chain, key, password) = (texts.0.as_ptr(), texts.1.as_ptr(), or_null(&texts.2));
        detailed(|error| {
            raw!(six_tls_add_certificate(self.0.as_ptr(), chain, key, password, error))
        })
    }

    /// Trusts only these authorities, and requires the peer to have a certificate from one.
    pub fn trust(&self, authorities: impl AsRef<OsStr>) -> Result<()> {
        self.set_text(sys::SIX_TLS_TRUST, Some(c_string(authorities)?))?;
        self.set_verify(Verify::Required)
    }

    /// Sets the names for ALPN, the preferred first. An HTTP server offers h2 and http/1.1.
    pub fn set_protocols(&self, names: &[&str]) -> Result<()> {
        if let Some(name) = names.iter().find(|name| name.contains(',')) {
            return Err(Error::build(Code::EINVAL, "offer", name, Some("a name has no comma")));
        }
        let list = (!names.is_empty()).then(|| c_string(names.join(",")));
        self.set_text(sys::SIX_TLS_PROTOCOLS, list.transpose()?)
    }

    /// Sets the suites of TLS 1.2, in OpenSSL's notation.
    pub fn set_ciphers(&self, ciphers: &str) -> Result<()> {
        self.set_text(sys::SIX_TLS_CIPHERS, Some(c_string(ciphers)?))
    }

    settings! {
        /// Sets what is asked of the peer's certificate.
        set_verify(Verify) = SIX_TLS_VERIFY;
        /// Sets the oldest version: 1.2.
        set_min_version(Version) = SIX_TLS_MIN_VERSION;
        /// Sets the newest version: 1.3.
        set_max_version(Version) = SIX_TLS_MAX_VERSION;
        /// Sets the time for a handshake, or zero for no limit: 60 seconds.
        set_handshake_timeout(Duration) = SIX_TLS_HANDSHAKE_TIMEOUT_NS;
        /// Lets a close without close_notify pass for the end of the stream.
        set_allow_truncation(bool) = SIX_TLS_ALLOW_TRUNCATION;
    }

    fn set(&self, name: &str, setting: i32, value: u64) -> Result<()> {
        call!("set", name, six_tls_set(self.0.as_ptr(), setting, value)).map(drop)
    }

    fn set_text(&self, setting: i32, text: Option<CString>) -> Result<()> {
        detailed(|error| raw!(six_tls_set_text(self.0.as_ptr(), setting, or_null(&text), error)))
    }

    /// Reads all files again. If one is wrong, all the old ones stay in use.
    pub fn reload(&self) -> Result<()> {
        detailed(|error| raw!(six_tls_reload(self.0.as_ptr(), error)))
    }

    /// Connects to a TCP address, whose host the server's certificate must be for.
    pub async fn connect(&self, address: impl ToAddress) -> Result<Stream> {
        let address = address.to_address()?;
        let (host, _) = address.to_parts()?;
        self.wrap(Stream::connect(address).await?, Some(host)).await
    }

    /// Takes a client's side over a stream. The server's certificate must be for `host`.
    pub async fn connect_over(&self, stream: Stream, host: &str) -> Result<Stream> {
        self.wrap(stream, Some(c_string(host)?)).await
    }

    /// Takes a server's side over a stream.
    pub async fn accept(&self, stream: Stream) -> Result<Stream> {
        self.wrap(stream, None).await
    }

    async fn wrap(&self, plain: Stream, host: Option<CString>) -> Result<Stream> {
        // What came before the handshake must not pass for something that came after it.
        if !plain.take_input()?.is_empty() {
            let reason = Some("the stream has unread data");
            return Err(Error::build(Code::ESTATE, "start", "TLS", reason));
        }
        let (tls, mut out) = (self.0.as_ptr(), ptr::null_mut());
        detailed(|error| raw!(six_tls_wrap(tls, plain.as_ptr(), or_null(&host), &mut out, error)))?;
        plain.detach();
        // SAFETY: the call has succeeded, and handed over a reference.
        Stream::connecting(unsafe { Counted::adopt(out) }).await
    }
}

impl fmt::Debug for Context {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("Context")
    }
}

/// What a handshake settled.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Session {
    /// The version.
    pub version: Version,
    /// The suite's standard name.
    pub cipher: String,
    /// The name that ALPN chose.
    pub protocol: Option<String>,
    /// The name that the client asked for.
    pub server_name: Option<String>,
    /// The subject of the peer's certificate, as in RFC 2253.
    pub peer_subject: Option<String>,
    /// The peer's certificate, as PEM.
    pub peer_certificate: Option<String>,
    /// Whether an earlier session was resumed.
    pub resumed: bool,
}

impl Session {
    /// `ask` gives the buffer that holds a fact.
    pub(crate) fn read(ask: impl Fn(i32) -> Result<Counted>) -> Option<Session> {
        let text = |fact| {
            let buffer = ask(fact).ok()?;
            let data = raw!(six_buffer_data(buffer.as_ptr()));
            let size = raw!(six_buffer_size(buffer.as_ptr()));
            // SAFETY: the bytes live as long as the buffer.
            let bytes = unsafe { ffi::slice(data.cast::<u8>(), size) };
            (size > 0).then(|| String::from_utf8_lossy(bytes).into_owned())
        };
        let is_older = text(sys::SIX_TLS_INFO_VERSION)? == "TLSv1.2";
        Some(Session {
            version: if is_older { Version::Tls12 } else { Version::Tls13 },
            cipher: text(sys::SIX_TLS_INFO_CIPHER)?,
            protocol: text(sys::SIX_TLS_INFO_PROTOCOL),
            server_name: text(sys::SIX_TLS_INFO_SERVER_NAME),
            peer_subject: text(sys::SIX_TLS_INFO_PEER_SUBJECT),
            peer_certificate: text(sys::SIX_TLS_INFO_PEER_CERTIFICATE),
            resumed: text(sys::SIX_TLS_INFO_RESUMED).is_some(),
        })
    }
}

impl Stream {
    /// Describes its handshake. It gives `None` without TLS, and once the stream is closed.
    pub fn tls(&self) -> Option<Session> {
        Session::read(|fact| make!("describe TLS", six_tls_info(self.as_ptr(), fact)))
    }
}

impl net::Server {
    /// Speaks TLS on new connections, and hands each out after its handshake. One that fails emits
    /// "handshakeError".
    pub fn use_tls(&self, context: &Context) -> Result<()> {
        detailed(|error| raw!(six_server_use_tls(self.as_ptr(), context.0.as_ptr(), error)))
    }
}
