"""The `sixphase` command against granian and uvicorn."""

from harness import Http, IdleMemory, Limit, Row, Target
from programs.asgi_apps import CHUNK, CHUNKS

HELLO = "asgi_apps:hello"
GRANIAN = "--interface asgi --http 1 --no-ws --backlog 4096 --backpressure 100000"
GRANIAN += " --backpressure-timeout 10000 --http1-header-read-timeout 60000"
UVICORN = "--ws none --no-proxy-headers --no-server-header --no-date-header --backlog 4096"
UVICORN += " --timeout-keep-alive 600"


def sixphase(app, *flags, needs=()):
    return lambda env: [
        env.pip(".", *needs) / "sixphase",
        app,
        "--port",
        env.port,
        *flags,
    ]


def fastest_loop(env):
    return "zuvloop" if env.python_release >= (3, 14) else "uvloop"


def granian(app, *flags, needs=()):
    def command(env):
        loop = fastest_loop(env)
        program = env.pip("granian", loop, *needs) / "granian"
        return [
            program,
            app,
            "--port",
            env.port,
            "--loop",
            loop,
            *GRANIAN.split(),
            *flags,
        ]

    return command


def uvicorn(app, *flags, needs=(), parser="httptools"):
    def command(env):
        loop = fastest_loop(env)
        program = env.pip("uvicorn", loop, parser, *needs) / "uvicorn"
        choices = ["--loop", loop, "--http", parser, *UVICORN.split()]
        return [program, app, "--port", env.port, *choices, *flags]

    return command


def row(
    name,
    title,
    measure,
    target,
    app=HELLO,
    *,
    needs=(),
    granian_flags=(),
    parser="httptools",
):
    log = [] if getattr(measure, "logs", False) else ["--no-access-log"]
    contenders = {
        "sixphase": sixphase(app, *log, needs=needs),
        "granian": granian(app, *(log or ["--access-log"]), *granian_flags, needs=needs),
        "uvicorn": uvicorn(app, *log, needs=needs, parser=parser),
    }
    return Row(name, title, measure, contenders, [target], python=True)


def faster(ratio):
    return Target(ratio, "granian", "uvicorn")


UPLOAD = bytes(range(256)) * 256

ROWS = [
    row("asgi-hello", "ASGI, hello", Http(), faster(2), parser="zttp"),
    row(
        "asgi-pipelined",
        "ASGI, pipelined 16 deep",
        Http(depth=16),
        faster(4),
        granian_flags=["--http1-pipeline-flush", "--runtime-mode", "st"],
        parser="zttp",
    ),
    row(
        "asgi-fastapi",
        "FastAPI, JSON",
        Http(expect=b'{"message":"Hello, World!"}'),
        faster(1.6),
        "fastapi_app:app",
        needs=["fastapi"],
    ),
    row(
        "asgi-echo",
        "ASGI, 64 KiB echo",
        Http(body=UPLOAD, expect=UPLOAD),
        faster(1.5),
        "asgi_apps:echo",
    ),
    row(
        "asgi-stream",
        "ASGI, streaming 16 chunks of 1 KiB",
        Http(expect=CHUNK * CHUNKS),
        faster(1.5),
        "asgi_apps:stream",
    ),
    row("asgi-connect", "ASGI, a connection per request", Http(close=True), faster(1.5)),
    row("asgi-log", "ASGI, access log on", Http(logs=True), faster(1.5)),
    row("asgi-idle", "ASGI, an idle connection", IdleMemory(), Limit(2)),
]
