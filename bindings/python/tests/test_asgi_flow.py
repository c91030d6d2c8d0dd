"""ASGI through a real socket: bodies, back-pressure, disconnects and memory."""

import asyncio
import gc
import random
import sys
import time

import pytest
from http_client import connected, head, on_loop, post, until, until_still
from starlette.applications import Starlette
from starlette.background import BackgroundTask
from starlette.middleware import Middleware
from starlette.middleware.base import BaseHTTPMiddleware
from starlette.responses import PlainTextResponse, StreamingResponse
from starlette.routing import Route
from test_asgi import body, sending, serve, start

from sixphase import asgi

DISCONNECT = {"type": "http.disconnect"}
PART = bytes(1 << 16)
# More than the kernel's buffers hold.
PARTS = 1024


async def read_body(receive):
    parts = [await receive()]
    while parts[-1].get("more_body"):
        parts.append(await receive())
    return b"".join(part.get("body", b"") for part in parts)


async def echo(scope, receive, send):
    data = await read_body(receive)
    await send(start())
    await send(body(data))


@on_loop
async def test_bodies_arrive_whole_however_they_are_split_and_pipelined():
    generator = random.Random(1)
    bodies = [
        generator.randbytes(generator.choice([0, 1, 900, 70_000, 300_000])) for _ in range(30)
    ]
    chunked = head("/", "Transfer-Encoding: chunked", method="POST")
    wire = b"".join(
        chunked + b"%x\r\n%s\r\n0\r\n\r\n" % (len(each), each)
        if each and i % 2
        else post("/", each)
        for i, each in enumerate(bodies)
    )

    async def write(client):
        at = 0
        while at < len(wire):
            client.write(wire[at : (at := at + generator.choice([1, 50, 5000, 90_000]))])
            await asyncio.sleep(0)

    async with serve(echo) as client:
        writing = asyncio.create_task(write(client))
        assert [(await client.response()).body for _ in bodies] == bodies
        await writing


@on_loop
async def test_offer_of_h2c_is_declined_and_the_body_delivered():
    offer = "Connection: Upgrade, HTTP2-Settings", "Upgrade: h2c", "HTTP2-Settings: AAMAAABk"
    async with serve(echo) as client:
        assert (await client.ask(post("/", b"first", *offer))).body == b"first"
        assert (await client.ask(post("/", b"second"))).body == b"second"


@on_loop
async def test_continue_is_sent_by_the_first_receive_only():
    expecting = head("/", "Expect: 100-continue", "Content-Length: 2", method="POST")
    async with serve(echo) as client:
        client.write(expecting)
        assert await client.reader.readuntil(b"\r\n\r\n") == b"HTTP/1.1 100 Continue\r\n\r\n"
        assert (await client.ask(b"hi")).body == b"hi"
    async with serve(sending(start(status=403), body())) as client:
        response = await client.ask(expecting)
        assert (response.interim, response.headers[b"connection"]) == ([], b"close")


@on_loop
async def test_idle_timeout_does_not_run_during_a_request():
    async def app(scope, receive, send):
        await asyncio.sleep(0.3)
        await echo(scope, receive, send)

    async with serve(app, idle_timeout=0.05) as client:
        client.write(head() * 2)
        assert [(await client.response()).status for _ in range(2)] == [200, 200]
        assert await client.reader.read() == b""


@on_loop
async def test_receive_after_the_response_gets_its_own_disconnect():
    calls, late = [], []

    async def app(scope, receive, send):
        if calls:
            late.append(await calls[0]())
        calls.append(receive)
        await echo(scope, receive, send)

    async with serve(app) as client:
        await client.ask(post("/", b"first"))
        assert (await client.ask(post("/", b"second"))).body == b"second"
    assert late == [DISCONNECT]


@on_loop
async def test_end_of_the_response_wakes_every_waiting_receive():
    got = []

    async def app(scope, receive, send):
        await receive()
        waiting = asyncio.gather(receive(), receive())
        await sending(None, None, start(), body())(scope, receive, send)
        got.extend(await waiting)

    async with serve(app) as client:
        await client.ask(head())
        await until(lambda: got)
    assert got == [DISCONNECT] * 2


@on_loop
async def test_cancelled_receive_loses_no_data():
    cancelled, arrived = asyncio.Event(), asyncio.Event()

    async def app(scope, receive, send):
        for _ in range(3):
            with pytest.raises(asyncio.TimeoutError):
                await asyncio.wait_for(receive(), 0.001)
        cancelled.set()
        await arrived.wait()
        await echo(scope, receive, send)

    async with serve(app) as client:
        client.write(head("/", "Content-Length: 4", method="POST"))
        await cancelled.wait()
        client.write(b"da")
        await asyncio.sleep(0.01)
        arrived.set()
        assert (await client.ask(b"ta")).body == b"data"


@on_loop
async def test_half_closed_client_gets_its_response_after_receive_learns_of_it():
    async def app(scope, receive, send):
        data = await read_body(receive)
        news = await receive()
        await send(start())
        await send(body(data + b" " + news["type"].encode()))

    async with serve(app) as client:
        client.write(post("/", b"data"))
        client.writer.write_eof()
        assert (await client.response()).body == b"data http.disconnect"


@pytest.mark.parametrize("leave", [lambda c: c.reset(), lambda c: c.writer.close()])
@on_loop
async def test_body_that_is_cut_off_ends_in_a_disconnect_and_no_report(leave, caplog):
    got = []

    async def app(scope, receive, send):
        while got[-1:] != [DISCONNECT]:
            got.append(await receive())

    async with serve(app) as client:
        client.write(post("/", b"data")[:-2])
        await until(lambda: got)
        leave(client)
        assert await client.server.wait_idle() == 0
    assert got == [{"type": "http.request", "body": b"da", "more_body": True}, DISCONNECT]
    assert not caplog.records


@on_loop
async def test_producer_waits_for_a_slow_reader():
    sent = []

    async def app(scope, receive, send):
        await send(start())
        for _ in range(PARTS):
            await send(body(PART, True))
            sent.append(None)
        await send(body())

    async with serve(app) as client:
        client.write(head())
        assert await until_still(lambda: len(sent)) < PARTS / 2
        assert len((await client.response()).body) == PARTS * len(PART)


@on_loop
async def test_client_waits_for_a_slow_application():
    proceed = asyncio.Event()

    async def app(scope, receive, send):
        await proceed.wait()
        await sending(start(), body(b"%d" % len(await read_body(receive))))(scope, receive, send)

    async with serve(app) as client:
        client.write(post("/", PART * PARTS))
        unsent = await until_still(client.writer.transport.get_write_buffer_size)
        assert unsent > PARTS * len(PART) / 2
        proceed.set()
        assert int((await client.response()).body) == PARTS * len(PART)


@pytest.mark.parametrize("method", ["GET", "HEAD"])
@on_loop
async def test_endless_producer_starves_nobody_and_is_stopped_when_its_client_goes(method, caplog):
    errors = []

    async def app(scope, receive, send):
        await send(start())
        try:
            while True:
                await send(body(b"tick", True))
        except OSError as error:
            errors.append(error)
            raise

    async with serve(app) as client:
        client.write(head(method=method))
        await client.reader.readuntil(b"\r\n\r\n")
        client.reset()
        assert await client.server.wait_idle() == 0
    assert [type(error) for error in errors] == [asgi.ClientDisconnected]
    assert not caplog.records


@pytest.mark.parametrize("layers", [0, 1])
@on_loop
async def test_starlette_learns_that_its_client_has_gone_and_still_does_its_background_work(
    layers, caplog
):
    events = []

    async def note(text):
        await asyncio.sleep(0.01)
        events.append(text)

    async def poll(request):
        events.append("polling")
        while not await request.is_disconnected():
            await asyncio.sleep(0.002)
        return PlainTextResponse("late", background=BackgroundTask(note, "background"))

    async def stream(request):
        async def parts():
            try:
                yield "first"
                await asyncio.Event().wait()
            finally:
                events.append("stream closed")

        return StreamingResponse(parts())

    passing = Middleware(BaseHTTPMiddleware, dispatch=lambda request, call_next: call_next(request))
    app = Starlette(routes=[Route("/", stream)], middleware=[passing] * layers)
    async with serve(app) as client:
        client.write(head())
        await client.reader.readuntil(b"first")
        client.writer.close()
        await until(lambda: events)
    async with serve(Starlette(routes=[Route("/", poll)])) as client:
        client.write(head())
        await until(lambda: "polling" in events)
        client.reset()
        await client.server.wait_idle()
    assert (events, caplog.records) == (["stream closed", "polling", "background"], [])


@on_loop
async def test_flood_of_slow_requests_does_not_hold_back_the_first_responses():
    calls = []

    async def app(scope, receive, send):
        calls.append(time.sleep(0.002))
        await sending(start(), body())(scope, receive, send)

    async with serve(app, max_pipeline=500) as client:
        await client.ask(head() * 500)
        assert len(calls) < 250
        client.server.close()
        assert await client.server.wait_idle() == 0
    assert len(calls) < 500


@on_loop
async def test_closing_the_server_tells_a_waiting_application():
    got = []

    async def app(scope, receive, send):
        got.append(await receive())
        got.append(await receive())
        await sending(start(), body(b"a", True), body())(scope, receive, send)

    async with serve(app) as client:
        client.write(head())
        await until(lambda: got)
        client.server.close()
        assert await client.server.wait_idle() == 0
    assert got[1] == DISCONNECT


@on_loop
async def test_no_way_of_ending_leaks(monkeypatch):
    monkeypatch.setattr(asgi._logger, "disabled", True)
    hint = {"type": "http.response.early_hint", "links": [b"<a>"]}
    trailers = {"type": "http.response.trailers", "headers": [[b"a", bytearray(b"b")]]}
    responses = [
        lambda: [hint, start((b"a", b"b"), trailers=True), None, body(b"a"), trailers],
        lambda: [start(), body(bytearray(9))],
        lambda: [None, ValueError()],
        lambda: [asyncio.CancelledError()],
        lambda: [start(("a", "b")), body()],
        list,
    ]
    entered = asyncio.Queue()

    async def app(scope, receive, send):
        if scope["path"] == "/abandoned":
            entered.put_nowait(None)
        await read_body(receive)
        await sending(*responses[int(scope["query_string"])]())(scope, receive, send)

    async def blocks_after(rounds, server):
        for _ in range(rounds):
            async with connected(server) as client:
                for number in range(len(responses)):
                    await client.ask(post(f"/?{number}", b"data"))
                client.write(post("/abandoned?0", b"data")[:-1])
                await entered.get()
                client.reset()
        await until(lambda: server.connections == 1)
        await server.wait_idle()
        # A free-threaded build returns some of what one collection frees only in the next.
        gc.collect()
        gc.collect()
        # The interpreter's caches keep names that were only looked up.
        (getattr(sys, "_clear_internal_caches", None) or sys._clear_type_cache)()
        return sys.getallocatedblocks(), sys.getrefcount(server._dispatcher)

    async with serve(app) as client:
        before = await blocks_after(30, client.server)
        after = await blocks_after(600, client.server)
    # Less than a block a round. Python 3.10 takes about 230 as more code becomes hot.
    assert after[0] - before[0] < 500
    assert after[1] == before[1]
