//! The event loop, thread pool, HTTP server and cluster of Node.js, in safe Rust.
//!
//! ```
//! use std::time::Duration;
//!
//! fn main() -> sixphase::Result<()> {
//!     sixphase::block_on(async {
//!         let digest = sixphase::spawn_local(sixphase::crypto::hash("sha256", "text"));
//!         sixphase::time::sleep(Duration::from_millis(1)).await?;
//!         assert_eq!(digest.await??.len(), 32);
//!         Ok(())
//!     })?
//! }
//! ```
//!
//! A [`Loop`] and all that lives on it stay on one thread, and a [`Handle`] reaches it from others.
//! Functions that take no loop use the [`current`] one. Dropping a future cancels its operation,
//! and dropping an object closes it. No panic unwinds through C.

use sixphase_sys as sys;

#[macro_use]
mod ffi;
#[macro_use]
mod object;
#[macro_use]
mod observed;
#[macro_use]
mod job;

mod address;
mod callback;
mod channel;
mod emitter;
mod error;
mod event_loop;
mod executor;
mod handle;
mod message;
mod promise;
mod server;
mod stream;
mod task;
mod udp;
mod value;
mod warning;
mod watcher;

pub mod cluster;
pub mod crypto;
pub mod dns;
pub mod fs;
pub mod health;
pub mod http;
pub mod net;
pub mod pool;
pub mod process;
pub mod signal;
pub mod time;
pub mod tls;
#[cfg(feature = "tower")]
pub mod tower;
pub mod zlib;

pub use callback::Outcome;
pub use emitter::{Emitter, Event};
pub use error::{BoxError, Code, Error, Result};
pub use event_loop::{Hold, LocalHandle, Loop, Phase, block_on, current};
pub use handle::{Handle, Reply};
pub use message::Message;
pub use object::{Listener, ListenerId, ListenerOptions, Object};
pub use stream::Stream;
pub use task::{JoinHandle, spawn_local};
pub use value::{Buffer, Value};
pub use warning::on_warning;
pub use watcher::Watcher;

/// Returns the version of the C library, such as "1.2.3".
pub fn version() -> &'static str {
    // SAFETY: the text is static.
    unsafe { ffi::static_text(sys::six_version()) }
}

#[cfg(all(doctest, feature = "tower"))]
#[doc = include_str!(concat!("../", env!("CARGO_PKG_README")))]
struct Guide;
