"""The Python package: its emitter, and its asyncio loop."""

from harness import Http, Mean, Printed, Row, Target


def on(module, program, *args):
    package = "." if module == "sixphase" else module
    return lambda env: [env.python(package), program, module, *args]


def loop_row(work, title, target):
    contenders = {module: on(module, "loops.py", work) for module in ("sixphase", "uvloop")}
    return Row(
        f"loop-{work}", f"asyncio, {title}", Printed("ns"), contenders, [target], python=True
    )


def aiohttp(package, module):
    return lambda env: [env.python(package, "aiohttp"), "aiohttp_hello.py", module, env.port]


SCHEDULING = Mean("asyncio, scheduling", 2, "uvloop")
IO = Target(1.2, "uvloop")
EMITTERS = {module: on(module, "emit.py") for module in ("sixphase", "pyee")}
AIOHTTP = {"sixphase": aiohttp(".", "sixphase"), "uvloop": aiohttp("uvloop", "uvloop")}

ROWS = [
    Row("py-emit", "Python, emit", Printed("ns"), EMITTERS, [Target(5, "pyee")], python=True),
    loop_row("chained", "call_soon chained", SCHEDULING),
    loop_row("batched", "call_soon batched", SCHEDULING),
    loop_row("timers", "timer set + cancel", SCHEDULING),
    loop_row("executor", "executor hop", SCHEDULING),
    loop_row("tcp", "TCP echo", IO),
    loop_row("tls", "TLS echo", IO),
    loop_row("streams", "streams echo", IO),
    loop_row("subprocess", "subprocess", IO),
    Row("loop-aiohttp", "asyncio, aiohttp", Http(), AIOHTTP, [IO], python=True),
]
