"""ASGI through a real socket: scopes, messages and failures."""

import asyncio
import contextvars
import functools
import http
import types

import h11
import pytest
from http_client import Client, connected, head, on_loop, post, served

from sixphase import asgi


def start(*headers, status=200, **more):
    return {"type": "http.response.start", "status": status, "headers": list(headers), **more}


def body(data=b"", more=False):
    return {"type": "http.response.body", "body": data, "more_body": more}


def serve(app, **options):
    return served(asgi.Server(app, **options))


def sending(*messages):
    """An application that sends the messages, waits at each None, and raises each exception."""

    async def app(scope, receive, send):
        for message in messages if scope["path"] == "/" else (start(), body(b"next")):
            if isinstance(message, BaseException):
                raise message
            await (asyncio.sleep(0) if message is None else send(message))

    return app


def recording(scopes):
    async def app(scope, receive, send):
        scopes.append(scope)
        await send(start())
        await send(body())

    return app


@on_loop
async def test_scope_has_all_that_the_specification_names():
    scopes = []
    async with serve(recording(scopes), state={"pool": 1}) as client:
        await client.ask(head("/caf%C3%A9/a%2Fb?x=%20&y", "X-Two: a", "x-two: B", method="PUT"))
        assert scopes == [
            {
                "type": "http",
                "asgi": {"version": "3.0", "spec_version": "2.3"},
                "http_version": "1.1",
                "method": "PUT",
                "scheme": "http",
                "root_path": "",
                "path": "/café/a/b",
                "raw_path": b"/caf%C3%A9/a%2Fb",
                "query_string": b"x=%20&y",
                "headers": [(b"host", b"t"), (b"x-two", b"a"), (b"x-two", b"B")],
                "client": client.writer.get_extra_info("sockname"),
                "server": client.server.address,
                "state": {"pool": 1},
                "extensions": {
                    "http.response.trailers": {},
                    "http.response.early_hint": {},
                    "http.response.pathsend": {},
                },
            }
        ]


@pytest.mark.parametrize(
    ("root", "target", "path", "raw_path"),
    [
        ("", "/%ff%zz%", "/\ufffd%zz%", b"/%ff%zz%"),
        ("", "http://other/a?b", "/a", b"/a"),
        ("/api", "/a%20b", "/api/a b", b"/api/a%20b"),
        ("/é%41/", "/", "/é%41/", b"/%C3%A9%2541/"),
    ],
)
@on_loop
async def test_paths_begin_with_the_root_path(root, target, path, raw_path):
    scopes = []
    async with serve(recording(scopes), root_path=root) as client:
        await client.ask(head(target))
    assert (scopes[0]["path"], scopes[0]["raw_path"]) == (path, raw_path)
    assert scopes[0]["root_path"] == root.rstrip("/")


@on_loop
async def test_addresses_are_each_connections_own_on_a_server_with_several(tmp_path):
    scopes, path = [], str(tmp_path / "s")
    async with asgi.Server(recording(scopes)).listen().listen_unix(path) as server:
        async with connected(server) as client:
            await client.ask(head())
        client = Client(*await asyncio.open_unix_connection(path))
        await client.ask(head(version="1.0"))
        client.writer.close()
        assert scopes[0]["server"] == server.address
    assert [scopes[1][key] for key in ("server", "client")] == [(path, None), None]
    assert scopes[1]["http_version"] == "1.0"


@on_loop
async def test_requests_share_no_task_context_or_scope():
    variable, seen = contextvars.ContextVar("variable"), []

    async def app(scope, receive, send):
        dicts = [scope, scope["state"], scope["extensions"], scope["asgi"]]
        seen.append((variable.get(), any("mark" in each for each in dicts), asyncio.current_task()))
        variable.set("of a request")
        for each in dicts:
            each["mark"] = True
        await sending(start(), None, body())(scope, receive, send)

    variable.set("before the start")
    async with serve(app) as client:
        client.write(head() * 2)
        await client.response(), await client.response(), await client.ask(head())
    assert [each[:2] for each in seen] == [("before the start", False)] * 3
    assert len({task for *_, task in seen if isinstance(task, asyncio.Task)}) == 3


@on_loop
async def test_task_factory_makes_the_tasks():
    made = []

    def factory(loop, coroutine, **options):
        made.append(asyncio.Task(coroutine, loop=loop, **options))
        return made[-1]

    async def app(scope, receive, send):
        await sending(start(), body(b"%d" % (asyncio.current_task() in made)))(scope, receive, send)

    async with serve(app) as client:
        asyncio.get_running_loop().set_task_factory(factory)
        assert (await client.ask(head())).body == b"1"


@pytest.mark.parametrize("wrap", [asyncio.ensure_future, lambda coroutine: coroutine])
@on_loop
async def test_application_may_be_any_callable_that_gives_an_awaitable(wrap):
    async with serve(lambda *args: wrap(sending(start(), body(b"ok"))(*args))) as client:
        assert (await client.ask(head())).body == b"ok"


@on_loop
async def test_calls_are_coroutines_for_tasks_and_other_threads():
    async def app(scope, receive, send):
        loop = asyncio.get_running_loop()
        send(start(status=404)).close()
        message = await asyncio.create_task(receive())

        def answer():
            for each in (start(), body(message["body"])):
                asyncio.run_coroutine_threadsafe(send(each), loop).result()

        await asyncio.to_thread(answer)

    async with serve(app) as client:
        response = await client.ask(post("/", b"hi"))
    assert (response.status, response.body) == (200, b"hi")


@on_loop
async def test_messages_may_use_any_mapping_iterable_and_buffer():
    fields = ([b"x-%d" % number, bytearray(b"v")] for number in range(40))
    first = {"type": "".join("http.response.start"), "status": http.HTTPStatus.CREATED}
    app = sending(types.MappingProxyType({**first, "headers": fields}), body(memoryview(b"abc")))
    async with serve(app) as client:
        response = await client.ask(head())
    assert (response.status, response.body, response.headers[b"x-39"]) == (201, b"abc", b"v")
    assert response.headers[b"content-length"] == b"3"


@on_loop
async def test_head_leaves_while_the_application_waits():
    proceed = asyncio.Event()

    async def app(scope, receive, send):
        await send(start())
        await proceed.wait()
        await send({"type": "http.response.body"})

    async with serve(app) as client:
        client.write(head())
        assert b"200 OK" in await client.reader.readuntil(b"\r\n\r\n")
        proceed.set()
        assert await client.reader.readexactly(5) == b"0\r\n\r\n"


@on_loop
async def test_early_hints_and_trailers():
    trailer = functools.partial(dict, type="http.response.trailers")
    app = sending(
        {"type": "http.response.early_hint", "links": [b"</a.css>"]},
        start(trailers=True),
        {"type": "http.response.early_hint", "links": [b"</b.css>"]},
        body(b"data"),
        trailer(headers=[(b"a", b"1")], more_trailers=True),
        trailer(headers=[(b"b", b"2")]),
    )
    async with serve(app) as client:
        response = await client.ask(head("/", "TE: gzip, Trailers"))
        assert (await client.ask(head())).trailers == []
    assert response.interim == [(103, [(b"link", link)]) for link in (b"</a.css>", b"</b.css>")]
    assert (response.body, response.trailers) == (b"data", [(b"a", b"1"), (b"b", b"2")])


@pytest.mark.parametrize("streamed", [False, True])
@pytest.mark.parametrize(
    ("method", "status", "length"), [("HEAD", 200, b"4"), ("GET", 304, b"4"), ("GET", 204, None)]
)
@on_loop
async def test_bodiless_responses_have_no_body(method, status, length, streamed):
    parts = [body(b"da", True), body(b"ta")] if streamed else [body(b"data")]
    async with serve(sending(start((b"content-length", b"4"), status=status), *parts)) as client:
        response = await client.ask(head(method=method), method)
        assert (response.status, response.headers.get(b"content-length")) == (status, length)
        assert (await client.ask(head("/next"))).body == b"next"


@on_loop
async def test_http_10_gets_no_chunks_and_keep_alive_only_on_request():
    async with serve(sending(start(), body(b"a", True), body(b"b"))) as client:
        kept = await client.ask(head("/next", "Connection: keep-alive", version="1.0"))
        assert kept.headers[b"connection"] == b"keep-alive"
        client.write(head(version="1.0"))
        assert (await client.reader.read()).endswith(b"\r\n\r\nab")


@pytest.mark.parametrize(
    ("messages", "logged"),
    [
        ([ZeroDivisionError("boom")], "ZeroDivisionError: boom"),
        ([None, SystemExit(3)], "SystemExit: 3"),
        ([asyncio.CancelledError()], "CancelledError"),
        ([start(), KeyError("held")], "KeyError"),
        ([], "returned without a response, for GET /"),
        ([start()], "without completing its response"),
        ([body()], "expected the ASGI message 'http.response.start'"),
        ([start(), start()], "expected the ASGI message 'http.response.body'"),
        (["text"], "an ASGI message is a dict, not str"),
        ([start(status="200")], "status is a number from 200 to 999, not '200'"),
        ([start(status=10**30)], "status is a number"),
        ([start((b"a",))], "a header is a name and a value"),
        ([start(("a", "b")), body()], "name must be bytes, not str"),
        ([start(), body("text")], "a body must be bytes, not str"),
        ([start((b"a", b"1\r\nb: 2")), body()], "invalid header"),
        ([start((b"a", b"1\n")), None, body()], "invalid header"),
        ([start((b"content-length", b"1")), body(b"long")], "Content-Length"),
        ([start((b"content-length", b"9")), body(b"short")], "Content-Length"),
    ],
)
@on_loop
async def test_failure_before_the_head_gives_500_and_one_report(messages, logged, caplog):
    async with serve(sending(*messages)) as client:
        response = await client.ask(head())
        assert (response.status, response.body) == (500, b"Internal Server Error")
        assert (await client.ask(head("/next"))).body == b"next"
    assert len(caplog.records) == 1
    assert logged in caplog.text


@pytest.mark.parametrize(
    "messages",
    [
        [start(), body(b"ab", True), ValueError()],
        [start(), body(b"ab", True)],
        [start((b"content-length", b"3")), body(b"ab", True), body()],
        [start((b"content-length", b"3")), body(b"ab", True), body(b"cd")],
    ],
)
@on_loop
async def test_failure_mid_stream_cuts_the_response(messages, caplog):
    async with serve(sending(*messages)) as client:
        with pytest.raises(h11.RemoteProtocolError, match="without sending complete"):
            await client.ask(head())
    assert len(caplog.records) == 1


@on_loop
async def test_failure_after_the_response_costs_the_client_nothing(caplog):
    async with serve(sending(start(), body(b"ok"), body(b"extra"))) as client:
        assert (await client.ask(head())).body == b"ok"
        assert (await client.ask(head("/next"))).body == b"next"
    assert "the response is complete" in caplog.text


@on_loop
async def test_application_that_is_not_async_is_reported_with_its_path_escaped(caplog):
    async with serve(lambda *_: None) as client:
        assert (await client.ask(head("/a%0D%0Ab?secret"))).status == 500
    assert caplog.messages == ["Exception in the ASGI application, for GET /a%0D%0Ab"]


@on_loop
async def test_malformed_request_gets_400_and_never_reaches_the_application():
    scopes = []
    async with serve(recording(scopes)) as good, connected(good.server) as bad:
        assert (await bad.ask(b"GET / HTTP/1.1\r\nno colon\r\n\r\n")).status == 400
        assert await bad.reader.read() == b""
        assert (await good.ask(head())).status == 200
    assert len(scopes) == 1


@on_loop
async def test_misuse_is_refused():
    with pytest.raises(TypeError, match="is callable"):
        asgi.Server("main:app")
    with pytest.raises(ValueError, match="starts with a slash"):
        asgi.Server(sending(), root_path="api")
    with asgi.Server(sending()) as server, pytest.raises(ValueError, match="application alone"):
        server.on("request", print)


@on_loop
async def test_background_work_can_be_waited_for_and_cancelled(caplog):
    stacks = []

    async def app(scope, receive, send):
        await sending(start(), body())(scope, receive, send)
        try:
            await asyncio.Event().wait()
        finally:
            stacks.append(asyncio.current_task().get_stack()[-1].f_code.co_name)

    async with serve(app) as client:
        await client.ask(head())
        assert await client.server.wait_idle(0.01) == 1
        client.server.cancel()
        assert await client.server.wait_idle() == 0
    assert (stacks, caplog.records) == (["app"], [])
