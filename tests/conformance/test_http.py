"""A server behaves the same on the wire, whichever language its handlers are in."""

import concurrent.futures
import contextlib
import http.client
import random
import socket
import subprocess
import time

import pytest
from languages import wait_for

HELLO = b"Hello, World!"


class Client:
    """A connection that sends bytes as they are, and parses responses with http.client."""

    def __init__(self, port):
        self.socket = socket.create_connection(("127.0.0.1", port), timeout=60)
        self.input = self.socket.makefile("rb")
        self.send = self.socket.sendall

    def ask(self, target, *fields, method="GET", body=b"", version="1.1"):
        length = [f"Content-Length: {len(body)}"] if body else []
        head = [f"{method} {target} HTTP/{version}", "Host: h", *fields, *length, "", ""]
        self.send("\r\n".join(head).encode() + body)
        return self

    def response(self, method="GET"):
        response = http.client.HTTPResponse(self, method=method)
        response.begin()
        return response

    def body(self):
        response = self.response()
        assert response.status == 200
        return response.read()

    def makefile(self, _mode):
        # A response closes its file when it ends, and the next one still needs it.
        return Unclosed(self.input)

    def close(self):
        self.input.close()
        self.socket.close()


class Unclosed:
    def __init__(self, file):
        self.read, self.readline, self.readinto = file.read, file.readline, file.readinto

    def close(self):
        pass

    flush = close


@pytest.fixture
def client(port):
    with contextlib.closing(Client(port)) as connection:
        yield connection


def test_a_connection_serves_many_requests(client):
    for _ in range(20):
        response = client.ask("/hello").response()
        assert (response.status, response.read()) == (200, HELLO)
        assert response.headers["content-type"] == "text/plain"
        assert len(response.headers.get_all("date")) == 1


def test_the_handler_sees_the_request_as_sent(client):
    client.ask("/info/a%20b%2Fc?x=%41&y", "X-Test: 1", "x-TEST:  two words ", method="PATCH")
    assert client.body() == b"PATCH\n/info/a%20b%2Fc\nx=%41&y\n1\ntwo words\n"
    assert client.ask("http://other/info?q").body() == b"GET\n/info\nq\n"


def test_repeated_response_fields_stay_apart(client):
    assert client.ask("/cookies").response().headers.get_all("set-cookie") == ["a=1", "b=2"]


def test_pipelined_responses_keep_their_order(client):
    for number in range(40):
        client.ask("/slow" if number % 16 == 0 else f"/info?{number}")
    for number in range(40):
        assert client.body() == (b"slow" if number % 16 == 0 else b"GET\n/info\n%d\n" % number)


@pytest.mark.parametrize("size", [1, 65536, 3_000_000])
def test_a_body_arrives_whole(client, size):
    body = random.Random(size).randbytes(size)
    assert client.ask("/echo", method="POST", body=body).body() == body


def test_a_chunked_body_arrives_whole(client):
    client.ask("/echo", "Transfer-Encoding: chunked", method="POST")
    client.send(b"2\r\nab\r\n1;x=y\r\nc\r\n0\r\nTrailer: t\r\n\r\n")
    assert client.body() == b"abc"


def test_an_upgrade_offer_is_declined_and_the_body_delivered(client):
    client.ask("/echo", "Connection: Upgrade", "Upgrade: h2c", method="POST", body=b"abc")
    assert client.body() == b"abc"
    assert client.ask("/hello").body() == HELLO


def test_a_body_streams_both_ways_at_once(client):
    client.ask("/pipe", "Transfer-Encoding: chunked", method="POST").send(b"1\r\na\r\n")
    response = client.response()
    assert response.read(1) == b"a"
    body = random.Random(0).randbytes(20_000_000)
    with concurrent.futures.ThreadPoolExecutor() as threads:
        sending = threads.submit(client.send, b"%x\r\n%s\r\n0\r\n\r\n" % (len(body), body))
        assert response.read() == body
        sending.result()


def test_continue_is_sent_when_the_body_is_read(client):
    client.ask("/echo", "Expect: 100-continue", "Content-Length: 3", method="POST")
    assert client.input.readline() + client.input.readline() == b"HTTP/1.1 100 Continue\r\n\r\n"
    client.send(b"abc")
    assert client.body() == b"abc"


def test_a_reply_without_continue_closes(client):
    client.ask("/hello", "Expect: 100-continue", "Content-Length: 3", method="POST")
    answer = client.input.read()
    assert answer.startswith(b"HTTP/1.1 200 OK\r\n")
    assert b"connection: close\r\n" in answer


def test_head_204_and_304_have_no_body(client):
    response = client.ask("/hello", method="HEAD").response("HEAD")
    assert response.headers["content-length"] == "13"
    assert "content-length" not in client.ask("/status?204").response().headers
    assert client.ask("/status?304").response().status == 304
    assert client.ask("/hello").body() == HELLO


def test_trailers_follow_a_chunked_body(client):
    answer = client.ask("/trailers", "Connection: close", "TE: trailers").input.read()
    assert answer.lower().endswith(b"\r\n\r\n4\r\nbody\r\n0\r\nx-sum: 4\r\n\r\n")


def test_http_10_gets_no_chunks(client):
    assert client.ask("/trailers", version="1.0").input.read().endswith(b"\r\n\r\nbody")


def test_a_client_that_half_closes_gets_its_response(client):
    client.ask("/slow").socket.shutdown(socket.SHUT_WR)
    assert client.body() == b"slow"


def test_a_failing_handler_gives_500(client):
    response = client.ask("/fail").response()
    assert (response.status, response.read()) == (500, b"Internal Server Error")
    assert client.ask("/hello").body() == HELLO


@pytest.mark.parametrize("path", ["/fail-midway", "/short"])
def test_a_broken_response_never_looks_whole(client, path):
    response = client.ask(path).response()
    if response.status != 500:
        with pytest.raises(http.client.IncompleteRead):
            response.read()


def test_a_broken_response_to_http_10_is_reset(client):
    with pytest.raises(ConnectionResetError):
        client.ask("/fail-midway", version="1.0").input.read()


def test_a_field_cannot_inject_another(client):
    assert "x-injected" not in client.ask("/inject").response().headers


def test_a_malformed_request_gets_400_and_harms_nobody(client, port):
    with contextlib.closing(Client(port)) as other:
        assert other.ask("/hello", "Bad Name: x").input.read().startswith(b"HTTP/1.1 400 ")
    assert client.ask("/hello").body() == HELLO


def test_a_producer_waits_for_its_reader_and_learns_when_it_goes(client, port):
    def progress():
        return [int(word) for word in client.ask("/progress").body().split()]

    def has_stalled():
        before = progress()
        time.sleep(0.2)
        assert before[0] * 16384 < 64_000_000
        return before[0] > 0 and progress() == before

    with contextlib.closing(Client(port)) as reader:
        reader.ask("/endless")
        wait_for(has_stalled)
        assert progress()[1] == 0
    wait_for(lambda: progress()[1] == 1)


def test_ab_loses_no_request(port):
    for flags in ([], ["-k"]):
        command = ["ab", *flags, "-n", "500", "-c", "20", f"http://127.0.0.1:{port}/hello"]
        words = subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()
        assert "Complete requests: 500 Failed requests: 0" in " ".join(words)
        assert "Non-2xx" not in words
