//! Compression, on the thread pool.
//!
//! ```
//! use sixphase::zlib;
//!
//! # fn main() -> sixphase::Result<()> { sixphase::block_on(async {
//! let packed = zlib::gzip("text").await?;
//! assert_eq!(zlib::gunzip(packed).await?, "text");
//! # Ok(()) })? }
//! ```

use crate::job::lend;
use crate::{Buffer, Result, Stream, current, ffi, sys};

/// The most that [`gunzip`] gives: 256 MiB.
pub const DEFAULT_LIMIT: u64 = 256 << 20;

/// A format of compressed data.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(i32)]
pub enum Format {
    /// RFC 1952.
    Gzip = sys::SIX_ZLIB_GZIP,
    /// RFC 1950, which HTTP and Node call deflate.
    Deflate = sys::SIX_ZLIB_DEFLATE,
    /// RFC 1951.
    Raw = sys::SIX_ZLIB_RAW,
}

/// Compresses as gzip, at level 6.
pub async fn gzip(data: impl Into<Vec<u8>>) -> Result<Buffer> {
    compress(Format::Gzip, 6, data).await
}

/// Decompresses gzip, up to [`DEFAULT_LIMIT`].
pub async fn gunzip(data: impl Into<Vec<u8>>) -> Result<Buffer> {
    decompress(Format::Gzip, DEFAULT_LIMIT, data).await
}

/// Compresses at a level from 0 to 9.
pub async fn compress(format: Format, level: u32, data: impl Into<Vec<u8>>) -> Result<Buffer> {
    let (data, size, read) = lend(data.into(), Buffer::keep);
    let (format, number) = (format as i32, ffi::int(level));
    job!(read, "compress at level", level, six_zlib_compress(format, number, data, size, true))
}

/// Decompresses. It fails with `ECORRUPT`, `ETRUNCATED`, or `ELIMIT` past `limit` bytes.
pub async fn decompress(format: Format, limit: u64, data: impl Into<Vec<u8>>) -> Result<Buffer> {
    let (data, size, read) = lend(data.into(), Buffer::keep);
    job!(read, "decompress", "", six_zlib_decompress(format as i32, limit, data, size, true))
}

/// Makes a stream that gives out, compressed, what is written to it.
pub fn compress_stream(format: Format, level: u32) -> Result<Stream> {
    let (local, format, number) = (current()?, format as i32, ffi::int(level));
    Stream::new(make!(
        "compress at level",
        level,
        six_zlib_compress_stream(local.as_ptr(), format, number)
    )?)
}

/// Makes a stream that decompresses. Only its end vouches for the bytes that came before.
pub fn decompress_stream(format: Format, limit: u64) -> Result<Stream> {
    let (local, format) = (current()?, format as i32);
    Stream::new(make!("decompress", six_zlib_decompress_stream(local.as_ptr(), format, limit))?)
}

/// Makes a compressing stream give out all that was written so far, in a form that can be read.
pub fn flush(stream: &Stream) -> Result<()> {
    call!("flush", six_zlib_flush(stream.as_ptr())).map(drop)
}
