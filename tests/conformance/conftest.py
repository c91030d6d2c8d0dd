"""The server that the HTTP tests talk to, once for each language."""

import os
import socket
import subprocess

import pytest
from languages import INEXPRESSIBLE, ROOT, SERVERS, chosen, wait_for


def pytest_collection_modifyitems(items):
    left_out = {f"{test}[{name}]" for name, tests in INEXPRESSIBLE.items() for test in tests}
    items[:] = [item for item in items if item.name not in left_out]


@pytest.fixture(scope="module", params=chosen(SERVERS))
def port(request):
    # Held, but never listened on, so that nothing else is given this port meanwhile.
    with socket.socket() as holder:
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind(("127.0.0.1", 0))
        number = holder.getsockname()[1]
        server = subprocess.Popen(request.param, env={**os.environ, "PORT": str(number)})

        def listens():
            assert server.poll() is None
            with socket.socket() as probe:
                return probe.connect_ex(("127.0.0.1", number)) == 0

        try:
            wait_for(listens)
            yield number
            assert server.poll() is None
        finally:
            server.kill()
            server.wait()


@pytest.fixture(scope="session", autouse=True)
def rust_programs(request):
    """They need axum, which ./dev build does not wait for."""
    if any("[rust" in item.name for item in request.session.items):
        subprocess.run(["bindings/rust/tasks.sh", "programs"], cwd=ROOT, check=True)
