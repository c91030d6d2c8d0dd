"""ASGI's lifespan protocol."""

from __future__ import annotations

import asyncio
import logging
from collections.abc import Awaitable, Callable, Mapping
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from typing_extensions import Self

_logger = logging.getLogger("sixphase.asgi")


class LifespanError(Exception):
    """The application failed to start up or to shut down."""


class Lifespan:
    """Runs an application's start-up on entering `async with`, and its shutdown on leaving.

    Unless `required`, an application that ends without answering is taken not to support the
    protocol, as the specification asks. `state` is what it stored for its requests.
    """

    def __init__(
        self, app: Callable[[Any, Any, Any], Awaitable[object]], *, required: bool = False
    ) -> None:
        self.state: dict[str, Any] = {}
        self._app = app
        self._required = required
        self._events: asyncio.Queue[dict[str, str]] = asyncio.Queue()
        self._phase = "startup"
        self._task: asyncio.Task[None] | None = None
        self._answer: asyncio.Future[Mapping[str, Any]] | None = None
        self._error: BaseException | None = None
        self._serving = False

    async def startup(self) -> None:
        """Raises LifespanError if the application fails."""
        self._task = asyncio.create_task(self._run(), name="lifespan")
        if await self._ask(self._task, "startup"):
            self._serving = True
        elif self._required:
            raise self._failure("it ended without an answer")
        elif self._error is not None and self._events.empty():
            # It took the event, so this may well be a start-up that broke.
            _logger.warning("Serving without lifespan, which raised %r", self._error)
        else:
            _logger.info("The application does not support lifespan")

    async def shutdown(self) -> None:
        """Raises LifespanError if the application fails."""
        serving, self._serving = self._serving, False
        if serving and self._task is not None and not self._task.done():
            await self._ask(self._task, "shutdown")
            if self._error is not None:
                raise self._failure("")

    async def __aenter__(self) -> Self:
        await self.startup()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.shutdown()

    def _failure(self, reason: str) -> LifespanError:
        if self._error is not None:
            reason = f"{type(self._error).__name__}: {self._error}"
        failure = LifespanError(f"the application's {self._phase} failed: {reason}")
        failure.__cause__ = self._error
        return failure

    async def _ask(self, task: asyncio.Task[None], phase: str) -> bool:
        """Returns whether the application completed the phase, or else ended without an answer."""
        self._phase = phase
        self._answer = answer = asyncio.get_running_loop().create_future()
        self._events.put_nowait({"type": f"lifespan.{phase}"})
        either: list[asyncio.Future[Any]] = [task, answer]
        try:
            await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
        except asyncio.CancelledError:
            task.cancel()
            raise
        if answer.done() and answer.result()["type"].endswith(".failed"):
            task.cancel()
            raise self._failure(str(answer.result().get("message") or "it gave no reason").strip())
        return answer.done()

    async def _send(self, message: Mapping[str, Any]) -> None:
        expected = (f"lifespan.{self._phase}.complete", f"lifespan.{self._phase}.failed")
        if self._answer is None or self._answer.done() or message.get("type") not in expected:
            raise RuntimeError(f"unexpected ASGI message {message.get('type')!r} in lifespan")
        self._answer.set_result(message)

    async def _run(self) -> None:
        versions = {"version": "3.0", "spec_version": "2.0"}
        scope = {"type": "lifespan", "asgi": versions, "state": self.state}
        try:
            await self._app(scope, self._events.get, self._send)
        except (Exception, SystemExit) as error:
            answer = self._answer.result() if self._answer and self._answer.done() else {}
            if answer.get("type") == "lifespan.startup.complete":
                _logger.error("Exception in the application's lifespan", exc_info=error)
            else:
                self._error = error
