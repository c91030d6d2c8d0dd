//! What is known of a file.

use std::ffi::OsString;
use std::time::{Duration, SystemTime};

use crate::{Result, Value, sys};

/// The types of a directory's entries.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum FileType {
    File,
    Directory,
    Link,
    Other,
}

impl FileType {
    pub(super) fn read(value: Value) -> FileType {
        match value.integer() as i32 {
            sys::SIX_TYPE_FILE => FileType::File,
            sys::SIX_TYPE_DIRECTORY => FileType::Directory,
            sys::SIX_TYPE_LINK => FileType::Link,
            _ => FileType::Other,
        }
    }
}

/// One entry of a directory.
#[derive(Clone, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub struct DirEntry {
    pub name: OsString,
    pub file_type: FileType,
}

/// The system's description of a file.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs)]
pub struct Metadata {
    pub file_type: FileType,
    /// The system's `st_mode`: the permissions, and its own bits for the type.
    pub mode: u32,
    pub size: u64,
    pub accessed: SystemTime,
    pub modified: SystemTime,
    pub changed: SystemTime,
    pub user: u32,
    pub group: u32,
    pub links: u64,
    pub inode: u64,
    pub device: u64,
}

impl Metadata {
    pub(super) fn read(fields: Value) -> Result<Metadata> {
        let fields = fields.list();
        let number = |place: i32| fields[place as usize].integer();
        let time = |place| match (number(place), Duration::from_nanos(number(place).unsigned_abs()))
        {
            (0.., since) => SystemTime::UNIX_EPOCH + since,
            (_, before) => SystemTime::UNIX_EPOCH - before,
        };
        Ok(Metadata {
            file_type: FileType::read(fields[sys::SIX_STAT_TYPE as usize]),
            mode: number(sys::SIX_STAT_MODE) as u32,
            size: number(sys::SIX_STAT_SIZE) as u64,
            accessed: time(sys::SIX_STAT_ACCESSED_NS),
            modified: time(sys::SIX_STAT_MODIFIED_NS),
            changed: time(sys::SIX_STAT_CHANGED_NS),
            user: number(sys::SIX_STAT_USER) as u32,
            group: number(sys::SIX_STAT_GROUP) as u32,
            links: number(sys::SIX_STAT_LINKS) as u64,
            inode: number(sys::SIX_STAT_INODE) as u64,
            device: number(sys::SIX_STAT_DEVICE) as u64,
        })
    }
}
