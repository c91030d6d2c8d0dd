//! Conversions at the C boundary.

use std::ffi::{CStr, CString, OsStr, c_char, c_void};
use std::os::fd::{BorrowedFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::ptr::{self, NonNull};
use std::time::Duration;

use crate::{Code, Error, Result, callback, sys};

/// Calls a C function that returns a status or a count, naming the attempt in its error.
///
/// Every use passes objects that it holds a reference to, and pointers to memory that outlives the
/// call. That is all that such a function needs: it checks an object's kind, state and thread.
macro_rules! call {
    ($operation:expr, $function:ident($($argument:expr),* $(,)?)) => {
        call!($operation, "", $function($($argument),*))
    };
    ($operation:expr, $subject:expr, $function:ident($($argument:expr),* $(,)?)) => {
        match raw!($function($($argument),*)) {
            status if status < 0 => Err($crate::ffi::failure(status.into(), $operation, &$subject)),
            count => Ok(count),
        }
    };
}

/// As `call!`, but gives the bare result.
macro_rules! raw {
    ($function:ident($($argument:expr),* $(,)?)) => {
        // SAFETY: see `call!`.
        unsafe { $crate::sys::$function($($argument),*) }
    };
}

/// As `call!`, for a function whose last parameter gets a new reference to an object.
macro_rules! make {
    ($operation:expr, $function:ident($($argument:expr),* $(,)?)) => {
        make!($operation, "", $function($($argument),*))
    };
    ($operation:expr, $subject:expr, $function:ident($($argument:expr),* $(,)?)) => {{
        let mut out = std::ptr::null_mut();
        call!($operation, $subject, $function($($argument,)* &mut out))
            // SAFETY: a call that succeeds hands over a reference.
            .map(|_| unsafe { $crate::ffi::Counted::adopt(out) })
    }};
}

#[cold]
pub(crate) fn failure(status: i64, operation: &str, subject: &dyn std::fmt::Display) -> Error {
    let code = Code(status as i32);
    let ours = (code == Code::ECALLBACK).then(callback::take_failure).flatten();
    ours.unwrap_or_else(|| Error::build(code, operation, &subject.to_string(), None))
}

/// A reference to any counted C object.
#[derive(PartialEq, Eq)]
pub(crate) struct Counted(NonNull<c_void>);

// SAFETY: retaining and releasing are legal on any thread. A wrapper whose other calls are not
// adds a marker that keeps it on its thread.
unsafe impl Send for Counted {}
// SAFETY: as for Send.
unsafe impl Sync for Counted {}

impl Counted {
    /// Takes over a reference, which is not null.
    pub unsafe fn adopt<T>(raw: *mut T) -> Counted {
        Counted(NonNull::new(raw.cast()).expect("libsixphase gave a null object"))
    }

    /// Adds a reference to a live object.
    pub unsafe fn retain<T>(raw: *const T) -> Counted {
        // SAFETY: the caller's promise.
        unsafe {
            sys::six_object_retain(raw.cast_mut().cast());
            Counted::adopt(raw.cast_mut())
        }
    }

    pub fn as_ptr<T>(&self) -> *mut T {
        self.0.as_ptr().cast()
    }
}

impl Clone for Counted {
    fn clone(&self) -> Counted {
        // SAFETY: this reference keeps it alive.
        unsafe { Counted::retain(self.0.as_ptr()) }
    }
}

impl Drop for Counted {
    fn drop(&mut self) {
        raw!(six_object_release(self.as_ptr()));
    }
}

/// Copies a terminated text.
pub(crate) unsafe fn text(raw: *const c_char) -> String {
    // SAFETY: the caller's promise.
    unsafe { CStr::from_ptr(raw) }.to_string_lossy().into_owned()
}

/// Borrows a terminated text that is static.
pub(crate) unsafe fn static_text(raw: *const c_char) -> &'static str {
    // SAFETY: the caller's promise.
    unsafe { CStr::from_ptr(raw) }.to_str().unwrap_or_default()
}

/// Borrows an array whose pointer may be null when it is empty.
#[inline]
pub(crate) unsafe fn slice<'a, T>(data: *const T, size: usize) -> &'a [T] {
    // SAFETY: the caller's promise.
    if size == 0 { &[] } else { unsafe { std::slice::from_raw_parts(data, size) } }
}

pub(crate) fn c_string(text: impl AsRef<OsStr>) -> Result<CString> {
    let text = text.as_ref();
    CString::new(text.as_bytes()).map_err(|_| {
        Error::build(Code::EINVAL, "use", &format!("{text:?}"), Some("it holds a NUL byte"))
    })
}

pub(crate) fn or_null(text: &Option<CString>) -> *const c_char {
    text.as_ref().map_or(ptr::null(), |text| text.as_ptr())
}

/// Saturates at 584 years.
pub(crate) fn nanoseconds(duration: Duration) -> u64 {
    duration.as_nanos().try_into().unwrap_or(u64::MAX)
}

/// Saturates, so that the library's own range check refuses a number that is too large.
pub(crate) fn int(number: impl TryInto<i32>) -> i32 {
    number.try_into().unwrap_or(i32::MAX)
}

/// Combines the flags that are on.
pub(crate) fn flags(choices: &[(bool, i32)]) -> u32 {
    choices.iter().filter(|(on, _)| *on).fold(0, |all, (_, flag)| all | *flag as u32)
}

/// Duplicates a descriptor that is open now, but that the library may close at any later call.
pub(crate) unsafe fn duplicate(fd: i32) -> Result<OwnedFd> {
    // SAFETY: the caller's promise.
    Ok(unsafe { BorrowedFd::borrow_raw(fd) }.try_clone_to_owned()?)
}

/// A value as a C setter takes it.
pub(crate) trait Setting {
    fn number(self) -> u64;
}

impl Setting for Duration {
    fn number(self) -> u64 {
        nanoseconds(self)
    }
}

macro_rules! plain_settings {
    ($($type:ty),*) => {$(
        impl Setting for $type {
            fn number(self) -> u64 {
                self as u64
            }
        }
    )*};
}
plain_settings!(bool, u8, i32, u32, u64, usize);
plain_settings!(crate::cluster::Policy, crate::cluster::ReadyWhen, crate::http::LogFormat);

/// Declares setters, for a type with a method `set(name, setting, value)`.
macro_rules! settings {
    ($($(#[$doc:meta])* $name:ident($type:ty) = $setting:ident;)*) => {$(
        $(#[$doc])*
        pub fn $name(&self, value: $type) -> $crate::Result<()> {
            let name = &stringify!($name)["set_".len()..];
            self.set(name, $crate::sys::$setting, $crate::ffi::Setting::number(value))
        }
    )*};
}
