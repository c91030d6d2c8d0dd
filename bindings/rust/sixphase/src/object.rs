//! What every loop, emitter, stream and server can do: be listened to, and be closed.

use std::fmt;
use std::marker::PhantomData;
use std::rc::Rc;

use crate::callback::{self, Origin};
use crate::ffi::{self, Counted, c_string};
use crate::{Code, Error, Outcome, Result, Value, sys, warning};

/// A reference to a loop, an emitter, or something that lives on a loop. They all dereference to it.
///
/// A clone keeps nothing open: once the owner is dropped, its calls fail with `ECLOSED`. The events
/// of each kind are those of the C headers.
///
/// ```compile_fail,E0277
/// let object = sixphase::Object::clone(&sixphase::Emitter::new());
/// std::thread::spawn(move || object.close());
/// ```
#[derive(Clone, PartialEq, Eq)]
pub struct Object {
    raw: Counted,
    thread: PhantomData<*const ()>,
}

/// Names one listener of one object, for [`Object::remove_listener`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ListenerId(pub(crate) u64);

/// How [`Object::add_listener`] adds one.
#[derive(Clone, Copy, Debug, Default)]
pub struct ListenerOptions {
    /// Remove it just before its first call.
    pub once: bool,
    /// Put it before the others.
    pub prepend: bool,
}

type Closure = dyn Fn(&[Value]) -> Result<()>;

struct Shared {
    closure: Box<Closure>,
    origin: Option<Origin>,
}

/// A closure with an identity, as a function has in JavaScript: it can be added several times, and
/// removed with [`Object::off`].
#[derive(Clone)]
pub struct Listener(Rc<Shared>);

impl Listener {
    /// Makes one. It is `Fn` because it may emit its own event.
    #[track_caller]
    pub fn new<F: Fn(&[Value]) -> R + 'static, R: Outcome>(closure: F) -> Listener {
        Listener::from_origin(Some(Origin::of::<F>()), move |values| closure(values).into_result())
    }

    pub(crate) fn from_origin(
        origin: Option<Origin>,
        closure: impl Fn(&[Value]) -> Result<()> + 'static,
    ) -> Listener {
        Listener(Rc::new(Shared { closure: Box::new(closure), origin }))
    }

    /// Says whether the second argument of "newListener" or "removeListener" is this listener.
    pub fn is(&self, value: Value) -> bool {
        value.bits(sys::SIX_HOST) == Some(Rc::as_ptr(&self.0) as u64)
    }

    /// Gives the listener whose user data this is, while some object holds it.
    pub(crate) unsafe fn from_user(user: usize) -> Listener {
        // SAFETY: the caller's promise.
        unsafe {
            Rc::increment_strong_count(user as *const Shared);
            Listener(Rc::from_raw(user as *const Shared))
        }
    }
}

impl PartialEq for Listener {
    fn eq(&self, other: &Listener) -> bool {
        Rc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for Listener {}

impl fmt::Debug for Listener {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "Listener({:p})", self.0)
    }
}

unsafe extern "C" fn call<const ANNOUNCE: bool>(
    user: usize,
    values: *const sys::six_value,
    count: usize,
) -> i32 {
    // SAFETY: the object's reference lasts until the release, and the values until this returns.
    let (shared, values) = unsafe { (&*(user as *const Shared), ffi::slice(values.cast(), count)) };
    callback::guard(|| {
        if let (true, Some(origin)) = (ANNOUNCE, &shared.origin) {
            origin.announce("listener");
        }
        (shared.closure)(values).map(|()| sys::SIX_OK)
    })
}

unsafe extern "C" fn release(user: usize) {
    // SAFETY: this is the reference that `add_listener` made.
    callback::contain(|| drop(unsafe { Rc::from_raw(user as *const Shared) }));
}

/// six_off compares addresses, and only a static is sure to give the same one each time.
static TRAMPOLINES: [sys::six_callback; 2] = [Some(call::<false>), Some(call::<true>)];

impl Object {
    pub(crate) fn new(raw: Counted) -> Object {
        Object { raw, thread: PhantomData }
    }

    #[inline]
    pub(crate) fn as_ptr<T>(&self) -> *mut T {
        self.raw.as_ptr()
    }

    pub(crate) fn counted(&self) -> Counted {
        self.raw.clone()
    }

    /// Returns its kind, such as "stream".
    pub fn kind(&self) -> &'static str {
        // SAFETY: the object is alive, and the text is static.
        unsafe { ffi::static_text(sys::six_object_type(self.as_ptr())) }
    }

    /// A stand-alone emitter runs inside its caller's callback, which stays the watchdog's suspect.
    fn trampoline(&self) -> sys::six_callback {
        TRAMPOLINES[usize::from(self.kind() != "emitter")]
    }

    /// Calls `listener` for each `event`. Its error stops the emit, and is the emit's.
    #[track_caller]
    pub fn on<F, R>(&self, event: &str, listener: F) -> Result<ListenerId>
    where
        F: Fn(&[Value]) -> R + 'static,
        R: Outcome,
    {
        self.add_listener(event, &Listener::new(listener), ListenerOptions::default())
    }

    /// Calls `listener` for the next `event`.
    #[track_caller]
    pub fn once<F, R>(&self, event: &str, listener: F) -> Result<ListenerId>
    where
        F: FnOnce(&[Value]) -> R + 'static,
        R: Outcome,
    {
        let once = callback::once(move |values| listener(values).into_result());
        let listener =
            Listener::from_origin(Some(Origin::of::<F>()), move |values| once(values).map(drop));
        self.add_listener(event, &listener, ListenerOptions { once: true, prepend: false })
    }

    /// Adds a listener. One that passes the listener limit gives a [warning](crate::on_warning).
    pub fn add_listener(
        &self,
        event: &str,
        listener: &Listener,
        options: ListenerOptions,
    ) -> Result<ListenerId> {
        // A second listener that failed would finish the exchange, and free the head that the
        // handler still borrows.
        if event == "request" && self.kind() == "http server" {
            let reason = Some("the server's handler is its only listener");
            return Err(Error::build(Code::EINVAL, "listen to", event, reason));
        }
        let name = c_string(event)?;
        let flags =
            ffi::flags(&[(options.once, sys::SIX_ONCE), (options.prepend, sys::SIX_PREPEND)]);
        let user = Rc::into_raw(listener.0.clone()) as usize;
        let mut id = 0;
        let status = raw!(six_emitter_add(
            self.as_ptr(),
            name.as_ptr(),
            flags,
            self.trampoline(),
            user,
            Some(release),
            &mut id
        ));
        if status < 0 {
            // SAFETY: the call did not take the reference.
            unsafe { release(user) };
            return Err(ffi::failure(status.into(), "listen to", &event));
        }
        if status == sys::SIX_MANY {
            let count = self.listener_count(event);
            warning::warn(&format!(
                "possible leak: {count} listeners of {event:?} on one {self:?}"
            ));
        }
        Ok(ListenerId(id))
    }

    /// Adds a listener of the crate's own.
    pub(crate) fn hear(
        &self,
        event: &str,
        listener: impl Fn(&[Value]) -> Result<()> + 'static,
    ) -> Result<ListenerId> {
        self.add_listener(event, &Listener::from_origin(None, listener), Default::default())
    }

    /// Adds a user's listener of type `F`, behind a closure that converts its arguments.
    #[track_caller]
    pub(crate) fn hear_for<F>(
        &self,
        event: &str,
        listener: impl Fn(&[Value]) -> Result<()> + 'static,
    ) -> Result<ListenerId> {
        let listener = Listener::from_origin(Some(Origin::of::<F>()), listener);
        self.add_listener(event, &listener, Default::default())
    }

    /// Removes the last place that `listener` has for `event`, and says whether it had one.
    pub fn off(&self, event: &str, listener: &Listener) -> Result<bool> {
        let (name, user) = (c_string(event)?, Rc::as_ptr(&listener.0) as usize);
        let function = self.trampoline();
        Ok(call!("remove a listener", six_off(self.as_ptr(), name.as_ptr(), function, user))? == 1)
    }

    /// Removes a listener. It fails with `ESTALE` if that is gone already.
    pub fn remove_listener(&self, id: ListenerId) -> Result<()> {
        call!("remove a listener", six_emitter_remove(self.as_ptr(), id.0)).map(drop)
    }

    /// Returns how many listeners `event` has, those that serve this crate's futures included.
    pub fn listener_count(&self, event: &str) -> usize {
        let Ok(name) = c_string(event) else { return 0 };
        raw!(six_emitter_count(self.as_ptr(), name.as_ptr())).max(0) as usize
    }

    /// Returns the events that have listeners, oldest first.
    pub fn event_names(&self) -> Result<Vec<String>> {
        callback::visit(
            |names| names.iter().map(|name| name.string()).collect(),
            |visit, user| call!("list events", six_emitter_names(self.as_ptr(), visit, user)),
        )
    }

    /// Sets how many listeners an event can have without a warning: 10 at first, 0 for any number.
    pub fn set_max_listeners(&self, limit: usize) -> Result<()> {
        let limit = ffi::int(limit);
        call!("set the limit", six_emitter_set_max_listeners(self.as_ptr(), limit)).map(drop)
    }

    /// Returns that limit.
    pub fn max_listeners(&self) -> usize {
        raw!(six_emitter_max_listeners(self.as_ptr())).max(0) as usize
    }

    /// Closes it at once, dropping unsent data. Closing again does nothing.
    pub fn close(&self) {
        raw!(six_object_close(self.as_ptr()));
    }

    /// Says whether it is neither closing nor closed.
    pub fn is_open(&self) -> bool {
        raw!(six_object_is_open(self.as_ptr())) == 1
    }

    /// Sets whether it keeps its loop running while it is active: Node's `ref` and `unref`.
    pub fn set_ref(&self, referenced: bool) -> Result<()> {
        call!("reference", self.kind(), six_object_set_ref(self.as_ptr(), referenced)).map(drop)
    }

    /// Says whether it is referenced in that sense.
    pub fn has_ref(&self) -> bool {
        raw!(six_object_has_ref(self.as_ptr())) == 1
    }
}

impl fmt::Debug for Object {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(self.kind())
    }
}

/// Makes a wrapper dereference to the [`Object`] in one of its fields, and print as its own name.
macro_rules! object {
    ($type:ident, $field:tt) => {
        impl std::ops::Deref for $type {
            type Target = $crate::Object;

            #[inline]
            fn deref(&self) -> &$crate::Object {
                &self.$field
            }
        }

        impl std::fmt::Debug for $type {
            fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
                let open = $crate::Object::is_open(self);
                formatter.debug_struct(stringify!($type)).field("open", &open).finish()
            }
        }
    };
}
