"""Ten times the work costs about ten times the instructions, or the system calls."""

import re
import subprocess
import sys

import pytest
from clusters import PROGRAMS, worker
from hosts import install

USUAL = {
    "timers": 1000,
    "listeners": 500,
    "events": 500,
    "headers": 250,
    "wsgi_headers": 250,
    "connections": 100,
}
# A heap's depth, and tables that double, add a little to the ten.
MOST_GROWTH = 14


def instructions(path):
    """Returns those of the whole process, and those of sixphase's own code."""
    total = own = 0
    is_own = False
    # The line after a call repeats the cost of what it called.
    for line in re.sub(r"(?m)^calls=.*\n.*\n", "", path.read_text()).splitlines():
        if line.startswith("ob="):
            is_own = bool(re.search(r"/(libsixphase|_native)\.[^/]*$", line))
        elif line[:1].isdigit():
            cost = int(line.split()[1])
            total, own = total + cost, own + cost * is_own
    return total, own


@pytest.fixture(scope="module", autouse=True)
def valgrind():
    install("valgrind")


@pytest.mark.slow
@pytest.mark.timeout(600)
@pytest.mark.parametrize("work", USUAL)
def test_cost_grows_no_faster_than_the_work(tmp_path, work):
    flags = ["--tool=callgrind", "--dump-before=getppid", "--callgrind-out-file=part"]
    flags += ["--quiet", "--compress-strings=no", "--compress-pos=no"]
    program = [sys.executable, PROGRAMS / "scaling.py", work, str(USUAL[work])]
    subprocess.run(["valgrind", *flags, *program], cwd=tmp_path, check=True)
    assert len(list(tmp_path.glob("part.*"))) == 6
    usual, tenfold = instructions(tmp_path / "part.4"), instructions(tmp_path / "part.6")
    growths = [large / small for small, large in zip(usual, tenfold, strict=True)]
    print(f"{work}: {usual} instructions grew {growths[0]:.1f} and {growths[1]:.1f} times")
    assert all(3 < growth < MOST_GROWTH for growth in growths)


@pytest.mark.slow
def test_a_primarys_system_calls_grow_no_faster_than_its_workers(tmp_path):
    """valgrind has no pidfd_open, so it cannot run a primary."""
    program = [sys.executable, PROGRAMS / "scaling.py", "workers", "8", *worker()]
    subprocess.run(["strace", "-qq", "-o", tmp_path / "calls", *program], check=True)
    parts = (tmp_path / "calls").read_text().split("getppid(")
    usual, tenfold = parts[3].count("\n"), parts[5].count("\n")
    print(f"workers: {usual} system calls grew {tenfold / usual:.1f} times")
    assert len(parts) == 7 and 3 < tenfold / usual < MOST_GROWTH
