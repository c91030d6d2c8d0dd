"""Each language's conformance programs. A missing one fails its tests."""

import os
import sys
import time
from pathlib import Path

import pytest

HERE = Path(__file__).parent
ROOT = HERE.parent.parent
BUILT = ROOT / "build" / "conformance"
PROGRAMS = HERE / "programs"
RUST = ROOT / "build" / "rust" / "debug" / "examples"

ORACLE = ["node", PROGRAMS / "driver.js"]

# A name is a language, or a language, a dash and one of its interfaces.
DRIVERS = {
    "c": [BUILT / "driver-c"],
    "go": [BUILT / "driver-go"],
    "python": [sys.executable, PROGRAMS / "driver.py"],
    "rust": [RUST / "driver"],
}

SERVERS = {
    "c": [BUILT / "server-c"],
    "go-handler": [BUILT / "server-go", "handler"],
    "go-native": [BUILT / "server-go", "native"],
    "python": [sys.executable, PROGRAMS / "server.py"],
    "python-asgi": [sys.executable, PROGRAMS / "asgi_server.py"],
    "python-wsgi": [sys.executable, PROGRAMS / "wsgi_server.py"],
    "rust": [RUST / "server"],
    "rust-axum": [RUST / "server-axum"],
}

# The tests of what an interface has no way to express.
INEXPRESSIBLE = {
    "python-wsgi": {"test_trailers_follow_a_chunked_body", "test_trailers_follow_the_body"},
}

# Those that have the route /ws.
WEBSOCKET_SERVERS = {
    name: SERVERS[name]
    for name in ("c", "go-handler", "go-native", "python", "python-asgi", "rust")
}


def chosen(programs):
    """The programs of C and of the bindings in SIXPHASE_BINDINGS, or else all, as parameters."""
    bindings = os.environ.get("SIXPHASE_BINDINGS")
    return [
        pytest.param(command, id=name)
        for name, command in programs.items()
        if bindings is None or name.partition("-")[0] in ["c", *bindings.split()]
    ]


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)
