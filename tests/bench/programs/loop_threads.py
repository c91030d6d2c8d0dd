"""usage: loop_threads.py LOOP THREADS. Prints the elapsed nanoseconds per echo through asyncio's
streams, when each of that many threads runs a loop of its own."""

import asyncio
import importlib
import sys
import time
from concurrent.futures import ThreadPoolExecutor

from loops import streams

COUNT = 24_000

new_event_loop = importlib.import_module(sys.argv[1]).new_event_loop
threads = int(sys.argv[2])
if sys._is_gil_enabled():
    sys.exit("the GIL is on")


def run(count):
    asyncio.run(streams(count), loop_factory=new_event_loop)


with ThreadPoolExecutor(threads) as pool:
    list(pool.map(run, [COUNT // 10] * threads))
    started = time.perf_counter()
    list(pool.map(run, [COUNT] * threads))
    print((time.perf_counter() - started) / (COUNT * threads) * 1e9)
