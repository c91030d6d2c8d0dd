"""Hashes, key derivation, random bytes and authenticated encryption. Text counts as UTF-8."""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal

from sixphase import _raw as raw
from sixphase._jobs import lend, perform, required
from sixphase.errors import Error, from_status

if TYPE_CHECKING:
    from typing_extensions import Self

    from sixphase._jobs import Data

__all__ = [
    "Hasher",
    "compare_digest",
    "decrypt",
    "encrypt",
    "hash",
    "hkdf",
    "hmac",
    "pbkdf2",
    "random_bytes",
    "scrypt",
]

Cipher = Literal["aes-128-gcm", "aes-192-gcm", "aes-256-gcm", "chacha20-poly1305"]


def _count(name: str, value: int) -> int:
    if value < 0:
        raise ValueError(f"{name} cannot be negative: {value}")
    return value


async def hash(data: Data, algorithm: str = "sha256") -> bytes:
    """Returns the digest of `data`."""
    digest: bytes = await perform(raw.six_crypto_hash, algorithm, *lend(data))
    return digest


async def hmac(key: Data, data: Data, algorithm: str = "sha256") -> bytes:
    """Returns the HMAC of `data`."""
    digest: bytes = await perform(raw.six_crypto_hmac, algorithm, required(key), *lend(data))
    return digest


class Hasher:
    """A hash or, with a key, an HMAC, that is fed piece by piece on the calling thread."""

    def __init__(self, algorithm: str = "sha256", *, key: Data | None = None) -> None:
        try:
            self._handle = (
                raw.six_hash_new(algorithm) if key is None else raw.six_hmac_new(algorithm, key)
            )
        except Error as error:
            if error.status != raw.SIX_ENOTSUP:
                raise
            message = f"cannot hash with {algorithm}: no such algorithm"
            raise from_status(error.status, message, algorithm) from None

    def update(self, data: Data) -> Self:
        raw.six_hash_update(self._handle, required(data))
        return self

    def digest(self) -> bytes:
        """Returns the digest of all bytes so far. More may follow."""
        return raw.six_hash_digest(self._handle)

    def hexdigest(self) -> str:
        return self.digest().hex()


async def pbkdf2(
    password: Data, salt: Data, iterations: int, length: int, algorithm: str = "sha256"
) -> bytes:
    """Derives a key from a password. Cancelling it frees its thread at once."""
    key: bytes = await perform(
        raw.six_crypto_pbkdf2,
        algorithm,
        required(password),
        required(salt),
        _count("iterations", iterations),
        _count("length", length),
    )
    return key


async def scrypt(
    password: Data,
    salt: Data,
    length: int = 64,
    *,
    n: int = 16384,
    r: int = 8,
    p: int = 1,
    max_memory: int = 256 * 1024 * 1024,
) -> bytes:
    """Derives a key from a password, with cost `n`, block size `r` and parallelism `p`."""
    key: bytes = await perform(
        raw.six_crypto_scrypt,
        required(password),
        required(salt),
        _count("n", n),
        _count("r", r),
        _count("p", p),
        _count("max_memory", max_memory),
        _count("length", length),
    )
    return key


async def hkdf(key: Data, salt: Data, info: Data, length: int, algorithm: str = "sha256") -> bytes:
    """Derives a key from one that is already strong."""
    derived: bytes = await perform(
        raw.six_crypto_hkdf, algorithm, required(key), salt, info, _count("length", length)
    )
    return derived


async def random_bytes(length: int) -> bytes:
    """Returns bytes that are random enough for keys."""
    data: bytes = await perform(raw.six_crypto_random_bytes, _count("length", length))
    return data


async def encrypt(
    key: Data, nonce: Data, data: Data, associated: Data = b"", *, cipher: Cipher = "aes-256-gcm"
) -> bytes:
    """Returns the ciphertext and its 16-byte tag. Never use a nonce twice with one key."""
    sealed: bytes = await perform(
        raw.six_crypto_encrypt, cipher, key, nonce, associated, *lend(data)
    )
    return sealed


async def decrypt(
    key: Data, nonce: Data, data: Data, associated: Data = b"", *, cipher: Cipher = "aes-256-gcm"
) -> bytes:
    """Undoes `encrypt`, or raises the error "EAUTH" if anything differs."""
    text: bytes = await perform(raw.six_crypto_decrypt, cipher, key, nonce, associated, *lend(data))
    return text


def compare_digest(first: Data, second: Data) -> bool:
    """Compares in a time that tells nothing but the sizes."""
    return bool(raw.six_crypto_constant_time_equal(required(first), required(second)))
