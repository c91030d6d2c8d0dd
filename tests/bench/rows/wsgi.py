"""The `sixphase` command against other WSGI servers."""

from harness import Http, Row, Target

from rows.asgi import sixphase

APP = "wsgi_hello:app"
# One blocking thread is granian's fastest setting for a view that never waits.
GRANIAN = "--interface wsgi --http 1 --no-ws --blocking-threads 1 --backlog 4096"
GRANIAN += " --backpressure 100000 --http1-header-read-timeout 60000"
GUNICORN = "--worker-class gthread --threads 4 --worker-connections 10000 --keep-alive 600"


def granian(env):
    return [env.pip("granian") / "granian", APP, "--port", env.port, *GRANIAN.split()]


def gunicorn(env):
    bind = f"127.0.0.1:{env.port}"
    return [env.pip("gunicorn") / "gunicorn", APP, "--bind", bind, *GUNICORN.split()]


def bjoern(env):
    env.debian("libev-dev")
    return [env.python("bjoern"), "wsgi_hello.py", "bjoern"]


CONTENDERS = {
    "sixphase": sixphase(APP, "--no-access-log"),
    "granian": granian,
    "gunicorn": gunicorn,
    # These two run views on their loop, so one that blocks stalls every connection.
    "bjoern": bjoern,
    "fastwsgi": lambda env: [env.python("fastwsgi", "setuptools<81"), "wsgi_hello.py", "fastwsgi"],
}
TARGETS = [Target(1.5, "granian"), Target(5, "gunicorn")]
ROWS = [Row("wsgi-hello", "WSGI, hello", Http(), CONTENDERS, TARGETS, python=True)]
