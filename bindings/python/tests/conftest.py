"""Fixtures that the tests of the Python package share."""

import subprocess
import sys
import textwrap

import pytest

import sixphase


@pytest.fixture
def loop():
    loop = sixphase.new_event_loop()
    yield loop
    loop.close()


@pytest.fixture
def run_script():
    """Runs a program in an interpreter of its own, and returns how that ended."""

    def run(source):
        command = [sys.executable, "-X", "faulthandler", "-c", textwrap.dedent(source)]
        return subprocess.run(command, capture_output=True, text=True, timeout=60, check=False)

    return run
