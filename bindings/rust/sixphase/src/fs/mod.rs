//! Files and directories, on the thread pool. Dropping a future cancels its job.
//!
//! ```
//! use sixphase::fs;
//!
//! # fn main() -> sixphase::Result<()> { sixphase::block_on(async {
//! let path = std::env::temp_dir().join(format!("greeting-{}", std::process::id()));
//! fs::write(&path, "hello").await?;
//! assert_eq!(fs::read(&path).await?, "hello");
//! fs::remove(&path).await
//! # })? }
//! ```

mod file;
mod metadata;
mod watch;

use std::ffi::{CString, OsStr};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::ptr;

pub use file::{File, OpenOptions};
pub use metadata::{DirEntry, FileType, Metadata};
pub use watch::{Change, ChangeKind, Watch};

use crate::ffi::{self, Counted, c_string};
use crate::job::{lend, nothing};
use crate::{Buffer, Code, Error, Result, Stream, Value, current, sys};

/// The most that [`read`] gives: 2 GiB.
pub const DEFAULT_LIMIT: u64 = 2 << 30;

/// How a file is written. Each way creates a file that is missing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(i32)]
pub enum WriteMode {
    /// Replaces its bytes.
    #[default]
    Truncate = sys::SIX_WRITE_TRUNCATE,
    /// Adds to its end.
    Append = sys::SIX_WRITE_APPEND,
    /// Fails with `EEXIST` if the file exists.
    Exclusive = sys::SIX_WRITE_EXCLUSIVE,
    /// Writes a temporary file, syncs it and renames it, so any failure leaves the old file whole.
    Atomic = sys::SIX_WRITE_ATOMIC,
}

/// Gives a path for C, and for messages.
fn named(path: &impl AsRef<Path>) -> Result<(CString, std::path::Display<'_>)> {
    let path = path.as_ref();
    Ok((c_string(path)?, path.display()))
}

/// Reads a whole file, up to [`DEFAULT_LIMIT`].
pub async fn read(path: impl AsRef<Path>) -> Result<Buffer> {
    read_limited(path, DEFAULT_LIMIT).await
}

/// Reads a whole file, or fails with `EFBIG` if it has more than `limit` bytes.
pub async fn read_limited(path: impl AsRef<Path>, limit: u64) -> Result<Buffer> {
    let (name, shown) = named(&path)?;
    job!(Buffer::keep, "read", shown, six_fs_read_file(name.as_ptr(), limit))
}

/// Reads a whole file of UTF-8, or fails with `ECORRUPT`.
pub async fn read_to_string(path: impl AsRef<Path>) -> Result<String> {
    String::from_utf8(read(&path).await?.into()).map_err(|_| {
        let shown = path.as_ref().display().to_string();
        Error::build(Code::ECORRUPT, "read", &shown, Some("it is not UTF-8"))
    })
}

/// Replaces a file's bytes, creating it if need be.
pub async fn write(path: impl AsRef<Path>, data: impl Into<Vec<u8>>) -> Result<()> {
    write_with(path, data, WriteMode::Truncate, 0o666).await
}

/// Writes a whole file. A new one gets `permissions`, cut by the umask.
pub async fn write_with(
    path: impl AsRef<Path>,
    data: impl Into<Vec<u8>>,
    mode: WriteMode,
    permissions: u32,
) -> Result<()> {
    let ((name, shown), (data, size, read)) = (named(&path)?, lend(data.into(), nothing));
    let (name, mode) = (name.as_ptr(), mode as i32);
    job!(read, "write", shown, six_fs_write_file(name, data, size, true, mode, permissions))
}

/// Takes the error that a blocking call has handed over, if it failed.
fn blocking(call: impl FnOnce(&mut *mut sys::six_error) -> i32) -> Result<()> {
    let mut error = ptr::null_mut();
    match call(&mut error) {
        0.. => Ok(()),
        status if error.is_null() => Err(ffi::failure(status.into(), "use", &"a file")),
        // SAFETY: the call has handed its reference over.
        _ => Err(unsafe { Error::adopt(error) }),
    }
}

/// As [`read_limited`], but blocks, and needs no loop.
pub fn read_blocking(path: impl AsRef<Path>, limit: u64) -> Result<Buffer> {
    let (name, mut out) = (c_string(path.as_ref())?, ptr::null_mut());
    blocking(|error| raw!(six_fs_read_file_sync(name.as_ptr(), limit, &mut out, error)))?;
    // SAFETY: a call that succeeds hands over a reference.
    Ok(Buffer::whole(unsafe { Counted::adopt(out) }))
}

/// As [`write_with`], but blocks, and needs no loop.
pub fn write_blocking(
    path: impl AsRef<Path>,
    data: impl AsRef<[u8]>,
    mode: WriteMode,
    permissions: u32,
) -> Result<()> {
    let (name, data) = (c_string(path.as_ref())?, data.as_ref());
    let (name, size, data) = (name.as_ptr(), data.len(), data.as_ptr().cast());
    blocking(|error| {
        raw!(six_fs_write_file_sync(name, data, size, mode as i32, permissions, error))
    })
}

/// Describes a file, following symbolic links.
pub async fn metadata(path: impl AsRef<Path>) -> Result<Metadata> {
    let (name, shown) = named(&path)?;
    job!(Metadata::read, "stat", shown, six_fs_stat(name.as_ptr(), true))
}

/// Describes a file, or a symbolic link itself.
pub async fn symlink_metadata(path: impl AsRef<Path>) -> Result<Metadata> {
    let (name, shown) = named(&path)?;
    job!(Metadata::read, "stat", shown, six_fs_stat(name.as_ptr(), false))
}

/// Lists a directory by name, without "." and "..".
pub async fn read_dir(path: impl AsRef<Path>) -> Result<Vec<DirEntry>> {
    let (name, shown) = named(&path)?;
    let entry = |entry: &Value| DirEntry {
        name: OsStr::from_bytes(entry.list()[0].bytes()).into(),
        file_type: FileType::read(entry.list()[1]),
    };
    let read = move |entries: Value| Ok(entries.list().iter().map(entry).collect());
    job!(read, "list", shown, six_fs_readdir(name.as_ptr()))
}

/// Makes a directory.
pub async fn create_dir(path: impl AsRef<Path>) -> Result<()> {
    create_dir_with(path, 0o777, false).await
}

/// Makes a directory and its parents, and accepts one that exists.
pub async fn create_dir_all(path: impl AsRef<Path>) -> Result<()> {
    create_dir_with(path, 0o777, true).await
}

/// Makes a directory with `permissions`, and with `parents` as [`create_dir_all`] does.
pub async fn create_dir_with(
    path: impl AsRef<Path>,
    permissions: u32,
    parents: bool,
) -> Result<()> {
    let (name, shown) = named(&path)?;
    job!(nothing, "make", shown, six_fs_mkdir(name.as_ptr(), permissions, parents))
}

/// Renames a file or a directory, replacing a file at `to`.
pub async fn rename(from: impl AsRef<Path>, to: impl AsRef<Path>) -> Result<()> {
    let ((name, shown), target) = (named(&from)?, c_string(to.as_ref())?);
    job!(nothing, "rename", shown, six_fs_rename(name.as_ptr(), target.as_ptr()))
}

/// Removes a file, a link or an empty directory.
pub async fn remove(path: impl AsRef<Path>) -> Result<()> {
    let (name, shown) = named(&path)?;
    job!(nothing, "remove", shown, six_fs_remove(name.as_ptr(), false))
}

/// Removes a file or a tree up to 256 levels deep. Links are never followed.
pub async fn remove_all(path: impl AsRef<Path>) -> Result<()> {
    let (name, shown) = named(&path)?;
    job!(nothing, "remove", shown, six_fs_remove(name.as_ptr(), true))
}

/// Copies a file's bytes. A new file gets the source's permissions.
pub async fn copy(from: impl AsRef<Path>, to: impl AsRef<Path>, mode: WriteMode) -> Result<()> {
    let ((name, shown), target) = (named(&from)?, c_string(to.as_ref())?);
    job!(nothing, "copy", shown, six_fs_copy(name.as_ptr(), target.as_ptr(), mode as i32))
}

/// Makes a stream that reads a file from `start`, for `length` bytes or else to its end.
pub fn read_stream(path: impl AsRef<Path>, start: u64, length: Option<u64>) -> Result<Stream> {
    let (local, (name, shown), length) = (current()?, named(&path)?, length.unwrap_or(u64::MAX));
    Stream::new(make!(
        "read",
        shown,
        six_fs_read_stream(local.as_ptr(), name.as_ptr(), start, length)
    )?)
}

/// Makes a stream that writes a file. Only [`Stream::end`] says that all of it is written.
pub fn write_stream(path: impl AsRef<Path>, mode: WriteMode, permissions: u32) -> Result<Stream> {
    let (local, (name, shown)) = (current()?, named(&path)?);
    let (event_loop, name, mode) = (local.as_ptr(), name.as_ptr(), mode as i32);
    Stream::new(make!("write", shown, six_fs_write_stream(event_loop, name, mode, permissions))?)
}
