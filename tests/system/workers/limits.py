"""Each case goes past one of the library's limits, and must be refused with its code."""

import asyncio
import contextlib
import functools
import itertools
import os
import resource
import socket
import sys
import threading
import zlib as python_zlib

import pytest
import trustme

import sixphase
from sixphase import (
    EventEmitter,
    cluster,
    crypto,
    dns,
    fs,
    http,
    net,
    pool,
    process,
    tls,
    udp,
    zlib,
)
from sixphase import _raw as raw
from sixphase.stream import Stream

KIB, MIB, GIB = 1 << 10, 1 << 20, 1 << 30
CASES = {}


def case(memory=256 * MIB):
    """Registers a case, with the cap on its process's memory."""
    return lambda function: CASES.setdefault(function.__name__, (function, memory))


@contextlib.contextmanager
def refused(code):
    try:
        yield
    except sixphase.Error as error:
        assert error.code == code, error
    else:
        raise AssertionError(f"no {code}")


def accepted(call, code="ELIMIT"):
    """Calls until it is refused, and returns how often it was not."""
    with refused(code):
        for count in itertools.count():  # noqa: B007
            call()
    return count


async def failures(calls):
    """Starts all the calls together, and returns the codes of those that fail at once."""
    tasks = [asyncio.ensure_future(call) for call in calls]
    await asyncio.sleep(0)
    codes = [task.exception().code for task in tasks if task.done()]
    for task in tasks:
        task.cancel()
    await asyncio.wait(tasks)
    return codes


@case(GIB)
async def ticks():
    assert accepted(functools.partial(raw.six_next_tick, sixphase.get_loop(), int)) == 1 << 24
    os._exit(0)


@case(2 * GIB)
async def posts():
    assert accepted(functools.partial(raw.six_loop_post, sixphase.get_loop(), int)) == 1 << 24
    os._exit(0)


@case()
async def nested_emits():
    emitter, depths = EventEmitter(), []
    sys.setrecursionlimit(10_000)
    emitter.on("again", lambda depth: (depths.append(depth), emitter.emit("again", depth + 1)))
    with refused("ELIMIT"):
        emitter.emit("again", 1)
    assert depths[-1] == 1000


@case(3 * GIB)
async def a_streams_queue():
    ours, _theirs = socket.socketpair()
    with Stream.open(ours) as stream:
        block = bytes(16 * MIB)
        assert accepted(lambda: stream.write(block)) in (64, 65)


@case()
async def an_endless_line_or_stream():
    for read in (Stream.read_line, Stream.read_all):
        with fs.read_stream("/dev/zero") as stream, refused("ELIMIT"):
            await read(stream)


@case()
async def a_datagram():
    with udp.bind() as sender:
        await sender.send(bytes(65507), sender.local_address)
        with refused("EMSGSIZE"):
            await sender.send(bytes(65508), sender.local_address)


@case(512 * MIB)
async def the_pools_size_and_queue():
    with pytest.raises(ValueError, match="1024"):
        pool.current().size = 1025
    pool.current().size = 1
    started, done = threading.Event(), threading.Event()
    first = asyncio.ensure_future(pool.run(lambda: (started.set(), done.wait())))
    await asyncio.to_thread(started.wait)
    assert await failures(pool.run(int) for _ in range(65536 + 3)) == ["ELIMIT"] * 3
    done.set()
    await first


@case(512 * MIB)
async def operations_on_one_file():
    async with fs.open("/dev/zero") as file:
        assert set(await failures(file.read(1) for _ in range(65536 + 3))) == {"ELIMIT"}


@case()
async def a_whole_file():
    with open("sparse", "wb") as file:
        file.truncate(2 * GIB + 1)
    with refused("EFBIG"):
        await fs.read_file("sparse")
    with refused("EFBIG"):
        await fs.read_file("/dev/zero", max_size=MIB)


@case()
async def the_depth_of_a_removal():
    await fs.mkdir("d/" * 300, recursive=True)
    with refused("ELIMIT"):
        await fs.remove("d", recursive=True)
    await fs.remove("d/" * 100, recursive=True)


@case()
async def keys_and_random_bytes():
    with refused("ELIMIT"):
        await crypto.scrypt("a", "b", 32, n=1 << 30)
    for call in (
        lambda: crypto.scrypt("a", "b", MIB + 1),
        lambda: crypto.pbkdf2("a", "b", 1, MIB + 1, "sha256"),
        lambda: crypto.hkdf("a", "b", "", 255 * 32 + 1),
        lambda: crypto.hkdf("a", "b", bytes(KIB + 1), 32),
        lambda: crypto.random_bytes(GIB + 1),
    ):
        with pytest.raises(ValueError, match=r"MiB|KiB|GiB|255"):
            await call()


@case(768 * MIB)
async def inflating():
    with refused("ELIMIT"):
        await zlib.gunzip(python_zlib.compress(bytes(MIB), 9, 31) * 4096)


@case()
async def unanswered_queries_and_servers():
    with socket.socket(type=socket.SOCK_DGRAM) as silent:
        silent.bind(("127.0.0.1", 0))
        address = "{}:{}".format(*silent.getsockname())
        with dns.Resolver([address], timeout=600) as resolver:
            queries = (resolver.resolve(f"n{number}.test") for number in range(16384 + 3))
            assert await failures(queries) == ["ELIMIT"] * 3
        with pytest.raises(ValueError, match="16"):
            dns.Resolver([address] * 17)


@case()
async def messages_and_their_queue():
    async with process.spawn(["sleep", "600"], channel=True) as child:
        deep = functools.reduce(lambda inner, _: [inner], range(65), None)
        for message in (bytes(16 * MIB + 1), [None] * (MIB + 1), deep):
            with refused("EMSGSIZE"):
                child.channel.send(message)
        assert accepted(lambda: child.channel.send(bytes(MIB))) in (32, 33)
    async with process.spawn(["sleep", "600"], channel=True) as child:
        child.channel.send(bytes(MIB))
        assert accepted(lambda: child.channel.send(None, sys.stderr)) == 256


@case()
async def a_childs_output():
    with refused("ELIMIT"):
        await process.run(["cat", "/dev/zero"])


@case()
async def certificates():
    trustme.CA().issue_cert("a.test").private_key_and_cert_chain_pem.write_to_path("pem")
    context = tls.ServerContext("pem")
    assert accepted(lambda: context.add_certificate("pem")) == 1023
    with refused("EFBIG"):
        tls.ServerContext("/dev/zero")


@case()
async def mounts_proxies_and_common_headers():
    with http.create_server() as server:
        numbers = itertools.count()
        assert accepted(lambda: server.mount(f"/{next(numbers)}", ".")) == 64
        server.configure(trusted_proxies=["10.0.0.1"] * 1024)
        with refused("ELIMIT"):
            server.configure(trusted_proxies=["10.0.0.1"] * 1025)
        with refused("ELIMIT"):
            server.configure(common_headers={"x": "a" * 64 * KIB})


@case(3 * GIB)
async def a_responses_head_and_queue():
    done = asyncio.get_running_loop().create_future()
    server = http.create_server(lambda _, response: done.set_result(response))
    async with server.listen(0), net.connect(*server.address) as client:
        client.write("GET / HTTP/1.1\r\nHost: t\r\n\r\n")
        response = await done
        response.set_header("x", "a" * MIB)
        with refused("ELIMIT"):
            response.flush_headers()
        response.remove_header("x")
        block = bytes(16 * MIB)
        assert accepted(lambda: response.write(block)) in (64, 65)
        server.close()


@case()
async def slots():
    with pytest.raises(ValueError, match="1024"):
        cluster.Cluster(["false"], workers=1025)


LISTENER = """
import asyncio
import sixphase
from sixphase import cluster, net

async def main():
    own = cluster.worker_id()
    for count in range(300):
        try:
            await net.create_server().listen(0, f"127.{own}.{count // 200}.{count % 200 + 1}")
        except sixphase.Error as error:
            cluster.member().send([count, error.code])
            await asyncio.Future()

sixphase.run(main())
"""


@case()
async def a_workers_addresses():
    with cluster.Cluster([sys.executable, "-c", LISTENER], workers=1) as primary:
        assert (await primary.wait_for("message"))[1] == [256, "ELIMIT"]


@case()
async def a_clusters_addresses():
    resource.setrlimit(resource.RLIMIT_NOFILE, (4096, 4096))
    with cluster.Cluster([sys.executable, "-c", LISTENER], workers=5) as primary:
        told = asyncio.Queue()
        primary.on("message", lambda _, message: told.put_nowait(message))
        counts, codes = zip(*[await told.get() for _ in range(5)], strict=True)
        assert (sum(counts), set(codes)) == (1024, {"ELIMIT"}), (counts, codes)


if __name__ == "__main__":
    sixphase.run(CASES[sys.argv[1]][0]())
