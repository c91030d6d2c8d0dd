"""An HTTP server in Node's manner."""

from sixphase._http_server import Settings
from sixphase.http.request import Connection, Request
from sixphase.http.response import Response
from sixphase.http.server import Server, create_server
from sixphase.http.websocket import WebSocket, WebSocketClosed

__all__ = [
    "Connection",
    "Request",
    "Response",
    "Server",
    "Settings",
    "WebSocket",
    "WebSocketClosed",
    "create_server",
]
