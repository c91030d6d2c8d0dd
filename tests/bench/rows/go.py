"""The Go binding: an http.Handler beside net/http, and the native API beside fasthttp."""

import functools
import os
import re

from harness import PROGRAMS, ROOT, Http, Row, Target
from harness.environment import output

BINDING = ROOT / "bindings/go"
PEERS = PROGRAMS / "go"


@functools.cache
def compiled(name, module, package):
    """Builds every contender with one Go, so that they differ only in the server."""
    go = output(BINDING / "tools/toolchain.sh").splitlines()[-1] + "/go"
    prefix = ROOT / ".venv"
    paths = [str(prefix / "lib/pkgconfig"), os.environ.get("PKG_CONFIG_PATH", "")]
    variables = [
        f"PKG_CONFIG_PATH={':'.join(paths)}",
        f"CGO_LDFLAGS=-O2 -g -Wl,-rpath,{prefix}/lib",
    ]
    program = ROOT / "build/bench" / f"go-{name}"
    output(
        "env",
        "GOTOOLCHAIN=local",
        *variables,
        go,
        "build",
        "-C",
        module,
        "-buildvcs=false",
        "-o",
        program,
        package,
    )
    return program, output(go, "env", "GOVERSION").removeprefix("go")


def build(env, name, module, package):
    program, release = compiled(name, module, package)
    env.versions.add(f"Go {release}")
    return [program]


def ours(example):
    return lambda env: build(env, example, BINDING, f"./examples/{example}")


def net_http(env):
    return build(env, "nethttp", BINDING, PEERS / "nethttp/main.go")


def fasthttp(env):
    release = re.search(r"fasthttp v(\S+)", (PEERS / "go.mod").read_text())
    env.versions.add(f"fasthttp {release[1]}")
    return build(env, "fasthttp", PEERS, "./fasthttp")


HANDLER = {"sixphase": ours("hello"), "net/http": net_http}
NATIVE = {"sixphase": ours("native"), "fasthttp": fasthttp}

ROWS = [
    Row("go-handler", "Go, http.Handler", Http(), HANDLER, [Target(1.8, "net/http")]),
    Row("go-native", "Go, native API", Http(), NATIVE, [Target(1, "fasthttp")]),
    Row(
        "go-handler-2-cores",
        "Go, http.Handler, all cores",
        Http(pinned=False),
        HANDLER,
        [Target(1, "net/http")],
    ),
    Row(
        "go-native-2-cores",
        "Go, native API, all cores",
        Http(pinned=False),
        NATIVE,
        [Target(1, "fasthttp")],
    ),
]
