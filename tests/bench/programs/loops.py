"""usage: loops.py LOOP WORK. Prints the CPU nanoseconds that one operation takes on a loop."""

import asyncio
import importlib
import resource
import subprocess
import sys
import time


async def chained(count):
    loop = asyncio.get_running_loop()
    done = loop.create_future()

    def step(left):
        if left:
            loop.call_soon(step, left - 1)
        else:
            done.set_result(None)

    step(count)
    await done


async def batched(count):
    loop, calls = asyncio.get_running_loop(), []
    record = calls.append
    for _ in range(count // 1000):
        for n in range(1000):
            loop.call_soon(record, n)
        await asyncio.sleep(0)
        assert len(calls) == 1000
        calls.clear()


async def timers(count):
    loop = asyncio.get_running_loop()
    for _ in range(count // 1000):
        for _ in range(1000):
            loop.call_later(10, sys.exit, "a cancelled timer fired").cancel()
        await asyncio.sleep(0)


async def executor(count):
    loop = asyncio.get_running_loop()
    for n in range(count):
        assert await loop.run_in_executor(None, abs, -n) == n


async def spawn(count):
    for _ in range(count):
        process = await asyncio.create_subprocess_exec("/bin/echo", stdout=subprocess.PIPE)
        assert (await process.communicate())[0] == b"\n"


WORK = {
    "chained": (chained, 400_000),
    "batched": (batched, 1_500_000),
    "timers": (timers, 600_000),
    "executor": (executor, 15_000),
    "subprocess": (spawn, 200),
}


def cpu():
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


async def main(name):
    work, count = WORK[name]
    await work(count // 10)
    started = cpu()
    await work(count)
    print((cpu() - started) / count * 1e9)


loop = importlib.import_module(sys.argv[1]).new_event_loop()
loop.run_until_complete(main(sys.argv[2]))
loop.close()
