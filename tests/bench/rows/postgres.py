"""A FastAPI endpoint that queries PostgreSQL, so that the server's loop also drives a client."""

import contextlib
import os
import subprocess
import time
from pathlib import Path

from harness import Failure, Http, Process, Row
from harness.environment import output
from harness.processes import LOAD_CORE

from rows.asgi import faster, granian, sixphase, uvicorn

# PostgreSQL refuses to run as root.
DROP_ROOT = "setpriv --reuid nobody --regid nogroup --clear-groups --pdeathsig keep"
AS_USER = DROP_ROOT.split() if os.getuid() == 0 else []


@contextlib.contextmanager
def database(programs, folder):
    """A new one on a Unix socket in `folder`. It shares the load's core, and is not counted."""
    folder.chmod(0o777)
    data = folder / "data"
    inside = ["env", "--chdir", folder, *AS_USER]
    output(*inside, programs / "initdb", "--no-sync", "--auth=trust", "--username=bench", data)
    command = [*inside, programs / "postgres", "-F", "-D", data, "-k", folder, "-h", ""]
    with Process(["taskset", "--cpu-list", LOAD_CORE, *command], pinned=False) as server:
        deadline = time.monotonic() + 30
        while subprocess.call([programs / "pg_isready", "--quiet", "--host", folder]):
            if time.monotonic() > deadline:
                raise Failure(f"PostgreSQL did not start: {server.last_words()}")
            time.sleep(0.05)
        try:
            yield
        finally:
            # A kill would leave its shared memory behind.
            output(*inside, programs / "pg_ctl", "stop", "--mode", "immediate", "-D", data)


class WithDatabase(Http):
    @contextlib.contextmanager
    def enter(self, contender, port):
        programs, folder, command = contender
        with (
            database(programs, folder),
            super().enter(["env", f"PGHOST={folder}", *command], port) as sample,
        ):
            yield sample


def querying(server):
    def contender(env):
        env.debian("postgresql")
        programs = max(Path("/usr/lib/postgresql").glob("*/bin"))
        env.versions.add(f"PostgreSQL {programs.parent.name}")
        command = server("fastapi_postgres:app", "--no-access-log", needs=["fastapi", "asyncpg"])
        return programs, env.scratch, command(env)

    return contender


CONTENDERS = {server.__name__: querying(server) for server in (sixphase, granian, uvicorn)}
QUERY = WithDatabase(path="/greetings/42", expect=b'{"id":42,"message":"Hello, World!"}')

ROWS = [
    Row("fastapi-postgres", "FastAPI, a PostgreSQL query", QUERY, CONTENDERS, [faster(1)], True)
]
