"""Ten thousand connections that do little, and a gigabyte each way, in bounded memory."""

import contextlib
import random
import resource
import select
import signal
import subprocess
import zlib

import pytest
import traffic
from clusters import descriptors
from command import PROGRAM, until
from traffic import (
    GET,
    GIB,
    HELLO,
    KIB,
    MIB,
    UPGRADE,
    children,
    command_server,
    exchange,
    memory,
    read_until,
)

CROWD = 10_000
UPLOAD = b"POST /pipe HTTP/1.1\r\nHost: t\r\nContent-Length: 2\r\n\r\n"
H2 = traffic.PREFACE + traffic.frame(traffic.SETTINGS, 0, 0)
# What a client sends before it goes quiet, what it sends later, how the answer to that ends, and
# the memory that the server may spend on it meanwhile.
MANNERS = {
    "silent": (b"", GET, HELLO, 2 * KIB),
    "kept alive": (GET.replace(b"hello", b"cookies"), GET, HELLO, 2 * KIB),
    "slow head": (GET[:20], GET[20:], HELLO, 8 * KIB),
    "slow body": (UPLOAD + b"a", b"z", b"z\r\n0\r\n\r\n", 24 * KIB),
    "websocket": (UPGRADE, b"\x81\x82\0\0\0\0hi", b"\x81\x02hi", 24 * KIB),
    "http/2": (H2, traffic.get_frame(1), HELLO, 32 * KIB),
}


@pytest.fixture(autouse=True)
def many_descriptors():
    before = resource.getrlimit(resource.RLIMIT_NOFILE)
    assert before[1] > 1.2 * CROWD, "raise the hard limit on descriptors"
    resource.setrlimit(resource.RLIMIT_NOFILE, (before[1], before[1]))
    yield
    resource.setrlimit(resource.RLIMIT_NOFILE, before)


def normal_traffic(server):
    chance = random.Random(0)
    for visit in (traffic.visit_http, traffic.visit_http2, traffic.visit_websocket):
        assert list(visit(server, chance))


@contextlib.contextmanager
def crowd(server, first, count=CROWD):
    with contextlib.ExitStack() as stack:
        peers = []
        for number in range(count):
            peers.append(server.connect())
            # A reset leaves no port waiting.
            stack.callback(traffic.reset, peers[-1])
            peers[-1].sendall(first)
            # This keeps the backlog short, and shows that others are served meanwhile.
            if number % 500 == 499:
                assert server.ask() == (200, HELLO)
        yield peers


def finish(peers, rest, ending):
    for peer in peers:
        peer.sendall(rest)
        read_until(peer, ending)


@pytest.mark.slow
@pytest.mark.parametrize("manner", MANNERS)
def test_a_quiet_crowd_costs_little_and_is_served_in_the_end(tmp_path, manner):
    first, rest, ending, allowance = MANNERS[manner]
    with command_server(tmp_path, "--no-access-log", "--ws-ping-interval", 0) as server:
        at_first = descriptors(server.pid)
        normal_traffic(server)
        before = memory(server.pid)
        with crowd(server, first) as peers:
            normal_traffic(server)
            each = (memory(server.pid) - before) // CROWD
            print(f"{manner}: {each} bytes each")
            assert descriptors(server.pid) >= CROWD and each < allowance
            finish(peers, rest, ending)
        until(lambda: descriptors(server.pid) <= at_first)


@pytest.mark.slow
@pytest.mark.timeout(600)
def test_an_idle_crowd_over_tls_holds_no_record_buffers(tmp_path):
    flags = "--no-access-log", "--timeout-keep-alive", 0
    with command_server(tmp_path, *flags, tls=True) as server:
        normal_traffic(server)
        before = memory(server.pid)
        with crowd(server, GET) as peers:
            normal_traffic(server)
            each = (memory(server.pid) - before) // CROWD
            print(f"TLS: {each} bytes each")
            assert each < 24 * KIB
            finish(peers, b"", HELLO)


@pytest.mark.slow
def test_a_crowd_passes_through_a_reload(tmp_path):
    with (
        command_server(tmp_path, "--workers", 2, "--no-access-log") as server,
        crowd(server, GET) as peers,
    ):
        finish(peers, b"", HELLO)
        old = set(children(server.pid))
        server.process.send_signal(signal.SIGHUP)
        while old & set(children(server.pid)):
            assert server.ask() == (200, HELLO)
        assert descriptors(server.pid) < 200
        finish(peers, GET, HELLO)


@pytest.mark.parametrize("mode", [[], ["--workers", 1]], ids=["alone", "cluster"])
def test_the_usual_soft_limit_on_descriptors_does_not_cap_the_command(tmp_path, mode):
    program = ["prlimit", "--nofile=1024:", PROGRAM]
    with (
        command_server(tmp_path, *mode, "--no-access-log", program=program) as server,
        crowd(server, GET, 1100) as peers,
    ):
        finish(peers, b"", HELLO)


@pytest.mark.slow
def test_readers_that_read_nothing_hold_only_their_queues(tmp_path):
    with command_server(tmp_path, "--no-access-log") as server:
        normal_traffic(server)
        before = memory(server.pid)
        with crowd(server, GET.replace(b"hello", b"endless"), 100), server.connect() as peer:
            seen = [b""]
            until(lambda: seen.append(exchange(peer, "/progress")[1]) or seen[-1] == seen[-2])
            normal_traffic(server)
            assert memory(server.pid) - before < 100 * 512 * KIB


@contextlib.contextmanager
def bounded(server, allowance=64 * MIB):
    assert server.ask() == (200, HELLO)
    before = memory(server.pid, "VmHWM")
    yield
    growth = memory(server.pid, "VmHWM") - before
    print(f"the peak grew by {growth // KIB} KiB")
    assert growth < allowance


@pytest.fixture(scope="module")
def gigabyte(tmp_path_factory):
    """A sparse file in which no two megabytes are alike, and its checksum."""
    path = tmp_path_factory.mktemp("large") / "gigabyte.txt"
    with open(path, "wb") as file:
        for start in range(0, GIB, MIB):
            file.seek(start)
            file.write(str(start).encode())
        file.truncate(GIB)
    with open(path, "rb") as file:
        return path, checksum(file)


def checksum(file):
    total = 0
    while part := file.read(MIB):
        total = zlib.crc32(part, total)
    return total


def output_checksum(*command):
    with subprocess.Popen(map(str, command), stdout=subprocess.PIPE) as client:
        total = checksum(client.stdout)
    assert client.returncode == 0
    return total


def curl(url, *flags):
    return output_checksum("curl", "-sSfk", "--noproxy", "*", "--max-time", 240, *flags, url)


@pytest.mark.slow
@pytest.mark.timeout(300)
@pytest.mark.parametrize("language", traffic.LANGUAGES)
def test_a_gigabyte_streams_up_and_down_in_each_language(gigabyte, language):
    with traffic.language_server(language) as server, bounded(server):
        url = f"http://127.0.0.1:{server.port}/pipe"
        assert curl(url, "-X", "POST", "-T", gigabyte[0]) == gigabyte[1]


@pytest.mark.slow
@pytest.mark.timeout(300)
@pytest.mark.parametrize("version", ["--http1.1", "--http2"])
def test_a_gigabyte_streams_up_and_down_over_tls(tmp_path, gigabyte, version):
    with command_server(tmp_path, tls=True) as server, bounded(server):
        url = f"{server.command.url}/pipe"
        assert curl(url, version, "-X", "POST", "-T", gigabyte[0]) == gigabyte[1]


@pytest.mark.slow
@pytest.mark.timeout(300)
@pytest.mark.parametrize(
    ("tls", "flag"), [(False, "--http1.1"), (True, "--http2"), (False, "--compressed")]
)
def test_a_file_of_a_gigabyte_is_sent(tmp_path, gigabyte, tls, flag):
    flags = "--static-path-mount", gigabyte[0].parent, "--gzip-level", 1
    with command_server(tmp_path, *flags, tls=tls) as server, bounded(server):
        assert curl(f"{server.command.url}/static/gigabyte.txt", flag) == gigabyte[1]


@pytest.mark.slow
@pytest.mark.timeout(300)
def test_a_gigabyte_of_messages_waits_for_a_client_that_reads_late(tmp_path):
    size = (32 * KIB).to_bytes(2, "big")
    message, echo = b"\x82\xfe" + size + bytes(4 + 32 * KIB), b"\x82\x7e" + size + bytes(32 * KIB)
    with command_server(tmp_path) as server, bounded(server), server.connect() as peer:
        finish([peer], UPGRADE, b"\r\n\r\n")
        count = GIB // (32 * KIB)
        unsent, unread = count * len(message), count * len(echo)
        peer.setblocking(False)
        while unread:
            # It reads only when it can send no more.
            if unsent and select.select([], [peer], [], 0)[1]:
                unsent -= peer.send(message[-unsent % len(message) :])
            else:
                assert select.select([peer], [], [], traffic.PATIENCE)[0]
                unread -= len(peer.recv(MIB) or pytest.fail("the connection closed"))
