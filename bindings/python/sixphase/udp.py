"""UDP sockets, as emitters and as awaitables."""

from __future__ import annotations

import asyncio
import collections
from typing import TYPE_CHECKING

from sixphase import _native
from sixphase import _raw as raw
from sixphase._resource import Resource, fileno
from sixphase._running import get_loop
from sixphase.errors import Error, from_status
from sixphase.stream import Address, as_address

if TYPE_CHECKING:
    from _typeshed import FileDescriptorLike, ReadableBuffer
    from typing_extensions import Self

__all__ = ["Socket", "bind"]

# Past this many that nobody has taken, datagrams wait in the kernel.
_BACKLOG = 64


def _explained(error: Error, operation: str, host: str | None, port: int) -> Error:
    subject = "the peer" if host is None else host if port < 0 else f"{host}:{port}"
    reason = "the host must be an IP address" if error.status == raw.SIX_ENOTFOUND else error
    return from_status(error.status, f"cannot {operation} {subject}: {reason}", subject)


def _split(address: Address | None) -> tuple[str | None, int]:
    return address if isinstance(address, tuple) else (address, -1)


class Socket(Resource, kind="udp"):
    """A datagram socket. It emits "message" (data, host, port), "drain", "error" and "close".

    Once `receive` has been called, it raises the socket's errors, which then need no listener.
    """

    def __init__(self, handle: _native.Object) -> None:
        super().__init__(handle)
        self._inbox: collections.deque[tuple[bytes, Address] | BaseException] = collections.deque()
        self._arrived: asyncio.Event | None = None
        self._full = False
        self._add("drain", self._drained, 0)

    @classmethod
    def open(cls, file: FileDescriptorLike) -> Self:
        """Makes one from a duplicate of a datagram socket."""
        return cls(raw.six_udp_open(get_loop(), fileno(file)))

    @property
    def local_address(self) -> Address:
        return as_address(*raw.six_udp_address(self, raw.SIX_LOCAL))

    @property
    def remote_address(self) -> Address:
        """The peer that `connect` set."""
        return as_address(*raw.six_udp_address(self, raw.SIX_REMOTE))

    @property
    def queued(self) -> int:
        """How many bytes wait to be sent."""
        return 0 if self.closed else raw.six_udp_queued(self)

    def connect(self, address: Address) -> Self:
        """Sets the only peer that it receives from, and that it sends to by default."""
        try:
            raw.six_udp_connect(self, *_split(address))
        except Error as error:
            raise _explained(error, "connect to", *_split(address)) from None
        return self

    def write(self, data: ReadableBuffer | str, address: Address | None = None) -> bool:
        """Sends or queues one datagram. False means: wait for "drain" before sending more."""
        try:
            self._full = raw.six_udp_send(self, data, *_split(address)) == raw.SIX_FULL
        except Error as error:
            raise _explained(error, "send to", *_split(address)) from None
        return not self._full

    async def send(self, data: ReadableBuffer | str, address: Address | None = None) -> None:
        """Sends one datagram, and waits until the kernel has taken it."""
        self.write(data, address)
        while self._full:
            await self._next("drain")

    async def receive(self) -> tuple[bytes, Address]:
        """Returns the next datagram and its sender."""
        if self._arrived is None and not self.closed:
            self._arrived = arrived = asyncio.Event()
            self._add("error", self._keep, 0)
            self._add("close", lambda _: arrived.set(), 0)
            self._add("message", lambda data, *sender: self._keep((data, as_address(*sender))), 0)
        while not self._inbox:
            if self.closed or self._arrived is None:
                raise from_status(raw.SIX_ECLOSED, "the socket was closed")
            self._arrived.clear()
            self.resume()
            await self._arrived.wait()
        item = self._inbox.popleft()
        if isinstance(item, BaseException):
            raise item
        return item

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> tuple[bytes, Address]:
        try:
            return await self.receive()
        except Error as error:
            if error.status == raw.SIX_ECLOSED:
                raise StopAsyncIteration from None
            raise

    def pause(self) -> Self:
        """Stops "message" events. The kernel drops what does not fit in its buffer meanwhile."""
        if not self.closed:
            raw.six_udp_pause(self)
        return self

    def resume(self) -> Self:
        """Starts or restarts "message" events. The first "message" listener starts them too."""
        if not self.closed:
            raw.six_udp_resume(self)
        return self

    def configure(
        self,
        *,
        broadcast: bool | None = None,
        ttl: int | None = None,
        multicast_ttl: int | None = None,
        multicast_loop: bool | None = None,
        multicast_interface: str | None = None,
        receive_buffer: int | None = None,
        send_buffer: int | None = None,
    ) -> Self:
        """Changes the settings that are given. An interface has a name such as "eth0"."""
        settings = {
            raw.SIX_UDP_BROADCAST: broadcast,
            raw.SIX_UDP_TTL: ttl,
            raw.SIX_UDP_MULTICAST_TTL: multicast_ttl,
            raw.SIX_UDP_MULTICAST_LOOP: multicast_loop,
            raw.SIX_UDP_RECEIVE_BUFFER: receive_buffer,
            raw.SIX_UDP_SEND_BUFFER: send_buffer,
        }
        for setting, value in settings.items():
            if value is not None:
                raw.six_udp_set(self, setting, value)
        if multicast_interface is not None:
            raw.six_udp_set_multicast_interface(self, multicast_interface)
        return self

    def join(self, group: str, interface: str | None = None) -> Self:
        """Joins a multicast group."""
        raw.six_udp_set_membership(self, group, interface, True)
        return self

    def leave(self, group: str, interface: str | None = None) -> Self:
        raw.six_udp_set_membership(self, group, interface, False)
        return self

    def _drained(self) -> None:
        self._full = False

    def _keep(self, item: tuple[bytes, Address] | BaseException) -> None:
        self._inbox.append(item)
        if len(self._inbox) >= _BACKLOG:
            self.pause()
        if self._arrived is not None:
            self._arrived.set()


def bind(
    port: int = 0,
    host: str = "127.0.0.1",
    *,
    reuse_address: bool = False,
    reuse_port: bool = False,
    ipv6_only: bool = False,
) -> Socket:
    """Makes a socket on an IP address. To reach other machines, bind to "0.0.0.0" or "::"."""
    flags = (
        reuse_address * raw.SIX_UDP_REUSE_ADDRESS
        | reuse_port * raw.SIX_UDP_REUSE_PORT
        | ipv6_only * raw.SIX_UDP_IPV6_ONLY
    )
    try:
        return Socket(raw.six_udp_new(get_loop(), host, port, flags))
    except Error as error:
        raise _explained(error, "bind to", host, port) from None
