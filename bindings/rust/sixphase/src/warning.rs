//! What the crate has to say when there is no caller to tell.

use std::cell::RefCell;
use std::io::Write;
use std::rc::Rc;

use crate::callback;

type Hook = Rc<dyn Fn(&str)>;

thread_local! {
    static HOOK: RefCell<Option<Hook>> = const { RefCell::new(None) };
}

/// Sends this thread's warnings to `hook`, and no longer to the standard error.
///
/// They are an event that passes its listener limit, and an HTTP handler's error.
pub fn on_warning(hook: impl Fn(&str) + 'static) {
    HOOK.replace(Some(Rc::new(hook)));
}

#[cold]
pub(crate) fn warn(text: &str) {
    match HOOK.try_with(|hook| hook.borrow().clone()).ok().flatten() {
        Some(hook) => callback::contain(|| hook(text)),
        None => {
            // The text may quote a client, who must not be able to forge a line.
            let mut line = String::from("sixphase: ");
            for letter in text.chars() {
                match letter.is_control() {
                    true => line.extend(letter.escape_default()),
                    false => line.push(letter),
                }
            }
            line.push('\n');
            _ = std::io::stderr().write_all(line.as_bytes());
        }
    }
}
