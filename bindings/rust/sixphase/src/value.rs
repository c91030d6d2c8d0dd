//! The arguments of events, and the bytes that operations give.

use std::any::Any;
use std::marker::PhantomData;
use std::ops::Deref;
use std::{fmt, ptr};

use crate::ffi::{self, Counted};
use crate::{Code, Error, Message, Object, callback, sys};

/// The tag of a host value whose bits point to a `&dyn Any`.
const ANY: i32 = i32::from_be_bytes(*b"Rust");

/// One borrowed argument of an event. Make one with `into()`, and read one with the `as_` methods.
///
/// It cannot outlive the listener's call; [`Message`] is the owned form.
///
/// ```compile_fail,E0521
/// let kept = std::cell::Cell::new(None);
/// sixphase::Emitter::new().on("data", move |values| kept.set(values[0].as_bytes()));
/// ```
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Value<'a> {
    pub(crate) raw: sys::six_value,
    borrow: PhantomData<&'a ()>,
}

impl<'a> Value<'a> {
    /// No value.
    pub const NULL: Value<'static> = Value::new(sys::SIX_NULL, 0, ptr::null());

    const fn new(kind: i32, bits: u64, data: *const ()) -> Value<'a> {
        let raw = sys::six_value { kind, tag: 0, bits, data: data.cast(), owner: ptr::null_mut() };
        Value { raw, borrow: PhantomData }
    }

    /// Passes any Rust value by reference, for listeners to [`downcast_ref`](Self::downcast_ref).
    pub fn any(value: &'a &'a dyn Any) -> Value<'a> {
        let mut any = Value::new(sys::SIX_HOST, ptr::from_ref(value) as u64, ptr::null());
        any.raw.tag = ANY;
        any
    }

    /// Gives what was passed to [`Value::any`], if it is a `T`.
    pub fn downcast_ref<T: Any>(self) -> Option<&'a T> {
        let address = self.bits(sys::SIX_HOST).filter(|_| self.raw.tag == ANY)?;
        // SAFETY: only `any` sets this tag, on a reference that lives for 'a.
        unsafe { *(address as *const &'a dyn Any) }.downcast_ref()
    }

    #[inline]
    pub(crate) fn bits(self, kind: i32) -> Option<u64> {
        (self.raw.kind == kind).then_some(self.raw.bits)
    }

    /// Says whether it is [`Value::NULL`].
    pub fn is_null(self) -> bool {
        self.raw.kind == sys::SIX_NULL
    }

    /// Gives a bool.
    pub fn as_bool(self) -> Option<bool> {
        self.bits(sys::SIX_BOOL).map(|bits| bits != 0)
    }

    /// Gives an integer.
    #[inline]
    pub fn as_i64(self) -> Option<i64> {
        self.bits(sys::SIX_INTEGER).map(|bits| bits as i64)
    }

    /// Gives a float.
    pub fn as_f64(self) -> Option<f64> {
        self.bits(sys::SIX_FLOAT).map(f64::from_bits)
    }

    /// Gives bytes, or those of a text.
    #[inline]
    pub fn as_bytes(self) -> Option<&'a [u8]> {
        let size = self.bits(sys::SIX_BYTES).or(self.bits(sys::SIX_TEXT))?;
        // SAFETY: both kinds point to that many bytes, which live for 'a.
        Some(unsafe { ffi::slice(self.raw.data.cast(), size as usize) })
    }

    /// Gives a text.
    #[inline]
    pub fn as_str(self) -> Option<&'a str> {
        self.bits(sys::SIX_TEXT)?;
        std::str::from_utf8(self.as_bytes()?).ok()
    }

    /// Gives a list.
    #[inline]
    pub fn as_list(self) -> Option<&'a [Value<'a>]> {
        let count = self.bits(sys::SIX_LIST)?;
        // SAFETY: a list points to that many values, which live for 'a.
        Some(unsafe { ffi::slice(self.raw.data.cast(), count as usize) })
    }

    /// Gives an error.
    pub fn as_error(self) -> Option<Error> {
        self.bits(sys::SIX_ERROR)?;
        // SAFETY: the value keeps the error alive, and the new reference is handed over.
        let error = unsafe {
            sys::six_object_retain(self.raw.data.cast_mut());
            Error::adopt(self.raw.data.cast_mut().cast())
        };
        let is_bare =
            error.code() == Code::ECALLBACK && error.to_string() == error.code().meaning();
        Some(is_bare.then(callback::peek_failure).flatten().unwrap_or(error))
    }

    /// Gives an object, such as the stream of a server's "connection".
    pub fn as_object(self) -> Option<Object> {
        self.bits(sys::SIX_OBJECT)?;
        // SAFETY: the value keeps the object alive.
        Some(Object::new(unsafe { Counted::retain(self.raw.data) }))
    }

    // These read what the library promises to send.

    #[inline]
    pub(crate) fn integer(self) -> i64 {
        self.as_i64().unwrap_or_default()
    }

    #[inline]
    pub(crate) fn bytes(self) -> &'a [u8] {
        self.as_bytes().unwrap_or_default()
    }

    pub(crate) fn string(self) -> String {
        String::from_utf8_lossy(self.bytes()).into_owned()
    }

    #[inline]
    pub(crate) fn list(self) -> &'a [Value<'a>] {
        self.as_list().unwrap_or_default()
    }

    /// Reads the first argument of a completion.
    pub(crate) fn outcome(self) -> Result<(), Error> {
        self.as_error().map_or(Ok(()), Err)
    }
}

macro_rules! conversions {
    ($($from:ty: |$value:ident| $kind:ident, $bits:expr, $data:expr;)*) => {$(
        impl<'a> From<$from> for Value<'a> {
            #[inline]
            fn from($value: $from) -> Value<'a> {
                Value::new(sys::$kind, $bits, $data)
            }
        }
    )*};
}

conversions! {
    bool: |value| SIX_BOOL, value.into(), ptr::null();
    i32: |value| SIX_INTEGER, i64::from(value) as u64, ptr::null();
    i64: |value| SIX_INTEGER, value as u64, ptr::null();
    f64: |value| SIX_FLOAT, value.to_bits(), ptr::null();
    &'a [u8]: |value| SIX_BYTES, value.len() as u64, value.as_ptr().cast();
    &'a str: |value| SIX_TEXT, value.len() as u64, value.as_ptr().cast();
    &'a [Value<'a>]: |value| SIX_LIST, value.len() as u64, value.as_ptr().cast();
    &'a Error: |value| SIX_ERROR, 0, value.as_ptr().cast();
    &'a Object: |value| SIX_OBJECT, 0, value.as_ptr::<()>();
}

impl fmt::Debug for Value<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match (self.as_error(), self.as_object(), self.as_list()) {
            (Some(error), ..) => error.fmt(formatter),
            (_, Some(object), _) => object.fmt(formatter),
            (.., Some(list)) => list.fmt(formatter),
            _ if self.raw.kind >= sys::SIX_ID => write!(formatter, "{:#x}", self.raw.bits),
            _ => Message::from(*self).fmt(formatter),
        }
    }
}

/// Bytes that the library made, kept without a copy. Cloning shares them.
#[derive(Clone)]
pub struct Buffer {
    owner: Counted,
    start: usize,
    size: usize,
}

impl Buffer {
    pub(crate) fn whole(owner: Counted) -> Buffer {
        Buffer { size: raw!(six_buffer_size(owner.as_ptr())), start: 0, owner }
    }

    /// Keeps the bytes of a value, copying them only if they have no owner.
    pub(crate) fn keep(value: Value) -> Result<Buffer, Error> {
        let bytes = value.bytes();
        if value.raw.owner.is_null() || bytes.is_empty() {
            return make!("keep bytes", six_buffer_new(bytes.as_ptr().cast(), bytes.len()))
                .map(Buffer::whole);
        }
        // SAFETY: the value keeps its owner alive.
        let owner = unsafe { Counted::retain(value.raw.owner) };
        let start = bytes.as_ptr() as usize - raw!(six_buffer_data(owner.as_ptr())) as usize;
        Ok(Buffer { owner, start, size: bytes.len() })
    }
}

impl Deref for Buffer {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        let data = raw!(six_buffer_data(self.owner.as_ptr())).cast::<u8>();
        // SAFETY: the range is inside the buffer, which nothing writes to once it is handed over.
        unsafe { ffi::slice(data.wrapping_add(self.start), self.size) }
    }
}

impl AsRef<[u8]> for Buffer {
    fn as_ref(&self) -> &[u8] {
        self
    }
}

impl<T: AsRef<[u8]>> PartialEq<T> for Buffer {
    fn eq(&self, other: &T) -> bool {
        **self == *other.as_ref()
    }
}

impl Eq for Buffer {}

impl From<Buffer> for Vec<u8> {
    fn from(buffer: Buffer) -> Vec<u8> {
        buffer.to_vec()
    }
}

impl fmt::Debug for Buffer {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "b\"{}\"", self.escape_ascii())
    }
}
