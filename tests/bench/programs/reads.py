"""Python's side of reads.c. usage: reads.py sixphase|asyncio|uvloop FILE COUNT"""

import asyncio
import functools
import importlib
import sys
import time

IN_FLIGHT = 64


def read_blocking(path):
    with open(path, "rb", buffering=0) as file:
        return file.read()


async def measure(read, path, count):
    async def reader():
        for _ in range(count // IN_FLIGHT):
            if len(await read(path)) != 4096:
                raise SystemExit("a short read")

    before = time.process_time()
    await asyncio.gather(*(reader() for _ in range(IN_FLIGHT)))
    return (time.process_time() - before) * 1e6 / (count // IN_FLIGHT * IN_FLIGHT)


async def main(name, path, count):
    if name == "sixphase":
        read = importlib.import_module("sixphase.fs").read_file
    else:
        read = functools.partial(asyncio.to_thread, read_blocking)
    await measure(read, path, count // 10)
    print(await measure(read, path, count))


importlib.import_module(sys.argv[1]).run(main(sys.argv[1], sys.argv[2], int(sys.argv[3])))
