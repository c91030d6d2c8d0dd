"""The benchmark harness counts only right answers, and all the CPU that a server spends."""

import os
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import pytest

sys.path.insert(0, str(Path(__file__).parent.parent / "bench"))

from harness import (
    ROOT,
    Failure,
    Http,
    IdleMemory,
    Limit,
    Mean,
    Printed,
    Row,
    Target,
    report,
    results,
)
from harness.measures import serving
from harness.model import JUDGED, Setting
from harness.processes import SERVER_CORE, free_port
from harness.rounds import alternate

# Its argument is a statement that runs before each answer, and may change it.
SERVER = """
import itertools, os, socketserver, sys, threading, time

def burn(seconds):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        pass

def burn_in_child(seconds):
    if os.fork() == 0:
        burn(seconds)
        os._exit(0)
    os.wait()

class Handler(socketserver.StreamRequestHandler):
    disable_nagle_algorithm = True

    def handle(self):
        while self.rfile.readline():
            headers = dict(line.split(b": ") for line in iter(self.rfile.readline, b"\\r\\n"))
            upload = self.rfile.read(int(headers.get(b"Content-Length", 0)))
            reply = dict(status=200, body=upload or b"Hello, World!", headers=headers, peer=self)
            reply["number"] = next(numbers)
            exec(sys.argv[1], globals(), reply)
            head = b"HTTP/1.1 %d X\\r\\nContent-Length: %d\\r\\n\\r\\n"
            self.wfile.write(head % (reply["status"], len(reply["body"])) + reply["body"])
            if b"Connection" in headers:
                return

numbers = itertools.count()
socketserver.ThreadingTCPServer.request_queue_size = 128
socketserver.ThreadingTCPServer.allow_reuse_address = True
socketserver.ThreadingTCPServer(("127.0.0.1", int(os.environ["PORT"])), Handler).serve_forever()
"""


def python(*args):
    return [sys.executable, "-c", *args]


def is_running(pid):
    try:
        return "zombie" not in Path(f"/proc/{pid}/status").read_text()
    except OSError:
        return False


def sample(statement, measure=None, setting=Setting(2, 1)):  # noqa: B008
    with (measure or Http()).enter(python(SERVER, statement), free_port()) as take:
        return take(setting, 0.02)


@pytest.mark.parametrize(
    "work",
    [
        {},
        {"depth": 16},
        {"close": True},
        {"body": b"ab" * 2**22, "expect": b"ab" * 2**22},
    ],
    ids=["plain", "pipelined", "closing", "upload"],
)
def test_right_answers_give_every_figure(work):
    taken = sample("pass", Http(**work))
    assert set(taken) == {"figure", "rate", "p99_ms", "rss_mb"}
    assert min(taken.values()) > 0


@pytest.mark.parametrize(
    ("fault", "reason"),
    [
        ("status = 500", "wrong status: 500"),
        ("body = b'Hello, world!'", "wrong body: other bytes"),
        ("body = body[:-1]", "wrong body: too short"),
        ("body += b'!'", "wrong body: too long"),
        ("peer.wfile.write(b'nonsense')", "wrong response"),
        ("os._exit(0)", "socket error"),
    ],
)
def test_one_wrong_answer_among_right_ones_fails_the_run(fault, reason):
    with pytest.raises(Failure, match=reason):
        sample(f"if number == 5: {fault}")


@pytest.mark.parametrize("count", [1, 10])
def test_the_setting_decides_how_many_headers_are_sent(count):
    measure = Http(expect=b"%d" % count)
    assert sample("body = b'%d' % len(headers)", measure, Setting(1, count))


def test_the_log_row_needs_a_line_for_each_request():
    assert sample("os.write(1, b'GET /\\n')", Http(logs=True))
    with pytest.raises(Failure, match="logged 0 lines"):
        sample("pass", Http(logs=True))


def test_the_figure_is_cpu_time_and_the_p99_is_elapsed_time():
    taken = sample("burn(0.005); time.sleep(0.1)", setting=Setting(1, 1))
    assert 5_000 <= taken["figure"] < 50_000
    assert taken["p99_ms"] >= 105


def test_cpu_of_a_child_that_has_ended_is_counted():
    # The kernel rounds an ended child's two times down to hundredths of a second.
    assert sample("burn_in_child(0.08)", setting=Setting(1, 1))["figure"] >= 60_000


def test_a_grandchild_in_another_session_is_pinned_counted_and_ended():
    script = """if True:
        import os, socket, time
        if os.fork() == 0 and os.fork() == 0:
            os.setsid()
            ballast = b"x" * 50_000_000
            while time.process_time() < 0.2:
                pass
            listener = socket.create_server(("127.0.0.1", int(os.environ["PORT"])))
        time.sleep(60)
    """
    with serving(python(script), free_port()) as server:
        family = server.family()
        assert [os.sched_getaffinity(pid) for pid in family] == [{SERVER_CORE}] * 3
        assert server.cpu_ns() >= 200_000_000
        assert server.rss() >= 50_000_000
    deadline = time.monotonic() + 30
    while any(map(is_running, family)):
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_idle_memory_is_what_each_connection_keeps():
    keep = "peer.kept = getattr(peer, 'kept', None) or b'x' * 1_000_000"
    assert 900 < sample(keep, IdleMemory(20))["figure"] < 1500


def test_a_server_that_cannot_start_is_quoted():
    with (
        pytest.raises(Failure, match="exited with 1: no such app"),
        serving(python("raise SystemExit('no such app')"), free_port()),
    ):
        pass


def test_a_program_must_succeed_and_print_a_cost():
    def take(script):
        with Printed("ns").enter(python(script), 0) as sampler:
            return sampler(JUDGED, 0)

    assert take("print('took', 12.5)") == {"figure": 12.5}
    for script in ("print(1); raise SystemExit(3)", "print('done')", "print(0)"):
        with pytest.raises(Failure):
            take(script)


def test_contenders_alternate_and_a_failed_run_does_not_count():
    calls = []

    def sampler(name, figures):
        def take(*_):
            calls.append(name)
            figure = figures.pop(0)
            if figure is None:
                raise Failure("wrong body")
            return {"figure": figure}

        return take

    runs = {"a": [9, 1, 2], "b": [4, None, 6, 5], "c": [1, None, None, None]}
    summaries = alternate({name: sampler(name, runs[name]) for name in runs}, JUDGED, 3, 0)
    assert "".join(calls) == "abc" + "bca" + "cab" + "bc"
    assert summaries == {
        "a": {"figure": 2, "low": 1, "high": 9},
        "b": {"figure": 5, "low": 4, "high": 6},
    }


def test_a_target_is_against_the_fastest_peer():
    target, figures = Target(2, "a", "b"), {"sixphase": 10, "a": 50, "b": 19.99}
    assert target.judge(figures, "µs", JUDGED)[1:3] == ("1.99\u00d7", False)
    assert target.judge(figures, "µs", Setting(1, 1)).met is True
    assert target.judge(figures | {"b": 9}, "µs", Setting(1, 1)).met is False
    assert target.judge({"sixphase": 10, "a": 50}, "µs", JUDGED).met is None
    assert [Limit(most).judge(figures, "kB", JUDGED).met for most in (9, 10)] == [
        False,
        True,
    ]


def test_results_merge_row_by_row_and_a_miss_is_marked(tmp_path):
    def result(name, ours):
        figures = {"sixphase": ours, "peer": 30}
        summaries = {key: dict.fromkeys(("figure", "low", "high"), f) for key, f in figures.items()}
        return results.Result(name, "3.13", "128x1", "2027-01-01", "a box", ["peer 1"], summaries)

    contenders = dict.fromkeys(("sixphase", "peer"))
    rows = {name: Row(name, f"<{name}>", Http(), contenders, [Target(2, "peer")]) for name in "ab"}
    data, page = tmp_path / "results.jsonl", tmp_path / "page.md"
    page.write_text(f"above\n{report.BEGIN}\nstale\n{report.END}\nbelow\n")
    older = replace(result("b", 20), python="3.11")
    for each in (result("a", 1), result("b", 20), older, result("a", 10)):
        results.merge(data, each)
    report.write(page, rows, results.load(data))

    text = page.read_text()
    assert text.startswith("above\n")
    assert text.endswith("\nbelow\n")
    assert "stale" not in text
    assert [line for line in text.splitlines() if "\u00d7 peer" in line] == [
        "| <a> (Python 3.13) | 2\u00d7 peer | 3.00\u00d7 | met |",
        "| <b> (Python 3.13) | 2\u00d7 peer | 1.50\u00d7 | **falls short** |",
        "| <b> (Python 3.11) | 2\u00d7 peer | 1.50\u00d7 | not judged |",
    ]
    picture = ElementTree.parse(page.with_suffix(".svg")).getroot()
    assert "".join(picture.itertext()).count("falls short") == 1


def test_rows_that_share_a_mean_are_judged_together(tmp_path):
    mean, page = Mean("both", 2, "peer"), tmp_path / "page.md"
    rows = {name: Row(name, name, Printed("ns"), {}, [mean]) for name in "ab"}

    def written(**peers):
        page.write_text(report.BEGIN + report.END)
        taken = []
        for name, peer in peers.items():
            figures = {"sixphase": 1, "peer": peer}
            runs = {key: dict.fromkeys(("figure", "low", "high"), f) for key, f in figures.items()}
            taken.append(results.Result(name, "", "128x1", "2027-01-01", "a box", [], runs))
        report.write(page, rows, taken)
        return page.read_text()

    assert "| 3.00\u00d7 | met |" in written(a=1, b=9)
    assert "| 1.80\u00d7 | **falls short** |" in written(a=1, b=3.24)
    assert "| no figure | not measured |" in written(b=9)


def test_the_command_lists_rows_and_refuses_an_unknown_one():
    def bench(*args):
        command = [sys.executable, ROOT / "tests/bench", *args]
        return subprocess.run(command, capture_output=True, text=True, check=False)

    assert "asgi-hello" in bench("--list").stdout
    refused = bench("nothing")
    assert refused.returncode == 1
    assert "no row matches nothing" in refused.stderr
