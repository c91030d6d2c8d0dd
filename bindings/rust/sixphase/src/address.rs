//! Where a socket is.

use std::ffi::{CStr, CString, OsStr, c_char};
use std::fmt;
use std::net::{IpAddr, SocketAddr};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use crate::ffi::{self, c_string};
use crate::{Code, Error, Result, sys};

/// A host and a port, or the path of a Unix socket.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Address {
    /// An IP address or a name, and a port.
    Inet(String, u16),
    /// A path. One that starts with "@" is in the abstract namespace.
    Unix(PathBuf),
}

impl Address {
    pub(crate) fn from_parts(host: &[u8], port: i64) -> Address {
        match port.try_into() {
            Ok(port) => Address::Inet(String::from_utf8_lossy(host).into_owned(), port),
            Err(_) => Address::Unix(OsStr::from_bytes(host).into()),
        }
    }

    /// Gives the host or the path, and the port or -1.
    pub(crate) fn to_parts(&self) -> Result<(CString, i32)> {
        match self {
            Address::Inet(host, port) => Ok((c_string(host)?, i32::from(*port))),
            Address::Unix(path) => Ok((c_string(path)?, -1)),
        }
    }

    pub(crate) fn read(ask: impl FnOnce(*mut c_char, usize, &mut i32) -> i32) -> Result<Address> {
        let (mut host, mut port) = ([0u8; sys::SIX_ADDRESS_SIZE as usize], 0);
        let status = ask(host.as_mut_ptr().cast(), host.len(), &mut port);
        if status < 0 {
            return Err(ffi::failure(status.into(), "get the address", &""));
        }
        let host = CStr::from_bytes_until_nul(&host).unwrap_or_default();
        Ok(Address::from_parts(host.to_bytes(), port.into()))
    }

    /// Returns the port, unless it is a path.
    pub fn port(&self) -> Option<u16> {
        match self {
            Address::Inet(_, port) => Some(*port),
            Address::Unix(_) => None,
        }
    }

    /// Returns the standard library's form of an IP address, without its zone, and port.
    pub fn socket_addr(&self) -> Option<SocketAddr> {
        let Address::Inet(host, port) = self else { return None };
        Some(SocketAddr::new(host.split('%').next()?.parse().ok()?, *port))
    }
}

impl fmt::Display for Address {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Address::Inet(host, port) if host.contains(':') => write!(formatter, "[{host}]:{port}"),
            Address::Inet(host, port) => write!(formatter, "{host}:{port}"),
            Address::Unix(path) => write!(formatter, "unix:{}", path.display()),
        }
    }
}

/// Reads `HOST:PORT`, `[IPV6]:PORT` or `unix:PATH`. An empty host is 127.0.0.1.
impl FromStr for Address {
    type Err = Error;

    fn from_str(text: &str) -> Result<Address> {
        if let Some(path) = text.strip_prefix("unix:") {
            return Ok(Address::Unix(path.into()));
        }
        let parsed = text.rsplit_once(':').and_then(|(host, port)| {
            let host = match host.strip_prefix('[') {
                Some(rest) => rest.strip_suffix(']')?,
                None if host.contains(':') => return None,
                None if host.is_empty() => "127.0.0.1",
                None => host,
            };
            Some(Address::Inet(host.into(), port.parse().ok()?))
        });
        let reason = Some("it is not HOST:PORT, [IPV6]:PORT or unix:PATH");
        parsed.ok_or_else(|| Error::build(Code::EINVAL, "use the address", text, reason))
    }
}

/// What names an address: a text such as "127.0.0.1:8000", a (host, port) pair, or a [`Path`].
pub trait ToAddress {
    /// Gives the address. It looks up no name.
    fn to_address(&self) -> Result<Address>;
}

impl<T: ToAddress + ?Sized> ToAddress for &T {
    fn to_address(&self) -> Result<Address> {
        (*self).to_address()
    }
}

macro_rules! addresses {
    ($($type:ty: |$value:ident| $address:expr;)*) => {$(
        impl ToAddress for $type {
            fn to_address(&self) -> Result<Address> {
                let $value = self;
                $address
            }
        }
    )*};
}

addresses! {
    Address: |address| Ok(address.clone());
    str: |text| text.parse();
    String: |text| text.parse();
    SocketAddr: |address| address.to_string().parse();
    (&str, u16): |pair| Ok(Address::Inet(pair.0.into(), pair.1));
    (IpAddr, u16): |pair| Ok(Address::Inet(pair.0.to_string(), pair.1));
    Path: |path| Ok(Address::Unix(path.into()));
    PathBuf: |path| Ok(Address::Unix(path.clone()));
}
