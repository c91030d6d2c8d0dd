"""Runs the `sixphase` command for a test."""

import contextlib
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import httpx

PROGRAM = str(Path(sys.executable).with_name("sixphase"))


def until(condition, explain=str):
    deadline = time.monotonic() + 60
    while not (found := condition()):
        assert time.monotonic() < deadline, explain()
        time.sleep(0.01)
    return found


class Command:
    """Its stdout and stderr are `output`, in order."""

    def __init__(self, *arguments, program=(PROGRAM,), env=None, **options):
        self._log = tempfile.NamedTemporaryFile("a")  # noqa: SIM115
        inherited = {name: value for name, value in os.environ.items() if name != "WEB_CONCURRENCY"}
        self.process = subprocess.Popen(
            [*program, *map(str, arguments)],
            stdout=self._log,
            stderr=self._log,
            env={**inherited, **(env or {})},
            start_new_session=True,
            **options,
        )
        # Plain HTTP needs no certificates, and loading them is slow.
        self.client = httpx.Client(trust_env=False, verify=False, timeout=60)

    @property
    def output(self):
        return Path(self._log.name).read_text()

    def expect(self, pattern):
        def search():
            has_exited = self.process.poll() is not None
            found = re.search(pattern, self.output)
            assert found or not has_exited, self.output
            return found

        return until(search, lambda: self.output)

    @property
    def url(self):
        return self.expect(r"Running on (\S+) ")[1]

    def get(self, path="/"):
        """Asks on a connection of its own."""
        return self.client.get(self.url + path, headers={"connection": "close"})

    def wait(self):
        return self.process.wait(60)

    def stop(self):
        self.client.close()
        self.process.terminate()
        return self.wait()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        with contextlib.closing(self._log):
            try:
                self.stop()
            finally:
                self.process.kill()
