"""The same handlers serve HTTP/2, to real clients."""

import os
import random
import subprocess

import httpx
import pytest
from languages import BUILT


@pytest.fixture
def client(port):
    with httpx.Client(
        base_url=f"http://127.0.0.1:{port}", http1=False, http2=True, timeout=60, trust_env=False
    ) as made:
        yield made


def test_the_handler_sees_the_request_as_sent(client):
    response = client.patch("/info/a%20b?x=%41", headers=[("x-test", "1"), ("x-test", "2")])
    assert (response.http_version, response.text) == ("HTTP/2", "PATCH\n/info/a%20b\nx=%41\n1\n2\n")
    assert client.get("/cookies").headers.get_list("set-cookie") == ["a=1", "b=2"]


def test_head_and_204_have_no_body(client):
    response = client.head("/hello")
    assert (response.headers["content-length"], response.content) == ("13", b"")
    assert client.get("/status?204").content == b""


def test_a_failure_ends_only_its_stream(client):
    assert client.get("/fail").status_code == 500
    with pytest.raises(httpx.RemoteProtocolError):
        client.get("/fail-midway")
    assert client.get("/hello").text == "Hello, World!"


@pytest.mark.parametrize("path", ["/echo", "/pipe"])
def test_a_body_larger_than_the_windows_comes_back(port, path):
    body = random.Random(0).randbytes(5_000_000)
    command = [
        "curl",
        "-fsS",
        "--http2-prior-knowledge",
        "--data-binary",
        "@-",
        f"http://127.0.0.1:{port}{path}",
    ]
    assert subprocess.run(command, input=body, stdout=subprocess.PIPE, check=True).stdout == body


def test_trailers_follow_the_body(port):
    command = ["nghttp", "-v", "-H", "te: trailers", f"http://127.0.0.1:{port}/trailers"]
    assert "x-sum: 4" in subprocess.check_output(command, text=True).partition("recv DATA")[2]


def test_h2load_loses_no_request(port):
    command = ["h2load", "-n", "2000", "-c", "4", "-m", "100", f"http://127.0.0.1:{port}/hello"]
    assert "2000 succeeded, 0 failed" in subprocess.check_output(command, text=True)


@pytest.mark.slow
@pytest.mark.timeout(600)
def test_h2spec(port):
    install = ["go", "install", "github.com/summerwind/h2spec/cmd/h2spec@v2.2.1+incompatible"]
    subprocess.run(install, env={**os.environ, "GOBIN": str(BUILT)}, check=True)
    # Left out: 3.5/2, a bad preface, which on a port that also speaks HTTP/1.1 gets that one's 400.
    sections = ["generic", "hpack", "http2/3.5/1", *(f"http2/{number}" for number in range(4, 9))]
    subprocess.run([BUILT / "h2spec", "-p", str(port), "-P", "/hello", *sections], check=True)
