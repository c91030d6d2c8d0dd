"""Awaiting the core's jobs."""

from __future__ import annotations

import asyncio
import contextlib
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from sixphase import _raw as raw
from sixphase._running import get_loop
from sixphase.errors import Error, from_status

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer

    Data = ReadableBuffer | str

NO_LIMIT = 2**64 - 1


def lend(data: Data) -> tuple[Data, bool]:
    """Returns the arguments `data` and `lent`. Only what cannot change is lent."""
    return required(data), type(data) is bytes


def required(data: Data) -> Data:
    """The raw layer reads None as no bytes, which would make a missing key an empty one."""
    if data is None:
        raise TypeError("a bytes-like object or str is required, not None")
    return data


def limit_or_none(limit: int | None) -> int:
    if limit is not None and limit < 0:
        raise ValueError(f"a limit cannot be negative: {limit}")
    return NO_LIMIT if limit is None else limit


def explained(error: Error) -> Error:
    """Gives the reason why a job was refused."""
    if error.status == raw.SIX_ELIMIT:
        return from_status(
            error.status, "the queue is full: start fewer jobs at once, or raise its limit"
        )
    return error


def cancel(loop: Any, job: int) -> None:
    # It may have finished, or its loop closed.
    with contextlib.suppress(Error):
        raw.six_job_cancel(loop, job)


async def perform(
    start: Callable[..., int],
    *args: object,
    on: object = None,
    abandon: Callable[[Any], object] | None = None,
) -> Any:
    """Runs the job `start(on or the loop, *args)`, and cancels it if the caller is cancelled.

    `abandon` gets a result that came but that the caller will never see.
    """
    loop = get_loop()
    future: asyncio.Future[Any] = loop.create_future()

    # The core holds this function until the job is over, and with it whatever was lent.
    def finish(error: BaseException | None, result: object, _lent: object = args) -> None:
        if future.done():
            if abandon is not None and error is None:
                abandon(result)
        elif error is None:
            future.set_result(result)
        elif loop.is_running():
            future.set_exception(error)
        else:
            future.cancel()

    try:
        job = start(loop if on is None else on, *args, finish)
    except Error as error:
        raise explained(error) from None
    try:
        return await future
    except asyncio.CancelledError:
        cancel(loop, job)
        if abandon is not None and not future.cancelled() and future.exception() is None:
            abandon(future.result())
        raise
