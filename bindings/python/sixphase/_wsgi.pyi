from collections.abc import Callable
from typing import Any

from sixphase._native import LoopBase, Object

class Call:
    def read(self) -> tuple[bytes, bool]: ...

class Dispatcher:
    def __init__(
        self,
        loop: LoopBase,
        server: Object,
        app: Callable[..., object],
        environ: dict[str, Any],
        max_queue: int,
        report: Callable[[BaseException, str, bytes], object],
        /,
    ) -> None: ...
    @property
    def running(self) -> int: ...
    def serve(self) -> None: ...
    def stop(self) -> None: ...
