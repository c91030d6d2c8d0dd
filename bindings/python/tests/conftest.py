"""Fixtures that the tests of the Python package share."""

import ssl
import subprocess
import sys
import textwrap
import types

import pytest
import trustme

import sixphase


@pytest.fixture
def loop():
    loop = sixphase.new_event_loop()
    yield loop
    loop.close()


@pytest.fixture
def run_script():
    """Runs a program in an interpreter of its own, and returns how that ended."""

    def run(source, timeout=60):
        command = [sys.executable, "-X", "faulthandler", "-c", textwrap.dedent(source)]
        return subprocess.run(command, capture_output=True, text=True, timeout=timeout, check=False)

    return run


@pytest.fixture(scope="session")
def tls():
    """A server's context for 127.0.0.1, and that of a client who trusts it."""
    authority = trustme.CA()
    server = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(server)
    client = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    authority.configure_trust(client)
    return types.SimpleNamespace(server=server, client=client)
