"""A chat room across a cluster: sixphase chat:app --workers 4, and then open it in a browser."""

import asyncio
import contextlib
from collections.abc import AsyncIterator

from fastapi import FastAPI, WebSocket, WebSocketDisconnect
from fastapi.responses import HTMLResponse

from sixphase import cluster

PAGE = """<!doctype html>
<title>Chat</title>
<ul id="lines"></ul>
<form><input id="line" autocomplete="off" autofocus aria-label="Message" disabled></form>
<script>
  const socket = new WebSocket(new URL("room", location).href.replace(/^http/, "ws"));
  socket.onopen = () => { line.disabled = false; line.focus(); };
  socket.onclose = () => { line.disabled = true; };
  socket.onmessage = ({ data }) => {
    lines.appendChild(document.createElement("li")).textContent = data;
  };
  document.forms[0].onsubmit = (event) => {
    event.preventDefault();
    socket.send(line.value);
    line.value = "";
  };
</script>
"""

# The lines that wait for each of this worker's guests.
guests: set[asyncio.Queue[str]] = set()


def deliver(_name: str, line: str) -> None:
    for waiting in guests:
        # A guest who is this far behind misses lines, and holds nobody up.
        with contextlib.suppress(asyncio.QueueFull):
            waiting.put_nowait(line)


@contextlib.asynccontextmanager
async def join_cluster(_app: FastAPI) -> AsyncIterator[None]:
    cluster.member().on("broadcast", deliver)
    yield


app = FastAPI(lifespan=join_cluster)


@app.get("/", response_class=HTMLResponse)
async def page() -> str:
    return PAGE


async def pass_on(waiting: asyncio.Queue[str], socket: WebSocket) -> None:
    with contextlib.suppress(WebSocketDisconnect):
        while True:
            await socket.send_text(await waiting.get())


@app.websocket("/room")
async def room(socket: WebSocket) -> None:
    await socket.accept()
    waiting: asyncio.Queue[str] = asyncio.Queue(1000)
    guests.add(waiting)
    passing = asyncio.create_task(pass_on(waiting, socket))
    try:
        async for line in socket.iter_text():
            cluster.member().broadcast("line", f"worker {cluster.worker_id()}: {line[:1000]}")
    finally:
        guests.remove(waiting)
        passing.cancel()
