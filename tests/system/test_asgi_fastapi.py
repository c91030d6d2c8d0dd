"""The example, an ordinary FastAPI application, on two workers and with real clients."""

import hashlib
import http.server
import json
import random
import re
import subprocess
import threading
from pathlib import Path

import pytest
from command import Command

EXAMPLES = Path(__file__).parents[2] / "bindings/python/examples"


class Upstream(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.end_headers()
        self.wfile.write(b"from upstream")


@pytest.fixture(scope="module")
def server():
    with http.server.HTTPServer(("127.0.0.1", 0), Upstream) as upstream:
        threading.Thread(target=upstream.serve_forever, args=[0.01], daemon=True).start()
        env = {"UPSTREAM": f"http://127.0.0.1:{upstream.server_port}/"}
        with Command("app:app", "--workers", 2, "--port", 0, cwd=EXAMPLES, env=env) as command:
            yield command
            assert command.stop() == 0
            assert "Traceback" not in command.output
        upstream.shutdown()


def run(*command):
    return subprocess.run(command, capture_output=True, text=True, check=True, timeout=60).stdout


def curl(*arguments):
    return run("curl", "--silent", "--fail", "--noproxy", "*", *arguments)


def test_json(server):
    assert curl(server.url) == '{"message":"Hello, World!"}'
    item = {"name": "thé", "price": 2.5, "count": 4}
    total = {"name": "thé", "total": 10}
    assert server.client.post(f"{server.url}/items", json=item).json() == total
    assert json.loads(curl("--json", json.dumps(item), f"{server.url}/items")) == total
    assert server.client.post(f"{server.url}/items", json={}).status_code == 422
    assert "/items" in server.get("/openapi.json").json()["paths"]


def test_a_method_is_in_upper_case_even_if_http2_brings_it_in_lower(server):
    assert "Hello" in curl("--http2-prior-knowledge", "--request", "get", server.url)


def test_def_endpoint_runs_on_both_workers(server):
    pids = set()
    while len(pids) < 2:
        pids.add(server.get("/worker").json()["pid"])
    assert server.process.pid not in pids


def test_upload(server, tmp_path):
    data = random.Random(1).randbytes(5_000_000)
    (tmp_path / "f").write_bytes(data)
    summary = {"name": "f", "size": len(data), "sha256": hashlib.sha256(data).hexdigest()}
    url = f"{server.url}/upload"
    assert json.loads(curl("-F", f"file=@{tmp_path}/f", url)) == summary
    assert server.client.post(url, files={"file": ("f", data)}).json() == summary


def test_streaming_response(server):
    assert curl(f"{server.url}/count?to=3") == "1\n2\n3\n"
    # All of this one would take most of a minute.
    with server.client.stream("GET", f"{server.url}/count?to=1000") as response:
        assert next(response.iter_lines()) == "1"
    assert int(server.expect(r'to=1000 HTTP/1.1" 200 (\d+)')[1]) < 3000


def test_http_2(server):
    answer = curl("--http2-prior-knowledge", "-w", "%{http_version}", f"{server.url}/count?to=2")
    assert answer == "1\n2\n2"


def test_background_task(server):
    assert server.client.post(f"{server.url}/notes?text=milk").status_code == 202
    server.expect("note: 'milk'")


def test_outgoing_call(server):
    assert server.get("/upstream").json() == {"status": 200, "body": "from upstream"}


@pytest.mark.parametrize(("path", "flags"), [("/", []), ("/", ["-k"]), ("/count?to=1", [])])
def test_ab(server, path, flags):
    report = run("ab", "-n", "300", "-c", "50", *flags, server.url + path)
    assert re.search(r"Complete requests: +300\nFailed requests: +0\n", report)
    assert "Non-2xx" not in report
    assert ("Keep-Alive requests:    300" in report) == bool(flags)
