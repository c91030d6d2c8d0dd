"""What every HTTP server has, whichever interface its handler speaks: settings and a log."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any, Literal, TypedDict

from sixphase import _raw as raw
from sixphase import net
from sixphase._resource import fileno
from sixphase._running import get_loop
from sixphase.errors import Error, from_status
from sixphase.timers import nanoseconds

if TYPE_CHECKING:
    from _typeshed import FileDescriptorLike, StrPath
    from typing_extensions import Self, Unpack


class Settings(TypedDict, total=False):
    """Times are in seconds, and 0 is no timeout. docs/python-http.md has the defaults."""

    max_head_bytes: int
    max_fields: int
    max_pipeline: int
    max_streams: int
    max_body_bytes: int
    max_collected_bytes: int
    min_body_rate: int
    head_timeout: float
    stall_timeout: float
    idle_timeout: float
    max_message_bytes: int
    ping_interval: float
    ping_timeout: float
    message_deflate: bool
    max_exchanges: int
    trusted_proxies: str | Iterable[str]
    proxy_protocol_from: str | Iterable[str]
    common_headers: Mapping[str, str] | Iterable[tuple[str, str]]
    gzip_level: int
    min_gzip_bytes: int


_NUMBERS = {
    "max_head_bytes": raw.SIX_HTTP_MAX_HEAD_BYTES,
    "max_fields": raw.SIX_HTTP_MAX_FIELDS,
    "max_pipeline": raw.SIX_HTTP_MAX_PIPELINE,
    "max_streams": raw.SIX_HTTP_MAX_STREAMS,
    "max_body_bytes": raw.SIX_HTTP_MAX_BODY_BYTES,
    "max_collected_bytes": raw.SIX_HTTP_MAX_COLLECTED_BYTES,
    "min_body_rate": raw.SIX_HTTP_MIN_BODY_RATE,
    "max_message_bytes": raw.SIX_WEBSOCKET_MAX_MESSAGE_BYTES,
    "message_deflate": raw.SIX_WEBSOCKET_MESSAGE_DEFLATE,
    "max_exchanges": raw.SIX_HTTP_MAX_EXCHANGES,
    "gzip_level": raw.SIX_HTTP_GZIP_LEVEL,
    "min_gzip_bytes": raw.SIX_HTTP_MIN_GZIP_BYTES,
}
_DURATIONS = {
    "head_timeout": raw.SIX_HTTP_HEAD_TIMEOUT_NS,
    "stall_timeout": raw.SIX_HTTP_STALL_TIMEOUT_NS,
    "idle_timeout": raw.SIX_HTTP_IDLE_TIMEOUT_NS,
    "ping_interval": raw.SIX_WEBSOCKET_PING_INTERVAL_NS,
    "ping_timeout": raw.SIX_WEBSOCKET_PING_TIMEOUT_NS,
}

LogFormat = Literal["text", "timed", "json"]
LOG_FORMATS = {
    "text": raw.SIX_HTTP_LOG_TEXT,
    "timed": raw.SIX_HTTP_LOG_TIMED,
    "json": raw.SIX_HTTP_LOG_JSON,
}


def _proxy_list(proxies: Any) -> str:
    return proxies if isinstance(proxies, str) else ",".join(proxies)


def _field_lines(fields: Any) -> bytes:
    pairs = list(fields.items() if isinstance(fields, Mapping) else fields)
    if any(":" in name or "\n" in name + value for name, value in pairs):
        raise from_status(raw.SIX_EHEADER)
    return "\n".join(f"{name}:{value}" for name, value in pairs).encode("latin-1")


_PEERS = 'it takes IP addresses, networks such as 10.0.0.0/8, "unix" and "*"'
_TEXTS: dict[str, tuple[int, Callable[[Any], str | bytes], str]] = {
    "trusted_proxies": (raw.SIX_HTTP_TRUSTED_PROXIES, _proxy_list, _PEERS),
    "proxy_protocol_from": (raw.SIX_HTTP_PROXY_PROTOCOL_FROM, _proxy_list, _PEERS),
    "common_headers": (
        raw.SIX_HTTP_COMMON_HEADERS,
        _field_lines,
        "a header is invalid, or is about the framing, which the server does",
    ),
}


class HttpServer(net.Server):
    """A server that speaks HTTP."""

    def __init__(self, **settings: Unpack[Settings]) -> None:
        super().__init__(raw.six_http_server_new(get_loop()))
        try:
            self.configure(**settings)
        except BaseException:
            self.close()
            raise

    def configure(self, **settings: Unpack[Settings]) -> Self:
        """Changes limits and timeouts."""
        for name, value in settings.items():
            if name in _TEXTS:
                self._set_text(name, value)
                continue
            if name not in _NUMBERS and name not in _DURATIONS:
                raise TypeError(f"an HTTP server has no setting {name!r}")
            if not isinstance(value, int | float) or not value >= 0:
                raise ValueError(f"{name} is a number from 0 up, not {value!r}")
            try:
                if name in _DURATIONS:
                    raw.six_server_set(self, _DURATIONS[name], nanoseconds(value))
                else:
                    raw.six_server_set(self, _NUMBERS[name], int(value))
            except Error as error:
                raise from_status(error.status, f"cannot set {name} to {value}: {error}") from None
        return self

    def mount(
        self, prefix: str, folder: StrPath, *, index: str | None = "index.html", max_age: int = 0
    ) -> Self:
        """Has the core answer GET and HEAD under `prefix` with the files of `folder`.

        Requests that name no file there go to the handler. Clients may reuse a file for `max_age`
        seconds without asking.
        """
        try:
            raw.six_http_mount(self, prefix, os.fspath(folder), index, max_age)
        except Error as error:
            rule = "a prefix starts with a slash, and an index is a plain file name"
            reason = rule if error.status == raw.SIX_EINVAL else error
            message = f"cannot mount {os.fspath(folder)!r} at {prefix!r}: {reason}"
            raise from_status(error.status, message) from None
        return self

    def _set_text(self, name: str, value: object) -> None:
        setting, convert, rule = _TEXTS[name]
        try:
            raw.six_http_set_text(self, setting, convert(value))
        except Error as error:
            reason = rule if isinstance(error, ValueError) else error
            raise from_status(error.status, f"cannot set {name} to {value!r}: {reason}") from None

    def log_to(
        self, file: FileDescriptorLike | None, prefix: str = "", *, format: LogFormat = "text"
    ) -> Self:
        """Writes a line for each response to a duplicate of the descriptor. None stops it."""
        if format not in LOG_FORMATS:
            raise ValueError(f"format is one of {', '.join(LOG_FORMATS)}, not {format!r}")
        raw.six_server_set(self, raw.SIX_HTTP_LOG_FORMAT, LOG_FORMATS[format])
        fd = -1 if file is None else fileno(file)
        raw.six_http_log_to(self, fd, prefix)
        return self
