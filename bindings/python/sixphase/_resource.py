"""The base of the classes that wrap something that lives on a loop."""

from __future__ import annotations

import asyncio
import weakref
from typing import TYPE_CHECKING, Any

from sixphase import _native
from sixphase import _raw as raw
from sixphase._running import get_loop
from sixphase.errors import Error, from_status
from sixphase.events import EventEmitter

if TYPE_CHECKING:
    from _typeshed import FileDescriptorLike
    from typing_extensions import Self

_classes: dict[str, type[Resource]] = {}
_wrappers: weakref.WeakValueDictionary[int, Resource] = weakref.WeakValueDictionary()


def fileno(file: FileDescriptorLike) -> int:
    return file if isinstance(file, int) else file.fileno()


def wrap(handle: _native.Object) -> Any:
    """Returns the one wrapper of a core object, or the object itself if its kind has no class."""
    known = _wrappers.get(handle._address)
    if known is not None:
        return known
    cls = _classes.get(raw.six_object_type(handle))
    return handle if cls is None else cls._wrap(handle)


class Resource(EventEmitter):
    """An emitter that lives on a loop until it is closed, whoever holds it."""

    def __init_subclass__(cls, kind: str | None = None, **kwargs: Any) -> None:
        """With `kind`, as six_object_type gives it, events deliver such objects as this class."""
        super().__init_subclass__(**kwargs)
        if kind is not None:
            _classes[kind] = cls

    def __init__(self, handle: _native.Object) -> None:
        self._bind(handle)
        self._loop = get_loop()
        _wrappers[handle._address] = self

    @classmethod
    def _wrap(cls, handle: _native.Object) -> Self:
        """Wraps an object that the core made. A class with another constructor overrides this."""
        return cls(handle)

    @property
    def closed(self) -> bool:
        """Whether it is closing or closed."""
        return not raw.six_object_is_open(self)

    def close(self) -> None:
        """Closes it at once, dropping unsent data. "close" follows. Closing again does nothing."""
        raw.six_object_close(self)

    async def wait_closed(self) -> None:
        """Waits until "close" has been emitted."""
        done: asyncio.Future[None] = self._loop.create_future()

        def finish(*_: object) -> None:
            if not done.done():
                done.set_result(None)

        try:
            self._add("close", finish, 0)
        except Error as error:
            if error.status == raw.SIX_ECLOSED:
                return
            raise
        try:
            await done
        finally:
            self.off("close", finish)

    async def _next(self, event: str) -> tuple[Any, ...]:
        """As `wait_for`, but fails too if the object closes first."""
        wanted, closed = self.wait_for(event), asyncio.ensure_future(self.wait_closed())
        try:
            either: list[asyncio.Future[Any]] = [wanted, closed]
            await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
            if wanted.done():
                return wanted.result()
            raise from_status(raw.SIX_ECLOSED, f"closed while waiting for {event!r}")
        finally:
            wanted.cancel()
            closed.cancel()

    def ref(self) -> Self:
        """Lets it keep `sixphase.run()` going while it is active."""
        raw.six_object_set_ref(self, True)
        return self

    def unref(self) -> Self:
        """Lets `sixphase.run()` end although it is active."""
        raw.six_object_set_ref(self, False)
        return self

    def has_ref(self) -> bool:
        return bool(raw.six_object_has_ref(self))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    async def _opened(self) -> Self:
        """Waits until it is ready for the body of `async with`."""
        return self

    async def __aenter__(self) -> Self:
        try:
            return await self._opened()
        except BaseException:
            self.close()
            raise

    async def __aexit__(self, *_: object) -> None:
        self.close()
        await self.wait_closed()
