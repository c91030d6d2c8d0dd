"""sixphase.http, through a real socket."""

import asyncio
import contextvars
import gc
import weakref

import h11
import pytest
from http_client import connected, head, on_loop, post, served, until, until_still

from sixphase import http
from sixphase.pipe import pipeline

PART = bytes(1 << 16)
# More than the kernel's buffers hold.
PARTS = 1024
CHUNKED = head("/", "Transfer-Encoding: chunked", method="POST")


def serve(handler, errors=None, **settings):
    server = http.create_server(handler, **settings)
    if errors is not None:
        server.on("requestError", errors.append)
    return served(server)


async def echo(request, response):
    response.end(await request.read_all())


@on_loop
async def test_request_has_its_head_also_after_the_response():
    requests = []

    def handler(request, response):
        requests.append(request)
        response.end()

    async with serve(handler) as client:
        fields = "A: 1", "a: 2", "Cookie: b=1", "Cookie: c=2"
        await client.ask(head("/caf%C3%A9?x=1&x=%20&y", *fields, method="PUT"))
        await client.ask(post("/", b"abc"))
        first, second = requests
        assert first.connection is second.connection
        assert first.connection.remote_address == client.writer.get_extra_info("sockname")
        assert first.connection.local_address == client.server.address
    assert (first.method, first.url, first.path) == ("PUT", "/caf%C3%A9?x=1&x=%20&y", "/café")
    assert (first.scheme, first.authority, first.http_version) == ("http", "t", "1.1")
    assert first.query == {"x": ["1", " "], "y": [""]}
    assert first.headers == {"host": "t", "a": "1, 2", "cookie": "b=1; c=2"}
    assert first.raw_headers[1:3] == [("a", "1"), ("a", "2")]
    assert (first.content_length, second.content_length) == (0, 3)


@on_loop
async def test_response_head_is_built_up_until_it_is_sent():
    def handler(request, response):
        response.write_early_hints({"link": "</a.css>"})
        response.set_header("A", "old").set_header("gone", 1).remove_header("GONE")
        response.write_head(201, {"a": 1, "set-cookie": ["b=1", "c=2"]}).append_header("a", b"2")
        response.write(f"é {response.get_header('A')} {response.get_header('gone')}")
        with pytest.raises(RuntimeError, match="already been sent"):
            response.set_header("late", "1")
        response.add_trailers({"sum": 7}).end(b"!")
        response.end()
        with pytest.raises(RuntimeError, match="already ended"):
            response.write("more")

    errors = []
    async with serve(handler, errors) as client:
        response = await client.ask(head())
    assert response.interim == [(103, [(b"link", b"</a.css>")])]
    assert (response.status, response.body.decode(), errors) == (201, "é 1, 2 None!", [])
    cookies = [(b"set-cookie", b"b=1"), (b"set-cookie", b"c=2")]
    assert response.fields[1:5] == [(b"a", b"1"), *cookies, (b"a", b"2")]
    assert response.trailers == [(b"sum", b"7")]


@on_loop
async def test_server_is_an_ordinary_emitter_of_request():
    variable, seen = contextvars.ContextVar("variable", default="unset"), []

    def note(request, response):
        seen.append(variable.get())
        variable.set("set")

    async with serve(None) as client:
        server = client.server
        assert (await client.ask(head())).status == 503
        server.on("request", echo).prepend_listener("request", note)
        assert server.listeners("request") == [note, echo]
        assert server.event_names().count("request") == 1
        await client.ask(head()), await client.ask(head())
        assert server.off("request", note).listener_count("request") == 1
        server.remove_all_listeners().once("request", echo)
        assert [(await client.ask(head())).status for _ in range(2)] == [200, 503]
    assert seen == ["unset", "unset"]


@pytest.mark.parametrize("size", [0, 5, 300_000])
@on_loop
async def test_body_comes_whole_in_parts_or_as_events(size):
    async def iterate(request, response):
        response.end(b"".join([part async for part in request]))

    def listen(request, response):
        request.on("data", response.write).on("end", response.end)

    async def pipe(request, response):
        stream = response.stream()
        await pipeline(stream, stream)

    data = bytes(range(250)) * (size // 250) + b"x" * (size % 250)
    for handler in (echo, iterate, listen, pipe):
        async with serve(handler) as client:
            for _ in range(2):
                assert (await client.ask(post("/", data))).body == data


@on_loop
async def test_json_text_and_trailers():
    async def handler(request, response):
        value = await (request.json() if request.path == "/" else request.text())
        response.end(f"{value} {request.trailers}")

    errors = []
    async with serve(handler, errors) as client:
        chunks = b"3\r\n[1]\r\n0\r\nSum: 7\r\n\r\n"
        assert (await client.ask(CHUNKED + chunks)).body == b"[1] {'sum': '7'}"
        assert (await client.ask(post("/text", "é".encode()))).body.decode() == "é {}"
        for bad in (b"{", b"[" * 200_000):
            assert (await client.ask(post("/", bad))).status == 400
    assert errors == []


@on_loop
async def test_body_past_the_limit_gets_413_and_is_no_fault_of_the_handler():
    errors = []
    async with serve(echo, errors, max_body_bytes=4) as client:
        assert (await client.ask(post("/", b"four"))).body == b"four"
        assert (await client.ask(post("/", b"five!"))).status == 413
        await client.reader.read()
    assert errors == []


@on_loop
async def test_paused_request_makes_the_client_wait():
    requests, sizes = [], []

    def handler(request, response):
        request.on("data", lambda part: sizes.append(len(part))).on("end", response.end)
        request.once("data", lambda _: requests.append(request.pause()))

    async with serve(handler) as client:
        client.write(post("/", PART * PARTS))
        await until(lambda: requests)
        await until_still(client.writer.transport.get_write_buffer_size)
        assert len(sizes) == 1
        requests[0].resume()
        await client.response()
    assert sum(sizes) == PARTS * len(PART)


@pytest.mark.parametrize("style", ["await", "events"])
@on_loop
async def test_producer_waits_for_a_slow_reader(style):
    sent = []

    async def awaiting(request, response):
        while len(sent) < PARTS:
            sent.append(await response.send(PART))
        response.end()

    def listening(request, response):
        def fill():
            while len(sent) < PARTS:
                sent.append(None)
                if not response.write(PART):
                    return
            response.end()

        response.on("drain", fill)
        fill()

    async with serve(awaiting if style == "await" else listening) as client:
        client.write(head())
        assert await until_still(lambda: len(sent)) < PARTS / 2
        assert len((await client.response()).body) == PARTS * len(PART)


@on_loop
async def test_events_tell_how_a_response_ended():
    events, responses = [], []

    def handler(request, response):
        for emitter, names in ((response, "finish peerEnd close"), (request, "data aborted")):
            for name in names.split():
                emitter.on(name, lambda *_, name=name: events.append(name))
        responses.append(response)

    async def ending(request, finish):
        events.clear()
        async with connected(server) as client:
            client.write(request)
            await until(lambda: responses)
            finish(client)
            if finish is half_close:
                await until(lambda: events)
                responses[0].end("late")
                assert (await client.response()).body == b"late"
            await until(lambda: "close" in events)
        responses.clear()
        return events

    def half_close(client):
        client.writer.write_eof()

    async with http.create_server(handler).listen() as server:
        assert await ending(head(), lambda _: responses[0].end()) == ["finish", "close"]
        assert await ending(head(), lambda _: responses[0].abort()) == ["close"]
        assert await ending(head(), half_close) == ["peerEnd", "finish", "close"]
        assert await ending(CHUNKED, lambda client: client.reset()) == ["aborted", "close"]


@on_loop
async def test_sending_to_a_client_that_has_gone_raises_and_is_no_failure():
    raised, errors = [], []

    async def handler(request, response):
        try:
            while True:
                await response.send(PART)
        except ConnectionResetError:
            raised.append((response.write("dropped"), response.end("dropped")))
            raise

    async with serve(handler, errors) as client:
        client.write(head())
        await client.reader.read(1)
        client.reset()
        await until(lambda: raised)
    assert (raised, errors) == ([(False, None)], [])


async def fail_later(request, response):
    await asyncio.sleep(0)
    raise KeyError("later")


@pytest.mark.parametrize(
    ("handler", "message"),
    [
        (lambda request, response: 1 / 0, "division by zero"),
        (fail_later, "later"),
        (lambda request, response: request.on("data", lambda _: 1 / 0), "division by zero"),
        (lambda request, response: None, "without ending it"),
        (lambda request, response: response.set_header("a", "1\r\nb: 2").end(), "invalid header"),
        (lambda request, response: response.set_header("a", "€"), "outside Latin-1"),
        (lambda request, response: response.set_header("a", None), "not NoneType"),
        (lambda request, response: response.write_head(99).end(), "from 200 to 999, not 99"),
        (lambda request, response: response.set_header("content-length", 9).end("a"), "Length"),
    ],
)
@on_loop
async def test_failing_handler_gives_500_and_one_error(handler, message):
    errors = []
    async with serve(handler, errors) as client:
        for _ in range(2):
            assert (await client.ask(post("/", b"a"))).status == 500
        await until(lambda: len(errors) >= 2)
    assert [message in str(error) for error in errors] == [True, True]


@on_loop
async def test_failure_mid_stream_cuts_the_response_and_is_logged(caplog):
    async def handler(request, response):
        await response.send("part")
        await fail_later(request, response)

    async with serve(handler) as client:
        with pytest.raises(h11.RemoteProtocolError, match="without sending complete"):
            await client.ask(head())
    assert caplog.text.count("KeyError: 'later'") == 1


@on_loop
async def test_nothing_of_a_request_outlives_its_connection():
    alive = weakref.WeakSet()

    async def handler(request, response):
        alive.update((request, response, request.connection))
        response.on("close", lambda: request)
        await echo(request, response)

    async with serve(handler) as client:
        await client.ask(post("/", b"a"))
        client.write(CHUNKED)
        await until(lambda: len(alive) >= 3)
        client.reset()
        await until(lambda: gc.collect() >= 0 and not alive)


@on_loop
async def test_settings_and_the_log(tmp_path):
    for settings, message in (
        ({"max_fields": 0}, "cannot set max_fields to 0"),
        ({"idle_timeout": -1}, "from 0 up"),
        ({"trusted_proxies": ["10.0.0.0/33"]}, "networks such as"),
        ({"common_headers": {"a": "1\nb: 2"}}, "a header is invalid"),
        ({"timeout": 1}, "no setting 'timeout'"),
    ):
        with pytest.raises((ValueError, TypeError), match=message):
            http.create_server(echo, **settings)
    async with serve(echo, max_fields=2) as client:
        with open(tmp_path / "log", "w") as log:
            client.server.log_to(log, "> ")
        await client.ask(post('/"', b"abc"))
        assert (await client.ask(head("/", "a: 1", "b: 2"))).status == 431
    assert '"POST /\\x22 HTTP/1.1" 200 3\n> ' in (tmp_path / "log").read_text()


@pytest.mark.parametrize(
    ("settings", "seen"),
    [({}, b"https 192.0.2.1"), ({"trusted_proxies": ["10.0.0.0/8"]}, b"http 127.0.0.1")],
)
@on_loop
async def test_proxy_headers_count_from_trusted_peers_only(settings, seen):
    def handler(request, response):
        response.end(f"{request.scheme} {request.client_ip}")

    async with serve(handler, common_headers={"x-a": "é"}, **settings) as client:
        fields = "X-Forwarded-For: 192.0.2.1", "X-Forwarded-Proto: https"
        response = await client.ask(head("/", *fields))
        assert (response.body, response.headers[b"x-a"]) == (seen, b"\xe9")
        assert (await client.ask(head())).body == b"http 127.0.0.1"
