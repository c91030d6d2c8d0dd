"""The asyncio event loop. The core schedules and polls; asyncio's own code does what is not hot."""

from __future__ import annotations

import asyncio
import contextlib
import logging
import signal
import sys
import threading
import traceback
import weakref
from asyncio import constants, format_helpers
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, TypeVar

from sixphase import _native, _subprocess
from sixphase import _raw as raw
from sixphase._executor import DefaultExecutor
from sixphase._selector import Watches, WatchingLoop
from sixphase._tls import TlsProtocol, start_tls
from sixphase._transport import SocketTransport
from sixphase.errors import Error

if TYPE_CHECKING:
    import socket
    import ssl
    from concurrent.futures import Executor

_T = TypeVar("_T")

logger = logging.getLogger("asyncio")


class Loop(WatchingLoop, asyncio.SelectorEventLoop):
    """An asyncio event loop on the core."""

    if TYPE_CHECKING:
        # The private parts of asyncio that this class builds on.
        _stopping: bool
        _ssock: socket.socket
        _csock: socket.socket
        _signal_handlers: dict[int, object]
        _transports: weakref.WeakValueDictionary[int, asyncio.BaseTransport]
        _asyncgens: weakref.WeakSet[object]
        _default_executor: Executor | DefaultExecutor | None

        def _check_default_executor(self) -> None: ...
        def _ensure_fd_no_transport(self, fd: object) -> None: ...
        def _check_thread(self) -> None: ...
        def _check_callback(self, callback: object, method: str) -> None: ...

    _create_task = asyncio.BaseEventLoop.create_task

    def __init__(self) -> None:
        self._until_idle = False
        self._current_handle: object = None
        self._waking = False
        # A pool that Python knows of must be let go last by Python, which drops the GIL for that.
        self._pool: _native.Object | None = None
        # The sockets that asyncio made for itself, and that no program has seen.
        self._dialled: weakref.WeakSet[socket.socket] = weakref.WeakSet()
        # The watch on each child that is still running, by its transport.
        self._exits: dict[object, object] = {}
        super().__init__(Watches())  # type: ignore[arg-type]
        raw.six_object_set_ref(self._selector[self._ssock.fileno()], False)

    def run_until_idle(self) -> None:
        """Runs as Node does: until `stop`, or until nothing referenced is left to wait for."""
        self._until_idle = True
        try:
            self.run_forever()
        finally:
            self._until_idle = False

    def stop(self) -> None:
        self._stopping = True
        if self.is_running():
            raw.six_loop_stop(self)

    def close(self) -> None:
        if self.is_running():
            raise RuntimeError("Cannot close a running event loop")
        if not self._closed:
            self._close_core()
            self._pool = None
            self._exits.clear()
            super().close()

    def set_debug(self, enabled: bool) -> None:
        super().set_debug(bool(enabled))

    def _run_once(self) -> None:
        """The step of asyncio's run_forever, which here lasts until a stop or a failure."""
        if self._stopping:
            raw.six_loop_stop(self)
        held = not self._until_idle
        if held:
            raw.six_loop_hold(self)
        try:
            with self._waking_on_signals():
                self._run_core()
            if self._until_idle:
                self._stopping = True
        except BaseException as error:
            self._send_held()
            # As in Node, what a listener or a timer leaves unhandled ends the run.
            if not isinstance(error, Exception) or self.get_exception_handler() is None:
                raise
            self.call_exception_handler({"message": "Unhandled error", "exception": error})
        finally:
            if held:
                with contextlib.suppress(Error):
                    raw.six_loop_unhold(self)

    def _send_held(self) -> None:
        """Sends what a turn that was cut short would have sent at its end."""
        for transport in list(self._transports.values()):
            if isinstance(transport, SocketTransport):
                with contextlib.suppress(Error):
                    transport._send_held()

    @contextlib.contextmanager
    def _waking_on_signals(self) -> Iterator[None]:
        """Makes a signal end the poll, so that Python can run its handler."""
        if threading.current_thread() is not threading.main_thread():
            yield
            return
        ours = self._csock.fileno()
        previous = signal.set_wakeup_fd(ours, warn_on_full_buffer=False)
        self._waking = True
        try:
            yield
        finally:
            self._waking = False
            if not self._signal_handlers:
                signal.set_wakeup_fd(-1 if previous == ours else previous)

    def remove_signal_handler(self, sig: int) -> bool:
        removed = super().remove_signal_handler(sig)
        if removed and self._waking:
            # asyncio has just unset this, if that was its last handler.
            signal.set_wakeup_fd(self._csock.fileno(), warn_on_full_buffer=False)
        return removed

    def run_in_executor(  # type: ignore[override]
        self, executor: Executor | None, func: Callable[..., _T], *args: Any
    ) -> asyncio.Future[_T]:
        if executor is None and not self._closed:
            self._check_default_executor()
            if self._default_executor is None:
                self._default_executor = DefaultExecutor()
            if isinstance(self._default_executor, DefaultExecutor):
                if self._debug:
                    self._check_callback(func, "run_in_executor")
                return self._default_executor.start(self, func, args)
        future = super().run_in_executor(executor, func, *args)
        raw.six_loop_hold(self)
        future.add_done_callback(lambda _: raw.six_loop_unhold(self))
        return future

    async def _connect_sock(self, *args: Any, **kwargs: Any) -> socket.socket:
        try:
            sock: socket.socket = await super()._connect_sock(*args, **kwargs)  # type: ignore[misc]
        finally:
            # They hold the failures, whose tracebacks hold this frame.
            del args
        self._dialled.add(sock)
        return sock

    def _make_socket_transport(
        self,
        sock: socket.socket,
        protocol: asyncio.BaseProtocol,
        waiter: asyncio.Future[None] | None = None,
        *,
        extra: dict[str, Any] | None = None,
        server: asyncio.Server | None = None,
    ) -> asyncio.Transport:
        self._ensure_fd_no_transport(sock)
        keeps = server is None and sock not in self._dialled
        return SocketTransport(self, sock, protocol, waiter, extra, server, keeps=keeps)

    def _make_ssl_transport(
        self,
        sock: socket.socket,
        protocol: asyncio.BaseProtocol,
        sslcontext: ssl.SSLContext,
        waiter: asyncio.Future[None] | None = None,
        *,
        extra: dict[str, Any] | None = None,
        server: asyncio.Server | None = None,
        **options: Any,
    ) -> Any:
        tls = TlsProtocol(self, protocol, sslcontext, waiter, **options)
        self._make_socket_transport(sock, tls, extra=extra, server=server)
        return tls._app_transport

    async def start_tls(
        self, transport: asyncio.BaseTransport, *args: Any, **kwargs: Any
    ) -> asyncio.Transport | None:
        if isinstance(transport, SocketTransport):
            return await start_tls(self, transport, *args, **kwargs)
        return await super().start_tls(transport, *args, **kwargs)

    async def _make_subprocess_transport(
        self, *args: Any, **kwargs: Any
    ) -> asyncio.SubprocessTransport:
        return await _subprocess.start(self, *args, **kwargs)

    def _add_callback(self, handle: asyncio.Handle) -> None:
        self._enqueue(handle)

    _add_callback_signalsafe = _add_callback

    def _run_handle(self, handle: _native.Handle | asyncio.Handle) -> None:
        """Runs one of asyncio's own handles, and in debug mode any handle."""
        if handle.cancelled():
            return
        self._current_handle = handle if self._debug else None
        started = self.time()
        try:
            handle._run()
            if self._debug and (took := self.time() - started) >= self.slow_callback_duration:
                logger.warning("Executing %r took %.3f seconds", _culprit(handle), took)
        finally:
            self._current_handle = None
            # A traceback that outlives the call holds this frame.
            del handle

    def _check_handle(self, handle: _native.Handle, method: str) -> None:
        """Debug mode's checks on a new handle."""
        if method != "call_soon_threadsafe":
            self._check_thread()
        self._check_callback(handle._callback, method)
        handle._source_traceback = traceback.StackSummary.extract(
            traceback.walk_stack(sys._getframe(1)), limit=constants.DEBUG_STACK_DEPTH
        )
        handle._source_traceback.reverse()

    def _describe_handle(self, handle: _native.Handle) -> str:
        parts = [type(handle).__name__]
        if handle.cancelled():
            parts.append("cancelled")
        if isinstance(handle, _native.TimerHandle):
            parts.append(f"when={handle.when()}")
        if handle._callback is not None:
            parts.append(_describe_callback(handle))
        if handle._source_traceback:
            frame = handle._source_traceback[-1]
            parts.append(f"created at {frame.filename}:{frame.lineno}")
        return f"<{' '.join(parts)}>"

    def _handle_failed(self, handle: _native.Handle, error: BaseException) -> None:
        context: dict[str, Any] = {
            "message": f"Exception in callback {_describe_callback(handle)}",
            "exception": error,
            "handle": handle,
        }
        if handle._source_traceback:
            context["source_traceback"] = handle._source_traceback
        self.call_exception_handler(context)


def _describe_callback(handle: _native.Handle) -> str:
    return format_helpers._format_callback_source(handle._callback, handle._args or ())


def _culprit(handle: object) -> object:
    task = getattr(getattr(handle, "_callback", None), "__self__", None)
    return task if isinstance(task, asyncio.Task) else handle
