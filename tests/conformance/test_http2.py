"""The same handlers serve HTTP/2, to real clients."""

import os
import random
import socket
import subprocess
import sys
from pathlib import Path

import httpx
import pytest
import trustme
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


def test_a_wrong_preface_ends_the_connection(port):
    """h2spec's 3.5/2 takes no bytes but frames, and here the client may have meant HTTP/1.1."""
    for preface in (b"NOT THE PREFACE\r\n\r\n", b"PRI * HTTP/2.0\r\n\r\nXX\r\n\r\n"):
        with socket.create_connection(("127.0.0.1", port), 60) as connection:
            connection.sendall(preface)
            with connection.makefile("rb") as answer:
                assert answer.read().startswith(b"HTTP/1.1 400 ")


@pytest.fixture(scope="module")
def h2spec():
    install = ["go", "install", "github.com/summerwind/h2spec/cmd/h2spec@v2.2.1+incompatible"]
    subprocess.run(install, env={**os.environ, "GOBIN": str(BUILT)}, check=True)
    return BUILT / "h2spec"


@pytest.mark.slow
@pytest.mark.timeout(600)
def test_h2spec(port, h2spec):
    # All but 3.5/2, which has its own test above, and which h2spec runs over TLS.
    sections = ["generic", "hpack", "http2/3.5/1", *(f"http2/{number}" for number in range(4, 9))]
    subprocess.run([h2spec, "-p", str(port), "-P", "/hello", *sections], check=True)


APPS = """
async def asgi(scope, receive, send):
    while (await receive()).get("more_body"):
        pass
    await send({"type": "http.response.start", "status": 200})
    await send({"type": "http.response.body", "body": b"Hello, World!"})

def wsgi(environ, start_response):
    environ["wsgi.input"].read()
    start_response("200 OK", [])
    return [b"Hello, World!"]
"""


@pytest.mark.slow
@pytest.mark.timeout(600)
@pytest.mark.parametrize("app", ["asgi", "wsgi"])
def test_all_of_h2spec_over_tls(h2spec, app, tmp_path):
    (tmp_path / "apps.py").write_text(APPS)
    made = trustme.CA().issue_cert("127.0.0.1")
    made.private_key_and_cert_chain_pem.write_to_path(tmp_path / "site.pem")
    flags = f"apps:{app} --port 0 --ssl-certfile site.pem --lifespan off --no-access-log"
    command = [Path(sys.executable).with_name("sixphase"), *flags.split()]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as server:
        try:
            port = server.stderr.readline().partition("https://127.0.0.1:")[2].split()[0]
            subprocess.run([h2spec, "--tls", "--insecure", "--strict", "-p", port], check=True)
        finally:
            server.terminate()
