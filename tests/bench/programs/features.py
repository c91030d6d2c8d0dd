"""Python's side of features.c. usage: features.py sixphase|usual WORK SIZE LANES SUBJECT"""

import asyncio
import functools
import gzip
import hashlib
import os
import sys
import threading
import time
from pathlib import Path

OURS = sys.argv[1] == "sixphase"
WORK, SIZE, LANES, SUBJECT = sys.argv[2], int(sys.argv[3]), int(sys.argv[4]), sys.argv[5]
DATA = b"" if WORK == "resolve" else Path(SUBJECT).read_bytes()

if OURS:
    from sixphase import EventEmitter, crypto, dns, fs, net, pool, process, run, zlib
else:
    from pyee import EventEmitter
    from uvloop import run


def check(good):
    if not good:
        raise SystemExit("a wrong result")


def lanes(operation, good=lambda result: len(result) == SIZE):
    """Makes a work of an operation, which gets the number of its lane."""

    async def lane(number, count):
        for _ in range(count):
            check(good(await operation(number)))

    return lambda count: asyncio.gather(*(lane(number, count) for number in range(LANES)))


def either(ours, usual, *good):
    """`usual` blocks, so it goes to a thread."""
    hop = functools.partial(asyncio.get_running_loop().run_in_executor, None, usual)
    return lanes(ours if OURS else hop, *good)


async def emit():
    emitter, total = EventEmitter(), [0]
    for _ in range(SIZE):

        def listener(number):
            total[0] += number

        emitter.on("data", listener)

    async def work(count):
        total[0] = 0
        for _ in range(count):
            emitter.emit("data", 1)
        check(total[0] == count * SIZE)

    return work


async def timer():
    call_later = asyncio.get_running_loop().call_later
    for number in range(SIZE):
        call_later(100 + number * 7919 % 1000, sys.exit, 1)

    async def work(count):
        for number in range(count):
            call_later(600, sys.exit, 1).cancel()
            if number % 1000 == 0:
                await asyncio.sleep(0)

    return work


async def post():
    loop = asyncio.get_running_loop()

    async def work(count):
        calls, done = [], loop.create_future()

        def produce():
            for number in range(count):
                loop.call_soon_threadsafe(calls.append, number)
            loop.call_soon_threadsafe(done.set_result, None)

        threading.Thread(target=produce).start()
        await done
        check(len(calls) == count)

    return work


async def resolve():
    if OURS:
        ask = functools.partial(dns.Resolver([SUBJECT]).resolve, type="A")
        return lanes(lambda lane: ask(f"{lane}.{SIZE}.test."))
    import aiodns

    resolver = aiodns.DNSResolver([SUBJECT])
    return lanes(
        lambda lane: resolver.query_dns(f"{lane}.{SIZE}.test.", "A"),
        lambda result: len(result.answer) == SIZE,
    )


async def our_echo():
    async def serve(stream):
        async for data in stream:
            await stream.send(data)

    server = net.create_server(serve)
    await server.listen(port=0)
    streams = [await net.connect(*server.address[:2]) for _ in range(LANES)]

    def ask(lane):
        streams[lane].write(DATA)
        return streams[lane].read_exactly(SIZE)

    return lanes(ask)


async def usual_echo():
    async def serve(reader, writer):
        while data := await reader.read(1 << 16):
            writer.write(data)
            await writer.drain()

    address = (await asyncio.start_server(serve, "127.0.0.1", 0)).sockets[0].getsockname()
    streams = [await asyncio.open_connection(*address) for _ in range(LANES)]

    def ask(lane):
        streams[lane][1].write(DATA)
        return streams[lane][0].readexactly(SIZE)

    return lanes(ask)


async def child(_):
    if OURS:
        return (await process.run(["cat", SUBJECT])).stdout
    cat = await asyncio.create_subprocess_exec("cat", SUBJECT, stdout=asyncio.subprocess.PIPE)
    return (await cat.communicate())[0]


def is_key(result):
    return len(result) == 32


WORKS = {
    "emit": emit,
    "timer": timer,
    "post": post,
    "pool": lambda: either(lambda lane: pool.run(abs, lane), abs, lambda result: result >= 0),
    "read": lambda: either(lambda _: fs.read_file(SUBJECT), lambda _: Path(SUBJECT).read_bytes()),
    "write": lambda: either(
        lambda lane: fs.write_file(f"{SUBJECT}{lane}", DATA),
        lambda lane: Path(f"{SUBJECT}{lane}").write_bytes(DATA),
        lambda result: result in (None, SIZE),
    ),
    "hash": lambda: either(
        lambda _: crypto.hash(DATA), lambda _: hashlib.sha256(DATA).digest(), is_key
    ),
    "pbkdf2": lambda: either(
        lambda _: crypto.pbkdf2(b"password", b"salt", SIZE, 32, "sha256"),
        lambda _: hashlib.pbkdf2_hmac("sha256", b"password", b"salt", SIZE),
        is_key,
    ),
    "gzip": lambda: either(
        lambda _: zlib.gzip(DATA), lambda _: gzip.compress(DATA, 6), lambda got: len(got) < SIZE
    ),
    "resolve": resolve,
    "echo": our_echo if OURS else usual_echo,
    "child": lambda: lanes(child),
}


async def main():
    work = WORKS[WORK]()
    if asyncio.iscoroutine(work):
        work = await work
    await work(1)
    count = 1
    while True:
        before, began = time.process_time_ns(), time.monotonic()
        await work(count)
        spent, elapsed = time.process_time_ns() - before, time.monotonic() - began
        if elapsed > 0.025:
            print(spent / count / LANES, flush=True)
            os._exit(0)
        count = int(count * min(10, 0.035 / elapsed)) + 1


run(main())
