"""UDP sockets."""

import asyncio
import errno
import socket

import pytest

import sixphase
from sixphase import udp


@pytest.mark.parametrize("host", ["127.0.0.1", "::1"])
def test_request_and_reply(host):
    async def main():
        with udp.bind(host=host) as server, udp.bind(host=host) as client:
            server.on("message", lambda data, *sender: server.write(data.upper(), sender))
            client.connect(server.local_address)
            for word in (b"hello", b""):
                await client.send(word)
                assert await client.receive() == (word.upper(), client.remote_address)

    sixphase.run(main())


@pytest.mark.parametrize(
    ("zone", "code"),
    [("lo", errno.EADDRNOTAVAIL), ("1", errno.EADDRNOTAVAIL), ("none-such", errno.ENODEV)],
)
def test_a_zone_is_the_name_or_the_number_of_an_interface(zone, code):
    async def main():
        with pytest.raises(OSError, match="fe80::6") as raised:
            udp.bind(host=f"fe80::6%{zone}")
        return raised.value.errno

    assert sixphase.run(main()) == code


def test_iteration_keeps_order_past_the_backlog_and_ends_at_close():
    async def main():
        with udp.bind() as server, udp.bind() as client:
            for number in range(150):
                client.write(bytes([number]), server.local_address)
            seen = []
            async for data, _ in server:
                seen.append(data[0])
                await asyncio.sleep(0)
                if len(seen) == 150:
                    sixphase.set_immediate(server.close)
            return seen

    assert sixphase.run(main()) == list(range(150))


def test_send_waits_while_the_kernel_is_full():
    async def main():
        ends = socket.socketpair(type=socket.SOCK_DGRAM)
        with ends[0], ends[1], udp.Socket.open(ends[0]) as a, udp.Socket.open(ends[1]) as b:
            count = 1
            while a.write(b"x" * 1000):
                count += 1
            assert a.queued == 1000
            sending = asyncio.create_task(a.send(b"last"))
            for _ in range(count):
                assert (await b.receive())[0] == b"x" * 1000
            assert (await b.receive())[0] == b"last"
            await sending
            assert a.queued == 0

    sixphase.run(main())


def test_a_refusal_is_raised_and_the_socket_lives():
    async def main():
        # A socket that is connected elsewhere keeps its port, and refuses everyone else.
        with udp.bind() as deaf, udp.bind() as client:
            deaf.connect(deaf.local_address)
            await client.connect(deaf.local_address).send(b"anyone?")
            with pytest.raises(ConnectionRefusedError, match=r"127\.0\.0\.1"):
                await client.receive()
            assert not client.closed

    sixphase.run(main())


def test_multicast_on_the_loopback_interface():
    async def main():
        with udp.bind(host="239.1.2.3") as member, udp.bind() as sender:
            member.join("239.1.2.3", "lo")
            sender.configure(multicast_interface="lo", multicast_ttl=0)
            await sender.send(b"all", member.local_address)
            assert await member.receive() == (b"all", sender.local_address)
            member.leave("239.1.2.3", "lo")

    sixphase.run(main())


def test_errors_name_the_address():
    async def main():
        with udp.bind() as first:
            host, port = first.local_address
            with pytest.raises(OSError, match=f"cannot bind to {host}:{port}: address in use"):
                udp.bind(port)
            with pytest.raises(socket.gaierror, match="must be an IP address"):
                first.write(b"", ("localhost", port))
            with pytest.raises(OSError) as raised:
                first.write(bytes(70_000), (host, port))
            assert raised.value.errno == errno.EMSGSIZE
            with pytest.raises(ValueError):
                first.configure(ttl=256)

    sixphase.run(main())
