"""asyncio's subprocess transport, told of the exit by a pidfd.

That needs no thread, signal handler or child watcher, whichever event loop policy is set.
"""

from __future__ import annotations

import asyncio
import os
from asyncio import unix_events
from typing import TYPE_CHECKING, Any

from sixphase._descriptor import Watch
from sixphase._pidfd import pidfd_open

if TYPE_CHECKING:
    from sixphase._loop import Loop


class _Transport(unix_events._UnixSubprocessTransport):  # type: ignore[misc,name-defined]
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
