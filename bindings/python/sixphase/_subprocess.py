"""asyncio's subprocess transport, told of the exit by a pidfd.

That needs no thread, signal handler or child watcher, whichever event loop policy is set.
"""

from __future__ import annotations

import asyncio
from asyncio import unix_events
from typing import TYPE_CHECKING, Any

from sixphase._pidfd import pidfd_open

if TYPE_CHECKING:
    from sixphase._loop import Loop


async def start(loop: Loop, *args: Any, **kwargs: Any) -> asyncio.SubprocessTransport:
    started = loop.create_future()
    transport = unix_events._UnixSubprocessTransport(  # type: ignore[attr-defined]
        loop, *args, waiter=started, **kwargs
    )
    try:
        _watch(loop, transport)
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
    return transport  # type: ignore[no-any-return]


def _watch(loop: Loop, transport: Any) -> None:
    process = transport._proc

    def reap() -> None:
        loop.remove_reader(pidfd)
        pidfd.close()
        loop.call_soon(transport._process_exited, process.wait())

    # A file closes itself if the loop is closed first.
    pidfd = open(pidfd_open(process.pid), "rb", buffering=0)  # noqa: SIM115
    loop.add_reader(pidfd, reap)
