"""The conformance routes, on sixphase.http."""

import asyncio
import os

import sixphase
from sixphase import http

progress = {"blocks": 0, "ended": 0}


async def echo_messages(request, response):
    async with response.accept_websocket(
        "chat" if "chat" in request.subprotocols else None
    ) as socket:
        async for message in socket:
            if message == "close":
                socket.end(4000, "asked")
            else:
                await socket.send(message)


async def endless(response):
    try:
        while True:
            progress["blocks"] += 1
            await response.send(bytes(16384))
    finally:
        progress["ended"] += 1


async def handle(request, response):
    match request.path.split("/")[1]:
        case "hello":
            response.set_header("content-type", "text/plain").end("Hello, World!")
        case "info":
            path = request.url.removeprefix("http://other").partition("?")[0]
            tests = [value for name, value in request.raw_headers if name == "x-test"]
            response.end("\n".join([request.method, path, request.query_string, *tests, ""]))
        case "echo":
            response.end(await request.read_all())
        case "pipe":
            async for part in request:
                await response.send(part)
            response.end()
        case "slow":
            await asyncio.sleep(0.05)
            response.end("slow")
        case "status":
            response.write_head(int(request.query_string)).end("body")
        case "cookies":
            response.set_header("set-cookie", ["a=1", "b=2"]).end()
        case "trailers":
            response.add_trailers({"x-sum": 4}).end("body")
        case "endless":
            await endless(response)
        case "progress":
            response.end("{blocks} {ended}".format(**progress))
        case "short":
            response.set_header("content-length", 10).write("abc")
            response.end()
        case "inject":
            response.set_header("x-value", "a\r\nx-injected: b").end()
        case "ws":
            await echo_messages(request, response)
        case "fail-midway":
            response.write("part")
            raise RuntimeError("as asked")
        case _:
            raise RuntimeError("as asked")


http.create_server(handle).listen(int(os.environ["PORT"]))
sixphase.run()
