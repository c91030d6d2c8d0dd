"""ASGI's lifespan protocol."""

import asyncio

import pytest
from http_client import on_loop, until

from sixphase.asgi import Lifespan, LifespanError


def answering(*answers):
    """An application that meets each event with a message's last word, or with an exception."""

    async def app(scope, receive, send):
        for answer in answers:
            phase = (await receive())["type"]
            scope["state"][phase] = True
            if isinstance(answer, BaseException):
                raise answer
            await send({"type": f"{phase}.{answer}", "message": "no database\n"})

    return app


async def http_only(scope, receive, send):
    assert scope["type"] == "http"


@on_loop
async def test_startup_and_shutdown_run_in_order():
    async with Lifespan(answering("complete", "complete")) as lifespan:
        assert list(lifespan.state) == ["lifespan.startup"]
    assert list(lifespan.state) == ["lifespan.startup", "lifespan.shutdown"]


@pytest.mark.parametrize("app", [http_only, answering(), answering("odd"), answering("complete")])
@on_loop
async def test_application_without_support_is_served_anyway(app, caplog):
    async with Lifespan(app):
        await asyncio.sleep(0)
    assert "Traceback" not in caplog.text


@pytest.mark.parametrize(
    ("app", "required", "message"),
    [
        (answering("failed"), False, "startup failed: no database$"),
        (answering(), True, "startup failed: it ended without an answer"),
        (answering(SystemExit(2)), True, "startup failed: SystemExit: 2"),
        (http_only, True, "startup failed: AssertionError"),
        (answering("complete", "failed"), False, "shutdown failed: no database$"),
        (answering("complete", OSError("disk")), False, "shutdown failed: OSError: disk"),
    ],
)
@on_loop
async def test_failure_names_its_phase_and_reason(app, required, message):
    with pytest.raises(LifespanError, match=message):
        async with Lifespan(app, required=required):
            pass


@on_loop
async def test_failure_while_serving_is_logged_once(caplog):
    async def app(scope, receive, send):
        await answering("complete")(scope, receive, send)
        await asyncio.sleep(0.01)
        raise KeyError("late")

    async with Lifespan(app):
        await until(lambda: caplog.records)
    assert caplog.text.count("KeyError: 'late'") == 1
