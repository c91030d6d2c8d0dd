"""A worker for the cluster's tests: see cluster_worker.c."""

import asyncio
import os
import time

import sixphase
from sixphase import cluster, http


async def on_request(request, response):
    body = await request.read_all()
    if request.path == "/hold":
        member.send("holding")
        while os.path.exists("hold") and not server.closed:
            await asyncio.sleep(0.005)
    if request.path == "/crash":
        os._exit(3)
    if request.path == "/block":
        member.send("blocking")
        while os.path.exists("block"):
            time.sleep(0.005)
    response.end(b"%d %s" % (os.getpid(), body))


def on_message(message):
    if message == "shout":
        member.broadcast("hello", os.getpid())
    else:
        member.send(message)


member = cluster.member().on("message", on_message)
member.on("broadcast", lambda *event: member.send(event))
server = http.create_server(on_request).listen(int(os.environ["PORT"]))
sixphase.run()
