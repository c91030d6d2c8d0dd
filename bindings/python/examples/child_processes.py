"""CPU-bound Python in child processes, while the loop stays free.

It counts the primes below a limit twice, and prints the loop's longest lag each time.
"""

import asyncio
import math
import os
import sys
from collections.abc import Awaitable, Iterator

import sixphase
from sixphase import health, process

PIECES = 32


def count_primes(start: int, stop: int) -> int:
    numbers = range(max(start, 2), stop)
    return sum(all(n % d for d in range(2, math.isqrt(n) + 1)) for n in numbers)


async def be_child(channel: process.Channel) -> None:
    async for start, stop in channel:
        channel.send(count_primes(start, stop))


async def feed_child(pieces: Iterator[tuple[int, int]]) -> int:
    total = 0
    async with process.fork(__file__) as child:
        assert child.channel is not None
        for piece in pieces:
            child.channel.send(piece)
            total += await child.channel.receive()
    return total


async def in_children(limit: int) -> int:
    pieces = ((limit * i // PIECES, limit * (i + 1) // PIECES) for i in range(PIECES))
    cores = len(os.sched_getaffinity(0))
    return sum(await asyncio.gather(*(feed_child(pieces) for _ in range(cores))))


async def on_the_loop(limit: int) -> int:
    return count_primes(0, limit)


async def measure(title: str, work: Awaitable[int]) -> None:
    with health.Monitor(period=0.005) as monitor:
        primes = await work
        await asyncio.sleep(0.01)
        print(f"{title}: {primes} primes; the longest lag was {monitor.max_lag * 1000:.0f} ms")


async def main() -> None:
    if channel := process.parent():
        await be_child(channel)
        return
    limit = int(sys.argv[1]) if len(sys.argv) > 1 else 400_000
    await measure("on the loop", on_the_loop(limit))
    await measure("in children", in_children(limit))


sixphase.run(main())
