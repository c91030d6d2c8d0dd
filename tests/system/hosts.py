"""Outside programs, and network namespaces of a test's own to run them in."""

import subprocess
import sys
from pathlib import Path

from clusters import ROOT

PACKAGING = ROOT / "packaging"
# Answers as clusters.Client expects, with the host's name and the client's address in headers.
ECHO_APP = """
import asyncio, os

async def app(scope, receive, send):
    if scope["type"] != "http":
        return
    body, more = b"", True
    while more:
        message = await receive()
        body, more = body + message.get("body", b""), message.get("more_body")
    await asyncio.sleep(0.002)
    facts = {"x-host": os.environ.get("NAME", ""), "x-client": (scope["client"] or [""])[0]}
    headers = [(name.encode(), value.encode()) for name, value in facts.items()]
    await send({"type": "http.response.start", "status": 200, "headers": headers})
    await send({"type": "http.response.body", "body": b"%d %s" % (os.getpid(), body)})
"""


def install(*packages):
    """Installs those of the Debian packages that are missing."""
    subprocess.run([ROOT / "tools/setup.sh", *packages], check=True)


def replaced(text, changes):
    """A shipped file, with what has to differ in a test."""
    for old, new in changes.items():
        assert old in text
        text = text.replace(old, str(new))
    return text


class Host:
    """A network namespace with no way out. It lasts while its holder's input is open."""

    def __init__(self, neighbour=None):
        unshare = [*neighbour.enter, "unshare"] if neighbour else ["unshare", "--map-root-user"]
        command = [*unshare, "--net", "sh", "-c", "echo; exec cat"]
        self._holder = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        assert self._holder.stdout.readline()
        self.pid = self._holder.pid
        self.enter = [
            "nsenter",
            f"--target={self.pid}",
            "--preserve-credentials",
            "--user",
            "--net",
        ]
        self.ip("link set lo up")

    def ip(self, *lines):
        subprocess.run(
            [*self.enter, "ip", "-batch", "-"], input="\n".join(lines).encode(), check=True
        )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._holder.communicate()


class Load:
    """workers/load.py: keep-alive clients that send POSTs and retry nothing."""

    def __init__(self, enter, port):
        program = Path(__file__).with_name("workers") / "load.py"
        self._process = subprocess.Popen(
            [*enter, sys.executable, program, str(port)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )

    def newcomer(self):
        """Waits for a worker's first answer. Returns its host, its process id and its client."""
        line = self._process.stdout.readline()
        assert line, "a request was lost"
        host, pid, client = line.rstrip("\n").split(" ")
        return host, int(pid), client

    def __enter__(self):
        return self

    def __exit__(self, failure, *_):
        try:
            self._process.communicate(timeout=60)
        finally:
            self._process.kill()
        assert failure or self._process.returncode == 0, "a request was lost"
