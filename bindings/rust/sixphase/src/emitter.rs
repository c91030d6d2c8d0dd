//! Node's EventEmitter.

use std::ffi::CString;

use crate::ffi::{c_string, or_null};
use crate::{Code, Error, Listener, Object, Result, Value, callback, sys};

/// An emitter that needs no loop. Its listeners are added through [`Object`].
///
/// Clones are the same emitter, whose listeners are dropped with the last one. As with `Rc`, a
/// listener that holds its own emitter is a cycle, which [`Object::close`] breaks.
///
/// ```
/// let emitter = sixphase::Emitter::new();
/// emitter.on("greet", |values| assert_eq!(values[0].as_str(), Some("world")))?;
/// assert!(emitter.emit("greet", &["world".into()])?);
/// # Ok::<(), sixphase::Error>(())
/// ```
///
/// It stays on its thread:
///
/// ```compile_fail,E0277
/// let emitter = sixphase::Emitter::new();
/// std::thread::scope(|scope| drop(scope.spawn(|| emitter.emit("greet", &[]))));
/// ```
#[derive(Clone, PartialEq, Eq)]
pub struct Emitter(Object);
object!(Emitter, 0);

/// One event of one emitter, whose emits look up no name.
#[derive(Clone, Debug)]
pub struct Event {
    emitter: Emitter,
    number: u32,
}

impl Emitter {
    /// Makes an emitter.
    pub fn new() -> Emitter {
        Emitter(Object::new(make!("make an emitter", six_emitter_new()).expect("out of memory")))
    }

    /// Calls the listeners that `event` has at this moment, and says whether it had any.
    ///
    /// A listener's error is returned, and its panic goes on from here. An "error" that nobody
    /// listens to is returned too: its first argument if that is an error, or else `EUNHANDLED`.
    pub fn emit(&self, event: &str, values: &[Value]) -> Result<bool> {
        let mut short = [0; 64];
        let long: CString;
        let name = if event.len() < short.len() && !event.contains('\0') {
            short[..event.len()].copy_from_slice(event.as_bytes());
            short.as_ptr().cast()
        } else {
            long = c_string(event)?;
            long.as_ptr()
        };
        let (data, count) = (values.as_ptr().cast(), values.len());
        emitted(call!("emit", event, six_emit(self.as_ptr(), name, data, count)), values)
    }

    /// Looks `event` up once, for a hot path.
    pub fn event(&self, event: &str) -> Result<Event> {
        let (name, mut number) = (c_string(event)?, 0);
        call!("look up", event, six_emitter_intern(self.as_ptr(), name.as_ptr(), &mut number))?;
        Ok(Event { emitter: self.clone(), number })
    }

    /// Returns the listeners of `event`, in order.
    pub fn listeners(&self, event: &str) -> Result<Vec<Listener>> {
        let name = c_string(event)?;
        let listener = |values: &[Value]| {
            // SAFETY: only `add_listener` adds to a stand-alone emitter, which holds this one now.
            Some(unsafe { Listener::from_user(values[1].bits(sys::SIX_HOST)? as usize) })
        };
        callback::visit(
            |values| values.chunks_exact(3).filter_map(listener).collect(),
            |visit, user| {
                call!(
                    "list",
                    event,
                    six_emitter_listeners(self.as_ptr(), name.as_ptr(), visit, user)
                )
            },
        )
    }

    /// Removes the listeners of one event, last first, or with `None` those of every event.
    pub fn remove_all_listeners(&self, event: Option<&str>) -> Result<()> {
        let name = event.map(c_string).transpose()?;
        call!("remove listeners", six_emitter_remove_all(self.as_ptr(), or_null(&name))).map(drop)
    }
}

impl Default for Emitter {
    fn default() -> Emitter {
        Emitter::new()
    }
}

impl Event {
    /// As [`Emitter::emit`].
    #[inline]
    pub fn emit(&self, values: &[Value]) -> Result<bool> {
        let (emitter, data) = (self.emitter.as_ptr(), values.as_ptr().cast());
        emitted(call!("emit", six_emit_interned(emitter, self.number, data, values.len())), values)
    }
}

#[inline]
fn emitted(result: Result<i32>, values: &[Value]) -> Result<bool> {
    let explain = |error: Error| match values.first().and_then(|value| value.as_error()) {
        Some(unhandled) if error.code() == Code::EUNHANDLED => unhandled,
        _ => error,
    };
    result.map(|heard| heard == 1).map_err(explain)
}
