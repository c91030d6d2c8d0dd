"""The descriptors that the command's process starts with."""

import contextlib
import os
import resource
import sys

STDERR = 2
# Some containers allow a billion, and programs that close every number then never start.
MOST_DESCRIPTORS = 1 << 20


def occupy_standard() -> None:
    """A socket would otherwise take a closed one's number, and with it the logs."""
    while (fd := os.open(os.devnull, os.O_RDWR)) <= STDERR:
        os.set_inheritable(fd, True)
    os.close(fd)


def raise_limit() -> None:
    """The usual soft limit of 1,024 is for programs that call `select`."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    # A sandbox may forbid it.
    with contextlib.suppress(OSError, ValueError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(hard, MOST_DESCRIPTORS)), hard))


def drop_unwritable_output() -> None:
    """Python would turn a clean exit into status 120, for a log that is closed or full."""
    for stream in sys.__stdout__, sys.__stderr__:
        if stream is not None and not stream.closed:
            try:
                stream.flush()
            except OSError:
                with open(os.devnull, "wb") as nowhere:
                    os.dup2(nowhere.fileno(), stream.fileno())
