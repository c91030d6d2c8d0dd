//! A primary and its workers, which may be in any language.
//!
//! A worker needs no change: its servers listen through the primary, and close when it is withdrawn.
//!
//! ```no_run
//! use sixphase::cluster::{self, Cluster};
//! use sixphase::http::{self, Request};
//! use sixphase::process::Command;
//!
//! fn main() -> sixphase::Result<()> {
//!     sixphase::block_on(async {
//!         if cluster::worker_id().is_some() {
//!             let hello = async |request: Request| request.respond(200, &[], "Hello");
//!             return http::serve("127.0.0.1:8000", hello).await;
//!         }
//!         let cluster = Cluster::new(&Command::this_program())?;
//!         cluster.set_main(true)?;
//!         cluster.scale(4)?;
//!         cluster.closed().await
//!     })?
//! }
//! ```

mod member;
mod primary;
mod worker;

pub use member::Member;
pub use primary::{Cluster, Level, Policy, ReadyWhen};
pub use worker::{State, Worker, WorkerStats};

use crate::Result;
use crate::ffi::c_string;

/// Returns this process's worker id, or `None` in a primary or a program that runs alone.
pub fn worker_id() -> Option<u32> {
    raw!(six_cluster_worker_id()).try_into().ok().filter(|&id| id != 0)
}

/// Sends systemd a state such as "READY=1", and says whether there was a systemd to send it to.
pub fn notify_systemd(state: &str) -> Result<bool> {
    let text = c_string(state)?;
    Ok(call!("notify", "systemd", six_systemd_notify(text.as_ptr()))? == 1)
}
