"""asyncio's TLS layer, with short cuts for an established connection that is keeping up."""

import ssl
import sys
from asyncio import sslproto
from typing import Any

if sys.version_info < (3, 11):
    # Its layer is an older design, and is used as it is.
    TlsProtocol = sslproto.SSLProtocol
else:
    _ESTABLISHED = sslproto.SSLProtocolState.WRAPPED
    _NEEDS_MORE = (ssl.SSLWantReadError, ssl.SSLSyscallError)

    class TlsProtocol(sslproto.SSLProtocol):
        # The most that a record holds.
        max_size = 16384
        # Tells the transport to call data_received, although this is a buffered protocol.
        _takes_bytes = True

        def data_received(self: Any, data: bytes) -> None:
            self._incoming.write(data)
            if (
                self._state is not _ESTABLISHED
                or self._app_reading_paused
                or self._ssl_reading_paused
                or self._app_protocol_is_buffer
            ):
                self.buffer_updated(0)
                return
            try:
                self._do_read__copied()
                if self._write_backlog or self._outgoing.pending:
                    self._do_write()
            except Exception as error:
                self._fatal_error(error, "Fatal error on SSL protocol")

        def _do_read__copied(self: Any) -> None:
            """Stops when no record is left, which spares asyncio's exception for each read."""
            records = []
            ended = False
            try:
                while record := self._sslobj.read(self.max_size):
                    records.append(record)
                    if not self._incoming.pending:
                        break
                else:
                    ended = True
            except _NEEDS_MORE:
                pass
            if records:
                self._app_protocol.data_received(b"".join(records))
            if ended:
                self._call_eof_received()
                self._start_shutdown()

        def _write_appdata(self: Any, list_of_data: Any) -> None:
            if (
                self._state is _ESTABLISHED
                and not (
                    self._write_backlog or self._ssl_writing_paused or self._app_writing_paused
                )
                and type(list_of_data) is tuple
                and len(list_of_data) == 1
                # One record is written whole or not at all.
                and type(data := list_of_data[0]) is bytes
                and 0 < len(data) <= self.max_size
            ):
                try:
                    self._sslobj.write(data)
                except _NEEDS_MORE:
                    pass
                except Exception as error:
                    self._fatal_error(error, "Fatal error on SSL protocol")
                    return
                else:
                    self._transport.write(self._outgoing.read())
                    return
            super()._write_appdata(list_of_data)
