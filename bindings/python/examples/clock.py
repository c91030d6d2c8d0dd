"""An endless event stream that holds up no stop, on two workers and 127.0.0.1:$PORT."""

import asyncio
import contextlib
import os
import time
from collections.abc import AsyncIterator

from fastapi import FastAPI
from fastapi.responses import StreamingResponse

import sixphase
import sixphase.asgi

app = FastAPI()


async def events() -> AsyncIterator[str]:
    stopping = sixphase.asgi.stopping()
    while not stopping.is_set():
        yield f"data: {time.time()}\n\n"
        with contextlib.suppress(asyncio.TimeoutError):
            await asyncio.wait_for(stopping.wait(), 10)


@app.get("/")
async def clock() -> StreamingResponse:
    return StreamingResponse(events(), media_type="text/event-stream")


port = int(os.environ.get("PORT", 8000))
sixphase.serve(app, port=port, workers=2, access_log=False, headers={"server": "clock"})
