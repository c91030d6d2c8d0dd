//! Hashes, key derivation, random bytes and authenticated encryption, on the thread pool.
//!
//! An algorithm is any of OpenSSL's with a fixed size, such as "sha256", "sha3-256" or "blake2b".
//! Data that is passed as a `Vec` or a `String` is not copied.
//!
//! ```
//! let digest = sixphase::block_on(sixphase::crypto::hash("sha256", "abc"))??;
//! assert_eq!(digest[..4], [0xba, 0x78, 0x16, 0xbf]);
//! # Ok::<(), sixphase::Error>(())
//! ```

use std::ffi::c_void;
use std::{fmt, io};

use crate::ffi::{Counted, c_string};
use crate::job::lend;
use crate::{Buffer, Result};

fn at(bytes: &[u8]) -> *const c_void {
    bytes.as_ptr().cast()
}

/// Hashes `data`.
pub async fn hash(algorithm: &str, data: impl Into<Vec<u8>>) -> Result<Buffer> {
    let (name, (data, size, read)) = (c_string(algorithm)?, lend(data.into(), Buffer::keep));
    job!(read, "hash with", algorithm, six_crypto_hash(name.as_ptr(), data, size, true))
}

/// Computes the HMAC of `data`.
pub async fn hmac(algorithm: &str, key: &[u8], data: impl Into<Vec<u8>>) -> Result<Buffer> {
    let (name, (data, size, read)) = (c_string(algorithm)?, lend(data.into(), Buffer::keep));
    let name = name.as_ptr();
    job!(read, "hash with", algorithm, six_crypto_hmac(name, at(key), key.len(), data, size, true))
}

/// Derives `length` bytes, from 1 to 1 MiB, with PBKDF2.
pub async fn pbkdf2(
    algorithm: &str,
    password: &[u8],
    salt: &[u8],
    iterations: u64,
    length: usize,
) -> Result<Buffer> {
    let name = c_string(algorithm)?;
    job!(
        Buffer::keep,
        "derive",
        "a key",
        six_crypto_pbkdf2(
            name.as_ptr(),
            at(password),
            password.len(),
            at(salt),
            salt.len(),
            iterations,
            length as u64
        )
    )
}

/// The costs of [`scrypt`].
#[derive(Clone, Copy, Debug)]
pub struct Scrypt {
    /// N, a power of two: 16,384.
    pub cost: u64,
    /// r: 8.
    pub block_size: u32,
    /// p: 1.
    pub parallelism: u32,
    /// Costs that need more bytes fail with `ELIMIT`: 256 MiB.
    pub max_memory: u64,
}

impl Default for Scrypt {
    fn default() -> Scrypt {
        Scrypt { cost: 16384, block_size: 8, parallelism: 1, max_memory: 256 << 20 }
    }
}

/// Derives `length` bytes, from 1 to 1 MiB, with scrypt. It cannot stop once started.
pub async fn scrypt(password: &[u8], salt: &[u8], costs: Scrypt, length: usize) -> Result<Buffer> {
    job!(
        Buffer::keep,
        "derive",
        "a key",
        six_crypto_scrypt(
            at(password),
            password.len(),
            at(salt),
            salt.len(),
            costs.cost,
            costs.block_size,
            costs.parallelism,
            costs.max_memory,
            length as u64
        )
    )
}

/// Derives `length` bytes, at most 255 digests, with HKDF. `info` is at most 1 KiB.
pub async fn hkdf(
    algorithm: &str,
    key: &[u8],
    salt: &[u8],
    info: &[u8],
    length: usize,
) -> Result<Buffer> {
    let name = c_string(algorithm)?;
    job!(
        Buffer::keep,
        "derive",
        "a key",
        six_crypto_hkdf(
            name.as_ptr(),
            at(key),
            key.len(),
            at(salt),
            salt.len(),
            at(info),
            info.len(),
            length as u64
        )
    )
}

/// Makes `length` bytes, at most 1 GiB, that are random enough for keys.
pub async fn random_bytes(length: usize) -> Result<Buffer> {
    job!(Buffer::keep, "make", "random bytes", six_crypto_random_bytes(length as u64))
}

macro_rules! ciphers {
    ($($(#[$doc:meta])* $name:ident = $function:ident;)*) => {$(
        $(#[$doc])*
        pub async fn $name(
            cipher: &str,
            key: &[u8],
            nonce: &[u8],
            associated: &[u8],
            data: impl Into<Vec<u8>>,
        ) -> Result<Buffer> {
            let (name, (data, size, read)) = (c_string(cipher)?, lend(data.into(), Buffer::keep));
            job!(read, concat!(stringify!($name), " with"), cipher, $function(
                name.as_ptr(), at(key), key.len(), at(nonce), nonce.len(),
                at(associated), associated.len(), data, size, true
            ))
        }
    )*};
}

ciphers! {
    /// Encrypts `data`, authenticates it with `associated`, and gives it with a 16-byte tag.
    ///
    /// The ciphers are "aes-128-gcm", "aes-192-gcm", "aes-256-gcm" and "chacha20-poly1305". A nonce
    /// is 12 bytes, and must never be used twice with one key.
    encrypt = six_crypto_encrypt;
    /// Undoes [`encrypt`], or fails with `EAUTH` if anything differs.
    decrypt = six_crypto_decrypt;
}

/// Says whether both are the same bytes, in a time that tells only their sizes.
pub fn constant_time_equal(first: &[u8], second: &[u8]) -> bool {
    raw!(six_crypto_constant_time_equal(at(first), first.len(), at(second), second.len())) == 1
}

/// A hash or an HMAC that is fed piece by piece, on the calling thread. It needs no loop.
pub struct Hasher(Counted);

impl Hasher {
    /// Starts a hash.
    pub fn new(algorithm: &str) -> Result<Hasher> {
        let name = c_string(algorithm)?;
        make!("hash with", algorithm, six_hash_new(name.as_ptr())).map(Hasher)
    }

    /// Starts an HMAC.
    pub fn hmac(algorithm: &str, key: &[u8]) -> Result<Hasher> {
        let name = c_string(algorithm)?;
        make!("hash with", algorithm, six_hmac_new(name.as_ptr(), at(key), key.len())).map(Hasher)
    }

    /// Adds bytes.
    pub fn update(&mut self, data: impl AsRef<[u8]>) -> Result<()> {
        let data = data.as_ref();
        call!("hash", six_hash_update(self.0.as_ptr(), at(data), data.len())).map(drop)
    }

    /// Gives the digest of all bytes so far. More may follow.
    pub fn digest(&self) -> Result<Buffer> {
        make!("hash", six_hash_digest(self.0.as_ptr())).map(Buffer::whole)
    }
}

impl io::Write for Hasher {
    fn write(&mut self, data: &[u8]) -> io::Result<usize> {
        self.update(data)?;
        Ok(data.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl fmt::Debug for Hasher {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("Hasher")
    }
}
