"""TLS for servers and clients, over any stream."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, TypedDict, TypeVar

from sixphase import _raw as raw
from sixphase import net
from sixphase.errors import Error, from_status
from sixphase.stream import Stream
from sixphase.timers import nanoseconds

if TYPE_CHECKING:
    from _typeshed import StrOrBytesPath
    from typing_extensions import Self, Unpack

__all__ = ["ClientContext", "ServerContext", "Session", "connect", "create_server", "session"]

Version = Literal["1.2", "1.3"]
Verify = Literal["none", "optional", "required"]

_T = TypeVar("_T")
_VERSIONS = {"1.2": 12, "1.3": 13}
_VERIFY = {
    "none": raw.SIX_VERIFY_NONE,
    "optional": raw.SIX_VERIFY_OPTIONAL,
    "required": raw.SIX_VERIFY_REQUIRED,
}


class Settings(TypedDict, total=False):
    """docs/tls.md has the defaults."""

    trust: StrOrBytesPath | None
    verify: Verify | None
    protocols: Iterable[str] | None
    ciphers: str | None
    min_version: Version | None
    max_version: Version | None
    handshake_timeout: float | None
    allow_truncation: bool | None


def _choose(name: str, value: str, choices: dict[str, _T]) -> _T:
    if value not in choices:
        raise ValueError(f"{name} is one of {', '.join(map(repr, choices))}, not {value!r}")
    return choices[value]


def _join(protocols: Iterable[str]) -> str | None:
    names = list(protocols)
    if isinstance(protocols, str) or any("," in name for name in names):
        raise ValueError(f"protocols is a list of names without commas, not {protocols!r}")
    return ",".join(names) if names else None


class _Context:
    """Certificates and settings. It needs no loop, and threads may share it."""

    _side: int

    def __init__(
        self,
        certificate: StrOrBytesPath | None = None,
        key: StrOrBytesPath | None = None,
        password: str | bytes | None = None,
        **settings: Unpack[Settings],
    ) -> None:
        """`certificate`, `key` and `trust` are paths of PEM files, or the PEM text itself."""
        for name in settings.keys() - Settings.__annotations__.keys():
            raise TypeError(f"a TLS context has no setting {name!r}")
        self._handle = raw.six_tls_new(self._side)
        self._configure(settings)
        if certificate is not None:
            self.add_certificate(certificate, key, password)
        elif key is not None or password is not None:
            raise ValueError("a key or a password needs a certificate")

    def _configure(self, settings: Settings) -> None:
        number = functools.partial(raw.six_tls_set, self._handle)
        text = functools.partial(raw.six_tls_set_text, self._handle)
        if (trust := settings.get("trust")) is not None:
            text(raw.SIX_TLS_TRUST, trust)
            number(raw.SIX_TLS_VERIFY, raw.SIX_VERIFY_REQUIRED)
        if (verify := settings.get("verify")) is not None:
            number(raw.SIX_TLS_VERIFY, _choose("verify", verify, _VERIFY))
        text(raw.SIX_TLS_PROTOCOLS, _join(settings.get("protocols") or ()))
        text(raw.SIX_TLS_CIPHERS, settings.get("ciphers"))
        oldest = _choose("min_version", settings.get("min_version") or "1.2", _VERSIONS)
        newest = _choose("max_version", settings.get("max_version") or "1.3", _VERSIONS)
        if oldest > newest:
            raise ValueError("min_version is above max_version")
        number(raw.SIX_TLS_MIN_VERSION, oldest)
        number(raw.SIX_TLS_MAX_VERSION, newest)
        if (timeout := settings.get("handshake_timeout")) is not None:
            if not timeout >= 0:
                raise ValueError(f"handshake_timeout is a number from 0 up, not {timeout!r}")
            number(raw.SIX_TLS_HANDSHAKE_TIMEOUT_NS, nanoseconds(timeout))
        number(raw.SIX_TLS_ALLOW_TRUNCATION, bool(settings.get("allow_truncation")))

    def add_certificate(
        self,
        certificate: StrOrBytesPath,
        key: StrOrBytesPath | None = None,
        password: str | bytes | None = None,
    ) -> Self:
        """Adds a chain and its key. A server picks one by the name that the client asks for."""
        raw.six_tls_add_certificate(self._handle, certificate, key, password)
        return self

    def reload(self) -> None:
        """Reads all files again. If one is wrong it raises, and the old ones stay in use."""
        raw.six_tls_reload(self._handle)

    def _wrap(self, stream: Stream, host: str | None) -> Stream:
        # What came before the handshake must not pass for something that came after it.
        if stream._buffer:
            raise from_status(raw.SIX_ESTATE, "cannot start TLS: the stream has unread data")
        return Stream._connecting(raw.six_tls_wrap(self._handle, stream, host))


class ServerContext(_Context):
    """A server's certificates and settings. With `trust`, it requires clients' certificates."""

    _side = raw.SIX_TLS_SERVER

    def wrap(self, stream: Stream) -> Stream:
        """Starts TLS over a stream, which the new one takes over. Await that for the handshake."""
        return self._wrap(stream, None)


class ClientContext(_Context):
    """A client's settings. It verifies servers against `trust`, or the system's authorities."""

    _side = raw.SIX_TLS_CLIENT

    def wrap(self, stream: Stream, host: str) -> Stream:
        """As a server's `wrap`. The peer's certificate must be for `host`."""
        return self._wrap(stream, host)


@dataclass(frozen=True)
class Session:
    """What a handshake settled."""

    version: str
    cipher: str
    #: The name that ALPN chose.
    protocol: str | None
    #: The name that the client asked for.
    server_name: str | None
    peer_subject: str | None
    #: As PEM.
    peer_certificate: str | None
    resumed: bool

    @classmethod
    def _of(cls, ask: Callable[..., bytes], *subject: object) -> Self | None:
        def fact(number: int) -> str:
            return ask(*subject, number).decode(errors="replace")

        try:
            version = fact(raw.SIX_TLS_INFO_VERSION)
        except Error as error:
            if error.status in (raw.SIX_ENOTSUP, raw.SIX_ENOTCONN, raw.SIX_ECLOSED):
                return None
            raise
        return cls(
            version,
            fact(raw.SIX_TLS_INFO_CIPHER),
            fact(raw.SIX_TLS_INFO_PROTOCOL) or None,
            fact(raw.SIX_TLS_INFO_SERVER_NAME) or None,
            fact(raw.SIX_TLS_INFO_PEER_SUBJECT) or None,
            fact(raw.SIX_TLS_INFO_PEER_CERTIFICATE) or None,
            bool(fact(raw.SIX_TLS_INFO_RESUMED)),
        )


def session(stream: Stream) -> Session | None:
    """Describes a stream's TLS. None without TLS, before the handshake, or once it is closed."""
    return Session._of(raw.six_tls_info, stream)


@functools.cache
def _usual_context() -> ClientContext:
    return ClientContext()


def connect(
    host: str, port: int, context: ClientContext | None = None, *, server_name: str | None = None
) -> Stream:
    """Starts a connection whose certificate must be for `server_name`, or else for `host`."""
    plain = net.connect(host, port)
    try:
        return (context or _usual_context()).wrap(
            plain, host if server_name is None else server_name
        )
    except BaseException:
        plain.close()
        raise


def create_server(
    context: ServerContext, handler: Callable[[Stream], object] | None = None
) -> net.Server:
    """As `net.create_server`. The handler gets each stream after its handshake."""
    server = net.create_server(handler)
    try:
        return server.use_tls(context)
    except BaseException:
        server.close()
        raise
