"""Mounted folders and responses with files, through real sockets and curl."""

import asyncio
import gzip
import os
import random
import ssl
import time

import h11
import httpx
import pytest
import trustme
from http_client import curl, head, on_loop, served, until

from sixphase import asgi, http, tls

SMALL = b"0123456789"
LARGE = random.Random(1).randbytes(5_000_001)
# More than the kernel's buffers hold.
HUGE_SIZE = 1 << 28


@pytest.fixture
def root(tmp_path):
    root = tmp_path / "root"
    (root / "docs").mkdir(parents=True)
    (root / "docs/index.html").write_bytes(b"index")
    (root / "small.txt").write_bytes(SMALL)
    (root / "large.bin").write_bytes(LARGE)
    with open(root / "huge.bin", "wb") as huge:
        huge.truncate(HUGE_SIZE)
    return root


def not_found(request, response):
    response.write_head(404).end("handler")


def mounted(folder, prefix="/s", **settings):
    return served(http.create_server(not_found, **settings).mount(prefix, folder))


def is_open(path):
    links = (os.path.realpath(f"/proc/self/fd/{fd}") for fd in os.listdir("/proc/self/fd"))
    return str(path) in links


async def settled(path):
    """Waits until the file is old enough to be cached."""
    await until(lambda: time.time() - path.stat().st_ctime > 0.06)


@on_loop
async def test_file_has_its_type_and_validators_and_head_agrees(root):
    async with mounted(root) as client:
        for name, body, kind in (
            ("small.txt", SMALL, b"text/plain; charset=utf-8"),
            ("large.bin", LARGE, b"application/octet-stream"),
        ):
            got = await client.ask(head(f"/s/{name}?v=1"))
            bare = await client.ask(head(f"/s/{name}", method="HEAD"), "HEAD")
            assert (got.status, got.body, bare.body) == (200, body, b"")
            assert got.headers[b"content-type"] == kind
            assert got.headers[b"cache-control"] == b"no-cache"
            assert {**got.headers, b"date": 0} == {**bare.headers, b"date": 0}
        assert not is_open(root / "large.bin")


@on_loop
async def test_only_plain_files_beneath_the_root_are_served(root):
    secret = root.parent / "secret.txt"
    secret.write_bytes(b"secret")
    (root / ".env").write_bytes(b"secret")
    (root / ".git").mkdir()
    (root / ".git/config").write_bytes(b"secret")
    (root / "absolute.txt").symlink_to(secret)
    (root / "relative.txt").symlink_to("../secret.txt")
    (root / "up").symlink_to("..")
    (root / "inside.txt").symlink_to("docs/../small.txt")
    os.mkfifo(root / "pipe")
    refused = ".env %2eenv .git/config ../secret.txt %2e%2e%2fsecret.txt docs/../small.txt pipe"
    refused += " absolute.txt relative.txt up/secret.txt small.txt%00 small.txt/ missing"
    async with mounted(root) as client:
        for path in (*refused.split(), str(secret), "", "a" * 300, "a/" * 4000):
            assert (await client.ask(head(f"/s/{path}"))).body == b"handler", path
        assert (await client.ask(head("/ssmall.txt"))).body == b"handler"
        assert (await client.ask(head("/s/small.txt", method="DELETE"))).body == b"handler"
        assert (await client.ask(head("/s/insid%65.txt"))).body == SMALL


@on_loop
async def test_directory_is_its_index_and_the_longest_prefix_wins(root):
    server = http.create_server(not_found).mount("/", root)
    server.mount("/bare/", root, index=None).mount("/docs/in", root, max_age=60)
    async with served(server) as client:
        assert (await client.ask(head("/docs/"))).body == b"index"
        upgrade = head("/docs/", "Connection: upgrade", "Upgrade: websocket")
        assert (await client.ask(upgrade)).body == b"handler"
        moved = await client.ask(head("/docs?a=b"))
        assert (moved.status, moved.headers[b"location"]) == (301, b"./docs/?a=b")
        assert await curl(client, "/docs", "-L") == b"index"
        assert (await client.ask(head("/bare/docs/"))).body == b"handler"
        inner = await client.ask(head("/docs/in/small.txt"))
        assert inner.headers[b"cache-control"] == b"max-age=60"
        with pytest.raises(FileNotFoundError, match=r"cannot mount .*nowhere"):
            server.mount("/x", root / "nowhere")
        with pytest.raises(ValueError, match="starts with a slash"):
            server.mount("x", root)


@on_loop
async def test_conditions(root):
    async with mounted(root) as client:
        first = await client.ask(head("/s/small.txt"))
        tag, date = (first.headers[name].decode() for name in (b"etag", b"last-modified"))
        old = "Sun, 06 Nov 1994 08:49:37 GMT"
        for status, *fields in (
            (304, f"If-None-Match: {tag}"),
            (304, f'If-None-Match: "x", W/{tag}'),
            (304, "If-None-Match: *"),
            (304, f"If-Modified-Since: {date}"),
            (200, f"If-Modified-Since: {old}"),
            (200, 'If-None-Match: "x"', f"If-Modified-Since: {date}"),
            (200, f"If-Match: {tag}"),
            (412, f"If-Match: W/{tag}"),
            (412, f"If-Unmodified-Since: {old}"),
            (200, f"If-Unmodified-Since: {date}"),
            (200, f"If-Unmodified-Since: {'x' * len(old)}"),
            (206, "Range: bytes=0-", f"If-Range: {tag}"),
            (206, "Range: bytes=0-", f"If-Range: {date}"),
            (200, "Range: bytes=1-", f"If-Range: W/{tag}"),
        ):
            got = await client.ask(head("/s/small.txt", *fields))
            assert (got.status, got.body) == (status, SMALL if status < 300 else b""), fields
            assert got.headers[b"etag"] == tag.encode()


@pytest.mark.parametrize(("name", "body"), [("small.txt", SMALL), ("large.bin", LARGE)], ids="sl")
@on_loop
async def test_ranges(root, name, body):
    size, numbers = len(body), random.Random(2)
    parts = {"2-": (2, size - 1), "-3": (size - 3, size - 1), f"-{10**30}": (0, size - 1)}
    parts[f"1-{10**30}"] = (1, size - 1)
    for _ in range(10):
        first, last = sorted(numbers.choices(range(size), k=2))
        parts[f"{first}-{last}"] = (first, last)
    async with mounted(root) as client:
        for text, (first, last) in parts.items():
            got = await client.ask(head(f"/s/{name}", f"Range: bytes={text}"))
            assert (got.status, got.body) == (206, body[first : last + 1]), text
            assert got.headers[b"content-range"] == b"bytes %d-%d/%d" % (first, last, size)
        for text in (f"{size}-", "-0"):
            got = await client.ask(head(f"/s/{name}", f"Range: bytes={text}"))
            assert (got.status, got.headers[b"content-range"]) == (416, b"bytes */%d" % size)
        for text in ("bytes=3-1", "bytes=0-1,3-4", "bytes=-", "bytes=1", "bytes", "lines=1-2"):
            got = await client.ask(head(f"/s/{name}", f"Range: {text}"))
            assert (got.status, got.body) == (200, body), text


@on_loop
async def test_precompressed_variants(root):
    (root / "small.txt.gz").write_bytes(gzip.compress(SMALL))
    (root / "small.txt.br").write_bytes(b"brotli")
    (root / "small.txt.zst").write_bytes(b"older than the original")
    os.utime(root / "small.txt.zst", (1, 1))
    tags = {}
    async with mounted(root) as client:
        for accepted, coding, ending in (
            ("gzip, br", b"br", ".br"),
            ("br;q=0, GZIP;q=0.5", b"gzip", ".gz"),
            ("*, br;q=0.0", b"gzip", ".gz"),
            ("zstd", None, ""),
            ("identity", None, ""),
        ):
            got = await client.ask(head("/s/small.txt", f"Accept-Encoding: {accepted}"))
            assert got.body == (root / f"small.txt{ending}").read_bytes()
            assert got.headers.get(b"content-encoding") == coding
            assert got.headers[b"vary"] == b"accept-encoding"
            assert got.headers[b"content-type"].startswith(b"text/plain")
            assert tags.setdefault(got.headers[b"etag"], coding) == coding


@on_loop
async def test_cache_notices_every_change_at_once(root):
    current, other, path = root.parent / "current", root.parent / "other", root / "small.txt"
    current.symlink_to(root)
    other.mkdir()
    (other / "small.txt").write_bytes(b"next release")
    async with mounted(current) as client:

        async def fetch():
            return (await client.ask(head("/s/small.txt"))).body

        await settled(path)
        assert await fetch() == SMALL
        before = path.stat()
        for digit in b"12345":
            path.write_bytes(bytes([digit]) * len(SMALL))
            os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
            assert await fetch() == path.read_bytes()
        await settled(path)
        await fetch()
        (root.parent / "next").symlink_to(other)
        (root.parent / "next").replace(current)
        assert await fetch() == b"next release"
        (other / "small.txt").unlink()
        assert await fetch() == b"handler"


@on_loop
async def test_pipelined_files_keep_their_order(root):
    names = ["large.bin", "small.txt", "large.bin", "missing", "large.bin"]
    async with mounted(root) as client:
        client.write(b"".join(head(f"/s/{name}") for name in names))
        bodies = [(await client.response()).body for _ in names]
    assert bodies == [LARGE, SMALL, LARGE, b"handler", LARGE]


@on_loop
async def test_file_that_shrinks_cuts_its_response(root):
    async with mounted(root) as client:
        client.write(head("/s/huge.bin"))
        await until(lambda: is_open(root / "huge.bin"))
        os.truncate(root / "huge.bin", 10)
        with pytest.raises(h11.RemoteProtocolError):
            await client.response()
        assert not is_open(root / "huge.bin")


@pytest.mark.parametrize("end", ["client leaves", "client stalls", "server closes"])
@on_loop
async def test_file_is_closed_however_its_response_ends(root, end):
    async with mounted(root, stall_timeout=0.3 if end == "client stalls" else 0) as client:
        client.write(head("/s/huge.bin"))
        await client.reader.readline()
        if end == "client leaves":
            client.writer.transport.abort()
        elif end == "server closes":
            client.server.close()
        await until(lambda: not is_open(root / "huge.bin"))


@pytest.mark.parametrize("version", ["--http1.0", "--http1.1", "--http2-prior-knowledge"])
@on_loop
async def test_curl_gets_files_and_parts(root, version):
    async with mounted(root) as client:
        assert await curl(client, "/s/large.bin", version) == LARGE
        assert await curl(client, "/s/large.bin", version, "-r", "7-99999") == LARGE[7:100000]
        assert await curl(client, "/s/docs/", version) == b"index"


@on_loop
async def test_files_and_compression_pass_through_tls(root):
    (root / "large.txt").write_bytes(LARGE)
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    authority.configure_trust(context)
    pem = authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.bytes()
    server = http.create_server(gzip_level=1).mount("/", root).use_tls(tls.ServerContext(pem))
    async with (
        server.listen(),
        httpx.AsyncClient(verify=context, trust_env=False, timeout=60) as client,
    ):
        for name, coding in (("large.bin", None), ("large.txt", "gzip")):
            got = await client.get(f"https://127.0.0.1:{server.address[1]}/{name}")
            assert (got.content, got.headers.get("content-encoding")) == (LARGE, coding)


@on_loop
async def test_handler_sends_a_file(root):
    def handler(request, response):
        if request.path == "/after":
            response.write(b"first")
        elif request.path == "/error":
            response.write_head(404)
        else:
            response.set_header("etag", '"own"')
        try:
            response.send_file(root / request.query.get("name", ["small.txt"])[0])
        except (FileNotFoundError, IsADirectoryError) as error:
            response.write_head(404).end(type(error).__name__)

    async with served(http.create_server(handler)) as client:
        part = await client.ask(head("/", "Range: bytes=1-2"))
        assert (part.status, part.body, part.headers[b"etag"]) == (206, b"12", b'"own"')
        assert part.headers[b"content-type"].startswith(b"text/plain")
        assert (await client.ask(head("/", 'If-None-Match: "own"'))).status == 304
        error = await client.ask(head("/error", "Range: bytes=1-2"))
        assert (error.status, error.body) == (404, SMALL)
        assert (await client.ask(head("/after?name=large.bin"))).body == b"first" + LARGE
        assert (await client.ask(head("/?name=none"))).body == b"FileNotFoundError"
        assert (await client.ask(head("/?name=docs"))).body == b"IsADirectoryError"


@on_loop
async def test_trailers_follow_asgi_pathsend(root, caplog):
    async def app(scope, receive, send):
        await send({"type": "http.response.start", "status": 200, "trailers": True})
        await send({"type": "http.response.pathsend", "path": f"{root}/large.bin"})
        await send({"type": "http.response.trailers", "headers": [(b"sum", b"1")]})

    async with served(asgi.Server(app)) as client:
        response = await client.ask(head("/", "TE: trailers"))
    assert (response.body, response.trailers, caplog.text) == (LARGE, [(b"sum", b"1")], "")


@pytest.mark.parametrize("waits", [False, True])
@on_loop
async def test_asgi_pathsend(root, waits, caplog):
    async def app(scope, receive, send):
        length = [(b"content-length", b"100000")] if scope["query_string"] else []
        await send({"type": "http.response.start", "status": 200, "headers": length})
        if waits:
            await asyncio.sleep(0)
        await send({"type": "http.response.pathsend", "path": f"{root}{scope['path']}"})

    async with served(asgi.Server(app)) as client:
        assert (await client.ask(head("/large.bin"))).body == LARGE
        assert (await client.ask(head("/large.bin?short"))).body == LARGE[:100000]
        assert (await client.ask(head("/large.bin", method="HEAD"), "HEAD")).status == 200
        assert not caplog.text
        await curl(client, "/missing", fails=True)
        await until(lambda: "FileNotFoundError" in caplog.text)
