"""Real clusters for tests: the workers of each language, a primary to drive, and clients."""

import contextlib
import functools
import http.client
import json
import os
import signal
import socket
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PROGRAMS = Path(__file__).parent / "workers"
PATIENCE = 30


@functools.cache
def c_worker():
    program, prefix = ROOT / "build/cluster-worker-c", Path(sys.prefix)
    flags = [f"-I{prefix}/include", f"-L{prefix}/lib", f"-Wl,-rpath,{prefix}/lib", "-lsixphase"]
    # Another run of the tests may be using the old one.
    fresh = program.with_suffix(f".{os.getpid()}")
    subprocess.run(["cc", "-o", fresh, PROGRAMS / "cluster_worker.c", *flags], check=True)
    return [fresh.replace(program)]


@functools.cache
def rust_worker(*arguments):
    subprocess.run(["bindings/rust/tasks.sh", "programs"], cwd=ROOT, check=True)
    return [ROOT / "build/rust/debug/examples/worker", *arguments]


# Each gives the command of a worker that does what workers/cluster_worker.c describes, and a text
# that its output holds once it is aborted inside /block.
WORKERS = {
    "c": (c_worker, "cluster-worker-c("),
    "go": (lambda: [ROOT / "build/conformance/worker-go"], "main.blockTheLoop"),
    "python": (lambda: [sys.executable, PROGRAMS / "cluster_worker.py"], "in on_request"),
    "rust": (rust_worker, "examples/worker("),
    "rust-axum": (lambda: rust_worker("axum"), "examples/worker("),
}

BUILT = ["c", "python", *os.environ.get("SIXPHASE_BINDINGS", " ".join(WORKERS)).split()]

LANGUAGES = [name for name in WORKERS if name.partition("-")[0] in BUILT]
each_language = pytest.mark.parametrize("language", LANGUAGES)


def worker(language="c"):
    return [str(word) for word in WORKERS[language][0]()]


def after(script, language="c"):
    """A worker that a shell script starts, if that gets to its end."""
    return ["bash", "-c", f'{script}\nexec "$@"', "bash", *worker(language)]


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.005)
    return result


def is_running(pid):
    with contextlib.suppress(FileNotFoundError, ProcessLookupError):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    return False


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def refuses(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) != 0


def descriptors(pid):
    return len(os.listdir(f"/proc/{pid}/fd"))


class Client(http.client.HTTPConnection):
    """One connection, which never retries. It opens another only if it is told to close."""

    def __init__(self, port):
        super().__init__("127.0.0.1", port, timeout=PATIENCE)
        self.connect()

    def ask(self, path="/", body=b""):
        self.request("POST", path, body)
        return self

    def answer(self, body=b""):
        """Returns the process id of the worker that answered."""
        self.response = self.getresponse()
        pid, _, echo = self.response.read().partition(b" ")
        assert (self.response.status, echo) == (200, body)
        return int(pid)

    def post(self, path="/", body=b""):
        return self.ask(path, body).answer(body)


class Primary:
    """workers/primary.py in a folder. In its events, a worker is its process id."""

    def __init__(self, folder, command, *, monitor=None, wrapper=(), environ=(), **settings):
        self.folder = folder
        self.events = []
        self._clients = []
        settings = {"workers": 2, "env": {"PORT": "0"}, **settings}
        plan = json.dumps([command, monitor, settings])
        with open(folder / "log", "w") as log:
            self.process = subprocess.Popen(
                [*wrapper, sys.executable, PROGRAMS / "primary.py", plan],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                cwd=folder,
                env={**os.environ, **dict(environ)},
                start_new_session=True,
                text=True,
            )
        self.pid = self.process.pid
        self._reader = threading.Thread(target=self._read)
        self._reader.start()

    def _read(self):
        for line in self.process.stdout:
            self.events.append(json.loads(line))

    def seen(self, name):
        return [event[1:] for event in self.events if event[0] == name]

    def wait_for(self, name, count=1):
        """Returns the arguments of the first `count` events of that name."""
        wait_until(lambda: len(self.seen(name)) >= count or not self._reader.is_alive())
        assert len(self.seen(name)) >= count, f"no {name!r} in {self.events}"
        return self.seen(name)[:count]

    def started(self):
        self.wait_for("start")
        return self

    def call(self, expression):
        count = len(self.seen("result")) + 1
        print(expression, file=self.process.stdin, flush=True)
        return self.wait_for("result", count)[-1][0]

    def reload(self):
        """Returns None, or the message of its failure."""
        count = len(self.seen("reload")) + 1
        self.process.send_signal(signal.SIGHUP)
        return self.wait_for("reload", count)[-1][0]

    def wait(self):
        code = self.process.wait(PATIENCE)
        self._reader.join()
        return code

    def ready_pids(self):
        return self.call("[pid for pid in workers if workers[pid].state == 'ready']")

    @property
    def port(self):
        return self.wait_for("listening")[0][2]

    @property
    def log(self):
        return (self.folder / "log").read_text()

    def connect(self):
        self._clients.append(Client(self.port))
        return self._clients[-1]

    def post(self, path="/"):
        with contextlib.closing(Client(self.port)) as client:
            return client.post(path)

    def occupy(self, how):
        """Starts /hold or /block. Returns its client, the worker, and a function that ends it."""
        (self.folder / how).touch()
        count = len(self.seen("message")) + 1
        client = self.connect().ask(f"/{how}")
        pid, _ = self.wait_for("message", count)[-1]
        return client, pid, (self.folder / how).unlink

    def scrape(self, path):
        client = Client(self.wait_for("monitor")[0][1])
        with contextlib.closing(client):
            client.request("GET", path)
            response = client.getresponse()
            return response.status, response.read().decode()

    def finish(self):
        for client in self._clients:
            client.close()
        for name in ("hold", "block"):
            (self.folder / name).unlink(missing_ok=True)
        self.process.terminate()
        try:
            self.wait()
        finally:
            self.process.kill()
            self.process.stdin.close()
            self.process.stdout.close()
            print(self.log)
