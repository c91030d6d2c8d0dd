"""The conformance routes, as an ASGI application."""

import asyncio
import os

import sixphase
from sixphase import asgi

progress = {"blocks": 0, "ended": 0}


async def echo_messages(scope, receive, send):
    assert await receive() == {"type": "websocket.connect"}
    await send(
        {
            "type": "websocket.accept",
            "subprotocol": "chat" if "chat" in scope["subprotocols"] else None,
        }
    )
    while (message := await receive())["type"] == "websocket.receive":
        if message.get("text") == "close":
            await send({"type": "websocket.close", "code": 4000, "reason": "asked"})
        else:
            await send({**message, "type": "websocket.send"})


async def app(scope, receive, send):
    async def start(*headers, status=200, **more):
        await send({"type": "http.response.start", "status": status, "headers": headers, **more})

    async def write(body, more_body=True):
        await send({"type": "http.response.body", "body": body, "more_body": more_body})

    async def answer(body, *headers, **more):
        await start(*headers, **more)
        await write(body, False)

    async def parts():
        while True:
            message = await receive()
            yield message["body"]
            if not message["more_body"]:
                return

    match scope["path"].split("/")[1]:
        case "hello":
            await answer(b"Hello, World!", (b"content-type", b"text/plain"))
        case "info":
            tests = [value for name, value in scope["headers"] if name == b"x-test"]
            lines = [scope["method"].encode(), scope["raw_path"], scope["query_string"], *tests]
            await answer(b"\n".join([*lines, b""]))
        case "echo":
            await answer(b"".join([part async for part in parts()]))
        case "pipe":
            await start()
            async for part in parts():
                await write(part)
            await write(b"", False)
        case "slow":
            await asyncio.sleep(0.05)
            await answer(b"slow")
        case "status":
            await answer(b"body", status=int(scope["query_string"]))
        case "cookies":
            await answer(b"", (b"set-cookie", b"a=1"), (b"set-cookie", b"b=2"))
        case "trailers":
            await answer(b"body", trailers=True)
            await send({"type": "http.response.trailers", "headers": [(b"x-sum", b"4")]})
        case "endless":
            await start()
            try:
                while True:
                    progress["blocks"] += 1
                    await write(bytes(16384))
            finally:
                progress["ended"] += 1
        case "progress":
            await answer("{blocks} {ended}".format(**progress).encode())
        case "short":
            await start((b"content-length", b"10"))
            await write(b"abc")
            await write(b"", False)
        case "inject":
            await answer(b"", (b"x-value", b"a\r\nx-injected: b"))
        case "ws":
            await echo_messages(scope, receive, send)
        case "fail-midway":
            await start()
            await write(b"part")
            raise RuntimeError("as asked")
        case _:
            raise RuntimeError("as asked")


if __name__ == "__main__":
    asgi.Server(app).listen(int(os.environ["PORT"]))
    sixphase.run()
