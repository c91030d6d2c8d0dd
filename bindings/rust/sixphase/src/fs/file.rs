//! Open files.

use std::path::Path;

use super::{Metadata, named};
use crate::job::{self, lend, nothing};
use crate::{Buffer, Code, Error, LocalHandle, Object, Result, Value, current, ffi, sys};

/// How [`File::open_with`] opens a file. At least one of `read` and `write` is needed.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub struct OpenOptions {
    pub read: bool,
    pub write: bool,
    pub create: bool,
    pub truncate: bool,
    pub append: bool,
    /// Creates the file, or fails with `EEXIST`.
    pub exclusive: bool,
    /// Those of a new file, cut by the umask: 0o666.
    pub permissions: u32,
}

impl Default for OpenOptions {
    fn default() -> OpenOptions {
        OpenOptions {
            read: false,
            write: false,
            create: false,
            truncate: false,
            append: false,
            exclusive: false,
            permissions: 0o666,
        }
    }
}

/// An open file, whose operations run one at a time, in order. Dropping it closes it.
pub struct File(Object, LocalHandle);
owner!(File, 0);

/// Runs a C function that takes the file first and a job's four arguments last.
macro_rules! file_job {
    ($file:expr, $read:expr, $operation:expr, $function:ident($($argument:expr),*)) => {
        job::run(&$file.1, $read, |(done, user, release, id)| {
            call!($operation, "a file", $function($file.as_ptr(), $($argument,)* done, user, release, id))
        })
        .await
    };
}

fn offset(offset: u64) -> Result<i64> {
    let too_large = |_| Error::build(Code::ERANGE, "use the offset", &offset.to_string(), None);
    offset.try_into().map_err(too_large)
}

impl File {
    /// Opens a file for reading.
    pub async fn open(path: impl AsRef<Path>) -> Result<File> {
        File::open_with(path, OpenOptions { read: true, ..Default::default() }).await
    }

    /// Opens a file for writing, creating or emptying it.
    pub async fn create(path: impl AsRef<Path>) -> Result<File> {
        let options =
            OpenOptions { write: true, create: true, truncate: true, ..Default::default() };
        File::open_with(path, options).await
    }

    /// Opens a file as `options` say.
    pub async fn open_with(path: impl AsRef<Path>, options: OpenOptions) -> Result<File> {
        let (local, (name, shown)) = (current()?, named(&path)?);
        let flags = ffi::flags(&[
            (options.read, sys::SIX_OPEN_READ),
            (options.write, sys::SIX_OPEN_WRITE),
            (options.create, sys::SIX_OPEN_CREATE),
            (options.truncate, sys::SIX_OPEN_TRUNCATE),
            (options.append, sys::SIX_OPEN_APPEND),
            (options.exclusive, sys::SIX_OPEN_EXCLUSIVE),
        ]);
        // It has an owner at once, so a file that nobody waits for any more is closed.
        let read = move |file: Value| Ok(File(file.as_object().ok_or(Code::EINVAL)?, local));
        job!(read, "open", shown, six_fs_open(name.as_ptr(), flags, options.permissions))
    }

    /// Reads up to `size` bytes at the file's position, which advances. There are none at the end.
    pub async fn read(&self, size: usize) -> Result<Buffer> {
        file_job!(self, Buffer::keep, "read", six_file_read(size as u64, -1))
    }

    /// Reads up to `size` bytes at an offset.
    pub async fn read_at(&self, size: usize, at: u64) -> Result<Buffer> {
        let at = offset(at)?;
        file_job!(self, Buffer::keep, "read", six_file_read(size as u64, at))
    }

    /// Writes all of `data` at the file's position.
    pub async fn write(&self, data: impl Into<Vec<u8>>) -> Result<()> {
        let (data, size, read) = lend(data.into(), nothing);
        file_job!(self, read, "write", six_file_write(data, size, true, -1))
    }

    /// Writes all of `data` at an offset.
    pub async fn write_at(&self, data: impl Into<Vec<u8>>, at: u64) -> Result<()> {
        let ((data, size, read), at) = (lend(data.into(), nothing), offset(at)?);
        file_job!(self, read, "write", six_file_write(data, size, true, at))
    }

    /// Describes the file.
    pub async fn metadata(&self) -> Result<Metadata> {
        file_job!(self, Metadata::read, "stat", six_file_stat())
    }

    /// Cuts the file to `size` bytes, or extends it with zeros.
    pub async fn set_len(&self, size: u64) -> Result<()> {
        file_job!(self, nothing, "truncate", six_file_truncate(size))
    }

    /// Waits until what was written is on the disk.
    pub async fn sync(&self) -> Result<()> {
        file_job!(self, nothing, "sync", six_file_sync())
    }

    /// Closes the file, and gives the error that dropping it would hide.
    pub async fn close(self) -> Result<()> {
        file_job!(self, nothing, "close", six_file_close())
    }
}
