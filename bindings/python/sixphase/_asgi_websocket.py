"""ASGI's WebSocket protocol. Until the accept, it is an HTTP request like any other."""

from __future__ import annotations

import contextlib
from collections.abc import Awaitable, Callable
from typing import Any

from sixphase import _native
from sixphase import _raw as raw
from sixphase.errors import Error
from sixphase.http.websocket import WebSocket, WebSocketClosed, split_subprotocols

Message = dict[str, Any]


class _Call:
    """The `receive` and `send` of one call of the application."""

    __slots__ = ("_connected", "_denied", "_receive", "_send", "_server", "socket")

    def __init__(self, server: _native.Object, receive: Any, send: Any) -> None:
        self.socket: WebSocket | None = None
        self._server = server
        self._receive = receive
        self._send = send
        self._connected = False
        self._denied = False

    async def receive(self) -> Message:
        socket = self.socket
        if socket is None:
            return await self._receive_before_accept()
        mailbox = socket._mailbox
        while (data := mailbox.take()) is None:
            if mailbox.ended is not None:
                code, reason = mailbox.ended
                return {"type": "websocket.disconnect", "code": code, "reason": reason}
            await mailbox.expect()
        if isinstance(data, str):
            return {"type": "websocket.receive", "text": data}
        return {"type": "websocket.receive", "bytes": data}

    async def _receive_before_accept(self) -> Message:
        if not self._connected:
            self._connected = True
            return {"type": "websocket.connect"}
        # The accept ends the HTTP request too, and so this wait.
        while (await self._receive())["type"] != "http.disconnect":
            pass
        if self.socket is not None:
            return await self.receive()
        return {"type": "websocket.disconnect", "code": 1006, "reason": ""}

    async def send(self, message: Message) -> None:
        kind, socket = message["type"], self.socket
        if socket is None:
            await self._send_before_accept(kind, message)
        elif kind == "websocket.send":
            data = message.get("bytes")
            if data is None and (data := message.get("text")) is None:
                raise ValueError("websocket.send needs bytes or text")
            if socket._mailbox.send(data):
                await socket._make_way()
        elif kind == "websocket.close":
            socket.end(message.get("code") or 1000, message.get("reason") or "")
        else:
            raise RuntimeError(f"expected websocket.send or websocket.close, not {kind!r}")

    async def _send_before_accept(self, kind: str, message: Message) -> None:
        if kind in ("websocket.http.response.start", "websocket.http.response.body"):
            self._denied = True
            await self._send({**message, "type": kind.removeprefix("websocket.")})
        elif self._denied:
            raise WebSocketClosed(1006, "")
        elif kind == "websocket.accept":
            self._accept(message)
        elif kind == "websocket.close":
            self._denied = True
            await self._send({"type": "http.response.start", "status": 403})
            await self._send({"type": "http.response.body"})
        else:
            raise RuntimeError(f"expected websocket.accept or a denial, not {kind!r}")

    def _accept(self, message: Message) -> None:
        headers = [(name, value) for name, value in message.get("headers") or ()]
        if subprotocol := message.get("subprotocol"):
            headers.append((b"sec-websocket-protocol", subprotocol))
        request = self._send.__self__
        try:
            self.socket = WebSocket(
                raw.six_websocket_accept(self._server, request.exchange(), headers)
            )
        except Error as error:
            if error.status not in (raw.SIX_EPROTO, raw.SIX_ECONNRESET, raw.SIX_ECLOSED):
                raise
            self._denied = True
        request.let_go()
        if self._denied:
            raise WebSocketClosed(1006, "")


async def serve(
    server: _native.Object,
    app: Callable[..., Awaitable[object]],
    scope: Message,
    receive: Any,
    send: Any,
) -> None:
    """Runs `app` for a handshake, given what an HTTP request's application would get."""
    del scope["method"]
    scope["type"] = "websocket"
    scope["scheme"] = "wss" if scope["scheme"] == "https" else "ws"
    offers = (value for name, value in scope["headers"] if name == b"sec-websocket-protocol")
    scope["subprotocols"] = split_subprotocols(b",".join(offers).decode("latin-1"))
    scope["extensions"] = {"websocket.http.response": {}}
    call = _Call(server, receive, send)
    code = 1011
    try:
        with contextlib.suppress(WebSocketClosed):
            await app(scope, call.receive, call.send)
        code = 1000
    finally:
        if call.socket is not None:
            call.socket.end(code)
