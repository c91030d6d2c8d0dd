from collections.abc import Callable

from sixphase._native import LoopBase

class Queue:
    unfinished: int
    def __new__(cls, finish: Callable[..., object], /) -> Queue: ...
    def put(
        self, job: tuple[LoopBase, object, Callable[..., object], tuple[object, ...]] | None, /
    ) -> None: ...
    def serve(self) -> None: ...
