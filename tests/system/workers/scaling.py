"""Does one kind of work at a size and at ten times that, for callgrind or strace to count.

The measured work lies between two calls of `getppid`.
"""

import asyncio
import contextlib
import gc
import os
import random
import sys

import sixphase
from sixphase import EventEmitter, asgi, cluster, net, wsgi

HELLO = b"Hello, World!"


@contextlib.contextmanager
def counted():
    os.getppid()
    yield
    os.getppid()


async def timers(count):
    chance = random.Random(0)
    loop = asyncio.get_running_loop()
    delays = [chance.random() for _ in range(count)]
    with counted():
        waiting = [sixphase.set_timeout(int, 1000 + delay) for delay in delays]
        waiting += [loop.call_later(1000 + delay, int) for delay in delays]
        for delay in delays:
            loop.call_at(delay, int)
        await asyncio.sleep(1e-6)
        for timer in waiting:
            timer.cancel()


async def listeners(count):
    emitter = EventEmitter()
    emitter.max_listeners = 0
    functions = [lambda: None for _ in range(count)]
    with counted():
        for function in functions:
            emitter.on("one", function).once("one", function)
        emitter.emit("one")
        emitter.emit("one")
        for function in functions[:10]:
            emitter.off("one", function)
        emitter.remove_all_listeners("one")


async def events(count):
    emitter = EventEmitter()
    names = [f"event {number}" for number in range(count)]
    with counted():
        for name in names:
            emitter.on(name, int).emit(name)
        assert len(emitter.event_names()) == count
        for name in names:
            emitter.off(name, int)


async def asgi_app(scope, receive, send):
    await send({"type": "http.response.start", "status": 200, "headers": scope["headers"][1:]})
    await send({"type": "http.response.body", "body": HELLO})


def wsgi_app(environ, start_response):
    start_response("200 OK", [item for item in environ.items() if item[0][:6] == "HTTP_X"])
    return [HELLO]


async def ask(stream, fields=""):
    stream.write(f"GET / HTTP/1.1\r\nHost: t\r\n{fields}\r\n")
    answer = b""
    while not answer.endswith(HELLO):
        answer += await stream.read() or sys.exit(answer)


async def headers(count, make=lambda **settings: asgi.Server(asgi_app, **settings)):
    fields = "".join(f"X-{number}: a\r\nCookie: b={number}\r\n" for number in range(count // 2))
    server = make(max_fields=count + 1, max_head_bytes=1 << 20)
    async with server.listen(0), net.connect(*server.address) as stream:
        await ask(stream)
        with counted():
            for _ in range(5):
                await ask(stream, fields)


async def wsgi_headers(count):
    await headers(count, lambda **settings: wsgi.Server(wsgi_app, **settings))


async def connections(count):
    async with asgi.Server(asgi_app).listen(0) as server:
        with counted():
            streams = []
            for _ in range(count):
                streams.append(await net.connect(*server.address))
                await ask(streams[-1])
            for stream in streams:
                await ask(stream)
                await stream.aclose()


async def workers(count):
    """Starts them, hands each ten connections, and reloads and stops them."""
    primary = cluster.Cluster(sys.argv[3:], workers=count, env={"PORT": "0"})
    with counted():
        _, host, port = await primary.wait_for("listening")
        async with primary:
            for _ in range(10 * count):
                async with net.connect(host, port) as stream:
                    stream.write("GET / HTTP/1.0\r\n\r\n")
                    assert b" 200 " in await stream.read_all()
            await primary.reload()


async def main(work, count):
    # The first round pays for what is done only once.
    for size in (count, count, 10 * count):
        await work(size)


gc.disable()
sixphase.run(main(globals()[sys.argv[1]], int(sys.argv[2])))
