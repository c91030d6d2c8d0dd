"""Static files from the `sixphase` command, against nginx."""

from harness import Http, Row, Target

from rows.asgi import HELLO, sixphase
from rows.c import nginx


def row(name, title, size, peers):
    """`peers` has each nginx's directives for sending."""
    contents = b"x" * size

    def folder(env):
        (env.scratch / "file.txt").write_bytes(contents)
        return env.scratch

    def ours(env):
        flags = "--no-access-log", "--static-path-route", "/", "--static-path-mount", folder(env)
        return sixphase(HELLO, *flags)(env)

    def theirs(sending):
        return lambda env: nginx(env, f"root {folder(env)}; open_file_cache max=100; {sending}")

    contenders = {"sixphase": ours, **{peer: theirs(sending) for peer, sending in peers.items()}}
    measure = Http(path="/file.txt", expect=contents)
    return Row(name, title, measure, contenders, [Target(1, *peers)], python=True)


# Which of these is faster depends on the number of connections.
SENDFILE = {"nginx": "sendfile on;", "nginx with tcp_nopush": "sendfile on; tcp_nopush on;"}

ROWS = [
    row("static-small", "Static file, 1 KiB", 1 << 10, {"nginx": ""}),
    row("static-large", "Static file, 1 MiB", 1 << 20, SENDFILE),
]
