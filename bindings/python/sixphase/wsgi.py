"""Serving a WSGI application (PEP 3333)."""

from __future__ import annotations

import asyncio
import contextvars
import io
import logging
import os
import stat
import sys
import threading
import weakref
from collections.abc import Callable, Iterable, Iterator
from typing import IO, TYPE_CHECKING, Any, cast
from urllib.parse import quote_from_bytes

from sixphase._http_server import HttpServer, Settings
from sixphase._wsgi import Call, Dispatcher

if TYPE_CHECKING:
    from _typeshed import SupportsRead, WriteableBuffer
    from typing_extensions import Unpack

__all__ = ["Application", "ClientDisconnected", "FileWrapper", "Server"]

Application = Callable[[dict[str, Any], Any], Iterable[bytes]]

MAX_THREADS = 1024
DEFAULT_THREADS = 4

_logger = logging.getLogger("sixphase.wsgi")

_BLOCK_SIZE = 65536
_IDLE_CHECK_INTERVAL = 0.01


class ClientDisconnected(ConnectionResetError):
    """What `wsgi.input` and `write` raise when the client has gone."""


class FileWrapper:
    """`wsgi.file_wrapper`: the rest of a file as a response's body."""

    def __init__(self, filelike: SupportsRead[bytes], blksize: int = _BLOCK_SIZE) -> None:
        self.filelike = filelike
        self.blksize = blksize
        # Django replaces the file's own close with one that ends the request.
        if hasattr(filelike, "close"):
            self.close = filelike.close

    def __iter__(self) -> Iterator[bytes]:
        return self

    def __next__(self) -> bytes:
        if block := self.filelike.read(self.blksize):
            return block
        raise StopIteration

    # With these three, Werkzeug goes straight to a range, and does not read all that is before it.

    def seekable(self) -> bool:
        seekable = getattr(self.filelike, "seekable", None)
        return seekable is not None and bool(seekable())

    def seek(self, offset: int, whence: int = os.SEEK_SET, /) -> int:
        return cast("IO[bytes]", self.filelike).seek(offset, whence)

    def tell(self) -> int:
        return cast("IO[bytes]", self.filelike).tell()

    def _descriptor(self) -> int:
        """Returns a descriptor at the file's position, or -1 if the file has to be read."""
        file: Any = self.filelike
        # Others have a descriptor too, whose bytes are not theirs: a GzipFile, for one.
        plain = file.raw if type(file) in (io.BufferedReader, io.BufferedRandom) else file
        if type(plain) is not io.FileIO:
            return -1
        # What is small may be one of the kernel's files, whose size says nothing.
        info = os.fstat(plain.fileno())
        if not stat.S_ISREG(info.st_mode) or info.st_size <= _BLOCK_SIZE:
            return -1
        file.flush()
        plain.seek(file.tell())
        return plain.fileno()


class _NoInput(io.BufferedIOBase):
    """The body of every request that has none. It has no state, so they can share it."""

    def readable(self) -> bool:
        return True

    def read(self, size: int | None = -1, /) -> bytes:
        return b""

    read1 = read

    def close(self) -> None:
        pass


class _Body(io.RawIOBase):
    """A body that is read as it arrives."""

    def __init__(self, call: Call) -> None:
        self._call = call
        self._part = memoryview(b"")
        self._more = True

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: WriteableBuffer, /) -> int:
        while self._more and not self._part:
            part, self._more = self._call.read()
            self._part = memoryview(part)
        room = memoryview(buffer)
        size = min(len(room), len(self._part))
        room[:size], self._part = self._part[:size], self._part[size:]
        return size


class _Input(io.BufferedReader):
    def read(self, size: int | None = -1, /) -> bytes:
        """Takes memory as the body arrives, since `size` is often just what the client declared."""
        if size is not None and 0 <= size <= _BLOCK_SIZE:
            return super().read(size)
        left = sys.maxsize if size is None or size < 0 else size
        whole = io.BytesIO()
        while block := super().read(min(left, _BLOCK_SIZE)):
            left -= whole.write(block)
        return whole.getvalue()


def _open_input(call: Call) -> _Input:
    return _Input(_Body(call))


def _report(error: BaseException, method: str, path: bytes) -> None:
    if not isinstance(error, ClientDisconnected):
        request = f"{method} {quote_from_bytes(path, '/!$&()*+,;=:@%')}"
        _logger.error("Exception in the WSGI application, for %s", request, exc_info=error)


def _check_count(name: str, value: int, most: int) -> None:
    if not isinstance(value, int) or not 1 <= value <= most:
        raise ValueError(f"{name} is a number from 1 to {most}, not {value!r}")


class Server(HttpServer):
    """An HTTP server that runs `app` for each request, on one of `threads` threads.

    Past `max_queue` requests that wait for a thread, the answer is 503. Each thread has a copy of
    the context variables as they are now. Failures go to the logger "sixphase.wsgi".
    """

    def __init__(
        self,
        app: Application,
        *,
        threads: int = DEFAULT_THREADS,
        max_queue: int = 4096,
        root_path: str = "",
        multiprocess: bool = False,
        **settings: Unpack[Settings],
    ) -> None:
        if not callable(app):
            raise TypeError(f"a WSGI application is callable, and {app!r} is not")
        if root_path and not root_path.startswith("/"):
            raise ValueError(f"a root path starts with a slash, and {root_path!r} does not")
        _check_count("threads", threads, MAX_THREADS)
        _check_count("max_queue", max_queue, 2**31 - 1)
        super().__init__(**settings)
        environ = {
            "REQUEST_METHOD": "GET",
            "SCRIPT_NAME": root_path.rstrip("/").encode().decode("latin-1"),
            "PATH_INFO": "/",
            "QUERY_STRING": "",
            "RAW_URI": "/",
            "SERVER_PROTOCOL": "HTTP/1.1",
            "SERVER_NAME": "",
            "SERVER_PORT": "",
            "REMOTE_ADDR": "",
            "REMOTE_PORT": "",
            "wsgi.version": (1, 0),
            "wsgi.url_scheme": "http",
            "wsgi.input": _NoInput(),
            "wsgi.input_terminated": True,
            "wsgi.errors": sys.stderr,
            "wsgi.multithread": threads > 1,
            "wsgi.multiprocess": multiprocess,
            "wsgi.run_once": False,
            "wsgi.file_wrapper": FileWrapper,
        }
        self._pid = os.getpid()
        try:
            self._dispatcher = Dispatcher(self._loop, self, app, environ, max_queue, _report)
            _servers.add(self)
            self._add("close", self._end_threads, 0)
            self._add("requestError", lambda error: _logger.error("%s", error), 0)
            for number in range(threads):
                run, serve = contextvars.copy_context().run, self._dispatcher.serve
                threading.Thread(target=run, args=[serve], name=f"sixphase-wsgi-{number}").start()
        except BaseException:
            self.close()
            raise

    def _add(self, event: str, listener: Callable[..., object], flags: int, /) -> bool:
        # A listener that failed would finish an exchange whose head a thread still reads.
        if event == "request":
            raise ValueError("a WSGI server's requests go to its application alone")
        return super()._add(event, listener, flags)

    def _end_threads(self, *_: object) -> None:
        # A forked child has none, and may have inherited their lock while it was held.
        if os.getpid() == self._pid:
            self._dispatcher.stop()

    async def wait_idle(self, timeout: float | None = None) -> int:
        """Waits until no call of the application is running, and returns how many still are.

        A call lasts until the `close` of its iterable returns, also if its client has gone.
        """
        deadline = float("inf") if timeout is None else self._loop.time() + timeout
        while (running := self._dispatcher.running) and self._loop.time() < deadline:
            await asyncio.sleep(_IDLE_CHECK_INTERVAL)
        return running


_servers: weakref.WeakSet[Server] = weakref.WeakSet()


def _before_exit() -> None:
    for server in list(_servers):
        server._end_threads()


# Unlike atexit's, these run before the interpreter waits for its threads.
threading._register_atexit(_before_exit)  # type: ignore[attr-defined]
