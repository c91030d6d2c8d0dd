"""The Python package: its emitter, and its asyncio loop."""

from harness import Http, Mean, Printed, Row, Target

from rows.protocols import secured


def on(module, program, *args):
    package = "." if module == "sixphase" else module
    return lambda env: [env.python(package), program, module, *args]


def loop_row(work, title, target):
    contenders = {module: on(module, "loops.py", work) for module in ("sixphase", "uvloop")}
    return Row(
        f"loop-{work}", f"asyncio, {title}", Printed("ns"), contenders, [target], python=True
    )


def echo_row(name, title, style, protocol=""):
    def contender(module):
        def plain(env):
            return on(module, "echo_server.py", style, env.port)(env)

        return secured(plain, "--certificate") if protocol else plain

    contenders = {module: contender(module) for module in ("sixphase", "uvloop")}
    measure = Http(expect=bytes(1024), echo=True, protocol=protocol)
    return Row(f"loop-{name}", f"asyncio, {title}", measure, contenders, [IO], python=True)


def zuvloop_row(work, title):
    contenders = {module: on(module, "loops.py", work) for module in ("sixphase", "zuvloop")}
    title = f"asyncio beside zuvloop, {title}"
    return Row(f"zuvloop-{work}", title, Printed("ns"), contenders, [AHEAD], True, "3.14")


def aiohttp(package, module):
    return lambda env: [env.python(package, "aiohttp"), "aiohttp_hello.py", module, env.port]


SCHEDULING = Mean("asyncio, scheduling", 2, "uvloop")
AHEAD = Mean("asyncio, scheduling beside zuvloop", 1, "zuvloop")
SCHEDULING_WORK = {
    "chained": "call_soon chained",
    "batched": "call_soon batched",
    "timers": "timer set + cancel",
    "executor": "executor hop",
}
THREADS = {
    "sixphase, 2 threads": on("sixphase", "loop_threads.py", 2),
    "sixphase, 1 thread": on("sixphase", "loop_threads.py", 1),
    "uvloop, 2 threads": on("uvloop", "loop_threads.py", 2),
}
SCALES = Target(1.8, "sixphase, 1 thread", ours="sixphase, 2 threads")
IO = Target(1.2, "uvloop")
EMITTERS = {module: on(module, "emit.py") for module in ("sixphase", "pyee")}
AIOHTTP = {"sixphase": aiohttp(".", "sixphase"), "uvloop": aiohttp("uvloop", "uvloop")}

ROWS = [
    Row("py-emit", "Python, emit", Printed("ns"), EMITTERS, [Target(5, "pyee")], python=True),
    *(loop_row(work, title, SCHEDULING) for work, title in SCHEDULING_WORK.items()),
    *(zuvloop_row(work, title) for work, title in SCHEDULING_WORK.items()),
    Row(
        "loop-threads",
        "asyncio, a loop per thread",
        Printed("ns", pinned=False),
        THREADS,
        [SCALES],
        python=True,
        only_on="3.*t",
    ),
    echo_row("tcp", "TCP echo", "protocol"),
    echo_row("tls", "TLS echo", "protocol", protocol="tls"),
    echo_row("streams", "streams echo", "streams"),
    loop_row("subprocess", "subprocess", IO),
    Row("loop-aiohttp", "asyncio, aiohttp", Http(), AIOHTTP, [IO], python=True),
]
