"""asyncio's transport for TCP and Unix sockets, on one of the core's streams."""

from __future__ import annotations

import asyncio
import contextlib
import contextvars
import functools
import logging
import socket
import sys
import warnings
import weakref
from asyncio import constants, transports, trsock
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

from sixphase import _raw as raw
from sixphase._wire import Wire

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer

    from sixphase._loop import Loop

logger = logging.getLogger("asyncio")

_ENDS_THE_RUN = (SystemExit, KeyboardInterrupt)
# The most that a transport keeps back until the end of a busy turn.
_HOLD_LIMIT = 16 * 1024


class _SocketView(trsock.TransportSocket):
    """What get_extra_info gives as "socket"."""

    __slots__ = ("_transport",)

    def __init__(self, sock: socket.socket, transport: SocketTransport) -> None:
        super().__init__(sock)
        self._transport = weakref.ref(transport)

    def shutdown(self, how: int) -> None:
        if transport := self._transport():
            transport._send_held()
        super().shutdown(how)


class SocketTransport(transports._FlowControlMixin):
    """The stream works on a duplicate of `sock`. Unless the program `keeps` that socket, it is
    closed at once, so that a connection costs one descriptor."""

    # asyncio's start_tls and sendfile look for these, and for _sock and _sock_fd.
    _start_tls_compatible = True
    _sendfile_compatible = constants._SendfileMode.TRY_NATIVE
    _sock: socket.socket | None = None

    _get_extra_info = asyncio.BaseTransport.get_extra_info

    if TYPE_CHECKING:
        _loop: Loop
        _extra: dict[str, Any]

        def _maybe_pause_protocol(self) -> None: ...
        def _maybe_resume_protocol(self) -> None: ...

    def __init__(
        self,
        loop: Loop,
        sock: socket.socket,
        protocol: asyncio.BaseProtocol,
        waiter: asyncio.Future[None] | None,
        extra: dict[str, Any] | None,
        server: Any,
        *,
        keeps: bool,
    ) -> None:
        super().__init__(extra, loop)
        self._paused = False
        self._started = False
        self._eof_sent = False
        self._lost = False
        self._late_writes = 0
        self._unread: bytes | memoryview = b""
        self._empty_waiter: asyncio.Future[None] | None = None
        self._server = server
        self._borrowed = not keeps

        context = contextvars.copy_context()
        try:
            self._wire = wire = Wire(loop, sock.fileno(), self, context, self._extra)
        except OSError:
            sock.close()
            raise
        wire.hold_limit = _HOLD_LIMIT
        self._take(sock)
        self.set_protocol(protocol)
        # As attributes, these are called with no Python frame in between.
        for name in ("write", "writelines", "is_closing", "get_extra_info"):
            setattr(self, name, getattr(wire, name))
        listeners: dict[str, Callable[..., None]]
        listeners = {"end": self._on_end, "drain": self._on_drain, "error": self._on_error}
        for event, listener in listeners.items():
            # These take their turn in the ready queue, as asyncio's own events do.
            queue = functools.partial(loop.call_soon, listener, context=context)
            raw.six_emitter_add(wire, event, 0, queue)
        raw.six_emitter_add(wire, "close", 0, self._give_back)
        if server is not None:
            server._attach(*self._for_server())
        loop._transports[self._sock_fd] = self
        loop.call_soon(protocol.connection_made, self)
        loop.call_soon(self._announce, waiter)

    def _take(self, sock: socket.socket) -> None:
        if self._borrowed:
            with sock:
                fd = raw.six_stream_fd(self._wire)
                # The second flag tells Python what the descriptor already is.
                sock = socket.socket(sock.family, sock.type | socket.SOCK_NONBLOCK, sock.proto, fd)
        self._sock = sock
        self._sock_fd = sock.fileno()
        self._extra["socket"] = _SocketView(sock, self)
        for name, get in (("sockname", sock.getsockname), ("peername", sock.getpeername)):
            if name not in self._extra:
                try:
                    self._extra[name] = get()
                except OSError:
                    self._extra[name] = None
        if isinstance(self._extra["sockname"], tuple):
            with contextlib.suppress(OSError):
                sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

    def _give_back(self, *_: object) -> None:
        """The stream has closed its descriptor, or is about to."""
        if self._borrowed and self._sock is not None:
            self._sock.detach()
        if self._loop._transports.get(self._sock_fd) is self:
            del self._loop._transports[self._sock_fd]

    def _for_server(self) -> tuple[object, ...]:
        return (self,) if sys.version_info >= (3, 13) else ()

    def _announce(self, waiter: asyncio.Future[None] | None) -> None:
        if waiter is not None and not waiter.cancelled():
            waiter.set_result(None)
        # As in asyncio, whoever waits for the transport gets it before any data arrives.
        self._loop.call_soon(self._start_reading)

    def __repr__(self) -> str:
        state = "closed" if self._sock is None else "closing" if self._closing else "open"
        return f"<{type(self).__name__} {state} fd={getattr(self, '_sock_fd', -1)}>"

    def __del__(self, warn: Callable[..., None] = warnings.warn) -> None:
        if self._sock is not None:
            warn(f"unclosed transport {self!r}", ResourceWarning, source=self)
            self._sock.close()

    def get_protocol(self) -> asyncio.BaseProtocol:
        return self._protocol  # type: ignore[no-any-return]

    def set_protocol(self, protocol: asyncio.BaseProtocol) -> None:
        self._protocol: Any = protocol
        self._wire.protocol = None if _is_buffered(protocol) else protocol

    # Reading

    def is_reading(self) -> bool:
        return not self._closing and not self._paused

    def pause_reading(self) -> None:
        if self.is_reading():
            self._paused = True
            self._set_flowing(False)

    def resume_reading(self) -> None:
        if self._paused and not self._closing:
            self._paused = False
            if self._unread:
                self._loop.call_soon(self._start_reading)
            elif self._started:
                self._set_flowing(True)

    def _set_flowing(self, flowing: bool) -> None:
        self._wire.flowing = flowing
        if raw.six_object_is_open(self._wire):
            (raw.six_stream_resume if flowing else raw.six_stream_pause)(self._wire)

    def _start_reading(self) -> None:
        self._started = True
        if self._unread:
            try:
                self._deliver(self._unread)
            except BaseException as error:
                self._receive_failed(error)
        if self.is_reading() and not self._unread:
            self._set_flowing(True)

    def _deliver(self, data: bytes | memoryview) -> None:
        """Fills a buffered protocol's buffers, and keeps what is left if it pauses meanwhile."""
        rest = self._unread = memoryview(data)
        while rest and self.is_reading():
            protocol = self._protocol
            if not _is_buffered(protocol):
                self._unread = b""
                protocol.data_received(bytes(rest))
                return
            with memoryview(protocol.get_buffer(-1)) as view, view.cast("B") as room:
                size = min(len(room), len(rest))
                if not size:
                    raise RuntimeError("get_buffer() returned an empty buffer")
                room[:size] = rest[:size]
            rest = rest[size:]
            # What is left must be known to a resume_reading from inside the call.
            self._unread = rest or b""
            protocol.buffer_updated(size)

    def _receive_failed(self, error: BaseException) -> None:
        method = "buffer_updated" if _is_buffered(self._protocol) else "data_received"
        self._fatal_error(error, f"Fatal error: protocol.{method}() call failed.")

    def _on_end(self) -> None:
        if self._closing:
            return
        try:
            keep_open = self._protocol.eof_received()
        except BaseException as error:
            self._fatal_error(error, "Fatal error: protocol.eof_received() call failed.")
        else:
            if not keep_open:
                self.close()

    # Writing

    def write(self, data: ReadableBuffer) -> None:
        self._wire.write(data)

    def writelines(self, list_of_data: Iterable[ReadableBuffer]) -> None:
        self._wire.writelines(list_of_data)

    def get_write_buffer_size(self) -> int:
        return self._send_held()

    def _send_held(self) -> int:
        """Offers the kernel what a busy turn has kept back, and returns how much is left."""
        wire = self._wire
        if not raw.six_object_is_open(wire) or not raw.six_stream_queued(wire):
            return 0
        raw.six_stream_flush(wire)
        left = raw.six_stream_queued(wire) if raw.six_object_is_open(wire) else 0
        if left:
            raw.six_stream_want_drain(wire)
        return left

    def set_write_buffer_limits(self, high: int | None = None, low: int | None = None) -> None:
        super().set_write_buffer_limits(high, low)
        # Nothing is kept back that would have to pause the protocol.
        self._wire.hold_limit = min(_HOLD_LIMIT, int(self.get_write_buffer_limits()[1]))

    def can_write_eof(self) -> bool:
        return True

    def write_eof(self) -> None:
        if not self._closing and not self._eof_sent:
            self._eof_sent = True
            self._wire.writable = False
            if not self.get_write_buffer_size():
                self._shut_down()

    def _shut_down(self) -> None:
        if self._sock is not None and raw.six_object_is_open(self._wire):
            self._sock.shutdown(socket.SHUT_WR)

    def _refuse_write(self, data: ReadableBuffer) -> None:
        if self._eof_sent:
            raise RuntimeError("Cannot call write() after write_eof()")
        if self._empty_waiter is not None:
            raise RuntimeError("unable to write; sendfile is in progress")
        self._late_writes += bool(data)
        if data and self._late_writes >= constants.LOG_THRESHOLD_FOR_CONNLOST_WRITES:
            logger.warning("socket.send() raised exception.")

    def _write_waits(self) -> None:
        """A write did not all reach the kernel."""
        if raw.six_object_is_open(self._wire):
            raw.six_stream_want_drain(self._wire)
            self._maybe_pause_protocol()
        else:
            # It failed, and "error" follows.
            self._closing = True
            self._give_back()

    def _on_drain(self) -> None:
        # Since the event, more may have been written, or the stream may have failed.
        if self._lost or self._send_held() or not raw.six_object_is_open(self._wire):
            return
        self._maybe_resume_protocol()
        if self._lost or self._send_held() or not raw.six_object_is_open(self._wire):
            return
        if self._empty_waiter is not None and not self._empty_waiter.done():
            self._empty_waiter.set_result(None)
        if self._closing:
            self._lose(None)
        elif self._eof_sent:
            try:
                self._shut_down()
            except OSError as error:
                self._on_error(error)

    def _make_empty_waiter(self) -> asyncio.Future[None]:
        """For sendfile, which has the socket to itself once the queue is empty."""
        if self._empty_waiter is not None:
            raise RuntimeError("sendfile is already in progress")
        self._wire.writable = False
        self._empty_waiter = self._loop.create_future()
        if not self.get_write_buffer_size():
            self._empty_waiter.set_result(None)
        return self._empty_waiter

    def _reset_empty_waiter(self) -> None:
        self._empty_waiter = None
        self._wire.writable = not self._lost and not self._eof_sent

    # Closing

    @property
    def _closing(self) -> bool:
        return self._wire.closing

    @_closing.setter
    def _closing(self, closing: bool) -> None:
        self._wire.closing = closing

    def is_closing(self) -> bool:
        return self._closing

    def close(self) -> None:
        if not self._closing:
            self._closing = True
            self._set_flowing(False)
            unsent = self._send_held()
            # A stream that has failed is lost with its error, shortly.
            failed = not raw.six_object_is_open(self._wire) and not self._loop.is_closed()
            if not failed and not unsent:
                self._lose(None)

    def abort(self) -> None:
        self._lose(None)

    def _on_error(self, error: OSError) -> None:
        self._fatal_error(error, "Fatal error on socket transport")

    def _fatal_error(self, error: BaseException, message: str) -> None:
        if isinstance(error, _ENDS_THE_RUN):
            raise error
        if not isinstance(error, OSError):
            details = {"exception": error, "transport": self, "protocol": self._protocol}
            self._loop.call_exception_handler({"message": message, **details})
        elif self._loop.get_debug():
            logger.debug("%r: %s", self, message, exc_info=error)
        self._lose(error)

    def _lose(self, error: BaseException | None) -> None:
        if self._lost:
            return
        self._lost = self._closing = True
        self._wire.writable = False
        self._set_flowing(False)
        if self.get_write_buffer_size():
            self._close_stream()
        self._loop.call_soon(self._finish, error)

    # asyncio's TLS layer calls it by this name.
    _force_close = _lose

    def _close_stream(self) -> None:
        self._give_back()
        raw.six_object_close(self._wire)

    def _finish(self, error: BaseException | None) -> None:
        try:
            self._protocol.connection_lost(error)
        finally:
            self._close_stream()
            if self._sock is not None:
                self._sock.close()
            self._sock = self._protocol = None
            self._wire.protocol = None
            if self._empty_waiter is not None and not self._empty_waiter.done():
                self._empty_waiter.set_exception(ConnectionError("Connection is closed by peer"))
            server, self._server = self._server, None
            if server is not None:
                server._detach(*self._for_server())


def _is_buffered(protocol: object) -> bool:
    return isinstance(protocol, asyncio.BufferedProtocol) and not hasattr(protocol, "_takes_bytes")
