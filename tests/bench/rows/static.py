"""Static files from the `sixphase` command, against nginx."""

from harness import Http, Row, Target

from rows.asgi import HELLO, sixphase
from rows.c import nginx


def row(name, title, size):
    contents = b"x" * size

    def folder(env):
        (env.scratch / "file.txt").write_bytes(contents)
        return env.scratch

    def ours(env):
        flags = "--no-access-log", "--static-path-route", "/", "--static-path-mount", folder(env)
        return sixphase(HELLO, *flags)(env)

    def theirs(env):
        sending = "sendfile on; tcp_nopush on;" if size > 32 * 1024 else ""
        return nginx(env, f"root {folder(env)}; open_file_cache max=100; {sending}")

    contenders = {"sixphase": ours, "nginx": theirs}
    measure = Http(path="/file.txt", expect=contents)
    return Row(name, title, measure, contenders, [Target(1, "nginx")], python=True)


ROWS = [
    row("static-small", "Static file, 1 KiB", 1 << 10),
    row("static-large", "Static file, 1 MiB", 1 << 20),
]
