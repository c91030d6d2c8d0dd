"""A primary for the cluster's tests. It prints its events as JSON, and runs the lines it reads."""

import json
import logging
import sys

import sixphase
from sixphase import cluster
from sixphase.stream import Stream

EVENTS = (
    *("fork", "online", "listening", "ready", "message", "disconnect", "exit"),
    *("start", "reload", "broadcast", "monitor", "stopping", "close"),
)


def show(*event):
    plain = lambda value: value.pid if isinstance(value, cluster.Worker) else str(value)  # noqa: E731
    print(json.dumps(event, default=plain), flush=True)


async def obey(primary):
    async with Stream.open(sys.stdin) as lines:
        while line := await lines.read_line():
            workers = {worker.pid: worker for worker in primary.workers}
            show("result", eval(line, {"cluster": primary, "workers": workers}))


async def main(command, monitor, settings):
    primary = cluster.Cluster(command, stdout=sys.stderr, **settings)
    if monitor is not None:
        primary.monitor(monitor)
    for name in EVENTS:
        primary.on(name, lambda *args, name=name: show(name, *args))
    orders = sixphase.get_loop().create_task(obey(primary))
    orders.add_done_callback(lambda task: task.cancelled() or task.result())
    try:
        await primary.wait()
    except sixphase.Error as error:
        sys.exit(str(error))
    finally:
        orders.cancel()


logging.basicConfig(level=logging.INFO, format="%(message)s")
sixphase.run(main(*json.loads(sys.argv[1])))
