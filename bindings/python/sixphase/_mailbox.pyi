import asyncio

from _typeshed import ReadableBuffer

from sixphase._native import LoopBase, Object

class Mailbox(Object):
    ended: tuple[int, str] | None
    #: Set by a send that fills the queue.
    full: bool
    def __new__(cls, loop: LoopBase, socket: Object, /) -> Mailbox: ...
    def keep(self, message: str | bytes, /) -> None: ...
    def take(self) -> str | bytes | None: ...
    def expect(self) -> asyncio.Future[None]:
        """Returns a future that is done at the next `keep` or `wake`."""

    def wake(self) -> None: ...
    def send(self, message: ReadableBuffer | str, /) -> bool:
        """Returns whether a task should now make way."""
