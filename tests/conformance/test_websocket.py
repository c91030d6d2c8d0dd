"""A WebSocket behaves the same, whichever language its handler is in."""

import concurrent.futures
import json
import random
import subprocess

import pytest
from languages import ROOT, WEBSOCKET_SERVERS, chosen
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

pytestmark = pytest.mark.parametrize("port", chosen(WEBSOCKET_SERVERS), indirect=True)


def open_socket(port, **options):
    return connect(f"ws://127.0.0.1:{port}/ws", proxy=None, max_size=None, **options)


@pytest.mark.parametrize("compression", [None, "deflate"])
def test_messages_come_back_with_their_kind(port, compression):
    noise = random.Random(0).randbytes(3_000_000)
    with open_socket(port, compression=compression) as socket:
        assert bool(socket.protocol.extensions) == bool(compression)
        for message in ["", b"", "caf\xe9 \U0001f600\0", b"\xff" * 126, "text" * 20000, noise]:
            socket.send(message)
            assert socket.recv() == message
        socket.send(["in ", "three ", "parts"])
        assert socket.recv() == "in three parts"
        assert socket.ping().wait(60)


def test_a_subprotocol_is_chosen(port):
    with open_socket(port, subprotocols=["other", "chat"]) as socket:
        assert socket.subprotocol == "chat"


def test_either_side_can_close(port):
    with open_socket(port) as socket:
        socket.close(3000, "bye")
        assert socket.close_code == 3000
    with (
        open_socket(port) as socket,
        pytest.raises(ConnectionClosed, match=r"received 4000 .*asked"),
    ):
        socket.send("close")
        socket.recv()


def test_a_message_is_limited_after_inflating(port):
    with open_socket(port) as socket, pytest.raises(ConnectionClosed, match="received 1009"):
        socket.send(bytes(16 * 2**20 + 1))
        socket.recv()


def test_a_flood_comes_back_whole_and_in_order(port):
    messages = [b"%d" % number * (number % 1000) for number in range(5000)]
    with (
        open_socket(port, compression=None) as socket,
        concurrent.futures.ThreadPoolExecutor() as threads,
    ):
        sending = threads.submit(lambda: [socket.send(message) for message in messages])
        assert [socket.recv() for _ in messages] == messages
        sending.result()


# A handler that runs after the read finds the connection failed already, as RFC 6455 allows.
ECHO_BEFORE_A_BAD_FRAME = "3.2 3.3 3.4 4.1.3 4.1.4 4.1.5 4.2.3 4.2.4 4.2.5 5.15"


@pytest.fixture(scope="module")
def wstest():
    """The Autobahn suite runs on Python 2.7, which conda-forge has."""
    prefix = ROOT / "build" / "autobahn"
    if not (prefix / "bin" / "wstest").exists():
        subprocess.run(
            ["micromamba", "create", "-qy", "-p", prefix, "-c", "conda-forge", "python=2.7", "pip"],
            check=True,
        )
        subprocess.run([prefix / "bin" / "pip", "install", "-q", "autobahntestsuite"], check=True)
    return prefix / "bin" / "wstest"


@pytest.mark.slow
@pytest.mark.timeout(3600)
def test_autobahn(port, wstest, tmp_path):
    servers = [{"agent": "sixphase", "url": f"ws://127.0.0.1:{port}/ws"}]
    # 12 and 13 send each of 216 kinds of compressed message 1,000 times; a few kinds are enough.
    cases = [*(f"{number}.*" for number in range(1, 11)), "12.1.1", "12.1.5", "12.2.12"]
    cases += [f"13.{offer}.4" for offer in range(1, 8)]
    (tmp_path / "spec").write_text(json.dumps({"outdir": ".", "servers": servers, "cases": cases}))
    subprocess.run([wstest, "-m", "fuzzingclient", "-s", "spec"], cwd=tmp_path, check=True)
    results = json.loads((tmp_path / "index.json").read_text())["sixphase"]
    verdicts = {case: {each["behavior"], each["behaviorClose"]} for case, each in results.items()}
    assert len(verdicts) > 300
    for case in ECHO_BEFORE_A_BAD_FRAME.split():
        verdicts[case].discard("NON-STRICT")
    assert {case: got for case, got in verdicts.items() if got - {"OK", "INFORMATIONAL"}} == {}
