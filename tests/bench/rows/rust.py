"""The Rust binding: its native handlers beside hyper's, and one axum Router on both."""

import functools
import re

from harness import ROOT, Http, Row, Target
from harness.environment import PROGRAMS, output

LOCK = PROGRAMS / "rust/Cargo.lock"


@functools.cache
def build():
    """Returns the version of the compiler."""
    return output(ROOT / "bindings/rust/tasks.sh", "bench").splitlines()[-1]


def note_versions(env):
    env.versions.add(" ".join(build().split()[:2]))
    locked = re.findall(r'name = "(axum|hyper|tokio)"\nversion = "(.*)"', LOCK.read_text())
    env.versions.update(" ".join(pair) for pair in locked)


def contender(*arguments):
    def command(env):
        note_versions(env)
        return [ROOT / "build/rust/release/sixphase-bench", *arguments]

    return command


def native(*settings):
    return {name: contender(name, *settings) for name in ("sixphase", "hyper")}


def axum(*settings):
    return {name: contender(f"{name}-axum", *settings) for name in ("sixphase", "hyper")}


ROWS = [
    Row("rust-hello", "Rust, hello", Http(), native(1), [Target(1.1, "hyper")]),
    Row(
        "rust-pipelined",
        "Rust, pipelined 16 deep",
        Http(depth=16),
        {**native(1, "pipelined"), "hyper without pipeline_flush": contender("hyper", 1)},
        [Target(2, "hyper")],
    ),
    Row("rust-axum", "Rust, an axum Router", Http(), axum(1)),
    Row(
        "rust-axum-pipelined",
        "Rust, an axum Router, pipelined 16 deep",
        Http(depth=16),
        axum(1, "pipelined"),
    ),
    Row("rust-two-cores", "Rust, hello on two cores", Http(pinned=False), native(2)),
]
