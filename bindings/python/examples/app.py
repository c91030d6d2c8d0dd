"""A FastAPI application that knows nothing of its server. `./dev run` serves it."""

import asyncio
import hashlib
import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Annotated, Any

import httpx
from fastapi import BackgroundTasks, FastAPI, Query, Request, UploadFile
from fastapi.responses import StreamingResponse
from pydantic import BaseModel


@asynccontextmanager
async def lifespan(_: FastAPI) -> AsyncIterator[dict[str, Any]]:
    async with httpx.AsyncClient(trust_env=False) as client:
        yield {"client": client}


app = FastAPI(title="sixphase example", lifespan=lifespan)


class Item(BaseModel):
    name: str
    price: float
    count: int = 1


@app.get("/")
async def hello() -> dict[str, str]:
    return {"message": "Hello, World!"}


@app.post("/items")
async def total(item: Item) -> dict[str, str | float]:
    return {"name": item.name, "total": item.price * item.count}


@app.get("/worker")
def worker() -> dict[str, int]:
    """A `def` endpoint, which runs on a thread."""
    return {"pid": os.getpid()}


@app.post("/upload")
async def upload(file: UploadFile) -> dict[str, str | int | None]:
    digest = hashlib.sha256()
    while part := await file.read(1 << 16):
        digest.update(part)
    return {"name": file.filename, "size": file.size, "sha256": digest.hexdigest()}


@app.get("/count")
async def count(to: Annotated[int, Query(ge=0, le=1000)] = 5) -> StreamingResponse:
    async def lines() -> AsyncIterator[str]:
        for number in range(1, to + 1):
            yield f"{number}\n"
            await asyncio.sleep(0.05)

    return StreamingResponse(lines(), media_type="text/plain")


@app.post("/notes", status_code=202)
async def note(text: str, tasks: BackgroundTasks) -> dict[str, str]:
    """Answers at once, and prints the note a little later."""

    async def write() -> None:
        await asyncio.sleep(0.2)
        print(f"note: {text!r}", flush=True)

    tasks.add_task(write)
    return {"status": "accepted"}


@app.get("/upstream")
async def upstream(request: Request) -> dict[str, str | int]:
    """Calls $UPSTREAM, or else this server itself."""
    host, port = request.scope["server"]
    url = os.environ.get("UPSTREAM") or httpx.URL(scheme="http", host=host, port=port)
    response = await request.state.client.get(url)
    return {"status": response.status_code, "body": response.text}
