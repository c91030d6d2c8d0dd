"""Compressed responses, through real sockets and curl."""

import asyncio
import contextlib
import gzip
import random
import zlib

import h11
import pytest
from http_client import curl, head, on_loop, served, until, until_still

from sixphase import http

ACCEPT = "Accept-Encoding: gzip"
TEXT = {"content-type": "text/plain"}
BODY = random.Random(1).randbytes(400_000).hex().encode()


def serve(handler):
    return served(http.create_server(handler, gzip_level=1))


@pytest.mark.parametrize("size", [1024, 16384, 16385, len(BODY)])
@on_loop
async def test_whole_body_is_compressed_only_for_clients_that_accept_it(size):
    fields = {**TEXT, "etag": '"a"', "vary": "cookie", "content-length": size}
    async with serve(
        lambda _, response: response.write_head(200, fields).end(BODY[:size])
    ) as client:
        client.write(head("/", ACCEPT) * 2)
        for _ in range(2):
            packed = await client.response()
            assert gzip.decompress(packed.body) == BODY[:size]
        bare = await client.ask(head("/", ACCEPT, method="HEAD"), "HEAD")
        for got in (packed, bare):
            assert (got.headers[b"content-encoding"], got.headers[b"etag"]) == (b"gzip", b'W/"a"')
        assert b"content-length" not in bare.headers
        for refusal in ("Accept-Encoding: gzip;q=0, *", "Accept: */*"):
            plain = await client.ask(head("/", refusal))
            assert (plain.body, plain.headers[b"etag"]) == (BODY[:size], b'"a"')
        assert b"vary: cookie\r\nvary: accept-encoding" in await curl(client, "/", "-I")
        for version in ("--http1.0", "--http2-prior-knowledge"):
            assert gzip.decompress(await curl(client, "/", version, "-H", ACCEPT)) == BODY[:size]


@pytest.mark.parametrize(
    ("status", "fields", "size"),
    [
        (200, TEXT, 1023),
        (200, {}, 5000),
        (200, {"content-type": "image/png"}, 5000),
        (200, {"content-type": "text/event-stream; charset=utf-8"}, 5000),
        (200, {**TEXT, "content-encoding": "br"}, 5000),
        (200, {**TEXT, "Cache-Control": "public, No-Transform"}, 5000),
        (206, {**TEXT, "content-range": "bytes 0-4999/9999"}, 5000),
    ],
)
@on_loop
async def test_some_responses_are_left_alone(status, fields, size):
    async with serve(lambda _, out: out.write_head(status, fields).end(BODY[:size])) as client:
        got = await client.ask(head("/", ACCEPT))
    assert got.body == BODY[:size]
    assert b"vary" not in got.headers


@on_loop
async def test_no_part_of_a_stream_is_held_back():
    responses = []
    async with serve(lambda _, out: responses.append(out.write_head(200, TEXT))) as client:
        client.write(head("/", ACCEPT, version="1.0"))
        await until(lambda: responses)
        responses[0].flush_headers()
        await client.reader.readuntil(b"\r\n\r\n")
        inflater = zlib.decompressobj(31)
        for part in (b"a", BODY, b"b"):
            responses[0].write(part)
            seen = b""
            while len(seen) < len(part):
                seen += inflater.decompress(await client.reader.read(1 << 16))
            assert seen == part
        responses[0].end()
        assert inflater.decompress(await client.reader.read()) == b""
        assert inflater.eof


@on_loop
async def test_parts_of_any_size_keep_their_order_and_trailers_follow():
    async def handler(request, response):
        numbers, start = random.Random(request.path), 0
        response.write_head(200, TEXT).add_trailers({"sum": "1"})
        while start < len(BODY):
            size = numbers.choice([0, 1, 100, 20_000, 300_000])
            await response.send(BODY[start : start + size])
            start += size
            if numbers.random() < 0.5:
                await asyncio.sleep(0)
        response.end()

    async with serve(handler) as client:
        for seed in range(5):
            got = await client.ask(head(f"/{seed}", ACCEPT))
            assert (gzip.decompress(got.body), got.trailers) == (BODY, [(b"sum", b"1")])


@pytest.mark.parametrize("declared", [len(BODY) - 1, len(BODY) + 1])
@on_loop
async def test_body_of_another_length_than_declared_is_cut(declared):
    def handler(request, response):
        response.write_head(200, {**TEXT, "content-length": declared}).write(BODY)
        response.end()

    async with serve(handler) as client:
        client.server.on("requestError", lambda error: None)
        with pytest.raises(h11.RemoteProtocolError):
            await client.ask(head("/", ACCEPT))


@on_loop
async def test_producer_waits_for_a_slow_client_and_hears_that_it_has_gone():
    parts, ended = [], asyncio.Event()

    async def handler(request, response):
        response.write_head(200, TEXT)
        with contextlib.suppress(ConnectionResetError):
            while len(parts) < 200:
                parts.append(await response.send(BODY))
        ended.set()

    async with serve(handler) as client:
        client.write(head("/", ACCEPT))
        assert await until_still(lambda: len(parts)) < 200
        client.writer.transport.abort()
        await ended.wait()
        assert len(parts) < 200


@on_loop
async def test_mounted_files_are_compressed_and_revalidated(tmp_path):
    (tmp_path / "app.js").write_bytes(BODY)
    async with serve(None) as client:
        client.server.mount("/", tmp_path)
        got = await client.ask(head("/app.js", ACCEPT))
        assert gzip.decompress(got.body) == BODY
        assert b"accept-ranges" not in got.headers
        tag = got.headers[b"etag"]
        again = await client.ask(head("/app.js", ACCEPT, f"If-None-Match: {tag.decode()}"))
        assert (again.status, again.headers[b"etag"]) == (304, tag)
        assert (await client.ask(head("/app.js", ACCEPT, "Range: bytes=5-"))).body == BODY[5:]
        assert await curl(client, "/app.js", "--http2-prior-knowledge", "--compressed") == BODY
