"""The Python package: its emitter, and its asyncio loop."""

from harness import Http, Printed, Row, Target


def on(module, program, *args):
    package = "." if module == "sixphase" else module
    return lambda env: [env.python(package), program, module, *args]


def loop_row(work, title, ratio):
    contenders = {module: on(module, "loops.py", work) for module in ("sixphase", "uvloop")}
    targets = [Target(ratio, "uvloop")]
    return Row(f"loop-{work}", f"asyncio, {title}", Printed("ns"), contenders, targets, python=True)


def aiohttp(package, module):
    return lambda env: [env.python(package, "aiohttp"), "aiohttp_hello.py", module, env.port]


EMITTERS = {module: on(module, "emit.py") for module in ("sixphase", "pyee")}
AIOHTTP = {"sixphase": aiohttp(".", "sixphase"), "uvloop": aiohttp("uvloop", "uvloop")}

ROWS = [
    Row("py-emit", "Python, emit", Printed("ns"), EMITTERS, [Target(5, "pyee")], python=True),
    # The target of these four is for their geometric mean.
    loop_row("chained", "call_soon chained", 2),
    loop_row("batched", "call_soon batched", 2),
    loop_row("timers", "timer set + cancel", 2),
    loop_row("executor", "executor hop", 2),
    loop_row("tcp", "TCP echo", 1.2),
    loop_row("tls", "TLS echo", 1.2),
    loop_row("streams", "streams echo", 1.2),
    loop_row("subprocess", "subprocess", 1.2),
    Row("loop-aiohttp", "asyncio, aiohttp", Http(), AIOHTTP, [Target(1.2, "uvloop")], python=True),
]
