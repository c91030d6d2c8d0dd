"""The cluster: how it scales, and what handing out connections costs."""

import re
import subprocess
import time
from pathlib import Path

from harness import PROGRAMS, ROOT, Computed, Failure, Http, Process, Row, Target

from .asgi import sixphase

HELLO = ROOT / "build/examples/hello-c"
CONNECTIONS = 20_000


def ab(env, requests):
    """Makes a connection for each request, 200 at a time. Returns the seconds that it took."""
    command = [env.tool("ab", "apache2-utils", "-V"), "-q", "-n", str(requests), "-c", "200"]
    url = f"http://127.0.0.1:{env.port}/"
    done = subprocess.run([*command, url], capture_output=True, text=True, timeout=120, check=False)
    if not re.search(r"Failed requests: +0\n", done.stdout) or "Non-2xx" in done.stdout:
        raise Failure(done.stderr or done.stdout)
    return float(re.search(r"Time taken for tests: +(\S+)", done.stdout)[1])


def busy(workers):
    def contender(env):
        command = sixphase("busy_app:app", "--no-access-log", "--workers", workers)(env)

        def milliseconds_per_request():
            with Process(command, port=env.port, pinned=False, cwd=PROGRAMS) as server:
                server.wait_until_listening()
                # The first worker listens before the others have started.
                deadline = time.monotonic() + 60
                while "Running on" not in server.last_words():
                    if time.monotonic() > deadline:
                        raise Failure(f"not all workers became ready: {server.last_words()}")
                    time.sleep(0.01)
                return ab(env, 2000) / 2000 * 1e3

        return milliseconds_per_request

    return contender


def clustered(policy):
    return lambda env: [env.compile_ours("cluster.c"), policy, 2, HELLO]


def primary_alone(env):
    command = clustered("round-robin")(env)

    def microseconds_per_connection():
        with Process(command, port=env.port, pinned=False) as server:
            server.wait_until_listening()
            ab(env, 1000)
            primary = next(pid for pid in server.family() if _program(pid) == str(command[0]))
            before = _cpu_ns(primary)
            ab(env, CONNECTIONS)
            return (_cpu_ns(primary) - before) / CONNECTIONS / 1e3

    return microseconds_per_connection


def _program(pid):
    return Path(f"/proc/{pid}/cmdline").read_text().partition("\0")[0]


def _cpu_ns(pid):
    return int(Path(f"/proc/{pid}/schedstat").read_text().split()[0])


ROWS = [
    Row(
        "cluster-scale",
        "A CPU-bound handler under `ab -n 2000 -c 200`, elapsed per request",
        Computed("ms"),
        {"sixphase, 2 workers": busy(2), "sixphase, 1 worker": busy(1)},
        [Target(1.9, "sixphase, 1 worker", ours="sixphase, 2 workers")],
        python=True,
    ),
    Row(
        "cluster-connection",
        "C, a connection per request, by the cluster's policy",
        Http(close=True),
        {
            "sixphase, round-robin": clustered("round-robin"),
            "sixphase, shared": clustered("shared"),
            "sixphase, no cluster": lambda env: [HELLO],
        },
        [],
    ),
    Row(
        "cluster-primary",
        "The primary's own CPU time per connection; its ceiling is the inverse",
        Computed("µs"),
        {"sixphase": primary_alone},
        [],
    ),
]
