"""The thread pool: small reads, alone and behind long jobs."""

from harness import Printed, Row, Target

ITERATIONS = 1_000_000


def sample(env):
    path = env.scratch / "sample"
    path.write_bytes(bytes(4096))
    return path


def against_node(work, count):
    return {
        "sixphase": lambda env: [env.compile_ours("reads.c"), work, sample(env), count],
        "node": lambda env: [env.tool("node", "nodejs"), "reads.js", work, sample(env), count],
    }


def python(module, count, *packages):
    return lambda env: [env.python(*packages), "reads.py", module, sample(env), count]


ROWS = [
    Row(
        "c-read",
        "C, read a 4 KiB file, 64 in flight",
        Printed("µs"),
        against_node("many", 40_000),
        [Target(2, "node")],
    ),
    Row(
        "c-read-behind",
        "C, that read behind 8 long PBKDF2 jobs",
        Printed("ms", pinned=False),
        against_node("behind", ITERATIONS),
        [Target(50, "node")],
    ),
    Row(
        "py-read",
        "Python, read a 4 KiB file, 64 in flight",
        Printed("µs"),
        {
            "sixphase": python("sixphase", 40_000, "."),
            "to_thread": python("asyncio", 10_000, "uvloop"),
            "to_thread on uvloop": python("uvloop", 10_000, "uvloop"),
        },
        [Target(3, "to_thread", "to_thread on uvloop")],
        python=True,
    ),
]
