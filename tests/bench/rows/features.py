"""Every feature through all four languages, small and large, beside their usual tools."""

import contextlib
import functools
import random
import socket
import struct
import threading

from harness import ROOT, Http, Printed, Row

from rows import go, rust
from rows.asgi import granian, sixphase

SMALL, LARGE = 700, 300_000
HTTP_SECONDS = 0.1


@functools.cache
def text(size):
    """Words, which compress about as well as prose does."""
    chooser = random.Random(size)
    letters = "etaoinshrdlcum"
    words = ["".join(chooser.choices(letters, k=chooser.randint(2, 9))) for _ in range(2000)]
    return " ".join(chooser.choices(words, k=size)).encode()[:size]


def sample(env, size):
    path = env.scratch / "sample.txt"
    path.write_bytes(text(size))
    return path


def answer(server):
    """Answers a query for LANE.COUNT.test with that many addresses, which nobody may cache."""
    while True:
        query, client = server.recvfrom(512)
        end = query.index(b"\0", 12) + 5
        second = 13 + query[12]
        count = int(query[second + 1 : second + 1 + query[second]])
        head = query[:2] + struct.pack("!5H", 0x8180, 1, count, 0, 0) + query[12:end]
        records = (struct.pack("!3HIH4B", 0xC00C, 1, 1, 0, 4, 127, 0, 1, n) for n in range(count))
        server.sendto(head + b"".join(records), client)


@functools.cache
def name_server():
    server = socket.socket(type=socket.SOCK_DGRAM)
    server.bind(("127.0.0.1", 0))
    threading.Thread(target=answer, args=[server], daemon=True).start()
    return f"127.0.0.1:{server.getsockname()[1]}"


def in_go(side):
    return lambda env: [*go.build(env, "features", go.PEERS, "./features"), side]


def in_rust(side):
    def command(env):
        rust.note_versions(env)
        return [ROOT / "build/rust/release/features", side]

    return command


PROGRAMS = {
    "sixphase, C": lambda env: [env.compile_ours("features.c")],
    "sixphase, Python": lambda env: [env.python("."), "features.py", "sixphase"],
    "Python": lambda env: [env.python("uvloop", "pyee", "aiodns"), "features.py", "usual"],
    "sixphase, Go": in_go("sixphase"),
    "Go": in_go("usual"),
    "sixphase, Rust": in_rust("sixphase"),
    "Rust": in_rust("usual"),
}

# The name of the row, its title, the size, and how many are in flight.
WORKS = [
    ("emit-small", "Emit to one listener", 1, 1),
    ("emit-large", "Emit to 10 listeners", 10, 1),
    ("timer-small", "Set and cancel a timer", 0, 1),
    ("timer-large", "Set and cancel a timer among 20,000", 20_000, 1),
    ("post", "Post from another thread", 0, 1),
    ("pool-small", "An empty job on the pool", 0, 1),
    ("pool-large", "An empty job on the pool, 100 in flight", 0, 100),
    ("read-small", "Read a file of 700 B", SMALL, 8),
    ("read-large", "Read a file of 300 kB", LARGE, 8),
    ("write-small", "Write a file of 700 B", SMALL, 8),
    ("write-large", "Write a file of 300 kB", LARGE, 8),
    ("hash-small", "SHA-256 of 700 B", SMALL, 8),
    ("hash-large", "SHA-256 of 300 kB", LARGE, 8),
    ("pbkdf2-small", "PBKDF2, 10 iterations", 10, 8),
    ("pbkdf2-large", "PBKDF2, 20,000 iterations", 20_000, 2),
    ("gzip-small", "gzip of 700 B", SMALL, 8),
    ("gzip-large", "gzip of 300 kB", LARGE, 1),
    ("resolve-small", "Resolve one address", 1, 8),
    ("resolve-large", "Resolve 25 addresses", 25, 8),
    ("echo-small", "TCP echo of 700 B, both ends", SMALL, 8),
    ("echo-large", "TCP echo of 60 kB, both ends", 60_000, 8),
    ("child-small", "Run a child that prints 700 B", SMALL, 2),
    ("child-large", "Run a child that prints 300 kB", LARGE, 2),
]


def timed(name, title, size, lanes):
    work = name.partition("-")[0]

    def contender(program):
        subject = (lambda _: name_server()) if work == "resolve" else lambda env: sample(env, size)
        return lambda env: [*program(env), work, size, lanes, subject(env)]

    contenders = {label: contender(program) for label, program in PROGRAMS.items()}
    return Row(f"all-{name}", title, Printed("ns"), contenders)


class Brief(Http):
    """Short runs, at the judged setting only."""

    def __init__(self, **work):
        super().__init__(**work)
        self.sweeps = False

    @contextlib.contextmanager
    def enter(self, command, port):
        with super().enter(command, port) as take:
            yield lambda setting, seconds: take(setting, min(seconds, HTTP_SECONDS))


def served(name, title, size, app, **work):
    """Each server echoes bodies and WebSocket messages, and has its folder under /files."""

    def compiled(program):
        return lambda env: [*program(env), "serve", 0, 0, sample(env, size).parent]

    def python(server, *flags):
        def command(env):
            mount = "--static-path-route", "/files", "--static-path-mount", sample(env, size).parent
            return server(f"asgi_apps:{app}", "--no-access-log", *mount, *flags)(env)

        return command

    contenders = {label: compiled(program) for label, program in PROGRAMS.items()}
    contenders |= {"sixphase, Python": python(sixphase), "Python": python(granian, "--ws")}
    return Row(f"all-{name}", title, Brief(expect=text(size), **work), contenders)


def served_rows(scale, size, label):
    message = min(size, 30_000)
    return [
        served(f"body-{scale}", f"Echo a body of {label}", size, "echo", body=text(size)),
        served(
            f"static-{scale}", f"Serve a file of {label}", size, "echo", path="/files/sample.txt"
        ),
        served(
            f"websocket-{scale}",
            f"WebSocket echo of {message:,} B",
            message,
            "websocket",
            path="/socket",
            protocol="websocket",
        ),
    ]


ROWS = [
    *(timed(*work) for work in WORKS),
    *served_rows("small", SMALL, "700 B"),
    *served_rows("large", LARGE, "300 kB"),
]
