"""Files and directories, on the pool. Text is written as UTF-8."""

from __future__ import annotations

import contextlib
import sys
from collections.abc import Generator
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, overload

from sixphase import _native
from sixphase import _raw as raw
from sixphase._jobs import lend, limit_or_none, perform, required
from sixphase._running import get_loop
from sixphase._watch import Change, Watch
from sixphase.errors import Error
from sixphase.stream import Stream

if TYPE_CHECKING:
    from _typeshed import StrOrBytesPath as Path
    from typing_extensions import Self

    from sixphase._jobs import Data

__all__ = [
    "Change",
    "Entry",
    "File",
    "FileWriter",
    "Stat",
    "Watch",
    "append_file",
    "copy",
    "mkdir",
    "open",
    "read_file",
    "read_file_sync",
    "read_stream",
    "readdir",
    "remove",
    "rename",
    "replace_file",
    "scandir",
    "stat",
    "watch",
    "write_file",
    "write_file_sync",
    "write_stream",
]

How = Literal["truncate", "append", "exclusive", "atomic"]
Type = Literal["file", "directory", "link", "other"]

MAX_SIZE = 2**31

# What os.fsdecode does for each name, looked up once.
_ENCODING, _ERRORS = sys.getfilesystemencoding(), sys.getfilesystemencodeerrors()

_WAYS = {
    "truncate": raw.SIX_WRITE_TRUNCATE,
    "append": raw.SIX_WRITE_APPEND,
    "exclusive": raw.SIX_WRITE_EXCLUSIVE,
    "atomic": raw.SIX_WRITE_ATOMIC,
}
_TYPES: dict[int, Type] = {
    raw.SIX_TYPE_FILE: "file",
    raw.SIX_TYPE_DIRECTORY: "directory",
    raw.SIX_TYPE_LINK: "link",
    raw.SIX_TYPE_OTHER: "other",
}
_MODES = {
    "r": raw.SIX_OPEN_READ,
    "w": raw.SIX_OPEN_WRITE | raw.SIX_OPEN_CREATE | raw.SIX_OPEN_TRUNCATE,
    "a": raw.SIX_OPEN_WRITE | raw.SIX_OPEN_CREATE | raw.SIX_OPEN_APPEND,
    "x": raw.SIX_OPEN_WRITE | raw.SIX_OPEN_EXCLUSIVE,
}


def _way(how: str) -> int:
    if how not in _WAYS:
        raise ValueError(f"how must be one of {', '.join(_WAYS)}, not {how!r}")
    return _WAYS[how]


class Stat(NamedTuple):
    """What is known of a file. Times are nanoseconds since 1970."""

    type: Type
    mode: int
    size: int
    atime_ns: int
    mtime_ns: int
    ctime_ns: int
    uid: int
    gid: int
    links: int
    inode: int
    device: int


def _stat(fields: list[int]) -> Stat:
    return Stat(_TYPES[fields[0]], *fields[1 : len(Stat._fields)])


class Entry(NamedTuple):
    name: str
    type: Type


@overload
async def read_file(path: Path, encoding: None = None, *, max_size: int | None = ...) -> bytes: ...
@overload
async def read_file(path: Path, encoding: str, *, max_size: int | None = ...) -> str: ...
async def read_file(
    path: Path, encoding: str | None = None, *, max_size: int | None = MAX_SIZE
) -> bytes | str:
    """Returns a whole file: its bytes or, with an encoding, its text."""
    data: bytes = await perform(raw.six_fs_read_file, path, limit_or_none(max_size))
    return data if encoding is None else data.decode(encoding)


@overload
def read_file_sync(path: Path, encoding: None = None, *, max_size: int | None = ...) -> bytes: ...
@overload
def read_file_sync(path: Path, encoding: str, *, max_size: int | None = ...) -> str: ...
def read_file_sync(
    path: Path, encoding: str | None = None, *, max_size: int | None = MAX_SIZE
) -> bytes | str:
    """As `read_file`, but blocks and needs no loop."""
    data = raw.six_fs_read_file_sync(path, limit_or_none(max_size))
    return data if encoding is None else data.decode(encoding)


async def write_file(
    path: Path, data: Data, how: How = "truncate", *, permissions: int = 0o666
) -> None:
    """Writes a whole file, creating it if it is missing."""
    await perform(raw.six_fs_write_file, path, *lend(data), _way(how), permissions)


def write_file_sync(
    path: Path, data: Data, how: How = "truncate", *, permissions: int = 0o666
) -> None:
    """As `write_file`, but blocks and needs no loop."""
    raw.six_fs_write_file_sync(path, required(data), _way(how), permissions)


async def append_file(path: Path, data: Data, *, permissions: int = 0o666) -> None:
    """Adds to the end of a file, creating it if it is missing."""
    await write_file(path, data, "append", permissions=permissions)


async def replace_file(path: Path, data: Data, *, permissions: int = 0o666) -> None:
    """Writes a file so that, whatever fails, it is either all old or all new."""
    await write_file(path, data, "atomic", permissions=permissions)


async def stat(path: Path, *, follow_symlinks: bool = True) -> Stat:
    return _stat(await perform(raw.six_fs_stat, path, follow_symlinks))


async def scandir(path: Path = ".") -> list[Entry]:
    """Returns a directory's entries, sorted by name."""
    rows = await perform(raw.six_fs_readdir, path)
    return [Entry(name.decode(_ENCODING, _ERRORS), _TYPES[type]) for name, type in rows]


async def readdir(path: Path = ".") -> list[str]:
    """Returns the names in a directory, sorted."""
    return [name.decode(_ENCODING, _ERRORS) for name, _ in await perform(raw.six_fs_readdir, path)]


async def mkdir(path: Path, *, recursive: bool = False, permissions: int = 0o777) -> None:
    """Makes a directory. With `recursive`, it makes the parents too and accepts one that exists."""
    await perform(raw.six_fs_mkdir, path, permissions, recursive)


async def rename(path: Path, target: Path) -> None:
    """Renames a file or a directory, replacing a file at `target`."""
    await perform(raw.six_fs_rename, path, target)


async def remove(path: Path, *, recursive: bool = False, missing_ok: bool = False) -> None:
    """Removes a file, a link or an empty directory; with `recursive`, a tree."""
    try:
        await perform(raw.six_fs_remove, path, recursive)
    except FileNotFoundError:
        if not missing_ok:
            raise


async def copy(path: Path, target: Path, how: How = "truncate") -> None:
    """Copies a file's bytes. A new file gets the source's permissions."""
    await perform(raw.six_fs_copy, path, target, _way(how))


def _position(offset: int | None) -> int:
    if offset is not None and offset < 0:
        raise ValueError(f"an offset cannot be negative: {offset}")
    return -1 if offset is None else offset


class File:
    """An open file. Its operations run one at a time, in the order that they start."""

    def __init__(self, handle: _native.Object) -> None:
        self._handle = handle
        self.closed = False

    async def read(self, size: int = 65536, offset: int | None = None) -> bytes:
        """Returns up to `size` bytes, and b"" at the end. With an offset, the position stays."""
        if size < 0:
            raise ValueError(f"size cannot be negative: {size}; read_file reads a whole file")
        data: bytes = await perform(raw.six_file_read, size, _position(offset), on=self._handle)
        return data

    async def write(self, data: Data, offset: int | None = None) -> None:
        """Writes all of `data`. With an offset, the position stays."""
        await perform(raw.six_file_write, *lend(data), _position(offset), on=self._handle)

    async def stat(self) -> Stat:
        return _stat(await perform(raw.six_file_stat, on=self._handle))

    async def truncate(self, size: int = 0) -> None:
        await perform(raw.six_file_truncate, size, on=self._handle)

    async def sync(self) -> None:
        """Waits until what was written is on the disk."""
        await perform(raw.six_file_sync, on=self._handle)

    async def close(self) -> None:
        """Closes the file after its earlier operations. Closing again does nothing."""
        if not self.closed:
            self.closed = True
            await perform(raw.six_file_close, on=self._handle)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    def __del__(self) -> None:
        # The core would keep a forgotten file open for as long as the loop.
        if not self.closed:
            with contextlib.suppress(Error):
                raw.six_file_close(self._handle, lambda *_: None)


class _Opening:
    """What `open` returns: await it, or enter it."""

    def __init__(self, *args: object) -> None:
        self._args = args

    async def __aenter__(self) -> File:
        self._file = File(await perform(raw.six_fs_open, *self._args, abandon=raw.six_object_close))
        return self._file

    async def __aexit__(self, *_: object) -> None:
        await self._file.close()

    def __await__(self) -> Generator[Any, None, File]:
        return self.__aenter__().__await__()


def open(path: Path, mode: str = "r", *, permissions: int = 0o666) -> _Opening:
    """Opens a file for bytes, with a mode of the built-in `open`: r, w, a or x, and perhaps +."""
    plain = mode.replace("b", "", 1)
    flags = _MODES.get(plain.removesuffix("+"))
    if flags is None:
        raise ValueError(f"mode must be r, w, a or x, perhaps with + and b, not {mode!r}")
    if plain.endswith("+"):
        flags |= raw.SIX_OPEN_READ | raw.SIX_OPEN_WRITE
    return _Opening(path, flags, permissions)


def read_stream(path: Path, *, start: int = 0, length: int | None = None) -> Stream:
    """Makes a stream of a file's bytes, or of `length` of them from the offset `start`."""
    return Stream(raw.six_fs_read_stream(get_loop(), path, _position(start), limit_or_none(length)))


class FileWriter(Stream):
    """A stream into a file. Leaving `async with` normally means that all of it is written."""

    async def aclose(self) -> None:
        """Writes what is queued and closes the file, or raises why that failed."""
        self.end()
        await self._until("finish")
        await self.wait_closed()

    async def __aexit__(self, *failure: object) -> None:
        try:
            if failure[0] is None:
                await self.aclose()
        finally:
            self.close()
            await self.wait_closed()


def write_stream(path: Path, how: How = "truncate", *, permissions: int = 0o666) -> FileWriter:
    """Makes a stream that writes a file. "finish" means that it is written and closed."""
    return FileWriter(raw.six_fs_write_stream(get_loop(), path, _way(how), permissions))


def watch(path: Path, *, recursive: bool = False) -> Watch:
    """Watches a file or a directory and, with `recursive`, all directories below it."""
    return Watch(path, recursive=recursive)
