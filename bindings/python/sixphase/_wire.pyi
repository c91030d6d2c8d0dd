from collections.abc import Iterable
from contextvars import Context

from _typeshed import ReadableBuffer

from sixphase._native import LoopBase, Object

class Wire(Object):
    protocol: object
    flowing: bool
    writable: bool
    def __new__(cls, loop: LoopBase, fd: int, transport: object, context: Context, /) -> Wire: ...
    def write(self, data: ReadableBuffer, /) -> None: ...
    def writelines(self, lines: Iterable[ReadableBuffer], /) -> None: ...
