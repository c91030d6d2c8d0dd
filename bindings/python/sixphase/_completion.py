"""Turns the core's completion callbacks into futures."""

import asyncio
import contextlib
from collections.abc import Callable
from typing import Any

from sixphase._running import get_loop
from sixphase.errors import Error


def complete(
    start: Callable[..., Any], *args: object, cancel: Callable[[Any], object] | None = None
) -> asyncio.Future[Any]:
    """Calls `start(*args, callback)`, and returns a future of what the callback gets.

    The result is None, the one value after the error, or a tuple of several. If the future is
    cancelled, `cancel` is called with what `start` returned; it is fine for that to be too late.
    """
    future = get_loop().create_future()

    def finish(error: BaseException | None, *values: object) -> None:
        if future.done():
            return
        if error is not None:
            future.set_exception(error)
        else:
            future.set_result(values[0] if len(values) == 1 else values or None)

    started = start(*args, finish)
    if cancel is not None:

        def withdraw(_: object) -> None:
            if future.cancelled():
                with contextlib.suppress(Error):
                    cancel(started)

        future.add_done_callback(withdraw)
    return future
