"""Looking up names: through the system, or by asking name servers."""

from __future__ import annotations

import socket
from collections.abc import Callable, Iterable
from typing import Any, Literal, NamedTuple, overload

from sixphase import _raw as raw
from sixphase._jobs import perform
from sixphase._resource import Resource
from sixphase._running import get_loop
from sixphase.timers import nanoseconds

__all__ = ["Address", "Mx", "Name", "Resolver", "Srv", "Txt", "lookup", "resolve"]


class Address(NamedTuple):
    """An A or AAAA record."""

    address: str
    ttl: int


class Name(NamedTuple):
    """A CNAME, NS or PTR record."""

    name: str
    ttl: int


class Mx(NamedTuple):
    priority: int
    exchange: str
    ttl: int


class Srv(NamedTuple):
    priority: int
    weight: int
    port: int
    target: str
    ttl: int


class Txt(NamedTuple):
    strings: list[bytes]
    ttl: int

    @property
    def text(self) -> str:
        """The strings joined, as SPF and DKIM read them."""
        return b"".join(self.strings).decode(errors="replace")


_TYPES: dict[str, tuple[int, Callable[..., Any]]] = {
    "A": (raw.SIX_DNS_A, Address),
    "AAAA": (raw.SIX_DNS_AAAA, Address),
    "CNAME": (raw.SIX_DNS_CNAME, Name),
    "MX": (raw.SIX_DNS_MX, Mx),
    "NS": (raw.SIX_DNS_NS, Name),
    "PTR": (raw.SIX_DNS_PTR, Name),
    "SRV": (raw.SIX_DNS_SRV, Srv),
    "TXT": (raw.SIX_DNS_TXT, Txt),
}

_FAMILIES = {0: 0, 4: 4, 6: 6, socket.AF_INET: 4, socket.AF_INET6: 6}


def _ascii(name: str) -> str | bytes:
    return name if name.isascii() else name.encode("idna")


async def lookup(host: str, family: int = 0) -> list[str]:
    """Returns a host's addresses as other programs find them, the best first.

    `family` is 4 or 6, or `socket`'s constant for either, or 0 for both.
    """
    if family not in _FAMILIES:
        raise ValueError(f"family must be 4, 6 or 0, not {family!r}")
    rows = await perform(raw.six_dns_lookup, _ascii(host), _FAMILIES[family])
    return [address for address, _ in rows]


class Resolver(Resource):
    """Name servers and a timeout, to pass to `resolve`. Closing it ends its queries."""

    def __init__(self, servers: Iterable[str] | None = None, *, timeout: float | None = None):
        super().__init__(raw.six_resolver_new(get_loop()))
        try:
            self.set_servers(servers)
            if timeout is not None:
                self.set_timeout(timeout)
        except BaseException:
            self.close()
            raise

    def set_servers(self, servers: Iterable[str] | None) -> None:
        """Takes texts such as "10.0.0.1" and "[::1]:5353", or None for the system's servers."""
        text = servers if servers is None or isinstance(servers, str) else ",".join(servers)
        try:
            raw.six_resolver_set_servers(self, text)
        except ValueError:
            raise ValueError(
                f"servers must be 1 to 16 IP addresses, with or without ports, not {text!r}"
            ) from None

    def set_timeout(self, seconds: float) -> None:
        """Sets how long a query may take with all its retries."""
        if seconds <= 0:
            raise ValueError(f"the timeout must be more than 0 seconds, not {seconds}")
        raw.six_resolver_set_timeout(self, nanoseconds(seconds))

    async def resolve(self, name: str, type: str = "A") -> list[Any]:
        """As the function `resolve`, with this resolver."""
        return await resolve(name, type, resolver=self)


@overload
async def resolve(
    name: str, type: Literal["A", "AAAA"] = "A", *, resolver: Resolver | None = None
) -> list[Address]: ...
@overload
async def resolve(
    name: str, type: Literal["CNAME", "NS", "PTR"], *, resolver: Resolver | None = None
) -> list[Name]: ...
@overload
async def resolve(
    name: str, type: Literal["MX"], *, resolver: Resolver | None = None
) -> list[Mx]: ...
@overload
async def resolve(
    name: str, type: Literal["SRV"], *, resolver: Resolver | None = None
) -> list[Srv]: ...
@overload
async def resolve(
    name: str, type: Literal["TXT"], *, resolver: Resolver | None = None
) -> list[Txt]: ...
@overload
async def resolve(name: str, type: str, *, resolver: Resolver | None = None) -> list[Any]: ...
async def resolve(name: str, type: str = "A", *, resolver: Resolver | None = None) -> list[Any]:
    """Asks a name server for records. For "PTR", the name may be an IP address."""
    if type.upper() not in _TYPES:
        raise ValueError(f"the types are {', '.join(_TYPES)}, not {type!r}")
    number, record = _TYPES[type.upper()]
    rows = await perform(raw.six_dns_resolve, resolver, _ascii(name), number)
    return [record(*row) for row in rows]
