//! Errors, and their codes.

use std::ffi::CString;
use std::sync::Arc;
use std::{fmt, io, ptr};

use crate::ffi::{self, Counted};
use crate::sys;

/// The result of most calls.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Any error that a callback or a handler may fail with.
pub type BoxError = Box<dyn std::error::Error + Send + Sync>;

/// Why a call failed: the same number on every system and in every language.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Code(pub(crate) i32);

macro_rules! constants {
    ($($name:ident = $number:literal;)*) => {
        #[allow(missing_docs)]
        impl Code {
            $(pub const $name: Code = Code($number);)*
        }
    };
}
sys::with_error_codes!(constants);

impl Code {
    /// Returns the name, such as `EADDRINUSE`.
    pub fn name(self) -> &'static str {
        // SAFETY: any number is accepted, and the text is static.
        unsafe { ffi::static_text(sys::six_status_name(self.0)) }
    }

    /// Returns the meaning, such as "address in use".
    pub fn meaning(self) -> &'static str {
        // SAFETY: as for `name`.
        unsafe { ffi::static_text(sys::six_status_message(self.0)) }
    }

    /// Returns the system's number for it, if it has one.
    pub fn errno(self) -> Option<i32> {
        // SAFETY: any number is accepted.
        Some(unsafe { sys::six_status_to_errno(self.0) }).filter(|&number| number != 0)
    }
}

impl fmt::Debug for Code {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(self.name())
    }
}

/// A failure: its code, what was tried, and on what. It converts to and from [`io::Error`].
#[derive(Clone)]
pub struct Error {
    raw: Counted,
    cause: Option<Arc<dyn std::error::Error + Send + Sync>>,
}

impl Error {
    /// Makes an error whose message is `reason`.
    pub fn new(code: Code, reason: &str) -> Error {
        Error::build(code, "", "", Some(reason))
    }

    /// Makes an error that reads "cannot OPERATION SUBJECT: REASON".
    pub(crate) fn build(code: Code, operation: &str, subject: &str, reason: Option<&str>) -> Error {
        let texts = [operation, subject, reason.unwrap_or("")]
            .map(|text| CString::new(text.replace('\0', "\\0")).unwrap_or_default());
        let [operation, subject, reason] =
            texts.each_ref().map(|text| if text.is_empty() { ptr::null() } else { text.as_ptr() });
        // SAFETY: the texts are terminated or null, and the result is a new reference.
        unsafe { Error::adopt(sys::six_error_new(code.0, operation, subject, reason)) }
    }

    /// Takes over a reference to an error.
    pub(crate) unsafe fn adopt(raw: *mut sys::six_error) -> Error {
        // SAFETY: the caller's promise.
        Error { raw: unsafe { Counted::adopt(raw) }, cause: None }
    }

    /// Keeps one of ours as it is, and gives any other the code `ECALLBACK`.
    pub(crate) fn wrap(error: BoxError) -> Error {
        match error.downcast::<Error>() {
            Ok(ours) => *ours,
            Err(other) => Error::caused(Code::ECALLBACK, other),
        }
    }

    fn caused(code: Code, cause: BoxError) -> Error {
        let raw = Error::new(code, &cause.to_string()).raw;
        Error { raw, cause: Some(cause.into()) }
    }

    pub(crate) fn as_ptr(&self) -> *const sys::six_error {
        self.raw.as_ptr()
    }

    /// Returns the code.
    pub fn code(&self) -> Code {
        // SAFETY: the error is alive.
        Code(unsafe { sys::six_error_status(self.as_ptr()) })
    }

    /// Returns what was tried, such as "listen on", or "".
    pub fn operation(&self) -> String {
        // SAFETY: the text lives as long as the error.
        unsafe { ffi::text(sys::six_error_operation(self.as_ptr())) }
    }

    /// Returns the path or address that it was tried on, or "".
    pub fn subject(&self) -> String {
        // SAFETY: the text lives as long as the error.
        unsafe { ffi::text(sys::six_error_subject(self.as_ptr())) }
    }

    /// Returns the error of another type that this one was made from, as when a callback fails.
    pub fn downcast_ref<E: std::error::Error + 'static>(&self) -> Option<&E> {
        self.cause.as_ref()?.downcast_ref()
    }

    /// Returns the standard library's nearest kind.
    pub fn kind(&self) -> io::ErrorKind {
        match self.code() {
            Code::ECLOSED => io::ErrorKind::NotConnected,
            Code::ENOTFOUND | Code::ENODATA => io::ErrorKind::NotFound,
            Code::ECORRUPT | Code::EAUTH => io::ErrorKind::InvalidData,
            Code::ETRUNCATED => io::ErrorKind::UnexpectedEof,
            Code::EHEADER | Code::ELENGTH => io::ErrorKind::InvalidInput,
            code => code
                .errno()
                .map_or(io::ErrorKind::Other, |number| io::Error::from_raw_os_error(number).kind()),
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        // SAFETY: the text lives as long as the error.
        formatter.write_str(&unsafe { ffi::text(sys::six_error_message(self.as_ptr())) })
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{self} ({:?})", self.code())
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        self.cause.as_ref()?.source()
    }
}

impl From<Code> for Error {
    fn from(code: Code) -> Error {
        Error::build(code, "", "", None)
    }
}

impl From<Error> for io::Error {
    fn from(error: Error) -> io::Error {
        io::Error::new(error.kind(), error)
    }
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Error {
        error.downcast::<Error>().unwrap_or_else(|error| {
            let code = error.raw_os_error().map_or(Code::EIO, |number| {
                // SAFETY: any number is accepted.
                Code(unsafe { sys::six_status_from_errno(number) })
            });
            Error::caused(code, error.into())
        })
    }
}
