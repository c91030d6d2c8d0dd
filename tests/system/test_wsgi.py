"""WSGI applications under the command."""

import contextlib
import gzip
import os
import random
import select
import signal
import socket
import struct
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import pytest
from command import Command, until

SITES = Path(__file__).with_name("sites")
DATA = random.Random(0).randbytes(3_000_000)


def start(folder, *flags, app="app"):
    return Command(f"wsgi_site:{app}", "--app-dir", SITES, "--port", 0, *flags, cwd=folder)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    made = tmp_path_factory.mktemp("wsgi")
    (made / "data").write_bytes(DATA)
    (made / "data.gz").write_bytes(gzip.compress(b"01234unpacked"))
    return made


@pytest.fixture(scope="module")
def server(folder):
    with start(folder, "--root-path", "/é/") as running:
        yield running
        assert running.stop() == 0


def send(server, data):
    connection = socket.create_connection(("127.0.0.1", httpx.URL(server.url).port), timeout=60)
    connection.sendall(data)
    return connection


def ask(server, target):
    return send(server, f"GET {target} HTTP/1.0\r\n\r\n".encode())


def answer_on(connection):
    with connection, connection.makefile("rb") as file:
        return file.read()


def test_the_environ_describes_the_request(server):
    headers = [("x-a", "1"), ("x_a", "posing"), ("x-a", b"\xe9"), ("x_b", "posing")]
    headers += [("cookie", "a=1"), ("cookie", "b=2"), ("content-type", "a/b")]
    target = "/environ/%C3%A9%2F?q=%20"
    environ = server.client.put(server.url + target, headers=headers, content=b"abc").json()
    port = str(httpx.URL(server.url).port)
    expected = {
        "REQUEST_METHOD": "PUT",
        "SCRIPT_NAME": "/Ã©",
        "PATH_INFO": "/environ/Ã©/",
        "QUERY_STRING": "q=%20",
        "RAW_URI": target,
        "SERVER_PROTOCOL": "HTTP/1.1",
        "SERVER_NAME": "127.0.0.1",
        "SERVER_PORT": port,
        "REMOTE_ADDR": "127.0.0.1",
        "CONTENT_TYPE": "a/b",
        "CONTENT_LENGTH": "3",
        "HTTP_HOST": f"127.0.0.1:{port}",
        "HTTP_X_A": "1,é",
        "HTTP_X_B": None,
        "HTTP_COOKIE": "a=1; b=2",
        "wsgi.url_scheme": "http",
        "wsgi.multithread": True,
        "wsgi.multiprocess": False,
    }
    assert {key: environ.get(key) for key in expected} == expected
    assert not {"HTTP_X_A", "CONTENT_LENGTH"} & set(server.get("/environ").json())


def test_https_is_on_only_for_that_scheme(server):
    forwarded = server.client.get(f"{server.url}/environ", headers={"x-forwarded-proto": "https"})
    assert (forwarded.json()["wsgi.url_scheme"], forwarded.json().get("HTTPS")) == ("https", "on")
    assert "HTTPS" not in server.get("/environ").json()


def test_wsgiref_finds_nothing_wrong(folder):
    with start(folder, app="validated") as server:
        for path in ("/", "/environ", "/write", "/closing", "/file", "/large"):
            assert server.get(path).status_code == 200
        assert server.get("/recover").status_code == 502
        for content in (b"", b"abcd\nefgh\nij", iter([b"abcd\nef", b"gh\nij"])):
            text = server.client.post(f"{server.url}/lines", content=content).text
            assert text == ("ab|cd\n|ef|gh\n|ij|" if content else "|||")
        assert server.stop() == 0
        assert all(line.startswith(("INFO", "closed")) for line in server.output.splitlines())


def test_write_sends_at_once(server, folder):
    with server.client.stream("GET", f"{server.url}/write?written") as response:
        parts = response.iter_raw()
        assert next(parts) == b"written "
        (folder / "written").touch()
        assert b"".join(parts) == b"returned"


def test_exc_info_replaces_a_head_until_it_has_left(server):
    response = server.get("/recover")
    assert (response.status_code, response.text) == (502, "recovered")
    assert "x-first" not in response.headers
    with pytest.raises(httpx.TransportError):
        server.get("/recover?late")
    server.expect("LookupError: as asked")


@pytest.mark.parametrize(
    ("path", "cause"),
    [
        ("/raise", "RuntimeError: as asked"),
        ("/exit", "SystemExit: 3"),
        ("/text", "made of bytes, not str"),
        ("/none", "not iterable"),
        ("/unstarted", "has not called start_response"),
        ("/twice", "again without exc_info"),
        ("/retry", "again without exc_info"),
        ("/status", "such as '200 OK'"),
        ("/header", "'X-Value' has an invalid name or value"),
        ("/long", "longer than its Content-Length of 2"),
    ],
)
def test_a_failure_gives_500_and_one_report(server, path, cause):
    before = len(server.output)
    assert server.get(f"{path}?secret").status_code == 500
    report = server.output[before:]
    assert report.count("Exception in") == report.count(f"for GET {path}\n") == 1
    assert cause in report


def test_the_iterable_is_closed_however_its_response_ends(server):
    before = len(server.output)
    assert server.get("/closing?whole").text == "ab"
    with ask(server, "/forever?left") as connection:
        assert connection.recv(1)
    assert server.client.head(f"{server.url}/forever?head").status_code == 200
    for name in ("whole", "left", "head"):
        server.expect(f"closed {name}")
    assert "ERROR" not in server.output[before:]
    server.get("/text")
    server.expect("closed text")


def test_a_body_that_breaks_off_raises(server):
    head = b"POST /declared HTTP/1.1\r\nHost: h\r\nContent-Length: 100000000000000\r\n\r\n"
    with send(server, head + b"abc"):
        server.expect("reading")
    server.expect("caught ClientDisconnected")


def test_files_are_sent_from_their_position(server):
    assert server.get("/file").content == DATA[5:]
    assert server.get("/file?100000").content == DATA[5:100005]
    assert server.get("/file?gzip").text == "unpacked"
    assert server.get("/large").content == DATA


@pytest.mark.parametrize("length", [0, 2, 3, 7, 10])
def test_a_file_that_is_read_ends_at_its_content_length(server, length):
    response = server.get(f"/file-start?{length}")
    assert (response.status_code, response.text) == (200, "0123456789"[:length])


def test_views_that_block_run_side_by_side(server):
    connections = [ask(server, "/meet") for _ in range(3)]
    assert sorted(answer_on(each)[-1:] for each in connections) == [b"0", b"1", b"2"]


def test_one_thread_keeps_its_state_and_waits_for_no_small_body(tmp_path):
    with start(tmp_path, "--threads", 1) as server:
        slow = send(server, b"POST /declared HTTP/1.0\r\nContent-Length: 2\r\n\r\na")
        assert [server.get("/count").text for _ in range(3)] == ["1", "2", "3"]
        slow.sendall(b"b")
        assert answer_on(slow).endswith(b"\r\n\r\nab")
        assert server.get("/environ").json()["wsgi.multithread"] is False


def test_a_response_does_not_wait_for_the_views_behind_it(tmp_path):
    targets = ["/count", "/wait?go", "/count", "/count"]
    requests = "".join(f"GET {target} HTTP/1.1\r\nHost: h\r\n\r\n" for target in targets)
    with start(tmp_path, "--threads", 1) as server, send(server, requests.encode()) as connection:
        assert connection.recv(1000).endswith(b"\r\n\r\n1")
        (tmp_path / "go").touch()


def test_a_full_queue_is_refused_even_while_a_view_holds_the_gil(tmp_path):
    program = (
        "import sixphase, wsgi_site; from sixphase import wsgi\n"
        "server = wsgi.Server(wsgi_site.app, threads=1, max_queue=1).listen(0)\n"
        "server.on('listening', lambda *at: wsgi_site.say('Running on http://%s:%d ' % at))\n"
        "sixphase.run()"
    )
    os.mkfifo(tmp_path / "pipe")
    options = {"program": [sys.executable], "env": {"PYTHONPATH": str(SITES)}, "cwd": tmp_path}
    with Command("-c", program, **options) as server, ThreadPoolExecutor() as threads:
        holding = ask(server, "/hold-gil?pipe")
        server.expect("holding")
        others = [threads.submit(answer_on, ask(server, "/count")) for _ in range(3)]
        until(lambda: sum(each.done() for each in others) == 2)
        (tmp_path / "pipe").write_text("x")
        assert answer_on(holding).endswith(b"held")
        assert sorted(each.result().split()[1] for each in others) == [b"200", b"503", b"503"]
        # Its threads do not keep a program from ending.
        server.process.send_signal(signal.SIGINT)
        server.wait()


def test_a_waiting_request_is_dropped_if_its_client_resets_but_not_if_it_half_closes(tmp_path):
    with start(tmp_path, "--threads", 1, "--limit-concurrency", 4) as server:
        running = ask(server, "/wait?go")
        server.expect("waiting for go")
        half_closed, *gone = (ask(server, "/count") for _ in range(3))
        half_closed.shutdown(socket.SHUT_WR)
        assert b" 503 " in answer_on(ask(server, "/count"))
        for connection in gone:
            connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            connection.close()
        # Until their places are free, the answer is 503, and comes before that to a bad request.
        admitted = []

        def admit():
            connection = ask(server, "/count")
            answer_on(send(server, b"bad\r\n\r\n"))
            if select.select([connection], [], [], 0.1)[0]:
                connection.close()
            else:
                admitted.append(connection)
            return len(admitted) == 2

        until(admit)
        (tmp_path / "go").touch()
        assert answer_on(running).endswith(b"waited")
        assert [answer_on(each)[-1:] for each in (half_closed, *admitted)] == [b"1", b"2", b"3"]


def test_a_stop_finishes_running_and_waiting_requests(tmp_path):
    with start(tmp_path, "--threads", 1) as server:
        running = ask(server, "/wait?go")
        server.expect("waiting for go")
        head = b"POST /declared HTTP/1.1\r\nHost: h\r\nContent-Length: 2\r\n\r\nab"
        waiting = send(server, head)
        # The loop answers this by itself, so by then it has accepted the earlier connection.
        assert b" 400 " in answer_on(send(server, b"bad\r\n\r\n"))
        server.process.terminate()
        server.expect("Stopping")
        (tmp_path / "go").touch()
        assert answer_on(running).endswith(b"waited")
        assert answer_on(waiting).endswith(b"ab")
        assert server.wait() == 0


def test_a_view_that_never_ends_does_not_outlast_the_deadline(tmp_path):
    with start(tmp_path, "--timeout-graceful-shutdown", 0.1) as server, ask(server, "/wait?never"):
        server.expect("waiting for never")
        assert server.stop() == 1
        assert "1 unfinished calls" in server.output


def test_a_reload_lets_a_view_finish(tmp_path):
    with start(tmp_path, "--workers", 1) as server:
        old = server.get().text
        running = ask(server, "/wait?go")
        server.expect("waiting for go")
        server.process.send_signal(signal.SIGHUP)
        until(lambda: server.get().text != old)
        (tmp_path / "go").touch()
        assert answer_on(running).endswith(b"waited")
        assert server.get("/environ").json()["wsgi.multiprocess"] is True


def test_a_unix_socket_has_a_name_and_no_client(tmp_path):
    with start(tmp_path, "--uds", "socket") as server:
        assert server.url
        transport = httpx.HTTPTransport(uds=str(tmp_path / "socket"))
        with contextlib.closing(httpx.Client(transport=transport, timeout=60)) as client:
            environ = client.get("http://site/environ").json()
        assert (environ["SERVER_NAME"], environ["REMOTE_ADDR"]) == ("localhost", "")


def test_the_interface_can_be_given(tmp_path):
    with start(tmp_path, "--interface", "asgi", "--lifespan", "off", app="untold") as server:
        assert server.get().text == "asgi"
