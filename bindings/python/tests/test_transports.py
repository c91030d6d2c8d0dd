"""The loop's socket transports, plain and under TLS."""

import asyncio
import contextlib
import gc
import os
import random
import select
import socket
import struct
import sys

import pytest

import sixphase
from sixphase._tls import TlsProtocol


class Recorder(asyncio.Protocol):
    def __init__(self):
        self.data = bytearray()
        self.calls = []
        self.lost = asyncio.get_running_loop().create_future()

    def connection_made(self, transport):
        self.transport = transport

    def data_received(self, data):
        self.data += data

    def pause_writing(self):
        self.calls.append("pause")

    def resume_writing(self):
        self.calls.append("resume")

    def connection_lost(self, error):
        self.lost.set_result(error)


@contextlib.asynccontextmanager
async def connected(factory=Recorder):
    """Gives a protocol on a transport, and the plain socket at the other end."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        loop = asyncio.get_running_loop()
        transport, protocol = await loop.create_connection(factory, *listener.getsockname())
        with listener.accept()[0] as peer, contextlib.closing(transport):
            yield protocol, peer


def read_to_the_end(peer):
    with peer.makefile("rb") as file:
        return file.read()


def descriptors():
    return len(os.listdir("/proc/self/fd"))


def test_write_has_left_when_it_returns_even_before_an_abort():
    async def main():
        async with connected() as (protocol, peer):
            protocol.transport.writelines([b"a", bytearray(b"b"), memoryview(b"c")])
            assert peer.recv(10) == b"abc"
            protocol.transport.write(b"last")
            protocol.transport.abort()
            assert await protocol.lost is None
            assert read_to_the_end(peer) == b"last"

    sixphase.run(main())


ENDINGS = {
    "close": lambda transport: transport.close(),
    "abort": lambda transport: transport.abort(),
    "write_eof": lambda transport: transport.write_eof(),
    "size": lambda transport: transport.get_write_buffer_size(),
    "limits": lambda transport: transport.set_write_buffer_limits(0),
    "shutdown": lambda transport: transport.get_extra_info("socket").shutdown(socket.SHUT_WR),
    "more": lambda transport: transport.write(bytes(16 * 1024)),
}


@pytest.mark.parametrize("ending", [*ENDINGS, "turn"])
def test_write_that_a_busy_turn_keeps_back_leaves_before_anything_could_miss_it(ending):
    async def main():
        async with connected() as (first, _), connected() as (second, peer):
            first.transport.write(b"first")
            second.transport.write(b"held")
            assert not select.select([peer], [], [], 0)[0]
            if ending == "turn":
                await asyncio.sleep(0)
            else:
                assert not ENDINGS[ending](second.transport)
            assert peer.recv(4) == b"held"

    sixphase.run(main())


def test_write_that_is_kept_back_leaves_when_an_exit_cuts_the_turn_short(loop):
    (near, far), (other, other_far) = socket.socketpair(), socket.socketpair()
    transports = [
        loop.run_until_complete(loop.create_connection(asyncio.Protocol, sock=sock))[0]
        for sock in (other, near)
    ]
    for transport in transports:
        loop.call_soon(transport.write, b"last words")
    loop.call_soon(sys.exit)
    with far, other_far:
        with pytest.raises(SystemExit):
            loop.run_forever()
        assert far.recv(99, socket.MSG_DONTWAIT) == b"last words"
        for transport in transports:
            transport.close()
        loop.run_until_complete(asyncio.sleep(0))


def test_small_writes_in_busy_turns_still_pause_a_protocol_and_all_arrive():
    async def main():
        async with connected() as (first, _), connected() as (second, peer):
            count = 0
            while not second.calls:
                first.transport.write(b"")
                for _ in range(10):
                    second.transport.write(b"%999d\n" % count)
                    count += 1
                await asyncio.sleep(0)
            assert second.calls == ["pause"]
            assert second.transport.get_write_buffer_size() < 80_000
            second.transport.close()
            lines = (await asyncio.to_thread(read_to_the_end, peer)).split()
            assert list(map(int, lines)) == list(range(count))

    sixphase.run(main())


@pytest.mark.parametrize("end", ["close", "write_eof"])
def test_full_buffer_pauses_the_protocol_and_is_sent_before_the_end(end):
    payload = random.Random(2).randbytes(16 << 20)

    async def main():
        async with connected() as (protocol, peer):
            protocol.transport.write(payload)
            assert protocol.calls == ["pause"]
            assert protocol.transport.get_write_buffer_size() > 1 << 20
            getattr(protocol.transport, end)()
            assert await asyncio.to_thread(read_to_the_end, peer) == payload
            assert protocol.calls == ["pause", "resume"]

    sixphase.run(main())


@pytest.mark.parametrize("reading", [True, False])
def test_reset_reaches_connection_lost(reading):
    async def main():
        async with connected() as (protocol, peer):
            if not reading:
                protocol.transport.pause_reading()
            peer.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            peer.close()
            while not reading and not protocol.transport.is_closing():
                protocol.transport.write(b"x")
            assert isinstance(await protocol.lost, ConnectionResetError)
            assert protocol.transport.get_extra_info("socket").fileno() == -1

    sixphase.run(main())


def test_callbacks_that_are_ready_go_before_data_and_can_hold_it_back():
    async def main():
        async with connected() as (protocol, peer):
            await asyncio.sleep(0.001)
            peer.send(b"first")
            select.select([protocol.transport.get_extra_info("socket")], [], [])
            await asyncio.sleep(0)
            protocol.transport.pause_reading()
            peer.send(b" second")
            peer.close()
            await asyncio.sleep(0.001)
            assert protocol.data == b""
            protocol.transport.resume_reading()
            await protocol.lost
            assert protocol.data == b"first second"

    sixphase.run(main())


def test_failing_protocol_loses_its_connection_only(caplog):
    class Failing(Recorder):
        def data_received(self, data):
            raise LookupError(data)

    async def main():
        async with connected(Failing) as (protocol, peer):
            peer.send(b"x")
            assert isinstance(await protocol.lost, LookupError)

    sixphase.run(main())
    assert "protocol.data_received() call failed" in caplog.text


def test_buffered_protocol_that_keeps_pausing_misses_nothing():
    payload = random.Random(3).randbytes(300_000)

    class Sipper(Recorder, asyncio.BufferedProtocol):
        buffer = bytearray(777)

        def get_buffer(self, _):
            assert self.transport.is_reading()
            return self.buffer

        def buffer_updated(self, size):
            self.data += self.buffer[:size]
            self.transport.pause_reading()
            if len(self.data) % 3:
                self.transport.resume_reading()
            else:
                asyncio.get_running_loop().call_soon(self.transport.resume_reading)

    async def main():
        async with connected(Sipper) as (protocol, peer):
            await asyncio.to_thread(peer.sendall, payload)
            peer.close()
            assert await protocol.lost is None
            assert protocol.data == payload

    sixphase.run(main())


def test_connection_costs_one_descriptor_and_a_given_socket_stays_usable():
    async def main():
        before = descriptors()
        async with connected():
            assert descriptors() == before + 3  # with the listener and the peer
        left, right = socket.socketpair()
        with right:
            transport, protocol = await asyncio.get_running_loop().create_connection(
                Recorder, sock=left
            )
            assert left.getsockname() == ""
            transport.close()
            await protocol.lost
            assert left.fileno() == -1
        assert descriptors() == before

    gc.collect()
    sixphase.run(main())


@pytest.mark.parametrize("secure", [False, True])
def test_connect_cancelled_at_any_point_closes_each_descriptor_once(secure, tls):
    async def main():
        loop = asyncio.get_running_loop()
        server = await loop.create_server(Recorder, "127.0.0.1", ssl=tls.server if secure else None)
        address, before, bystanders = server.sockets[0].getsockname(), descriptors(), []
        for turns in range(30):
            connecting = asyncio.create_task(
                loop.create_connection(Recorder, *address, ssl=tls.client if secure else None)
            )
            for _ in range(turns):
                await asyncio.sleep(0)
            connecting.cancel()
            with contextlib.suppress(asyncio.CancelledError):
                (await connecting)[0].close()
            # A second close of a freed number would hit one of these.
            bystanders.append(os.open(os.devnull, os.O_RDONLY))
        while descriptors() > before + len(bystanders):
            await asyncio.sleep(0.001)
        del connecting
        gc.collect()
        for fd in bystanders:
            assert os.readlink(f"/proc/self/fd/{fd}") == os.devnull
            os.close(fd)
        server.close()

    gc.collect()
    sixphase.run(main())


@pytest.mark.parametrize("upgraded", [False, True])
def test_tls_carries_writes_of_any_size_both_ways(tls, upgraded):
    chance = random.Random(4)
    sizes = [1, 16383, 16384, 16385, 3 << 20, *(chance.randrange(40_000) for _ in range(200))]
    pieces = [chance.randbytes(size) for size in sizes]

    async def echo(reader, writer):
        while data := await reader.read(chance.randrange(1, 50_000)):
            writer.write(data)
            await writer.drain()
        writer.close()

    async def main():
        async with await asyncio.start_server(echo, "127.0.0.1", ssl=tls.server) as server:
            address = server.sockets[0].getsockname()
            first = None if upgraded else tls.client
            reader, writer = await asyncio.open_connection(*address, ssl=first)
            if upgraded:
                writer._transport = await asyncio.get_running_loop().start_tls(
                    writer.transport, writer._protocol, tls.client, server_hostname="127.0.0.1"
                )
            assert type(writer.transport._ssl_protocol) is TlsProtocol
            reading = asyncio.create_task(reader.readexactly(sum(sizes)))
            for piece in pieces:
                writer.write(piece)
                await writer.drain()
            assert await reading == b"".join(pieces)
            writer.close()
            await writer.wait_closed()

    sixphase.run(main())


def test_tls_protocol_that_fails_loses_its_connection_with_that_error(tls):
    class Failing(asyncio.Protocol):
        def __init__(self, lost):
            self.lost = lost

        def data_received(self, data):
            raise KeyError(data)

        def connection_lost(self, error):
            self.lost.set_result(error)

    async def main():
        loop = asyncio.get_running_loop()
        lost, reported = loop.create_future(), []
        loop.set_exception_handler(lambda _, context: reported.append(context["exception"]))
        server = await loop.create_server(lambda: Failing(lost), "127.0.0.1", ssl=tls.server)
        _, writer = await asyncio.open_connection(*server.sockets[0].getsockname(), ssl=tls.client)
        with pytest.raises(TypeError, match="bytes-like"):
            writer.write("text")
        assert writer.get_extra_info("missing", default=1) == 1
        writer.write(b"one record")
        error = await lost
        assert error.args == (b"one record",)
        assert reported == [error]
        writer.transport.abort()
        server.close()

    sixphase.run(main())


def test_extra_info_takes_its_default_by_position_or_name():
    async def main():
        with socket.create_server(("127.0.0.1", 0)) as listener:
            _, writer = await asyncio.open_connection(*listener.getsockname())
            ask = writer.transport.get_extra_info
            assert ask("peername") == ask(name="peername") == listener.getsockname()
            assert (ask("other"), ask("other", 1), ask("other", default=2)) == (None, 1, 2)
            with pytest.raises(TypeError):
                ask()
            assert not writer.is_closing()
            writer.close()
            assert writer.is_closing()

    sixphase.run(main())
