"""asyncio's TLS layer, with short cuts for an established connection that is keeping up."""

import asyncio
import ssl
import sys
import types
from asyncio import base_events, sslproto
from collections.abc import Awaitable, Callable
from typing import Any

from sixphase._tls_records import Records

if sys.version_info < (3, 11):
    # Its layer is an older design, and is used as it is.
    TlsProtocol = sslproto.SSLProtocol
else:
    _NEEDS_MORE = (ssl.SSLWantReadError, ssl.SSLSyscallError)

    class TlsProtocol(Records, sslproto.SSLProtocol):
        """`Records` handles one record at a time, and calls the methods here for the rest."""

        # The most that a record holds.
        max_size = 16384
        # Tells the transport to call data_received, although this is a buffered protocol.
        _takes_bytes = True

        def __init__(self: Any, *args: Any, **kwargs: Any) -> None:
            sslproto.SSLProtocol.__init__(self, *args, **kwargs)
            session = self._sslobj
            if type(session) is ssl.SSLObject:
                # Its read and write only pass the call on to this.
                session = session._sslobj  # type: ignore[attr-defined]
            self._established = sslproto.SSLProtocolState.WRAPPED
            self._decrypt, self._encrypt = session.read, session.write
            self._feed, self._collect = self._incoming.write, self._outgoing.read
            self._app_transport.write = self._write

        def _receive_slowly(self: Any, data: bytes) -> None:
            self._incoming.write(data)
            self.buffer_updated(0)

        def _read_rest(self: Any, first: bytes | None, failure: BaseException | None) -> None:
            try:
                if failure is None:
                    self._do_read__copied(first)
                elif not isinstance(failure, _NEEDS_MORE):
                    raise failure
                if self._write_backlog or self._outgoing.pending:
                    self._do_write()
            except Exception as error:
                self._record_failed(error)
            finally:
                del failure

        def _do_read__copied(self: Any, first: bytes | None = None) -> None:
            """Stops when no record is left, which spares asyncio's exception for each read."""
            records = []
            ended = False
            try:
                record = self._decrypt(self.max_size) if first is None else first
                while record:
                    records.append(record)
                    if not self._incoming.pending:
                        break
                    record = self._decrypt(self.max_size)
                else:
                    ended = True
            except _NEEDS_MORE:
                pass
            if records:
                self._app_protocol.data_received(b"".join(records))
            if ended:
                self._call_eof_received()
                self._start_shutdown()

        def _write_slowly(self: Any, data: object) -> None:
            if not isinstance(data, bytes | bytearray | memoryview):
                raise TypeError(f"data: expecting a bytes-like instance, got {type(data).__name__}")
            if data:
                self._write_appdata((data,))

        def _write_failed(self: Any, data: bytes, error: BaseException) -> None:
            if isinstance(error, _NEEDS_MORE):
                self._write_appdata((data,))
            else:
                self._record_failed(error)

        def _record_failed(self: Any, error: BaseException) -> None:
            if not isinstance(error, Exception):
                raise error
            self._fatal_error(error, "Fatal error on SSL protocol")


def _with_short_cuts(method: Any) -> Callable[..., Awaitable[asyncio.Transport | None]]:
    """Copies one of asyncio's methods, which names its layer directly, so that it makes ours."""
    names = {**vars(base_events), "sslproto": types.SimpleNamespace(SSLProtocol=TlsProtocol)}
    copy = types.FunctionType(method.__code__, names)
    copy.__kwdefaults__ = method.__kwdefaults__
    return copy


start_tls = _with_short_cuts(asyncio.BaseEventLoop.start_tls)
