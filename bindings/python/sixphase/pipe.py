"""Carrying bytes through a chain of streams, with back-pressure."""

import asyncio
import itertools
from typing import Any

from sixphase import _raw as raw
from sixphase._completion import complete
from sixphase.stream import Stream

__all__ = ["pipeline"]


def _start(source: Stream, destination: Stream, end: bool) -> tuple[int, asyncio.Future[Any]]:
    """Returns how many bytes went at once, and a future of how many follow."""
    if source._reading:
        raise RuntimeError("another task is already reading this stream")
    for stream in (source, destination):
        if stream._error is not None:
            raise stream._error
    if source._collecting:
        source.off("data", source._collect)
        source._collecting = False
    # What `read_line` and the like took from the core, and did not return.
    unread = source._take(len(source._buffer))
    if unread:
        destination.write(unread)
    if "end" in source._seen:
        return len(unread), asyncio.ensure_future(_finish(destination, end))
    flags = 0 if end else raw.SIX_PIPE_KEEP_OPEN
    return len(unread), complete(raw.six_pipe_new, source, destination, flags)


async def _finish(destination: Stream, end: bool) -> int:
    if end:
        destination.end()
        await destination._until("finish")
    return 0


async def pipeline(source: Stream, second: Stream, *rest: Stream, end: bool = True) -> int:
    """Pipes each stream into the next, and returns how many bytes the last was given.

    The last is ended, and has finished when this returns. If any fails or this is cancelled, all
    are closed, and a TCP peer gets a reset. With `end=False` the last stays open in either case.
    """
    streams = (source, second, *rest)
    for stream in streams:
        if not isinstance(stream, Stream):
            raise TypeError(f"only a Stream can be piped, not {type(stream).__name__}")
    pipes: list[tuple[int, asyncio.Future[Any]]] = []
    try:
        # From the far end, so that whatever goes wrong has a pipe to be passed along.
        for first, last in reversed(list(itertools.pairwise(streams))):
            first._take_errors()
            last._take_errors()
            pipes.append(_start(first, last, end or bool(pipes)))
        counts: list[int] = await asyncio.gather(*(future for _, future in pipes))
    except BaseException:
        for _, future in pipes:
            future.cancel()
        # While its source is open, the last pipe closes the last stream so that the peer can tell.
        if end and (not pipes or "end" in streams[-2]._seen):
            streams[-1].close()
        for stream in streams[:-1]:
            stream.close()
        raise
    return pipes[0][0] + counts[0]
