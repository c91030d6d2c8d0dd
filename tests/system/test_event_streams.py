"""What a stop or a reload does to an ASGI application's event streams."""

import signal

import pytest
from command import Command

from sixphase import asgi

APP = """
import asyncio, os
from starlette.applications import Starlette
from starlette.responses import StreamingResponse
from starlette.routing import Route
from sixphase import asgi

async def endless():
    yield "data: first\\n\\n"
    await asgi.stopping().wait()
    yield "data: told\\n\\n"

async def finite():
    yield "data: first\\n\\n"
    while not os.path.exists("go on"):
        await asyncio.sleep(0.005)
    yield "data: last\\n\\n"

def route(events):
    respond = lambda _: StreamingResponse(events(), media_type="text/event-stream")
    return Route(f"/{events.__name__}", respond)

app = Starlette(routes=[route(endless), route(finite)])
"""


@pytest.mark.parametrize(
    ("flags", "number", "version"),
    [
        ([], signal.SIGTERM, "--http1.1"),
        (["-w", 1], signal.SIGTERM, "--http2-prior-knowledge"),
        (["-w", 1], signal.SIGHUP, "--http1.1"),
    ],
)
def test_an_endless_stream_is_told_and_a_finite_one_is_not_cut(tmp_path, flags, number, version):
    (tmp_path / "app.py").write_text(APP)
    flags = ["--port", 0, "--timeout-graceful-shutdown", 600, *flags]
    curl = ("curl", "-sSN", "--noproxy", "*", "-H", "accept: text/event-stream", version)
    with (
        Command("app:app", *flags, cwd=tmp_path) as server,
        Command(f"{server.url}/endless", program=curl) as endless,
        Command(f"{server.url}/finite", program=curl) as finite,
    ):
        assert endless.expect("first") and finite.expect("first")
        server.process.send_signal(number)
        assert (endless.wait(), endless.output) == (0, "data: first\n\ndata: told\n\n")
        (tmp_path / "go on").touch()
        assert (finite.wait(), finite.output) == (0, "data: first\n\ndata: last\n\n")


def test_outside_a_request_no_stop_is_heard():
    assert not asgi.stopping().is_set()
