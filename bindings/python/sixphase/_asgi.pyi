import asyncio
from collections.abc import Callable
from typing import Any

from sixphase._native import LoopBase, Object

class Dispatcher:
    def __init__(
        self,
        loop: LoopBase,
        server: Object,
        app: Callable[..., object],
        websocket_app: Callable[..., object],
        scope: dict[str, Any],
        root_path: bytes,
        raw_root_path: bytes,
        report: Callable[[BaseException | None, str | None, bytes | None, bool], object],
        /,
    ) -> None: ...
    def tasks(self) -> list[asyncio.Task[None]]: ...
