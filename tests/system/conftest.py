"""Fixtures that the system tests share."""

import contextlib

import pytest
from clusters import Primary, worker
from installing import Outside, snapshot
from sixctl import Sixctl


@pytest.fixture
def launch(tmp_path):
    """Starts a primary, and stops it after the test."""
    with contextlib.ExitStack() as stack:

        def start(command=None, **options):
            primary = Primary(tmp_path, command or worker(), **options)
            stack.callback(primary.finish)
            return primary

        yield start


@pytest.fixture
def ctl(tmp_path):
    """A sixctl whose processes are all gone after the test."""
    sixctl = Sixctl(tmp_path)
    yield sixctl
    sixctl.finish()


@pytest.fixture(scope="session")
def clone(tmp_path_factory):
    """A repository of the working tree, where packages are built."""
    return snapshot(tmp_path_factory.mktemp("clone"))


@pytest.fixture
def outside(tmp_path, clone):
    return Outside(tmp_path, clone)
