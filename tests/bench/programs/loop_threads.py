"""usage: loop_threads.py LOOP THREADS. Prints the elapsed nanoseconds per echo through asyncio's
streams, when each of that many threads runs a loop of its own."""

import asyncio
import importlib
import sys
import time
from concurrent.futures import ThreadPoolExecutor

MESSAGE = bytes(1024)
CONNECTIONS = 32
COUNT = 24_000

new_event_loop = importlib.import_module(sys.argv[1]).new_event_loop
threads = int(sys.argv[2])
if sys._is_gil_enabled():
    sys.exit("the GIL is on")


async def streams(count):
    async def echo(reader, writer):
        while data := await reader.read(65536):
            writer.write(data)
            await writer.drain()
        writer.close()

    async def call(address):
        reader, writer = await asyncio.open_connection(*address)
        for _ in range(count // CONNECTIONS):
            writer.write(MESSAGE)
            assert await reader.readexactly(len(MESSAGE)) == MESSAGE
        writer.write_eof()
        await reader.read()
        writer.close()

    server = await asyncio.start_server(echo, "127.0.0.1")
    await asyncio.gather(*(call(server.sockets[0].getsockname()) for _ in range(CONNECTIONS)))
    server.close()


def run(count):
    asyncio.run(streams(count), loop_factory=new_event_loop)


with ThreadPoolExecutor(threads) as pool:
    list(pool.map(run, [COUNT // 10] * threads))
    started = time.perf_counter()
    list(pool.map(run, [COUNT] * threads))
    print((time.perf_counter() - started) / (COUNT * threads) * 1e9)
