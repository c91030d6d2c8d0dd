from collections.abc import Iterable
from contextvars import Context
from typing import Any

from _typeshed import ReadableBuffer

from sixphase._native import LoopBase, Object

class Wire(Object):
    protocol: object
    hold_limit: int
    closing: bool
    flowing: bool
    writable: bool
    def __new__(
        cls, loop: LoopBase, fd: int, transport: object, context: Context, extra: dict[str, Any], /
    ) -> Wire: ...
    def write(self, data: ReadableBuffer, /) -> None: ...
    def is_closing(self) -> bool: ...
    def get_extra_info(self, name: str, default: Any = None) -> Any: ...
    def writelines(self, lines: Iterable[ReadableBuffer], /) -> None: ...
