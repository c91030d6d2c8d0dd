"""Compression on the pool, under Node's names. Text counts as UTF-8."""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal

from sixphase import _raw as raw
from sixphase._jobs import lend, limit_or_none, perform
from sixphase._running import get_loop
from sixphase.stream import Stream

if TYPE_CHECKING:
    from sixphase._jobs import Data

__all__ = [
    "Compressor",
    "compress_stream",
    "decompress_stream",
    "deflate",
    "deflate_raw",
    "gunzip",
    "gzip",
    "inflate",
    "inflate_raw",
]

Format = Literal["gzip", "deflate", "raw"]

MAX_SIZE = 256 * 1024 * 1024

_FORMATS = {"gzip": raw.SIX_ZLIB_GZIP, "deflate": raw.SIX_ZLIB_DEFLATE, "raw": raw.SIX_ZLIB_RAW}


def _format(name: str) -> int:
    if name not in _FORMATS:
        raise ValueError(f"the formats are gzip, deflate and raw, not {name!r}")
    return _FORMATS[name]


def _level(level: int) -> int:
    if not -1 <= level <= 9:
        raise ValueError(f"level must be from 0 to 9, not {level}")
    return level


async def _compress(format: int, data: Data, level: int) -> bytes:
    packed: bytes = await perform(raw.six_zlib_compress, format, _level(level), *lend(data))
    return packed


async def _decompress(format: int, data: Data, max_size: int | None) -> bytes:
    limit = limit_or_none(max_size)
    unpacked: bytes = await perform(raw.six_zlib_decompress, format, limit, *lend(data))
    return unpacked


async def gzip(data: Data, level: int = 6) -> bytes:
    """Compresses to the format of .gz files."""
    return await _compress(raw.SIX_ZLIB_GZIP, data, level)


async def deflate(data: Data, level: int = 6) -> bytes:
    """Compresses to the format of Python's `zlib.compress`."""
    return await _compress(raw.SIX_ZLIB_DEFLATE, data, level)


async def deflate_raw(data: Data, level: int = 6) -> bytes:
    """Compresses without a header or a checksum."""
    return await _compress(raw.SIX_ZLIB_RAW, data, level)


async def gunzip(data: Data, *, max_size: int | None = MAX_SIZE) -> bytes:
    """Undoes `gzip`. The errors are "ECORRUPT", "ETRUNCATED" and, past `max_size`, "ELIMIT"."""
    return await _decompress(raw.SIX_ZLIB_GZIP, data, max_size)


async def inflate(data: Data, *, max_size: int | None = MAX_SIZE) -> bytes:
    """Undoes `deflate`, with the errors of `gunzip`."""
    return await _decompress(raw.SIX_ZLIB_DEFLATE, data, max_size)


async def inflate_raw(data: Data, *, max_size: int | None = MAX_SIZE) -> bytes:
    """Undoes `deflate_raw`, with the errors of `gunzip`."""
    return await _decompress(raw.SIX_ZLIB_RAW, data, max_size)


class Compressor(Stream):
    """A stream that gives out, compressed, what is written to it."""

    def flush(self) -> None:
        """Has it give out all that was written so far, in a form that can be read."""
        raw.six_zlib_flush(self)


def compress_stream(format: Format = "gzip", level: int = 6) -> Compressor:
    """Makes a stream that compresses."""
    return Compressor(raw.six_zlib_compress_stream(get_loop(), _format(format), _level(level)))


def decompress_stream(format: Format = "gzip", *, max_size: int | None = None) -> Stream:
    """Makes a stream that decompresses. Only its end vouches for the bytes that came before."""
    limit = limit_or_none(max_size)
    return Stream(raw.six_zlib_decompress_stream(get_loop(), _format(format), limit))
