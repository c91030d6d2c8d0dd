"""Unmodified Flask and Django applications, under the command."""

import hashlib
import random
from pathlib import Path

import pytest
from command import Command

SITES = Path(__file__).with_name("sites")


def start(app, *flags, cwd):
    return Command(app, "--app-dir", SITES, "--port", 0, *flags, cwd=cwd)


@pytest.fixture(scope="module", params=["flask_site:app", "django_site:wsgi", "django_site:asgi"])
def site(request, tmp_path_factory):
    with start(
        request.param, "--root-path", "/shop", cwd=tmp_path_factory.mktemp("site")
    ) as server:
        server.source = SITES / f"{request.param.partition(':')[0]}.py"
        yield server
        assert server.stop() == 0
        assert "Traceback" not in server.output


def test_path_query_and_session_reach_a_view(site):
    for visits in (1, 2):
        answer = site.get("/greet/zo%C3%AB?q=a%26b").json()
        assert answer == {"name": "zoë", "q": "a&b", "visits": visits}
    assert site.get("/nothing").status_code == 404


def test_urls_follow_the_root_path_and_the_proxy(site):
    assert site.get("/where").json() == {"url": f"{site.url}/shop/where", "client": "127.0.0.1"}
    forwarded = {"x-forwarded-for": "192.0.2.7", "x-forwarded-proto": "https"}
    assert site.client.get(f"{site.url}/where", headers=forwarded).json() == {
        "url": f"{site.url.replace('http', 'https')}/shop/where",
        "client": "192.0.2.7",
    }


@pytest.mark.parametrize("size", [10, 5_000_000])
def test_an_upload_arrives_whole(site, size):
    data = random.Random(size).randbytes(size)
    answer = site.client.post(f"{site.url}/upload", data={"note": "é"}, files={"file": data})
    assert answer.json() == {"note": "é", "digest": hashlib.sha256(data).hexdigest()}
    assert site.client.post(f"{site.url}/echo", content=data[: 10**6]).content == data[: 10**6]


def test_streams_and_files_are_sent(site):
    assert site.get("/stream").text == "/stream0\n/stream1\n/stream2\n"
    assert site.get("/file").content == site.source.read_bytes()


def test_flask_reads_a_chunked_body_and_sends_a_range(tmp_path):
    with start("flask_site:app", cwd=tmp_path) as server:
        assert server.client.post(f"{server.url}/echo", content=iter([b"a", b"b"])).text == "ab"
        part = server.client.get(f"{server.url}/file", headers={"range": "bytes=5-9"})
        assert (part.status_code, part.text) == (206, "Flask")


def test_flask_seeks_to_a_range(tmp_path):
    far = 1 << 40
    with open(tmp_path / "video", "wb") as sparse:
        sparse.seek(far)
        sparse.write(b"the end")
    with start("flask_site:app", cwd=tmp_path) as server:
        target = f"{server.url}/video?path={tmp_path}/video"
        assert server.client.get(target, headers={"range": f"bytes={far}-"}).text == "the end"


def test_flask_reads_an_empty_body_as_a_file_too(tmp_path):
    with start("flask_site:app", cwd=tmp_path) as server:
        for body in ("a\nb", "", ""):
            lines = server.client.post(f"{server.url}/lines", content=body)
            assert lines.json() == body.splitlines(keepends=True)


def test_django_keeps_its_database_connection(tmp_path):
    with start("django_site:wsgi", "--threads", 1, cwd=tmp_path) as server:
        assert [server.get("/uses").text for _ in range(3)] == ["1", "2", "3"]
