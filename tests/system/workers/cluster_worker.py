"""A worker for the cluster's tests: see cluster_worker.c."""

import os
import time

import sixphase
from sixphase import _raw as raw
from sixphase import cluster, net


def answer(exchange):
    def respond(error, body=b"", *_):
        raw.six_http_respond(server, exchange, 200, [], b"%d %s" % (os.getpid(), body or b""))

    raw.six_http_read_all(server, exchange, respond)


def hold(exchange):
    if os.path.exists("hold"):
        sixphase.set_timeout(lambda: hold(exchange), 0.005).unref()
    else:
        answer(exchange)


def on_request(exchange, method, target, path, *_):
    if path == b"/hold":
        member.send("holding")
        return hold(exchange)
    if path == b"/crash":
        os._exit(3)
    if path == b"/block":
        member.send("blocking")
        while os.path.exists("block"):
            time.sleep(0.005)
    return answer(exchange)


def on_message(message):
    if message == "shout":
        member.broadcast("hello", os.getpid())
    else:
        member.send(message)


member = cluster.member().on("message", on_message)
member.on("broadcast", lambda *event: member.send(event))
server = net.Server(raw.six_http_server_new(sixphase.get_loop())).on("request", on_request)
server.listen(int(os.environ["PORT"]))
sixphase.run()
