"""usage: emit.py MODULE. Prints the CPU nanoseconds of an emit to one listener in Python."""

import importlib
import sys
import time

COUNT = 1_000_000


def measure(count):
    total = 0

    def listener(n):
        nonlocal total
        total += n

    emitter = importlib.import_module(sys.argv[1]).EventEmitter()
    emitter.on("data", listener)
    started = time.process_time()
    for _ in range(count):
        emitter.emit("data", 1)
    took = time.process_time() - started
    assert total == count
    return took / count * 1e9


measure(COUNT // 10)
print(measure(COUNT))
