"""One port, 127.0.0.1:$PORT, served by a worker in each language that `./dev build` has built.

Once all are ready, a broadcast asks them who they are. SIGHUP reloads, and SIGTERM stops.
"""

import os
from pathlib import Path

import sixphase
from sixphase import cluster, http

BUILT = Path(__file__).resolve().parents[3] / "build/examples"


async def be_primary() -> None:
    primary = cluster.Cluster()
    primary.on("message", lambda worker, name: print(f"worker {worker.id} is {name}", flush=True))
    primary.fork()
    for program in sorted(BUILT.glob("cluster-*")):
        primary.fork(command=[program])
    await primary
    primary.broadcast("roll call")
    await primary.wait()


def greet(request: http.Request, response: http.Response) -> None:
    response.end(f"Hello from worker {cluster.worker_id()}\n")


if cluster.is_primary():
    sixphase.run(be_primary())
else:
    member = cluster.member()
    member.on("broadcast", lambda name, message: member.send("Python"))
    http.create_server(greet).listen(int(os.environ.get("PORT", "8000")))
    sixphase.run()
