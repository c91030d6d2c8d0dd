"""Streams and servers, awaited and as emitters."""

import asyncio
import errno
import random
import socket

import pytest

import sixphase
from sixphase import net


async def echo(stream):
    async for chunk in stream:
        await stream.send(chunk)


@pytest.mark.parametrize("host", ["127.0.0.1", "::1"])
def test_echo_of_many_megabytes_arrives_whole(host):
    payload = random.Random(1).randbytes(8 << 20)

    async def main():
        async with net.create_server(echo).listen(0, host) as server:
            assert server.address[0] == host
            async with net.connect(*server.address) as client:
                assert client.remote_address == server.address
                reading = asyncio.create_task(client.read_all())
                for start in range(0, len(payload), 100_000):
                    await client.send(payload[start : start + 100_000])
                client.end()
                return await reading

    assert sixphase.run(main()) == payload


def test_plain_script_runs_until_nothing_is_left(tmp_path):
    path = str(tmp_path / "socket")
    events = []
    server = net.create_server(lambda stream: stream.resume().end("hello")).listen_unix(path)

    @server.on("listening")
    def dial(*_):
        client = net.connect_unix(path)
        client.on("connect", lambda: events.append("connect"))
        client.on("data", events.append)
        client.on("end", client.end)
        client.on("close", events.append).on("close", lambda _: server.stop())

    sixphase.run()
    assert events == ["connect", b"hello", False]


def test_handler_that_returns_its_stream_keeps_the_connection():
    async def main():
        server = net.create_server(lambda stream: stream.on("data", stream.write))
        async with server.listen(), net.connect(*server.address) as client:
            for word in (b"one", b"two"):
                await client.send(word)
                assert await client.read() == word

    sixphase.run(main())


def test_refused_connection_raises_the_builtin_error():
    async def main(port):
        with pytest.raises(ConnectionRefusedError) as caught:
            await net.connect("127.0.0.1", port)
        assert (caught.value.errno, caught.value.code) == (errno.ECONNREFUSED, "ECONNREFUSED")
        assert f"127.0.0.1:{port}" in str(caught.value)

    with socket.socket() as bound:
        bound.bind(("127.0.0.1", 0))
        sixphase.run(main(bound.getsockname()[1]))


def test_error_that_nobody_listens_to_ends_the_run():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        net.Server().listen(taken.getsockname()[1])
        with pytest.raises(OSError, match=r"cannot listen on 127.0.0.1:\d+: address in use"):
            sixphase.run()


def test_awaiting_a_listen_raises_its_error():
    async def main(port):
        with pytest.raises(OSError, match="address in use"):
            await net.Server().listen(port)

    with socket.create_server(("127.0.0.1", 0)) as taken:
        sixphase.run(main(taken.getsockname()[1]))


def test_listeners_of_a_connection_get_the_same_stream():
    async def main():
        seen = []
        async with net.Server().listen() as server:
            server.on("connection", seen.append)
            accepted = server.wait_for("connection")
            async with net.connect(*server.address) as client:
                (stream,) = await accepted
                assert seen[0] is stream
                assert stream.remote_address == client.local_address

    sixphase.run(main())


def test_sender_waits_for_a_reader_that_does_not_read():
    async def main():
        left, right = socket.socketpair()
        with left, right:
            writer, reader = net.Stream.open(left), net.Stream.open(right)
        assert writer.write(b"x")
        assert not writer.write(bytes(4 << 20))
        draining = asyncio.create_task(writer.drain())
        await reader.read_exactly(1)
        assert not draining.done()
        assert writer.queued > 1 << 20
        await reader.read_exactly(4 << 20)
        await draining

    sixphase.run(main())


def test_lines_and_exact_reads_keep_their_limits():
    async def main():
        writer, reader = net.Stream.pair()
        writer.end("one\ntwo is long\nrest")
        assert await reader.read_line() == b"one\n"
        with pytest.raises(sixphase.Error, match="longer than 5 bytes"):
            await reader.read_line(5)
        with pytest.raises(sixphase.Error, match="more than 3 bytes"):
            await reader.read_all(3)
        assert await reader.read_line() == b"two is long\n"
        with pytest.raises(asyncio.IncompleteReadError) as caught:
            await reader.read_exactly(10)
        assert caught.value.partial == b"rest"
        assert await reader.read() == b""

    sixphase.run(main())


def test_aclose_raises_if_the_queue_could_not_be_sent():
    async def main():
        left, right = socket.socketpair()
        with left, right:
            stream = net.Stream.open(left)
        with pytest.raises(BrokenPipeError):
            async with stream:
                stream.write(b"lost")

    sixphase.run(main())


def test_closing_wakes_a_waiting_reader():
    async def main():
        _, stream = net.Stream.pair()
        reading = asyncio.create_task(stream.read())
        await asyncio.sleep(0)
        with pytest.raises(RuntimeError, match="already reading"):
            await stream.read()
        stream.close()
        with pytest.raises(sixphase.Error, match="closed"):
            await reading

    sixphase.run(main())


def test_failing_handler_loses_only_its_own_connection(caplog):
    async def handle(stream):
        await stream.send(str(1 // int(await stream.read_line())))

    async def ask(address, text):
        async with net.connect(*address) as client:
            await client.send(text)
            return await client.read_all()

    async def main():
        async with net.create_server(handle).listen() as server:
            return [await ask(server.address, text) for text in ("0\n", "1\n")]

    assert sixphase.run(main()) == [b"", b"1"]
    assert caplog.text.count("ZeroDivisionError") == 1


def test_foreign_loop_gets_a_clear_error():
    async def main():
        net.Server()

    with pytest.raises(RuntimeError, match=r"needs sixphase's event loop.*sixphase.run\(main"):
        asyncio.run(main())
