//! Watching files and directories.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::named;
use crate::observed::Observed;
use crate::{Result, current, sys};

/// Unread changes past this many become one `Overflow`.
const MAX_UNREAD: usize = 16384;

/// The kinds of change. A rename is a removal and a creation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum ChangeKind {
    Created,
    Modified,
    Removed,
    /// Changes came faster than they were read, and some are lost.
    Overflow,
}

/// One change.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Change {
    /// What happened.
    pub kind: ChangeKind,
    /// The name relative to the directory, or a watched file's own.
    pub name: PathBuf,
}

#[derive(Default)]
struct State {
    ready: Cell<bool>,
    changes: RefCell<VecDeque<Change>>,
}

/// Watches a file or a directory until it is dropped.
pub struct Watch(Observed<State>);
owner!(Watch, 0);

impl Watch {
    /// Starts a watch, and waits until every change is reported. `recursive` covers the tree.
    pub async fn new(path: impl AsRef<Path>, recursive: bool) -> Result<Watch> {
        let (local, (name, shown)) = (current()?, named(&path)?);
        let raw = make!("watch", shown, six_fs_watch(local.as_ptr(), name.as_ptr(), recursive))?;
        let watch = Watch(Observed::new(raw)?);
        watch.0.follow("ready", |state, _| state.ready.set(true))?;
        watch.0.follow("change", |state, values| {
            let kind = match values[0].integer() as i32 {
                sys::SIX_CHANGE_CREATED => ChangeKind::Created,
                sys::SIX_CHANGE_MODIFIED => ChangeKind::Modified,
                sys::SIX_CHANGE_REMOVED => ChangeKind::Removed,
                _ => ChangeKind::Overflow,
            };
            let mut changes = state.changes.borrow_mut();
            if changes.len() < MAX_UNREAD {
                changes
                    .push_back(Change { kind, name: OsStr::from_bytes(values[1].bytes()).into() });
            } else if changes.back().is_some_and(|last| last.kind != ChangeKind::Overflow) {
                changes.push_back(Change { kind: ChangeKind::Overflow, name: PathBuf::new() });
            }
        })?;
        watch.0.until(|state| state.ready.get().then_some(())).await?;
        Ok(watch)
    }

    /// Gives the next change, or `None` once the directory is gone.
    pub async fn recv(&self) -> Result<Option<Change>> {
        self.0.next(|state| state.changes.borrow_mut().pop_front()).await
    }
}
