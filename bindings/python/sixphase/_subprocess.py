"""asyncio's subprocess transport, told of the exit by a pidfd.

That needs no thread, signal handler or child watcher, whichever event loop policy is set.
"""

from __future__ import annotations

import asyncio
import os
import shutil
import subprocess
import sys
from asyncio import unix_events
from typing import TYPE_CHECKING, Any

from sixphase._descriptor import Watch
from sixphase._spawn import pidfd_open, spawn

if TYPE_CHECKING:
    from sixphase._loop import Loop


# The options that asyncio itself passes on.
_USUAL = frozenset(("shell", "stdin", "stdout", "stderr", "bufsize"))


class _Popen(subprocess.Popen[bytes]):
    """For the usual options alone. It starts the child by posix_spawn, which costs less."""

    def _execute_child(self: Any, args: Any, *rest: Any) -> None:
        shell, ends = rest[8], rest[9:15]
        stdio = ends[0], ends[3], ends[5]
        words = ["/bin/sh", "-c", args] if shell else list(args)
        # Popen knows how to swap standard descriptors, and how to report a missing program.
        if {0, 1, 2}.isdisjoint(stdio) and (path := _find(os.fsencode(words[0]))):
            sys.audit("subprocess.Popen", words[0], words, None, None)
            pid = spawn(path, tuple(map(os.fsencode, words)), *stdio)
            if pid > 0:
                self.pid, self._child_created = pid, True
                self._close_pipe_fds(*ends)
                return
        super()._execute_child(args, *rest)  # type: ignore[misc]


def _find(program: bytes) -> bytes | None:
    """Under an emulator, posix_spawn cannot tell that a program is missing."""
    if b"/" in program:
        return program if os.access(program, os.X_OK) else None
    return shutil.which(program)


class _Transport(unix_events._UnixSubprocessTransport):  # type: ignore[misc,name-defined]
    def _start(self, args: Any, **options: Any) -> None:
        # A program may have replaced Popen, to trace or to mock it.
        usual = options.keys() <= _USUAL and subprocess.Popen is _Popen.__base__
        self._proc = (_Popen if usual else subprocess.Popen)(args, **options)

    def _watch_exit(self) -> None:
        pidfd = pidfd_open(self._pid)
        try:
            # The watch has a duplicate, which the loop closes if it is closed first.
            self._loop._exits[self] = Watch(
                self._loop, pidfd, None, self._loop._handle(self._reap, ()), None
            )
        finally:
            os.close(pidfd)

    def _reap(self) -> None:
        self._loop._exits.pop(self).close()
        self._loop.call_soon(self._process_exited, self._proc.wait())


async def start(loop: Loop, *args: Any, **kwargs: Any) -> asyncio.SubprocessTransport:
    started = loop.create_future()
    transport = _Transport(loop, *args, waiter=started, **kwargs)
    try:
        transport._watch_exit()
    except OSError:
        transport.close()
        transport._proc.wait()
        raise
    try:
        await started
    except (Exception, asyncio.CancelledError):
        transport.close()
        await transport._wait()
        raise
    return transport
